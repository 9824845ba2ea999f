// Decides whether w = 0, which message passing cannot: its k collapses in the trivial phase.
//
// For any c, w = 0 exactly when 0 lies in the Minkowski sum Σ y_μ β_μ conv(M_μ), with the weights β
// that w = 0 calls for (all equal, without an intercept). This minimises the norm of a point of
// that sum by accelerated projected gradient. Either the norm vanishes, or the point becomes a
// direction along which the loss falls.
#pragma once

#include "svm/search.hpp"

namespace softmanifold {

// Whether the loss falls from w = 0 along iterate.w, which proves that the optimum is not 0.
bool refutes_zero(const Problem& problem, const Iterate& iterate);

// Ends the search if it proves w = 0. Returns whether it decided either way within `max_sweeps`.
bool run_zero_test(Search& search, Index max_sweeps);

}  // namespace softmanifold
