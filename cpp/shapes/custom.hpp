#pragma once

#include <functional>
#include <mutex>

#include "shapes/shape.hpp"

namespace softmanifold {

// A convex shape known only through a function, which may be slow to call and may throw.
class Custom final : public Shape {
 public:
  // For each row u of (n, D), the point S that minimises u·S. One thread calls it at a time.
  using Function = std::function<RowMatrix(const RowMatrix& directions)>;

  // `reaches` holds the largest magnitude of each coordinate.
  Custom(Function function, const Vector& reaches, bool curved);

  // How far to move p for a finite difference of its projection. On a curved shape the iteration
  // gives eight digits, and the difference keeps four.
  static double nudge(const ConstVectorRef& p, const ConstVectorRef& step);

  bool is_curved() const override { return curved_; }
  bool is_asked() const override { return true; }
  RowMatrix worst_rows(const Eigen::Ref<const RowMatrix>& fields) const override;
  double lowest_field(const ConstVectorRef& v) const override;
  double excess(const ConstVectorRef& z, const ConstVectorRef& v) const override;
  void worst_points(const ConstVectorRef& v, Index count, double ceiling,
                    std::vector<Cut>& cuts) const override;
  Projection project(const ConstVectorRef& p, const Hinge& hinge, VectorRef step,
                     Scratch& scratch) const override;
  Curvature curvature(const ConstVectorRef& p, const Hinge& hinge, Scratch& scratch) const override;
  void project_draws(const Draws& draws) const override;

 private:
  Vector worst_point(const ConstVectorRef& v) const;
  Matrix jacobian_by_differences(const Vector& p, const Hinge& hinge) const;

  Function function_;
  bool curved_;
  mutable std::mutex calling_;
};

}  // namespace softmanifold
