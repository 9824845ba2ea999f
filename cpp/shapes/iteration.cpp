#include "shapes/iteration.hpp"

#include <algorithm>

namespace softmanifold {

namespace {
// An iteration that runs out of turns has still converged if its gap is this small, relative.
constexpr double kEnoughAtLast = 1e-7;
}  // namespace

void AnchorIteration::start(const Shape& shape, const ConstVectorRef& p, const Hinge& hinge) {
  shape_ = &shape;
  hinge_ = hinge;
  p_ = p;
  turn_ = 0;
  converged_ = false;
  mixture_.reset(p, shape.extents(), 1, hinge);
}

// Returns the point's id, which is that of its copy if the mixture holds one.
Index AnchorIteration::store(const ConstVectorRef& point) {
  in_use_.assign(points_.size() + 1, 0);
  Index copy = ActiveSet::kBlank;
  mixture_.for_each([&](Index /*group*/, Index id, double /*weight*/) {
    if (id != ActiveSet::kBlank) {
      in_use_[id] = 1;
      copy = points_[id] == point ? id : copy;
    }
  });
  if (copy != ActiveSet::kBlank) {
    return copy;
  }
  const Index id = std::find(in_use_.begin(), in_use_.end(), 0) - in_use_.begin();
  points_.resize(std::max<Index>(id + 1, static_cast<Index>(points_.size())));
  points_[id] = point;
  return id;
}

bool AnchorIteration::offer(const ConstVectorRef& point) {
  const Index dim = p_.size() - 1;
  if (turn_++ == 0 && hinge_.saturated) {
    const Index id = store(point);
    column_ = p_ + hinge_.cap * point;
    mixture_.reset(column_, shape_->extents(), 1, hinge_);
    mixture_.saturate(0, id);
    return false;
  }
  const Vector& v = fields();
  // A manifold at its cap that has cleared the margin must give weight back.
  const bool cleared = hinge_.cap < kInfinity && !hinge_.saturated && point.dot(v) > hinge_.margin;
  const Index next = cleared ? ActiveSet::kBlank : store(point);
  column_ = static_cast<double>(!cleared) * point;
  if (mixture_.tail(0) != ActiveSet::kBlank) {
    column_ -= points_[mixture_.tail(0)];
  }
  // The violation bounds the duality gap. A curved shape's points carry their own rounding.
  const double own =
      shape_->is_curved() ? point.tail(dim).cwiseProduct(v.tail(dim)).lpNorm<1>() : 0;
  const double scale = column_.cwiseAbs().dot(v.cwiseAbs() + p_.cwiseAbs()) + own;
  const double violation = mixture_.violation(0, next, column_);
  mixture_.for_each(
      [&](Index /*group*/, Index id, double) { converged_ = converged_ || id == next; });
  const bool last = turn_ >= 100 * dim + 1000;
  converged_ = converged_ || !(violation > (last ? kEnoughAtLast : 4 * kEpsilon) * scale) ||
               !mixture_.insert(0, next, column_);
  return converged_ || last;
}

void AnchorIteration::run(const Shape& shape, const ConstVectorRef& p, const Hinge& hinge) {
  start(shape, p, hinge);
  while (!offer(shape.worst_rows(fields().transpose()).transpose())) {
  }
}

Projection AnchorIteration::read(VectorRef step) const {
  step.setZero();
  mixture_.for_each([&](Index /*group*/, Index id, double weight) {
    if (id != ActiveSet::kBlank) {
      step += weight * points_[id];
    }
  });
  return {step[0], basis().squaredNorm(), basis().row(0).squaredNorm()};
}

}  // namespace softmanifold
