#include "svm/gradient.hpp"

#include <algorithm>
#include <cmath>

#include "svm/dual_update.hpp"
#include "svm/momentum.hpp"

namespace softmanifold {

namespace {

constexpr Index kIdleStepsAtRounding = 200;
constexpr int kMaxInterceptSteps = 200;

// Updates the dual, with the intercept at which Σ y β = 0. That sum falls as the intercept grows.
void update_dual(const Problem& problem, DualUpdate& update, double k, Iterate& iterate) {
  double low = -kInfinity;
  double high = kInfinity;
  double last =
      kInfinity;  // Once the sum stops falling, it is held only to the projections' error.
  for (int attempt = 0; attempt < kMaxInterceptSteps; ++attempt) {
    problem.for_each(update.visit(k, iterate));
    const double imbalance = problem.y().dot(iterate.totals);
    const double error =
        std::abs(imbalance) > last / 2 ? problem.manifolds().projection_error() : kEpsilon;
    if (!problem.fit_intercept() || std::abs(imbalance) <= 8 * error * iterate.totals.sum()) {
      return;
    }
    last = std::abs(imbalance);
    (imbalance > 0 ? low : high) = iterate.b;
    const double reach = 1 + std::abs(iterate.b);
    double next = iterate.b + std::clamp(imbalance / update.stiffnesses().sum(), -reach, reach);
    if (next != iterate.b && !(low < next && next < high)) {
      next = (low + high) / 2;
    }
    if (next == low || next == high || attempt + 1 == kMaxInterceptSteps) {
      return;
    }
    iterate.b = next;
  }
}

}  // namespace

void run_gradient(Search& search) {
  Problem& problem = search.problem();
  const Manifolds& manifolds = problem.manifolds();
  Iterate iterate = search.begin(Method::kGradient);
  // It keeps whatever an earlier method achieved: any dual point will do as a start.
  if (search.solution().totals.sum() > 0) {
    iterate.z = search.solution().z;
    iterate.totals = search.solution().totals;
    iterate.b = search.solution().b;
  }
  problem.compute_pulls(iterate);
  Momentum momentum(manifolds, {iterate.z, iterate.pull(), 0}, false);
  DualUpdate update(problem, manifolds, search.c(), Vector::Ones(manifolds.count()),
                    momentum.ahead().z);
  double record = kInfinity;
  for (Index idle = 0; idle < kIdleStepsAtRounding;) {
    iterate.w = momentum.ahead().pull;
    problem.compute_fields(iterate.w, iterate.fields);
    update_dual(problem, update, momentum.curvature(), iterate);
    problem.compute_pulls(iterate);
    if (search.submit(iterate)) {
      return;
    }
    momentum.advance({iterate.z, iterate.pull(), 0});
    idle = search.at_rounding_level() && !(search.best().gap < record / 2) ? idle + 1 : 0;
    record = idle == 0 ? search.best().gap : record;
  }
}

}  // namespace softmanifold
