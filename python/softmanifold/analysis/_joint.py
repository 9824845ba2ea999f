"""Capacity and geometry without the assumption that manifolds are independent."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import _anchors, _task
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.analysis._cones import Sampler, Selection, Task
from softmanifold.analysis._population import Runtime
from softmanifold.manifolds import Samples

# Dichotomies put to the solver, to see whether the data have enough dimensions for them.
_N_CHECKED = 12
_NO_FAILURES = _N_CHECKED, 0, 0
# The sizes that "auto" tries. It takes the first at which at most one of twice as many fails.
_SIZES = (100, 70, 50, 40, 30, 25, 20, 15, 12, 10, 8, 6, 5, 4, 3, 2)
# Of more manifolds than the first of those, subsets start with at most about this many samples.
_SUBSET_SAMPLES, _FEWEST_FIRST = 2500, 10
# So few samples need many draws, which repay coordinates of their own.
_FEW_SAMPLES = 256


@dataclass(frozen=True)
class JointCapacity:
    """P over the number of random features that the manifolds need together, and their geometry.

    Standard errors cover the draws, the dichotomies and the subsets, for these samples. The
    geometry is that of the hard cone's anchors. A measure that they do not define is NaN, as are
    the alignments of axes for single points.

    Attributes
    ----------
    hard, hard_stderr : float
        For separating them.
    soft, soft_stderr : float
        For a solution other than w = 0. NaN if not asked for.
    hard_features, soft_features : float
        Those numbers of features, N_c, for `subset` manifolds.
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
    subset : int
        The number of manifolds classified at a time, on which every figure depends; P if all were.
    dichotomies : {"random", "one-vs-rest", "given"}
    fit_intercept : bool
    radius, radius_stderr : float
        The spread of the anchors about their centres, in units of those centres' lengths.
    dimension, dimension_stderr : float
        The number of directions in which a manifold's anchors follow the draw.
    utility, utility_stderr : float
        The factor that makes ``hard = utility * (1 + radius**-2) / dimension``.
    center_alignment, center_alignment_stderr : float
        The mean absolute cosine between the anchor centres of two manifolds.
    axis_alignment, axis_alignment_stderr : float
        That between their axes, which are the anchors of one draw less their centres.
    center_axis_alignment, center_axis_alignment_stderr : float
        That between the centre of one and the axis of the other.
    anchor_centers : ndarray, shape (P, N)
        Each manifold's mean anchor, a point of its hull in the data's own coordinates. NaN for a
        manifold that never had one, as when no subset included it.

    Notes
    -----
    A manifold's anchor is the weighted mean of its samples. The geometry uses as many of the first
    draws as fit in 130 MB. The bias from centres of few anchors is corrected to first order in the
    radius, dimension and utility, but not in the alignments.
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
    subset: int
    dichotomies: str
    fit_intercept: bool
    radius: float
    radius_stderr: float
    dimension: float
    dimension_stderr: float
    utility: float
    utility_stderr: float
    center_alignment: float
    center_alignment_stderr: float
    axis_alignment: float
    axis_alignment_stderr: float
    center_axis_alignment: float
    center_axis_alignment_stderr: float
    anchor_centers: Floats = field(compare=False, repr=False)

    _axes: ClassVar = {"": "PN"}


