// Solves one problem for a sequence of c, each from the solution before.
#pragma once

#include <memory>
#include <optional>

#include "svm/plan.hpp"
#include "svm/row_space.hpp"
#include "svm/search.hpp"

namespace softmanifold {

struct Settings {
  Method method;
  double tol;        // Converged when gap ≤ tol·‖w‖².
  Limits limits;     // For each c, over all the methods tried.
  bool least_slack;  // At c = ∞, solve eq 40 if eq 39 has no solution.
  Question question;
};

class Solver {
 public:
  Solver(Problem& problem, const Settings& settings) : problem_(&problem), settings_(settings) {}

  // Successive calls should have increasing c.
  Solution solve(double c);

 private:
  // Runs the methods of a plan in turn, and leaves the result in last_.
  const Solution& search(double c, double objective_tol = 0);
  const Solution& search(const Plan& plan, double c, double objective_tol);
  void run(Method method, const Plan& plan, Search& search);
  void search_row_space(Plan plan, Search& search);
  RowSpace& row_space(Search& search);
  // The problem at c‖x‖² = rung, to a relative gap.
  const Solution& search_rung(double rung, double objective_tol);
  Solution solve_infinite();
  Solution solve_hard_margin();
  Solution solve_least_slack();

  Problem* problem_;
  Settings settings_;
  std::optional<Solution> last_;
  Index n_iter_ = 0;
  // Made when first needed, and kept for the next c.
  std::unique_ptr<RowSpace> row_space_;
  std::unique_ptr<Solver> row_space_solver_;
};

}  // namespace softmanifold
