#include "analysis/hull.hpp"

#include <utility>

#include "projection/face.hpp"

namespace softmanifold::analysis {

namespace {
// The Gram matrix is kept while it is at most this many times the size of the offsets.
constexpr Index kGramRatio = 4;
}  // namespace

Hull::Hull(Matrix offsets_given, Vector center_given, const Eigen::Ref<const Matrix>& gram_given)
    : offsets(std::move(offsets_given)),
      center(std::move(center_given)),
      overlaps(offsets * center.head(offsets.cols())),
      spread(offsets.squaredNorm() / static_cast<double>(size())) {
  if (size() <= kGramRatio * offsets.cols()) {
    gram.setZero(projection::padded(size()), size());
    if (gram_given.size() > 0) {
      gram.topRows(size()) = gram_given.topRows(size());
    } else {
      gram.topRows(size()).noalias() = offsets * offsets.transpose();
    }
  }
}

Hull Hull::detached(Index dim, double norm) const {
  return {offsets / norm, Vector::Unit(dim + 1, dim), gram / square(norm)};
}

}  // namespace softmanifold::analysis
