// The anchor projections of many draws on one cloud, through its Gram matrix: a sweep costs m times
// the size of the face, where one of Cloud::project takes m × D. A draw whose face is nearly
// degenerate is declined, and is left to Cloud::project.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "projection/face.hpp"
#include "shapes/cloud.hpp"

namespace softmanifold {

// Columns are formed on first use, since most points of a large cloud are never anchors. Threads
// may share it. The cloud must outlive it.
class CloudGram {
 public:
  // Beyond this the columns could take more than 128 MB.
  static constexpr Index kMaxPoints = 4096;

  explicit CloudGram(const Cloud& cloud);

  // One per row.
  const Matrix& points() const { return points_; }
  double largest_norm() const { return largest_norm_; }
  const double* column(Index point) const;

 private:
  const Matrix& points_;
  double largest_norm_;
  mutable std::vector<Vector> columns_;
  mutable std::vector<std::atomic<bool>> formed_;
  mutable std::mutex mutex_;
};

// Each thread needs its own.
class GramSolver {
 public:
  GramSolver(const Cloud& cloud, const CloudGram& gram, const Hinge& hinge);

  // As Cloud::project, given f = gram.points() · (p₁ … p_D). Returns false if it declines.
  bool project(const ConstVectorRef& p, const ConstVectorRef& f, VectorRef step);

  // After a projection: the worst point along p, and each point's S·v.
  Index first_point() const { return face_.worst(); }
  auto fields() const { return face_.fields(); }

 private:
  const Cloud& cloud_;
  double norm_;
  Hinge hinge_;
  projection::Face face_;
};

}  // namespace softmanifold
