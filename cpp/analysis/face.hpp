// The anchor projection (Cohen & Sompolinsky 2022, eq 52) of a measured hull, for many draws.
#pragma once

#include "analysis/hull.hpp"
#include "linalg/types.hpp"
#include "projection/face.hpp"

namespace softmanifold::analysis {

class Face : public projection::Face {
 public:
  // Starts a draw from its fields on the offsets and on the centre.
  void start(const Hull& hull, const ConstVectorRef& fields, double center_field);

  // These describe the last solution.
  // Adds each sample's share of the anchor (eq 55). The draw must not be interior.
  void add_shares(VectorRef shares) const;
  // Whether every sample has the same field.
  bool is_embedded() const;

 private:
  const Hull* hull_ = nullptr;
  double radius_ = 0;  // The typical length of an offset.
};

}  // namespace softmanifold::analysis
