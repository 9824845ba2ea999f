// The order parameters as one manifold feels them, and the averages that fix them.
//
// Cohen & Sompolinsky (2022) use κ = 1/√q and K = ck. At the soft capacity κ is infinite and K is
// 0, and under a hard margin K is infinite. The pair γ = K/(1+K) and drive = γκ is finite in both
// limits, so one set of formulas covers the whole phase diagram.
#pragma once

#include <cmath>

namespace softmanifold::theory {

struct Coupling {
  double drive = 0;  // γκ: ck/√q at the soft capacity, and κ under a hard margin.
  double ck = 0;

  double gamma() const { return std::isinf(ck) ? 1 : ck / (1 + ck); }
  // 1 - γ, without cancellation.
  double complement() const { return 1 / (1 + ck); }
  double kappa() const { return drive / gamma(); }

  // A centre of norm a turns κ into κ/a and K into Ka².
  Coupling for_norm(double norm) const {
    return {drive * norm / (complement() + gamma() * norm * norm), ck * norm * norm};
  }
};

// Whether a manifold is clear of its margin, rests on it with a point or a face, or lies in it.
enum class Regime : char { kInterior, kTouching, kEmbedded };

// A function of the coupling, with its partial derivatives.
struct Sloped {
  double value = 0;
  double by_drive = 0;
  double by_gamma = 0;
};

// Averages over the Gaussian draw (t, t₀) of the minimiser (v, v₀) of eq 52. With λ its dual weight
// and h the lowest field of (v₀ = t₀ + λ, v), the self-consistent equations (eqs 37-38) read
//
//     α·displacement = 1,    α·overlap = k.
//
// The second is the difference of the paper's two, which would cancel where k is small.
struct Averages {
  Sloped displacement;  // <|v - t|² + λ²>
  Sloped overlap;       // <λh>
};

// <‖t‖² − ‖v‖²> at K = 0, where the drive is every draw's λ. It is concave in the drive, with slope
// −2·overlap/drive, and its maximum is one over the soft capacity (eqs 41-42 for spheres).
template <class Value>
Value soft_load(const Value& displacement, const Value& overlap) {
  return displacement - 2 * overlap;
}

}  // namespace softmanifold::theory
