#pragma once

#include <Eigen/Core>
#include <exception>
#include <limits>

namespace softmanifold {

using Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using VectorRef = Eigen::Ref<Vector>;
using ConstVectorRef = Eigen::Ref<const Vector>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

constexpr double square(double value) { return value * value; }

// 1 where an entry is above 1e-300, and 0 where it is at most 0. Eigen's comparisons do not
// vectorise.
template <class Array>
auto is_positive(const Array& values) {
  return (1e300 * values).max(0.0).min(1.0);
}

// Thrown in place of an allocation that would not fit.
struct MemoryLimit : std::exception {};

}  // namespace softmanifold
