// The inner problem of the theory (Cohen & Sompolinsky 2022, eq 52) for many draws on one shape.
#pragma once

#include <functional>

#include "runtime/workers.hpp"
#include "shapes/shape.hpp"

namespace softmanifold {

// What a shape may learn while it projects, and must otherwise be asked for.
struct Outline {
  double lowest;  // Of S·v, after the projection.
  double highest;
  ConstVectorRef worst_point;  // S, along the draw.
  double width = -1;           // The range of S·t, or negative if that is not known.
};

struct Projected {
  Index row;
  int thread;
  const Vector& draw;
  const Vector& step;      // (λ, v − t)
  const Outline* outline;  // Or null.
};

// The work of Shape::project_draws, which visits the projection of each row (t₀, t). One thread
// visits both signs of a row, and no result depends on the number of threads.
struct Draws {
  Eigen::Ref<const RowMatrix> rows;
  bool both_signs;  // Whether the negative of each row is a draw too.
  bool outlined;    // Whether the visit has a use for outlines.
  Hinge hinge;
  Workers& workers;
  std::function<void(const Projected&)> visit;

  struct Draw {
    Index row;
    Index place;  // In its block.
    double sign;
    int thread;
    const Vector& p;
    Vector& step;  // A buffer.
    Scratch& scratch;
  };
  using Block = Eigen::Ref<const RowMatrix>;

  // Deals the rows out to the threads in blocks. Calls `begin`, if given, with each block, and then
  // `solve` with each of its draws.
  void for_each(const std::function<void(const Block&, int thread)>& begin,
                const std::function<void(const Draw&)>& solve) const;
  // Visits the result of Shape::project.
  void project(const Shape& shape, const Draw& draw) const;
  // Visits every draw, with nothing but the shape's worst points: see iteration.hpp. Returns the
  // number of draws that did not converge.
  Index iterate(const Shape& shape) const;
};

}  // namespace softmanifold
