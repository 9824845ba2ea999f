#include "svm/manifolds.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace softmanifold {

namespace {

// A chunk repays waking a thread, and outweighs the partial sums that it needs.
constexpr Index kChunkEntries = 1U << 18U;
constexpr Index kChunkRows = 128;
constexpr Index kMaxChunks = 128;
// A batch of this many manifolds repays the call that asks their shape.
constexpr Index kFewestAsked = 256;

constexpr double kSmallestLength = 1e-30;
constexpr double kLargestLength = 1e30;
constexpr double kLargeMean = 4;
constexpr double kNearlyConstant = 0.9;
// Wide enough for an oracle that computes in float32.
constexpr double kOracleTolerance = 1e-5;

}  // namespace

double Manifolds::typical_length() const {
  const double length = std::sqrt(lengths_.squaredNorm() / static_cast<double>(count()));
  return length > 0 ? length : 1;
}

void Manifolds::check_range() const {
  const double peak = feature_scales_.maxCoeff();
  if (!lengths_.allFinite() || peak > kLargestLength || (peak > 0 && peak < kSmallestLength)) {
    std::ostringstream message;
    message << "manifolds must be finite, with their largest entry between " << kSmallestLength
            << " and " << kLargestLength << " in magnitude, got " << peak << "; rescale them";
    throw std::invalid_argument(message.str());
  }
}

Manifolds::Manifolds(std::vector<const Shape*> shapes, Index total_rows, Index work_per_row)
    : shapes_(std::move(shapes)) {
  offsets_.reserve(shapes_.size() + 1);
  const Index rows_per_chunk =
      std::max({kChunkEntries / work_per_row, kChunkRows, total_rows / kMaxChunks});
  if (std::any_of(shapes_.begin(), shapes_.end(), std::mem_fn(&Shape::is_asked))) {
    answers_.setZero(total_rows);
    const auto is_rough = [](const Shape* shape) {
      return shape->is_asked() && shape->is_curved();
    };
    projection_error_ =
        std::any_of(shapes_.begin(), shapes_.end(), is_rough) ? std::sqrt(kEpsilon) : kEpsilon;
  }
  const Index fewest = are_asked() ? kFewestAsked : 0;
  for (const Shape* shape : shapes_) {
    if (n_rows() - offsets_[chunk_starts_.back()] >= rows_per_chunk &&
        count() - chunk_starts_.back() >= fewest) {
      chunk_starts_.push_back(count());
    }
    offsets_.push_back(n_rows() + shape->size());
  }
  chunk_starts_.push_back(count());
  if (n_rows() != total_rows) {
    throw std::invalid_argument("manifolds has rows that do not match its shapes");
  }
}

void Manifolds::find_lowest(Index first, Index end, const Vector& fields, Vector& lowest) {
  for (Index mu = first, next = first + 1; mu < end; mu = next++) {
    if (!shape(mu).is_asked()) {
      lowest[mu] = shape(mu).lowest_field(block(fields, mu));
      continue;
    }
    while (next < end && shapes_[next] == shapes_[mu]) {
      ++next;
    }
    const Eigen::Map<const RowMatrix> v(&fields[offsets_[mu]], next - mu, shape(mu).size());
    Eigen::Map<RowMatrix> points(&answers_[offsets_[mu]], v.rows(), v.cols());
    points = shape(mu).worst_rows(v);
    lowest.segment(mu, v.rows()) = points.cwiseProduct(v).rowwise().sum();
  }
}

void Manifolds::worst_points(Index mu, const ConstVectorRef& v, Index count, double ceiling,
                             std::vector<Cut>& cuts) {
  if (shape(mu).is_asked()) {
    cuts.push_back({0, block(answers_, mu)});
  } else {
    shape(mu).worst_points(v, count, ceiling, cuts);
  }
}

double Manifolds::excess(Index mu, const ConstVectorRef& z, double /*total*/,
                         const ConstVectorRef& v) const {
  return shape(mu).is_asked() ? (z - z[0] * block(answers_, mu)).dot(v) : shape(mu).excess(z, v);
}

StoredManifolds::StoredManifolds(std::vector<Row> rows, std::vector<const Shape*> shapes,
                                 Index n_features, Workers& workers)
    : Manifolds(std::move(shapes), static_cast<Index>(rows.size()), n_features) {
  rows_ = std::move(rows);
  feature_scales_.resize(n_features);
  measure(workers);
}

void StoredManifolds::check() const {
  check_range();
  if (feature_scales_.maxCoeff() == 0) {
    throw std::invalid_argument(
        "manifolds holds data that are all zero, so there is nothing to classify");
  }
}

