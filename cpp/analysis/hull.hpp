// A measured manifold in orthonormal coordinates of its own span, which is all that a Gaussian
// draw can tell about it: m samples need at most m coordinates, whatever the number of features.
//
// The centre is kept apart from the offsets, so that a tiny manifold loses no digits to it. It need
// not be orthogonal to them.
#pragma once

#include "linalg/types.hpp"

namespace softmanifold::analysis {

// Squared lengths below this share of the largest are lost to rounding in a Gram matrix.
inline constexpr double kGramResolution = 1e-13;

struct Hull {
  Hull() = default;
  // `gram`, if given, is offsets offsetsᵀ.
  Hull(Matrix offsets, Vector center, const Eigen::Ref<const Matrix>& gram = Matrix());

  Index size() const { return offsets.rows(); }
  Index width() const { return center.size(); }

  // The same shape in units of `norm`, in `dim` coordinates, around a unit centre along one more.
  Hull detached(Index dim, double norm) const;

  Matrix offsets;     // A row for each sample; coordinates beyond its columns are 0.
  Vector center;      // Sample j is center + offsets.row(j).
  Vector overlaps;    // Of each offset with the centre.
  Matrix gram;        // Of the offsets, padded. Empty where it would dwarf them.
  double spread = 0;  // The mean squared offset.
};

}  // namespace softmanifold::analysis
