#include "analysis/coordinates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

namespace softmanifold::analysis {

namespace {

// An offset this short beside the centre is the rounding error of a subtraction.
constexpr double kPointlike = 1e-15;
// Axes too short for a Gram matrix matter only if the manifold's plane passes about as close to the
// origin. It is clear if its squared distance is this share of the longest squared offset.
constexpr double kClearance = 1e-7;
// With more samples than features, a rank up to this, or a quarter of theirs, is worth finding.
constexpr Index kLowRank = 64;

// Inner products are faster taken directly than by Eigen's blocked product, which spends much of
// its time on packing. This many columns of a panel stay in the second-level cache.
constexpr Index kCachedColumns = 96;
constexpr Index kPanelHeight = 512;
constexpr int kLanes = Eigen::internal::packet_traits<double>::size;
constexpr int kTile = kLanes >= 8 ? 4 : 3;  // As many as leave registers for the operands.

// Adds the inner products of kTile columns from `first` with as many from `second`.
void add_tile(const Matrix& panel, Index height, Index first, Index second, Upcoming next,
              Matrix& gram) {
  using Lanes = Eigen::Array<double, kLanes, 1>;
  std::array<std::array<Lanes, kTile>, kTile> sums;
  for (auto& row : sums) {
    row.fill(Lanes::Zero());
  }
  for (Index start = 0; start < height; start += kLanes) {
    next.fetch(start);
    for (int i = 0; i < kTile; ++i) {
      for (int j = 0; j < kTile; ++j) {
        sums[i][j] += Eigen::Map<const Lanes>(&panel(start, first + i)) *
                      Eigen::Map<const Lanes>(&panel(start, second + j));
      }
    }
  }
  for (int i = 0; i < kTile; ++i) {
    for (int j = 0; j < kTile; ++j) {
      gram(first + i, second + j) += sums[i][j].sum();
    }
  }
}

// Adds to the lower triangle of `gram` from the first rows of `panel`, whose size is whole tiles.
// Meanwhile each tile fetches as many features of one sample, from `ahead` on.
void add_inner_products(Matrix& panel, Index height, const SampleView& samples, Index ahead,
                        Matrix& gram, Workers& workers) {
  panel.middleRows(height, (kLanes - height % kLanes) % kLanes).setZero();
  Index row = 0;
  for (Index block = 0; block < panel.cols(); block += kCachedColumns) {
    for (Index first = block; first < panel.cols(); first += kTile) {
      const Index end = std::min(block + kCachedColumns, first + 1);
      for (Index second = block; second < end; second += kTile) {
        add_tile(panel, height, first, second, samples.upcoming(row++, ahead), gram);
      }
    }
    workers.poll();
  }
}

// The first of the longest. Offsets sum to 0, so the last two always tie, and if rounding chose
// between them, a change of units would turn the coordinates and so change the draws.
Index choose_pivot(const ConstVectorRef& squares) {
  const double enough = (1 - 1e-4) * squares.maxCoeff();
  Index pivot = 0;
  while (squares[pivot] < enough) {
    ++pivot;
  }
  return pivot;
}

// Cholesky factorisation with pivoting: coordinates whose Gram matrix is `gram`, in as few columns
// as its rank needs. The last row, the centre, pivots last. Returns the rank of the other rows.
Index factorize_pivoted(const Eigen::Ref<const Matrix>& gram, Matrix& factor, Workers& workers) {
  const Index m = gram.rows() - 1;
  Vector left = gram.diagonal();
  const double floor =
      std::max(kGramResolution * left.head(m).maxCoeff(), square(kPointlike) * left[m]);
  // Rows lie in the order of their pivots until the end, so that the zeros above the diagonal
  // cost nothing.
  std::vector<Index> order(m + 1);
  std::iota(order.begin(), order.end(), 0);
  Index rank = 0;
  for (; rank < m && left.head(m).maxCoeff() > floor; ++rank) {
    const Index pivot = choose_pivot(left.head(m));
    const Index place = std::find(order.begin() + rank, order.end(), pivot) - order.begin();
    std::swap(order[rank], order[place]);
    factor.row(rank).head(rank).swap(factor.row(place).head(rank));
    const Eigen::Map<const Eigen::VectorX<Index>> rest(&order[rank], m + 1 - rank);
    factor.col(rank).head(rank).setZero();
    auto column = factor.col(rank).tail(rest.size());
    column = gram.col(pivot)(rest);
    column.noalias() -=
        factor.bottomLeftCorner(rest.size(), rank) * factor.row(rank).head(rank).transpose();
    column /= std::sqrt(left[pivot]);
    left(rest) -= column.cwiseAbs2();
    left[pivot] = 0;
    workers.poll();
  }
  factor.col(rank).setZero();
  factor(m, rank) = left[m] > kGramResolution * gram(m, m) ? std::sqrt(left[m]) : 0;
  for (Index j = 0; j < rank; ++j) {
    left = factor.col(j);
    for (Index place = 0; place < m; ++place) {
      factor(order[place], j) = left[place];
    }
  }
  return rank;
}

// Gram-Schmidt with pivoting, on offsets and then the centre as columns: slower than the Gram
// matrix, but with twice its digits. Gives up beyond a rank of `most`.
std::optional<Hull> orthogonalize(Matrix columns, Index most, Workers& workers) {
  const Index m = columns.cols() - 1;
  Vector left = columns.colwise().squaredNorm();
  const double longest = left.head(m).maxCoeff();
  const double center_floor = square(kGramResolution) * std::max(longest, left[m]);
  const double floor = std::max(square(kGramResolution) * longest, square(kPointlike) * left[m]);
  Matrix coordinates(m + 1, most + 1);
  for (Index rank = 0; rank <= most; ++rank) {
    const Index pivot = choose_pivot(left.head(m));
    const double next = left[pivot];
    if (next <= floor || (next <= kGramResolution * longest && left[m] > kClearance * longest)) {
      coordinates(m, rank) = left[m] > center_floor ? std::sqrt(left[m]) : 0;
      return Hull(coordinates.topLeftCorner(m, rank), coordinates.row(m).head(rank + 1));
    }
    const Vector axis = columns.col(pivot) / std::sqrt(next);
    for (Index j = 0; j <= m; ++j) {
      coordinates(j, rank) = axis.dot(columns.col(j));
      columns.col(j) -= coordinates(j, rank) * axis;
      left[j] = columns.col(j).squaredNorm();
    }
    workers.poll();
  }
  return std::nullopt;
}

// Reads a manifold as columns, a few features at a time: its offsets, and then its centre.
class Reader {
 public:
  Reader(const SampleView& samples, const ConstVectorRef& mean, const ConstVectorRef& center,
         const Eigen::Ref<const Matrix>& directions, double scale)
      : samples_(samples),
        mean_(mean),
        center_(center),
        directions_(directions),
        scale_(scale),
        shared_(Matrix::Zero(directions.cols(), samples.size())) {
    Matrix panel;
    for (Index start = 0; directions.cols() > 0 && start < mean.size(); start += kPanelHeight) {
      panel.resize(std::min(kPanelHeight, mean.size() - start), samples.size());
      samples.read(start, mean, scale, panel);
      shared_.noalias() += directions.middleRows(start, panel.rows()).transpose() * panel;
    }
  }

