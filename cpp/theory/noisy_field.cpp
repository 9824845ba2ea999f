#include "theory/noisy_field.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "theory/gaussian.hpp"
#include "theory/quadrature.hpp"

namespace softmanifold::theory {

namespace {

// The Gaussian density underflows beyond this.
constexpr double kRange = 39;
// A term is dropped once its exponent exceeds the leading one by this much.
constexpr double kDepth = 23;

// φ(y)·H(line(y)) is exp(-exponent(y)) up to a slowly varying factor.
double exponent(const Line& line, double y) {
  const double height = std::max(0.0, line.at(y));
  return (y * y + height * height) / 2;
}

double mode(const Line& line) {
  return -std::max(0.0, line.intercept) * line.slope / (1 + line.slope * line.slope);
}

// The integral of φ(y)·H(line(y)) from `start` away from the mode, in `direction` +1 or -1.
double tail(const Line& line, double start, double direction, double cutoff) {
  static const Rule rule = gauss_rule(16);
  const double level = exponent(line, start);
  if (level > cutoff) {
    return 0;
  }
  // Where the exponent has risen by kDepth, first supposing that the line is negative there.
  const double last = 2 * (level + kDepth);
  double end = direction * std::sqrt(last);
  if (line.at(end) > 0) {
    const double curvature = 1 + line.slope * line.slope;
    const double room = curvature * last - line.intercept * line.intercept;
    end = (direction * std::sqrt(std::max(0.0, room)) - line.intercept * line.slope) / curvature;
  }
  double sum = 0;
  for (const Node& node : rule) {
    const double y = start + (end - start) * node.position;
    sum += node.weight * normal_density(y) * normal_tail(line.at(y));
  }
  return sum * std::abs(end - start);
}

// The same integral between two limits. A slope of at most 1 keeps the integrand smooth.
double shallow_strip(const Line& line, double lower, double upper, double cutoff) {
  const double peak = mode(line);
  if (exponent(line, std::clamp(peak, lower, upper)) > cutoff) {
    return 0;
  }
  if (peak <= lower) {
    return tail(line, lower, 1, cutoff) - tail(line, upper, 1, cutoff);
  }
  if (peak >= upper) {
    return tail(line, upper, -1, cutoff) - tail(line, lower, -1, cutoff);
  }
  return normal_tail(line.intercept / std::sqrt(1 + line.slope * line.slope)) -
         tail(line, lower, -1, cutoff) - tail(line, upper, 1, cutoff);
}

// The integral of φ(t₀)·H(line(t₀)/σ) between two limits.
double strip(const Line& line, double sigma, double lower, double upper, double cutoff) {
  const Line scaled{line.intercept / sigma, line.slope / sigma};
  if (scaled.slope <= 1) {
    return shallow_strip(scaled, lower, upper, cutoff);
  }
  // By parts, which integrates over the noise instead. The quadrant below each end lies within the
  // whole region of errors, so what cancels here is smaller than the final result.
  const auto quadrant = [&](double t0) {
    const double depth = std::min(0.0, t0);
    const double height = std::max(0.0, scaled.at(t0));
    return depth * depth + height * height > 2 * cutoff
               ? 0
               : normal_cdf(t0) * normal_tail(scaled.at(t0));
  };
  return quadrant(upper) - quadrant(lower) +
         shallow_strip({line.intercept / line.slope, sigma / line.slope}, -scaled.at(upper),
                       -scaled.at(lower), cutoff);
}

}  // namespace

double negative_probability(const PiecewiseField& field, double sigma) {
  // Noise this weak changes nothing, and dividing by it could overflow.
  if (sigma < 1e-100) {
    // The first piece to end above 0 holds the root. The field is positive from the last joint on.
    double lower = -HUGE_VAL;
    for (std::size_t i = 0; i < field.joints.size(); lower = field.joints[i++]) {
      const Line& line = field.pieces[i];
      if (field.joints[i] > lower && line.at(field.joints[i]) >= 0) {
        return normal_cdf(line.slope > 0 ? -line.intercept / line.slope : lower);
      }
    }
    return normal_cdf(lower);
  }
  const auto joint = [&](std::size_t i) {
    return std::max(-kRange, std::min(field.joints[i], kRange));
  };
  const std::array<double, 5> limits{-kRange, joint(0), joint(1), joint(2), kRange};
  double leading = kRange * kRange / 2;
  for (std::size_t i = 0; i < field.pieces.size(); ++i) {
    if (limits[i] < limits[i + 1]) {
      const Line scaled{field.pieces[i].intercept / sigma, field.pieces[i].slope / sigma};
      const double t0 = std::clamp(mode(scaled), limits[i], limits[i + 1]);
      leading = std::min(leading, exponent(scaled, t0));
    }
  }
  double sum = 0;
  for (std::size_t i = 0; i < field.pieces.size(); ++i) {
    if (limits[i] < limits[i + 1]) {
      sum += strip(field.pieces[i], sigma, limits[i], limits[i + 1], leading + kDepth);
    }
  }
  return std::max(0.0, sum);
}

}  // namespace softmanifold::theory
