// The order parameters, how one manifold feels them, and the averages that fix them.
//
// Cohen & Sompolinsky (2022) use κ = 1/√q and K = ck. At the soft capacity κ is infinite and K is
// 0, and under a hard margin K is infinite. The pair γ = K/(1+K) and drive = γκ is finite in both
// limits, so one set of formulas covers the whole phase diagram.
//
// The penalty and the intercept change only the hinge with which a manifold is projected.
#pragma once

#include <algorithm>
#include <cmath>

#include "linalg/active_set.hpp"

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

// The penalty on a slack s: s² or s.
enum class Loss : char { kSquared, kLinear };

// A manifold's class. Without an intercept, or with as many of each, the two are alike.
enum class Side : char { kEither, kCommon, kRare };

// What one manifold feels, in units of √q times its centre's norm, on fields that leave out the
// intercept. The linear loss is a hard margin whose dual weight has a cap. A drive may be negative.
struct Felt : Coupling {
  double cap = kInfinity;
  double shift = 0;  // What the intercept adds to each field.
  double unit = 1;   // A field of 1, which is kappa() + shift.

  // Eq 52 as Shape::project takes it. At ck = 0 every draw has the same dual weight, the drive.
  Hinge hinge() const { return ck == 0 ? Hinge{0, 0, drive, true} : Hinge{kappa(), 1 / ck, cap}; }
};

// The drive of a centre of norm 1 with no intercept. Under the linear loss it is the margin.
inline double plain_drive(const Coupling& coupling, Loss loss) {
  return loss == Loss::kSquared ? coupling.drive : coupling.kappa();
}

// An intercept b moves the margin of class y to (1 − yb)κ. It enters as `common`, the drive that
// the commoner class is left with, which unlike b/√q is finite at the soft capacity under either
// loss.
inline Felt feel(const Coupling& coupling, double common, Loss loss, Side side, double norm) {
  // Stands in for a drive or a γ of 0, so that `unit` and `shift` keep their ratio.
  constexpr double kTiny = 1e-100;
  const double plain = plain_drive(coupling, loss);
  double own = side == Side::kCommon ? common : plain;
  own += side == Side::kRare ? plain - common : 0;
  const double gamma = std::max(coupling.gamma(), kTiny);
  const double kappa = std::max(coupling.drive, kTiny) / gamma;
  double shift = kappa - (loss == Loss::kSquared ? common / gamma : common);
  shift = side == Side::kEither ? 0 : shift * (side == Side::kCommon ? 1 : -1);
  if (loss == Loss::kSquared) {
    return {Coupling{own, coupling.ck}.for_norm(norm), kInfinity, shift / norm, kappa / norm};
  }
  // The cap is Kκ/2. A class whose margin is infinite is always at it.
  const double cap =
      std::isinf(coupling.ck) ? kInfinity : norm * coupling.drive * (1 + coupling.ck) / 2;
  if (std::isinf(own)) {
    return {{cap, 0}, kInfinity, shift / norm, kappa / norm};
  }
  return {{own / norm, kInfinity}, cap, shift / norm, kappa / norm};
}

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
  Sloped overlap;       // <λh>, summed over a manifold's slack variables.
};

// <‖t‖² − ‖v‖²> at K = 0, where the drive sets every draw's λ. It is concave in the drive, with
// slope −2·overlap/drive, and its maximum is one over the soft capacity (eqs 41-42 for spheres).
template <class Value>
Value soft_load(const Value& displacement, const Value& overlap) {
  return displacement - 2 * overlap;
}

}  // namespace softmanifold::theory
