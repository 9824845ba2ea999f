#include "projection/face.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "linalg/rotate.hpp"

namespace softmanifold::projection {

namespace {

// A point waits for the next sweep if it is violated by less than this share of the worst that
// entered: a better one may lie outside the shortlist.
constexpr double kStale = 0.3;
// A window on this bars one lane. Storing to that lane alone would stall the next load of all.
constexpr std::array<double, 2 * kLanes> kBar{0, 0, 0, 0, 0, 0, 0, 0, kInfinity};

// The lane of the lowest entry, if any is negative. Read as an unsigned integer, a negative number
// grows as it falls, so with the lane in its last bits one maximum finds it, with no branch.
EIGEN_ALWAYS_INLINE Index lowest_lane(const double* values) {
  constexpr std::uint64_t kLaneBits = kLanes - 1;
  const auto key = [&](std::uint64_t lane) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, values + lane, sizeof bits);
    return (bits & ~kLaneBits) | lane;
  };
  std::uint64_t even = 0;
  std::uint64_t odd = 0;
  for (std::uint64_t lane = 0; lane < kLanes; lane += 2) {
    even = std::max(even, key(lane));
    odd = std::max(odd, key(lane + 1));
  }
  return static_cast<Index>(std::max(even, odd) & kLaneBits);
}

// Each lane remembers its lowest value and where that lay. Eigen's select does not vectorise.
EIGEN_ALWAYS_INLINE void keep_lowest(const double* values, double here, double* lowest,
                                     double* places) {
  namespace simd = Eigen::internal;
  using Packet = simd::packet_traits<double>::type;
  for (Index lane = 0; lane < kLanes; lane += simd::packet_traits<double>::size) {
    const auto value = simd::ploadu<Packet>(values + lane);
    const auto least = simd::ploadu<Packet>(lowest + lane);
    const auto place = simd::ploadu<Packet>(places + lane);
    simd::pstoreu(places + lane,
                  simd::pselect(simd::pcmp_lt(value, least), simd::pset1<Packet>(here), place));
    simd::pstoreu(lowest + lane, simd::pmin(least, value));
  }
}

EIGEN_ALWAYS_INLINE Eigen::Array<double, kLanes, 1> gather(const double* values, const int* at) {
  return {values[at[0]], values[at[1]], values[at[2]], values[at[3]],
          values[at[4]], values[at[5]], values[at[6]], values[at[7]]};
}

}  // namespace

inline void Face::Products::add(const Sides<double>& row, double weight) {
  ones += row.one * row.one * weight;
  one_overlap += row.one * row.overlap * weight;
  one_field += row.one * row.field * weight;
  overlaps += row.overlap * row.overlap * weight;
  overlap_field += row.overlap * row.field * weight;
  fields += row.field * row.field * weight;
}

void Face::set_points(Points points) {
  points_ = std::move(points);
  const Index rows = padded(points_.offsets->rows());
  const Index dim = points_.offsets->cols();
  const Index most = std::min(points_.offsets->rows(), dim + points_.hidden_dimensions + 1);
  if (points_.overlaps.size() > 0) {
    points_.overlaps.conservativeResizeLike(Vector::Zero(rows));
  }
  draw_fields_.setConstant(rows, kInfinity);
  fields_.resize(rows);
  members_.assign(most, 0);
  columns_.resize(most);
  solved_.resize(most);
  shortlist_factor_.resize(most);
  factor_.resize(most, padded(most));
  for (Vector* vector : {&reciprocals_, &weights_, &loads_, &targets_}) {
    vector->setZero(padded(most));
  }
  coordinates_.resize(points_.column ? 0 : dim, most);
  shortlist_coordinates_.resize(kLanes, coordinates_.rows());
}

