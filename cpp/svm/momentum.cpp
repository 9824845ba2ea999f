#include "svm/momentum.hpp"

#include <cmath>
#include <utility>

namespace softmanifold {

Momentum::Momentum(const Manifolds& manifolds, Point start, bool penalize_imbalance)
    : last_(std::move(start)), ahead_(last_) {
  const auto n_rows = static_cast<double>(manifolds.n_rows());
  // The squared norm of a Gaussian matrix. Steps that show it to be too small raise it.
  curvature_ = manifolds.row_variances().mean() *
               square(1 + std::sqrt(n_rows / static_cast<double>(manifolds.n_features())));
  // Σ y β = 0 is then one more coordinate of the pull, on the scale of the others.
  balance_weight_ = penalize_imbalance ? 0.5 * curvature_ / n_rows : 0;
}

void Momentum::advance(Point next) {
  const double moved = (next.z - ahead_.z).squaredNorm();
  const double seen = (next.pull - ahead_.pull).squaredNorm() +
                      balance_weight_ * square(next.imbalance - ahead_.imbalance);
  // A step within the rounding error of z says nothing about the curvature.
  if (seen > curvature_ * moved && moved > square(1e3 * kEpsilon) * next.z.squaredNorm()) {
    curvature_ = 1.2 * seen / moved;
    age_ = 0;
  }
  const bool uphill = (ahead_.z - next.z).dot(next.z - last_.z) > 0;
  age_ = uphill ? 0 : age_ + 1;
  const double momentum = age_ / (age_ + 3);
  ahead_.z = next.z + momentum * (next.z - last_.z);
  ahead_.pull = next.pull + momentum * (next.pull - last_.pull);
  ahead_.imbalance = next.imbalance + momentum * (next.imbalance - last_.imbalance);
  last_ = std::move(next);
}

}  // namespace softmanifold