def joint_capacity(
    samples: Samples,
    seed: int = 0,
    *,
    dichotomies: _task.Dichotomies | None = None,
    fit_intercept: bool = False,
    subset: int | str | None = None,
    soft: bool = True,
    relative_stderr: float = 0.01,
    n_draws: int | None = None,
    max_draws: int = 2**18,
    progress: bool = False,
    n_threads: int | None = None,
) -> JointCapacity:
    """Return the capacity and geometry of manifolds as they lie, with all their correlations.

    N_c is the statistical dimension of the cone of the labelled samples: the mean squared length of
    a Gaussian vector's projection on it. Without an intercept the data are used as given, so
    subtract their mean first to compare with `analyze`.

    Parameters
    ----------
    samples : Samples
    seed : int
        Seeds the draws, the dichotomies and the subsets.
    dichotomies : {"random", "one-vs-rest"} or array_like of shape (P,) or (n, P), optional
        What to average N_c over: by default all labellings that have both signs; or each manifold
        against the rest; or these labels ±1, each row in any form that `solve` takes.
    fit_intercept : bool
        Whether the classifier has a bias, which is not counted as a feature. The geometry is then
        measured from the mean of all samples.
    subset : int or "auto", optional
        Average over random subsets of this many manifolds; by default, use all of them. "auto" uses
        all of up to 100, unless that gives only a bound, and else subsets that are small enough.
    soft : bool
        Whether to compute the soft capacity too.
    relative_stderr : float
        Draws are added until each capacity's standard error is this share of it.
    n_draws : int, optional
        Use this many draws instead, rounded up to give each dichotomy as many and at least two, or
        each of at least two subsets four.
    max_draws : int
        The most draws.
    progress : bool
        Whether to show progress bars on standard error.
    n_threads : int, optional
        Every available core by default. The result does not depend on it.

    Returns
    -------
    JointCapacity

    Warns
    -----
    ConvergenceWarning
        If ``converged`` is False.

    Notes
    -----
    The hard cone is that of all signed samples, and the soft cone gives every manifold the same
    total weight. A projection is a non-negative least squares on the samples' Gram matrix, which
    all labellings share. It ends when no sample of unit length is violated by 10⁻⁵ of the mean
    field, and a penalty holds the constraints of an intercept or the soft cone as closely. A draw
    that the matrix cannot resolve so finely is solved by a QR factorisation of the samples. So are
    all, if there are more than 8,000·N/(N + 120) samples or too few draws to repay the matrix.

    A draw counts the dimension of the face that its projection lies in, which has the mean of the
    squared length (Amelunxen, Lotz, McCoy & Tropp 2014) and less variance. With two control
    variates, from a ridge regression of the labels on the centres, that needs a tenth to a half of
    the draws. At least 32 are made, and up to 12 dichotomies are tried to find a bound.

    Of more than 100 manifolds, "auto" starts from 100, or as many as have 2,500 samples but at
    least 10. If that gives a bound, it takes the largest of 70, 50, 40, 30, 25, 20, 15, 12, 10, 8,
    6, 5, 4, 3 and 2 at which at most one of 24 dichotomies fails, or else under a quarter. No seed
    changes the size. With labels of your own, each subset includes a manifold of either sign.
    """
    samples = _task.require_samples("samples", samples)
    settings = Settings(
        seed=_checks.integer("seed", seed, minimum=0),
        accuracy=Accuracy.checked(relative_stderr, n_draws, max_draws),
        runtime=Runtime(_checks.thread_count(n_threads), _checks.flag("progress", progress)),
        dichotomies=dichotomies,
        fit_intercept=_checks.flag("fit_intercept", fit_intercept),
        subset=checked_subset(subset),
        soft=_checks.flag("soft", soft),
    )
    result = Joint(samples, 0.0, settings).measure()
    if not result.converged:
        warnings.warn(result.warnings[-1], ConvergenceWarning, stacklevel=2)
    return result


def checked_subset(subset: object) -> int | str | None:
    """Return None, "auto" or a size."""
    if subset is None or (isinstance(subset, str) and subset == "auto"):
        return subset
    try:
        return _checks.integer("subset", subset, minimum=2)
    except ValueError:
        raise ValueError(
            f"subset must be None, 'auto' or an integer of at least 2, got {subset!r}"
        ) from None


@dataclass(frozen=True, eq=False)
class Settings:
    """Checked arguments. They give sets of the same sizes the same draws, labels and subsets."""

    seed: int
    accuracy: Accuracy
    runtime: Runtime
    dichotomies: _task.Dichotomies | None = None
    fit_intercept: bool = False
    subset: int | str | None = None
    soft: bool = False
    geometry: bool = True
    check: bool = True
    """Whether to find out if the capacities are only bounds."""


