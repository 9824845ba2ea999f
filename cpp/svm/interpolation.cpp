#include "svm/interpolation.hpp"

#include "linalg/cholesky.hpp"

namespace softmanifold {

namespace {

// Each solves again for what the last left of the margins, which undoes the Gram matrix's rounding.
constexpr int kRefinements = 3;

}  // namespace

void run_interpolation(Search& search, const Matrix& factor) {
  Problem& problem = search.problem();
  const Vector& y = problem.y();
  Vector per_intercept = Vector::Ones(y.size());
  solve_factorized(factor, per_intercept);

  Iterate iterate = search.begin(Method::kInterpolation);
  for (int refinement = 0; refinement < kRefinements; ++refinement) {
    Vector change = y.cwiseProduct(Vector::Ones(y.size()) - iterate.fields).array() - iterate.b;
    solve_factorized(factor, change);
    const double shift = problem.fit_intercept() ? change.sum() / per_intercept.sum() : 0;
    iterate.b += shift;
    iterate.totals += y.cwiseProduct(change - shift * per_intercept);
    if (!iterate.totals.allFinite() || iterate.totals.minCoeff() < 0) {
      return;
    }
    iterate.z = iterate.totals;
    problem.compute_pulls(iterate);
    iterate.w = iterate.pull();
    problem.compute_fields(iterate.w, iterate.fields);
    iterate.lowest = iterate.fields;
    if (search.submit(iterate)) {
      return;
    }
  }
}

}  // namespace softmanifold
