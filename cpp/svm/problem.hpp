// Eq 25 of Cohen & Sompolinsky (2022), with an optional intercept b:
//
//   minimise ‖w‖² + c Σ s_μ² (or c Σ s_μ)   subject to   y_μ (w·x + b) ≥ 1 − s_μ on manifold μ.
//
// Its dual gives each manifold a weight β_μ ≥ 0 and an anchor x̃_μ, held as coefficients z_μ on the
// manifold's rows: A_μᵀ z_μ = β_μ x̃_μ. The "pull" Σ y_μ β_μ x̃_μ equals w at the optimum.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "linalg/rough_rows.hpp"
#include "runtime/workers.hpp"
#include "svm/manifolds.hpp"

namespace softmanifold {

enum class Penalty : std::uint8_t { kSquared, kL1 };

// A primal and a dual point, with what a sweep over the data has learnt about them.
struct Iterate {
  Vector w;
  double b = 0;
  Vector z;       // By row.
  Vector totals;  // β, by manifold.
  Vector fields;  // y A w, by row. Without the intercept.
  Vector lowest;  // h_min(fields), by manifold.
  Vector excess;  // β (h̃ − h_min), where h̃ is the field of the anchor.
  Matrix pulls;   // (N, 2). They sum to the pull; with an intercept, one is each class's.

  Vector pull() const { return pulls.rowwise().sum(); }
};

class Problem {
 public:
  // Visits manifolds first to end − 1. Short runs spare points the cost of a call for each.
  using Visit = std::function<void(Index first, Index end, int thread)>;

  Problem(Manifolds& manifolds, Vector y, Penalty penalty, bool fit_intercept, Workers& workers);

  Manifolds& manifolds() const { return *manifolds_; }
  Workers& workers() const { return *workers_; }
  const Vector& y() const { return y_; }
  Penalty penalty() const { return penalty_; }
  void set_penalty(Penalty penalty) { penalty_ = penalty; }
  bool fit_intercept() const { return fit_intercept_; }
  // At c = ∞ both penalties give the hard margin.
  Hinge hinge(double c) const;
  // The best intercept for w = 0.
  double trivial_intercept() const;

  Iterate origin() const;

  // Visits every manifold, in parallel.
  void for_each(const Visit& visit) const;

  // One pass over the data. For each manifold it computes the fields, calls `update` to set
  // `lowest` and perhaps z and the total, and adds to the pull while the rows are still in cache.
  void sweep(Iterate& iterate, const Visit& update);
  // The first and the last part of a sweep, each as a pass of its own.
  void compute_fields(const Vector& w, Vector& fields) const;
  void compute_pulls(Iterate& iterate);
  // Brings points' pulls up to date from those of `last_z`, reading only the rows whose
  // coefficient has changed. Rounding errors add up from one call to the next.
  void update_pulls(Iterate& iterate, const Vector& last_z);

  // Makes a rough copy of stored rows, or drops one that takes more bytes. Returns whether there is
  // one.
  bool fit_rough_copy(double most_bytes);
  bool has_rough_copy() const { return rough_ != nullptr; }
  void compute_fields_roughly(const Vector& w, Vector& fields) const;
  // A sweep over that copy, for an iterate whose w has moved by `change` since its last sweep. It
  // adds to the fields and pulls that it finds, so its error is in proportion to what has changed.
  void sweep_roughly(Iterate& iterate, const Vector& change, const Visit& update);

 private:
  using PullOfChunk = std::function<void(Index chunk, int thread, Eigen::Ref<Matrix> pulls)>;

  // The part of a vector with one entry per row that belongs to manifolds first to end − 1.
  template <class RowVector>
  auto rows_of(RowVector& entries, Index first, Index end) const {
    const Index start = manifolds_->first_row(first);
    return entries.segment(start, manifolds_->first_row(end) - start);
  }
  // Streams a chunk's rows a run at a time. Given a run whose products are known, visit(first, end)
  // returns its rows' coefficients in the pull.
  template <class Scalar, class VisitRun>
  void stream_chunk(Index chunk, RowStream<Scalar>& stream, const VisitRun& visit) const;
  // The coefficients of those manifolds' rows in one column of the pull of z.
  Vector signed_z(const Vector& z, Index first, Index end, int column) const;
  void compute_excess(Index first, Index end, Iterate& iterate) const;
  // Adds the pulls that `pull_of_chunk` leaves in each chunk's columns to the iterate's.
  void add_pulls(Iterate& iterate, const PullOfChunk& pull_of_chunk);
  void add_block_pulls(Iterate& iterate, const Vector& z);
  // Only an intercept needs the pulls of the classes apart.
  int n_pulls() const { return fit_intercept_ ? 2 : 1; }
  int pull_column(double y) const { return (n_pulls() - 1) * static_cast<int>(y > 0); }

  Manifolds* manifolds_;
  Workers* workers_;
  Vector y_;
  Vector row_labels_;
  Penalty penalty_;
  bool fit_intercept_;
  Matrix partial_pulls_;
  std::unique_ptr<RoughRows> rough_;
};

}  // namespace softmanifold
