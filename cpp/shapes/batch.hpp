// Projections that may wait for one another. A shape that is asked gets one call for a turn of all
// the iterations under way; any other shape projects each point as it comes.
#pragma once

#include <functional>
#include <vector>

#include "runtime/workers.hpp"
#include "shapes/iteration.hpp"

namespace softmanifold {

class Batch {
 public:
  using Take = std::function<void(const Vector& p, const Vector& step, const Projection&)>;

  // `workers` is polled between turns, and may be null.
  explicit Batch(Workers* workers) : workers_(workers) {}

  // As Shape::project. Calls `take` at once, or by the time that finish() returns.
  template <class TakeOne>
  void project(const Shape& shape, const Vector& p, const Hinge& hinge, const TakeOne& take) {
    if (shape.is_asked()) {
      iterate(shape, p, hinge, take);
    } else {
      step_.resize(p.size());
      take(p, step_, shape.project(p, hinge, step_, scratch_));
    }
  }
  // The same for any shape, from its worst points alone. Results come in the order of the calls.
  void iterate(const Shape& shape, const Vector& p, const Hinge& hinge, Take take);
  void finish();

  // The iterations that have run out of turns so far.
  Index n_unconverged() const { return n_unconverged_; }
  Scratch& scratch() { return scratch_; }

 private:
  Workers* workers_;
  Scratch scratch_;
  Vector step_;
  const Shape* shape_ = nullptr;  // Of all that wait.
  std::vector<Take> takes_;
  std::vector<AnchorIteration> iterations_;  // Those beyond takes_ are kept for their buffers.
  Index n_unconverged_ = 0;
};

}  // namespace softmanifold
