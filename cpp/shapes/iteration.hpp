// The anchor projection of any shape, from its worst points alone.
//
// Cohen & Sompolinsky (2022) alternate S ← worst point along v (eq 54) with v ← t + λS (eq 58).
// That cannot settle where the anchor lies between vertices. Here eq 58 takes the best mixture of
// the worst points found so far instead of the latest one: the method of Wolfe (1976). Each turn
// then lowers the convex dual of eq 52 at least as much as a Frank-Wolfe step would, so it
// converges for any convex shape, and on a polytope ends after finitely many turns.
#pragma once

#include <vector>

#include "shapes/shape.hpp"

namespace softmanifold {

// One projection under way. The caller asks for the worst points, so that it can ask for many
// projections at once.
class AnchorIteration {
 public:
  void start(const Shape& shape, const ConstVectorRef& p, const Hinge& hinge);
  // Takes the worst point (1, S) along fields(), and returns whether the iteration is over.
  bool offer(const ConstVectorRef& point);
  // Starts, and goes on to the end on its own.
  void run(const Shape& shape, const ConstVectorRef& p, const Hinge& hinge);

  const Vector& origin() const { return p_; }
  const Vector& fields() const { return mixture_.point(); }
  // The rest describe the end. It is unconverged if it ran out of turns.
  bool converged() const { return converged_; }
  // The trace is that of the polytope of the points found, so it is wrong on a curved shape.
  Projection read(VectorRef step) const;
  // Orthonormal columns that span the face of the points that were kept.
  auto basis() const { return mixture_.basis().topRows(p_.size()); }

 private:
  Index store(const ConstVectorRef& point);

  const Shape* shape_ = nullptr;
  Hinge hinge_;
  Vector p_;
  ActiveSet mixture_;
  Index turn_ = 0;
  bool converged_ = false;
  std::vector<Vector> points_;  // By id in the mixture. One that has left it is overwritten.
  std::vector<char> in_use_;
  Vector column_;
};

}  // namespace softmanifold