void Face::start(const ConstVectorRef& fields, double center_field) {
  draw_fields_.head(fields.size()) = fields;
  reliable_ = true;
  size_ = 0;
  products_ = {};
  solution_ = {};
  sweep();
  const double lowest = lowest_.minCoeff();
  Eigen::Array<int, kLanes, 1> firsts;  // The lanes that lie higher get a place beyond every point.
#pragma GCC unroll 1
  for (Index lane = 0; lane < kLanes; ++lane) {
    firsts[lane] = shortlist_[lane] + (lowest_[lane] > lowest ? 0x40000000 : 0);
  }
  worst_ = firsts.minCoeff();
  // Measured from the lowest, the fields of a tiny manifold cancel exactly in its first weight.
  center_field_ = center_field + lowest;
}

// Times products.ones, which saves a division.
inline double Face::scaled_stiffness(const Products& products) const {
  return (points_.center_square - points_.lift - products.overlaps) * products.ones +
         square(1 + products.one_overlap);
}

inline bool Face::is_resolved(const Products& products) const {
  return scaled_stiffness(products) >
         points_.resolution * (points_.center_square + points_.lift) * products.ones;
}

// On the face H a = multiplier·1 − fields − β·overlaps, and Σ a = β fixes the multiplier.
EIGEN_ALWAYS_INLINE void Face::aim(const Goal& goal) {
  const Products& sums = products_;
  const double inverse = 1 / sums.ones;
  const double reach = 1 + sums.one_overlap;
  // The level is (base + slope·β) / ones.
  const double base = (center_field_ - sums.overlap_field) * sums.ones + sums.one_field * reach;
  const double slope = std::max(scaled_stiffness(sums),
                                kEpsilon * (points_.center_square + points_.lift) * sums.ones);
  const double total = goal.is_total ? goal.value : (goal.value * sums.ones - base) / slope;
  multiplier_ = sums.one_field * inverse + total * (reach * inverse);
  solution_ = {total, (base + total * slope) * inverse, slope * inverse, total * center_field_};
  solution_.advance -= mix<double>({sums.fields, sums.overlap_field, sums.one_field});
}

// Adds the first `count` weighted columns to `source`, in strips that stay in registers.
template <int Height>
EIGEN_ALWAYS_INLINE Index Face::sweep_strips(const Vector& source, Index count, Index start,
                                             Lanes& lowest, Lanes& places) {
  using Strip = Eigen::Matrix<double, Height, 1>;
  for (const Index end = source.size(); start + Height <= end; start += Height) {
    Strip sum = source.segment<Height>(start);
    if (points_.overlaps.size() > 0) {
      sum += solution_.total * points_.overlaps.segment<Height>(start);
    }
    for (Index place = 0; place < count; ++place) {
      sum += weights_[place] * Strip::Map(columns_[place] + start);
    }
    fields_.segment<Height>(start) = sum;
    for (Index part = 0; part < Height; part += kLanes) {
      keep_lowest(sum.data() + part, static_cast<double>(start + part), lowest.data(),
                  places.data());
    }
  }
  return start;
}

// Computes every field afresh from the weights, and the shortlist from the fields.
void Face::sweep() {
  const bool direct = size_ > 0 && !points_.column;
  if (direct) {
    moved_.noalias() = coordinates_.leftCols(size_) * weights();
    fields_ = draw_fields_;
    fields_.head(points_.offsets->rows()).noalias() += *points_.offsets * moved_;
  }
  const Vector& source = direct ? fields_ : draw_fields_;
  const Index count = direct ? 0 : size_;
  Lanes lowest = Lanes::Constant(kInfinity);
  Lanes places = Lanes::Zero();
  Index done = sweep_strips<4 * kLanes>(source, count, 0, lowest, places);
  done = sweep_strips<3 * kLanes>(source, count, done, lowest, places);
  done = sweep_strips<2 * kLanes>(source, count, done, lowest, places);
  sweep_strips<kLanes>(source, count, done, lowest, places);
  lowest_ = lowest;
  const auto last = static_cast<int>(points_.offsets->rows() - 1);
#pragma GCC unroll 1
  for (int lane = 0; lane < kLanes; ++lane) {
    shortlist_[lane] = std::min(last, static_cast<int>(places[lane]) + lane);
  }
}

