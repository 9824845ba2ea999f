// Non-negative least squares on the Gram matrix of some points x_j, for many draws t:
//
//   minimise ½‖v‖² − margin·β,    v = t + Σ a_j x_j,    a ≥ 0,    β = Σ a_j free or fixed.
//
// This is the anchor projection (Cohen & Sompolinsky 2022, eq 52) of their hull, by the active-set
// method of Wolfe (1976). A Gram matrix squares the condition number, so some draws come out
// unreliable. Those are for ActiveSet, which factorises the points themselves: it resolves twice
// the digits, and takes up to ten times as long.
//
// With x_j = center + s_j, the matrix factorised is H = s sᵀ + lift·11ᵀ. Given β the second term is
// a constant, and it makes H regular on any affinely independent points. A point that depends on
// the face has the face's field and never enters, so a singular Gram matrix needs no special case.
// On a face everything is linear in β, which lets one factorisation serve a margin and then any
// number of totals.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "linalg/types.hpp"

namespace softmanifold::projection {

// Columns of points are padded to a multiple of this, so that loops over them have no remainder.
inline constexpr Index kLanes = 8;

constexpr Index padded(Index size) { return (size + kLanes - 1) / kLanes * kLanes; }

// What the draws share.
struct Points {
  const Matrix* offsets = nullptr;  // A row s_j for each point.
  // A column of s sᵀ, padded with zeros. Without it, products are formed from the offsets.
  std::function<const double*(Index)> column;
  Vector overlaps;  // s_j·center; empty if all are 0.
  double center_square = 0;
  double lift = 0;        // About ‖s_j‖², which keeps H scaled to the shape, however small.
  double resolution = 0;  // A squared pivot below this share of its diagonal entry is refused.
  double heaviest = kInfinity;  // Totals from here on are unreliable.
  Index hidden_dimensions = 0;  // Those that the columns have beyond the offsets.
};

// Each thread needs its own.
class Face {
 public:
  struct Solution {
    double total = 0;      // β; 0 if the draw is interior.
    double level = 0;      // The lowest field x_j·v.
    double stiffness = 0;  // ∂level/∂β: the squared distance of the face's plane from the origin.
    double advance = 0;    // t·(v − t)

    double displacement() const { return total * level - advance; }  // ‖v − t‖²
  };

  void set_points(Points points);
  // A violation below the length of (fixed, per_total·β) is rounding.
  void set_noise(double fixed, double per_total) { noise_ = {fixed, per_total}; }
  // Starts a draw from its fields on the offsets and on the centre. Each solve that follows goes
  // on from the one before; one with a margin must come first.
  void start(const ConstVectorRef& fields, double center_field);
  // A positive margin needs a hull whose plane misses the origin.
  Solution solve_margin(double margin) { return solve({margin, false}); }
  Solution solve_total(double total) { return solve({total, true}); }

  // Whether every solution for this draw lay within what a Gram matrix resolves.
  bool is_reliable() const { return reliable_; }
  // The first point with the lowest field along the draw.
  Index worst() const { return worst_; }
  // The rest describe the last solution. Its face is the points that have weight, each at a place.
  Index size() const { return size_; }
  Index member(Index place) const { return members_[place]; }
  auto weights() const { return weights_.head(size_); }
  // Whether the face spans all the points, so that none can be violated but by rounding.
  bool is_full() const { return size_ == factor_.rows(); }
  // Each point's s_j·v.
  auto fields() const { return fields_.head(points_.offsets->rows()); }
  // How far a point's field lies above the level.
  double height(Index point) const { return fields_[point] - fields_[members_[0]]; }

 private:
  struct Goal {
    double value;
    bool is_total;
  };
  using Lanes = Eigen::Array<double, kLanes, 1>;
  // Rows of the three right-hand sides: s_j·t, s_j·center and 1.
  template <class Entries>
  struct Sides {
    Entries field;
    Entries overlap;
    Entries one;

    void subtract(const Entries& column, const Sides<double>& row) {
      field -= row.field * column;
      overlap -= row.overlap * column;
      one -= row.one * column;
    }
  };
  // Inner products of the columns of solved_.
  struct Products {
    double ones = 0;
    double one_overlap = 0;
    double one_field = 0;
    double overlaps = 0;
    double overlap_field = 0;
    double fields = 0;

    void add(const Sides<double>& row, double weight);
  };

  Solution solve(const Goal& goal);
  void aim(const Goal& goal);
  double scaled_stiffness(const Products& products) const;
  bool is_resolved(const Products& products) const;
  double squared_noise() const { return square(noise_[0]) + square(noise_[1] * solution_.total); }
  template <class Entries>
  Entries mix(const Sides<Entries>& rows) const {
    return rows.field + solution_.total * rows.overlap - multiplier_ * rows.one;
  }
  void sweep();
  template <int Height>
  Index sweep_strips(const Vector& source, Index count, Index start, Lanes& lowest, Lanes& places);
  void load_shortlist();
  Lanes entries(Index place) const;
  bool append(Index lane, const Goal& goal);
  bool admit(Lanes heights, Lanes barred, const Goal& goal);
  void remove(Index place);
  void restore(const Goal& goal);

  Points points_;
  std::array<double, 2> noise_{};

  Vector draw_fields_;  // s_j·t, padded with infinity.
  double center_field_ = 0;
  Index worst_ = 0;
  bool reliable_ = true;
  Vector fields_;
  Solution solution_;
  double multiplier_ = 0;  // Of Σ a = β.

  // By place in the face.
  Index size_ = 0;
  std::vector<Index> members_;
  std::vector<const double*> columns_;  // With a Gram matrix,
  Matrix coordinates_;                  // and without.
  RowMatrix factor_;                    // L, the Cholesky factor of H.
  Vector reciprocals_;                  // Of its diagonal.
  std::vector<Sides<double>> solved_;   // L⁻¹ times the right-hand sides.
  Products products_;
  Vector weights_;  // Feasible.
  Vector loads_;    // What is left to substitute for the targets.
  Vector targets_;  // The optimum on the face's plane.

  // The lowest point that the last sweep met in each lane. Their rows of L fill whole registers, so
  // several can enter, each by its exact height, for the price of one sweep.
  Eigen::Array<int, kLanes, 1> shortlist_;
  Lanes lowest_;
  Eigen::Array<double, kLanes, Eigen::Dynamic> shortlist_coordinates_;
  std::vector<Lanes> shortlist_factor_;
  Sides<Lanes> residuals_;  // Their right-hand sides less L solved_.
  Vector moved_;            // Σ a_j s_j
};

}  // namespace softmanifold::projection
