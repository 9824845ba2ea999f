#include "svm/solver.hpp"

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "svm/cutting_plane.hpp"
#include "svm/gradient.hpp"
#include "svm/interpolation.hpp"
#include "svm/message_passing.hpp"
#include "svm/newton.hpp"

namespace softmanifold {

namespace {

// c = ∞ is approached in rungs of c‖x‖².
constexpr double kFirstRung = 1e2;
constexpr double kRungRatio = 1e2;
constexpr double kLastHardRung = 1e14;
constexpr double kLastRung = 1e32;
// The relative gap asked of a rung. On the high ones a gap relative to ‖w‖² is out of reach.
constexpr double kRungTolerance = 1e-13;
// Least slack needs the anchors to cancel this well, or a small feature may not have come in yet.
constexpr double kLeastSlackCancellation = 1e-7;
// A rung that falls short of its tolerance is still of use with this relative gap.
constexpr double kUsableRung = 1e-9;
// A gap this far below ‖w‖² means that only digits are missing.
constexpr double kNearlyOptimal = 1e-5;

bool is_exhausted(const Solution& solution) {
  return solution.status == Status::kMaxIter || solution.status == Status::kMemoryLimit;
}

// A solution for a finite c, as a claim about the hard margin.
Solution as_hard_margin(Solution solution, Status status) {
  solution.status = status;
  solution.certificate.objective = solution.certificate.squared_norm;
  solution.certificate.gap = kInfinity;
  return solution;
}

// A solution for a large c, as a claim about least slack. It minimises ‖w‖²/c + loss to within
// gap/c, so no classifier up to twice as long has a loss lower by more than (gap + 3‖w‖²)/c.
Solution as_least_slack(Solution solution, Status status) {
  Certificate& certificate = solution.certificate;
  solution.status = status;
  certificate.objective = certificate.loss;
  // Unless the anchors cancel, a small feature may allow a far longer and better classifier. That
  // leaves the bound that always holds: no loss is below 0.
  certificate.gap = certificate.cancellation > kLeastSlackCancellation
                        ? certificate.loss
                        : std::min((certificate.gap + 3 * certificate.squared_norm) / solution.c,
                                   certificate.loss);
  solution.z /= solution.c;
  solution.totals /= solution.c;
  return solution;
}

// An unfinished hard margin, as a claim about least slack. The dual point 0 bounds either by 0.
Solution as_undecided(Solution solution, Penalty penalty) {
  double loss = penalty == Penalty::kL1 ? solution.slacks.sum() : solution.slacks.squaredNorm();
  // A search for a margin that does not exist can end on a w far worse than 0.
  if (const auto at_zero = static_cast<double>(solution.slacks.size()); loss > at_zero) {
    loss = at_zero;
    solution.w.setZero();
    solution.certificate.raw_intercept = 0;
    solution.slacks.setOnes();
  }
  solution.certificate.objective = loss > 0 ? loss : solution.certificate.squared_norm;
  solution.certificate.gap = solution.certificate.objective;
  solution.z.setZero();
  solution.totals.setZero();
  return solution;
}

}  // namespace

Solution Solver::solve(double c) {
  n_iter_ = 0;
  Solution solution = c < kInfinity ? search(c) : solve_infinite();
  solution.n_iter = n_iter_;
  return solution;
}

const Solution& Solver::search(double c, double objective_tol) {
  return search(make_plan(*problem_, settings_.method, c), c, objective_tol);
}

RowSpace& Solver::row_space(Search& search) {
  if (!row_space_) {
    search.require_memory(RowSpace::n_numbers(problem_->manifolds()));
    row_space_ = std::make_unique<RowSpace>(*problem_);
    row_space_solver_ = std::make_unique<Solver>(row_space_->problem(), settings_);
  }
  return *row_space_;
}

void Solver::run(Method method, const Plan& plan, Search& search) {
  if (method == Method::kMessagePassing) {
    run_message_passing(search, plan.patience);
  } else if (method == Method::kCuttingPlane) {
    run_cutting_plane(search);
  } else if (method == Method::kGradient) {
    run_gradient(search);
  } else if (method == Method::kNewton) {
    run_newton(search);
  } else if (method == Method::kInterpolation) {
    run_interpolation(search, row_space(search).factor());
  } else {
    search_row_space(plan, search);
  }
}

// Runs the rest of the plan there, with room in the tolerance for the rounding of the way back.
void Solver::search_row_space(Plan plan, Search& search) {
  plan.methods.erase(plan.methods.begin(),
                     std::find(plan.methods.begin(), plan.methods.end(), Method::kRowSpace) + 1);
  if (!row_space_ && plan.few_anchors > 0) {
    run_cutting_plane(search, plan.few_anchors);
    if (search.over()) {
      return;
    }
  }
  RowSpace& space = row_space(search);
  Solver& solver = *row_space_solver_;
  if (solver.problem_->penalty() != problem_->penalty() || !last_) {
    solver.problem_->set_penalty(problem_->penalty());
    solver.last_.reset();
  }
  solver.settings_.tol = settings_.tol / 2;
  solver.settings_.limits = search.limits();
  solver.n_iter_ = 0;
  space.lift(solver.search(plan, search.c(), search.goal().objective_tol / 2), search);
}

const Solution& Solver::search(const Plan& plan, double c, double objective_tol) {
  const Goal goal{c, settings_.tol, objective_tol, settings_.question};
  const Solution* previous = last_ && last_->c < kInfinity ? &*last_ : nullptr;
  Limits limits = settings_.limits;
  limits.n_iter -= n_iter_;
  Search search(*problem_, goal, limits, previous);
  // Message passing that failed at a smaller c would fail again.
  auto method = plan.methods.begin();
  if (previous != nullptr && previous->method != *method && *method == Method::kMessagePassing &&
      plan.methods.size() > 1) {
    ++method;
  }
  Status otherwise = Status::kStalled;
  for (; method != plan.methods.end() && !search.over(); ++method) {
    // Later in a plan, message passing stands in for a factorisation that does not fit.
    const bool stands_in = *method == Method::kMessagePassing && method != plan.methods.begin();
    if (stands_in && otherwise != Status::kMemoryLimit) {
      continue;
    }
    try {
      run(*method, plan, search);
    } catch (const MemoryLimit&) {
      otherwise = Status::kMemoryLimit;
      continue;
    } catch (const std::bad_alloc&) {
      otherwise = Status::kMemoryLimit;
      continue;
    }
    const bool nearly = search.best().gap <= kNearlyOptimal * search.best().squared_norm;
    const bool limit = *method == Method::kCuttingPlane || search.at_rounding_level() ||
                       (*method == Method::kNewton && nearly);
    if (stands_in) {
      continue;
    }
    otherwise = limit ? Status::kPrecisionLimit : Status::kStalled;
    if (limit && !plan.cutting_plane_is_cheap) {
      break;
    }
  }
  Solution solution = search.finish(otherwise);
  n_iter_ += solution.n_iter;
  return last_.emplace(std::move(solution));
}

const Solution& Solver::search_rung(double rung, double objective_tol) {
  const double c = rung / square(problem_->manifolds().typical_length());
  return search(c, std::max(objective_tol, kRungTolerance));
}

Solution Solver::solve_infinite() {
  // The hard margin is the same under both penalties, and the squared one leads to it faster.
  const Penalty penalty = problem_->penalty();
  if (penalty != Penalty::kSquared) {
    problem_->set_penalty(Penalty::kSquared);
    last_.reset();
  }
  Solution hard = solve_hard_margin();
  problem_->set_penalty(penalty);
  last_.reset();
  if (!settings_.least_slack) {
    return hard;
  }
  if (hard.status == Status::kNotSeparable) {
    return solve_least_slack();
  }
  const bool unbounded = !hard.converged() && hard.certificate.gap > hard.certificate.objective;
  return unbounded ? as_undecided(std::move(hard), penalty) : hard;
}

// Only the cutting plane can tell directly that there is no hard margin. The other methods first
// climb through finite c until w separates the manifolds or the anchors cancel.
Solution Solver::solve_hard_margin() {
  if (settings_.method == Method::kAuto && may_interpolate(*problem_)) {
    last_.reset();
    const Solution& shortcut = search({{Method::kInterpolation}, {}, true}, kInfinity, 0);
    if (shortcut.converged()) {
      return shortcut;
    }
  }
  const std::vector<Method> methods = make_plan(*problem_, settings_.method, kInfinity).methods;
  const Method first = methods[methods.front() == Method::kRowSpace ? 1 : 0];
  double rung = kFirstRung;
  while (first != Method::kCuttingPlane && rung <= kLastHardRung) {
    const Solution& soft = search_rung(rung, 1 / rung);
    if (soft.certificate.margin <= 0 && soft.certificate.cancellation <= kCancellation) {
      return as_hard_margin(soft, Status::kNotSeparable);
    }
    if (is_exhausted(soft) || (settings_.question == Question::kSeparable && soft.converged() &&
                               soft.certificate.margin > 0)) {
      return as_hard_margin(soft, soft.status);
    }
    if (soft.certificate.margin > 0 || !soft.converged()) {
      break;
    }
    rung *= kRungRatio;
  }
  return search(kInfinity);
}

// The weights approach their limit like 1/c, so when a rung barely moves them they are there.
Solution Solver::solve_least_slack() {
  std::optional<Solution> best;
  double rung = kFirstRung;
  while (rung <= kLastRung) {
    const Solution& soft = search_rung(rung, 0);
    const Certificate& certificate = soft.certificate;
    if (certificate.trivial) {
      return as_least_slack(soft, Status::kTrivial);
    }
    Solution limit = as_least_slack(soft, Status::kPrecisionLimit);
    if (is_exhausted(soft) ||
        (!soft.converged() && certificate.gap > kUsableRung * certificate.objective)) {
      Solution result = best ? *std::move(best) : std::move(limit);
      result.status = soft.status;
      return result;
    }
    if (best && (limit.w - best->w).squaredNorm() <= 4 * settings_.tol * certificate.squared_norm &&
        limit.certificate.gap <= settings_.tol * certificate.loss &&
        certificate.cancellation <= kLeastSlackCancellation) {
      limit.status = Status::kOptimal;
      return limit;
    }
    best = std::move(limit);
    rung *= kRungRatio;
  }
  return best.value_or(Solution{});
}

}  // namespace softmanifold
