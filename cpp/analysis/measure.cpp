#include "analysis/measure.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "analysis/face.hpp"
#include "analysis/precise_face.hpp"
#include "runtime/random.hpp"
#include "theory/anchors.hpp"

namespace softmanifold::analysis {

namespace {

// Draws whose fields and anchors are formed by one matrix product. Even.
constexpr Index kBatch = 40;

struct Workspace {
  Face face;
  Matrix draws;
  Matrix fields;
  Matrix shares;
  Matrix anchors;
};

void draw_batch(const Subject& subject, Index first, Index count, Workspace& work) {
  const Hull& hull = *subject.hull;
  const Index dim = hull.offsets.cols();
  if (subject.draws.size() > 0) {
    work.draws = subject.draws.middleCols(first, count);
    work.fields = hull.offsets * work.draws.topRows(dim);
    return;
  }
  const Index n_pairs = (count + 1) / 2;
  work.draws.resize(hull.width(), 2 * n_pairs);
  work.fields.resize(hull.size(), 2 * n_pairs);
  fill_gaussian(subject.stream, first / 2, work.draws.leftCols(n_pairs));
  work.fields.leftCols(n_pairs).noalias() = hull.offsets * work.draws.topLeftCorner(dim, n_pairs);
  for (Matrix* columns : {&work.draws, &work.fields}) {
    for (Index pair = n_pairs - 1; pair >= 0; --pair) {
      columns->col(2 * pair + 1) = -columns->col(pair);
      columns->col(2 * pair) = columns->col(pair);
    }
  }
}

void record_anchors(const Hull& hull, Index row, Workspace& work, Measurements& results) {
  work.anchors.noalias() = hull.offsets.transpose() * work.shares;
  for (Index i = 0; i < work.anchors.cols(); ++i) {
    const auto anchor = work.anchors.col(i);
    const auto draw = work.draws.col(i);
    const theory::Geometry geometry(anchor, draw.head(anchor.size()));
    results.radius_squares[row + i] = geometry.radius_square;
    results.dimensions[row + i] = geometry.dimension();
    results.projections[row + i] = geometry.projection;
    results.lengths[row + i] = draw.head(draw.size() - 1).squaredNorm();
    if (results.anchors.size() > 0) {
      results.anchors.row(row + i).setZero();
      results.anchors.row(row + i).head(anchor.size()) = anchor;
    }
  }
}

template <class Solver>
void solve_draw(Solver& solver, const Subject& subject, const Request& request, Index worst,
                VectorRef shares, Index row, Measurements& results) {
  if (request.hard) {
    const Face::Solution found = solver.solve_margin(request.margin);
    results.displacements[row] = found.displacement();
    results.totals[row] = found.total;
    shares.setZero();
    if (found.total == 0 || (!request.inner_anchors && solver.is_embedded())) {
      shares[worst] = 1;
    } else {
      solver.add_shares(shares);
    }
  }
  for (Index j = 0; j < subject.totals.size(); ++j) {
    const Face::Solution found = solver.solve_total(subject.totals[j]);
    results.soft_loads(row, j) = theory::soft_load(found.displacement(), found.total * found.level);
    results.levels(row, j) = found.level;
    results.stiffnesses(row, j) = found.stiffness;
  }
}

// Solves the batch in `work`, whose results start at `row`. Returns how many draws failed.
Index solve_batch(const Subject& subject, const Request& request, Index row, Index count,
                  Workspace& work, Measurements& results, Workers& workers) {
  const Hull& hull = *subject.hull;
  std::optional<PreciseFace> precise;
  Index n_unconverged = 0;
  work.shares.resize(hull.size(), count);
  for (Index i = 0; i < count; ++i) {
    work.face.start(hull, work.fields.col(i), hull.center.dot(work.draws.col(i)));
    const Index worst = work.face.worst();
    solve_draw(work.face, subject, request, worst, work.shares.col(i), row + i, results);
    if (!work.face.is_reliable()) {
      PreciseFace& solver = precise ? *precise : precise.emplace(hull, workers);
      solver.start(work.draws.col(i));
      solve_draw(solver, subject, request, worst, work.shares.col(i), row + i, results);
      n_unconverged += solver.is_reliable() ? 0 : 1;
    }
    workers.poll();
  }
  if (request.hard) {
    record_anchors(hull, row, work, results);
  }
  return n_unconverged;
}

}  // namespace

Measurements measure(const std::vector<Subject>& subjects, const Request& request,
                     Workers& workers) {
  const auto n_subjects = static_cast<Index>(subjects.size());
  const Index n_rows = n_subjects * request.n_draws;
  Index widest = 0;
  for (const Subject& subject : subjects) {
    widest = std::max(widest, subject.hull->offsets.cols());
  }
  Measurements results;
  for (Vector* terms : {&results.displacements, &results.totals, &results.radius_squares,
                        &results.dimensions, &results.projections, &results.lengths}) {
    terms->resize(request.hard ? n_rows : 0);
  }
  results.anchors.resize(n_rows, request.hard && request.inner_anchors ? widest : 0);
  for (RowMatrix* terms : {&results.soft_loads, &results.levels, &results.stiffnesses}) {
    terms->resize(n_rows, subjects.empty() ? 0 : subjects.front().totals.size());
  }

  std::vector<Workspace> workspaces(workers.size());
  std::atomic<Index> n_unconverged{0};
  const Index n_batches = (request.n_draws + kBatch - 1) / kBatch;
  workers.run(n_subjects * n_batches, [&](Index task, int thread) {
    const Index index = task / n_batches;
    const Index first = task % n_batches * kBatch;
    const Index count = std::min(kBatch, request.n_draws - first);
    draw_batch(subjects[index], first, count, workspaces[thread]);
    n_unconverged += solve_batch(subjects[index], request, index * request.n_draws + first, count,
                                 workspaces[thread], results, workers);
  });
  results.n_unconverged = n_unconverged;
  return results;
}

}  // namespace softmanifold::analysis
