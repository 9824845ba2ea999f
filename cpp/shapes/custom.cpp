#include "shapes/custom.hpp"

#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "shapes/batch.hpp"
#include "shapes/draws.hpp"

namespace softmanifold {

namespace {

constexpr double kNudge = 1e-4;
// The Jacobian's eigenvalues lie between 0 and 1, and below this its differences are noise.
constexpr double kJacobianNoise = 1e-3;

// Columns whose squares sum to the matrix, by Cholesky's method with pivoting.
Matrix root_of(Matrix matrix) {
  Matrix columns(matrix.rows(), matrix.cols());
  Index rank = 0;
  for (Index pivot = 0; matrix.diagonal().maxCoeff(&pivot) > kJacobianNoise; ++rank) {
    columns.col(rank) = matrix.col(pivot) / std::sqrt(matrix(pivot, pivot));
    matrix.noalias() -= columns.col(rank) * columns.col(rank).transpose();
    matrix(pivot, pivot) = 0;
  }
  return columns.leftCols(rank);
}

}  // namespace

Custom::Custom(Function function, const Vector& reaches, bool curved)
    : Shape((Vector(1 + reaches.size()) << 1, reaches).finished()),
      function_(std::move(function)),
      curved_(curved) {}

double Custom::nudge(const ConstVectorRef& p, const ConstVectorRef& step) {
  return kNudge * (p.norm() + step.norm()) / std::sqrt(static_cast<double>(p.size()));
}

RowMatrix Custom::worst_rows(const Eigen::Ref<const RowMatrix>& fields) const {
  const std::scoped_lock lock(calling_);
  const RowMatrix answers = function_(fields.rightCols(size() - 1));
  if (answers.rows() != fields.rows() || answers.cols() != size() - 1) {
    throw std::invalid_argument("worst_point must return one point for each direction");
  }
  RowMatrix points(fields.rows(), size());
  points << Vector::Ones(fields.rows()), answers;
  return points;
}

Vector Custom::worst_point(const ConstVectorRef& v) const {
  return worst_rows(v.transpose()).transpose();
}

double Custom::lowest_field(const ConstVectorRef& v) const { return worst_point(v).dot(v); }

double Custom::excess(const ConstVectorRef& z, const ConstVectorRef& v) const {
  return (z - z[0] * worst_point(v)).dot(v);
}

void Custom::worst_points(const ConstVectorRef& v, Index /*count*/, double /*ceiling*/,
                          std::vector<Cut>& cuts) const {
  cuts.push_back({0, worst_point(v)});
}

Projection Custom::project(const ConstVectorRef& p, const Hinge& hinge, VectorRef step,
                           Scratch& /*scratch*/) const {
  AnchorIteration iteration;
  iteration.run(*this, p, hinge);
  return iteration.read(step);
}

Matrix Custom::jacobian_by_differences(const Vector& p, const Hinge& hinge) const {
  Batch batch(nullptr);
  Vector base(size());
  project(p, hinge, base, batch.scratch());
  const double distance = nudge(p, base);
  Matrix jacobian(size(), size());
  for (Index i = 0; i < size(); ++i) {
    batch.iterate(*this, p + distance * Vector::Unit(size(), i), hinge,
                  [&, i](const Vector& /*p*/, const Vector& step, const Projection& /*found*/) {
                    jacobian.col(i) = (base - step) / distance;
                  });
  }
  batch.finish();
  return (jacobian + jacobian.transpose()) / 2;
}

Curvature Custom::curvature(const ConstVectorRef& p, const Hinge& hinge,
                            Scratch& /*scratch*/) const {
  if (curved_) {
    return {{}, {}, root_of(jacobian_by_differences(p, hinge))};
  }
  AnchorIteration iteration;
  iteration.run(*this, p, hinge);
  return {{}, {}, iteration.basis()};
}

// An average has no certificate to fall back on.
void Custom::project_draws(const Draws& draws) const {
  if (const Index count = draws.iterate(*this); count > 0) {
    throw std::invalid_argument(
        "the iteration for the anchors of a CustomShape ran out of turns on " +
        std::to_string(count) +
        " draws, with a relative gap above 1e-7; check that worst_point gives exact answers");
  }
}

}  // namespace softmanifold
