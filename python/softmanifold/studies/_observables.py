"""What a study measures on an instance, and the theory's value for each measurement."""

import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softmanifold import theory
from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._text import literal
from softmanifold._model._ensemble import _members, draw
from softmanifold._model._solution import Solution
from softmanifold.manifolds import Oracle, _ShapedManifolds
from softmanifold.runner._task import OUT_OF_MEMORY, UNDECIDED
from softmanifold.studies import _cavity
from softmanifold.studies._ensembles import Population, as_mixture, may_have_points, theory_shape
from softmanifold.svm import solve
from softmanifold.svm._decide import has_nonzero_solution, is_separable
from softmanifold.theory import State

DECIDED = "decided"
DEFAULTS = {"fit_intercept": False, "positive_fraction": 0.5}
"""Options that rows and seeds name only at other values."""


def unusual(values: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the options that have their default."""
    return {k: v for k, v in values.items() if k not in DEFAULTS or v != DEFAULTS[k]}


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


def _sample_error(it: Solved) -> float:
    has_samples = not isinstance(it.solution._problem.manifolds, Oracle)
    return it.solution.sample_error(it.sigma) if has_samples else math.nan


def _manifold_error(it: Solved) -> Any:
    is_tied = it.solution.status == "trivial" and it.solution.intercept == 0
    return 0.5 if is_tied else np.mean(it.solution.slacks > 1)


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
        _sample_error,
        State.error,
        State.error_stderr,
        is_noisy=True,
        is_rate=True,
    ),
    Observable("manifold_error", "manifold error", _manifold_error, is_rate=True),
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


def described(name: str) -> Observable:
    """Return the entry of an observable, which may be one of the user's."""
    return OBSERVABLES.get(name) or Observable(name, literal(name), lambda _: math.nan)


@dataclass(frozen=True, eq=False)
class Instance:
    """The parameters of one random problem, and the user's observables."""

    shape: Population
    n_manifolds: int
    n_features: int
    lazy: bool
    c: float
    slack: str
    penalty: str
    fit_intercept: bool
    positive_fraction: float
    memory_limit: float | None
    observables: Mapping[str, Callable[[Solution], Any]]

    def solve(self, seed: int, n_threads: int) -> tuple[Solved, dict[str, Any]]:
        """Draw and solve, and measure all that does not depend on the noise."""
        labels = unusual({"positive_fraction": self.positive_fraction})
        manifolds, y = draw(
            self.shape, self.n_manifolds, self.n_features, seed, self.lazy, **labels
        )
        solution = solve(
            manifolds,
            y,
            self.c,
            slack=self.slack,
            penalty=self.penalty,
            fit_intercept=self.fit_intercept,
            on_inseparable="least_slack",
            n_threads=n_threads,
            memory_limit=self.memory_limit,
        )
        solved = Solved(solution, *self._order(manifolds, y, solution))
        row = {**_measured(solved, False), "gap": solution.gap, "status": solution.status}
        return solved, row | {name: self._observe(name, solution) for name in self.observables}

    def _observe(self, name: str, solution: Solution) -> float:
        try:
            value = self.observables[name](solution)
            if value is None or _checks.real_array("the result", value).ndim:
                raise ValueError(f"the result must be one number, got {reprlib.repr(value)}")
            return float(value)
        except Exception as error:
            error.add_note(f"in the observable {name!r}")
            raise

    def _order(
        self, manifolds: object, y: Floats, solution: Solution
    ) -> tuple[float, float, float]:
        """Return k, R_M and D_M; NaN where the instance does not define them."""
        shape = theory_shape(self.shape)
        if self.slack == "point" or shape is None or not isinstance(manifolds, _ShapedManifolds):
            return math.nan, math.nan, math.nan
        if solution.q == 0:
            return 0.0, math.nan, math.nan
        mixture = as_mixture(shape)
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
    positive_fraction: float = 0.5,
    **options: Any,
) -> dict[str, Any]:
    """Draw an instance, and test on which side of the transition it lies."""
    test = has_nonzero_solution if transition == "soft" else is_separable
    labels = unusual({"positive_fraction": positive_fraction})
    manifolds, y = draw(shape, n_manifolds, n_features, seed, lazy, **labels)
    answer = test(manifolds, y, n_threads=n_threads, **options)
    if answer is not None:
        return {"status": DECIDED, "solvable": float(answer)}
    if "memory_limit" in options:
        # A later call, which may allow more, tries it again.
        return {"status": OUT_OF_MEMORY, "message": "it was not decided within memory_limit"}
    return {"status": UNDECIDED}


def formulation(point: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the options that pose the problem at a point of a grid, as the theory takes them."""
    labels = {name: point.get(name, value) for name, value in DEFAULTS.items()}
    return {"slack": point["slack"], "penalty": point["penalty"], **labels}


def predict(shape: Population, point: Mapping[str, Any], **options: Any) -> State | None:
    """Return the theory's state at a point of a grid, or None for a problem that has no theory."""
    known = theory_shape(shape)
    if known is None or (point["slack"] == "point" and not may_have_points(known)):
        return None
    return theory.predict(known, point["alpha"], point["c"], **formulation(point), **options)


def theory_columns(state: State | None, sigma: float) -> dict[str, float]:
    """Return the theory's part of a row: NaN if there is no theory."""
    return {
        f"{name}_theory{end}": math.nan if state is None else float(it.predicted(state, sigma, end))
        for name, it in OBSERVABLES.items()
        for end in ("", "_stderr")
    }
