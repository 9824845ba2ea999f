#include "theory/saddle.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace softmanifold::theory {

namespace {

// Loads this close to the hard capacity cannot be told from it.
constexpr double kRounding = 2e-14;
// Roots are sought between exp(-kLogRange) and exp(kLogRange).
constexpr double kLogRange = 330;

struct Root {
  double position;
  bool converged;
};

// Refines a root between exp(a) and exp(b), by regula falsi with the scaling of Anderson & Björck,
// and a bisection whenever three steps fail to halve the bracket.
Root refine(const std::function<double(double)>& function, double a, double at_a, double b,
            double at_b, double tolerance) {
  // Offsets from one end resolve more than the logarithms themselves.
  const double origin = std::exp(b);
  a -= std::exchange(b, 0);
  double earlier_width = HUGE_VAL;
  for (int iteration = 0; iteration < 300 && !std::isnan(at_b); ++iteration) {
    const double width = std::abs(b - a);
    const double resolution = tolerance * (1 + std::abs(b));
    if (at_b == 0 || width <= 2 * resolution) {
      return {origin * std::exp(b), true};
    }
    double share = std::clamp(at_b / (at_b - at_a), resolution / width, 1 - resolution / width);
    if (iteration % 3 == 2) {
      share = width > std::exchange(earlier_width, width) / 2 ? 0.5 : share;
    }
    const double next = b + (a - b) * (std::isnan(share) ? 0.5 : share);
    const double at_next = function(origin * std::exp(next));
    if ((at_next > 0) == (at_b > 0)) {
      at_a *= at_next / at_b < 1 ? 1 - at_next / at_b : 0.5;
    } else {
      a = b;
      at_a = at_b;
    }
    b = next;
    at_b = at_next;
  }
  return {origin * std::exp(b), false};
}

// The positive root of a function that rises through 0 once; 0 or infinity if there is none. It is
// bracketed in the logarithm.
Root rising_root(const std::function<double(double)>& function, double guess, double tolerance) {
  double b = std::log(guess);
  double at_b = function(guess);
  double a = b;
  double at_a = at_b;
  for (double step = at_b > 0 ? -0.125 : 0.125; at_b != 0 && (at_a > 0) == (at_b > 0); step *= 3) {
    if (std::isnan(at_b) || b * step >= kLogRange * std::abs(step)) {
      return {step > 0 ? HUGE_VAL : 0, !std::isnan(at_b)};
    }
    a = std::exchange(b, std::clamp(b + step, -kLogRange, kLogRange));
    at_a = std::exchange(at_b, function(std::exp(b)));
  }
  return refine(function, a, at_a, b, at_b, tolerance);
}

// Bracketing has no last step that squares its error.
double bracket_tolerance(const Equations& equations) {
  return std::max(4e-16, equations.tolerance * equations.tolerance);
}

// The K at which K/c meets k, when k has `value` at `ck` and is linear in γ. Keeping K/c exact
// makes one formula serve from c = 0 to infinity. Returns 0 or infinity if they do not meet.
double matching_ck(double value, double slope, double ck, double c) {
  const double tilt = slope / (1 + ck);
  const double at_zero = value - tilt * ck;
  const double linear = 1 / c - value - tilt;
  if (!(at_zero > 0)) {
    return 0;
  }
  const double root = std::sqrt(linear * linear + 4 * at_zero / c);
  if (linear > 0) {
    return 2 * at_zero / (linear + root);
  }
  return std::isinf(c) ? HUGE_VAL : c * (root - linear) / 2;
}

std::optional<Saddle> newton(const Equations& equations, double alpha, double c, Coupling now,
                             Slopes slopes) {
  const bool hard_margin = std::isinf(now.ck);
  for (int iteration = 0; iteration < (slopes == Slopes::kRough ? 8 : 30); ++iteration) {
    const auto [displacement, overlap] = equations.averages(now, slopes);
    // The root of the displacement is nearly linear in the drive.
    const double size = std::sqrt(displacement.value);
    double step = 2 * size * (1 / std::sqrt(alpha) - size) / displacement.by_drive;
    const double k = alpha * (overlap.value + overlap.by_drive * step);
    double ck = now.ck;
    if (!hard_margin) {
      const double drift = -displacement.by_gamma / displacement.by_drive;
      ck = matching_ck(k, alpha * (overlap.by_gamma + overlap.by_drive * drift), now.ck, c);
      ck = ck == 0 || std::isinf(ck) ? std::clamp(ck, now.ck / 8, now.ck * 8) : ck;
      step += drift * (ck - now.ck) / (1 + now.ck) / (1 + ck);
    }
    if (!std::isfinite(step)) {
      break;
    }
    const bool settled = std::abs(step) <= equations.tolerance * now.drive &&
                         (hard_margin || std::abs(ck - now.ck) <= equations.tolerance * ck);
    now = {std::max(now.drive + step, now.drive / 4), ck};
    if (settled) {
      return Saddle{now, hard_margin ? k : ck / c, true};
    }
  }
  return std::nullopt;
}

Saddle bracket(const Equations& equations, double alpha, double c, const Coupling& guess) {
  const double tolerance = bracket_tolerance(equations);
  bool converged = true;
  double last_drive = guess.drive;
  // Where even a drive of 0 displaces too much, 0 is returned; k is negative there.
  const auto balanced = [&](double ck) {
    const auto excess = [&](double drive) {
      return std::sqrt(alpha * equations.averages({drive, ck}, Slopes::kNone).displacement.value) -
             1;
    };
    const Root drive = rising_root(excess, last_drive, tolerance);
    converged = converged && drive.converged && std::isfinite(drive.position);
    last_drive = std::isnormal(drive.position) ? drive.position : last_drive;
    return Coupling{drive.position, ck};
  };
  const auto k_at = [&](const Coupling& coupling) {
    return alpha * equations.averages(coupling, Slopes::kNone).overlap.value;
  };
  Root ck{guess.ck, true};
  if (std::isfinite(guess.ck)) {
    ck = rising_root([&](double trial) { return trial / c - k_at(balanced(trial)); }, guess.ck,
                     tolerance);
  }
  const Coupling coupling = balanced(ck.position);
  return {
      coupling,
      std::isinf(coupling.ck) ? k_at(coupling) : coupling.ck / c,
      converged && ck.converged,
  };
}

// Interpolates between the limits α → 0 and α → soft capacity.
Coupling first_guess(const Capacities& capacities, double alpha, double c) {
  const double k = (1 - alpha / capacities.soft) / (1 + alpha);
  const double beyond_hard = std::max(0.0, alpha / capacities.hard - 1);
  const double ck = 1 / (1 / (c * k) + beyond_hard / (1 - alpha / capacities.soft));
  return {std::hypot(capacities.drive, std::sqrt(1 / alpha - 1 / capacities.soft)), ck};
}

}  // namespace

