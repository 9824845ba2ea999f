#include "svm/certificate.hpp"

#include <algorithm>
#include <cmath>

namespace softmanifold {

namespace {

// Relative differences below this, between weights that should be equal, are rounding.
constexpr double kRounding = 32 * kEpsilon;
// Under the L1 penalty, slacks below this are worth trying to remove by lengthening w.
constexpr double kRemovableSlack = 1e-6;

struct Dual {
  Vector totals;
  double excess;
  Vector pull;
};

// With an intercept a dual point must have Σ y β = 0. Shrinking the heavier class keeps β ≤ cap.
Eigen::Vector2d balancing_factors(const Problem& problem, const Vector& totals) {
  const double positive = problem.y().cwiseMax(0.0).dot(totals);
  const double negative = -problem.y().cwiseMin(0.0).dot(totals);
  if (!problem.fit_intercept() || std::abs(positive - negative) <= kRounding * positive) {
    return {1, 1};
  }
  return positive < negative ? Eigen::Vector2d(positive / negative, 1)
                             : Eigen::Vector2d(1, negative / positive);
}

Dual feasible_dual(const Problem& problem, const Iterate& iterate, const Eigen::Vector2d& factors) {
  const auto each = factors[1] * problem.y().cwiseMax(0.0) - factors[0] * problem.y().cwiseMin(0.0);
  return {each.cwiseProduct(iterate.totals), each.dot(iterate.excess), iterate.pulls * factors};
}

// Judged feature by feature, so that a small feature is not lost beside a large one, and also
// manifold by manifold, so that small manifolds are not lost beside a large one.
double cancellation(const Problem& problem, const Dual& dual) {
  const Manifolds& manifolds = problem.manifolds();
  const double total = dual.totals.sum();
  if (!(total > 0)) {
    return 1;
  }
  const double by_feature =
      (dual.pull.array().abs() / manifolds.feature_scales().array().max(1e-200)).maxCoeff() / total;
  // Without an intercept, a manifold at the origin cancels exactly, and has no scale of its own.
  const Vector& lengths = manifolds.lengths();
  const double at_origin = problem.fit_intercept() ? 0 : manifolds.typical_length();
  const double mass =
      dual.totals.dot(lengths + at_origin * (1 - is_positive(lengths.array())).matrix());
  return std::max(by_feature, dual.pull.norm() / std::max(mass, 1e-300));
}

// The terms of the gap that tie each manifold's weight to its shortfall from the margin, 1 − h.
Eigen::ArrayXd complementarity(Penalty penalty, double c, const Vector& totals,
                               const Eigen::ArrayXd& shortfalls) {
  const auto slacks = shortfalls.max(0.0);
  const auto surplus = 2 * totals.array() * (-shortfalls).max(0.0);
  if (c == kInfinity) {
    return surplus;
  }
  if (penalty == Penalty::kSquared) {
    return surplus + (c * slacks - totals.array()).square() * (1 / c);
  }
  const auto below_cap = is_positive(c * (1 - kRounding) - 2 * totals.array());
  return surplus + below_cap * (c - 2 * totals.array()) * slacks;
}

// w·origin as the sum of two doubles (Ogita, Rump & Oishi 2005).
Eigen::Vector2d field_of_origin(const Manifolds& manifolds, const Vector& w) {
  double sum = 0;
  double error = 0;
  for (Index j = 0; j < manifolds.origin().size(); ++j) {
    // By fma too, since a compiler may fuse a plain product with the sums below.
    const double product = std::fma(w[j], manifolds.origin()[j], 0.0);
    const double next = sum + product;
    const double taken = next - sum;
    error += (sum - (next - taken)) + (product - taken) +
             std::fma(w[j], manifolds.origin()[j], -product);
    sum = next;
  }
  return {sum, error};
}

// Fills in the objective and the gap for the certificate's scale and intercept.
void evaluate(const Problem& problem, double c, const Iterate& iterate, const Dual& dual,
              Certificate& result) {
  // The claim is about the intercept that the caller gets, which a far origin rounds coarsely.
  const Eigen::Vector2d offset = field_of_origin(problem.manifolds(), result.scale * iterate.w);
  result.raw_intercept = (result.intercept - offset[1]) - offset[0];
  result.intercept = (result.raw_intercept + offset[0]) + offset[1];
  // In this order, a tiny field is not lost beside an intercept of ±1.
  const Eigen::ArrayXd shortfalls =
      (1 - result.intercept * problem.y().array()) - result.scale * iterate.lowest.array();
  const auto slacks = shortfalls.max(0.0);
  result.squared_norm = square(result.scale) * iterate.w.squaredNorm();
  result.loss = problem.penalty() == Penalty::kSquared ? slacks.square().sum() : slacks.sum();
  result.objective = result.squared_norm + (c < kInfinity ? c * result.loss : 0);
  result.gap = (result.scale * iterate.w - dual.pull).squaredNorm() +
               2 * result.scale * dual.excess +
               complementarity(problem.penalty(), c, dual.totals, shortfalls).sum();
}

// Whether the weights are those that w = 0 calls for. If the pull vanishes too, it is optimal.
bool suits_zero(const Problem& problem, double c, const Vector& totals) {
  const double tolerance =
      c * (problem.penalty() == Penalty::kSquared ? square(kCancellation) : kCancellation);
  const Eigen::ArrayXd shortfalls = 1 - problem.trivial_intercept() * problem.y().array();
  return (complementarity(problem.penalty(), c, totals, shortfalls) <= tolerance).all();
}

}  // namespace

double field_noise(const Manifolds& manifolds, const Vector& w) {
  return kEpsilon * w.cwiseProduct(manifolds.feature_scales()).norm();
}

Certificate certify(const Problem& problem, double c, const Iterate& iterate) {
  const Manifolds& manifolds = problem.manifolds();
  Certificate result;
  result.intercept = iterate.b;
  result.class_factors = balancing_factors(problem, iterate.totals);
  const Dual dual = feasible_dual(problem, iterate, result.class_factors);
  const Eigen::ArrayXd fields = iterate.lowest + iterate.b * problem.y();
  result.margin = fields.minCoeff();
  result.cancellation = cancellation(problem, dual);

  const bool linear = c == kInfinity || problem.penalty() == Penalty::kL1;
  const double noise = field_noise(manifolds, iterate.w);
  const double slack_noise =
      noise +
      kEpsilon * (1 + std::abs(iterate.b) + std::abs(field_of_origin(manifolds, iterate.w)[0]));
  result.rounding_gap =
      square(kEpsilon * dual.totals.dot(manifolds.lengths())) +
      2 * dual.totals.sum() * (linear ? slack_noise : noise) +
      (linear ? 0 : c * static_cast<double>(manifolds.count()) * square(slack_noise));

  result.trivial =
      c < kInfinity && result.cancellation <= kCancellation && suits_zero(problem, c, dual.totals);
  if (result.trivial) {
    result.scale = 0;
    result.intercept = problem.trivial_intercept();
  }
  evaluate(problem, c, iterate, dual, result);
  if (result.trivial) {
    return result;
  }

  // Lengthening (w, b) removes slack: all of it for the hard margin, which allows none, and
  // otherwise the traces left by rounding, which a large c would magnify.
  const auto far_short = is_positive(1 - kRemovableSlack - fields);
  const double shortest = c == kInfinity ? result.margin : fields.max(far_short).minCoeff();
  if (c == kInfinity) {
    result.gap = kInfinity;
  }
  if (shortest > 0 && (shortest < 1 || c == kInfinity)) {
    Certificate longer = result;
    longer.scale = (1 + 2 * slack_noise) / shortest;
    longer.intercept *= longer.scale;
    evaluate(problem, c, iterate, dual, longer);
    if (longer.gap < result.gap) {
      return longer;
    }
  }
  return result;
}

}  // namespace softmanifold
