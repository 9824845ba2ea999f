#include "shapes/draws.hpp"

#include <algorithm>
#include <vector>

namespace softmanifold {

namespace {

// Rows in a block: enough for a cloud's first fields to be one efficient matrix product.
constexpr Index kBlock = 48;
// Threads that take turns at short runs of rows contend for the same lines and pages of the output,
// so a large job of quick draws is dealt out up to this many blocks at a time.
constexpr Index kLongestRun = 16;
// In fewer dimensions a block is over before anyone could miss a check for Ctrl-C.
constexpr Index kSlowSize = 64;

struct alignas(64) DrawBuffers {
  Scratch scratch;
  Vector p;
  Vector step;
};

}  // namespace

void Draws::for_each(const std::function<void(const Block&, int)>& begin,
                     const std::function<void(const Draw&)>& solve) const {
  const bool slow = rows.cols() - 1 > kSlowSize;
  std::vector<DrawBuffers> buffers(workers.size());
  const auto solve_block = [&](Index first, int thread) {
    auto& [scratch, p, step] = buffers[thread];
    const Block block = rows.middleRows(first, std::min(kBlock, rows.rows() - first));
    step.resize(rows.cols());
    if (begin) {
      begin(block, thread);
    }
    for (Index place = 0; place < block.rows(); ++place) {
      p = block.row(place);
      solve({first + place, place, 1, thread, p, step, scratch});
      if (both_signs) {
        p *= -1;
        solve({first + place, place, -1, thread, p, step, scratch});
      }
      if (slow) {
        workers.poll();
      }
    }
  };
  const Index n_blocks = slow ? 1 : rows.rows() / (32 * kBlock * workers.size());
  const Index run = kBlock * std::clamp<Index>(n_blocks, 1, kLongestRun);
  workers.run((rows.rows() + run - 1) / run, [&](Index task, int thread) {
    for (Index first = task * run; first < std::min(rows.rows(), (task + 1) * run);
         first += kBlock) {
      solve_block(first, thread);
    }
  });
}

void Draws::project(const Shape& shape, const Draw& draw) const {
  shape.project(draw.p, hinge, draw.step, draw.scratch);
  visit({draw.row, draw.thread, draw.p, draw.step, nullptr});
}

void Shape::project_draws(const Draws& draws) const {
  draws.for_each({}, [&](const Draws::Draw& draw) { draws.project(*this, draw); });
}

}  // namespace softmanifold
