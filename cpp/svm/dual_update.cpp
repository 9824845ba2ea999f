#include "svm/dual_update.hpp"

#include <utility>

#include "runtime/random.hpp"
#include "shapes/custom.hpp"

namespace softmanifold {

DualUpdate::DualUpdate(const Problem& problem, const Manifolds& manifolds, double c,
                       Vector variances, const Vector& previous)
    : problem_(&problem),
      manifolds_(&manifolds),
      hinge_(problem.hinge(c)),
      variances_(std::move(variances)),
      previous_(&previous),
      traces_(manifolds.count()),
      stiffnesses_(manifolds.count()),
      buffers_(problem.workers().size(), Buffers{{}, Batch(&problem.workers())}) {}

Hinge DualUpdate::hinge(Index mu, double k, double y, double b) const {
  // The intercept shifts every field alike, which is the same as lowering the margin.
  return {1 - y * b, hinge_.softness / (k * variances_[mu]), hinge_.cap * (k * variances_[mu])};
}

Problem::Visit DualUpdate::visit(double k, Iterate& iterate) {
  if (manifolds_->are_points()) {
    return [this, k, &iterate](Index first, Index end, int /*thread*/) {
      update_points(first, end - first, k, iterate);
    };
  }
  return [this, k, &iterate](Index first, Index end, int thread) {
    for (Index mu = first; mu < end; ++mu) {
      update_manifold(mu, thread, k, iterate);
    }
    buffers_[thread].batch.finish();
    problem_->manifolds().find_lowest(first, end, iterate.fields, iterate.lowest);
  };
}

void DualUpdate::update_manifold(Index mu, int thread, double k, Iterate& iterate) {
  auto& [p, batch] = buffers_[thread];
  p = cavity_fields(mu, k, iterate);
  const double own_k = k * variances_[mu];
  batch.project(manifolds_->shape(mu), p, hinge(mu, k, problem_->y()[mu], iterate.b),
                [&, mu, own_k](const Vector& /*p*/, const Vector& step, const Projection& found) {
                  manifolds_->block(iterate.z, mu) = step / own_k;
                  iterate.totals[mu] = found.total / own_k;
                  traces_[mu] = found.trace;
                  stiffnesses_[mu] = found.stiffness / own_k;
                });
}

const Vector& DualUpdate::traces(double k, const Iterate& iterate) {
  if (manifolds_->are_asked()) {
    problem_->for_each([&](Index first, Index end, int thread) {
      for (Index mu = first; mu < end; ++mu) {
        probe_trace(mu, thread, k, iterate);
      }
      buffers_[thread].batch.finish();
    });
  }
  return traces_;
}

// Worst points do not show how a shape curves. With M the Jacobian and random signs ξ, ξᵀMξ has the
// trace as its mean (Hutchinson 1989), and its errors cancel in the sum over manifolds.
void DualUpdate::probe_trace(Index mu, int thread, double k, const Iterate& iterate) {
  const Shape& shape = manifolds_->shape(mu);
  if (!shape.is_asked() || !shape.is_curved() || !(iterate.totals[mu] > 0)) {
    return;
  }
  auto& [p, batch] = buffers_[thread];
  p = cavity_fields(mu, k, iterate);
  const Vector base = k * variances_[mu] * manifolds_->block(iterate.z, mu);
  const double distance = Custom::nudge(p, base);
  Vector signs(p.size());
  fill_gaussian(0, mu, signs);
  signs = signs.cwiseSign();
  p += distance * signs;
  batch.iterate(shape, p, hinge(mu, k, problem_->y()[mu], iterate.b),
                [this, mu, base, signs, distance](const Vector& /*p*/, const Vector& step,
                                                  const Projection& /*found*/) {
                  traces_[mu] = signs.dot(base - step) / distance;
                });
}

// A point's projection is a clamp, which vectorises over points and allows k = 0.
void DualUpdate::update_points(Index first, Index count, double k, Iterate& iterate) {
  const auto part = [&](auto& vector) { return vector.segment(first, count).array(); };
  const auto own_k = k * part(variances_);
  part(stiffnesses_) = (own_k + hinge_.softness).inverse();
  const auto shortfall =
      (1 - iterate.b * part(problem_->y())) - (part(iterate.fields) - own_k * part(*previous_));
  part(iterate.z) = (shortfall * part(stiffnesses_)).max(0.0).min(hinge_.cap);
  part(iterate.totals) = part(iterate.z);
  part(iterate.lowest) = part(iterate.fields);
  part(stiffnesses_) *= is_positive(part(iterate.z).min(hinge_.cap - part(iterate.z)));
  part(traces_) = own_k * part(stiffnesses_);
}

Curvature DualUpdate::curvature(Index mu, int thread, double k, const Iterate& iterate) {
  auto& [p, batch] = buffers_[thread];
  p = cavity_fields(mu, k, iterate);
  return manifolds_->shape(mu).curvature(p, hinge(mu, k, problem_->y()[mu], iterate.b),
                                         batch.scratch());
}

}  // namespace softmanifold
