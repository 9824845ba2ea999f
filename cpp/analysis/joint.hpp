// The joint cones of some manifolds, for many draws and labellings: see cone.hpp.
//
// Face solves them on one Gram matrix, which every labelling shares. An intercept and the soft cone
// each put linear constraints on the manifolds' total weights, and those enter the matrix as a
// heavy penalty. Cone takes the draws that this does not resolve, and all of them if the matrix
// would be too large to pay.
#pragma once

#include <vector>

#include "linalg/types.hpp"
#include "runtime/workers.hpp"

namespace softmanifold::analysis {

// A row for each draw.
struct Projections {
  // Of the face that the projection lies in; NaN if it did not settle. Its mean is that of the
  // squared length, which given the face is a χ² with as many degrees of freedom (Amelunxen, Lotz,
  // McCoy & Tropp 2014).
  Vector dimensions;
  RowMatrix shares;  // Each sample's share of its manifold's weight; 0 if that has none.
  Vector separated;  // 1 if the labels were shown to be separable, and 0 if that is open.
  Vector used_gram;  // 1 if the Gram matrix resolved the draw.
};

class JointCones {
 public:
  // `points` has a row for each sample and must outlive this. With an intercept its last column is
  // a constant that dwarfs the others, and the draws lack it. `owners` numbers the manifolds from
  // 0.
  JointCones(const Eigen::Ref<const RowMatrix>& points, std::vector<Index> owners, bool intercept,
             bool with_gram, Workers& workers);

  Index n_manifolds() const { return n_manifolds_; }
  Index width() const { return points_.cols() - (intercept_ ? 1 : 0); }

  // In the soft cone, the manifolds' total weights are in the proportions of |labels|, the largest
  // of which is 1. `separate` asks for Projections::separated, of the hard cone.
  Projections project(const Eigen::Ref<const RowMatrix>& labels,
                      const Eigen::Ref<const RowMatrix>& draws, bool soft, bool separate,
                      Workers& workers) const;

 private:
  class Solver;

  Eigen::Map<const RowMatrix, 0, Eigen::OuterStride<>> points_;
  std::vector<Index> owners_;
  Index n_manifolds_;
  bool intercept_;
  Vector scales_;      // The samples' inverse lengths.
  double weight_ = 0;  // Of the penalty.
  Matrix gram_;        // Empty if not in use.
};

}  // namespace softmanifold::analysis
