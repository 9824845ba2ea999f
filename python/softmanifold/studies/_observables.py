"""What a study measures on an instance, and the theory's value for each measurement."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softmanifold import theory
from softmanifold._base._checks import Floats
from softmanifold._model._ensemble import _members, draw
from softmanifold._model._solution import Solution
from softmanifold.manifolds import _ShapedManifolds
from softmanifold.shapes import Point
from softmanifold.studies import _cavity
from softmanifold.studies._ensembles import Population, as_mixture
from softmanifold.svm import solve
from softmanifold.svm._decide import has_nonzero_solution, is_separable

OBSERVABLES = (
    "q",
    "norm",
    "k",
    "error",
    "manifold_error",
    "mean_slack",
    "mean_square_slack",
    "support",
    "radius",
    "dimension",
    "trivial",
)
DECIDED = "decided"


@dataclass(frozen=True)
class Instance:
    """The parameters of one random problem."""

    shape: Population
    n_manifolds: int
    n_features: int
    lazy: bool
    c: float
    slack: str
    penalty: str

    def solve(self, seed: int, n_threads: int) -> tuple[Solution, dict[str, Any]]:
        """Draw and solve, and measure all that does not depend on the noise."""
        manifolds, y = draw(self.shape, self.n_manifolds, self.n_features, seed, self.lazy)
        solution = solve(
            manifolds,
            y,
            self.c,
            slack=self.slack,
            penalty=self.penalty,
            on_inseparable="least_slack",
            n_threads=n_threads,
        )
        trivial = solution.status == "trivial"
        k, radius, dimension = self._order(manifolds, y, solution)
        return solution, {
            "q": solution.q,
            "norm": math.sqrt(solution.q),
            "k": k,
            "radius": radius,
            "dimension": dimension,
            "manifold_error": 0.5 if trivial else np.mean(solution.slacks > 1),
            "mean_slack": solution.slacks.mean(),
            "mean_square_slack": np.mean(solution.slacks**2),
            "support": np.mean(solution.dual_weights > 0),
            "trivial": float(trivial),
            "gap": solution.gap,
            "status": solution.status,
        }

    def _order(
        self, manifolds: _ShapedManifolds, y: Floats, solution: Solution
    ) -> tuple[float, float, float]:
        """Return k, R_M and D_M; NaN where the instance does not define them."""
        if self.slack == "point" or solution.q == 0:
            return math.nan if self.slack == "point" else 0.0, math.nan, math.nan
        mixture = as_mixture(self.shape)
        norms = np.array(mixture.norms)[_members(mixture, self.n_manifolds)]
        anchored = self.slack == "manifold" and bool(manifolds._dims.any())
        response = _cavity.response(solution, norms, anchored)
        least_slack = math.isinf(self.c) and solution.slacks.max() > 0
        k = 0.0 if least_slack else response
        if anchored:
            return k, *_cavity.geometry(manifolds, y, solution, norms, response)
        return (k, 0.0, 0.0) if self.slack == "manifold" else (k, math.nan, math.nan)


def read(solved: tuple[Solution, dict[str, Any]], sigma: float) -> dict[str, Any]:
    """Return an instance's measurements at one noise level."""
    solution, measurements = solved
    return {**measurements, "error": solution.sample_error(sigma)}


def decide(
    transition: str,
    shape: Population,
    n_manifolds: int,
    n_features: int,
    lazy: bool,
    *,
    seed: int,
    n_threads: int,
) -> dict[str, Any]:
    """Draw an instance, and test on which side of the transition it lies."""
    test = has_nonzero_solution if transition == "soft" else is_separable
    answer = test(*draw(shape, n_manifolds, n_features, seed, lazy), n_threads=n_threads)
    if answer is None:
        return {"status": "undecided"}
    return {"status": DECIDED, "solvable": float(answer)}


def predict(
    shape: Population, slack: str, penalty: str, alpha: ArrayLike, c: ArrayLike, **options: Any
) -> theory.State | None:
    """Return the theory's state, or None for a problem that has no theory."""
    if isinstance(shape, Point):
        slack = "manifold"
    if slack == "point" or penalty == "l1":
        return None
    return theory.predict(shape, alpha, c, slack, **options)


def predicted(state: theory.State, name: str, sigma: ArrayLike) -> Floats:
    """Return the theory's value of an observable."""
    if name == "error":
        return np.asarray(state.error(sigma))
    if name == "norm":
        return np.asarray(np.sqrt(state.q))
    if name == "support":
        return np.asarray(1 - state.regimes.interior)
    if name == "trivial":
        return np.asarray(state.q == 0, dtype=np.float64)
    return np.asarray(getattr(state, name))


def theory_columns(state: theory.State | None, sigma: float) -> dict[str, float]:
    """Return the theory's part of a row: NaN if there is no theory."""
    return {
        name + suffix: math.nan if state is None else float(value(state, name, sigma))
        for name in OBSERVABLES
        for suffix, value in [("_theory", predicted), ("_theory_stderr", _predicted_stderr)]
    }


def _predicted_stderr(state: theory.State, name: str, sigma: ArrayLike) -> Floats:
    if name == "trivial" or not np.any(state.n_draws):
        return np.zeros(np.shape(state.q))
    if name == "error":
        return np.asarray(state.error_stderr(sigma))
    if name == "norm":
        return np.asarray(np.sqrt(state.q + state.q_stderr) - np.sqrt(state.q))
    if name == "support":
        return np.asarray(state.regimes.interior_stderr)
    return np.asarray(getattr(state, f"{name}_stderr"))
