#include "svm/message_passing.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/anderson.hpp"
#include "svm/calibration.hpp"
#include "svm/dual_update.hpp"
#include "svm/sweep_schedule.hpp"
#include "svm/zero_test.hpp"
#include "svm/tune.hpp"

namespace softmanifold {

namespace {

// Sweeps without any sign that w ≠ 0 before testing for it.
constexpr Index kSweepsBeforeZeroTest = 12;
// Each failure to progress multiplies the share of every update that is taken by this.
constexpr double kDamping = 0.7;
constexpr double kSmallestShare = 0.3;
// A squared step this much above its record, or fields this large, mean divergence.
constexpr double kBlowUp = 1e4;
constexpr double kSmallestK = 1e-100;

class MessagePassing {
 public:
  MessagePassing(Search& search, const ShapedManifolds& manifolds)
      : search_(&search),
        problem_(&search.problem()),
        manifolds_(&manifolds),
        iterate_(search.begin(Method::kMessagePassing)),
        z_(iterate_.z),
        update_(*problem_, manifolds, search.c(), manifolds.row_variances(), z_),
        calibration_(*problem_, manifolds, update_),
        schedule_(search),
        variance_(manifolds.row_variances().mean()) {
    if (const Solution* previous = search.warm_start(); previous != nullptr && previous->k > 0) {
      k_ = std::min(previous->k / search.warm_factor(), 1.0);
    }
  }

  void run(Index patience) {
    bool zero_undecided = search_->c() < kInfinity;
    double record = kInfinity;
    double record_k = k_;
    Index idle = 0;
    for (Index sweep = 1; !schedule_.sweep(iterate_, update_.visit(k_, iterate_), idle == patience); ++sweep) {
      zero_undecided = zero_undecided && !refutes_zero(*problem_, iterate_);
      if (!zero_undecided) {
        search_->note_nonzero();
      }
      const bool test_zero = zero_undecided && sweep == kSweepsBeforeZeroTest && !search_->over();
      if ((test_zero && !run_zero_test(*search_, *manifolds_, 20 * patience)) || search_->over()) {
        break;
      }
      const double step = advance();
      // On the way to a large c the steps keep their size while k falls to its scale, 1/c.
      const bool descending = k_ < record_k / 2 &&
                              k_ * problem_->hinge(search_->c()).softness > 0 &&
                              k_ * search_->c() * variance_ > 1e-4;
      if (step < record / 4 || descending) {
        record = step;
        record_k = k_;
        idle = 0;
      }
      if (!(step < kBlowUp * record) || !(k_ > kSmallestK) || diverged()) {
        break;
      }
      if (++idle > patience) {
        share_ *= kDamping;
        anderson_.restart();
        idle = 0;
        if (share_ < kSmallestShare || search_->at_rounding_level()) {
          break;
        }
      }
    }
    search_->solution().k = k_;
  }

 private:
  // What the next sweep starts from. Its Onsager term is `memory` times the last sweep's z.
  struct Proposal {
    Vector w;
    double memory;
    double k;
    double b;
  };

  Proposal propose() {
    const double trace = update_.traces().sum() / static_cast<double>(manifolds_->n_features());
    const Vector direction = k_ * iterate_.pull() + trace * iterate_.w;
    const double growth = direction.norm() / iterate_.w.norm();
    const Vector& y = problem_->y();
    const double imbalance = problem_->fit_intercept() ? y.dot(iterate_.totals) : 0;
    const Eigen::Vector3d residuals(std::log(k_ + trace), std::log(growth),
                                    2 * std::atanh(imbalance / iterate_.totals.sum()));
    const double norm = iterate_.w.norm();
    // The plain iteration, with a Newton step on Σ y β = 0 of at most one margin.
    const double factor = 1 / (k_ + trace);
    Calibration::State next{factor * direction.norm(), factor * k_,
            iterate_.b + imbalance / std::max({update_.stiffnesses().sum(), std::abs(imbalance), 1e-300})};
    if (const auto target = norm == 0 ? calibration_.guess(next) : calibration_.correct({norm, k_, iterate_.b}, residuals)) {
      next.norm *= std::pow(target->norm / next.norm, trust_);
      next.k *= std::pow(target->k / next.k, trust_);
      next.b += trust_ * (target->b - next.b);
    }
    const double scale = next.norm / direction.norm();
    return {scale * direction, scale * k_, next.k, next.b};
  }

  // Damped as in Vila et al. (2015). Returns the squared length of the step, relative to w.
  double advance() {
    const Proposal next = propose();
    const Index n = manifolds_->n_features();
    const double norm = next.w.norm();
    const double step = ((next.w - iterate_.w).squaredNorm() +
                         variance_ * (next.memory * iterate_.z - k_ * z_).squaredNorm()) /
                        square(norm);
    // The state is (w, ln k, b) and k z, all of which mix linearly.
    Vector head(n + 2);
    Vector residual(n + 2);
    head << iterate_.w, std::log(k_), iterate_.b;
    residual << next.w - iterate_.w, std::log(next.k / k_), next.b - iterate_.b;
    head += share_ * residual;
    z_ = (share_ * next.memory) * iterate_.z + ((1 - share_) * k_) * z_;

    const double moved = std::max(std::abs(residual[n]), std::abs(std::log(norm / iterate_.w.norm())));
    slow_ = slow_ || (step > TUNE("SLOW", 0.15) * last_step_ && moved < TUNE("SET", 0.15));
    if (step > TUNE("SB", 1) * last_step_ && (slow_ || (TUNE("EARLY", 0) && step < 1))) {
      trust_ *= TUNE("TRUST", 0.7);
    }
    last_step_ = step;
    if (TUNE("V", 0)) std::printf("step %.3g gap %.3g k %.4g norm %.5g b %.4g moved %.3g slow %d share %.2f\n", step, search_->latest().gap / search_->latest().squared_norm, k_, norm, iterate_.b, moved, slow_, share_);
    if (slow_ && moved < TUNE("SET", 0.15)) {
      // In the units of w, by the change that each makes to the fields.
      residual[n] *= TUNE("KW", 0.3) * norm;
      residual[n + 1] *= std::sqrt(static_cast<double>(n) / variance_);
      anderson_.mix(residual, TUNE("REACH", 0.5) * norm, head, z_);
    } else {
      anderson_.restart();
    }
    iterate_.w = head.head(n);
    k_ = std::exp(head[n]);
    iterate_.b = head[n + 1];
    z_ *= 1 / k_;
    return step;
  }

  bool diverged() const { return !(iterate_.lowest.mean() > -kBlowUp); }

  Search* search_;
  Problem* problem_;
  const ShapedManifolds* manifolds_;
  Iterate iterate_;
  Vector z_;  // k times this is the Onsager term.
  DualUpdate update_;
  Calibration calibration_;
  SweepSchedule schedule_;
  Anderson anderson_;
  double variance_;
  double k_ = 0.5;
  double share_ = 1;
  double trust_ = 1;
  double last_step_ = kInfinity;
  bool slow_ = false;
};

}  // namespace

void run_message_passing(Search& search, const ShapedManifolds& manifolds, Index patience) {
  MessagePassing(search, manifolds).run(patience);
}

}  // namespace softmanifold
