#include "svm/calibration.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/random.hpp"

namespace softmanifold {

namespace {

constexpr Index kFewestSampled = 32;
constexpr Index kMostSampled = 4096;
constexpr Index kSampledOneIn = 64;
constexpr int kMaxCalibrationSteps = 16;
constexpr double kDifference = 0.02;
// The longest Newton step, and the step over which the model is as good as linear.
constexpr double kLongestNewtonStep = 1.5;
constexpr double kLinear = 0.1;
// The most that ln ‖w‖ may move in one sweep. In the trivial phase it would fall for ever.
constexpr double kReach = 2;
// Beyond the soft capacity the growth no longer falls as ‖w‖ rises.
constexpr double kFlattest = -1e-4;
// A growth this far from the sample's, as a logarithm, comes from correlations.
constexpr double kUnexplainedGrowth = 0.7;

Index sampling_stride(Index count) {
  return std::max<Index>(
      1, count / std::clamp<Index>(count / kSampledOneIn, kFewestSampled, kMostSampled));
}

}  // namespace

Calibration::Calibration(const Problem& problem, const Manifolds& manifolds,
                         const DualUpdate& update)
    : problem_(&problem),
      manifolds_(&manifolds),
      update_(&update),
      stride_(sampling_stride(manifolds.count())),
      n_sampled_((manifolds.count() + stride_ - 1) / stride_),
      batch_(&problem.workers()) {
  std::vector<Index> centers;
  Index size = 0;
  for (Index mu = 0; mu < manifolds.count(); mu += stride_) {
    centers.push_back(size);
    size += manifolds.shape(mu).size();
  }
  // Giving the centres and the axes their exact variance, 1/N, removes most of the sample's error.
  const auto draw = [&](Index count, std::size_t stream) -> Vector {
    return draw_noise(count, 0, stream, problem.workers()).cast<double>().normalized() *
           std::sqrt(static_cast<double>(count) / static_cast<double>(manifolds.n_features()));
  };
  const Vector of_centers = draw(n_sampled_, 0);
  const Vector of_axes = draw(size - n_sampled_, 1);
  fields_.resize(size);
  for (Index i = 0; i < n_sampled_; ++i) {
    const Index dim = manifolds.shape(i * stride_).size() - 1;
    fields_[centers[i]] = of_centers[i];
    fields_.segment(centers[i] + 1, dim) = of_axes.segment(centers[i] - i, dim);
  }
}

Calibration::State Calibration::changed(const State& state, const Eigen::Vector3d& change) {
  return {state.norm * std::exp(change[0]), state.k * std::exp(change[0] + change[1]),
          state.b + change[2]};
}

Eigen::Vector3d Calibration::model(const State& state) {
  const bool two_classes = problem_->fit_intercept();
  const double positive = two_classes ? (1 + problem_->y().mean()) / 2 : 1;
  double trace = 0;
  double growth = 0;
  Eigen::Vector2d totals = Eigen::Vector2d::Zero();
  for (Index mu = 0, start = 0; mu < manifolds_->count(); mu += stride_, start += p_.size()) {
    const Shape& shape = manifolds_->shape(mu);
    const double variance = manifolds_->row_variances()[mu];
    p_ = state.norm * std::sqrt(variance) * fields_.segment(start, shape.size());
    for (int label = two_classes ? 0 : 1; label < 2; ++label) {
      const Hinge hinge = update_->hinge(mu, state.k, 2 * label - 1, state.b);
      const double weight = (label == 1 ? positive : 1 - positive) / variance;
      const auto add = [&, label, weight](const Vector& p, const Vector& step,
                                          const Projection& projection) {
        totals[label] += weight * projection.total;
        // By Stein's lemma. The trace itself jumps where a manifold changes regime.
        trace -= weight * p.dot(step);
        growth += weight * step.squaredNorm();
      };
      for (int mirror = 0; mirror < 2; ++mirror, p_ *= -1) {
        batch_.project(shape, p_, hinge, add);
      }
    }
    if (mu % (kFewestSampled * stride_) == 0) {
      problem_->workers().poll();
    }
  }
  batch_.finish();
  const double factor = static_cast<double>(manifolds_->count()) /
                        (2 * static_cast<double>(n_sampled_) * square(state.norm));
  return {std::log(state.k + factor * trace), std::log(factor * growth) / 2,
          two_classes ? std::log(totals[1] / totals[0]) : 0};
}

// k and b follow ‖w‖, so that they suit it even where it cannot go as far as it should.
Eigen::Vector3d Calibration::newton_step(const Eigen::Vector3d& residuals, double moved) const {
  const Eigen::Matrix3d& j = jacobian_;
  const Eigen::Matrix2d inverse = Eigen::Matrix2d{{j(0, 1), j(0, 2)}, {j(2, 1), j(2, 2)}}.inverse();
  const Eigen::Vector2d offset = -inverse * Eigen::Vector2d(residuals[0], residuals[2]);
  const Eigen::Vector2d per_norm = -inverse * Eigen::Vector2d(j(0, 0), j(2, 0));
  const Eigen::Vector2d effect(j(1, 1), j(1, 2));
  const double slope = std::min(j(1, 0) + effect.dot(per_norm), kFlattest);
  const double wanted = -(residuals[1] + effect.dot(offset)) / slope;
  const bool far = offset.lpNorm<Eigen::Infinity>() > kLongestNewtonStep;
  const double length = far ? 0 : std::clamp(wanted, -kReach - moved, kReach - moved);
  Eigen::Vector3d step;
  step << length, offset + per_norm * length;
  return step / std::max(1.0, step.lpNorm<Eigen::Infinity>() / kLongestNewtonStep);
}

std::optional<Calibration::State> Calibration::solve(State state, Eigen::Vector3d values,
                                                     const Eigen::Vector3d& bias) {
  double moved = 0;
  for (int attempt = 0; attempt < kMaxCalibrationSteps; ++attempt) {
    for (int i = 0; i < (problem_->fit_intercept() ? 3 : 2); ++i) {
      jacobian_.col(i) =
          (model(changed(state, kDifference * Eigen::Vector3d::Unit(i))) - values) / kDifference;
    }
    const Eigen::Vector3d step = newton_step(values + bias, moved);
    if (!jacobian_.allFinite() || !step.allFinite()) {
      break;
    }
    state = changed(state, step);
    moved += step[0];
    if (step.lpNorm<Eigen::Infinity>() < kLinear) {
      settled_ = true;
      return state;
    }
    values = model(state);
  }
  return std::nullopt;
}

std::optional<Calibration::State> Calibration::guess(const State& start) {
  return solve(start, model(start), Eigen::Vector3d::Zero());
}

std::optional<Calibration::State> Calibration::correct(const State& state,
                                                       const Eigen::Vector3d& residuals) {
  if (settled_) {
    const Eigen::Vector3d step = newton_step(residuals, 0);
    if (step.allFinite() && step.lpNorm<Eigen::Infinity>() < kLinear) {
      return changed(state, step);
    }
  }
  settled_ = false;
  const Eigen::Vector3d values = model(state);
  const Eigen::Vector3d bias = residuals - values;
  if (!bias.allFinite() || std::abs(bias[1]) > kUnexplainedGrowth) {
    return std::nullopt;
  }
  return solve(state, values, bias);
}

}  // namespace softmanifold
