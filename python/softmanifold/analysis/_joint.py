"""Capacity without the assumption that manifolds are independent."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._base._native import core
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import _task
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.manifolds import Samples
from softmanifold.svm._decide import has_nonzero_solution, is_separable

_FIRST_DRAWS = 32
_CHUNK = 1 << 20
# Dichotomies put to the solver, to see whether the data have enough dimensions for them.
_N_CHECKED = 12
# A relative standard error below this is the rounding of identical draws.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class JointCapacity:
    """P over the number of random features that the manifolds need, taken all together.

    Attributes
    ----------
    hard, hard_stderr : float
        For separating them.
    soft, soft_stderr : float
        For a solution other than w = 0. NaN if not asked for.
    hard_features, soft_features : float
        Those numbers of features, N_c.
    hard_is_bound, soft_is_bound : bool
        Whether that capacity is only an upper bound, because a quarter or more of the dichotomies
        tried fail even with all the features. N_c cannot exceed N, so it cannot show how many more
        they would need.
    n_draws : int
        For the capacity that took more.
    converged : bool
        Whether every draw was solved, and the capacities reached the accuracy asked for.
    warnings : tuple of str
        Reasons to distrust the figures.
    """

    hard: float
    soft: float
    hard_stderr: float
    soft_stderr: float
    hard_features: float
    soft_features: float
    hard_is_bound: bool
    soft_is_bound: bool
    n_draws: int
    converged: bool
    warnings: tuple[str, ...]


def joint_capacity(
    samples: Samples,
    seed: int = 0,
    *,
    dichotomies: _task.Dichotomies | None = None,
    soft: bool = True,
    relative_stderr: float = 0.01,
    n_draws: int | None = None,
    max_draws: int = 2**18,
    n_threads: int | None = None,
) -> JointCapacity:
    """Return the capacity of manifolds as they lie, with whatever correlations they have.

    N_c is the statistical dimension of the cone of the labelled samples: the mean squared length of
    a Gaussian vector's projection on it. The data are used as given, with no intercept, so subtract
    their mean first to compare with `analyze`.

    Parameters
    ----------
    samples : Samples
    seed : int
        Seeds the draws and the dichotomies.
    dichotomies : array_like of shape (P,) or (n_dichotomies, P), optional
        Labels ±1 to average over, each in any form that `solve` takes. By default, all those that
        have both signs.
    soft : bool
        Whether to compute the soft capacity too.
    relative_stderr : float
        Draws are added until each capacity's standard error is this share of it.
    n_draws : int, optional
        Use this many draws instead, rounded up to give each dichotomy as many, and at least two.
    max_draws : int
        The most draws.
    n_threads : int, optional
        Every available core by default. The result does not depend on it.

    Returns
    -------
    JointCapacity

    Warns
    -----
    ConvergenceWarning
        If ``converged`` is False.
    """
    samples = _task.require_samples("samples", samples)
    accuracy = Accuracy.checked(relative_stderr, n_draws, max_draws)
    seed, n_threads = _checks.integer("seed", seed, minimum=0), _checks.thread_count(n_threads)
    given = _task.checked_dichotomies(samples, dichotomies)
    points = _task.coordinates(samples, 0.0)
    result = Cones(points, samples.counts, given, seed, n_threads).capacity(soft, accuracy)
    if not result.converged:
        warnings.warn(result.warnings[-1], ConvergenceWarning, stacklevel=2)
    return result


@dataclass(frozen=True, eq=False)
class Cones:
    """The samples, sorted by manifold, and the dichotomies to sign them with."""

    points: Floats
    counts: Integers
    dichotomies: Floats | None
    seed: int
    n_threads: int

    def capacity(self, with_soft: bool, accuracy: Accuracy) -> JointCapacity:
        """Estimate both capacities."""
        kinds = (False, True)[: 1 + with_soft]
        lengths, accurate = zip(*(self._sample(soft, accuracy) for soft in kinds), strict=True)
        (hard, hard_error), (soft, soft_error), *_ = *map(self._average, lengths), (math.nan,) * 2
        n_draws = max(map(len, lengths))
        problems = []
        n_tried, *n_failing = self._failures(with_soft)
        is_bound = [4 * count >= n_tried for count in n_failing]
        if is_bound[0]:
            trivial = f", and {n_failing[1]} have w = 0" * is_bound[1]
            subject = "capacities are only upper bounds"
            subject = subject if is_bound[1] else "hard capacity is only an upper bound"
            problems.append(
                f"Of {n_tried} dichotomies tried, {n_failing[0]} cannot be separated even with all "
                f"the features{trivial}, so the joint {subject}."
            )
        n_failed = sum(int(np.isnan(each).sum()) for each in lengths)
        reached = float(np.fmax(hard_error, soft_error))
        converged = n_failed == 0 and all(accurate)
        if not converged:
            problems.append(
                f"The joint capacity did not converge: {n_failed} projections failed, and "
                f"{n_draws} draws left a standard error of {reached:.2%}."
            )
        capacities = [len(self.counts) / each if each else math.inf for each in (hard, soft)]
        return JointCapacity(
            hard=capacities[0],
            soft=capacities[1],
            hard_stderr=capacities[0] * hard_error if hard else 0.0,
            soft_stderr=capacities[1] * soft_error if soft else 0.0,
            hard_features=hard,
            soft_features=soft,
            hard_is_bound=is_bound[0],
            soft_is_bound=is_bound[1],
            n_draws=n_draws,
            converged=converged,
            warnings=tuple(problems),
        )

    @property
    def _n_strata(self) -> int:
        return 1 if self.dichotomies is None else len(self.dichotomies)

    def _failures(self, with_soft: bool) -> tuple[int, int, int]:
        """Count a few dichotomies, those inseparable in full dimension, and those with w = 0."""
        generator, count = np.random.default_rng(self.seed), len(self.counts)
        labels = self.dichotomies
        if labels is None:
            labels = _task.labellings(None, count, 0, _N_CHECKED, generator)
        samples = Samples(self.points, np.repeat(np.arange(count), self.counts))
        chosen = generator.permutation(labels)[:_N_CHECKED]
        failing = [y for y in chosen if is_separable(samples, y, self.n_threads) is False]
        trivial = [
            with_soft and has_nonzero_solution(samples, y, self.n_threads) is False for y in failing
        ]
        return len(chosen), len(failing), sum(trivial)

    def _sample(self, soft: bool, accuracy: Accuracy) -> tuple[Floats, bool]:
        """Return the squared length of each projection, and whether they are enough."""
        generator = np.random.default_rng(self.seed)
        counts, width = self.counts.tolist(), self.points.shape[1]
        step, strata = max(1, _CHUNK // (len(counts) + width)), self._n_strata

        def attempt(n_draws: int, previous: Floats | None) -> tuple[Floats, float]:
            _checks.fits_in_memory(f"{n_draws} draws", 32 * n_draws)
            parts = [np.empty(0) if previous is None else previous]
            for start in range(len(parts[0]), n_draws, step):
                stop = min(n_draws, start + step)
                labels = _task.labellings(self.dichotomies, len(counts), start, stop, generator)
                draws = generator.standard_normal((stop - start, width))
                # A projection scales with its draw, so the draw's length needs no sampling.
                draws *= math.sqrt(width) / np.linalg.norm(draws, axis=1, keepdims=True)
                parts.append(
                    core.project_on_cones(self.points, counts, labels, draws, soft, self.n_threads)
                )
            lengths = np.concatenate(parts)
            return lengths, self._average(lengths)[1]

        return accuracy.refine(attempt, _FIRST_DRAWS, lambda n: strata * max(2, -(-n // strata)))

    def _average(self, lengths: Floats) -> tuple[float, float]:
        """Return the mean and its relative standard error, without any that failed."""
        table = np.ma.masked_invalid(lengths).reshape(-1, self._n_strata)
        mean = float(np.ma.filled(table.mean(), 0.0))
        variance = float(np.ma.filled(table.var(axis=0, ddof=1).mean(), 0.0))
        error = math.sqrt(variance / table.count()) / mean if mean else 0.0
        return mean, error if error > _ROUNDING else 0.0
