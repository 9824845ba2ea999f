// Projects Gaussian draws on the hulls of many manifolds, and records what the capacities, the
// radius and the dimension are averages of.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/hull.hpp"
#include "linalg/types.hpp"
#include "runtime/workers.hpp"

namespace softmanifold::analysis {

struct Subject {
  const Hull* hull;
  std::uint64_t stream;  // Draws 2i and 2i + 1 are opposite.
  Matrix draws;          // If not empty, columns to use in place of the stream's.
  Vector totals;         // The same number for every subject.
};

struct Request {
  Index n_draws = 0;
  bool hard = true;  // Whether to solve for the margin, as well as for the totals.
  double margin = 0;
  // Under the hard margin: whether to keep the anchors, and to leave an embedded draw's where eq 55
  // puts it, inside the hull. Otherwise it is the worst sample, as for an interior draw.
  bool inner_anchors = false;
};

// A row for each draw, subject by subject.
struct Measurements {
  // Under the margin.
  Vector displacements;  // ‖v − t‖²
  Vector totals;
  Vector radius_squares;  // These three are theory::Geometry's.
  Vector dimensions;
  Vector projections;
  Vector lengths;     // ‖t‖² less its last coordinate.
  RowMatrix anchors;  // From the centre, padded with zeros.
  // A column for each of the subject's totals.
  RowMatrix soft_loads;
  RowMatrix levels;
  RowMatrix stiffnesses;
  Index n_unconverged = 0;
};

Measurements measure(const std::vector<Subject>& subjects, const Request& request,
                     Workers& workers);

}  // namespace softmanifold::analysis
