#include "svm/message_passing.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/anderson.hpp"
#include "svm/calibration.hpp"
#include "svm/dual_update.hpp"
#include "svm/sweep_schedule.hpp"
#include "svm/zero_test.hpp"

namespace softmanifold {

namespace {

// Sweeps without any sign that w ≠ 0 before testing for it.
constexpr Index kSweepsBeforeZeroTest = 12;
constexpr Index kSweepsToStart = 5;
// Each failure to progress multiplies the share of every update that is taken by this.
constexpr double kDamping = 0.7;
constexpr double kSmallestShare = 0.3;
// A squared step this much above its record, or fields this large, mean divergence.
constexpr double kBlowUp = 1e4;
constexpr double kSmallestK = 1e-100;
// Squared steps, relative to w, which show that the iteration is on its way, and nearly there.
constexpr double kFirstApproach = 1e-2;
constexpr double kFinalApproach = 1e-6;
// A small sample cannot stand for manifolds whose variances differ by more than this.
constexpr double kWidestVariances = 1e3;
// Anderson's mixing starts once ‖w‖ and k change by less than this, if a squared step is still more
// than this share of the last.
constexpr double kSettledChange = 0.15;
constexpr double kSlowRatio = 0.3;
constexpr double kWeightOfK = 0.3;
// Inside a transition's finite-size window the calibration amplifies the jumps of the trace. Each
// step that is longer than the last multiplies its share by this.
constexpr double kDistrust = 0.7;
constexpr double kLeastTrust = 0.3;
// Late in the iteration, a misfit of the trace beyond this share of the step is such a jump.
constexpr double kMisfitPerStep = 0.02;

class MessagePassing {
 public:
  MessagePassing(Search& search, const Manifolds& manifolds, bool accelerated)
      : search_(&search),
        problem_(&search.problem()),
        manifolds_(&manifolds),
        iterate_(search.begin(Method::kMessagePassing)),
        z_(iterate_.z),
        // Rows of variance a²/N, rather than 1/N, see k a² in place of k.
        update_(*problem_, manifolds, search.c(), manifolds.row_variances(), z_),
        calibration_(*problem_, manifolds, update_),
        schedule_(search),
        variance_(manifolds.row_variances().mean()),
        accelerated_(accelerated),
        zero_undecided_(search.c() < kInfinity) {
    if (const Solution* previous = search.warm_start(); previous != nullptr && previous->k > 0) {
      k_ = std::min(previous->k / search.warm_factor(), 1.0);
    }
  }

  // Returns whether it went astray before it had found the way, which acceleration may have caused.
  bool run(const Patience& patience) {
    least_k_ = k_;
    // Running out of patience may be the end, so that sweep is certified.
    for (Index sweep = 1; !exchange(idle_ >= patience.idle); ++sweep) {
      if (!goes_on_from_zero(sweep, patience)) {
        break;
      }
      const double step = advance();
      if (loses_to(patience.rival, sweep)) {
        break;
      }
      note_progress(step, sweep);
      if (diverged(step)) {
        return least_step_ > kFinalApproach;
      }
      if (idle_ <= patience.idle) {
        continue;
      }
      if (accelerated_ && least_step_ > kFirstApproach) {
        return true;
      }
      share_ *= kDamping;
      anderson_.restart();
      idle_ = 0;
      if (share_ < kSmallestShare || search_->at_rounding_level()) {
        break;
      }
    }
    return false;
  }

  double k() const { return k_; }

 private:
  // Returns whether the search is over.
  bool exchange(bool must_be_exact) {
    return schedule_.sweep(iterate_, update_.visit(k_, iterate_), must_be_exact);
  }

  // Looks for proof that w is or is not 0. Returns false if that ends the search, or if neither
  // could be found.
  bool goes_on_from_zero(Index sweep, const Patience& patience) {
    zero_undecided_ = zero_undecided_ && !refutes_zero(*problem_, iterate_);
    if (!zero_undecided_) {
      search_->note_nonzero();
    }
    const bool test = zero_undecided_ && sweep == kSweepsBeforeZeroTest && !search_->over();
    return (!test || run_zero_test(*search_, 20 * patience.idle)) && !search_->over();
  }

  void note_progress(double step, Index sweep) {
    // On the way to a large c the steps keep their size while k falls to its scale, 1/c.
    const bool descending = k_ < least_k_ / 2 && k_ * problem_->hinge(search_->c()).softness > 0 &&
                            k_ * search_->c() * variance_ > 1e-4;
    if (step < record_ / 4 || descending) {
      record_ = step;
      least_k_ = std::min(least_k_, k_);
      idle_ = 0;
    }
    // Steps longer than w, once it is under way, are an oscillation that waiting will not end.
    idle_ += step > 1 && sweep > (zero_undecided_ ? kSweepsBeforeZeroTest : kSweepsToStart) ? 4 : 1;
  }

  // Whether, at its mean rate so far, the rest would take more sweeps than the rival.
  bool loses_to(double rival, Index sweep) const {
    const auto n_done = static_cast<double>(sweep);
    return n_done > std::max(2.0, rival / 4) &&
           (n_done - 1) * std::log(least_step_ / search_->goal().tol) >
               -rival * std::log(least_step_);
  }

