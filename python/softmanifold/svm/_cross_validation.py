"""Chooses c and the kind of slack by the error on manifolds that were held out."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._base._progress import progress_bar
from softmanifold._model._classifier import Classifier
from softmanifold._model._problem import c_values
from softmanifold._model._solution import ConvergenceWarning, Solution
from softmanifold.svm._task import Task, in_range

SLACKS = ("point", "manifold", "center")
SCORINGS = ("sample", "manifold")

# In units of 1/‖x‖². Beyond the last, float64 often cannot certify a solution.
_GRID = np.logspace(-2, 5, 15)
# This fixes w to a thousandth of its length, which is enough to count errors.
_FOLD_TOL = 1e-6


@dataclass(frozen=True)
class Choice:
    """The best candidate, and the same four figures for all of them."""

    slack: str
    c: float
    error: float
    error_stderr: float
    n_folds: int
    scoring: str
    candidates: dict[str, NDArray[Any]]


def folds(task: Task, n_folds: object, seed: object) -> Iterator[tuple[Integers, Integers]]:
    """Yield rows to train and to test on. Each class's manifolds are dealt out in turn."""
    index, count = task.samples._index, task.samples.n_manifolds
    n_folds = min(_checks.integer("cv", n_folds, minimum=2), count)
    labels = task.codes[np.unique(index, return_index=True)[1]]
    if (sizes := np.bincount(labels)).min() < 2:
        raise ValueError(
            "cross-validation holds out whole manifolds, so each class needs at least two; "
            f"class {task.classes[sizes.argmin()]!r} has one"
        )
    _checks.fits_in_memory(f"the rows of {n_folds} folds", 8 * n_folds * len(index))
    lots = np.random.default_rng(_checks.integer("seed", seed, minimum=0)).random(count)
    places = np.argsort(np.lexsort([lots, labels]))[index] % n_folds
    for fold in range(n_folds):
        yield np.flatnonzero(places != fold), np.flatnonzero(places == fold)


def choose(
    task: Task,
    splits: Iterable[tuple[Integers, Integers]],
    c: ArrayLike | None,
    slack: str | Sequence[str],
    scoring: str,
    progress: bool,
    **options: Any,
) -> Choice:
    """Return the candidate with the lowest held-out error. `options` are those of `solve`."""
    _checks.choice("scoring", scoring, SCORINGS)
    names = [slack] if np.ndim(slack) == 0 else list(slack)
    kinds = [_checks.choice("slack", name, SLACKS) for name in names or [slack]]
    kinds = kinds[:1] if task.is_points else kinds
    grid = _grid(task, c, options["fit_intercept"])
    options["tol"] = max(_checks.number("tol", options["tol"]), _FOLD_TOL)
    index = task.samples._index
    # What each manifold got wrong under each candidate, and how often it was tested.
    wrong = np.zeros((len(kinds), len(grid), task.samples.n_manifolds))
    tested = np.zeros(task.samples.n_manifolds)
    splits = list(splits)
    for train, test in splits:
        _check_split(task, train, test)
        tested += _tally(index[test], True, len(tested), scoring)
    if np.count_nonzero(tested) < 2:
        raise ValueError(f"cv must hold out two manifolds or more, got {np.count_nonzero(tested)}")
    gaps: list[float] = []
    n_paths, shown = (
        len(splits) * len(kinds) * len(task.positives),
        _checks.flag("progress", progress),
    )
    with progress_bar("cross-validation", n_paths, "paths", shown) as bar:
        for train, test in splits:
            training, X = task.rows(train), task.samples.X[test]
            for kind, tallies in zip(kinds, wrong, strict=True):
                path = _classifiers(training.paths(grid, slack=kind, **options), gaps, bar.update)
                for classifiers, tally in zip(path, tallies, strict=True):
                    is_wrong = task.predict(classifiers, X) != task.codes[test]
                    tally += _tally(index[test], is_wrong, len(tested), scoring)
    if gaps:
        warnings.warn(
            f"{len(gaps)} solves of the cross-validation did not converge, with duality gaps of up "
            f"to {max(gaps):.2g} of the objective; their best classifiers were scored",
            ConvergenceWarning,
            stacklevel=4,
        )
    error, stderr = _ratio(wrong[..., tested > 0], tested[tested > 0])
    # The middle of a stretch of equal errors lies furthest from where they rise.
    row = int(error.min(axis=1).argmin())
    ties = np.flatnonzero(error[row] == error.min())
    best = row * len(grid) + ties[(len(ties) - 1) // 2]
    candidates = {
        "slack": np.repeat(kinds, len(grid)),
        "c": np.tile(grid, len(kinds)),
        "error": error.ravel(),
        "error_stderr": stderr.ravel(),
    }
    chosen = {name: column.item(best) for name, column in candidates.items()}
    return Choice(**chosen, n_folds=len(splits), scoring=scoring, candidates=candidates)


def _classifiers(
    paths: Iterable[list[Solution]], gaps: list[float], advance: Callable[[], object]
) -> Iterator[tuple[Classifier, ...]]:
    """Return each c's classifiers, and add the relative gap of any unconverged one to `gaps`."""
    # A solution holds arrays as long as the data, so only one problem's are kept at a time.
    kept = []
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for path in paths:
            kept.append([each.classifier for each in path])
            gaps += [each.gap / each.objective for each in path if not each.converged]
            advance()
    return zip(*kept, strict=True)


def _grid(task: Task, c: ArrayLike | None, fit_intercept: bool) -> Floats:
    if c is None:
        # Two digits, so that the c which is printed gives the same classifier when typed.
        exact = _GRID / (task.mean_square(fit_intercept) or 1)
        c = in_range(np.array([float(f"{value:.2g}") for value in exact]))
    grid = np.unique(c_values(c))
    if grid[-1] == np.inf:
        raise ValueError("c must be finite for cross-validation, got inf")
    return grid


def _check_split(task: Task, train: Integers, test: Integers) -> None:
    index = task.samples._index
    if len(shared := np.intersect1d(index[train], index[test])):
        raise ValueError(
            f"cv both trains and tests on manifold {task.samples._name(shared[0])}; "
            "use a number of folds, or a splitter such as StratifiedGroupKFold"
        )
    if len(absent := np.setdiff1d(task.codes, task.codes[train])):
        raise ValueError(f"cv has a fold that trains without class {task.classes[absent[0]]!r}")


def _tally(owners: Integers, flags: ArrayLike, n_manifolds: int, scoring: str) -> Floats:
    """Count each manifold's flagged samples, or whether it has any."""
    counts = np.bincount(owners, np.broadcast_to(flags, owners.shape), n_manifolds)
    return np.minimum(counts, 1.0 if scoring == "manifold" else np.inf)


def _ratio(wrong: Floats, tested: Floats) -> tuple[Floats, Floats]:
    """Return Σwrong/Σtested, and its standard error with manifolds as the independent units."""
    error = wrong.sum(axis=-1) / tested.sum()
    residuals = wrong - error[..., np.newaxis] * tested
    return error, residuals.std(axis=-1, ddof=1) * np.sqrt(len(tested)) / tested.sum()
