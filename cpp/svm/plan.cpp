#include "svm/plan.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "svm/newton.hpp"

namespace softmanifold {

namespace {

// Message passing stalls too often on fewer features or manifolds to be worth trying.
constexpr Index kFewestForMessagePassing = 40;
constexpr Index kFewestForNewton = 200;
// The peaks of independent Gaussian features differ by less than this.
constexpr double kEvenFeatures = 8;
constexpr Index kPatienceWhenRequested = 300;
constexpr Index kPatienceWhenLazy = 100;
// The Gram matrix of fewer points costs next to nothing, and that of more costs more than sweeps.
constexpr double kFewPoints = 100;
constexpr double kMostPointsToInterpolate = 2000;
// Working sets up to this size, squared and times their dimension, take about a second.
constexpr double kCheapWork = 3e8;
// How many times more insertions a curved manifold takes than a polytope.
constexpr double kCurvedCost = 20;
// The cutting plane's cost is cubic in the slacks, where Newton's is linear. With more than these,
// a result that says it stalled is better than a wait with no end in sight.
constexpr Index kMostSlacksToFallBack = 2000;
// Up to here a Newton system of tall points costs no more than ten sweeps.
constexpr Index kFewFeatures = 80;
// Smaller problems take under a millisecond in any coordinates.
constexpr Index kFewestWideEntries = 50000;
constexpr Index kFewRows = 200;
constexpr Index kFewRowsPerManifold = 8;
// A working set with this many rows to each anchor costs under half of the rows' Gram matrix.
constexpr Index kRowsPerAnchor = 8;

// A few may be 0, as a constant is once it has been centred.
bool has_even_features(const Manifolds& manifolds) {
  const auto scales = manifolds.feature_scales().array();
  return (scales == 0 || kEvenFeatures * scales > scales.maxCoeff()).all() &&
         20 * (scales == 0).count() <= scales.size();
}

// The Gram matrix pays if most rows take part in the solution, or if they are few.
bool is_wide(const Manifolds& manifolds, bool curved) {
  const Index n_rows = manifolds.n_rows();
  return manifolds.n_features() >= 2 * n_rows &&
         manifolds.n_features() * n_rows >= kFewestWideEntries &&
         (curved || n_rows <= std::max(kFewRowsPerManifold * manifolds.count(), kFewRows));
}

Plan plan_for_stored(const Problem& problem, double c, Index patience) {
  const Manifolds& manifolds = problem.manifolds();
  const Index n = manifolds.n_features();
  bool curved = false;
  bool samples = false;
  for (Index mu = 0; mu < manifolds.count() && !manifolds.are_points(); ++mu) {
    curved = curved || manifolds.shape(mu).is_curved();
    samples = samples || manifolds.shape(mu).n_shifted() > 1;
  }
  // Under the squared penalty each manifold adds a row and a column to the working set.
  const Index n_slacks = problem.hinge(c).softness > 0 ? manifolds.count() : 0;
  const auto support = static_cast<double>(std::min(
      std::min(manifolds.n_rows() - manifolds.count(), n) + manifolds.count(), n + n_slacks));
  const double work = square(support) * static_cast<double>(n + n_slacks);

  Plan plan{{}, {patience}, work * (curved ? kCurvedCost : 1) < kCheapWork};
  const bool passes = !samples && std::min(n, manifolds.count()) >= kFewestForMessagePassing &&
                      has_even_features(manifolds);
  // Under the L1 penalty message passing needs hundreds of sweeps over tall points.
  const bool tall = is_tall(manifolds) && (n <= kFewFeatures || problem.hinge(c).cap < kInfinity);
  if (passes && !tall) {
    plan.methods.push_back(Method::kMessagePassing);
  }
  if (is_wide(manifolds, curved)) {
    plan.methods.push_back(Method::kRowSpace);
    // The Gram matrix costs a sweep for every 16 rows, and the solve on its factor is cubic.
    const auto n_rows = static_cast<double>(manifolds.n_rows());
    plan.patience.rival = n_rows / 16 + 3 * square(n_rows) / static_cast<double>(n);
  }
  // The cutting plane takes the manifolds one at a time, and Newton's method all at once.
  const bool many =
      manifolds.count() > std::max(kFewestForNewton, samples || n_slacks == 0 ? 2 * n : 0);
  const bool cuts = n_slacks <= std::max(2 * n, kMostSlacksToFallBack);
  // Inexact projections cost Newton's method its digits, and a projection for each axis.
  const bool exact = manifolds.projection_error() == kEpsilon;
  if ((curved || (many && c < kInfinity)) && (exact || !cuts)) {
    plan.methods.push_back(Method::kNewton);
  } else if (!curved && manifolds.n_rows() > kFewRows) {
    plan.few_anchors = manifolds.n_rows() / kRowsPerAnchor;
  }
  if (passes && tall && c < kInfinity) {
    plan.methods.push_back(Method::kMessagePassing);
  }
  if (cuts) {
    plan.methods.push_back(Method::kCuttingPlane);
  }
  return plan;
}

}  // namespace

Plan make_plan(const Problem& problem, Method requested, double c) {
  const Manifolds& manifolds = problem.manifolds();
  if (requested != Method::kAuto) {
    const bool needs_rows = requested == Method::kNewton || requested == Method::kCuttingPlane;
    if ((needs_rows && !manifolds.is_divisible()) ||
        (requested != Method::kCuttingPlane && manifolds.shapes().empty())) {
      throw std::invalid_argument("method cannot run on these manifolds");
    }
    return {{requested}, {kPatienceWhenRequested}, true};
  }
  // A Newton solve costs about as much as 2N sweeps, and converging takes about 20 patiences.
  const Index n = manifolds.n_features();
  const Index patience = std::max<Index>(12, std::min(n, manifolds.n_rows()) / 10);
  if (!manifolds.is_divisible()) {
    return {{Method::kMessagePassing, Method::kGradient},
            {std::min(patience, kPatienceWhenLazy)},
            false};
  }
  if (manifolds.shapes().empty()) {
    return {{Method::kCuttingPlane}, {}, true};
  }
  return plan_for_stored(problem, c, patience);
}

// Isotropic points are all support vectors from about N = 2P ln P, and almost never below half
// that.
bool may_interpolate(const Problem& problem) {
  const Manifolds& manifolds = problem.manifolds();
  if (!manifolds.is_stored() || !manifolds.are_points()) {
    return false;
  }
  const auto count = static_cast<double>(manifolds.count());
  return count <= kMostPointsToInterpolate &&
         static_cast<double>(manifolds.n_features()) >=
             count * (count > kFewPoints ? std::log(count) : 1);
}

}  // namespace softmanifold
