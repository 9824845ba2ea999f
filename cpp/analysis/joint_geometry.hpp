// The geometry of the joint hard cone's anchors, as docs/joint.md defines it.
#pragma once

#include <vector>

#include "linalg/types.hpp"
#include "runtime/workers.hpp"

namespace softmanifold::analysis {

// Each draw's term in the sums whose ratios are the measures.
struct AnchorTerms {
  Vector n_active;
  Vector b;  // (S₁t)ᵀ(S₁S₁ᵀ)†(S₁t)
  Vector c;  // (S₁t)ᵀ(S₀S₀ᵀ + S₁S₁ᵀ)†(S₁t)
  // Sums of absolute cosines between different manifolds, and their numbers of pairs.
  Vector centers;
  Vector center_pairs;
  Vector axes;
  Vector axis_pairs;
  Vector crossed;
  Vector crossed_pairs;
  // What the draw adds to `centers` by moving the centres, to first order.
  Vector center_shift;
};

// `shares` is that of Projections. A manifold's anchor centre has `mean_shares`, which average over
// the `n_anchors` draws in which it was active.
AnchorTerms describe_anchors(const Eigen::Ref<const RowMatrix>& points,
                             const std::vector<Index>& owners, const Vector& mean_shares,
                             const Vector& n_anchors, const Eigen::Ref<const RowMatrix>& shares,
                             const Eigen::Ref<const RowMatrix>& draws, Workers& workers);

}  // namespace softmanifold::analysis
