#include "theory/population.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "shapes/draws.hpp"

namespace softmanifold::theory {

namespace {

constexpr Index kAllPairs = std::numeric_limits<Index>::max();
// Slopes from this many pairs per replicate are good to a few percent, which is all Newton needs.
constexpr Index kRoughPairs = 32;
constexpr double kDifference = 1e-5;
// The intercept's last step is at most this, relative, whatever the tolerance of the rest.
constexpr double kLoosestBalance = 1e-3;

// A dual weight's share of the balance. In the units of the features it is λ over the norm.
double lever(const Population::Share& share) {
  return (share.side == Side::kRare ? -1 : 1) / share.norm;
}

}  // namespace

// The sums at one coupling, and their slopes by finite differences.
class Population::Probe {
 public:
  Probe(const Population& population, const Coupling& coupling, Slopes slopes, Workers& workers)
      : population_(population), coupling_(coupling), workers_(workers) {
    if (slopes != Slopes::kExact && population.is_sampled() &&
        population.sampled_.front().n_pairs > kRoughPairs) {
      n_pairs_ = kRoughPairs;
    }
  }

  const Sums& sums() const { return sums_; }
  double common() const { return common_; }

  void move(double common) {
    common_ = common;
    sums_ = population_.sum(coupling_, common, kAllPairs, workers_);
    base_ = n_pairs_ == kAllPairs ? sums_ : Sums();
  }

  Eigen::RowVector3d slope(const Coupling& moved, double common, double distance) {
    if (base_.size() == 0) {
      base_ = population_.sum(coupling_, common_, n_pairs_, workers_);
    }
    return (population_.sum(moved, common, n_pairs_, workers_) - base_).colwise().mean() / distance;
  }

  // Moves to where the classes balance, by Newton's method within a bracket, all but the last step.
  // Returns the slopes by `common` there, over that of the balance: NaN if it fails.
  Eigen::RowVector3d balance(double common, double tolerance) {
    const bool squared = population_.loss_ == Loss::kSquared;
    double lower = -kInfinity;
    double upper = kInfinity;
    double reach = std::abs(coupling_.drive);
    for (int iteration = 0; iteration < 200; ++iteration) {
      move(common);
      const double excess = sums_.col(2).mean();
      const double scale = std::max(squared ? coupling_.gamma() : 1, std::abs(common));
      const double distance = kDifference * scale;
      const Eigen::RowVector3d slopes = slope(coupling_, common + distance, distance);
      (excess > 0 ? upper : lower) = common;
      const double step = slopes[2] > 0 ? -excess / slopes[2] : std::copysign(kInfinity, -excess);
      if (std::abs(step) <= tolerance * scale) {
        return Eigen::RowVector3d(slopes[0], slopes[1], 1) / slopes[2];
      }
      if (excess == 0 || upper - lower <= tolerance * scale) {
        return Eigen::RowVector3d::Zero();
      }
      reach = std::max(reach, scale);
      common += std::clamp(step, -reach, reach);
      reach *= std::abs(step) > reach ? 4 : 1;
      // A slope from part of the draws may be too shallow, and send the steps back and forth.
      const bool bracketed = std::isfinite(upper - lower);
      if (bracketed && (!(common > lower && common < upper) || iteration % 4 == 3)) {
        common = (lower + upper) / 2;
      }
    }
    return Eigen::RowVector3d::Constant(std::numeric_limits<double>::quiet_NaN());
  }

