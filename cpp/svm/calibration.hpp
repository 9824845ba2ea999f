// The numbers of message passing that settle slowly by themselves: ‖w‖, k and b.
//
// At a fixed point k + Σ trace/N = 1, a sweep leaves ‖w‖ as it was, and the classes have equal
// weight. Near a capacity those equations are almost degenerate, and iterating them takes hundreds
// of sweeps. But they are the mean-field equations, averages over Gaussian cavity fields, so a
// small sample of such fields tells how they respond without reading the data. This solves them on
// that sample, shifted to agree with what the last sweep measured.
#pragma once

#include <optional>

#include "svm/dual_update.hpp"

namespace softmanifold {

class Calibration {
 public:
  struct State {
    double norm;  // Of w.
    double k;
    double b;
  };

  Calibration(const Problem& problem, const Manifolds& manifolds, const DualUpdate& update);

  // The sample's own solution, as far as it is within reach.
  std::optional<State> guess(const State& start);
  // The residuals are ln(k + Σ trace/N), ln(the growth of ‖w‖) and ln(the ratio of the classes'
  // weights). Returns the state that should clear them, or nothing if the data do not behave like
  // independent ones.
  std::optional<State> correct(const State& state, const Eigen::Vector3d& residuals);

 private:
  // A change is one of ln ‖w‖, ln(k/‖w‖) and b.
  static State changed(const State& state, const Eigen::Vector3d& change);
  // The sample's residuals.
  Eigen::Vector3d model(const State& state);
  // A Newton step, after ln ‖w‖ has already moved so far.
  Eigen::Vector3d newton_step(const Eigen::Vector3d& residuals, double moved) const;
  // Solves model + bias = 0, from a state where the model has these values.
  std::optional<State> solve(State state, Eigen::Vector3d values, const Eigen::Vector3d& bias);

  const Problem* problem_;
  const Manifolds* manifolds_;
  const DualUpdate* update_;
  Index stride_;
  Index n_sampled_;
  Vector fields_;  // Of every stride-th manifold in turn, for ‖w‖ = 1 and rows of norm 1.
  Eigen::Matrix3d jacobian_ = Eigen::Matrix3d::Identity();
  bool settled_ = false;  // Whether the Jacobian was taken near the solution.
  Vector p_;
  Batch batch_;
};

}  // namespace softmanifold
