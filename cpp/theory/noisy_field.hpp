// The error rate of a field that is piecewise linear in a Gaussian variable, under Gaussian noise.
//
// This is eq 80 of Cohen & Sompolinsky (2022), with more pieces for spheres and for a cap. It is a
// sum of bivariate normal probabilities, but the usual formulas for those (Owen's T) have only
// absolute accuracy, and error rates of 1e-100 are ordinary here. So the tails are integrated
// directly.
#pragma once

#include <array>

namespace softmanifold::theory {

struct Line {
  double intercept;
  double slope;  // Not negative.

  double at(double t0) const { return intercept + slope * t0; }
};

// Continuous: the capped, embedded, touching and interior regimes in turn.
struct PiecewiseField {
  std::array<Line, 4> pieces;
  std::array<double, 3> joints;
};

// P(field(t₀) + ση < 0) for independent standard Gaussians t₀ and η, to a relative 1e-9.
double negative_probability(const PiecewiseField& field, double sigma);

}  // namespace softmanifold::theory
