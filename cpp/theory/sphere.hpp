// The averages of the theory of points and spheres (Cohen & Sompolinsky 2022, eqs 7-8 and 95-98).
//
// The integral over t₀ is elementary; the one over t ~ χ_D is a quadrature, exact to rounding.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "theory/coupling.hpp"
#include "theory/quadrature.hpp"

namespace softmanifold::theory {

// Where a sphere's draws change regime, for an array of lengths t (Note 8). As t₀ rises the dual
// weight λ falls, and the fields on the axes have length (t − λR)₊: it is embedded where that is 0.
template <class Array>
struct Joints {
  Joints(const Felt& felt, double radius, const Array& t) {
    const double softness = 1 / std::max(felt.gamma(), 1e-200);
    interior = felt.drive * softness + radius * t;
    if (felt.cap < kInfinity) {
      left = (t - felt.cap * radius).max(0.0);
      capped = (felt.drive - felt.cap) * softness + radius * left;
    }
    embedded = radius > 0 ? Array(capped.max((felt.drive - t * (1 / radius)) * softness)) : capped;
  }

  Array left = Array::Zero();                  // The length at the cap.
  Array capped = Array::Constant(-kInfinity);  // Below this t₀, λ is at its cap.
  Array embedded;                              // From there to this, the sphere is embedded,
  Array interior;                              // and then it touches until this.
};

// The lengths t at which the joints that bound touching draws pass t₀ = 0, or come nearest to it.
inline double interior_layer(const Felt& felt, double radius) {
  return std::max(0.0, -felt.kappa() / radius);
}
inline double capped_layer(const Felt& felt, double radius) {
  return felt.cap * radius + std::max(0.0, (felt.cap - felt.drive) / radius);
}

struct SphereMoments {
  Averages averages;  // The slopes hold only without a cap.
  double dual = 0;    // <λ>
};

class SphereAverages {
 public:
  // A radius of 0 is a point, whatever `dim`.
  SphereAverages(double radius, double dim);

  SphereMoments moments(const Felt& felt) const;
  // <s> or <s²>. The ck must be positive.
  double slack_moment(const Felt& felt, int power) const;

 private:
  struct Regimes;
  Regimes sum_regimes(const Felt& felt) const;

  double radius_;
  std::optional<Measure> chi_;  // Empty for a point.
  std::size_t first_panel_ = 0;
  std::vector<Rule> panels_;
};

}  // namespace softmanifold::theory
