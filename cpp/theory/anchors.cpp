#include "theory/anchors.hpp"

#include <cmath>
#include <vector>

#include "shapes/draws.hpp"

namespace softmanifold::theory {

namespace {

// A draw is embedded when the range of its fields has shrunk to this share.
constexpr double kFlat = 1e-10;

struct alignas(64) Workspace {
  std::vector<Cut> cuts;
  Vector direction;
};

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
  const double before = solved.outline != nullptr && solved.outline->width >= 0
                            ? solved.outline->width
                            : span_along(shape, work.direction = solved.draw).width();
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
  const auto visit = [&](const Projected& solved) {
    record(shape, solved, workspaces[solved.thread], anchors);
  };
  const Draws job{draws, false, true, hinge, workers, visit};
  if (iterate) {
    return job.iterate(shape);
  }
  shape.project_draws(job);
  return 0;
}

}  // namespace softmanifold::theory
