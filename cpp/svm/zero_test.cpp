#include "svm/zero_test.hpp"

#include <algorithm>
#include <vector>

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
  const Manifolds& manifolds = problem.manifolds();
  const double intercept = problem.trivial_intercept();
  Iterate iterate = problem.origin();
  Momentum momentum(manifolds, {iterate.z, iterate.w, 0}, problem.fit_intercept());
  const Momentum::Point& ahead = momentum.ahead();
  std::vector<Scratch> scratch(problem.workers().size());
  for (Index sweep = 0; sweep < max_sweeps; ++sweep) {
    const double curvature = momentum.curvature();
    // The gradient is the fields of the pull, so the pull takes the place of w.
    iterate.w = ahead.pull;
    const double shift = momentum.balance_weight() * ahead.imbalance;
    problem.sweep(iterate, one_by_one([&](Index mu, int thread) {
                    const Shape& shape = manifolds.shape(mu);
                    const auto fields = manifolds.block(iterate.fields, mu);
                    Hinge hinge = weight_at_zero(problem, problem.y()[mu] * intercept);
                    hinge.cap *= search.c();
                    hinge.margin = -problem.y()[mu] * shift / curvature;
                    iterate.totals[mu] =
                        shape
                            .project(fields / curvature - manifolds.block(ahead.z, mu), hinge,
                                     manifolds.block(iterate.z, mu), scratch[thread])
                            .total;
                    iterate.lowest[mu] = shape.lowest_field(fields);
                  }));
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
