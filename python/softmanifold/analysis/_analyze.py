"""`analyze`: checks its arguments, and gathers the parts of an analysis."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, overload

from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold.analysis import _controls, _joint, _layers, _task
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.analysis._analyses import Analyses, Analysis, Key
from softmanifold.analysis._population import Runtime
from softmanifold.analysis._run import Plan
from softmanifold.manifolds import Samples

# The joint capacity's draws cost more, so it gets twice the standard error, up to this.
_JOINT_STDERR = 0.01


@overload
def analyze(samples: Samples, seed: int = ..., **options: Any) -> Analysis: ...
@overload
def analyze(samples: Mapping[Key, Samples], seed: int = ..., **options: Any) -> Analyses[Key]: ...
def analyze(  # type: ignore[misc]
    samples: Samples | Mapping[Key, Samples],
    seed: int = 0,
    *,
    rank: int | None = None,
    origin: ArrayLike | None = None,
    convention: str = "paper",
    soft: bool = True,
    participation: bool = True,
    predict: bool = True,
    alpha: float | None = None,
    sigma: float = 0.0,
    joint: bool | None = None,
    dichotomies: _task.Dichotomies | None = None,
    fit_intercept: bool = False,
    subset: int | str | None = "auto",
    shuffle: bool = False,
    subsample: bool | int = False,
    n_repeats: int = 5,
    intervals: bool | str = False,
    curve: bool = False,
    pairwise: bool = False,
    shots: int | None = None,
    relative_stderr: float = 0.005,
    n_draws: int | None = None,
    max_draws: int = 2**20,
    store: str | os.PathLike[str] | None = None,
    cluster: object = None,
    progress: bool = False,
    n_threads: int | None = None,
) -> Analysis | Analyses[Key]:
    """Measure the capacity and geometry of manifolds, and recommend a classifier for them.

    The result's `joint` holds the capacity and geometry of the manifolds as they lie. Its other
    figures are the mean-field ones, of independently rotated copies under random labels.

    Parameters
    ----------
    samples : Samples, or a mapping from names to Samples
        A mapping holds several layers or areas, each analysed as it would be alone, but for the
        size of subset that they share. A note says if their ranks differ. Integers, float32 and any
        memory order give the same result as float64.
    seed : int
        Seeds the draws and the controls. The rank does not depend on it.
    rank : int, optional
        How many directions that the centres share to remove from all samples; 0 for none. By
        default, of those that stand out from noise, the number that leaves the centres least
        correlated. That is at most P/2, and leaves no centre below 30% of both its own length and
        the median one. The controls lose as many, or fewer if a centre would collapse.
    origin : float or array_like of shape (N,), optional
        The point that centres are measured from: by default the mean of all samples.
    convention : {"paper", "mftma"}
        Radius and dimension by eqs 56-57 of Cohen & Sompolinsky (2022), or as mftma defines them.
        Both are in the notes of `Analysis`. Capacities do not depend on it.
    soft, participation, predict : bool
        Whether to compute the soft capacity, the participation ratio, and the predicted errors with
        their recommendation.
    alpha, sigma : float, optional
        The load and the noise to recommend for: by default P/N and none. Each feature gets noise of
        variance ``sigma**2 / N``, in the data's units.
    joint : bool, optional
        Whether to compute `joint_capacity`, from the origin. By default, if there are at least two
        manifolds.
    dichotomies, fit_intercept : optional
        The task of the joint capacity, as in `joint_capacity`. The mean field does not use them.
    subset : "auto", int or None
        As in `joint_capacity`. With "auto", the sets of a mapping share one size.
    shuffle : bool
        Whether to repeat the analysis with the samples dealt to the manifolds at random, and test
        the data against that. With `subsample`, both sides are subsampled.
    subsample : bool or int
        Whether to repeat it with this many random samples of each manifold; True for as many as the
        smallest in any of the sets has.
    n_repeats : int
        The repeats of each control, at least 2. The intervals get as many, but at least 16.
    intervals : bool or {"neurons", "trials"}
        Whether to add the intervals of `compare`: over new neurons and trials, or trials alone.
        They keep this analysis's rank and subsets, but their values come from draws of their own.
        With `subsample`, they are for that many samples.
    curve : bool
        Whether to measure the capacities against the number of samples.
    pairwise : bool
        Whether to add the result of `pairwise`.
    shots : int, optional
        Add the result of `few_shot`, for this many examples.
    relative_stderr : float
        Draws are added until each overall capacity's standard error is this share of it. The joint
        capacities get twice that, or 1% if that is less.
    n_draws : int, optional
        Use this many draws for each manifold in the mean field instead, rounded up to an even
        number.
    max_draws : int
        The most draws for each manifold.
    store, cluster : optional
        As in `softmanifold.sweep`. Each set's analysis is one job, and so is each resampling.
    progress : bool
        Whether to show progress bars on standard error.
    n_threads : int, optional
        Every available core by default. The result does not depend on it.

    Returns
    -------
    Analysis, or for a mapping Analyses, which is a dict of them

    Warns
    -----
    AnalysisWarning
        For centres that repeat or lie at the origin.
    ConvergenceWarning
        If ``converged`` is False.
    """
    accuracy = Accuracy.checked(relative_stderr, n_draws, max_draws)
    settings = _joint.Settings(
        seed=_checks.integer("seed", seed, minimum=0),
        accuracy=Accuracy(
            min(2 * accuracy.relative_stderr, _JOINT_STDERR), None, accuracy.max_draws
        ),
        runtime=Runtime(_checks.thread_count(n_threads), _checks.flag("progress", progress)),
        dichotomies=dichotomies,
        fit_intercept=_checks.flag("fit_intercept", fit_intercept),
        subset=_joint.checked_subset(subset),
        soft=_checks.flag("soft", soft),
    )
    plan = Plan(
        seed=settings.seed,
        rank=None if rank is None else _checks.integer("rank", rank, minimum=0),
        origin=origin,
        convention=_checks.choice("convention", convention, ["paper", "mftma"]),
        soft=settings.soft,
        participation=_checks.flag("participation", participation),
        predict=_checks.flag("predict", predict),
        alpha=None if alpha is None else _checks.number("alpha", alpha),
        sigma=_checks.number("sigma", sigma, allow_zero=True),
        joint=None if joint is None else _checks.flag("joint", joint),
        joint_settings=settings,
        shuffle=_checks.flag("shuffle", shuffle),
        subsample=_controls.checked_subsample(subsample),
        intervals=_checked_intervals(intervals),
        curve=_checks.flag("curve", curve),
        pairwise=_checks.flag("pairwise", pairwise),
        shots=None if shots is None else _checks.integer("shots", shots),
        n_repeats=_checks.integer("n_repeats", n_repeats, minimum=2),
        accuracy=accuracy,
        runtime=settings.runtime,
    )
    return _layers.analyze(plan, samples, store, cluster)


def _checked_intervals(intervals: object) -> str | None:
    if isinstance(intervals, str):
        return _checks.choice("intervals", intervals, ["neurons", "trials"])
    return "neurons" if _checks.flag("intervals", intervals) else None
