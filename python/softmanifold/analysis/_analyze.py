"""`analyze`: checks its arguments, and gathers the parts of an analysis."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import _controls, _joint, _notes, _task
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.analysis._analyses import Analyses, Analysis, Key
from softmanifold.analysis._centers import CollapseError
from softmanifold.analysis._mean_field import MeanField, measure
from softmanifold.analysis._population import (
    Block,
    Population,
    Runtime,
    blocks_of,
    participation_ratio,
    prepare,
)
from softmanifold.analysis._prediction import predict_errors, recommend
from softmanifold.analysis._record import CAPACITIES, MEASURES
from softmanifold.analysis._results import AnalysisWarning, Control, PerManifold
from softmanifold.analysis._task import require_samples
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
    relative_stderr: float = 0.005,
    n_draws: int | None = None,
    max_draws: int = 2**20,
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
        size of subset that they share.
    seed : int
        Seeds the draws and the controls. The rank does not depend on it.
    rank : int, optional
        How many directions that the centres share to remove from all samples; 0 for none. By
        default, of those that stand out from noise, the number that leaves the centres least
        correlated. The controls lose as many.
    origin : float or array_like of shape (N,), optional
        The point that centres are measured from: by default the mean of all samples.
    convention : {"paper", "mftma"}
        Radius and dimension by eqs 56-57 of Cohen & Sompolinsky (2022), or as mftma defines them.
        Capacities do not depend on it.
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
        Whether to repeat the analysis with the samples dealt to the manifolds at random.
    subsample : bool or int
        Whether to repeat it with this many random samples of each manifold; True for as many as the
        smallest has.
    n_repeats : int
        The repeats of each control, at least 2.
    relative_stderr : float
        Draws are added until each overall capacity's standard error is this share of it. The joint
        capacities get twice that, or 1% if that is less.
    n_draws : int, optional
        Use this many draws for each manifold in the mean field instead, rounded up to an even
        number.
    max_draws : int
        The most draws for each manifold.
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
    plan = _Plan(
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
        subsample=subsample,
        n_repeats=_checks.integer("n_repeats", n_repeats, minimum=2),
        accuracy=accuracy,
        runtime=settings.runtime,
    )
    if not isinstance(samples, Mapping):
        run = _Run(plan, require_samples("samples", samples), "")
        return run.result(run.joint and run.joint.measure())
    if not samples:
        raise ValueError("samples is an empty mapping; it needs a layer to analyse")
    runs, results = {}, {}
    try:
        # Every layer is checked before any takes time.
        for key, layer in samples.items():
            runs[key] = _Run(plan, require_samples("each layer", layer), f"{key}: ")
        sets = {key: run.joint for key, run in runs.items() if run.joint}
        joints = dict(zip(sets, _joint.measure_together(list(sets.values())), strict=True))
        for key in runs:
            results[key] = runs[key].result(joints.get(key))
    except ValueError as error:
        raise ValueError(f"layer {key!r}: {error}") from None
    shared = _notes.ranks({key: each.centers.rank for key, each in results.items()})
    return Analyses({key: replace(it, notes=it.notes + shared) for key, it in results.items()})


@dataclass(frozen=True, eq=False)
class _Plan:
    """The checked arguments of `analyze`."""

    seed: int
    rank: int | None
    origin: ArrayLike | None
    convention: str
    soft: bool
    participation: bool
    predict: bool
    alpha: float | None
    sigma: float
    joint: bool | None
    joint_settings: _joint.Settings
    shuffle: bool
    subsample: bool | int
    n_repeats: int
    accuracy: Accuracy
    runtime: Runtime


class _Run:
    """The analysis of one layer."""

    def __init__(self, plan: _Plan, samples: Samples, prefix: str) -> None:
        self._plan, self._samples, self._prefix = plan, samples, prefix
        self._origin = _checked_origin(plan.origin, samples)
        self._n_kept = _controls.checked_count(plan.subsample, samples)
        if plan.joint and samples.n_manifolds < 2:
            raise ValueError("joint=True needs at least two manifolds, got one")
        settings = plan.joint_settings
        is_plain = settings.dichotomies is None or str(settings.dichotomies) == _task.RANDOM
        self._is_plain = is_plain and not settings.fit_intercept
        if plan.joint is False and not self._is_plain:
            raise ValueError(
                "dichotomies and fit_intercept set the task of the joint capacity, which is "
                "switched off"
            )
        if plan.participation:
            _checks.fits_in_memory(
                "the participation ratio",
                16 * min(samples.X.shape) ** 2,
                "; pass participation=False, or --no-participation to the command",
            )
        self._measured: list[MeanField] = []
        self.joint = None
        if plan.joint is not False and (samples.n_manifolds > 1 or not self._is_plain):
            self.joint = _joint.Joint(samples, self._origin, settings)

    def result(self, joint: _joint.JointCapacity | None) -> Analysis:
        plan, samples = self._plan, self._samples
        # Each part has its own generator, so that asking for one changes no other.
        generators = np.random.default_rng(plan.seed).spawn(4)
        blocks = blocks_of(samples)
        try:
            population = prepare(blocks, self._origin, plan.rank, plan.runtime)
        except CollapseError as error:
            raise ValueError(
                f"rank={plan.rank} would leave almost nothing of the centre of manifold "
                f"{samples._name(error.manifold)}; the largest rank below it that does not is "
                f"{error.largest_rank}"
            ) from None
        found, rank = self._measure(population, generators[0]), population.centers.rank
        own_load = samples.n_manifolds / samples.n_features
        # Only under the theory's own task does the joint capacity check the mean field.
        check = joint if self._is_plain else None
        doubts = _notes.disagreements(found.capacity, check)
        doubts += joint.warnings[: None if joint.converged else -1] if joint else ()
        prediction, recommendation, predicted = None, None, True
        if plan.predict:
            alpha = plan.alpha or own_load
            prediction, predicted = predict_errors(
                population,
                found.capacity.hard,
                alpha,
                plan.sigma,
                generators[1],
                plan.runtime.n_threads,
            )
            # What the solver has shown of these data outranks the theory of independent ones.
            bounds = self.joint.bounds(check) if self.joint and check else (False, False)
            trivial = bounds[1] and alpha >= own_load
            recommendation = recommend(prediction, alpha, plan.sigma, trivial)
            doubts += _notes.optimism(found.capacity, bounds, own_load, trivial)
        shuffled = subsampled = None
        if plan.shuffle:
            shuffled = self._control(blocks, rank, generators[2], None)
        if self._n_kept is not None:
            subsampled = self._control(blocks, rank, generators[3], self._n_kept)

        faults = population.warnings(samples._name)
        failures = _notes.failures(self._measured, predicted, joint)
        for text in faults:
            warnings.warn(self._prefix + text, AnalysisWarning, stacklevel=3)
        for text in failures:
            warnings.warn(self._prefix + text, ConvergenceWarning, stacklevel=3)
        overall: dict[str, Any] = {}
        each: dict[str, Any] = {"center_norm": population.norms * population.unit}
        for name, read in MEASURES.items():
            own = getattr(found, name)
            each[name], each[f"{name}_stderr"] = own.value, own.stderr
            if name not in CAPACITIES:
                overall[name], overall[f"{name}_stderr"] = read(found)
        return Analysis(
            capacity=found.capacity,
            **overall,
            convention=plan.convention,
            manifolds=PerManifold(samples.group_names, samples.counts, **each),
            centers=population.centers,
            participation_ratio=(
                participation_ratio(samples.X, population.unit) if plan.participation else math.nan
            ),
            prediction=prediction,
            recommendation=recommendation,
            joint=joint,
            shuffled=shuffled,
            subsampled=subsampled,
            n_manifolds=samples.n_manifolds,
            n_features=samples.n_features,
            n_samples=len(samples.X),
            n_draws=found.n_draws,
            seed=plan.seed,
            converged=not failures,
            notes=_notes.notes(samples, population, plan.convention, joint),
            warnings=(*faults, *doubts, *failures),
        )

    def _measure(self, population: Population, generator: np.random.Generator) -> MeanField:
        plan = self._plan
        found = measure(
            population, plan.convention, plan.soft, plan.accuracy, generator, plan.runtime
        )
        self._measured.append(found)
        return found

    def _control(
        self, blocks: list[Block], rank: int, generator: np.random.Generator, n_kept: int | None
    ) -> Control:
        """Repeat the analysis on `n_kept` samples of each manifold, or with None on shuffled ones.

        Removal itself shortens the centres, so a control loses as many directions as the data did.
        """
        repeats, runtime = [], self._plan.runtime
        for _ in range(self._plan.n_repeats):
            if n_kept is None:
                altered = _controls.shuffled(blocks, generator)
            else:
                altered = _controls.subsampled(blocks, generator, n_kept)
            try:
                population = prepare(altered, self._origin, rank, runtime)
            except CollapseError as error:
                population = prepare(altered, self._origin, error.largest_rank, runtime)
            repeats.append(self._measure(population, generator))
        return _controls.summary(repeats, n_kept)


def _checked_origin(origin: ArrayLike | None, samples: Samples) -> Floats | None:
    if origin is None:
        if samples.n_manifolds == 1:
            raise ValueError(
                "a single manifold is centred on the mean of all samples, so it needs an origin "
                "to be measured from: pass origin=0, or a point with one entry per feature"
            )
        return None
    point = _checks.frozen_copy("origin", np.atleast_1d(origin), ["feature"])
    if np.ndim(origin) == 1 and len(point) != samples.n_features:
        raise ValueError(
            f"origin must have one entry per feature, {samples.n_features}, got {len(point)}"
        )
    return np.broadcast_to(point, samples.n_features)
