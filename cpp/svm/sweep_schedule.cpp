#include "svm/sweep_schedule.hpp"

#include <algorithm>

namespace softmanifold {

namespace {

// Some tens of times the copy's relative error.
constexpr double kShortestRoughStep = 5e-4;

}  // namespace

bool SweepSchedule::may_be_rough(const Vector& w) const {
  // Whether w ≠ 0 can be settled by any sweep, so each must be exact.
  return search_->goal().question != Question::kNonzero && last_w_.size() > 0 && !nearly_over_ &&
         search_->limits().n_iter > 1 && (w - last_w_).norm() > kShortestRoughStep * farthest_ &&
         search_->make_rough_copy();
}

bool SweepSchedule::sweep(Iterate& iterate, const Problem::Visit& update, bool must_be_exact) {
  if (last_w_.size() > 0) {
    farthest_ = std::max(farthest_, (iterate.w - exact_w_).norm());
  }
  was_exact_ = must_be_exact || !may_be_rough(iterate.w);
  if (!was_exact_) {
    search_->problem().sweep_roughly(iterate, iterate.w - last_w_, update);
    nearly_over_ = search_->estimate(iterate);
  } else {
    search_->problem().sweep(iterate, update);
    search_->submit(iterate);
    exact_w_ = iterate.w;
    farthest_ = 0;
    nearly_over_ = false;
  }
  // An exact sweep that comes too early costs more than a rough one too many.
  const double gap = search_->latest().gap;
  const double next_gap = gap * std::min(1.0, 2 * gap / last_gap_);
  nearly_over_ = nearly_over_ || (last_gap_ < kInfinity && next_gap < search_->target_gap());
  last_gap_ = gap;
  last_w_ = iterate.w;
  return search_->over();
}

}  // namespace softmanifold
