#include "svm/lazy_manifolds.hpp"

#include <cmath>
#include <utility>

namespace softmanifold {

namespace {
// Chunks only share out the projections, which cost about this many entries of a product per row.
constexpr Index kWorkPerRow = 64;
}  // namespace

LazyManifolds::LazyManifolds(LazyGaussian& matrix, std::vector<const Shape*> shapes,
                             const Vector& norms, double budget, Workers& workers)
    : Manifolds(std::move(shapes), matrix.rows(), kWorkPerRow),
      matrix_(&matrix),
      factors_(norms / std::sqrt(static_cast<double>(matrix.cols()))),
      budget_(budget),
      workers_(&workers) {
  // The sizes of the entries are known in distribution.
  row_variances_ = norms.array().square();
  lengths_ = norms;
  for (Index mu = 0; mu < count(); ++mu) {
    lengths_[mu] *= shape(mu).extents().maxCoeff();
  }
  const double peak = std::sqrt(2 * std::log(1 + static_cast<double>(count())) /
                                static_cast<double>(matrix.cols()));
  feature_scales_.setConstant(matrix.cols(), peak * lengths_.maxCoeff());
  check_range();
}

void LazyManifolds::scale(const ConstVectorRef& by_row, VectorRef scaled) const {
  for (Index mu = 0; mu < count(); ++mu) {
    block(scaled, mu) = factors_[mu] * block(by_row, mu);
  }
}

void LazyManifolds::multiply(Index /*first*/, const Vector& w, VectorRef products) const {
  scale(matrix_->multiply(w, false, budget_, *workers_), products);
}

void LazyManifolds::accumulate(Index /*first*/, const ConstVectorRef& coefficients, double factor,
                               VectorRef sum) const {
  Vector scaled(n_rows());
  scale(coefficients, scaled);
  sum += factor * matrix_->multiply(scaled, true, budget_, *workers_);
}

}  // namespace softmanifold
