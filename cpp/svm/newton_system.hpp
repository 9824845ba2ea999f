// The linear system of the Newton method, (I + JᵀJ/k) x = g, where JᵀJ = Σ A_μᵀ M_μ A_μ and M_μ is
// the Jacobian of manifold μ's anchor projection. It is factorised in the features or in the rows
// of J, whichever are fewer.
#pragma once

#include <functional>
#include <vector>

#include "svm/dual_update.hpp"
#include "svm/search.hpp"

namespace softmanifold {

class NewtonSystem {
 public:
  // g has one entry more than there are features. It belongs to a constant feature of value
  // `intercept_scale`, which is 0 without an intercept.
  NewtonSystem(Search& search, const Manifolds& manifolds, double intercept_scale);

  // At the last update, which was made with k and left its result in the iterate.
  Vector solve(DualUpdate& update, double k, const Iterate& iterate, const Vector& g);

 private:
  // Writes rows of J, each into the vector that its argument hands out.
  using WriteRows = std::function<void(const std::function<VectorRef()>& next_row)>;

  bool suits_features(Index rank) const;
  // gram += sign JᵀJ
  void add_rows(Matrix& gram, const WriteRows& write, double sign) const;
  Vector solve_by_features(Matrix gram, double k, const Vector& g) const;
  Vector solve_by_rows(const WriteRows& write, Index rank, double k, const Vector& g) const;
  Vector solve_for_points(const Vector& stiffnesses, const Vector& g);
  WriteRows write_points(std::vector<Index> points) const;

  Search* search_;
  const Manifolds* manifolds_;
  double intercept_scale_;
  std::vector<Curvature> curvatures_;
  // A point's row of J is the point or nothing, so JᵀJ is kept, and changes by a few rows a step.
  Matrix gram_;
  std::vector<bool> in_gram_;
  Index n_changes_ = 0;  // Since it was last summed afresh.
};

}  // namespace softmanifold
