// With many more features than points, every point is a support vector, and the max margin is the
// shortest w with y (w·x + b) = 1 for all of them: one linear system in the Gram matrix.
#pragma once

#include "svm/search.hpp"

namespace softmanifold {

// Ends the search if the interpolator is the optimum. Every manifold must be one row, and `factor`
// the Cholesky factor of their Gram matrix.
void run_interpolation(Search& search, const Matrix& factor);

}  // namespace softmanifold
