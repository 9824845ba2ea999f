#include "linalg/updated_qr.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "linalg/cholesky.hpp"
#include "linalg/rotate.hpp"
#include "linalg/rows.hpp"

namespace softmanifold {

namespace {

// Shorter columns stay in cache, and setting up a stream would cost more than it saves.
constexpr Index kFewestRowsToStream = 96;
// A sweep that keeps this share of the squared norm has left the rest orthogonal to rounding.
constexpr double kSettled = 0.5;
constexpr int kMaxSweeps = 6;
// A remainder this small in every row, relative to the column, is rounding error.
constexpr double kNegligibleEntry = 2 * kEpsilon;

double relative_size(const ConstVectorRef& column, const ConstVectorRef& scales) {
  return (column.array().abs() / scales.array().max(1e-200)).maxCoeff();
}

// Growing by a quarter, to whole cache lines, keeps both the copying and the spare memory small.
Index grown(Index capacity, Index needed) {
  return needed <= capacity ? capacity : (needed + needed / 4 + 15) / 8 * 8;
}

}  // namespace

void UpdatedQr::reset(Index n_rows) {
  n_rows_ = n_cols_ = 0;
  reserve(n_rows, 0);
  n_rows_ = n_rows;
}

void UpdatedQr::reserve(Index n_rows, Index n_cols) {
  if (n_rows > q_.rows() || n_cols > q_.cols()) {
    Matrix larger(grown(q_.rows(), n_rows), grown(q_.cols(), n_cols));
    larger.topLeftCorner(n_rows_, n_cols_) = q();
    q_.swap(larger);
  }
  if (q_.cols() > r_.cols()) {
    r_.conservativeResize(q_.cols(), q_.cols());
    overlaps_.resize(q_.cols());
  }
}

void UpdatedQr::append_row() {
  reserve(n_rows_ + 1, n_cols_);
  clear_row(n_rows_++);
}

void UpdatedQr::clear_row(Index row) { q_.row(row).head(n_cols_).setZero(); }

// With L the Cholesky factor of the scaled Q's Gram matrix, Q ← Q L⁻ᵀ and R ← Lᵀ R.
void UpdatedQr::scale_rows(Index first, double factor, Workers& workers) {
  if (n_cols_ == 0) {
    return;
  }
  auto scaled = q_.block(first, 0, n_rows_ - first, n_cols_);
  Matrix gram = Matrix::Identity(n_cols_, n_cols_);
  for (Index start = 0; start < scaled.rows(); start += kPanelWidth) {
    add_inner_products(gram, scaled.middleRows(start, std::min(kPanelWidth, scaled.rows() - start)),
                       square(factor) - 1, workers);
  }
  scaled *= factor;
  factorize(gram, workers);
  divide_by_factor(q_.topLeftCorner(n_rows_, n_cols_), gram, workers);
  gram.triangularView<Eigen::StrictlyUpper>().setZero();
  workers.run((n_cols_ + kPanelWidth - 1) / kPanelWidth, [&](Index panel, int /*thread*/) {
    const Index start = panel * kPanelWidth;
    const Index end = std::min(n_cols_, start + kPanelWidth);
    Matrix columns = r_.block(0, start, end, end - start);
    columns.bottomRows(end - start).triangularView<Eigen::StrictlyLower>().setZero();
    const Matrix product = gram.topLeftCorner(end, end).transpose() * columns;
    r_.block(0, start, end, end - start) = product;
  });
}

void UpdatedQr::project_out(VectorRef column, Index n_columns) {
  if (n_rows_ < kFewestRowsToStream) {
    for (Index i = 0; i < n_columns; ++i) {
      const double part = q().col(i).dot(column);
      column -= part * q().col(i);
      overlaps_[i] += part;
    }
    return;
  }
  std::vector<Row> columns(n_columns);
  for (Index i = 0; i < n_columns; ++i) {
    columns[i] = row_of(&q_(0, i));
  }
  const Vector before = column;
  Vector parts(n_columns);
  RowStream<double> stream(columns.data(), before, parts, column.data());
  for (Index i = 0; i < n_columns; ++i) {
    stream.multiply_through(i);
    stream.add(i, -parts[i]);
  }
  stream.finish();
  overlaps_.head(n_columns) += parts;
}

void UpdatedQr::append(VectorRef column, const ConstVectorRef& scales) {
  reserve(n_rows_, n_cols_ + 1);
  const Index last = n_cols_++;
  const double noise = kNegligibleEntry * relative_size(column, scales);
  overlaps_.head(last).setZero();
  double remaining = column.squaredNorm();
  bool independent = false;
  for (int sweep = 0; sweep < kMaxSweeps && !independent; ++sweep) {
    project_out(column, last);
    if (last == n_rows_ || relative_size(column, scales) <= noise) {
      break;
    }
    const double before = remaining;
    remaining = column.squaredNorm();
    independent = remaining > kSettled * before;
  }
  r_.col(last).head(last) = overlaps_.head(last);
  r_(last, last) = independent ? std::sqrt(remaining) : 0;
  q_.col(last).head(n_rows_) = column * (independent ? 1 / r_(last, last) : 0);
}

void UpdatedQr::add_column_to_later(Index source, Index target) {
  r_.col(target).head(source + 1) += r_.col(source).head(source + 1);
}

void UpdatedQr::remove(Index column) {
  --n_cols_;
  for (Index row = 0; row <= n_cols_; ++row) {
    double* entries = &r_(row, 0);
    const Index from = std::max(column + 1, row);
    std::copy(entries + from, entries + n_cols_ + 1, entries + from - 1);
  }
  for (Index i = column; i < n_cols_; ++i) {
    if (r_(i + 1, i) != 0) {
      const double length = std::sqrt(square(r_(i, i)) + square(r_(i + 1, i)));
      const double cosine = r_(i, i) / length;
      const double sine = r_(i + 1, i) / length;
      rotate(&r_(i, i), &r_(i + 1, i), n_cols_ - i, cosine, sine);
      rotate(&q_(0, i), &q_(0, i + 1), n_rows_, cosine, sine);
    }
  }
}

void UpdatedQr::solve(VectorRef x) const {
  r_.topLeftCorner(x.size(), x.size()).triangularView<Eigen::Upper>().solveInPlace(x);
}

void UpdatedQr::solve_transposed(VectorRef x, Index start) const {
  for (Index i = start; i < n_cols_; ++i) {
    const Index rest = n_cols_ - i - 1;
    x[i] /= r_(i, i);
    x.segment(i + 1, rest) -= x[i] * r_.row(i).segment(i + 1, rest).transpose();
  }
}

void UpdatedQr::null_vector(VectorRef x) const {
  const Index last = n_cols_ - 1;
  x.head(last) = -r_.col(last).head(last);
  solve(x.head(last));
  x[last] = 1;
}

}  // namespace softmanifold
