"""What a study measures on an instance, and the theory's value for each measurement."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softmanifold import theory
from softmanifold._base._checks import Floats
from softmanifold._model._ensemble import _members, draw
from softmanifold._model._solution import Solution
from softmanifold.manifolds import _ShapedManifolds
from softmanifold.runner._task import UNDECIDED
from softmanifold.shapes import Point
from softmanifold.studies import _cavity
from softmanifold.studies._ensembles import Population, as_mixture
from softmanifold.svm import solve
from softmanifold.svm._decide import has_nonzero_solution, is_separable
from softmanifold.theory import State

DECIDED = "decided"


class Solved(NamedTuple):
    """A solved instance with its k, R_M and D_M, and the noise at which it is tested."""

    solution: Solution
    k: float
    radius: float
    dimension: float
    sigma: float = 0.0


class Observable(NamedTuple):
    """One quantity of a sweep. Its columns, its place in a store, its plots and its fits follow."""

    name: str
    label: str
    measure: Callable[[Solved], Any]
    # Of the state and the noise. By default they are the state's NAME and NAME_stderr.
    theory: Callable[[State, ArrayLike], Any] | None = None
    theory_stderr: Callable[[State, ArrayLike], Any] | None = None
    is_noisy: bool = False
    is_rate: bool = False  # It counts events, which may be too rare to have been seen.
    is_fitted: bool = True  # `fit_sphere` takes it.

    def predicted(self, state: State, sigma: ArrayLike, suffix: str = "") -> Floats:
        """Return the theory's value, or with the suffix "_stderr" its standard error."""
        if suffix and not np.any(state.n_draws):
            return np.zeros(np.shape(state.q))
        rule = self.theory_stderr if suffix else self.theory
        return np.asarray(rule(state, sigma) if rule else getattr(state, self.name + suffix), float)


# The runner knows a stored instance again by the first, which must therefore be continuous.
_TABLE = (
    Observable("q", "q = ‖w‖²/N", lambda it: it.solution.q),
    Observable(
        "norm",
        "norm of the weights, √q",
        lambda it: math.sqrt(it.solution.q),
        lambda state, _: np.sqrt(state.q),
        lambda state, _: np.sqrt(state.q + state.q_stderr) - np.sqrt(state.q),
    ),
    Observable("k", "order parameter k", lambda it: it.k),
    Observable(
        "error",
        "sample error",
        lambda it: it.solution.sample_error(it.sigma),
        State.error,
        State.error_stderr,
        is_noisy=True,
        is_rate=True,
    ),
    Observable(
        "manifold_error",
        "manifold error",
        lambda it: 0.5 if it.solution.status == "trivial" else np.mean(it.solution.slacks > 1),
        is_rate=True,
    ),
    Observable("mean_slack", "mean slack", lambda it: it.solution.slacks.mean()),
    Observable("mean_square_slack", "mean square slack", lambda it: np.mean(it.solution.slacks**2)),
    Observable(
        "support",
        "share of supporting manifolds",
        lambda it: np.mean(it.solution.dual_weights > 0),
        lambda state, _: 1 - state.regimes.interior,
        lambda state, _: state.regimes.interior_stderr,
        is_rate=True,
    ),
    Observable("radius", "anchor radius $R_M$", lambda it: it.radius, is_fitted=False),
    Observable("dimension", "anchor dimension $D_M$", lambda it: it.dimension, is_fitted=False),
    Observable(
        "trivial",
        "probability of w = 0",
        lambda it: float(it.solution.status == "trivial"),
        lambda state, _: state.q == 0,
        lambda state, _: np.zeros(np.shape(state.q)),
        is_fitted=False,
    ),
)
OBSERVABLES = {it.name: it for it in _TABLE}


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

    def solve(self, seed: int, n_threads: int) -> tuple[Solved, dict[str, Any]]:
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
        solved = Solved(solution, *self._order(manifolds, y, solution))
        return solved, {**_measured(solved, False), "gap": solution.gap, "status": solution.status}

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


def read(outcome: tuple[Solved, dict[str, Any]], sigma: float) -> dict[str, Any]:
    """Return an instance's measurements at one noise level."""
    solved, measurements = outcome
    return measurements | _measured(solved._replace(sigma=sigma), True)


def _measured(solved: Solved, noisy: bool) -> dict[str, Any]:
    return {name: it.measure(solved) for name, it in OBSERVABLES.items() if it.is_noisy == noisy}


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
        return {"status": UNDECIDED}
    return {"status": DECIDED, "solvable": float(answer)}


def predict(
    shape: Population, slack: str, penalty: str, alpha: ArrayLike, c: ArrayLike, **options: Any
) -> State | None:
    """Return the theory's state, or None for a problem that has no theory."""
    if isinstance(shape, Point):
        slack = "manifold"
    if slack == "point" or penalty == "l1":
        return None
    return theory.predict(shape, alpha, c, slack, **options)


def theory_columns(state: State | None, sigma: float) -> dict[str, float]:
    """Return the theory's part of a row: NaN if there is no theory."""
    return {
        f"{name}_theory{end}": math.nan if state is None else float(it.predicted(state, sigma, end))
        for name, it in OBSERVABLES.items()
        for end in ("", "_stderr")
    }
