#include "svm/row_space.hpp"

#include <algorithm>
#include <vector>

#include "linalg/cholesky.hpp"

namespace softmanifold {

namespace {

Matrix factorize_gram(const Manifolds& manifolds, Workers& workers) {
  const Index count = manifolds.n_rows();
  Matrix gram = Matrix::Zero(count, count);
  Matrix strips;
  for (Index start = 0; start < manifolds.n_features(); start += kPanelWidth) {
    strips.resize(std::min(kPanelWidth, manifolds.n_features() - start), count);
    for (Index i = 0; i < count; ++i) {
      manifolds.copy_row(i, start, strips.col(i));
    }
    add_inner_products(gram, strips, 1, workers);
  }
  // A row of zeros must have a pivot too.
  gram.diagonal() = gram.diagonal().cwiseMax(1e-200);
  factorize(gram, workers);
  return gram;
}

std::vector<Row> list_matrix_rows(const RowMatrix& matrix) {
  std::vector<Row> rows(matrix.rows());
  for (Index i = 0; i < matrix.rows(); ++i) {
    rows[i] = row_of(matrix.row(i).data());
  }
  return rows;
}

}  // namespace

RowSpace::RowSpace(Problem& original)
    : original_(&original),
      factor_(factorize_gram(original.manifolds(), original.workers())),
      rows_(factor_.triangularView<Eigen::Lower>()),
      manifolds_(list_matrix_rows(rows_), original.manifolds().shapes(), rows_.cols(),
                 original.workers()),
      problem_(manifolds_, original.y(), original.penalty(), original.fit_intercept(),
               original.workers()) {}

double RowSpace::n_numbers(const Manifolds& manifolds) {
  return 2 * square(static_cast<double>(manifolds.n_rows()));
}

void RowSpace::lift(const Solution& solution, Search& search) {
  Manifolds& manifolds = original_->manifolds();
  Iterate iterate = search.begin(solution.method);
  // Aᵀ L⁻ᵀ u has the fields that u has on L.
  const Vector coefficients = factor_.transpose().triangularView<Eigen::Upper>().solve(solution.w);
  iterate.w.setZero();
  manifolds.accumulate(0, coefficients, 1, iterate.w);
  iterate.b = solution.b;
  iterate.z = solution.z;
  iterate.totals = solution.totals;
  original_->sweep(iterate, [&](Index first, Index end, int /*thread*/) {
    manifolds.find_lowest(first, end, iterate.fields, iterate.lowest);
  });
  search.submit(iterate);
  // The lift stands in for the last iteration on L.
  search.count(solution.n_iter - 1);
}

}  // namespace softmanifold