 private:
  const Population& population_;
  Coupling coupling_;
  Workers& workers_;
  Index n_pairs_ = kAllPairs;  // For slopes.
  double common_ = 0;
  Sums sums_;
  Sums base_;  // From n_pairs_; empty until it is needed.
};

void Population::enrol(const Share& share, bool pointlike) {
  rare_ += share.side == Side::kRare ? share.weight : 0;
  pointlike_ = pointlike_ && pointlike;
}

void Population::add_sphere(const Share& share, double radius, double dim) {
  enrol(share, radius == 0);
  exact_.push_back({share, SphereAverages(radius, dim)});
}

void Population::add_sampled(const Share& share, std::shared_ptr<const Shape> shape,
                             const double* draws, Index n_rows) {
  enrol(share, !shape->shares_slack());
  extent_ = std::max(extent_, shape->extents().maxCoeff());
  sampled_.push_back({share, std::move(shape), draws, n_rows / n_replicates_});
}

// The paper's own problem has its slopes in closed form, at a third of the cost of differences.
Averages Population::sloped_spheres(const Coupling& coupling) const {
  Averages total;
  for (const Exact& member : exact_) {
    const Share& share = member.share;
    const Felt own{coupling.for_norm(share.norm)};
    const Averages averages = member.sphere.moments(own).averages;
    // The chain rule through Coupling::for_norm.
    const double squared = square(share.norm);
    const double scale = 1 / (coupling.complement() + coupling.gamma() * squared);
    const auto add = [&](const Sloped& term, Sloped& sum) {
      sum.value += share.weight * term.value;
      sum.by_drive += share.weight * scale * share.norm * term.by_drive;
      sum.by_gamma += share.weight * scale *
                      (scale * squared * term.by_gamma + own.drive * (1 - squared) * term.by_drive);
    };
    add(averages.displacement, total.displacement);
    add(averages.overlap, total.overlap);
  }
  return total;
}

Population::Sums Population::sum(const Coupling& coupling, double common, Index n_pairs,
                                 Workers& workers) const {
  const auto felt = [&](const Share& share) {
    return feel(coupling, common, loss_, share.side, share.norm);
  };
  Sums sums = Sums::Zero(n_replicates_, 3);
  for (const auto& [share, sphere] : exact_) {
    const auto [averages, dual] = sphere.moments(felt(share));
    sums.rowwise() +=
        share.weight * Eigen::RowVector3d(averages.displacement.value, averages.overlap.value,
                                          lever(share) * dual);
  }
  Eigen::Matrix3Xd terms;
  for (const Sampled& member : sampled_) {
    const Index count = std::min(n_pairs, member.n_pairs);
    const Eigen::Map<const RowMatrix> all(member.draws, n_replicates_ * member.n_pairs,
                                          member.shape->size());
    RowMatrix some(count < member.n_pairs ? n_replicates_ * count : 0, all.cols());
    for (Index row = 0; row < some.rows(); ++row) {
      some.row(row) = all.row(row / count * member.n_pairs + row % count);
    }
    // A column for each pair keeps the order of the sum fixed.
    terms.setZero(3, count * n_replicates_);
    const auto add = [&](const Projected& solved) {
      terms(0, solved.row) += solved.step.squaredNorm();
      terms(1, solved.row) += solved.step.dot(solved.draw + solved.step);
      terms(2, solved.row) += solved.step[0];
    };
    using Rows = Eigen::Ref<const RowMatrix>;
    member.shape->project_draws({some.rows() > 0 ? Rows(some) : Rows(all), true, false,
                                 felt(member.share).hinge(), workers, add});
    terms.row(2) *= lever(member.share);
    const double weight = member.share.weight / static_cast<double>(2 * count);
    for (Index replicate = 0; replicate < n_replicates_; ++replicate) {
      sums.row(replicate) += weight * terms.middleCols(replicate * count, count).rowwise().sum();
    }
  }
  return sums;
}

double Population::first_common(const Coupling& coupling, const Measurement& last) const {
  const bool squared = loss_ == Loss::kSquared;
  if (std::isnan(last.common.value) || (squared && coupling.ck == 0)) {
    // At w = 0 the squared loss has 1 − yb = 2f for the common class, if the rare one's share is f.
    return squared ? 2 * rare_ * coupling.drive : 0;
  }
  const double guess = last.common.value +
                       last.common.by_drive * (coupling.drive - last.coupling.drive) +
                       last.common.by_gamma * (coupling.gamma() - last.coupling.gamma());
  return std::min(guess, plain_drive(coupling, loss_));
}

void Population::measure(const Coupling& coupling, Slopes slopes, double tolerance,
                         Measurement& last, Workers& workers) const {
  Probe probe(*this, coupling, slopes, workers);
  // How the two averages and `common` answer an excess in the balance.
  Eigen::RowVector3d answer = Eigen::RowVector3d::Zero();
  if (rare_ > 0) {
    answer = probe.balance(first_common(coupling, last), std::min(tolerance, kLoosestBalance));
  } else {
    probe.move(std::numeric_limits<double>::quiet_NaN());
  }
  const Sums& sums = probe.sums();
  last.coupling = coupling;
  last.displacements = sums.col(0) - answer[0] * sums.col(2);
  last.overlaps = sums.col(1) - answer[1] * sums.col(2);
  last.commons = probe.common() - answer[2] * sums.col(2).array();
  last.averages = {{last.displacements.mean()}, {last.overlaps.mean()}};
  last.common = {last.commons.mean()};
  if (slopes == Slopes::kNone) {
    return;
  }

  const auto set_slopes = [&](const Coupling& moved, double distance, double Sloped::* slope) {
    const Eigen::RowVector3d change = probe.slope(moved, probe.common(), distance);
    last.averages.displacement.*slope = change[0] - answer[0] * change[2];
    last.averages.overlap.*slope = change[1] - answer[1] * change[2];
    last.common.*slope = -answer[2] * change[2];
  };
  // The dual weight is about drive - γt₀, which sets the scale of a small change in either. A cap
  // goes with the drive, and with 1/(1 − γ).
  const double gamma = coupling.gamma();
  const bool capped = loss_ == Loss::kLinear && std::isfinite(coupling.ck);
  const double scale = kDifference * std::max(coupling.drive, capped ? 0 : gamma);
  set_slopes({coupling.drive + scale, coupling.ck}, scale, &Sloped::by_drive);
  if (coupling.ck > 0 && std::isfinite(coupling.ck)) {
    const double wide = std::min(scale, kDifference) / std::max(extent_, 1.0);
    const double size =
        capped ? kDifference * gamma * coupling.complement() : std::max(kDifference * gamma, wide);
    const double shift = gamma > 0.5 ? -size : size;
    set_slopes({coupling.drive, (gamma + shift) / (coupling.complement() - shift)}, shift,
               &Sloped::by_gamma);
  }
}

Equations Population::equations(double tolerance, Measurement& last, Workers& workers) const {
  // The linear loss lets a rare class of points, too, hide among the common ones.
  const bool pointlike = pointlike_ && (loss_ == Loss::kSquared || rare_ == 0);
  if (!is_sampled() && loss_ == Loss::kSquared && rare_ == 0) {
    return {[this](const Coupling& coupling, Slopes) { return sloped_spheres(coupling); },
            tolerance, pointlike};
  }
  const auto averages = [this, tolerance, &last, &workers](const Coupling& at, Slopes slopes) {
    workers.poll();
    measure(at, slopes, tolerance, last, workers);
    return last.averages;
  };
  return {averages, tolerance, pointlike};
}

Capacities Population::capacities(double guess, double tolerance, Measurement& last,
                                  Workers& workers) const {
  Capacities found = find_capacities(equations(tolerance, last, workers), guess);
  found.common = last.common.value;
  return found;
}

Saddle Population::solve(const Capacities& capacities, double alpha, double c,
                         const Coupling& guess, double tolerance, Measurement& last,
                         Workers& workers) const {
  Saddle found = find_saddle(equations(tolerance, last, workers), capacities, alpha, c, guess);
  found.common = capacities.common;
  if (rare_ > 0 && found.coupling.ck > 0) {
    // Newton's last step came after its last measurement.
    measure(found.coupling, Slopes::kRough, tolerance, last, workers);
    found.common = last.common.value;
    found.converged = found.converged && std::isfinite(found.common);
  }
  return found;
}

}  // namespace softmanifold::theory
