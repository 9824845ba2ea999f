#include "analysis/joint.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "analysis/cone.hpp"
#include "linalg/cholesky.hpp"
#include "projection/face.hpp"

namespace softmanifold::analysis {

namespace {

constexpr Index kStripWidth = 192;
// The penalty, over a sample's squared length. The totals miss their constraint by its inverse.
constexpr double kHeavy = 1e5;
constexpr double kJointResolution = 1e-12;
// A sample of length 1 may be violated by this share of the mean field. Any less would chase the
// rounding of float32 data, in which samples that depend on a face seem not to.
constexpr double kViolation = 1e-5;
// Fields on samples of length 1 start as standard normal numbers, and their mean ends near this.
constexpr double kUsualField = 0.1;
// A margin this many times that proves the labels separable, and lies a few steps away.
constexpr double kProofMargin = 100;

template <class Compute>
void for_strips(Index size, Workers& workers, Compute compute) {
  workers.run((size + kStripWidth - 1) / kStripWidth, [&](Index strip, int /*thread*/) {
    compute(strip * kStripWidth, std::min(kStripWidth, size - strip * kStripWidth));
  });
}

void divide_by_totals(VectorRef weights, const std::vector<Index>& owners, Index n_manifolds) {
  Vector totals = Vector::Zero(n_manifolds);
  for (Index id = 0; id < weights.size(); ++id) {
    if (weights[id] > 0) {
      totals[owners[id]] += weights[id];
    }
  }
  for (Index id = 0; id < weights.size(); ++id) {
    weights[id] = weights[id] > 0 ? weights[id] / totals[owners[id]] : 0;
  }
}

}  // namespace

// One thread's part in one call. It works on samples scaled to length 1, which have the same cone.
class JointCones::Solver {
 public:
  Solver(const JointCones& cones, bool soft, Workers& workers)
      : cones_(cones), soft_(soft), workers_(workers), no_offsets_(cones.points_.rows(), 0) {
    if (cones.gram_.size() > 0) {
      projection::Points points;
      points.offsets = &no_offsets_;
      points.column = [this](Index id) { return column(id); };
      points.hidden_dimensions = cones.width() + n_constraints();
      points.resolution = kJointResolution;
      face_.set_points(std::move(points));
    }
  }

  // Each returns the dimension of the face, or NaN, and on success sets the samples' weights. For
  // this one they come in as the samples' products with the draw.
  double solve_on_gram(const Vector& labels, VectorRef weights);
  double solve_on_samples(const Vector& labels, const Vector& draw, VectorRef weights);
  // Goes on from solve_on_gram to a positive margin.
  bool separates();

 private:
  Index n_constraints() const {
    return soft_ ? cones_.n_manifolds_ - 1 : static_cast<Index>(cones_.intercept_);
  }
  // Whether the face spans all the features, so that v = 0.
  bool is_whole() const { return face_.size() >= cones_.width() + n_constraints(); }
  double rounding(double total) const;
  const double* column(Index id);

