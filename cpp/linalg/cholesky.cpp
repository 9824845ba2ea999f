#include "linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>

namespace softmanifold {

namespace {

constexpr Index kTile = 192;
constexpr Index kStep = 96;
constexpr double kSmallestPivot = 64 * kEpsilon;

Index n_tiles(Index size) { return (size + kTile - 1) / kTile; }

void factorize_block(Eigen::Ref<Matrix> block, const ConstVectorRef& floors) {
  for (Index j = 0; j < block.cols(); ++j) {
    const Index rest = block.rows() - j;
    auto column = block.col(j).tail(rest);
    column.noalias() -= block.block(j, 0, rest, j) * block.row(j).head(j).transpose();
    column[0] = std::max(std::abs(column[0]), floors[j]);
    column /= std::sqrt(column[0]);
  }
}

template <class Panel>
void add_products(Eigen::Ref<Matrix>& gram, const Panel& panel, double sign, Workers& workers) {
  if (panel.cols() == 0) {
    return;  // Eigen would divide by this when it chooses block sizes.
  }
  workers.run(n_tiles(gram.rows()), [&](Index tile, int /*thread*/) {
    const Index start = tile * kTile;
    const Index width = std::min(kTile, gram.rows() - start);
    const Index below = gram.rows() - start - width;
    const auto strip = panel.middleRows(start, width);
    gram.block(start, start, width, width).selfadjointView<Eigen::Lower>().rankUpdate(strip, sign);
    gram.block(start + width, start, below, width).noalias() +=
        sign * panel.bottomRows(below) * strip.transpose();
  });
}

}  // namespace

void add_outer_products(Eigen::Ref<Matrix> gram, const Eigen::Ref<const Matrix>& panel, double sign,
                        Workers& workers) {
  add_products(gram, panel, sign, workers);
}

void add_inner_products(Eigen::Ref<Matrix> gram, const Eigen::Ref<const Matrix>& panel, double sign,
                        Workers& workers) {
  add_products(gram, panel.transpose(), sign, workers);
}

void divide_by_factor(Eigen::Ref<Matrix> rows, const Eigen::Ref<const Matrix>& factor,
                      Workers& workers) {
  workers.run(n_tiles(rows.rows()), [&](Index tile, int /*thread*/) {
    factor.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(
        rows.middleRows(tile * kTile, std::min(kTile, rows.rows() - tile * kTile)));
  });
}

void factorize(Matrix& matrix, Workers& workers) {
  const Vector floors = kSmallestPivot * matrix.diagonal();
  for (Index start = 0; start < matrix.rows(); start += kStep) {
    const Index width = std::min(kStep, matrix.rows() - start);
    const Index below = matrix.rows() - start - width;
    auto corner = matrix.block(start, start, width, width);
    auto panel = matrix.block(start + width, start, below, width);
    factorize_block(corner, floors.segment(start, width));
    divide_by_factor(panel, corner, workers);
    add_outer_products(matrix.bottomRightCorner(below, below), panel, -1, workers);
  }
}

void solve_factorized(const Matrix& factor, Vector& x) {
  factor.triangularView<Eigen::Lower>().solveInPlace(x);
  factor.transpose().triangularView<Eigen::Upper>().solveInPlace(x);
}

}  // namespace softmanifold
