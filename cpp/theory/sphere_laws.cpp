#include "theory/sphere_laws.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "theory/gaussian.hpp"
#include "theory/noisy_field.hpp"
#include "theory/sphere.hpp"

namespace softmanifold::theory {

namespace {

// At fixed t every field rises with t₀, so it is below a value exactly when t₀ is below a
// threshold.
struct Threshold {
  double t0;
  double slope;  // By the value.
};

using Single = Eigen::Array<double, 1, 1>;

// The dual weight of a manifold whose lowest field is `value`: K(κ - value)₊, or the cap.
double dual_at(const Felt& felt, double value) {
  if (std::isinf(felt.ck)) {
    return value <= felt.drive ? felt.cap : 0;
  }
  return std::max(0.0, felt.drive / felt.complement() - felt.ck * value);
}

// Inverts eqs 109 and 111.
Threshold threshold(const Felt& felt, double radius, Field field, double value, double t) {
  const double dual = dual_at(felt, value);
  const double stiffness = dual > 0 && std::isfinite(felt.ck) ? felt.ck : 0;
  if (std::isinf(dual)) {
    return {-HUGE_VAL, 0};
  }
  if (field == Field::kLowest) {
    const double v = std::max(0.0, t - dual * radius);
    return {value - dual + radius * v, 1 + stiffness * (v > 0 ? 1 + radius * radius : 1)};
  }
  const double gamma = felt.gamma();
  const double share = 1 / (felt.complement() + gamma * radius * radius);
  const double touching = (felt.drive + gamma * (radius * t - value)) * share;
  if (radius > 0 && touching > dual) {
    return {value - std::min(touching, felt.cap), touching < felt.cap ? 1 + gamma * share : 1};
  }
  return {value - dual, 1 + stiffness};
}

double probability(const Threshold& limit, bool density) {
  return density ? limit.slope * normal_density(limit.t0) : normal_cdf(limit.t0);
}

// Breaks for a Gaussian step or peak. Beside t = 0, where χ_D vanishes, no rule would find one.
void add_layer(double middle, double width, std::vector<double>& breaks) {
  breaks.push_back(middle);
  if (width < 0.25) {
    breaks.insert(breaks.end(), {middle - 5 * width, middle + 5 * width});
  }
}

// The field v₀ + Rzv of a sample, with the intercept, as a function of t₀ (eqs 109-110). `height`
// is 1 + z, which keeps its digits near the worst point.
PiecewiseField sample_field(const Felt& felt, double radius, const Joints<Single>& joints, double t,
                            double height) {
  const double gamma = felt.gamma();
  const double complement = felt.complement();
  const double drive = felt.drive;
  const double softness = 1 / (1 + gamma * radius * radius);
  const double reach = radius * t;
  const double lowest = (drive * (1 + radius * radius) - complement * reach) * softness;
  const double spread = radius * (t - radius * drive) * softness;
  const Line capped{felt.shift + felt.cap + radius * joints.left[0] * (height - 1), 1};
  const Line embedded{felt.shift + drive, complement};
  const double slope = (complement + height * gamma * radius * radius) * softness;
  const Line touching{felt.shift + lowest + height * spread, slope};
  const Line interior{felt.shift + reach * (height - 1), 1};
  return {{capped, embedded, touching, interior},
          {joints.capped[0], joints.embedded[0], joints.interior[0]}};
}

}  // namespace

SphereLaws::SphereLaws(double radius, double dim) : radius_(radius) {
  if (dim > 0) {
    chi_ = Measure::chi(dim);
  }
  if (dim > 1 && radius > 0) {
    angle_ = Measure::angle(dim);
  }
}

Integral SphereLaws::over_t(const Measure::Integrand& integrand, const Measure::Ceiling& ceiling,
                            std::vector<double> breaks) const {
  if (!chi_ || radius_ == 0) {
    return {integrand(0, 0), true};
  }
  return chi_->integrate(integrand, ceiling, std::move(breaks));
}

Integral SphereLaws::weight(const Felt& felt, Regime regime) const {
  const auto at = [&](double t, double /*allowance*/) {
    const Joints<Single> joints(felt, radius_, Single(t));
    const bool stays_spread = radius_ == 0 || joints.left[0] > 0;
    const double lower = stays_spread ? -HUGE_VAL : joints.embedded[0];
    const double upper = joints.interior[0];
    if (regime == Regime::kTouching) {
      return upper > 0 ? normal_tail(lower) - normal_tail(upper)
                       : normal_cdf(upper) - normal_cdf(lower);
    }
    return regime == Regime::kInterior ? normal_tail(upper) : normal_cdf(lower);
  };
  std::vector<double> breaks{felt.cap * radius_};
  add_layer(felt.drive * radius_, felt.gamma() * radius_, breaks);
  add_layer(interior_layer(felt, radius_), 1 / radius_, breaks);
  // Each weight is monotonic in t.
  return over_t(at, [&](double a, double b) { return std::max(at(a, 0), at(b, 0)); }, breaks);
}

Integral SphereLaws::distribution(const Felt& felt, Field field, double value, bool density) const {
  if (field == Field::kAxes) {
    return axes_distribution(felt, value, density);
  }
  const auto limit = [&](double t) { return threshold(felt, radius_, field, value, t); };
  // The threshold is constant up to a kink, then linear in t; the density peaks where it is 0. That
  // of the centre is constant again once the dual weight is at its cap.
  const double dual = dual_at(felt, value);
  const double kink =
      dual > 0 || field == Field::kLowest ? dual * radius_ : (value - felt.kappa()) / radius_;
  const double length = field == Field::kCenter && felt.cap * radius_ < 1 ? felt.cap * radius_ : 1;
  const double rise = (limit(kink + length).t0 - limit(kink).t0) / length;
  std::vector<double> breaks{kink, kink + felt.cap * radius_};
  add_layer(std::max({0.0, kink, kink - limit(kink).t0 / rise}), 1 / std::abs(rise), breaks);
  const auto at = [&](double t, double /*allowance*/) { return probability(limit(t), density); };
  const auto ceiling = [&](double lower, double upper) {
    const Threshold a = limit(lower);
    const Threshold b = limit(upper);
    const auto [least, most] = std::minmax(a.t0, b.t0);
    // Between two kinks the slope is steeper than at either end.
    const double slope = std::max({a.slope, b.slope, limit(kink + length / 2).slope});
    return probability({density ? std::clamp(0.0, least, most) : most, slope}, density);
  };
  return over_t(at, ceiling, breaks);
}

// Inverts eq 110: v is at most t, and below that t - λR.
Integral SphereLaws::axes_distribution(const Felt& felt, double value, bool density) const {
  if (!chi_ || !(value > 0)) {
    return {0, true};
  }
  const double width = felt.gamma() * radius_;
  const double interior = felt.kappa() + radius_ * value;
  const double slope = radius_ + 1 / width;
  const double last =
      value + (radius_ > 0 ? felt.cap * radius_ : 0);  // The cap shrinks no longer t.
  if (density && radius_ == 0) {
    return {chi_->density(value), true};
  }
  const auto at = [&](double t, double /*allowance*/) {
    if (t <= value) {
      return density ? 0.0 : 1.0;
    }
    return t > last ? 0.0 : probability({interior - (t - value) / width, slope}, density);
  };
  std::vector<double> breaks{value, last};
  add_layer(value + width * interior, width, breaks);
  Integral result = chi_->integrate(
      at, [&](double lower, double /*upper*/) { return density ? slope : at(lower, 0); }, breaks);
  if (density) {
    result.value += chi_->density(value) * normal_tail(interior);
    result.value += last < kInfinity ? chi_->density(last) * normal_cdf(interior - felt.cap) : 0;
  }
  return result;
}

Integral SphereLaws::sample_error(const Felt& felt, double sigma) const {
  const auto error = [&](double t, double height) {
    const Joints<Single> joints(felt, radius_, Single(t));
    return negative_probability(sample_field(felt, radius_, joints, t, height), sigma);
  };
  const auto height_at = [](double angle) { return 2 * std::pow(std::sin(angle / 2), 2); };
  bool converged = true;
  const auto over_z = [&](double t, double allowance) {
    const auto both_sides = [&](double angle, double /*allowance*/) {
      const double height = height_at(angle);
      return (error(t, height) + error(t, 2 - height)) / 2;
    };
    if (!angle_) {
      return both_sides(0, 0);
    }
    // The error falls as a sample moves away from the worst point.
    const Integral result = angle_->integrate(
        both_sides, [&](double lower, double /*upper*/) { return error(t, height_at(lower)); }, {},
        allowance);
    converged = converged && result.converged;
    return result.value;
  };
  // Without noise there is a kink where misclassified spheres stop being embedded.
  const double kink =
      sigma < 0.3 || felt.cap < kInfinity ? radius_ * dual_at(felt, -felt.shift) : 0;
  const Integral result =
      over_t(over_z, [&](double /*lower*/, double upper) { return error(upper, 0); }, {kink});
  return {result.value, result.converged && converged};
}

}  // namespace softmanifold::theory
