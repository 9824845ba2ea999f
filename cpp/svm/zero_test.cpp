#include "svm/zero_test.hpp"

#include <algorithm>
#include <vector>

#include "shapes/batch.hpp"
#include "svm/momentum.hpp"

namespace softmanifold {

namespace {

// The weight that w = 0 calls for, at c = 1. Under the L1 penalty the intercept puts the larger
// class exactly on the margin, where any weight up to the cap will do.
Hinge weight_at_zero(const Problem& problem, double field) {
  const bool squared = problem.penalty() == Penalty::kSquared;
  return {0, 0, squared ? 1 - field : 0.5, squared || field < 1};
}

// The slope of the loss, negated, along w and a change of the intercept.
double descent(const Problem& problem, const Vector& lowest, double shift) {
  const double intercept = problem.trivial_intercept();
  double sum = 0;
  for (Index mu = 0; mu < lowest.size(); ++mu) {
    const Hinge hinge = weight_at_zero(problem, problem.y()[mu] * intercept);
    const double field = lowest[mu] + problem.y()[mu] * shift;
    sum += hinge.cap * (hinge.saturated ? field : std::min(field, 0.0));
  }
  return sum;
}

}  // namespace

bool refutes_zero(const Problem& problem, const Iterate& iterate) {
  return descent(problem, iterate.lowest, iterate.b - problem.trivial_intercept()) > 0;
}

bool run_zero_test(Search& search, Index max_sweeps) {
  Problem& problem = search.problem();
  Manifolds& manifolds = problem.manifolds();
  const double intercept = problem.trivial_intercept();
  Iterate iterate = problem.origin();
  Momentum momentum(manifolds, {iterate.z, iterate.w, 0}, problem.fit_intercept());
  const Momentum::Point& ahead = momentum.ahead();
  std::vector<Batch> batches(problem.workers().size(), Batch(&problem.workers()));
  for (Index sweep = 0; sweep < max_sweeps; ++sweep) {
    const double curvature = momentum.curvature();
    // The gradient is the fields of the pull, so the pull takes the place of w.
    iterate.w = ahead.pull;
    const double shift = momentum.balance_weight() * ahead.imbalance;
    problem.sweep(iterate, [&](Index first, Index end, int thread) {
      for (Index mu = first; mu < end; ++mu) {
        Hinge hinge = weight_at_zero(problem, problem.y()[mu] * intercept);
        hinge.cap *= search.c();
        hinge.margin = -problem.y()[mu] * shift / curvature;
        batches[thread].project(
            manifolds.shape(mu),
            manifolds.block(iterate.fields, mu) / curvature - manifolds.block(ahead.z, mu), hinge,
            [&, mu](const Vector& /*p*/, const Vector& step, const Projection& projection) {
              manifolds.block(iterate.z, mu) = step;
              iterate.totals[mu] = projection.total;
            });
      }
      batches[thread].finish();
      manifolds.find_lowest(first, end, iterate.fields, iterate.lowest);
    });
    if (search.submit(iterate)) {
      return true;
    }
    if (descent(problem, iterate.lowest, shift) > 0) {
      search.note_nonzero();
      return true;
    }
    momentum.advance({iterate.z, iterate.pull(), problem.y().dot(iterate.totals)});
  }
  return false;
}

}  // namespace softmanifold
