// The projection of a Gaussian draw on the cone of all the labelled manifolds together. The mean of
// its squared length is the cone's statistical dimension: the number of random features at which
// the labelling becomes solvable.
//
// The hard cone is that of every signed sample. The soft cone is that of the Minkowski sum of the
// signed manifolds, in which each carries the same total weight: w = 0 exactly when the sum
// contains 0.
#pragma once

#include <utility>
#include <vector>

#include "linalg/active_set.hpp"
#include "linalg/types.hpp"
#include "runtime/workers.hpp"

namespace softmanifold::analysis {

inline constexpr double kUnsettled = std::numeric_limits<double>::quiet_NaN();

// Minimises ‖v‖ for v = t + (a point of the cone); the projection of −t is that point. It works on
// the samples themselves, for what a Gram matrix does not resolve or is too large for.
class Cone {
 public:
  // `points` has a row for each sample, and `owners` its manifold, of which each has at least one.
  // They and `workers` must outlive the cone. Call set_labels before anything else.
  Cone(const Eigen::Ref<const RowMatrix>& points, const std::vector<Index>& owners, bool soft,
       Workers& workers);
  void set_labels(const Vector& labels);

  // The dimension of the face that the projection lies in, or kUnsettled.
  double project(const Vector& draw);

  // For the hard cone: v, with every sample's field at least the margin. Returns whether it
  // settled.
  bool solve_margin(const Vector& draw, double margin);
  // For the soft cone: v, with this total weight on every manifold.
  bool solve_total(const Vector& draw, double total);
  // These describe the last solution.
  Vector point() const { return total_ * set_.point(); }
  Vector reach() const;  // ∂v/∂total
  // Adds each sample's weight.
  void add_weights(VectorRef weights) const;

 private:
  auto sample(Index id) const { return signs_[id] * points_.row(id).transpose(); }
  Index group(Index id) const { return soft_ ? owners_[id] : 0; }
  double project_soft(const Vector& draw);
  double checked_dimension(const Vector& draw, Index extra) const;
  Vector find_worst(const Vector& draw);
  void move_total(double total);
  void form_column(Index id);
  void choose_candidates();
  bool is_spurious(double violation) const;
  bool insert_candidates();
  bool settle();

  Eigen::Map<const RowMatrix, 0, Eigen::OuterStride<>> points_;
  const std::vector<Index>& owners_;
  bool soft_;
  Workers& workers_;
  Vector scales_;  // Of each coordinate.
  Vector signs_;

  ActiveSet set_;
  double margin_ = 0;
  double total_ = 1;
  Vector origin_;  // t / total_
  std::vector<Index> worst_;
  Vector fields_;
  Vector levels_;
  Vector column_;
  std::vector<std::pair<double, Index>> candidates_;
  RowMatrix shortlist_;
};

}  // namespace softmanifold::analysis
