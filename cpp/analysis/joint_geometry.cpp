#include "analysis/joint_geometry.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "linalg/cholesky.hpp"

namespace softmanifold::analysis {

namespace {

// An axis is rounding if its squared length is below this share of its centre's.
constexpr double kNoAxis = 1e-24;
// Added to a unit diagonal, this stands for the pseudo-inverse.
constexpr double kRidge = 1e-11;
constexpr double kLeastPivot = 1e-7;
// Products go in runs of this many rows, between which an interruption is noticed.
constexpr Index kRunRows = 256;

Vector inverse_lengths(const Vector& squares) {
  return (squares.array() > 0).select(squares.cwiseSqrt().cwiseInverse(), 0.0);
}

Matrix row_products(const RowMatrix& first, const RowMatrix& second, Workers& workers) {
  Matrix products(first.rows(), second.rows());
  for (Index start = 0; start < first.rows(); start += kRunRows) {
    const Index count = std::min(kRunRows, first.rows() - start);
    products.middleRows(start, count).noalias() =
        first.middleRows(start, count) * second.transpose();
    workers.poll();
  }
  return products;
}

// zᵀ gram† z, for z in the matrix's range, and the rank.
std::pair<double, double> inverse_form(const Matrix& gram, const Vector& z, Workers& workers) {
  const Vector scales = inverse_lengths(gram.diagonal());
  Matrix factor = scales.asDiagonal() * gram * scales.asDiagonal();
  factor.diagonal().setConstant(1 + kRidge);
  factorize(factor, workers);
  const Vector scaled = scales.cwiseProduct(z);
  Vector solved = scaled;
  solve_factorized(factor, solved);
  const auto is_pivot = factor.diagonal().array().square() > kLeastPivot && scales.array() > 0;
  return {scaled.dot(solved), static_cast<double>(is_pivot.count())};
}

// Each manifold's weighted sum of its samples, at the row `places` gives it, if that is not −1.
RowMatrix weighted_sums(const Eigen::Ref<const RowMatrix>& points, const std::vector<Index>& places,
                        const std::vector<Index>& owners, const ConstVectorRef& shares,
                        Index count) {
  RowMatrix sums = RowMatrix::Zero(count, points.cols());
  for (Index id = 0; id < points.rows(); ++id) {
    if (shares[id] > 0 && places[owners[id]] >= 0) {
      sums.row(places[owners[id]]) += shares[id] * points.row(id);
    }
  }
  return sums;
}

double count_positive(const Vector& values) {
  return static_cast<double>((values.array() > 0).count());
}

}  // namespace

AnchorTerms describe_anchors(const Eigen::Ref<const RowMatrix>& points,
                             const std::vector<Index>& owners, const Vector& mean_shares,
                             const Vector& n_anchors, const Eigen::Ref<const RowMatrix>& shares,
                             const Eigen::Ref<const RowMatrix>& draws, Workers& workers) {
  const Index n_manifolds = n_anchors.size();
  std::vector<Index> all(n_manifolds);
  std::iota(all.begin(), all.end(), 0);
  const RowMatrix centers = weighted_sums(points, all, owners, mean_shares, n_manifolds);
  const Matrix center_gram = row_products(centers, centers, workers);
  const Vector center_scales = inverse_lengths(center_gram.diagonal());
  Matrix cosines = center_scales.asDiagonal() * center_gram * center_scales.asDiagonal();
  cosines.diagonal().setZero();
  const double n_centers = count_positive(center_scales);

  const Vector zero = Vector::Zero(draws.rows());
  AnchorTerms terms{zero, zero, zero, zero, zero, zero, zero, zero, zero, zero};
  terms.centers.setConstant(cosines.cwiseAbs().sum());
  terms.center_pairs.setConstant(n_centers * (n_centers - 1));
  workers.run(draws.rows(), [&](Index row, int /*thread*/) {
    Workers own(1, [&] { workers.poll(); });
    std::vector<Index> active;
    std::vector<Index> places(n_manifolds, -1);
    for (Index id = 0; id < points.rows(); ++id) {
      // A manifold's only anchor is its own centre, and says nothing of its axes.
      if (shares(row, id) > 0 && places[owners[id]] < 0 && n_anchors[owners[id]] > 1) {
        places[owners[id]] = static_cast<Index>(active.size());
        active.push_back(owners[id]);
      }
    }
    const auto count = static_cast<Index>(active.size());
    if (count == 0) {
      return;
    }
    RowMatrix axes = weighted_sums(points, places, owners, shares.row(row), count);
    for (Index i = 0; i < count; ++i) {
      axes.row(i) -= centers.row(active[i]);
      if (axes.row(i).squaredNorm() <= kNoAxis * center_gram(active[i], active[i])) {
        axes.row(i).setZero();
      }
    }
    const Matrix gram = row_products(axes, axes, own);
    const Vector fields = axes * draws.row(row).transpose();
    // To first order, the centre of n anchors takes 1/n of each one's axis, and so of b, and twice
    // that of c. In return its own noise adds 1/n to b for each axis, and to c in proportion.
    const double restored = (n_anchors(active).array() / (n_anchors(active).array() - 1)).mean();
    const auto [b, rank] = inverse_form(gram, fields, own);
    const double c = inverse_form(gram + center_gram(active, active), fields, own).first;
    terms.n_active[row] = static_cast<double>(count);
    terms.b[row] = restored * b - (restored - 1) * rank;
    terms.c[row] = b > 0 ? restored * c / b * terms.b[row] : 0;

    const Vector scales = inverse_lengths(gram.diagonal());
    const double n_axes = count_positive(scales);
    Matrix between = gram.cwiseAbs();
    between.diagonal().setZero();
    terms.axes[row] = scales.dot(between * scales);
    terms.axis_pairs[row] = n_axes * (n_axes - 1);
    Matrix along = row_products(axes, centers, own) * center_scales.asDiagonal();
    for (Index i = 0; i < count; ++i) {
      const Index mu = active[i];
      const double turn = along.row(i).dot(cosines.col(mu).cwiseSign()) -
                          along(i, mu) * cosines.col(mu).cwiseAbs().sum();
      terms.center_shift[row] += 2 * turn * center_scales[mu] / n_anchors[mu];
      along(i, mu) = 0;
    }
    terms.crossed[row] = scales.dot(along.cwiseAbs().rowwise().sum());
    terms.crossed_pairs[row] = n_axes * (n_centers - 1);
  });
  return terms;
}

}  // namespace softmanifold::analysis
