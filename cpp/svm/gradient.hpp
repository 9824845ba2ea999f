// Accelerated proximal gradient on the dual. Its step is the dual update of message passing with
// w = Aᵀz and k at the squared norm of A. It converges on any data, slowly at large c, and needs
// only products with the whole matrix, so it is what a lazy ensemble falls back on.
#pragma once

#include "svm/search.hpp"

namespace softmanifold {

// Returns when the search is over, or when rounding stops all progress.
void run_gradient(Search& search);

}  // namespace softmanifold
