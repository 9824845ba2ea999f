// The distributions and error rates of points and spheres (Cohen & Sompolinsky 2022, eqs 13-15, 46
// and 109-111). Everything is in units of √q times the centre's norm, and keeps its relative
// accuracy down to 1e-290. The ck must be positive.
#pragma once

#include <optional>
#include <vector>

#include "theory/coupling.hpp"
#include "theory/quadrature.hpp"

namespace softmanifold::theory {

enum class Field : char {
  kLowest,  // h = v₀ - Rv
  kCenter,  // v₀
  kAxes,    // v
};

class SphereLaws {
 public:
  // A radius of 0 is a point, whose `dim` axes, if any, do not take part in training.
  SphereLaws(double radius, double dim);

  Integral weight(const Felt& felt, Regime regime) const;

  // P(field < value), or with `density` its derivative, which leaves out the atoms. Without axes
  // the field must not be kAxes. Fields leave out the intercept.
  Integral distribution(const Felt& felt, Field field, double value, bool density) const;

  // Eq 46; eq 15 for a point. Eq 45 has no meaning below D = 1, where z = ±1 is used as at D = 1.
  Integral sample_error(const Felt& felt, double sigma) const;

 private:
  Integral over_t(const Measure::Integrand& integrand, const Measure::Ceiling& ceiling,
                  std::vector<double> breaks) const;
  Integral axes_distribution(const Felt& felt, double value, bool density) const;

  double radius_;
  std::optional<Measure> chi_;
  std::optional<Measure> angle_;
};

}  // namespace softmanifold::theory
