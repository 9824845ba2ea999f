#include "linalg/lazy_gaussian.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "linalg/rows.hpp"
#include "runtime/random.hpp"

namespace softmanifold {

namespace {

// A strip of every stored vector stays in cache while it is used twice.
constexpr Index kStrip = 2048;
// The entries of one task.
constexpr Index kChunk = 16 * kStrip;
// A remainder this small, relative to the vector, is the rounding error of its expansion.
constexpr double kNegligible = 8 * kEpsilon;
// A step is stored once no basis vector is a combination of steps with coefficients longer than
// this. Its square multiplies the rounding error of a product.
constexpr double kLargestCondition = 16;
constexpr int kMaxPasses = 6;
constexpr Index kSampledPerStep = 16;

Index n_chunks(Index size) { return (size + kChunk - 1) / kChunk; }

template <class Stored>
std::vector<Row> strips_at(const std::vector<Stored>& vectors, Index start) {
  std::vector<Row> rows;
  rows.reserve(vectors.size());
  for (const Stored& vector : vectors) {
    rows.push_back(row_of(vector.data() + start));
  }
  return rows;
}

// Adds up what `visit` writes for each strip, in an order that does not depend on the threads.
Vector sum_over_strips(Index size, Index n_sums, Workers& workers,
                       const std::function<void(Index start, Index width, Vector& sums)>& visit) {
  Matrix partial = Matrix::Zero(n_sums, n_chunks(size));
  workers.run(n_chunks(size), [&](Index chunk, int /*thread*/) {
    Vector sums(n_sums);
    const Index end = std::min(size, (chunk + 1) * kChunk);
    for (Index start = chunk * kChunk; start < end; start += kStrip) {
      visit(start, std::min(kStrip, end - start), sums);
      partial.col(chunk) += sums;
    }
  });
  return partial.rowwise().sum();
}

// From products with the steps to coefficients on the orthonormal basis.
Vector on_basis(const Matrix& factor, const Vector& products) {
  return factor.triangularView<Eigen::Lower>().solve(products);
}

// From coefficients on the orthonormal basis to coefficients on the steps.
Vector on_steps(const Matrix& factor, const Vector& coefficients) {
  return factor.transpose().triangularView<Eigen::Upper>().solve(coefficients);
}

// A late step of an iteration lies almost within the span of the earlier ones. The entries are
// alike, so regression on the first few finds most of that part, which saves a pass over them all.
Vector guess_on_steps(const std::vector<Vector>& steps, const Matrix& factor, const Vector& step) {
  const Index rank = factor.rows();
  const Index n_sampled = kSampledPerStep * rank;
  if (rank == 0 || n_sampled > step.size() / std::max<Index>(1, rank / 8)) {
    return Vector::Zero(rank);  // It would cost more than the pass.
  }
  Matrix sample(n_sampled, rank);
  for (Index i = 0; i < rank; ++i) {
    sample.col(i) = steps[i].head(n_sampled);
  }
  const Matrix gram = sample.transpose() * sample;
  const Vector guess = gram.llt().solve(sample.transpose() * step.head(n_sampled));
  // A wild guess would leave its rounding errors behind.
  const double weighted = guess.cwiseProduct(factor.rowwise().norm()).norm();
  return weighted < kLargestCondition * step.norm() ? guess : Vector::Zero(rank);
}

}  // namespace

LazyGaussian::LazyGaussian(Index n_rows, Index n_columns, std::uint64_t seed) : seed_(seed) {
  sides_[0].size = n_columns;
  sides_[1].size = n_rows;
  for (Side& side : sides_) {
    side.noise_overlaps.resize(1, 0);
  }
}

double LazyGaussian::n_bytes() const {
  double total = 0;
  for (const Side& side : sides_) {
    total +=
        static_cast<double>(side.size) *
            static_cast<double>((side.steps.size() + side.landmarks.size()) * sizeof(double) +
                                side.noise.size() * sizeof(float)) +
        static_cast<double>((side.factor.size() + 2 * side.noise_overlaps.size()) * sizeof(double));
  }
  return total;
}

LazyGaussian::Expansion LazyGaussian::start_from_landmark(const Side& side,
                                                          const ConstVectorRef& x) {
  const double length = x.norm();
  const Landmark* nearest = nullptr;
  double distance = length;
  for (const Landmark& landmark : side.landmarks) {
    // A landmark that descends from much longer vectors carries their rounding errors.
    if (landmark.x.size() > 0 && landmark.scale <= 4 * length) {
      if (const double apart = (x - landmark.x).norm(); apart < distance) {
        distance = apart;
        nearest = &landmark;
      }
    }
  }
  Expansion result{{x, Vector::Zero(side.factor.rows()), length}, {}, {}, {}};
  if (nearest == nullptr) {
    result.step = x;
  } else {
    result.step = x - nearest->x;
    result.landmark.coefficients.head(nearest->coefficients.size()) = nearest->coefficients;
    result.landmark.scale = std::max(length, nearest->scale);
  }
  return result;
}

// Gram-Schmidt, only as often as it takes for the remainder to be fit to store, or negligible.
LazyGaussian::Expansion LazyGaussian::expand(const Side& side, const ConstVectorRef& x,
                                             Workers& workers) {
  const Index rank = side.factor.rows();
  const auto n_noises = static_cast<Index>(side.noise.size());
  Expansion result = start_from_landmark(side, x);
  Vector& coefficients = result.landmark.coefficients;
  Vector to_subtract = guess_on_steps(side.steps, side.factor, result.step);
  coefficients += side.factor.transpose() * to_subtract;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const Vector products = sum_over_strips(
        side.size, rank + n_noises + 1, workers, [&](Index start, Index width, Vector& sums) {
          const std::vector<Row> steps = strips_at(side.steps, start);
          auto strip = result.step.segment(start, width);
          accumulate_rows(steps.data(), to_subtract, -1, strip);
          multiply_rows(steps.data(), strip, sums.head(rank));
          multiply_rows(strips_at(side.noise, start).data(), strip, sums.segment(rank, n_noises));
          sums[rank + n_noises] = strip.squaredNorm();
        });
    const double length = std::sqrt(products[rank + n_noises]);
    const Vector inside = on_basis(side.factor, products.head(rank));
    coefficients += inside;
    if (!(length > kNegligible * result.landmark.scale)) {
      break;
    }
    to_subtract = on_steps(side.factor, inside);
    const double outside = std::sqrt(std::max(0.0, square(length) - inside.squaredNorm()));
    const double weighted = to_subtract.cwiseProduct(side.factor.rowwise().norm()).norm();
    if (rank < side.size && std::hypot(length, weighted) < kLargestCondition * outside) {
      result.factor_row.resize(rank + 1);
      result.factor_row << inside, outside;
      result.noise_overlaps =
          (products.segment(rank, n_noises) - side.noise_overlaps * inside) / outside;
      coefficients.conservativeResize(rank + 1);
      coefficients[rank] = outside;
      return result;
    }
  }
  result.step.resize(0);
  return result;
}

