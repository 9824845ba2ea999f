// The method of multipliers with semismooth Newton steps (Rockafellar 1976; Li, Sun & Toh 2018).
//
// For fixed multipliers z and a step k, the dual update z⁺(w) = (v − p)/k of message passing is the
// gradient of a smooth convex function, whose minimum has w = Aᵀz⁺. Newton's method finds it; then
// z ← z⁺ and k shrinks. This converges on any data. It uses the curvature of a sphere, which
// cutting planes must build up point by point, and its factorisation is never larger than N × N.
#pragma once

#include "svm/search.hpp"

namespace softmanifold {

// Whether they are points, and so many that passes over them cost more than the factorisation.
bool is_tall(const Manifolds& manifolds);

// Returns when the search is over, or when it has stopped making progress.
void run_newton(Search& search);

}  // namespace softmanifold
