#include "theory/anchors.hpp"

#include <atomic>
#include <cmath>
#include <vector>

#include "shapes/draws.hpp"

namespace softmanifold::theory {

namespace {

// A draw is embedded when the range of its fields has shrunk to this share.
constexpr double kFlat = 1e-10;

struct alignas(64) Workspace {
  Scratch scratch;
  std::vector<Cut> cuts;
  Vector direction;
  Vector draw;
  Vector step;
};

// Returns whether it converged.
bool iterate_anchor(const Shape& shape, const ConstVectorRef& draw, const Hinge& hinge,
                    VectorRef step, Workspace& work, Workers& workers) {
  ActiveSet& mixture = work.scratch.active_set;
  Vector& column = work.scratch.column;
  std::vector<Cut>& found = work.cuts;
  mixture.reset(draw, shape.extents(), 1, hinge);
  found.clear();
  bool converged = false;
  for (Index turn = 0; turn < 100 * shape.size() + 1000 && !converged; ++turn) {
    const Vector& v = mixture.point();
    shape.worst_points(v, 1, kInfinity, found);
    column = found.back().coefficients;
    if (mixture.tail(0) != ActiveSet::kBlank) {
      column -= found[mixture.tail(0)].coefficients;
    }
    // The violation bounds the duality gap. A curved shape's points carry their own rounding.
    const Vector& reach = shape.is_curved() && turn > 0 ? found.back().coefficients : column;
    const double noise = 4 * kEpsilon *
                         (column.cwiseAbs().dot(v.cwiseAbs() + draw.cwiseAbs()) +
                          reach.cwiseProduct(v).tail(v.size() - 1).cwiseAbs().sum());
    mixture.for_each([&](Index, Index id, double) {
      converged = converged || found[id].coefficients == found.back().coefficients;
    });
    converged = converged || !(mixture.violation(0, turn, column) > noise) ||
                !mixture.insert(0, turn, column);
    workers.poll();
  }
  step.setZero();
  mixture.for_each(
      [&](Index, Index id, double weight) { step += weight * found[id].coefficients; });
  return converged;
}

// The lowest and highest S·v.
struct Span {
  double lowest;
  double highest;

  double width() const { return highest - lowest; }
};

// Overwrites `v`.
Span span_along(const Shape& shape, Vector& v) {
  v[0] = 0;
  const double lowest = shape.lowest_field(v);
  v = -v;
  return {lowest, -shape.lowest_field(v)};
}

Regime classify(const Shape& shape, const Projected& solved, const Span& after, Workspace& work) {
  if (!(solved.step[0] > 0)) {
    return Regime::kInterior;
  }
  // No shape is wider along t than this, which settles most draws.
  const double bound = 2 * shape.extents().dot(solved.draw.cwiseAbs());
  const double noise = 8 * kEpsilon * bound;
  if (after.width() > kFlat * bound + noise) {
    return Regime::kTouching;
  }
  const double before = span_along(shape, work.direction = solved.draw).width();
  const bool flat = before > noise && after.width() <= kFlat * before + noise;
  return flat ? Regime::kEmbedded : Regime::kTouching;
}

void record(const Shape& shape, const Projected& solved, Workspace& work, Anchors& anchors) {
  const auto& [row, thread, draw, step, outline] = solved;
  const Index dim = shape.size() - 1;
  const Span after = outline != nullptr ? Span{outline->lowest, outline->highest}
                                        : span_along(shape, work.direction = draw + step);
  const Regime regime = classify(shape, solved, after, work);
  auto point = anchors.points.row(row);
  if (regime == Regime::kTouching) {
    point = step.tail(dim) / step[0];
  } else if (outline != nullptr) {
    // Eq 55 is 0/0 for an interior draw, and a point inside the shape for an embedded one.
    point = outline->worst_point;
  } else {
    work.cuts.clear();
    shape.worst_points(draw, 1, kInfinity, work.cuts);
    point = work.cuts[0].coefficients.tail(dim);
  }
  anchors.steps.row(row) = step;
  anchors.regimes[row] = static_cast<signed char>(regime);
  anchors.lowest_fields[row] = draw[0] + step[0] + after.lowest;
  const Geometry geometry(point, draw.tail(dim));
  anchors.terms.col(row) << geometry.radius_square, geometry.dimension(),
      draw.tail(dim).squaredNorm();
}

}  // namespace

Index find_anchors(const Shape& shape, const Eigen::Ref<const RowMatrix>& draws, const Hinge& hinge,
                   bool iterate, Anchors& anchors, Workers& workers) {
  std::vector<Workspace> workspaces(workers.size());
  if (!iterate) {
    const auto visit = [&](const Projected& solved) {
      record(shape, solved, workspaces[solved.thread], anchors);
    };
    shape.project_draws({draws, false, true, hinge, workers, visit});
    return 0;
  }
  std::atomic<Index> n_unconverged{0};
  workers.run(draws.rows(), [&](Index row, int thread) {
    Workspace& work = workspaces[thread];
    work.draw = draws.row(row);
    work.step.resize(shape.size());
    if (!iterate_anchor(shape, work.draw, hinge, work.step, work, workers)) {
      ++n_unconverged;
    }
    record(shape, {row, thread, work.draw, work.step, nullptr}, work, anchors);
  });
  return n_unconverged;
}

}  // namespace softmanifold::theory
