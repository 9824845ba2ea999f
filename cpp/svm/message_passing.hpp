// Approximate message passing: the mean-field equations, run on one instance. Each sweep does
//
//   p = A w − k z,    v = the anchor projection of p (eq 52),    z = (v − p)/k,
//   k ← 1/(1 + Σ trace(I − ∂v/∂p)/(N k)),    w ← (1 − k) w + k Aᵀz,
//
// and k tends to the theory's k. Every z is dual feasible, so the gap comes with the sweep, and a
// fixed point is the optimum whatever the data. Reaching one relies on independent entries in A.
//
// Its slow modes are few: Calibration sets ‖w‖, k and b, and Anderson's mixing takes the rest. If
// they lead it astray, it starts again without them.
#pragma once

#include "svm/search.hpp"

namespace softmanifold {

// In sweeps.
struct Patience {
  Index idle = 0;            // Without progress, before more damping.
  double rival = kInfinity;  // What the next method would cost.
};

// Returns when the search is over, when damping has failed to bring progress, or when the rest
// would take longer than the rival.
void run_message_passing(Search& search, const Patience& patience);

}  // namespace softmanifold
