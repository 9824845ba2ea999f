#include "shapes/cloud_gram.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "shapes/draws.hpp"

namespace softmanifold {

namespace {

// A squared pivot below this share of its diagonal entry would leave v with fewer than 11 digits.
constexpr double kSmallestPivot = 1e-7;
// The weights must add up to their total this closely.
constexpr double kBalance = 1e-11;

struct alignas(64) GramBuffers {
  std::optional<GramSolver> solver;
  Matrix fields;  // Of each point, along each row of a block.
};

}  // namespace

CloudGram::CloudGram(const Cloud& cloud)
    : points_(cloud.points()),
      largest_norm_(std::sqrt(
          cloud.vertices().bottomRows(points_.cols()).colwise().squaredNorm().maxCoeff())),
      columns_(points_.rows()),
      formed_(points_.rows()) {}

const double* CloudGram::column(Index point) const {
  if (!formed_[point].load(std::memory_order_acquire)) {
    Vector column = Vector::Zero(projection::padded(points_.rows()));
    column.head(points_.rows()).noalias() += points_ * points_.row(point).transpose();
    const std::scoped_lock lock(mutex_);
    if (!formed_[point]) {
      columns_[point] = std::move(column);
      formed_[point] = true;
    }
  }
  return columns_[point].data();
}

// The softness acts as one more coordinate of the centre, which is orthogonal to the points. A lift
// beyond the centre's square would cancel in the stiffness, which only a fixed total does not need.
GramSolver::GramSolver(const Cloud& cloud, const CloudGram& gram, const Hinge& hinge)
    : cloud_(cloud), norm_(gram.largest_norm()), hinge_(hinge) {
  const double center_square = 1 + hinge.softness;
  const double lift = std::min(square(norm_), hinge.saturated ? kInfinity : center_square);
  const auto column = [&gram](Index point) { return gram.column(point); };
  face_.set_points({&gram.points(), column, {}, center_square, lift, kSmallestPivot});
}

bool GramSolver::project(const ConstVectorRef& p, const ConstVectorRef& f, VectorRef step) {
  face_.start(f, p[0]);
  const double shortfall = hinge_.margin - p[0] - f[face_.worst()];
  if (!hinge_.saturated && shortfall <= 0) {
    step.setZero();
    return true;
  }
  const double noise = 32 * kEpsilon * norm_;
  face_.set_noise(noise * p.tail(p.size() - 1).norm(), noise * norm_);
  // A unit of weight raises the lowest field by at most 1 + norm².
  const bool capped = hinge_.saturated || shortfall >= hinge_.cap * (1 + square(norm_));
  double total = capped ? kInfinity : face_.solve_margin(hinge_.margin).total;
  if (total > hinge_.cap) {
    total = face_.solve_total(hinge_.cap).total;
  }
  if (!face_.is_reliable() && !face_.is_full()) {
    return false;
  }
  step = face_.weights()[0] * cloud_.vertices().col(face_.member(0));
  for (Index place = 1; place < face_.size(); ++place) {
    step += face_.weights()[place] * cloud_.vertices().col(face_.member(place));
  }
  return std::abs(step[0] - total) <= kBalance * total;
}

void Cloud::project_draws(const Draws& draws) const {
  if (points_.rows() > CloudGram::kMaxPoints) {
    Shape::project_draws(draws);
    return;
  }
  const Index dim = points_.cols();
  const CloudGram gram(*this);
  std::vector<GramBuffers> buffers(draws.workers.size());
  const auto begin = [&](const Draws::Block& block, int thread) {
    if (!buffers[thread].solver) {
      buffers[thread].solver.emplace(*this, gram, draws.hinge);
    }
    buffers[thread].fields.noalias() = points_ * block.rightCols(dim).transpose();
  };
  draws.for_each(begin, [&](const Draws::Draw& draw) {
    auto& [solver, fields] = buffers[draw.thread];
    if (draw.sign < 0) {
      fields.col(draw.place) *= -1;
    }
    if (!solver || !solver->project(draw.p, fields.col(draw.place), draw.step)) {
      draws.project(*this, draw);
    } else if (draws.outlined) {
      const Outline outline{solver->fields().minCoeff(), solver->fields().maxCoeff(),
                            vertices_.col(solver->first_point()).tail(dim)};
      draws.visit({draw.row, draw.thread, draw.p, draw.step, &outline});
    } else {
      draws.visit({draw.row, draw.thread, draw.p, draw.step, nullptr});
    }
  });
}

}  // namespace softmanifold
