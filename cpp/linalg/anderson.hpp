// Anderson (1965) acceleration of a fixed-point iteration x ← g(x): the next x is the mixture of
// the last few values of g whose residuals g(x) − x cancel best.
//
// x has a short head and a long tail. The head's residual alone chooses the mixture, so the tail's
// history is read once a step, and float32 is enough for its differences.
#pragma once

#include "linalg/types.hpp"

namespace softmanifold {

class Anderson {
 public:
  // Takes g(x) and its residual, and leaves the next x. If the mixture would move the head by more
  // than `reach`, it starts afresh instead.
  void mix(const Vector& residual, double reach, Vector& head, Vector& tail);
  // Forgets the history, as it must when g changes.
  void restart() { n_seen_ = 0; }

 private:
  static constexpr Index kDepth = 10;

  void remember(const Vector& residual, const Vector& head, const Vector& tail);

  Index n_seen_ = 0;
  double least_residual_ = 0;
  double tail_unit_ = 1;
  Vector last_residual_;
  Vector last_head_;
  Vector last_tail_;
  // Differences between successive steps, in a ring of columns.
  Matrix residuals_;
  Matrix heads_;
  Eigen::MatrixXf tails_;
  Eigen::Matrix<double, kDepth, kDepth> overlaps_;
};

}  // namespace softmanifold
