#pragma once

#include "shapes/shape.hpp"

namespace softmanifold {

// The convex hull of the points (1, S_i). Its projection is non-negative least squares.
class Cloud : public Shape {
 public:
  // One point S_i per row.
  explicit Cloud(const Matrix& points);

  const Matrix& points() const { return points_; }
  const Matrix& vertices() const { return vertices_; }

  double lowest_field(const ConstVectorRef& v) const override;
  double excess(const ConstVectorRef& z, const ConstVectorRef& v) const override;
  void worst_points(const ConstVectorRef& v, Index count, double ceiling,
                    std::vector<Cut>& cuts) const override;
  Projection project(const ConstVectorRef& p, const Hinge& hinge, VectorRef step,
                     Scratch& scratch) const override;
  Curvature curvature(const ConstVectorRef& p, const Hinge& hinge, Scratch& scratch) const override;
  // Defined in cloud_gram.cpp.
  void project_draws(const Draws& draws) const override;

 private:
  // Leaves the optimum in scratch.active_set.
  virtual void solve(const ConstVectorRef& p, const Hinge& hinge, Scratch& scratch) const;
  // The point with the lowest S_i·v. Leaving v₀ out keeps the order exact in a tiny cloud.
  Index worst_vertex(const ConstVectorRef& v, Vector& fields) const;

  Matrix points_;    // (m, D), for all the fields at once.
  Matrix vertices_;  // (1 + D, m), for one point at a time.
};

}  // namespace softmanifold
