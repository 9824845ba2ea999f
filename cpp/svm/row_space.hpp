// With far more features than rows, only the rows' products with each other matter. The Cholesky
// factor L of their Gram matrix has the same products, in as many features as there are rows.
#pragma once

#include "svm/search.hpp"

namespace softmanifold {

class RowSpace {
 public:
  // The problem must be stored.
  explicit RowSpace(Problem& original);
  RowSpace(const RowSpace&) = delete;
  RowSpace& operator=(const RowSpace&) = delete;
  ~RowSpace() = default;

  // The bytes that one takes, over 8.
  static double n_numbers(const Manifolds& manifolds);

  const Matrix& factor() const { return factor_; }
  // The same problem on the rows of L.
  Problem& problem() { return problem_; }
  // Submits a solution of that problem to a search of the original one. The Gram matrix has lost
  // whatever is under √ε of the largest feature, and only this certificate would notice.
  void lift(const Solution& solution, Search& search);

 private:
  Problem* original_;
  Matrix factor_;
  RowMatrix rows_;
  StoredManifolds manifolds_;
  Problem problem_;
};

}  // namespace softmanifold
