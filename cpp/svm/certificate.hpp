// What a primal and a dual point prove about each other, whichever method found them.
//
// Primal minus dual drowns in rounding at large c. With h the lowest field of a manifold and h̃ that
// of its anchor, the same gap is a sum of non-negative terms:
//
//   ‖w − pull‖² + Σ (c s − β)²/c + 2 Σ β [(h − 1)₊ + h̃ − h],
//
// with (c − 2β) s as the middle term under the L1 penalty, and none for the hard margin.
#pragma once

#include <cstdint>

#include "svm/problem.hpp"

namespace softmanifold {

enum class Status : std::uint8_t {
  kOptimal,
  kTrivial,
  kNotSeparable,
  kMaxIter,
  kPrecisionLimit,
  kMemoryLimit,
  kStalled,
};

// The pull counts as zero when it would be, were the data changed by this relative amount.
inline constexpr double kCancellation = 1e-11;

struct Certificate {
  // The primal point is (scale·w, intercept); each class's dual weights take their factor.
  double scale = 1;
  double intercept = 0;
  double raw_intercept = 0;  // The same, for the data before they were centred.
  Eigen::Vector2d class_factors{1, 1};

  double squared_norm = 0;
  double loss = 0;  // Σ s² or Σ s
  double objective = kInfinity;
  double gap = kInfinity;
  double rounding_gap = 0;  // About the gap that rounding alone would cause.
  double margin = 0;        // The lowest field of all.
  double cancellation = 1;  // The pull, relative to the terms that sum to it.
  bool trivial = false;     // The dual point proves w = 0, and scale is 0.
};

// `iterate` must come straight from a sweep.
Certificate certify(const Problem& problem, double c, const Iterate& iterate);

// The rounding error of a field.
double field_noise(const Manifolds& manifolds, const Vector& w);

}  // namespace softmanifold