Capacities find_capacities(const Equations& equations, double guess) {
  const double hard = 1 / equations.averages({0, HUGE_VAL}, Slopes::kNone).displacement.value;
  if (equations.pointlike) {
    return {HUGE_VAL, hard, 0, true};
  }
  double highest = 0;
  const auto mean_field = [&](double drive) {
    const auto [displacement, overlap] = equations.averages({drive, 0}, Slopes::kNone);
    highest = soft_load(displacement.value, overlap.value);
    return overlap.value / drive;
  };
  const Root drive = rising_root(mean_field, guess > 0 ? guess : 1, bracket_tolerance(equations));
  return {std::max(1 / highest, hard), hard, drive.position, drive.converged && highest > 0};
}

Saddle find_saddle(const Equations& equations, const Capacities& capacities, double alpha, double c,
                   const Coupling& guess) {
  if (alpha >= capacities.soft) {
    return {{capacities.drive, 0}, 0, capacities.converged};
  }
  if (std::isinf(c) && std::abs(alpha / capacities.hard - 1) <= kRounding) {
    return {{0, HUGE_VAL}, 0, true};
  }
  Coupling start = first_guess(capacities, alpha, c);
  if (guess.drive > 0 && guess.ck > 0 && std::isinf(guess.ck) == std::isinf(start.ck)) {
    start = guess;
  }
  for (const Slopes slopes : {Slopes::kRough, Slopes::kExact}) {
    if (const std::optional<Saddle> saddle = newton(equations, alpha, c, start, slopes)) {
      return *saddle;
    }
  }
  return bracket(equations, alpha, c, start);
}

}  // namespace softmanifold::theory