// Of H, between the shortlist and a member.
EIGEN_ALWAYS_INLINE Face::Lanes Face::entries(Index place) const {
  if (points_.column) {
    return gather(columns_[place], shortlist_.data()) + points_.lift;
  }
  Lanes sum = Lanes::Constant(points_.lift);
  for (Index i = 0; i < coordinates_.rows(); ++i) {
    sum += coordinates_(i, place) * shortlist_coordinates_.col(i);
  }
  return sum;
}

EIGEN_ALWAYS_INLINE void Face::load_shortlist() {
  Sides<Lanes> residuals{gather(draw_fields_.data(), shortlist_.data()) - draw_fields_[worst_],
                         Lanes::Zero(), Lanes::Ones()};
  if (points_.overlaps.size() > 0) {
    residuals.overlap = gather(points_.overlaps.data(), shortlist_.data());
  }
  if (!points_.column) {
    shortlist_coordinates_ = (*points_.offsets)(shortlist_, Eigen::all);
  }
  for (Index place = 0; place < size_; ++place) {
    Lanes column = entries(place);
    for (Index before = 0; before < place; ++before) {
      column -= factor_(place, before) * shortlist_factor_[before];
    }
    shortlist_factor_[place] = column *= reciprocals_[place];
    residuals.subtract(column, solved_[place]);
  }
  residuals_ = std::move(residuals);
}

// Refuses a point that rounding alone tells from the face's plane, or from its span.
EIGEN_ALWAYS_INLINE bool Face::append(Index lane, const Goal& goal) {
  const Index point = shortlist_[lane];
  double diagonal = points_.lift;
  if (points_.column) {
    columns_[size_] = points_.column(point);
    diagonal += columns_[size_][point];
  } else {
    coordinates_.col(size_) = shortlist_coordinates_.row(lane);
    diagonal += coordinates_.col(size_).squaredNorm();
  }
  double* row = &factor_(size_, 0);
  Lanes::Map(row + size_ / kLanes * kLanes).setZero();  // Rows are read in whole registers.
  double pivot = 0;
  Lanes column = Lanes::Zero();
  for (Index place = 0; place < size_; ++place) {
    const double entry = row[place] = shortlist_factor_[place][lane];
    pivot -= entry * entry;
    column -= entry * shortlist_factor_[place];
  }
  pivot += diagonal;
  if (!(pivot > points_.resolution * diagonal)) {
    return false;
  }
  // The next choice waits for this division, but not for the root.
  const double inverse = 1 / pivot;
  const Sides<double> own{residuals_.field[lane], residuals_.overlap[lane], residuals_.one[lane]};
  Products products = products_;
  products.add(own, inverse);
  if (!goal.is_total && !is_resolved(products)) {
    return false;
  }
  products_ = products;
  column += entries(size_);
  residuals_.subtract(inverse * column, own);
  row[size_] = std::sqrt(pivot);
  const double reciprocal = reciprocals_[size_] = inverse * row[size_];
  shortlist_factor_[size_] = reciprocal * column;
  solved_[size_] = {reciprocal * own.field, reciprocal * own.overlap, reciprocal * own.one};
  weights_[size_] = 0;
  members_[size_++] = point;
  return true;
}

// Lets the shortlist's points enter, the lowest first, while any lies below the optimum on the
// face's plane. `barred` is huge for those that may not, and 0 for the rest. Returns whether
// any did.
EIGEN_ALWAYS_INLINE bool Face::admit(Lanes heights, Lanes barred, const Goal& goal) {
  const Index before = size_;
  double worth = 0;
  while (!is_full()) {
    heights += barred;
    const double lowest = heights.minCoeff();
    if (!(lowest < worth && square(lowest) > squared_noise())) {
      break;
    }
    const Index lane = lowest_lane(heights.data());
    barred += Lanes::Map(&kBar[kLanes - lane]);
    if (append(lane, goal)) {
      worth = std::min(worth, kStale * lowest);
      aim(goal);
      heights = mix(residuals_);
    }
  }
  return size_ > before;
}

