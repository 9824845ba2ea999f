#include "svm/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace softmanifold {

namespace {
// How far above its estimate of the rounding error a gap may come to rest.
constexpr double kRoundingAllowance = 16;
// With fewer features or entries, reading the rows is the lesser part of a sweep.
constexpr Index kFewestRoughFeatures = 24;
constexpr Index kFewestRoughEntries = 1U << 18U;
// With this many features to a row, the sweeps are too few to repay the copy.
constexpr Index kMostFeaturesPerRow = 16;
// Features this much smaller than the largest keep under three digits in the copy.
constexpr double kRoughRange = 64;
}  // namespace

Search::Search(Problem& problem, const Goal& goal, const Limits& limits, const Solution* previous)
    : problem_(&problem), goal_(goal), limits_(limits), previous_(previous) {
  // Whatever happens later, there is w = 0 to return, with its gap.
  solution_.c = goal.c;
  Iterate origin = problem.origin();
  origin.b = problem.trivial_intercept();
  latest_ = certify(problem, goal.c, origin);
  zero_objective_ = latest_.objective;
  keep(origin);
  if (problem.fit_intercept() && std::abs(problem.y().mean()) == 1) {
    outcome_ = Status::kTrivial;  // The intercept alone classifies a single class.
  } else if (limits.n_iter <= 0) {
    outcome_ = Status::kMaxIter;
  }
}

const Solution* Search::warm_start() const {
  return previous_ != nullptr && previous_->method == method_ ? previous_ : nullptr;
}

// The factor that maximises the new dual objective: about the ratio of the two c where the slacks
// dominate, and about 1 where the data are separated.
double Search::warm_factor() const {
  const Vector& totals = previous_->totals;
  const Hinge hinge = problem_->hinge(goal_.c);
  if (hinge.cap < kInfinity) {
    const bool capped = 2 * totals.maxCoeff() > 0.999 * std::min(previous_->c, goal_.c);
    return capped ? goal_.c / previous_->c : 1;
  }
  const double factor =
      totals.sum() / (previous_->w.squaredNorm() + hinge.softness * totals.squaredNorm());
  return std::isfinite(factor) && factor > 0 ? factor : 1;
}

Iterate Search::begin(Method method) {
  method_ = method;
  Iterate start = problem_->origin();
  if (const Solution* previous = warm_start()) {
    start.w = previous->w;
    start.b = previous->b;
    start.z = warm_factor() * previous->z;
    start.totals = warm_factor() * previous->totals;
  }
  return start;
}

bool Search::beats_zero() const {
  return goal_.c == kInfinity || latest_.objective < (1 - 1e-14) * zero_objective_;
}

double Search::target_gap() const {
  return std::max(goal_.tol * latest_.squared_norm,
                  beats_zero() ? goal_.objective_tol * latest_.objective : 0);
}

bool Search::at_rounding_level() const {
  return best().gap <= kRoundingAllowance * best().rounding_gap;
}

bool Search::answers(const Iterate& iterate) const {
  if (goal_.question == Question::kSeparable) {
    return latest_.margin > kRoundingAllowance * field_noise(problem_->manifolds(), iterate.w);
  }
  return goal_.question == Question::kNonzero && beats_zero();
}

void Search::note_nonzero() {
  if (goal_.question == Question::kNonzero) {
    outcome_ = Status::kOptimal;
  }
}

std::optional<Status> Search::judge(const Iterate& iterate) {
  problem_->workers().poll();
  latest_ = certify(*problem_, goal_.c, iterate);
  if (latest_.trivial) {
    return Status::kTrivial;
  }
  if (latest_.gap < target_gap() || answers(iterate)) {
    return Status::kOptimal;
  }
  if (goal_.c == kInfinity && latest_.margin <= 0 && latest_.cancellation <= kCancellation) {
    return Status::kNotSeparable;
  }
  return std::nullopt;
}

bool Search::submit(const Iterate& iterate) {
  if (const std::optional<Status> status = judge(iterate)) {
    outcome_ = status;
  }
  if (over() || (latest_.gap <= best().gap && std::isfinite(latest_.squared_norm))) {
    keep(iterate);
  }
  count(1);
  return over();
}

bool Search::estimate(const Iterate& iterate) {
  count(1);
  return judge(iterate).has_value();
}

void Search::count(Index n_iter) {
  solution_.n_iter += n_iter;
  limits_.n_iter -= n_iter;
  if (limits_.n_iter <= 0 && !over()) {
    outcome_ = Status::kMaxIter;
  }
}

void Search::keep(const Iterate& iterate) {
  const Manifolds& manifolds = problem_->manifolds();
  const Vector& y = problem_->y();
  solution_.method = method_;
  solution_.certificate = latest_;
  // Adding 0 turns the −0 of a trivial solution into 0.
  solution_.w = latest_.scale * iterate.w.array() + 0.0;
  solution_.b = latest_.intercept;
  solution_.slacks = (1 - (latest_.scale * iterate.lowest + solution_.b * y).array()).max(0.0);
  solution_.z = iterate.z;
  solution_.totals = iterate.totals;
  for (Index mu = 0; latest_.class_factors.minCoeff() < 1 && mu < manifolds.count(); ++mu) {
    const double factor = latest_.class_factors[y[mu] > 0 ? 1 : 0];
    manifolds.block(solution_.z, mu) *= factor;
    solution_.totals[mu] *= factor;
  }
}

void Search::require_memory(double n_numbers) {
  const double spare = limits_.memory - n_numbers * sizeof(double);
  if (spare < 0) {
    throw MemoryLimit();
  }
  limits_.rough_copy = std::min(limits_.rough_copy, spare);
  if (problem_->has_rough_copy()) {
    problem_->fit_rough_copy(limits_.rough_copy);
  }
}

bool Search::make_rough_copy() {
  const Manifolds& manifolds = problem_->manifolds();
  const Index n = manifolds.n_features();
  const auto scales = manifolds.feature_scales().array();
  const bool repays = n >= kFewestRoughFeatures && n * manifolds.n_rows() >= kFewestRoughEntries &&
                      n < kMostFeaturesPerRow * manifolds.n_rows();
  return repays && 2 * (kRoughRange * scales > scales.maxCoeff()).count() > n &&
         problem_->fit_rough_copy(limits_.rough_copy);
}

Solution Search::finish(Status otherwise) {
  solution_.status = outcome_.value_or(otherwise);
  if (solution_.method == Method::kAuto) {
    solution_.method = method_;
  }
  return std::move(solution_);
}

}  // namespace softmanifold
