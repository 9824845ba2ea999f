// A population of shapes, and its averages: by quadrature for points and spheres, and over fixed
// draws for any other shape. Fixed draws make the sampled equations those of a convex-concave
// function too, so they have the same unique, continuous solution.
//
// An intercept adds one equation, that the dual weights of the two classes balance. Each
// measurement solves it first, so the saddle point sees the same two equations with or without one.
#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "linalg/types.hpp"
#include "runtime/workers.hpp"
#include "shapes/shape.hpp"
#include "theory/coupling.hpp"
#include "theory/saddle.hpp"
#include "theory/sphere.hpp"

namespace softmanifold::theory {

// The averages of one evaluation, and what each independent replicate of the draws gave.
struct Measurement {
  Coupling coupling;
  Averages averages;
  // See feel(). NaN without an intercept.
  Sloped common{std::numeric_limits<double>::quiet_NaN()};
  Vector displacements;
  Vector overlaps;
  Vector commons;
};

class Population {
 public:
  // Weights sum to 1. Norms are best near 1. With an intercept, each shape is added for both sides.
  struct Share {
    double weight;
    double norm;
    Side side = Side::kEither;
  };

  explicit Population(Index n_replicates, Loss loss = Loss::kSquared)
      : n_replicates_(n_replicates), loss_(loss) {}

  void add_sphere(const Share& share, double radius, double dim);
  // `draws` holds `n_rows` rows (t₀, t), in equal runs by replicate, and must outlive the
  // population. Each is used with both signs.
  void add_sampled(const Share& share, std::shared_ptr<const Shape> shape, const double* draws,
                   Index n_rows);

  bool is_sampled() const { return !sampled_.empty(); }

  // Each of these leaves its last measurement in `last`, and starts the intercept from the one that
  // it finds there. `tolerance` is that of Equations. Without draws `workers` is only polled.
  void measure(const Coupling& coupling, Slopes slopes, double tolerance, Measurement& last,
               Workers& workers) const;
  Capacities capacities(double guess, double tolerance, Measurement& last, Workers& workers) const;
  Saddle solve(const Capacities& capacities, double alpha, double c, const Coupling& guess,
               double tolerance, Measurement& last, Workers& workers) const;

 private:
  struct Exact {
    Share share;
    SphereAverages sphere;
  };
  struct Sampled {
    Share share;
    std::shared_ptr<const Shape> shape;
    const double* draws;
    Index n_pairs;  // In each replicate.
  };
  // A row for each replicate: its displacement, its overlap, and the dual weight of the common
  // class less that of the rare one.
  using Sums = Eigen::Matrix<double, Eigen::Dynamic, 3>;
  class Probe;

  void enrol(const Share& share, bool pointlike);
  // From at most `n_pairs` rows of each replicate.
  Sums sum(const Coupling& coupling, double common, Index n_pairs, Workers& workers) const;
  Averages sloped_spheres(const Coupling& coupling) const;
  double first_common(const Coupling& coupling, const Measurement& last) const;
  Equations equations(double tolerance, Measurement& last, Workers& workers) const;

  Index n_replicates_;
  Loss loss_;
  bool pointlike_ = true;  // Whether every slack variable belongs to a single point.
  double rare_ = 0;        // The weight of that side; 0 without an intercept.
  double extent_ = 0;      // Of the largest sampled shape.
  std::vector<Exact> exact_;
  std::vector<Sampled> sampled_;
};

}  // namespace softmanifold::theory