void Face::remove(Index place) {
  --size_;
  for (Index i = place; i < size_; ++i) {
    members_[i] = members_[i + 1];
    columns_[i] = columns_[i + 1];
    weights_[i] = weights_[i + 1];
    std::copy_n(&factor_(i + 1, 0), i + 2, &factor_(i, 0));
  }
  std::copy_n(coordinates_.data() + (place + 1) * coordinates_.rows(),
              (size_ - place) * coordinates_.rows(), coordinates_.col(place).data());
  // Rotations clear the entries that now lie above the diagonal.
  for (Index i = place; i < size_; ++i) {
    reciprocals_[i] = 1 / std::sqrt(square(factor_(i, i)) + square(factor_(i, i + 1)));
    const double cosine = factor_(i, i) * reciprocals_[i];
    const double sine = factor_(i, i + 1) * reciprocals_[i];
    for (Index row = i; row < size_; ++row) {
      rotate(&factor_(row, i), &factor_(row, i + 1), 1, cosine, sine);
    }
    for (const auto side : {&Sides<double>::field, &Sides<double>::overlap, &Sides<double>::one}) {
      rotate(&(solved_[i].*side), &(solved_[i + 1].*side), 1, cosine, sine);
    }
  }
  products_ = {};
  for (Index i = 0; i < size_; ++i) {
    products_.add(solved_[i], 1);
  }
}

// Moves the weights towards the optimum on the face's plane, dropping any that reach 0 on the way
// (Lawson & Hanson 1974).
EIGEN_ALWAYS_INLINE void Face::restore(const Goal& goal) {
  while (true) {
    for (Index start = 0; start < size_; start += kLanes) {
      loads_.segment<kLanes>(start).setZero();
    }
    double length = 1;
    Index blocking = -1;
    for (Index place = size_ - 1; place >= 0; --place) {
      const double target = targets_[place] =
          (loads_[place] - mix(solved_[place])) * reciprocals_[place];
      // What spills past the diagonal falls on loads that are spent.
      for (Index start = 0; start < place; start += kLanes) {
        loads_.segment<kLanes>(start) -= target * factor_.row(place).segment<kLanes>(start);
      }
      if (target < 0 && (blocking < 0 || weights_[place] < length * (weights_[place] - target))) {
        length = weights_[place] / (weights_[place] - target);
        blocking = place;
      }
    }
    if (blocking < 0) {
      weights_.swap(targets_);
      return;
    }
    for (Index place = 0; place < size_; ++place) {
      weights_[place] =
          std::max(0.0, weights_[place] + length * (targets_[place] - weights_[place]));
    }
    if (size_ == 1) {
      return;
    }
    remove(blocking);
    aim(goal);
  }
}

Face::Solution Face::solve(const Goal& goal) {
  const bool fresh = size_ == 0;
  if (fresh) {
    load_shortlist();
    if (!append(worst_ % kLanes, {0, true})) {
      reliable_ = false;
      return solution_;
    }
  }
  aim(goal);
  if (!goal.is_total && (solution_.total <= 0 || !is_resolved(products_))) {
    reliable_ = solution_.total <= 0;
    aim({0, true});
    return solution_;
  }
  if (fresh) {
    weights_[0] = solution_.total;
    admit(mix(residuals_), Lanes::Zero(), goal);
  }
  // Exact arithmetic would end by itself; the bound is against cycling on rounding errors.
  for (Index turn = 0; turn < 30 * factor_.rows() + 100; ++turn) {
    restore(goal);
    sweep();
    const Lanes heights = lowest_ - fields_[members_[0]];
    const double noise = std::sqrt(squared_noise());
    if (heights.minCoeff() >= -noise) {
      reliable_ = reliable_ && solution_.total < points_.heaviest;
      return solution_;
    }
    // If all that enter are violated now, at least one of them stays, and the objective falls.
    load_shortlist();
    if (!admit(heights, 1e300 * is_positive(heights + noise), goal)) {
      break;
    }
  }
  reliable_ = false;
  return solution_;
}

}  // namespace softmanifold::projection