  Matrix whole() const {
    Matrix columns(mean_.size(), samples_.size() + 1);
    read(0, columns);
    return columns;
  }

  // Padded to whole tiles.
  Matrix gram(Workers& workers) const {
    const Index n = mean_.size();
    const Index size = samples_.size() + 1;
    const Index n_columns = (size + kTile - 1) / kTile * kTile;
    // The spare rows also keep the columns from sharing the cache's sets.
    Matrix panel((std::min(n, kPanelHeight) / kLanes + 1) * kLanes, n_columns);
    panel.rightCols(n_columns - size).setZero();
    Matrix products = Matrix::Zero(n_columns, n_columns);
    for (Index start = 0; start < n; start += kPanelHeight) {
      const Index height = std::min(kPanelHeight, n - start);
      read(start, panel.topLeftCorner(height, size));
      add_inner_products(panel, height, samples_, std::min(start + kPanelHeight, n - height),
                         products, workers);
    }
    products.triangularView<Eigen::StrictlyUpper>() = products.transpose();
    return products;
  }

 private:
  void read(Index start, Eigen::Ref<Matrix> panel) const {
    auto offsets = panel.leftCols(samples_.size());
    samples_.read(start, mean_, scale_, offsets);
    if (directions_.cols() > 0) {
      offsets.noalias() -= directions_.middleRows(start, panel.rows()) * shared_;
    }
    panel.rightCols<1>() = center_.segment(start, panel.rows());
  }

  const SampleView& samples_;
  const ConstVectorRef& mean_;
  const ConstVectorRef& center_;
  const Eigen::Ref<const Matrix>& directions_;
  double scale_;
  Matrix shared_;  // Each offset along each direction.
};

}  // namespace

Hull make_hull(const SampleView& samples, const ConstVectorRef& mean, const ConstVectorRef& center,
               const Eigen::Ref<const Matrix>& directions, double scale, Workers& workers) {
  const Index m = samples.size();
  const Index n = samples.n_features;
  const Reader reader(samples, mean, center, directions, scale);
  if (m < n) {
    const Matrix gram = reader.gram(workers);
    Matrix coordinates(m + 1, m + 1);
    const Index rank = factorize_pivoted(gram.topLeftCorner(m + 1, m + 1), coordinates, workers);
    if (square(coordinates(m, rank)) >= kClearance * gram.diagonal().head(m).maxCoeff()) {
      return {coordinates.topLeftCorner(m, rank), coordinates.row(m).head(rank + 1),
              gram.topLeftCorner(m, m)};
    }
  }
  const Matrix columns = reader.whole();
  if (auto hull = orthogonalize(columns, m < n ? m : std::min(kLowRank, n / 4), workers)) {
    return *std::move(hull);
  }
  return {columns.leftCols(m).transpose(), center};
}

}  // namespace softmanifold::analysis
