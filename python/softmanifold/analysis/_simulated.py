"""Capacity by experiment: how many random features the samples need before a solver succeeds."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._base._factors import inner_products
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import _task
from softmanifold.manifolds import Samples

_Z_95 = 1.959964


@dataclass(frozen=True, eq=False)
class SimulatedCapacity:
    """P over the number of random features at which half of the trials succeed.

    Attributes
    ----------
    capacity, capacity_stderr : float
        NaN unless `status` is "found".
    interval : (float, float)
        A 95% confidence interval. Its lower end is 0 if the trials leave it open whether half
        would ever succeed.
    features : float
        That number of features, N_c.
    mean_features, mean_features_stderr : float
        The mean over trials of the fewest features that succeed, less one half. This is what
        `joint_capacity` computes; it departs from `features` if some dichotomies are much harder
        than others. NaN if any trial never succeeds.
    status : {"found", "not_separable"}
        The second if most trials fail even with every dimension of the data. For the soft
        transition, to fail is to have w = 0.
    dims, fractions : ndarray
        Numbers of features, and the share of trials that succeed with each.
    full_fraction : float
        The share that succeed with every dimension.
    transition : {"hard", "soft"}
    n_trials, n_undecided : int
        Questions that the solver could not decide count as failures.
    warnings : tuple of str
        Why there is no capacity, or reasons to distrust it.
    """

    capacity: float
    capacity_stderr: float
    interval: tuple[float, float]
    features: float
    mean_features: float
    mean_features_stderr: float
    status: str
    dims: Integers
    fractions: Floats
    full_fraction: float
    transition: str
    n_trials: int
    n_undecided: int
    warnings: tuple[str, ...]


def simulated_capacity(
    samples: Samples,
    seed: int = 0,
    *,
    transition: str = "hard",
    dichotomies: _task.Dichotomies | None = None,
    fit_intercept: bool = False,
    n_trials: int = 100,
    n_threads: int | None = None,
) -> SimulatedCapacity:
    """Measure capacity with no theory, by projecting the samples on random directions.

    Each trial labels the manifolds, draws a sequence of Gaussian directions, and finds how many of
    them it takes to solve the task. The data are used as given, as in `joint_capacity`.

    Parameters
    ----------
    samples : Samples
    seed : int
        Seeds the directions and the dichotomies.
    transition : {"hard", "soft"}
        Whether a trial must separate the manifolds, or only have a solution other than w = 0.
    dichotomies : {"random", "one-vs-rest"} or array_like of shape (P,) or (n, P), optional
        The trials take each manifold against the rest in turn, or each of these labellings ±1. By
        default they take random ones, with both signs.
    fit_intercept : bool
        Whether the classifier has a bias, which is not counted as a feature.
    n_trials : int
        Rounded up to give each dichotomy as many.
    n_threads : int, optional
        Every available core by default. The result does not depend on it.

    Returns
    -------
    SimulatedCapacity

    Warns
    -----
    ConvergenceWarning
        If any question was left undecided.
    """
    samples = _task.require_samples("samples", samples)
    soft = _checks.choice("transition", transition, ["hard", "soft"]) == "soft"
    fit_intercept = _checks.flag("fit_intercept", fit_intercept)
    n_trials, n_threads = _checks.integer("n_trials", n_trials), _checks.thread_count(n_threads)
    generator = np.random.default_rng(_checks.integer("seed", seed, minimum=0))
    family = _task.checked_dichotomies(samples, dichotomies)
    if soft and fit_intercept:
        _task.require_both_signs(family)
    n_trials += -n_trials % _task.n_listed(family, samples.n_manifolds)
    _checks.fits_in_memory(f"n_trials={n_trials}", 16 * n_trials * samples.n_manifolds)
    coordinates = _task.Coordinates(samples, None if fit_intercept else 0.0, len(samples.X))
    points = coordinates.read(samples._order())
    groups = np.repeat(np.arange(samples.n_manifolds), samples.counts)
    answers = []

    def needed(y: Floats, guess: int) -> int:
        directions, projected = generator.spawn(1)[0], points[:, :0]

        def succeeds(dim: int) -> bool:
            nonlocal projected
            fresh = directions.standard_normal((max(0, dim - projected.shape[1]), points.shape[1]))
            projected = np.hstack([projected, inner_products(points, fresh)])
            task = projected[:, :dim], groups, y
            answers.append(_task.succeeds(*task, soft, fit_intercept, n_threads))
            return bool(answers[-1])

        return _first_success(succeeds, guess, points.shape[1])

    thresholds: list[int] = []
    for y in _task.labellings(family, samples.n_manifolds, np.arange(n_trials), generator):
        guess = int(np.median(thresholds[-15:])) if thresholds else samples.n_manifolds
        thresholds.append(needed(y, guess))
    result = _summary(
        np.array(thresholds), points.shape[1], samples, transition, answers.count(None)
    )
    if result.n_undecided:
        warnings.warn(result.warnings[-1], ConvergenceWarning, stacklevel=2)
    return result


def _first_success(succeeds: Callable[[int], bool], guess: int, most: int) -> int:
    """Return the fewest features that succeed, or most + 1: steps that double, then bisection."""
    failing, working = 0, most + 1
    dim, step = min(guess, most), 1 + math.isqrt(guess) // 2
    while working - failing > 1:
        if succeeds(dim):
            working, dim = dim, dim - step
        else:
            failing, dim = dim, min(dim + step, most)
        step *= 2
        if not failing < dim < working or (failing > 0 and working <= most):
            dim = (failing + working) // 2
    return working


def _summary(
    thresholds: Integers, most: int, samples: Samples, transition: str, n_undecided: int
) -> SimulatedCapacity:
    last = np.max(thresholds[thresholds <= most], initial=0) or most
    dims = np.arange(min(thresholds.min() - 1, last), last + 1)
    fractions = np.searchsorted(np.sort(thresholds), dims, side="right") / len(thresholds)

    def crossing(level: float) -> float:
        above = int(np.searchsorted(fractions, level))
        if above == len(dims) or level <= 0:
            return math.inf if level > 0 else 0.0
        return float(
            np.interp(level, fractions[above - 1 : above + 1], dims[above - 1 : above + 1])
        )

    # The share of successes at the true midpoint is binomial, whatever the curve.
    reach = _Z_95 / 2 / math.sqrt(len(thresholds))
    fewest, features, greatest = (crossing(0.5 + side * reach) for side in (-1, 0, 1))
    found, count = math.isfinite(features), samples.n_manifolds
    half_width = (greatest - fewest) / 2 if math.isfinite(greatest) else features - fewest
    complete = thresholds.max() <= most
    problems = []
    if not found:
        problems.append(
            f"Only {fractions[-1]:.0%} of the trials "
            f"{'are separable' if transition == 'hard' else 'have a solution other than w = 0'} "
            f"even with all {samples.n_features} features, so no number of random features "
            "is enough, and there is no capacity to report."
        )
    if n_undecided:
        problems.append(
            f"The solver left {n_undecided} questions undecided. They count as failures, which "
            "may have lowered the capacity."
        )
    return SimulatedCapacity(
        capacity=count / features if found else math.nan,
        capacity_stderr=count / features**2 * half_width / _Z_95 if found else math.nan,
        interval=(count / greatest, count / fewest if fewest else math.inf),
        features=features if found else math.nan,
        mean_features=float(thresholds.mean() - 0.5) if complete else math.nan,
        mean_features_stderr=(
            math.sqrt(thresholds.var(ddof=1) / len(thresholds))
            if complete and len(thresholds) > 1
            else math.nan
        ),
        status="found" if found else "not_separable",
        dims=dims,
        fractions=fractions,
        full_fraction=float(fractions[-1]),
        transition=transition,
        n_trials=len(thresholds),
        n_undecided=n_undecided,
        warnings=tuple(problems),
    )
