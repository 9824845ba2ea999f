#include "theory/population.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "theory/projections.hpp"

namespace softmanifold::theory {

namespace {

constexpr Index kAllPairs = std::numeric_limits<Index>::max();
// Slopes from this many pairs per replicate are good to a few percent, which is all Newton needs.
constexpr Index kRoughPairs = 32;
constexpr double kDifference = 1e-5;

}  // namespace

void Population::add_sphere(double weight, double norm, double radius, double dim) {
  exact_.push_back({weight, norm, SphereAverages(radius, dim)});
  pointlike_ = pointlike_ && radius == 0;
}

void Population::add_sampled(double weight, double norm, std::shared_ptr<const Shape> shape,
                             const double* draws, Index n_rows) {
  extent_ = std::max(extent_, shape->extents().maxCoeff());
  sampled_.push_back({weight, norm, std::move(shape), draws, n_rows / n_replicates_});
  pointlike_ = false;
}

Averages Population::exact_averages(const Coupling& coupling) const {
  Averages total;
  for (const Exact& member : exact_) {
    const Coupling own = coupling.for_norm(member.norm);
    const Averages averages = member.sphere.averages(own);
    // The chain rule through Coupling::for_norm.
    const double squared = square(member.norm);
    const double scale = 1 / (coupling.complement() + coupling.gamma() * squared);
    const auto add = [&](const Sloped& term, Sloped& sum) {
      sum.value += member.weight * term.value;
      sum.by_drive += member.weight * scale * member.norm * term.by_drive;
      sum.by_gamma += member.weight * scale *
                      (scale * squared * term.by_gamma + own.drive * (1 - squared) * term.by_drive);
    };
    add(averages.displacement, total.displacement);
    add(averages.overlap, total.overlap);
  }
  return total;
}

Matrix Population::sample(const Coupling& coupling, Index n_pairs, Workers& workers) const {
  Matrix sums = Matrix::Zero(n_replicates_, 2);
  Matrix terms;
  for (const Sampled& member : sampled_) {
    const Index count = std::min(n_pairs, member.n_pairs);
    const Eigen::Map<const RowMatrix> all(member.draws, n_replicates_ * member.n_pairs,
                                          member.shape->size());
    RowMatrix some(count < member.n_pairs ? n_replicates_ * count : 0, all.cols());
    for (Index row = 0; row < some.rows(); ++row) {
      some.row(row) = all.row(row / count * member.n_pairs + row % count);
    }
    using Rows = Eigen::Ref<const RowMatrix>;
    // A column for each pair keeps the order of the sum fixed.
    terms.setZero(2, count * n_replicates_);
    project_all(*member.shape, some.rows() > 0 ? Rows(some) : Rows(all), true,
                coupling.for_norm(member.norm), workers, [&](const Projected& solved) {
                  terms(0, solved.row) += solved.step.squaredNorm();
                  terms(1, solved.row) += solved.step.dot(solved.draw + solved.step);
                });
    const double share = member.weight / static_cast<double>(2 * count);
    for (Index replicate = 0; replicate < n_replicates_; ++replicate) {
      sums.row(replicate) += share * terms.middleCols(replicate * count, count).rowwise().sum();
    }
  }
  return sums;
}

Measurement Population::measure(const Coupling& coupling, Slopes slopes, Workers& workers) const {
  Measurement result{exact_averages(coupling), {}, {}};
  Sloped& displacement = result.averages.displacement;
  Sloped& overlap = result.averages.overlap;
  const Matrix all = sample(coupling, kAllPairs, workers);
  result.displacements = displacement.value + all.col(0).array();
  result.overlaps = overlap.value + all.col(1).array();
  displacement.value += all.col(0).mean();
  overlap.value += all.col(1).mean();
  if (slopes == Slopes::kNone || !is_sampled()) {
    return result;
  }

  const bool partial = slopes == Slopes::kRough && sampled_.front().n_pairs > kRoughPairs;
  const Index n_pairs = partial ? kRoughPairs : kAllPairs;
  const Matrix base = partial ? sample(coupling, n_pairs, workers) : all;
  const auto add_slope = [&](const Coupling& moved, double distance, double Sloped::* slope) {
    const Matrix change = sample(moved, n_pairs, workers) - base;
    displacement.*slope += change.col(0).mean() / distance;
    overlap.*slope += change.col(1).mean() / distance;
  };
  // The dual weight is about drive - γt₀, which sets the scale of a small change in either.
  const double gamma = coupling.gamma();
  const double scale = kDifference * std::max(coupling.drive, gamma);
  add_slope({coupling.drive + scale, coupling.ck}, scale, &Sloped::by_drive);
  if (coupling.ck > 0 && std::isfinite(coupling.ck)) {
    const double size = std::max(kDifference * gamma, std::min(scale, kDifference) / extent_);
    const double shift = gamma > 0.5 ? -size : size;
    add_slope({coupling.drive, (gamma + shift) / (coupling.complement() - shift)}, shift,
              &Sloped::by_gamma);
  }
  return result;
}

}  // namespace softmanifold::theory
