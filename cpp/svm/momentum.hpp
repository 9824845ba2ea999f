// Accelerated projected gradient on the dual, with restarts (O'Donoghue & Candès 2015): where to
// take the next gradient, and how long a step is safe.
#pragma once

#include "svm/problem.hpp"

namespace softmanifold {

class Momentum {
 public:
  // The dual point with what is linear in it, so that extrapolating costs no product.
  struct Point {
    Vector z;
    Vector pull;
    double imbalance;  // Σ y β
  };

  // The quadratic part of the objective is ‖pull‖² + balance_weight()·imbalance².
  Momentum(const Manifolds& manifolds, Point start, bool penalize_imbalance);

  const Point& ahead() const { return ahead_; }
  // A bound on the objective's curvature: the reciprocal of the step length.
  double curvature() const { return curvature_; }
  double balance_weight() const { return balance_weight_; }

  // Takes the result of a step from ahead().
  void advance(Point next);

 private:
  Point last_;
  Point ahead_;
  double curvature_;
  double balance_weight_;
  double age_ = -1;
};

}  // namespace softmanifold