  // The next w is a multiple of `direction`; this chooses its norm, with k and b.
  Calibration::State choose_state(const Vector& direction, double trace) {
    const double norm = iterate_.w.norm();
    const double imbalance = problem_->fit_intercept() ? problem_->y().dot(iterate_.totals) : 0;
    // The plain iteration, with a Newton step on Σ y β = 0 of at most one margin.
    const double stiffness = std::max({update_.stiffnesses().sum(), std::abs(imbalance), 1e-300});
    Calibration::State next{direction.norm() / (k_ + trace), k_ / (k_ + trace),
                            iterate_.b + imbalance / stiffness};
    if (!accelerated_) {
      return next;
    }
    // A manifold that changes regime makes the trace jump, however short the step. The plain
    // iteration absorbs that in k and leaves w alone, so the calibration must not see it.
    const double misfit = std::log(k_ + trace);
    const double most =
        last_step_ < kFirstApproach ? kMisfitPerStep * std::sqrt(last_step_) : kInfinity;
    const double jump = misfit - std::clamp(misfit, -most, most);
    const Eigen::Vector3d residuals(misfit - jump, std::log(direction.norm() / norm) - jump,
                                    2 * std::atanh(imbalance / iterate_.totals.sum()));
    const std::optional<Calibration::State> target =
        norm == 0 ? calibration_.guess(next)
                  : calibration_.correct({norm, k_, iterate_.b}, residuals);
    // A guess has the sample's error, so it only replaces a start that is far off.
    if (target && (norm > 0 || std::abs(std::log(target->norm / next.norm)) > kSettledChange)) {
      next.norm *= std::pow(target->norm / next.norm, trust_);
      next.k *= std::pow(target->k * std::exp(-jump) / next.k, trust_);
      next.b += trust_ * (target->b - next.b);
    }
    return next;
  }

  // Returns the squared length of the undamped step, relative to w.
  double advance() {
    const Index n = manifolds_->n_features();
    const double trace = update_.traces(k_, iterate_).sum() / static_cast<double>(n);
    const Vector direction = k_ * iterate_.pull() + trace * iterate_.w;
    const Calibration::State next = choose_state(direction, trace);
    // Any multiple of the direction has Gaussian cavity fields if the Onsager term takes it too.
    const double scale = next.norm / direction.norm();
    Vector residual(n + 2);
    residual << scale * direction - iterate_.w, std::log(next.k / k_), next.b - iterate_.b;
    const double step = (residual.head(n).squaredNorm() +
                         variance_ * square(k_) * (scale * iterate_.z - z_).squaredNorm()) /
                        square(next.norm);
    const bool settled = std::abs(residual[n]) < kSettledChange &&
                         std::abs(std::log(next.norm / iterate_.w.norm())) < kSettledChange;
    slow_ = slow_ || (accelerated_ && settled && step > kSlowRatio * last_step_);
    trust_ *= slow_ && step > last_step_ ? kDistrust : 1;
    last_step_ = step;
    least_step_ = std::min(least_step_, step);

    // The state is (w, ln k, b) and the Onsager term, damped as in Vila et al. (2015).
    Vector head(n + 2);
    head << iterate_.w, std::log(k_), iterate_.b;
    head += share_ * residual;
    z_ = k_ * (share_ * scale * iterate_.z + (1 - share_) * z_);
    // Points that keep crossing the margin spoil the mixing, and have no slow modes that need it.
    if (slow_ && settled && (trust_ > kLeastTrust || !manifolds_->are_points())) {
      // In the units of w, by the change that each makes to the fields.
      residual[n] *= kWeightOfK * next.norm;
      residual[n + 1] *= std::sqrt(static_cast<double>(n) / variance_);
      anderson_.mix(residual, next.norm / 2, head, z_);
    } else {
      anderson_.restart();
    }
    iterate_.w = head.head(n);
    k_ = std::exp(head[n]);
    iterate_.b = head[n + 1];
    z_ *= 1 / k_;
    return step;
  }

  bool diverged(double step) const {
    // A polytope that changes face moves the trace, and with it the next step, by 1/N.
    const double jump = 1 / static_cast<double>(manifolds_->n_features());
    return !(step < kBlowUp * std::max(record_, square(jump)) && k_ > kSmallestK &&
             iterate_.lowest.mean() > -kBlowUp);
  }

  Search* search_;
  Problem* problem_;
  const Manifolds* manifolds_;
  Iterate iterate_;
  Vector z_;  // k times this is the Onsager term.
  DualUpdate update_;
  Calibration calibration_;
  SweepSchedule schedule_;
  Anderson anderson_;
  double variance_;
  bool accelerated_;
  bool zero_undecided_;
  double k_ = 0.5;
  double share_ = 1;
  double trust_ = 1;
  double last_step_ = kInfinity;
  double least_step_ = kInfinity;
  bool slow_ = false;
  // The step and k that last counted as progress, and the sweeps since.
  double record_ = kInfinity;
  double least_k_ = kInfinity;
  Index idle_ = 0;
};

}  // namespace

void run_message_passing(Search& search, const Patience& patience) {
  const Manifolds& manifolds = search.problem().manifolds();
  const Vector& variances = manifolds.row_variances();
  for (bool accelerated = variances.maxCoeff() < kWidestVariances * variances.minCoeff();;
       accelerated = false) {
    MessagePassing iteration(search, manifolds, accelerated);
    const bool astray = iteration.run(patience);
    search.solution().k = iteration.k();
    if (!astray || !accelerated) {
      return;
    }
  }
}

}  // namespace softmanifold
