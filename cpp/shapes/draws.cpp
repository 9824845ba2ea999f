#include "shapes/draws.hpp"

#include <algorithm>
#include <vector>

#include "shapes/batch.hpp"

namespace softmanifold {

namespace {

// Rows in a block: enough for a cloud's first fields to be one efficient matrix product.
constexpr Index kBlock = 48;
// Threads that take turns at short runs of rows contend for the same lines and pages of the output,
// so a large job of quick draws is dealt out up to this many blocks at a time.
constexpr Index kLongestRun = 16;
// In fewer dimensions a block is over before anyone could miss a check for Ctrl-C.
constexpr Index kSlowSize = 64;
// Rows that are iterated together. A user's function may round differently with the size of a
// batch, so this must not depend on the number of threads.
constexpr Index kIteratedRows = 256;

struct alignas(64) DrawBuffers {
  Scratch scratch;
  Vector p;
  Vector step;
};

// Asks for the outlines of all the projections in one call, and visits each.
void visit_outlined(const Shape& shape, const RowMatrix& p, const RowMatrix& steps,
                    const std::function<void(Index, const Outline*)>& visit) {
  const Index n = p.rows();
  const Index dim = p.cols() - 1;
  RowMatrix fields(4 * n, p.cols());
  fields << p + steps, -p - steps, p, -p;
  fields.col(0).setZero();
  const RowMatrix points = shape.worst_rows(fields);
  const Vector lowest = points.cwiseProduct(fields).rowwise().sum();
  for (Index i = 0; i < n; ++i) {
    const Outline outline{lowest[i], -lowest[n + i], points.row(2 * n + i).tail(dim).transpose(),
                          -lowest[2 * n + i] - lowest[3 * n + i]};
    visit(i, &outline);
  }
}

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

Index Draws::iterate(const Shape& shape) const {
  std::vector<Batch> batches(workers.size(), Batch(&workers));
  workers.run((rows.rows() + kIteratedRows - 1) / kIteratedRows, [&](Index task, int thread) {
    const Index first = task * kIteratedRows;
    const Index count = std::min(kIteratedRows, rows.rows() - first);
    RowMatrix p((both_signs ? 2 : 1) * count, rows.cols());
    RowMatrix steps(p.rows(), p.cols());
    for (Index i = 0; i < p.rows(); ++i) {
      p.row(i) = (i < count ? 1.0 : -1.0) * rows.row(first + i % count);
      batches[thread].iterate(shape, p.row(i), hinge,
                              [&steps, i](const Vector& /*p*/, const Vector& step,
                                          const Projection& /*found*/) { steps.row(i) = step; });
    }
    batches[thread].finish();
    const auto visit_one = [&](Index i, const Outline* outline) {
      visit({first + i % count, thread, p.row(i), steps.row(i), outline});
    };
    if (outlined) {
      visit_outlined(shape, p, steps, visit_one);
      return;
    }
    for (Index i = 0; i < p.rows(); ++i) {
      visit_one(i, nullptr);
    }
  });
  Index n_unconverged = 0;
  for (const Batch& batch : batches) {
    n_unconverged += batch.n_unconverged();
  }
  return n_unconverged;
}

void Shape::project_draws(const Draws& draws) const {
  draws.for_each({}, [&](const Draws::Draw& draw) { draws.project(*this, draw); });
}

}  // namespace softmanifold
