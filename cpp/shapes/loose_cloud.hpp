#pragma once

#include "shapes/cloud.hpp"

namespace softmanifold {

// A cloud under point slack, for the theory: each point pays the hinge on its own. Its projection
// is non-negative least squares on G + softness·I, where a Cloud has G + softness·11ᵀ, and a cap
// bounds each point's weight instead of their total.
class LooseCloud final : public Cloud {
 public:
  using Cloud::Cloud;

  bool shares_slack() const override { return false; }
  void project_draws(const Draws& draws) const override;

 private:
  void solve(const ConstVectorRef& p, const Hinge& hinge, Scratch& scratch) const override;
  void start(const ConstVectorRef& p, const Hinge& hinge, Scratch& scratch) const;
};

}  // namespace softmanifold
