#include "analysis/face.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace softmanifold::analysis {

namespace {

// Relative to the size of a field, a smaller violation is rounding.
constexpr double kTolerance = 1e-11;
// Rounding errors grow as the square of the total weight times the samples' length.
constexpr double kHeaviest = 1e4;
constexpr double kFlat = 1e-7;

}  // namespace

void Face::start(const Hull& hull, const ConstVectorRef& fields, double center_field) {
  if (hull_ != &hull) {
    hull_ = &hull;
    const double center_square = hull.center.squaredNorm();
    const double lift = hull.spread > 0 ? hull.spread : std::max(center_square, 1e-100);
    radius_ = std::sqrt(lift);
    const double length = std::sqrt(center_square + lift);
    projection::Points points{
        &hull.offsets, {}, hull.overlaps, center_square, lift, kGramResolution, kHeaviest / length,
    };
    if (hull.gram.size() > 0) {
      points.column = [&hull](Index sample) { return &hull.gram(0, sample); };
    }
    set_points(std::move(points));
    set_noise(kTolerance * radius_, kTolerance * radius_ * length);
  }
  projection::Face::start(fields, center_field);
}

void Face::add_shares(VectorRef shares) const {
  const double total = weights().sum();
  for (Index place = 0; place < size(); ++place) {
    shares[member(place)] += weights()[place] / total;
  }
}

bool Face::is_embedded() const {
  return fields().maxCoeff() - fields()[member(0)] <= kFlat * radius_;
}

}  // namespace softmanifold::analysis
