// The saddle point of the mean-field loss (Cohen & Sompolinsky 2022, eqs 36-38), for any population
// of shapes: the coupling at which α·displacement = 1 and α·overlap = k.
//
// The loss is convex in √q and concave in √q/k, so the solution is unique. Newton's method finds it
// in a few steps. Where that fails, nested bracketing cannot: at fixed K the displacement rises
// with the drive, and along that solution k - K/c changes sign once.
#pragma once

#include <functional>

#include "theory/coupling.hpp"

namespace softmanifold::theory {

// How much of Averages a caller needs. Rough slopes may come from part of a sample.
enum class Slopes : char { kNone, kRough, kExact };

struct Equations {
  std::function<Averages(const Coupling&, Slopes)> averages;
  // The relative Newton step at which to stop; the step is still taken.
  double tolerance = 1e-8;
  // Whether there is no soft transition, as for single points.
  bool pointlike = false;
};

struct Capacities {
  double soft = 0;
  double hard = 0;
  double drive = 0;  // ck/√q at the soft capacity: x of eq 42.
  bool converged = true;
  double common = 0;  // Of a Population with an intercept: see feel().
};

struct Saddle {
  Coupling coupling;  // ck is 0 in the trivial phase, and infinite under a hard margin.
  double k = 0;
  bool converged = true;
  double common = 0;  // Of a Population with an intercept: see feel().
};

// `guess` is a drive, or 0 for none.
Capacities find_capacities(const Equations& equations, double guess = 0);

// `guess` is ignored unless its drive and ck are positive.
Saddle find_saddle(const Equations& equations, const Capacities& capacities, double alpha, double c,
                   const Coupling& guess = {});

}  // namespace softmanifold::theory
