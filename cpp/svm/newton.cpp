#include "svm/newton.hpp"

#include <algorithm>
#include <cmath>

#include "svm/newton_system.hpp"

namespace softmanifold {

namespace {

// The multipliers move once the Newton decrement is this small beside the move itself.
constexpr double kInnerAccuracy = 0.1;
constexpr int kMaxInnerSteps = 60;
// The last c ended with a k too small for a start that is only roughly right.
constexpr double kWarmSlackening = 1000;
constexpr int kMaxLineSteps = 40;
// Updates of the multipliers without progress before giving up, with k at its least and before.
constexpr int kIdleUpdatesAtRounding = 4;
constexpr int kIdleUpdates = 40;
// The system treats the intercept as the weight of a constant feature this much longer than a
// point. That damps its step by a part in 10⁴ and leaves the optimum where it is.
constexpr double kInterceptLength = 100;

// Tall points do without multipliers up to this c‖x‖², by taking this share of 1/c for k.
constexpr double kStiffest = 1e4;
constexpr double kNegligibleK = 1e-9;
// A gap, relative to ‖w‖².
constexpr double kNearlyThere = 1e-4;
// An inner problem that drags on may be one that the rough copy's error spoils.
constexpr int kMostRoughSteps = 12;

// The easier the last inner problem was, the more k falls.
double shrinkage(int n_steps) {
  if (n_steps <= 2) {
    return 10;
  }
  return n_steps <= 6 ? 5 : 3;
}

class Newton {
 public:
  Newton(Search& search, const Manifolds& manifolds)
      : search_(&search),
        problem_(&search.problem()),
        manifolds_(&manifolds),
        hinge_(problem_->hinge(search.c())),
        iterate_(search.begin(Method::kNewton)),
        multipliers_(iterate_.z),
        update_(*problem_, manifolds, search.c(), Vector::Ones(manifolds.count()), multipliers_),
        intercept_scale_(problem_->fit_intercept()
                             ? kInterceptLength *
                                   std::max(manifolds.typical_length(), std::sqrt(hinge_.softness))
                             : 0),
        system_(search, manifolds, intercept_scale_),
        field_step_(manifolds.n_rows()),
        k_(manifolds.row_variances().mean()),
        tall_(is_tall(manifolds)),
        primal_(tall_ && kStiffest * hinge_.softness > k_) {
    if (primal_) {
      k_ = kNegligibleK * hinge_.softness;
    } else if (const Solution* previous = search.warm_start();
               previous != nullptr && previous->k > 0) {
      // A solution that did without multipliers has a k that says nothing.
      k_ = std::min(k_, std::max(kWarmSlackening * previous->k / search.warm_factor(),
                                 tall_ ? hinge_.softness : 0));
    }
  }

  void run() {
    double record = kInfinity;
    int idle = 0;
    evaluate();
    for (int n_steps = 1; !search_->over(); ++n_steps) {
      const bool solved = step(n_steps) || n_steps >= kMaxInnerSteps;
      if (!evaluated_ && solved) {
        evaluate();
      } else if (!evaluated_) {
        reevaluate();
      }
      if (!solved || search_->over()) {
        continue;
      }
      if (search_->best().gap < record / 2) {
        record = search_->best().gap;
        idle = 0;
      }
      // A smaller k speeds the multipliers up and makes the inner problem harder.
      const double wanted = k_ / shrinkage(n_steps);
      const double least = smallest_k();
      if (++idle > (wanted < least || primal_ ? kIdleUpdatesAtRounding : kIdleUpdates)) {
        break;
      }
      k_ = primal_ ? k_ : std::max(wanted, std::min(least, 10 * k_));
      multipliers_ = iterate_.z;
      n_steps = 0;
      last_z_ = iterate_.z;
      problem_->for_each(update_.visit(k_, iterate_));
      reevaluate();
    }
    search_->solution().k = k_;
  }

 private:
  void evaluate() {
    problem_->sweep(iterate_, update_.visit(k_, iterate_));
    if (problem_->fit_intercept() && hinge_.cap < kInfinity && manifolds_->are_points()) {
      balance();
    }
    search_->submit(iterate_);
    evaluated_ = true;
  }

  // The same, when the fields and z are up to date and the pulls are those of last_z_. Under the L1
  // penalty few rows differ.
  void reevaluate() {
    // The last digits need the fields afresh.
    const bool nearly = search_->latest().gap < kNearlyThere * search_->latest().squared_norm;
    if (!tall_ || primal_ || nearly || search_->limits().n_iter <= 2) {
      evaluate();
      return;
    }
    problem_->update_pulls(iterate_, last_z_);
    if (search_->estimate(iterate_)) {
      evaluate();
    }
  }

  // At a small k the last bit of b is too coarse to balance the classes, and the gap is of first
  // order in what is left. This moves z as a change of b below its rounding would.
  void balance() {
    const Vector& y = problem_->y();
    const double shift = y.dot(iterate_.z) / update_.stiffnesses().sum();
    if (std::abs(shift) < 16 * (kEpsilon + field_noise(*manifolds_, iterate_.w))) {
      const Vector before = iterate_.z;
      iterate_.z = (before - shift * y.cwiseProduct(update_.stiffnesses()))
                       .cwiseMax(0.0)
                       .cwiseMin(hinge_.cap);
      iterate_.totals = iterate_.z;
      problem_->update_pulls(iterate_, before);
    }
  }

