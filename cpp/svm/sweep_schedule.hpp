// Which of a method's sweeps read the data, and which their rough copy.
//
// Rough sweeps converge to the optimum of a problem whose error is in proportion to how far w has
// moved since the last exact one. So an exact sweep comes when the steps have shrunk to near that
// error, and when it may end the search. Only exact sweeps are certified.
#pragma once

#include "svm/search.hpp"

namespace softmanifold {

class SweepSchedule {
 public:
  explicit SweepSchedule(Search& search) : search_(&search) {}

  // Sweeps, and tells the search. Returns whether it is over. The fields must be as the last call
  // left them, and the pulls those of z.
  bool sweep(Iterate& iterate, const Problem::Visit& update, bool must_be_exact);
  bool was_exact() const { return was_exact_; }

 private:
  bool may_be_rough(const Vector& w) const;

  Search* search_;
  Vector last_w_;
  Vector exact_w_;
  double farthest_ = 0;  // From that.
  double last_gap_ = kInfinity;
  bool nearly_over_ = false;
  bool was_exact_ = true;
};

}  // namespace softmanifold
