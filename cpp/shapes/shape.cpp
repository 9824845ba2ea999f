#include "shapes/shape.hpp"

#include <algorithm>

namespace softmanifold {

RowMatrix Shape::worst_rows(const Eigen::Ref<const RowMatrix>& fields) const {
  RowMatrix points = RowMatrix::Zero(fields.rows(), size());
  std::vector<Cut> cuts;
  for (Index row = 0; row < fields.rows(); ++row, cuts.clear()) {
    worst_points(fields.row(row).transpose(), 1, kInfinity, cuts);
    points.row(row).segment(cuts[0].first, cuts[0].coefficients.size()) = cuts[0].coefficients;
  }
  return points;
}

std::vector<Index> Shape::lowest_indices(const ConstVectorRef& fields, Index count,
                                         double ceiling) {
  Index worst = 0;
  fields.minCoeff(&worst);
  std::vector<Index> indices{worst};
  for (Index i = 0; count > 1 && i < fields.size(); ++i) {
    if (fields[i] < ceiling && i != worst) {
      indices.push_back(i);
    }
  }
  count = std::min(count, static_cast<Index>(indices.size()));
  std::partial_sort(indices.begin() + 1, indices.begin() + count, indices.end(),
                    [&](Index a, Index b) { return fields[a] < fields[b]; });
  indices.resize(count);
  return indices;
}

}  // namespace softmanifold
