"""The mean-field theory of soft-margin classification (Cohen & Sompolinsky 2022).

It is exact for randomly oriented, randomly labelled manifolds as N and P grow at fixed α = P/N.
The paper's closed forms for limiting cases are in `approximations`.

For a Gaussian draw (t₀, t), let v₀ and v be the fields on a shape's centre and axes that solve
eq 52, as in `Anchors`. The dual weight λ = v₀ − t₀ is the slack times ck/√q. (The v₀ of eq 52
itself includes the slack, so it is larger by λ/ck.) For any convex shape M::

    1 = α ⟨‖v − t‖² + λ²⟩        1 − k = −α ⟨t·(v − t) + t₀λ⟩

    1/α_soft = max over x ≥ 0 of  ⟨‖t‖² − dist²(t, −x·M)⟩ − x²

For spheres these are eqs 95-98 and 41-42. A shape need not surround its centre, but its axes are
taken to be independent of it.

A `Mixture` averages over its members too, with one q and one k. A centre of norm a turns 1/√q into
1/(a√q), and ck into a²ck. The soft capacity has the average inside the maximum, so it exceeds the
harmonic mean of the members' own.

Every other problem has the same two equations, with another projection in place of eq 52. With ℓ a
manifold's loss, y its label and b the intercept, the fields solve::

    min over v of  ‖v − √q·t‖² + ck·ℓ(v + yb·e₀)

The L1 penalty gives the hard projection, with λ capped at ck/(2√q). Under point slack ℓ is a sum
over the points. An intercept adds the equation ⟨yλ⟩ = 0, with λ divided by the centre's norm in a
mixture.
"""

from softmanifold._model._anchor_samples import Anchors
from softmanifold.theory import approximations
from softmanifold.theory._anchors import anchors
from softmanifold.theory._optimal import NoOptimumWarning, PhaseDiagram, optimal_c, phase_diagram
from softmanifold.theory._predict import Capacity, capacity, predict
from softmanifold.theory._state import Regimes, State

__all__ = [
    "Anchors",
    "Capacity",
    "NoOptimumWarning",
    "PhaseDiagram",
    "Regimes",
    "State",
    "anchors",
    "approximations",
    "capacity",
    "optimal_c",
    "phase_diagram",
    "predict",
]
