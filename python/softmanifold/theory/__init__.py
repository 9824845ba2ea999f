"""The mean-field theory of soft-margin classification (Cohen & Sompolinsky 2022).

It is exact for randomly oriented, randomly labelled manifolds as N and P grow at fixed α = P/N.
The paper's closed forms for limiting cases are in `approximations`.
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
