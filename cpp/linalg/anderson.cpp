#include "linalg/anderson.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace softmanifold {

namespace {

// A squared residual this much above the least means that the history has stopped describing g.
constexpr double kSetback = 30;
constexpr double kRidge = 1e-8;

}  // namespace

void Anderson::remember(const Vector& residual, const Vector& head, const Vector& tail) {
  if (n_seen_ == 0) {
    least_residual_ = kInfinity;
    tail_unit_ = std::max(tail.lpNorm<Eigen::Infinity>(), 1e-200);
    residuals_.resize(residual.size(), kDepth);
    heads_.resize(head.size(), kDepth);
    tails_.resize(tail.size(), kDepth);
  } else {
    const Index slot = (n_seen_ - 1) % kDepth;
    const Index depth = std::min(n_seen_, kDepth);
    residuals_.col(slot) = residual - last_residual_;
    heads_.col(slot) = head - last_head_;
    tails_.col(slot) = ((tail - last_tail_) * (1 / tail_unit_)).cast<float>();
    const Vector products = residuals_.leftCols(depth).transpose() * residuals_.col(slot);
    overlaps_.col(slot).head(depth) = products;
    overlaps_.row(slot).head(depth) = products;
  }
  least_residual_ = std::min(least_residual_, residual.squaredNorm());
  last_residual_ = residual;
  last_head_ = head;
  last_tail_ = tail;
  ++n_seen_;
}

void Anderson::mix(const Vector& residual, double reach, Vector& head, Vector& tail) {
  if (residual.squaredNorm() > kSetback * least_residual_) {
    restart();
  }
  remember(residual, head, tail);
  const Index depth = std::min(n_seen_ - 1, kDepth);
  if (depth == 0) {
    return;
  }
  Matrix system = overlaps_.topLeftCorner(depth, depth);
  system.diagonal() *= 1 + kRidge;
  const Vector weights = system.llt().solve(residuals_.leftCols(depth).transpose() * residual);
  const Vector correction = heads_.leftCols(depth) * weights;
  if (!(correction.norm() <= reach)) {
    restart();
    return;
  }
  head -= correction;
  tail -= tail_unit_ * (tails_.leftCols(depth) * weights.cast<float>()).cast<double>();
}

}  // namespace softmanifold
