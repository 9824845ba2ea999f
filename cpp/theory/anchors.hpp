// The anchor points of given Gaussian draws (Cohen & Sompolinsky 2022, eqs 53-58).
#pragma once

#include "linalg/types.hpp"
#include "runtime/workers.hpp"
#include "shapes/shape.hpp"
#include "theory/coupling.hpp"

namespace softmanifold::theory {

// One draw's terms of R_M² (eq 56) and D_M (eq 57), for an anchor S measured from the centre.
struct Geometry {
  template <class Anchor, class Draw>
  Geometry(const Anchor& anchor, const Draw& t)
      : radius_square(anchor.squaredNorm()), projection(anchor.dot(t)) {}

  double dimension() const { return radius_square > 0 ? square(projection) / radius_square : 0; }

  double radius_square;
  double projection;  // t·S
};

// Where the results go, with one row or entry per draw.
struct Anchors {
  Eigen::Map<RowMatrix> steps;   // (λ, v - t), so that (v₀, v) is the draw plus its step.
  Eigen::Map<RowMatrix> points;  // Eq 55 for touching draws; for the rest, the worst point along t.
  double* lowest_fields;
  signed char* regimes;         // Values of Regime.
  Eigen::Map<RowMatrix> terms;  // Three rows, whose means are R_M² (eq 56), D_M (eq 57) and <t²>.
};

// Each row of `draws` is (t₀, t). With `iterate`, only the shape's worst points are used, as in
// shapes/iteration.hpp. Returns the number of draws that did not converge.
Index find_anchors(const Shape& shape, const Eigen::Ref<const RowMatrix>& draws, const Hinge& hinge,
                   bool iterate, Anchors& anchors, Workers& workers);

}  // namespace softmanifold::theory
