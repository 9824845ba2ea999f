// Which methods to try on a problem, and in what order. The choice only affects speed: every result
// is certified in the same way, and a plan ends with a method that converges on any data.
#pragma once

#include <vector>

#include "svm/message_passing.hpp"
#include "svm/search.hpp"

namespace softmanifold {

struct Plan {
  std::vector<Method> methods;
  Patience patience;
  // Whether the cutting plane is worth running just for the last digits.
  bool cutting_plane_is_cheap;
  // The working set up to which the cutting plane is tried before the row space.
  Index few_anchors = 0;
};

Plan make_plan(const Problem& problem, Method requested, double c);

// Whether the hard margin is likely enough to be the interpolator for that to be tried first.
bool may_interpolate(const Problem& problem);

}  // namespace softmanifold