  // The rounding error of the pull, times k: z⁺ divides the error of the fields by k.
  double pull_noise() const {
    // Where the total is free, under the L1 penalty or the hard margin, the margin's error counts.
    const bool smooth = hinge_.softness > 0;
    const double noise =
        manifolds_->projection_error() / kEpsilon * field_noise(*manifolds_, iterate_.w) +
        (smooth ? 0 : kEpsilon * std::abs(iterate_.b));
    const double n_active = is_positive(iterate_.z.array().abs()).sum();
    return noise * std::sqrt(n_active * manifolds_->row_variances().mean());
  }

  // The least k that keeps the pull's rounding error within the target.
  double smallest_k() const {
    // As w tends to 0 so does the target, but a pull this small already proves that it is 0.
    const double enough = kCancellation * iterate_.totals.dot(manifolds_->lengths()) / 100;
    const double target = std::max(
        {search_->target_gap(), 1e-4 * std::min(search_->best().gap, search_->latest().objective),
         search_->beats_zero() ? 0 : square(enough), 1e-300});
    return 3 * pull_noise() / std::sqrt(target);
  }

  // Takes one Newton step. Returns whether the inner problem is solved well enough.
  bool step(int n_steps) {
    const Index n = manifolds_->n_features();
    last_z_ = iterate_.z;
    evaluated_ = false;
    Vector descent(n + 1);
    descent << iterate_.pull() - iterate_.w, intercept_scale_ * problem_->y().dot(iterate_.totals);
    // Below the rounding error of the pull, further steps would only wander.
    const double noise = pull_noise() / (primal_ ? hinge_.softness : k_) +
                         kEpsilon * iterate_.totals.dot(manifolds_->lengths());
    const bool wandering = descent.squaredNorm() < square(noise);
    const Vector direction = system_.solve(update_, k_, iterate_, descent);
    const double decrement = descent.dot(direction);
    if (!(decrement > 0 && decrement < kInfinity)) {
      return true;
    }
    const double length =
        line_search(direction.head(n), intercept_scale_ * direction[n], decrement, n_steps);
    return wandering || length == 0 ||
           decrement * std::max(length, 1.0) <=
               kInnerAccuracy * k_ * (iterate_.z - multipliers_).squaredNorm();
  }

  // Moves to near the minimum along a direction, and returns the step length. It works on the
  // slope, which is monotone, because the function's values drown in rounding long before.
  double line_search(const Vector& w_step, double b_step, double decrement, int n_steps) {
    const Vector start_w = iterate_.w;
    const double start_b = iterate_.b;
    const Vector start_fields = iterate_.fields;
    const Vector start_totals = problem_->fit_intercept() ? iterate_.totals : Vector();
    const auto move = [&](double length) {
      iterate_.w = start_w + length * w_step;
      iterate_.b = start_b + length * b_step;
    };
    const auto slope_here = [&](double length) {
      return length * w_step.squaredNorm() - decrement - (iterate_.z - last_z_).dot(field_step_) -
             (b_step == 0 ? 0 : b_step * problem_->y().dot(iterate_.totals - start_totals));
    };
    const auto slope_at = [&](double length) {
      move(length);
      iterate_.fields = start_fields + length * field_step_;
      problem_->for_each(update_.visit(k_, iterate_));
      evaluated_ = false;
      return slope_here(length);
    };
    const auto is_flat = [&](double slope) {
      return slope > -0.2 * decrement && slope < 0.05 * decrement;
    };
    if (primal_) {
      // The whole step is usually right, and then its sweep is the only pass.
      move(1);
      evaluate();
      field_step_ = iterate_.fields - start_fields;
      if (search_->over() || is_flat(slope_here(1))) {
        return 1;
      }
    } else if (tall_ && n_steps <= kMostRoughSteps && search_->make_rough_copy()) {
      problem_->compute_fields_roughly(w_step, field_step_);
    } else {
      problem_->compute_fields(w_step, field_step_);
    }
    struct Sample {
      double length;
      double slope;
    };
    Sample low{0, -decrement};
    Sample high{kInfinity, 0};
    double length = 1;
    for (int attempt = 0; attempt < kMaxLineSteps; ++attempt) {
      const double slope = slope_at(length);
      if (is_flat(slope)) {
        return length;
      }
      (slope < 0 ? low : high) = {length, slope};
      // The secant alone creeps up on a kink, so it must stay well inside the bracket.
      const double share = std::clamp(low.slope / (low.slope - high.slope), 0.2, 0.8);
      length =
          high.length < kInfinity ? low.length + share * (high.length - low.length) : 4 * length;
    }
    slope_at(low.length);
    return low.length;
  }

  Search* search_;
  Problem* problem_;
  const Manifolds* manifolds_;
  Hinge hinge_;
  Iterate iterate_;
  Vector multipliers_;
  DualUpdate update_;
  double intercept_scale_;
  NewtonSystem system_;
  Vector field_step_;
  Vector last_z_;
  double k_;
  bool tall_;
  // Under the squared penalty the primal of points is smooth, and needs no multipliers.
  bool primal_;
  bool evaluated_ = false;  // Whether the iterate has been swept since it moved.
};

}  // namespace

bool is_tall(const Manifolds& manifolds) {
  return manifolds.are_points() &&
         manifolds.count() > std::max<Index>(1000, 10 * manifolds.n_features());
}

void run_newton(Search& search) { Newton(search, search.problem().manifolds()).run(); }

}  // namespace softmanifold
