// The search for one optimum, which several methods may take turns at. It certifies their iterates,
// keeps the best, counts iterations, and says when to stop.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "svm/certificate.hpp"
#include "svm/problem.hpp"

namespace softmanifold {

enum class Method : std::uint8_t {
  kAuto,
  kMessagePassing,
  kNewton,
  kCuttingPlane,
  kGradient,
  kInterpolation,
  kRowSpace,  // A step of a plan, which runs the later ones in other coordinates.
};

// The last two stop, as if optimal, at the first w that shows the answer to be yes.
enum class Question : std::uint8_t { kOptimum, kNonzero, kSeparable };

// Met when gap ≤ tol·‖w‖², or when gap ≤ objective_tol·objective and w is not 0.
struct Goal {
  double c;
  double tol;
  double objective_tol = 0;
  Question question = Question::kOptimum;
};

struct Limits {
  Index n_iter;
  double memory;      // In bytes, for a factorisation.
  double rough_copy;  // In bytes.
};

// The cutting plane's anchors, with their factorisation.
struct WorkingSet;

struct Solution {
  double c = 0;
  Status status = Status::kStalled;
  Method method = Method::kAuto;
  Index n_iter = 0;
  Certificate certificate;
  Vector w;
  double b = 0;
  Vector slacks;
  Vector z;
  Vector totals;
  // What only the method that found it can use, to start on the next c.
  double k = 0;
  std::shared_ptr<WorkingSet> working_set;

  bool converged() const { return status <= Status::kNotSeparable; }
};

class Search {
 public:
  // `previous` is a solution for another c to start from, or null.
  Search(Problem& problem, const Goal& goal, const Limits& limits, const Solution* previous);

  Problem& problem() const { return *problem_; }
  double c() const { return goal_.c; }
  const Goal& goal() const { return goal_; }
  // What is left of them.
  const Limits& limits() const { return limits_; }

  // Hands the search to a method, and returns the point for it to start from.
  Iterate begin(Method method);
  // The previous solution if the current method found it, and the factor to apply to its dual.
  const Solution* warm_start() const;
  double warm_factor() const;

  // Counts an iteration and certifies it. Returns whether the search is over.
  bool submit(const Iterate& iterate);
  // Counts an iteration, not the last, whose sweep was rough and so proves nothing. It sets
  // latest(), and returns whether an exact sweep like it would end the search.
  bool estimate(const Iterate& iterate);
  // Counts iterations that were made elsewhere.
  void count(Index n_iter);
  // Takes a proof that the optimum is not w = 0.
  void note_nonzero();
  bool over() const { return outcome_.has_value(); }
  const Certificate& latest() const { return latest_; }
  const Certificate& best() const { return solution_.certificate; }
  // The gap that would meet the goal, judging by the latest iterate.
  double target_gap() const;
  // Whether the latest iterate is better than w = 0 beyond rounding.
  bool beats_zero() const;
  // Whether the best gap is as small as rounding allows.
  bool at_rounding_level() const;

  // Throws MemoryLimit unless this many float64 numbers fit. The rough copy makes way for them.
  void require_memory(double n_numbers);
  // Returns whether the problem has a rough copy, which it gets if that fits and is worth making.
  bool make_rough_copy();

  // The best solution so far, for a method to leave its warm start in.
  Solution& solution() { return solution_; }
  // `otherwise` is the status if the search is not over.
  Solution finish(Status otherwise);

 private:
  bool answers(const Iterate& iterate) const;
  // Sets latest(), and returns the status that it would prove.
  std::optional<Status> judge(const Iterate& iterate);
  void keep(const Iterate& iterate);

  Problem* problem_;
  Goal goal_;
  Limits limits_;
  const Solution* previous_;
  Method method_ = Method::kAuto;
  Certificate latest_;
  double zero_objective_;
  Solution solution_;
  std::optional<Status> outcome_;
};

}  // namespace softmanifold
