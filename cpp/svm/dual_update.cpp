#include "svm/dual_update.hpp"

#include <utility>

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
      buffers_(problem.workers().size()) {}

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
  return one_by_one(
      [this, k, &iterate](Index mu, int thread) { update_manifold(mu, thread, k, iterate); });
}

void DualUpdate::update_manifold(Index mu, int thread, double k, Iterate& iterate) {
  auto& [p, scratch] = buffers_[thread];
  p = cavity_fields(mu, k, iterate);
  const Shape& shape = manifolds_->shape(mu);
  auto z = manifolds_->block(iterate.z, mu);
  const Projection projection =
      shape.project(p, hinge(mu, k, problem_->y()[mu], iterate.b), z, scratch);
  const double own_k = k * variances_[mu];
  z /= own_k;
  iterate.totals[mu] = projection.total / own_k;
  iterate.lowest[mu] = shape.lowest_field(manifolds_->block(iterate.fields, mu));
  traces_[mu] = projection.trace;
  stiffnesses_[mu] = projection.stiffness / own_k;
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
  auto& [p, scratch] = buffers_[thread];
  p = cavity_fields(mu, k, iterate);
  return manifolds_->shape(mu).curvature(p, hinge(mu, k, problem_->y()[mu], iterate.b), scratch);
}

}  // namespace softmanifold
