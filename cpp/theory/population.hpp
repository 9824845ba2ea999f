// A population of shapes, and its averages: by quadrature for points and spheres, and over fixed
// draws for any other shape. Fixed draws make the sampled equations those of a convex-concave
// function too, so they have the same unique, continuous solution.
#pragma once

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
  Averages averages;
  Vector displacements;
  Vector overlaps;
};

class Population {
 public:
  explicit Population(Index n_replicates) : n_replicates_(n_replicates) {}

  // Weights sum to 1. Norms are best near 1.
  void add_sphere(double weight, double norm, double radius, double dim);
  // `draws` holds `n_rows` rows (t₀, t), in equal runs by replicate, and must outlive the
  // population. Each is used with both signs.
  void add_sampled(double weight, double norm, std::shared_ptr<const Shape> shape,
                   const double* draws, Index n_rows);

  bool is_sampled() const { return !sampled_.empty(); }
  bool is_pointlike() const { return pointlike_; }

  // The part of the averages that needs no draws; all of them unless is_sampled().
  Averages exact_averages(const Coupling& coupling) const;
  Measurement measure(const Coupling& coupling, Slopes slopes, Workers& workers) const;

 private:
  struct Exact {
    double weight;
    double norm;
    SphereAverages sphere;
  };
  struct Sampled {
    double weight;
    double norm;
    std::shared_ptr<const Shape> shape;
    const double* draws;
    Index n_pairs;  // In each replicate.
  };

  // The displacement and overlap of each replicate, as columns, from at most `n_pairs` of its rows.
  Matrix sample(const Coupling& coupling, Index n_pairs, Workers& workers) const;

  Index n_replicates_;
  bool pointlike_ = true;
  double extent_ = 0;  // Of the largest sampled shape.
  std::vector<Exact> exact_;
  std::vector<Sampled> sampled_;
};

}  // namespace softmanifold::theory
