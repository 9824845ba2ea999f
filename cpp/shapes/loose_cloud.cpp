#include "shapes/loose_cloud.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "shapes/draws.hpp"

namespace softmanifold {

namespace {

// Newton's method is left for the active set beyond this condition number, or this many steps.
constexpr double kWorstCondition = 1e8;
constexpr int kMostNewtonSteps = 25;

// Under the squared penalty most points may have weight, each with a row and a column in an active
// set. Newton's method on the fields costs only D² a point, and ends exactly once the same points
// fall short twice running.
class alignas(64) FieldNewton {
 public:
  bool project(const Matrix& vertices, const Vector& p, const Hinge& hinge, Vector& step) {
    shortfalls_.noalias() = -vertices.transpose().lazyProduct(p);
    shortfalls_.array() += hinge.margin;
    weights_ = shortfalls_;
    if (short_.size() != vertices.cols()) {
      short_.setZero(vertices.cols());
    }
    for (int turn = 0; turn < kMostNewtonSteps; ++turn) {
      now_ = (weights_.array() > 0).cast<double>();
      const bool same = factored_ && now_ == short_;
      if (same && turn > 0) {
        return true;
      }
      if (!same) {
        factorise(vertices, hinge.softness);
      }
      step.noalias() = vertices * short_.cwiseProduct(shortfalls_);
      step = factor_.solve(step);
      weights_ = shortfalls_ - vertices.transpose().lazyProduct(step);
    }
    return false;
  }

 private:
  void factorise(const Matrix& vertices, double softness) {
    short_ = now_;
    chosen_.resize(vertices.rows(), vertices.cols());
    Index count = 0;
    for (Index point = 0; point < vertices.cols(); ++point) {
      if (short_[point] > 0) {
        chosen_.col(count++) = vertices.col(point);
      }
    }
    hessian_.noalias() = chosen_.leftCols(count) * chosen_.leftCols(count).transpose();
    hessian_.diagonal().array() += softness;
    factor_.compute(hessian_);
    factored_ = true;
  }

  Vector shortfalls_;  // At p.
  Vector weights_;     // Times the softness, and negative for a point that is clear.
  Vector short_;       // 1 for the points in the factor, and 0 for the rest.
  Vector now_;
  Matrix chosen_;
  Matrix hessian_;
  Eigen::LLT<Matrix> factor_;
  bool factored_ = false;
};

}  // namespace

void LooseCloud::project_draws(const Draws& draws) const {
  const bool soft = draws.hinge.softness * kWorstCondition > vertices().squaredNorm();
  if (draws.hinge.softness == 0 && draws.hinge.cap == kInfinity) {
    Cloud::project_draws(draws);  // A hard margin has no slack to share.
    return;
  }
  std::vector<FieldNewton> solvers(draws.workers.size());
  draws.for_each({}, [&](const Draws::Draw& draw) {
    if (soft && solvers[draw.thread].project(vertices(), draw.p, draws.hinge, draw.step)) {
      draws.visit({draw.row, draw.thread, draw.p, draw.step, nullptr});
    } else {
      draws.project(*this, draw);
    }
    draws.workers.poll();
  });
}

// Gives the whole cap to the worst points in turn, to each if it then still falls short.
void LooseCloud::start(const ConstVectorRef& p, const Hinge& hinge, Scratch& scratch) const {
  std::vector<Index> order(hinge.cap < kInfinity ? points().rows() : 0);
  std::iota(order.begin(), order.end(), 0);
  scratch.fields.noalias() = points() * p.tail(points().cols());
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return scratch.fields[a] < scratch.fields[b]; });
  Vector& v = scratch.column = p;
  std::vector<Index> capped;
  for (const Index point : order) {
    const auto x = vertices().col(point);
    if (hinge.saturated || x.dot(v + hinge.cap * x) <= hinge.margin) {
      v += hinge.cap * x;
      capped.push_back(point);
    }
  }
  scratch.active_set.reset(v, extents(), points().rows(), hinge);
  for (const Index point : capped) {
    scratch.active_set.saturate(point, point);
  }
}

// Each point is a group of its own.
void LooseCloud::solve(const ConstVectorRef& p, const Hinge& hinge, Scratch& scratch) const {
  start(p, hinge, scratch);
  ActiveSet& set = scratch.active_set;
  // +1 for a point that may gain weight, −1 for one at its cap, and 0 for one in balance.
  Vector freedom(points().rows());
  // Exact arithmetic would end by itself; the bound is against cycling on rounding errors.
  for (Index turn = 0; !hinge.saturated && turn < 20 * (size() + points().rows()); ++turn) {
    freedom.setConstant(hinge.cap < kInfinity ? 0 : 1);
    set.for_each(
        [&](Index group, Index id, double) { freedom[group] += id == ActiveSet::kBlank ? 1 : -1; });
    const Vector& v = set.point();
    scratch.fields.noalias() = points() * v.tail(points().cols());
    Index point = 0;
    const double violation =
        (freedom.array() * (hinge.margin - v[0] - scratch.fields.array())).maxCoeff(&point);
    scratch.column = freedom[point] * vertices().col(point);
    const double noise = 8 * kEpsilon * scratch.column.cwiseAbs().dot(v.cwiseAbs() + p.cwiseAbs());
    if (!(violation > noise) ||
        !set.insert(point, freedom[point] > 0 ? point : ActiveSet::kBlank, scratch.column)) {
      return;
    }
  }
}

}  // namespace softmanifold
