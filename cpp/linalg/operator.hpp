// A matrix A as the solvers see it, whether it is stored, drawn lazily or implicit.
#pragma once

#include <vector>

#include "linalg/row_entries.hpp"
#include "linalg/rows.hpp"

namespace softmanifold {

class Operator {
 public:
  virtual ~Operator() = default;

  // Both take the rows from `first` on, as many as the vector with an entry per row has.
  virtual void multiply(Index first, const Vector& w, VectorRef products) const = 0;
  // sum += factor Σ coefficients[i] A[first + i]
  virtual void accumulate(Index first, const ConstVectorRef& coefficients, double factor,
                          VectorRef sum) const = 0;
  // Whether they may take some of the rows, and from several threads at once. If not, they must
  // take all of them, and share the work out themselves.
  virtual bool is_divisible() const { return true; }

  // The rows, if they lie in memory, for kernels that do more than one product with them.
  const std::vector<Row>& rows() const { return rows_; }
  bool is_stored() const { return !rows_.empty(); }
  // What the shifted rows have had subtracted, or empty.
  const Vector& origin() const { return origin_; }
  // Stored row i's entries from `start` on.
  void copy_row(Index i, Index start, VectorRef copy) const {
    copy_entries(rows_[i], start, copy, origin_.data());
  }

 protected:
  std::vector<Row> rows_;
  Vector origin_;
};

}  // namespace softmanifold