void LazyGaussian::add_step(Side& side, Expansion expansion) {
  const Index rank = side.factor.rows();
  side.factor.conservativeResizeLike(Matrix::Zero(rank + 1, rank + 1));
  side.factor.row(rank) = expansion.factor_row;
  side.noise_overlaps.conservativeResize(Eigen::NoChange, rank + 1);
  side.noise_overlaps.col(rank) = expansion.noise_overlaps;
  side.steps.push_back(std::move(expansion.step));
  side.landmarks[rank % 2] = std::move(expansion.landmark);
}

Vector LazyGaussian::multiply(const ConstVectorRef& x, bool transposed, double budget,
                              Workers& workers) {
  for (std::size_t side = 0; side < 2; ++side) {
    if (sides_[side].noise.empty()) {
      sides_[side].noise.push_back(draw_noise(sides_[side].size, seed_, side, workers));
    }
  }
  const std::size_t target = transposed ? 0 : 1;
  Side& from = sides_[1 - target];
  Side& to = sides_[target];
  Expansion expansion = expand(from, x, workers);
  const Vector& coefficients = expansion.landmark.coefficients;
  const bool grows = expansion.step.size() > 0;
  const Index rank = to.factor.rows();

  Vector along_basis = Vector::Zero(rank);
  for (Index i = 0; i < from.factor.rows(); ++i) {
    along_basis.head(to.corrections[i].size()) += coefficients[i] * to.corrections[i];
  }
  Vector correction;
  Eigen::VectorXf next_noise;
  if (grows) {
    if (n_bytes() + static_cast<double>(from.size * sizeof(double) + to.size * sizeof(float)) >
        budget) {
      throw MemoryLimit();
    }
    correction = expansion.noise_overlaps.head(rank) - to.noise_overlaps.bottomRows(1).transpose();
    along_basis += coefficients.tail(1)[0] * correction;
    next_noise = draw_noise(to.size, seed_, 2 * to.noise.size() + target, workers);
  }

  const Vector along_steps = on_steps(to.factor, along_basis);
  Vector image(to.size);
  const Vector ahead = sum_over_strips(
      to.size, grows ? rank : 0, workers, [&](Index start, Index width, Vector& sums) {
        const std::vector<Row> steps = strips_at(to.steps, start);
        auto strip = image.segment(start, width);
        strip.setZero();
        accumulate_rows(strips_at(to.noise, start).data(), coefficients, 1, strip);
        if (!grows) {
          accumulate_rows(steps.data(), along_steps, 1, strip);
          return;
        }
        const Vector noise = next_noise.segment(start, width).cast<double>();
        RowStream<double> stream(steps.data(), noise, sums, strip.data());
        for (Index i = 0; i < rank; ++i) {
          stream.add(i, along_steps[i]);
          stream.multiply_through(i);
        }
        stream.finish();
      });

  if (grows) {
    add_step(from, std::move(expansion));
    to.corrections.push_back(std::move(correction));
    to.noise.push_back(std::move(next_noise));
    to.noise_overlaps.conservativeResize(to.noise_overlaps.rows() + 1, Eigen::NoChange);
    to.noise_overlaps.bottomRows(1) = on_basis(to.factor, ahead).transpose();
    order_.push_back(transposed);
  }
  return image;
}

}  // namespace softmanifold