  const JointCones& cones_;
  bool soft_;
  Workers& workers_;
  Matrix no_offsets_;
  projection::Face face_;
  std::optional<Cone> precise_;
  Vector signs_;    // Each sample's sign, over its length.
  Vector penalty_;  // The penalty's part of rank one, as a vector over the samples.
  // The columns of this draw's matrix that were asked for, and the place of each sample's.
  std::deque<Vector> columns_;
  std::vector<Index> places_;
  Index n_columns_ = 0;
  double tolerance_ = 0;  // Of a field, in this draw.
};

// An intercept's penalty is (Σ y β)². The soft cone's is ‖β‖² − (q·β)², with q along |labels|.
const double* JointCones::Solver::column(Index id) {
  workers_.poll();
  const Index size = signs_.size();
  if (places_[id] < 0) {
    places_[id] = n_columns_++;
    if (n_columns_ > static_cast<Index>(columns_.size())) {
      columns_.emplace_back(Vector::Zero(projection::padded(size)));
    }
    auto entries = columns_[places_[id]].head(size);
    entries = signs_[id] * signs_.cwiseProduct(cones_.gram_.col(id)) +
              (soft_ ? -penalty_[id] : penalty_[id]) * penalty_;
    const double own = cones_.weight_ * cones_.scales_[id];
    for (Index other = 0; soft_ && other < size; ++other) {
      entries[other] +=
          (cones_.owners_[other] == cones_.owners_[id] ? own : 0.0) * cones_.scales_[other];
    }
  }
  return columns_[places_[id]].data();
}

// The error of a field, at this total weight.
double JointCones::Solver::rounding(double total) const {
  const double heaviest =
      cones_.weight_ * cones_.scales_.squaredNorm() / static_cast<double>(signs_.size());
  return kEpsilon * total * (1 + (n_constraints() > 0 ? heaviest : 0));
}

double JointCones::Solver::solve_on_gram(const Vector& labels, VectorRef weights) {
  signs_ = labels(cones_.owners_).cwiseSign().cwiseProduct(cones_.scales_);
  if (soft_) {
    penalty_ = labels(cones_.owners_).cwiseProduct(signs_) / labels.norm();
  } else {
    penalty_ = static_cast<double>(cones_.intercept_) * signs_;
  }
  penalty_ *= std::sqrt(cones_.weight_);
  places_.assign(signs_.size(), -1);
  n_columns_ = 0;

  face_.start(signs_.cwiseProduct(weights), 0);
  tolerance_ = kViolation * kUsualField;
  double total = 0;
  for (bool is_final = false; !is_final;) {
    face_.set_noise(tolerance_, 0);
    total = face_.solve_margin(0).total;
    const double needed = kViolation * face_.fields().mean();
    is_final = total <= 0 || is_whole() || tolerance_ <= needed;
    tolerance_ = is_final ? tolerance_ : needed / 2;
    if (!(face_.is_reliable() && rounding(total) < tolerance_)) {
      return kUnsettled;
    }
  }
  const Index dimension = total > 0 ? std::max<Index>(0, face_.size() - n_constraints()) : 0;
  weights.setZero();
  for (Index place = 0; dimension > 0 && place < face_.size(); ++place) {
    weights[face_.member(place)] = face_.weights()[place] * cones_.scales_[face_.member(place)];
  }
  return static_cast<double>(dimension);
}

bool JointCones::Solver::separates() {
  if (is_whole()) {
    return false;
  }
  const double margin = kProofMargin * tolerance_;
  face_.set_noise(margin / 2, 0);
  const double total = face_.solve_margin(margin).total;
  return face_.is_reliable() && face_.fields().minCoeff() > margin / 4 + rounding(total);
}

double JointCones::Solver::solve_on_samples(const Vector& labels, const Vector& draw,
                                            VectorRef weights) {
  const Index width = soft_ ? cones_.width() : cones_.points_.cols();
  if (!precise_) {
    precise_.emplace(cones_.points_.leftCols(width), cones_.owners_, soft_, workers_);
  }
  Vector whole = Vector::Zero(width);
  whole.head(draw.size()) = draw;
  precise_->set_labels(labels);
  const double found = precise_->project(whole);
  weights.setZero();
  if (!(found > static_cast<double>(width - draw.size()))) {
    return std::isnan(found) ? found : 0;
  }
  precise_->add_weights(weights);
  return found - static_cast<double>(width - draw.size());
}

JointCones::JointCones(const Eigen::Ref<const RowMatrix>& points, std::vector<Index> owners,
                       bool intercept, bool with_gram, Workers& workers)
    : points_(points.data(), points.rows(), points.cols(),
              Eigen::OuterStride<>(points.outerStride())),
      owners_(std::move(owners)),
      n_manifolds_(1 + *std::max_element(owners_.begin(), owners_.end())),
      intercept_(intercept) {
  if (!with_gram) {
    return;
  }
  const Index size = points_.rows();
  gram_.resize(size, size);
  for_strips(size, workers,
             [&](Index start, Index count) { gram_.middleCols(start, count).setZero(); });
  for (Index start = 0; start < width(); start += kPanelWidth) {
    const auto panel = points_.middleCols(start, std::min(kPanelWidth, width() - start));
    add_inner_products(gram_, panel.transpose(), 1, workers);
  }
  for_strips(size, workers, [&](Index start, Index count) {
    for (Index i = 0; i < start + count; ++i) {
      for (Index j = std::max(start, i + 1); j < start + count; ++j) {
        gram_(i, j) = gram_(j, i);
      }
    }
  });
  const double usual = gram_.trace() > 0 ? gram_.diagonal().mean() : 1;
  weight_ = kHeavy * usual;
  scales_ = (gram_.diagonal().array() > 0).select(gram_.diagonal(), usual).cwiseSqrt();
  scales_ = scales_.cwiseInverse();
}

Projections JointCones::project(const Eigen::Ref<const RowMatrix>& labels,
                                const Eigen::Ref<const RowMatrix>& draws, bool soft, bool separate,
                                Workers& workers) const {
  const Index n_draws = draws.rows();
  Projections found{Vector::Constant(n_draws, kUnsettled), RowMatrix(n_draws, points_.rows()),
                    Vector::Zero(n_draws), Vector::Zero(n_draws)};
  for_strips(gram_.rows(), workers, [&](Index start, Index count) {
    found.shares.middleCols(start, count).noalias() =
        draws * points_.block(start, 0, count, width()).transpose();
  });
  std::vector<std::unique_ptr<Solver>> solvers(workers.size());
  workers.run(n_draws, [&](Index row, int thread) {
    if (!solvers[thread]) {
      solvers[thread] = std::make_unique<Solver>(*this, soft, workers);
    }
    Solver& solver = *solvers[thread];
    auto weights = found.shares.row(row).transpose();
    double& dimension = found.dimensions[row];
    if (gram_.size() > 0) {
      dimension = solver.solve_on_gram(labels.row(row), weights);
    }
    if (std::isnan(dimension)) {
      dimension = solver.solve_on_samples(labels.row(row), draws.row(row), weights);
    } else {
      found.used_gram[row] = 1;
      found.separated[row] = static_cast<double>(separate && solver.separates());
    }
    divide_by_totals(weights, owners_, n_manifolds_);
  });
  return found;
}

}  // namespace softmanifold::analysis
