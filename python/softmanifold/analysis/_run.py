"""The analysis of one data set, gathered from its parts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.analysis import (
    _controls,
    _few_shot,
    _joint,
    _notes,
    _pairs,
    _pairwise,
    _participation,
    _task,
)
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.analysis._analyses import Analysis
from softmanifold.analysis._centers import CollapseError
from softmanifold.analysis._experiment import Experiment
from softmanifold.analysis._intervals import COMPARED, N_DRAWS
from softmanifold.analysis._mean_field import MeanField, measure
from softmanifold.analysis._population import Population, Runtime, blocks_of, prepare
from softmanifold.analysis._prediction import predict_errors, recommend
from softmanifold.analysis._record import CAPACITIES, MEASURES
from softmanifold.analysis._resampling import Method
from softmanifold.analysis._results import PerManifold
from softmanifold.manifolds import Samples


@dataclass(frozen=True, eq=False)
class Plan:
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
    intervals: str | None
    curve: bool
    pairwise: bool
    shots: int | None
    n_repeats: int
    accuracy: Accuracy
    runtime: Runtime


class Outcome(NamedTuple):
    """An analysis, and those of its warnings that are to be raised."""

    analysis: Analysis
    faults: tuple[str, ...]
    failures: tuple[str, ...]


class Run:
    """The analysis of one layer."""

    def __init__(self, plan: Plan, samples: Samples) -> None:
        self._plan, self._samples = plan, samples
        self._origin = _checked_origin(plan.origin, samples)
        self._n_kept = _controls.checked_count(plan.subsample, samples)
        if plan.joint and samples.n_manifolds < 2:
            raise ValueError("joint=True needs at least two manifolds, got one")
        if samples.n_manifolds < 2 and (plan.intervals or plan.pairwise or plan.shots):
            raise ValueError("intervals, pairwise and shots need at least two manifolds, got one")
        if plan.pairwise or plan.shots:
            _pairs.checked(samples)
        settings = plan.joint_settings
        named = _task.RANDOM if settings.dichotomies is None else settings.dichotomies
        is_random = isinstance(named, str) and named == _task.RANDOM
        self._is_plain = is_random and not settings.fit_intercept
        if plan.joint is False and not self._is_plain:
            raise ValueError(
                "dichotomies and fit_intercept set the task of the joint capacity, which is "
                "switched off"
            )
        if plan.participation:
            _checks.fits_in_memory(
                "the participation ratio",
                _participation.memory(samples.X),
                "; pass participation=False, or --no-participation to the command",
            )
        self._measured: list[MeanField] = []
        self.joint = None
        if plan.joint is not False and (samples.n_manifolds > 1 or not self._is_plain):
            self.joint = _joint.Joint(samples, self._origin, settings)

    def result(self, measure_joint: Callable[[_joint.Joint], _joint.JointCapacity]) -> Outcome:
        """Return everything but the intervals."""
        plan, samples = self._plan, self._samples
        # Each part has its own generator, so that asking for one changes no other.
        generators = np.random.default_rng(plan.seed).spawn(5)
        blocks = blocks_of(samples)
        try:
            population = prepare(blocks, self._origin, plan.rank, plan.runtime)
        except CollapseError as error:
            raise ValueError(error.naming(samples._name(error.manifold))) from None
        found, rank = self._measure(population, generators[0]), population.centers.rank
        # This takes longest, so it follows whatever may still be refused.
        joint = measure_joint(self.joint) if self.joint else None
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
        controls = _controls.Controls(
            samples,
            self._origin,
            rank,
            found,
            joint,
            plan.joint_settings,
            plan.n_repeats,
            self._measure,
        )
        subsampled = controls.subsampled(generators[3], self._n_kept) if self._n_kept else None
        shuffled = controls.shuffled(generators[2], subsampled) if plan.shuffle else None
        curve = controls.curve(generators[4]) if plan.curve else None
        few_shot = _few_shot.measure(samples, plan.shots) if plan.shots else None
        faults = (*population.warnings(samples._name), *(few_shot.warnings if few_shot else ()))
        failures, pairwise = _notes.failures(self._measured, predicted, joint), None
        if plan.pairwise:
            pairwise = _pairwise.measure(samples, plan.seed, _pairwise.ACCURACY, plan.runtime)
            doubts += pairwise.warnings[: None if pairwise.converged else -1]
            failures += pairwise.warnings[-1:] * (not pairwise.converged)
        overall: dict[str, Any] = {}
        each: dict[str, Any] = {"center_norm": population.norms * population.unit}
        for name, read in MEASURES.items():
            own = getattr(found, name)
            each[name], each[f"{name}_stderr"] = own.value, own.stderr
            if name not in CAPACITIES:
                overall[name], overall[f"{name}_stderr"] = read(found)
        ratios = _participation.Participation()
        if plan.participation:
            ratios = _participation.participation(samples.X, population.unit)
        analysis = Analysis(
            capacity=found.capacity,
            **overall,
            convention=plan.convention,
            manifolds=PerManifold(samples.group_names, samples.counts, **each),
            centers=population.centers,
            **ratios._asdict(),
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
            curve=curve,
            pairwise=pairwise,
            few_shot=few_shot,
        )
        return Outcome(analysis, faults, tuple(failures))

    def experiment(self, analysis: Analysis, over: str) -> Experiment:
        """Return the resampling that gives the intervals, at the analysis's rank and subsets."""
        plan, joint = self._plan, analysis.joint
        method = Method(
            measures=tuple(name for name, it in COMPARED.items() if joint or it.source != "joint"),
            over=over,
            shuffle=True,
            shots=plan.shots or _few_shot.SHOTS,
            n_draws=N_DRAWS,
            rank=analysis.centers.rank,
            subset=joint.subset if joint else None,
            dichotomies=plan.joint_settings.dichotomies,
            fit_intercept=plan.joint_settings.fit_intercept,
            origin=self._origin,
            convention=plan.convention,
        )
        return Experiment({"samples": [self._samples]}, method, plan.runtime, self._n_kept or False)

    def _measure(self, population: Population, generator: np.random.Generator) -> MeanField:
        plan = self._plan
        found = measure(
            population, plan.convention, plan.soft, plan.accuracy, generator, plan.runtime
        )
        self._measured.append(found)
        return found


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
