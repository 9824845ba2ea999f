// A shape answers two questions: its worst point along a direction (eq 54), and its anchor
// projection (eq 52). Every solver and the sampled theory are written against these alone.
//
// A point of a manifold is a combination of the manifold's rows. For a centre and D axes the
// coefficients are (1, S), and the fields v = (v₀, v₁ … v_D) are the rows' products with w.
#pragma once

#include <utility>
#include <vector>

#include "linalg/active_set.hpp"
#include "linalg/types.hpp"

namespace softmanifold {

// One point of a shape, as coefficients on consecutive rows.
struct Cut {
  Index first = 0;
  Vector coefficients;

  double field(const ConstVectorRef& v) const {
    return coefficients.dot(v.segment(first, coefficients.size()));
  }
};

// With M = −∂step/∂p, the Jacobian of the anchor projection.
struct Projection {
  double total = 0;      // λ, the weight on the anchor: step = λ (1, S̃). 0 if interior.
  double trace = 0;      // Of M.
  double stiffness = 0;  // −∂λ/∂(a common shift of every point's field).
};

// M = diag(root) (I − normal normalᵀ) diag(root) + columns columnsᵀ.
struct Curvature {
  Vector root;    // Empty if that term is absent.
  Vector normal;  // A unit vector, or empty.
  Matrix columns;
};

// Buffers that projections reuse. Each thread needs its own.
struct Scratch {
  ActiveSet active_set;
  Vector fields;
  Vector column;
};

struct Draws;

class Shape {
 public:
  virtual ~Shape() = default;

  // The number of rows, which is the length of v.
  Index size() const { return extents_.size(); }
  // The largest coefficient, in magnitude, that any point puts on each row.
  const Vector& extents() const { return extents_; }
  // Whether its points have one slack variable between them.
  virtual bool shares_slack() const { return true; }
  // The leading rows whose coefficients sum to 1, and whose fields an intercept therefore shifts.
  virtual Index n_shifted() const { return 1; }
  // Whether it has infinitely many extreme points.
  virtual bool is_curved() const { return false; }
  // Whether each question is a slow call, so that they are best put many at a time: see batch.hpp.
  virtual bool is_asked() const { return false; }

  // h_min(v), the lowest field of any point.
  virtual double lowest_field(const ConstVectorRef& v) const = 0;
  // z·v − λ h_min(v) for z = λ(1, S): how far an anchor lies above the worst point, times its
  // weight. Computed without the part that the two share, whose rounding a large weight would
  // magnify.
  virtual double excess(const ConstVectorRef& z, const ConstVectorRef& v) const = 0;
  // Appends the worst point and, up to `count` in all, the next worst vertices below `ceiling`.
  virtual void worst_points(const ConstVectorRef& v, Index count, double ceiling,
                            std::vector<Cut>& cuts) const = 0;
  // The worst point of each row of fields, as a row of coefficients.
  virtual RowMatrix worst_rows(const Eigen::Ref<const RowMatrix>& fields) const;

  // Sets step = v − p for the v that minimises ½‖v − p‖² + ½[margin − h_min(v)]₊²/softness, or
  // its analogue for a cap. Eq 52 has p = (t₀, t), margin 1/√q and softness 1/ck.
  virtual Projection project(const ConstVectorRef& p, const Hinge& hinge, VectorRef step,
                             Scratch& scratch) const = 0;
  // The Jacobian of that projection, for a p that is not interior.
  virtual Curvature curvature(const ConstVectorRef& p, const Hinge& hinge,
                              Scratch& scratch) const = 0;
  // Many projections with one hinge, for a shape that can share work between them: see draws.hpp.
  virtual void project_draws(const Draws& draws) const;

 protected:
  explicit Shape(Vector extents) : extents_(std::move(extents)) {}

  // The index of the lowest field and, up to `count` in all, of the next lowest below `ceiling`.
  static std::vector<Index> lowest_indices(const ConstVectorRef& fields, Index count,
                                           double ceiling);

 private:
  Vector extents_;
};

}  // namespace softmanifold
