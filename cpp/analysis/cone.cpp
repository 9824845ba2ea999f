#include "analysis/cone.hpp"

#include <algorithm>
#include <cmath>

namespace softmanifold::analysis {

namespace {

// Between sweeps over all the samples, only this many of the most violated are considered, until
// none is violated by this share of what the worst one was.
constexpr Index kCandidates = 64;
constexpr double kStale = 0.1;
// A share of ‖t‖² that is not worth gaining.
constexpr double kGain = 1e-12;
constexpr double kCancelled = 1e-8;
// Beside the terms of a field, a violation below the first share is checked against the face, and
// one below the second is ignored.
constexpr double kDoubtful = 1e-6;
constexpr double kSpurious = 1e-11;
// How far v may be from orthogonal to the projection, as a share of ‖t‖².
constexpr double kSkew = 1e-5;

}  // namespace

Cone::Cone(const Eigen::Ref<const RowMatrix>& points, const std::vector<Index>& owners, bool soft,
           Workers& workers)
    : points_(points.data(), points.rows(), points.cols(),
              Eigen::OuterStride<>(points.outerStride())),
      owners_(owners),
      soft_(soft),
      workers_(workers),
      scales_(Vector::Zero(points.cols())),
      shortlist_(kCandidates, points.cols()) {
  for (Index id = 0; id < points.rows(); ++id) {
    scales_ = scales_.cwiseMax(points.row(id).cwiseAbs().transpose());
  }
}

void Cone::set_labels(const Vector& labels) {
  signs_ = labels(owners_);
  levels_.resize(labels.size());
}

double Cone::project(const Vector& draw) {
  if (soft_) {
    return project_soft(draw);
  }
  return solve_margin(draw, 0) ? checked_dimension(draw, 0) : kUnsettled;
}

// `extra` counts the directions of the face that the factorisation lacks.
double Cone::checked_dimension(const Vector& draw, Index extra) const {
  const Vector v = point();
  const bool orthogonal = std::abs(v.dot(v - draw)) <= kSkew * draw.squaredNorm();
  const Index dimension = std::min(set_.basis().cols() + extra, draw.size());
  return orthogonal ? static_cast<double>(dimension) : kUnsettled;
}

bool Cone::solve_margin(const Vector& draw, double margin) {
  margin_ = margin;
  origin_ = draw;
  set_.reset(origin_, scales_, 1, {margin});
  return settle();
}

// With weight β on every manifold, v/β = t/β + Σ anchors: only the origin moves with β, so the
// factorisation stays.
bool Cone::solve_total(const Vector& draw, double total) {
  total_ = total;
  origin_ = draw / total;
  set_.reset(origin_ + find_worst(draw), scales_, levels_.size(), {0, 0, 1, true});
  for (const Index id : worst_) {
    set_.saturate(group(id), id);
  }
  if (!settle()) {
    return false;
  }
  // The point began as long as a sample. If little is left, rounding may hide a violated one.
  if (set_.point().squaredNorm() > kCancelled * scales_.squaredNorm()) {
    return true;
  }
  move_total(total);
  return settle();
}

void Cone::move_total(double total) {
  origin_ *= total_ / total;
  total_ = total;
  Vector drift = set_.point() - origin_;
  set_.for_each([&](Index, Index id, double weight) { drift -= weight * sample(id); });
  set_.correct([&](Index id) { return sample(id).dot(set_.point()); }, drift);
}

Vector Cone::reach() const {
  return set_.point() - origin_ + set_.basis() * (set_.basis().transpose() * origin_);
}

void Cone::add_weights(VectorRef weights) const {
  set_.for_each([&](Index, Index id, double weight) { weights[id] += total_ * weight; });
}

// ‖v‖² is convex and piecewise quadratic in the total, so Newton's method in a bracket ends.
double Cone::project_soft(const Vector& draw) {
  const Vector sum = find_worst(draw);
  if (!(sum.dot(draw) < 0)) {
    return 0;
  }
  const double negligible = kGain * draw.squaredNorm();
  double lower = 0;
  double upper = kInfinity;
  bool settled = solve_total(draw, -sum.dot(draw) / sum.squaredNorm());
  for (int turn = 0; settled && turn < 100; ++turn) {
    const Vector v = point();
    const Vector direction = reach();
    const double slope = v.dot(direction);
    const double curvature = direction.squaredNorm();
    const double noise = 1e3 * kEpsilon * (scales_.norm() + origin_.norm());
    if (square(slope) <= negligible * curvature || curvature <= square(noise) ||
        v.squaredNorm() <= negligible || upper - lower <= 1e-9 * lower) {
      return checked_dimension(draw, curvature > square(noise) ? 1 : 0);
    }
    (slope < 0 ? lower : upper) = total_;
    const double next = std::min(total_ - slope / curvature, 16 * total_);
    move_total(next > lower && next < upper ? next : (lower + upper) / 2);
    settled = settle();
  }
  return kUnsettled;
}

// Finds each manifold's worst sample along the draw, and returns their sum.
Vector Cone::find_worst(const Vector& draw) {
  fields_.noalias() = points_ * draw;
  fields_.array() *= signs_.array();
  worst_.assign(levels_.size(), -1);
  for (Index id = 0; id < fields_.size(); ++id) {
    Index& worst = worst_[group(id)];
    worst = worst < 0 || fields_[id] < fields_[worst] ? id : worst;
  }
  Vector sum = Vector::Zero(draw.size());
  for (const Index id : worst_) {
    sum += sample(id);
  }
  return sum;
}

// Sets column_ to a sample less its group's tail, as ActiveSet takes it.
void Cone::form_column(Index id) {
  column_ = sample(id);
  if (const Index tail = set_.tail(group(id)); tail != ActiveSet::kBlank) {
    column_ -= sample(tail);
  }
}

// Sweeps over all the samples, and keeps the most violated ones as rows of shortlist_.
void Cone::choose_candidates() {
  fields_.noalias() = points_ * set_.point();
  fields_.array() *= signs_.array();
  if (soft_) {
    for (Index g = 0; g < levels_.size(); ++g) {
      levels_[g] = fields_[set_.tail(g)];
    }
    fields_ -= levels_(owners_);
  }
  set_.for_each([&](Index, Index id, double) { fields_[id] = margin_; });
  const double noise = 32 * kEpsilon * scales_.dot(set_.point().cwiseAbs() + origin_.cwiseAbs());
  candidates_.clear();
  for (Index id = 0; id < fields_.size(); ++id) {
    if (fields_[id] < margin_ - noise) {
      candidates_.emplace_back(fields_[id], id);
    }
  }
  const Index count = std::min(kCandidates, static_cast<Index>(candidates_.size()));
  std::nth_element(candidates_.begin(), candidates_.begin() + count, candidates_.end());
  candidates_.resize(count);
  for (Index i = 0; i < count; ++i) {
    const Index id = candidates_[i].second;
    if (soft_) {
      form_column(id);
      shortlist_.row(i) = column_;
    } else {
      shortlist_.row(i) = sample(id);
    }
  }
}

// With no margin, v is orthogonal to the face, so a sample in the face's span is violated by
// rounding alone. Inserting it would divide that by a pivot that is rounding too. Sparse features
// make this common: many samples then lie in the span of a face that has not yet met a rare one.
bool Cone::is_spurious(double violation) const {
  if (margin_ != 0 || violation > kDoubtful * scales_.dot(origin_.cwiseAbs())) {
    return false;
  }
  const Vector outside = column_ - set_.basis() * (set_.basis().transpose() * column_);
  const double real = -outside.dot(set_.point());
  return real <= std::max(violation / 2, kSpurious * scales_.dot(set_.point().cwiseAbs()));
}

// Inserts candidates, the worst first. Returns whether the point can still improve.
bool Cone::insert_candidates() {
  auto count = static_cast<Index>(candidates_.size());
  double threshold = 0;
  bool moved = false;
  while (count > 0) {
    fields_.head(count).noalias() = shortlist_.topRows(count) * set_.point();
    Index best = 0;
    const double shortfall = margin_ - fields_.head(count).minCoeff(&best);
    if (!(shortfall > threshold)) {
      break;
    }
    const Index id = candidates_[best].second;
    threshold = moved ? threshold : kStale * shortfall;
    candidates_[best] = candidates_[--count];
    shortlist_.row(best) = shortlist_.row(count);
    form_column(id);
    const double violation = set_.violation(group(id), id, column_);
    if (violation > threshold && !is_spurious(violation)) {
      // Nothing here is unbounded, so a refusal means that v is 0 to rounding.
      if (!set_.insert(group(id), id, column_)) {
        return false;
      }
      moved = true;
    }
    workers_.poll();
  }
  return moved;
}

// Exact arithmetic would end by itself; the bound is against cycling on rounding errors.
bool Cone::settle() {
  for (Index sweep = 0; sweep < 20 * origin_.size() + signs_.size() + 100; ++sweep) {
    if (margin_ <= 0 && set_.point().squaredNorm() <= kGain * origin_.squaredNorm()) {
      return true;
    }
    choose_candidates();
    if (!insert_candidates()) {
      return true;
    }
  }
  return false;
}

}  // namespace softmanifold::analysis