class Joint:
    """The joint analysis of one set, from `origin`: with None or an intercept, from its mean."""

    def __init__(self, samples: Samples, origin: ArrayLike | None, settings: Settings) -> None:
        self._samples, self._settings = samples, settings
        self._family = _task.checked_dichotomies(samples, settings.dichotomies)
        if settings.fit_intercept:
            _task.require_both_signs(self._family)
            origin = None
        count, subset = samples.n_manifolds, settings.subset
        if isinstance(subset, int) and subset > count:
            raise ValueError(f"subset={subset} is more than the {count} manifolds")
        self.largest = subset if isinstance(subset, int) else count
        """The size of subset to start from."""
        if subset == "auto" and count > _SIZES[0]:
            most = max(_SUBSET_SAMPLES / samples.counts.mean(), _FEWEST_FIRST)
            self.largest = next(size for size in _SIZES if size <= most)
        self._coordinates = _task.Coordinates(samples, origin, _FEW_SAMPLES)
        self._failures: dict[int, tuple[int, int, int]] = {}

    def measure(self, size: int | None = None) -> JointCapacity:
        """Estimate everything on `size` manifolds at a time; by default as the settings say."""
        settings, task = self._settings, self._task(size or self.largest)
        hard, failures = self._sampler(task, False), _NO_FAILURES
        if settings.check and not hard.proves_separable():
            failures = self._count_failures(task)
            if size is None and (smaller := self.own_size()) < task.size:
                task, failures = self._task(smaller), _NO_FAILURES
                hard = self._sampler(task, False)
        samplers = [hard, self._sampler(task, True)] if settings.soft else [hard]
        return self._result(samplers, [sampler.finish() for sampler in samplers], failures)

    def own_size(self) -> int:
        """Return `largest`, or if "auto" finds that to give a bound, a size that gives a value."""
        if self._settings.subset == "auto" and self._bounds_of_largest()[0]:
            sizes = [each for each in _SIZES if each < self.largest]
            # Nearly all dichotomies should be separable, or failing that over three quarters.
            for most, size in product((1, _N_CHECKED // 2 - 1), sizes):
                failing = _inseparable(self._task(size), 2 * _N_CHECKED)
                if len(list(islice(failing, most + 1))) <= most:
                    return size
        return self.largest

    def bounds(self, found: JointCapacity) -> tuple[bool, bool]:
        """Return whether each capacity would be a bound on the `largest` subsets."""
        if found.subset == self.largest:
            return found.hard_is_bound, found.soft_is_bound
        return self._bounds_of_largest()

    def _bounds_of_largest(self) -> tuple[bool, bool]:
        return _are_bounds(self._count_failures(self._task(self.largest)))

    def _task(self, size: int) -> Task:
        settings = self._settings
        problem = self._coordinates, self._family, settings.fit_intercept, size
        return Task(*problem, settings.accuracy, settings.runtime)

    def _sampler(self, task: Task, soft: bool) -> Sampler:
        settings = self._settings
        return Sampler(task, soft, settings.seed, settings.geometry and not soft)

    def _count_failures(self, task: Task) -> tuple[int, int, int]:
        """Count a few dichotomies, those inseparable in full dimension, and those with w = 0.

        The count stops once every capacity is known to be a bound.
        """
        if task.size not in self._failures:
            is_listed = task.is_whole and not task.is_random
            n_tried = min(_N_CHECKED, task.n_strata) if is_listed else _N_CHECKED
            counts = n_tried, 0, 0
            for chosen, y in _inseparable(task, n_tried):
                is_trivial = self._settings.soft and _fails(chosen, y, True)
                counts = n_tried, counts[1] + 1, counts[2] + is_trivial
                if _are_bounds(counts)[self._settings.soft]:
                    break
            self._failures[task.size] = counts
        return self._failures[task.size]

    def _result(
        self, samplers: list[Sampler], accurate: list[bool], failures: tuple[int, int, int]
    ) -> JointCapacity:
        estimates = *(sampler.features() for sampler in samplers), (math.nan, math.nan)
        (hard, hard_error), (soft, soft_error) = estimates[:2]
        size, n_draws = samplers[0].task.size, max(len(each.dimensions) for each in samplers)
        is_bound, problems = _are_bounds(failures), []
        if is_bound[0]:
            trivial = f", and {failures[2]} have w = 0" * is_bound[1]
            subject = "capacities are only upper bounds"
            subject = subject if is_bound[1] else "hard capacity is only an upper bound"
            advice = " Smaller subsets may give a value." * (self._settings.subset != "auto")
            problems.append(
                f"Of {failures[0]} dichotomies, at least {failures[1]} cannot be separated even "
                f"with all the features{trivial}, so the joint {subject}.{advice}"
            )
        n_failed = sum(int(np.isnan(each.dimensions).sum()) for each in samplers)
        converged = n_failed == 0 and all(accurate)
        if not converged:
            problems.append(
                f"The joint capacity did not converge: {n_failed} projections failed, and "
                f"{n_draws} draws left a standard error of {np.fmax(hard_error, soft_error):.2%}."
            )
        capacities = [size / each if each else math.inf for each in (hard, soft)]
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
            subset=size,
            dichotomies=self._family if isinstance(self._family, str) else "given",
            fit_intercept=self._settings.fit_intercept,
            **_anchors.geometry(self._samples, samplers[0]),
        )


def shared_size(sets: list[Joint]) -> int | None:
    """Return the size that suits several sets under "auto"; otherwise each has its own."""
    is_shared = len(sets) > 1 and sets[0]._settings.subset == "auto"
    return min(each.own_size() for each in sets) if is_shared else None


def _are_bounds(failures: tuple[int, int, int]) -> tuple[bool, bool]:
    return 4 * failures[1] >= failures[0], 4 * failures[2] >= failures[0]


def _inseparable(task: Task, n_tried: int) -> Iterator[tuple[Selection, Floats]]:
    """Yield the failures among some dichotomies. No seed changes them, nor so the subsets' size."""
    generator, failed = np.random.default_rng(0), False
    trials = generator.permutation(max(task.n_strata, n_tried))[:n_tried]
    title, runs = f"separating {task.size} manifolds", [slice(i, i + 1) for i in range(n_tried)]
    for run in task.runtime.track(title, runs, "dichotomies"):
        chosen, (y,) = task.pose(trials[run], generator)
        draw = generator.standard_normal(task.coordinates.width)
        # A draw shows separability soonest, but only the solver can show the opposite.
        failed = (failed or not chosen.is_separated(y, draw)) and _fails(chosen, y, False)
        if failed:
            yield chosen, y


def _fails(chosen: Selection, y: Floats, soft: bool) -> bool:
    options = soft, chosen.fit_intercept, chosen.n_threads
    return _task.succeeds(chosen.points, chosen.owners, y, *options) is False