void StoredManifolds::measure(Workers& workers) {
  lengths_.setZero(count());
  row_variances_.setZero(count());
  Matrix peaks = Matrix::Zero(n_features(), n_chunks());
  workers.run(n_chunks(), [&](Index chunk, int /*thread*/) {
    for (Index mu = chunk_start(chunk); mu < chunk_start(chunk + 1); ++mu) {
      const Vector& extents = shape(mu).extents();
      for (Index i = 0; i < extents.size(); ++i) {
        const double squared =
            measure_row(rows_[offsets_[mu] + i], extents[i], peaks.col(chunk), origin_.data());
        lengths_[mu] = std::isfinite(squared)
                           ? std::max(lengths_[mu], extents[i] * std::sqrt(squared))
                           : kInfinity;
        row_variances_[mu] += squared / static_cast<double>(extents.size());
      }
    }
  });
  feature_scales_ = peaks.rowwise().maxCoeff();
  row_variances_ = (row_variances_.array() > 0).select(row_variances_, square(typical_length()));
}

// Taken about the first point, so that a constant feature's mean is that constant exactly.
Vector StoredManifolds::mean_point(Workers& workers) const {
  Vector first(n_features());
  copy_row(0, 0, first);
  Matrix sums = Matrix::Zero(n_features(), n_chunks());
  workers.run(n_chunks(), [&](Index chunk, int /*thread*/) {
    std::vector<Row> leading;
    for (Index mu = chunk_start(chunk); mu < chunk_start(chunk + 1); ++mu) {
      leading.push_back({rows_[offsets_[mu]].entries, rows_[offsets_[mu]].format, true});
    }
    accumulate_rows(leading.data(), Vector::Ones(static_cast<Index>(leading.size())), 1,
                    sums.col(chunk), first.data());
  });
  return first + sums.rowwise().sum() / static_cast<double>(count());
}

void StoredManifolds::center(Workers& workers) {
  Vector mean = mean_point(workers);
  // The mean of independent points has P‖mean‖² near their variance.
  const bool stands_out =
      static_cast<double>(count()) * mean.squaredNorm() > kLargeMean * row_variances_.mean() ||
      (mean.array().abs() > kNearlyConstant * feature_scales_.array()).any();
  // A mean that a few long manifolds have made would take the digits of the others.
  const bool shared = 2 * (4 * lengths_.array() >= mean.norm()).count() > count();
  if (!stands_out || !shared) {
    return;
  }
  origin_ = std::move(mean);
  for (Index mu = 0; mu < count(); ++mu) {
    for (Index i = 0; i < shape(mu).n_shifted(); ++i) {
      rows_[offsets_[mu] + i].shifted = true;
    }
  }
  measure(workers);
}

void StoredManifolds::multiply(Index first, const Vector& w, VectorRef products) const {
  multiply_rows(&rows_[first], w, products, origin_.data());
}

void StoredManifolds::accumulate(Index first, const ConstVectorRef& coefficients, double factor,
                                 VectorRef sum) const {
  accumulate_rows(&rows_[first], coefficients, factor, sum, origin_.data());
}

OracleManifolds::OracleManifolds(WorstPoint worst_point, Index count, Index n_features)
    : worst_point_(std::move(worst_point)), last_answers_(n_features, count) {
  chunk_starts_.push_back(count);
  feature_scales_.setZero(n_features);
  lengths_.setZero(count);
  for (Index mu = 0; mu < count; ++mu) {
    offsets_.push_back(n_rows() + n_features);
    remember(mu, worst_point_(mu, -Vector::Ones(n_features)));
  }
  check_range();
}

void OracleManifolds::multiply(Index /*first*/, const Vector& w, VectorRef products) const {
  products = w.replicate(products.size() / w.size(), 1);
}

void OracleManifolds::accumulate(Index /*first*/, const ConstVectorRef& coefficients, double factor,
                                 VectorRef sum) const {
  for (Index start = 0; start < coefficients.size(); start += sum.size()) {
    sum += factor * coefficients.segment(start, sum.size());
  }
}

void OracleManifolds::worst_points(Index mu, const ConstVectorRef& v, Index /*count*/,
                                   double /*ceiling*/, std::vector<Cut>& cuts) {
  Vector point = worst_point_(mu, v);
  const double field = v.dot(point);
  const double known = v.dot(last_answers_.col(mu));
  if (field - known > kOracleTolerance * v.norm() * std::max(lengths_[mu], point.norm())) {
    std::ostringstream message;
    message << "the oracle's worst_point(" << mu << ", u) must minimise u @ x, but it returned a "
            << "point with u @ x = " << field << " where its previous answer has " << known;
    throw std::invalid_argument(message.str());
  }
  remember(mu, point);
  if (!(lengths_[mu] <= kLargestLength)) {
    check_range();
  }
  cuts.push_back({0, std::move(point)});
}

double OracleManifolds::excess(Index mu, const ConstVectorRef& z, double total,
                               const ConstVectorRef& v) const {
  return (z - total * last_answers_.col(mu)).dot(v);
}

void OracleManifolds::remember(Index mu, const Vector& point) {
  last_answers_.col(mu) = point;
  feature_scales_ = feature_scales_.cwiseMax(point.cwiseAbs());
  lengths_[mu] = std::max(lengths_[mu], point.norm());
}

}  // namespace softmanifold
