"""Finite-size scaling: locates a capacity from simulations at several N."""

from __future__ import annotations

import dataclasses
import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from softmanifold import theory
from softmanifold._base import _checks
from softmanifold._model._ensemble import Ensemble
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.runner import (
    _axis,
    _byte_limit,
    _Contents,
    _in_order,
    _Runner,
    _Study,
    _summarize,
)
from softmanifold.shapes import Shape
from softmanifold.studies import _ensembles, _scaling_law, _trials, _window
from softmanifold.studies._ensembles import Population
from softmanifold.studies._observables import DECIDED, DEFAULTS, unusual
from softmanifold.studies._plan import Repeats, repeats_by_size
from softmanifold.studies._scaling_law import Law, ScalingRecord, Tally
from softmanifold.studies._trials import Trials

_DEFAULT_SIZES = (25, 50, 100, 200)
# How often those may be doubled: less for dense instances, whose cost grows like N² or more.
_MAX_DOUBLINGS = {True: 4, False: 7}
_FIRST_REPEATS, _MAX_REPEATS = 30, 5000
_POOR_FIT = 1e-3
_UNFINISHED = "the study is unfinished; repeat its call with this store to go on"
# What is kept of one repeat at each load of one size.
_BYTES_PER_REPEAT = 30_000


@dataclass(frozen=True, eq=False, repr=False)
class Scaling(ScalingRecord):
    """The result of `finite_size_scaling`.

    An instance is solvable with probability ``Φ(−z)``, where
    ``z = N**exponent * log(alpha / (alpha_c + shift / N)) / width``.

    Attributes
    ----------
    alpha_c, exponent, shift, width : float
        The most likely values. Each has a bootstrap error under its name with ``_stderr``.
    alpha_c_theory, alpha_c_theory_stderr : float
        From `theory.capacity`, for comparison. The fit never sees it. NaN for an ensemble that
        has no theory.
    deviance, p_value : float
        The misfit, and the chance of one as large if the law holds.
    converged : bool
        Whether the study ended, with `rtol` reached or `repeats` given, and gave a physical fit
        to windows that hold enough loads.
    repeats : int, or dict from N to int
        The instances at each size and load.
    transition : str
    shape : Shape, Mixture or Ensemble
    seed : int
    table : pandas.DataFrame
        A row for each instance in the fit; "solvable" is 1, 0, or NaN if undecided.
    summary : pandas.DataFrame
        A row for each size and load, with "probability", "probability_stderr", and the law's "z"
        and "probability_fit".
    """

    def __repr__(self) -> str:
        return (
            f"Scaling(transition={self.transition!r}, "
            f"alpha_c={self.alpha_c:.5g} ± {self.alpha_c_stderr:.2g}, "
            f"alpha_c_theory={self.alpha_c_theory:.5g}, "
            f"exponent={self.exponent:.3g} ± {self.exponent_stderr:.2g}, "
            f"shift={self.shift:.3g} ± {self.shift_stderr:.2g}, p_value={self.p_value:.2g})"
        )

    def save_figure(self, path: str | os.PathLike[str]) -> None:
        """Write `plot.transition` and `plot.scaling` side by side, to a .png, .pdf or .svg file."""
        from softmanifold._base import _canvas
        from softmanifold.studies import _scaling_plots

        figure, (left, right) = _canvas.panels(2)
        _scaling_plots.transition(self, left)
        _scaling_plots.scaling(self, right)
        _canvas.save(figure, path)


def finite_size_scaling(
    shape: Population | Mapping[str, Population],
    n_features: ArrayLike = _DEFAULT_SIZES,
    transition: str = "soft",
    seed: int = 0,
    *,
    repeats: Repeats | None = None,
    rtol: float = 0.01,
    fit_intercept: bool = False,
    positive_fraction: float = 0.5,
    store: str | os.PathLike[str] | None = None,
    cluster: object = None,
    n_threads: int | None = None,
    memory_limit: float | None = None,
    progress: bool = True,
) -> Scaling:
    """Locate a capacity from simulations alone.

    At each N a search finds the transition. Random instances at nine loads across it are then
    tested directly, with no c, and one scaling law is fitted to all the answers.

    Parameters
    ----------
    shape : Shape, Mixture or Ensemble, or a mapping from a name to one
    n_features : list of int
        At least two sizes. The wider their range, the fewer instances are needed. Unless they are
        given, they are doubled until the transition at the smallest lies at 4 manifolds and at
        √N/2, or more; at most seven times, or four if the instances are dense. With sparse labels
        those are manifolds of the rarer class.
    transition : {"soft", "hard"}
        Whether "solvable" means that w ≠ 0, or that the manifolds are separable. The hard
        transition uses dense instances only.
    seed : int
    repeats : int, mapping or callable, optional
        The instances at each size and load: one number, ``{N: number}``, or a function of N. By
        default they are added until `rtol` is met, up to 5,000.
    rtol : float
        The goal for three standard errors of `alpha_c`, relative. The work grows like
        ``rtol**-2``.
    fit_intercept, positive_fraction, store, cluster, n_threads, memory_limit, progress
        As for `sweep`.

    Returns
    -------
    Scaling

    Warns
    -----
    ConvergenceWarning
        If `rtol` was not met, instances were left undecided, a window holds too few loads, or the
        law does not fit or is unphysical.

    Notes
    -----
    The search starts at P = N/(D + 1), where the manifolds are always separable, and doubles P
    until they are not solvable. Bisection and three rounds of probes then find the centre and the
    width. That takes about 150 instances at each N, which the fit does not use.

    The nine loads span the probabilities from about 0.97 to 0.03. With sparse labels they make the
    rarer class a whole number. The soft test is lazy above 2**18 entries.

    The four parameters of `Scaling` are fitted by maximum likelihood, and their errors come from
    400 resamplings of the instances within each size and load. The law's logarithm absorbs the
    skew of the transition: on Cover's exact probabilities for points, at the default sizes, it
    gives 2.0000 for `alpha_c` and 0.49 for the exponent.
    """
    given = _ensembles.named(shape if isinstance(shape, Mapping) else [shape])
    if len(given) > 1:
        raise ValueError(f"shape must name one shape, got {len(given)}")
    (shape,), (_, subjects, names) = given, _ensembles.identified(given)
    sizes = sorted(_axis("n_features", n_features, _checks.integer))
    _checks.choice("transition", transition, ["soft", "hard"])
    rtol, limit = _checks.number("rtol", rtol), _byte_limit(memory_limit)
    options = unusual(
        {
            "fit_intercept": _checks.flag("fit_intercept", fit_intercept),
            "positive_fraction": _checks.fraction("positive_fraction", positive_fraction),
        }
    )
    first = _FIRST_REPEATS if repeats is None else repeats
    _check_study(shape, repeats_by_size(first, sizes, 2), transition, limit)
    study = _Study("scaling", seed, {"transition": transition, **options}, subjects, names)

    with _Runner(study, store, cluster, n_threads, progress, limit) as runner:
        # It is only reported, but comes first so that what it refuses costs no simulation.
        known = _known(study, shape, n_threads)
        runner.note({"capacity": [known["alpha_c_theory"], known["alpha_c_theory_stderr"]]})
        limits = {} if limit is None else {"memory_limit": limit}
        trials = Trials(runner, shape, transition, options | limits)
        may_grow = n_features is _DEFAULT_SIZES and not isinstance(repeats, Mapping)
        windows = _windows(trials, sizes, may_grow)
        counts = repeats_by_size(first, list(windows), 2)
        goal = rtol if repeats is None else math.inf
        while True:
            runner.note({"plan": [[N, windows[N], counts[N]] for N in windows], "rtol": goal})
            wanted = {N: dict.fromkeys(window, counts[N]) for N, window in windows.items()}
            result = _fitted(trials.run("measure", wanted), study, known, goal, is_whole=True)
            excess, count = _excess(result, goal), max(counts.values())
            if not excess > 1 or count == _MAX_REPEATS:
                return _warned(result)
            more = min(_MAX_REPEATS, 10 * count, math.ceil(1.1 * count * excess**2))
            counts = dict.fromkeys(counts, more)


def from_store(contents: _Contents) -> Scaling:
    """Fit whatever a store has measured. With too little, the law's parameters are NaN."""
    study = contents.study
    table = contents.table(_trials.PARAMETERS, ["solvable"])
    if not table["solvable"].dropna().isin([0, 1]).all():
        raise ValueError("its answers are not all 0 or 1")
    if not (table[["n_features", "n_manifolds"]] > 0).all(axis=None):
        raise ValueError("its sizes are not all positive")
    table = _in_order(table, ["n_features", "n_manifolds", "repeat"], {})
    measured = table[table["stage"] == "measure"].reset_index(drop=True)
    counts = measured.groupby(["n_features", "n_manifolds"]).size()
    # A store that does not say what was wanted is taken to be whole if no load lags behind.
    even = [(N, it.index.get_level_values(1), it.max()) for N, it in counts.groupby(level=0)]
    plan = study.notes.get("plan", even)
    is_whole = len(plan) > 1 and all(
        counts.get((N, P), 0) >= n for N, loads, n in plan for P in loads
    )
    (subject,) = study.subjects.items()
    known = _known(study, _ensembles.rebuilt(*subject), None)
    goal = _checks.real_array("rtol", study.notes.get("rtol", math.inf)).item()
    table = _trials.with_loads(measured if len(measured) else table)
    return _warned(_fitted(table, study, known, goal, is_whole, is_fitted=len(measured) > 0))


def _known(study: _Study, shape: Population, n_threads: int | None) -> dict[str, Any]:
    """Return the fields of the result that no instance changes."""
    transition = _checks.choice("transition", study.settings["transition"], ["soft", "hard"])
    options = {name: study.settings[name] for name in DEFAULTS if name in study.settings}
    value, stderr = map(float, study.notes.get("capacity", [math.nan] * 2))
    if math.isnan(value) and (known := _ensembles.theory_shape(shape)) is not None:
        capacity = theory.capacity(known, n_threads=n_threads, **options)
        value, stderr = getattr(capacity, transition), getattr(capacity, f"{transition}_stderr")
    fields = {"transition": transition, "shape": shape, "seed": study.seed}
    return fields | {"alpha_c_theory": value, "alpha_c_theory_stderr": stderr}


def _windows(trials: Trials, sizes: list[int], may_grow: bool) -> dict[int, list[int]]:
    is_dense = trials.transition == "hard" or isinstance(trials.shape, Ensemble)
    for _ in range(_MAX_DOUBLINGS[is_dense] if may_grow else 0):
        if _window.is_resolved(trials.find_windows(sizes[:1])[sizes[0]], sizes[0], trials.step):
            break
        sizes = [2 * size for size in sizes]
    windows = trials.find_windows(sizes)
    if small := [size for size, window in windows.items() if not window]:
        raise ValueError(
            f"n_features={small[-1]} is too small for this shape: even one manifold is past "
            "the transition"
        )
    return windows


def _fitted(
    table: pd.DataFrame,
    study: _Study,
    known: Mapping[str, Any],
    rtol: float,
    is_whole: bool,
    is_fitted: bool = True,
) -> Scaling:
    summary, tally = _count(table)
    n_loads = summary[summary["n_instances"] > 0].groupby("n_features").size()
    law, refits = Law(*[math.nan] * 4), [Law(*[math.nan] * 4)]
    if is_fitted and len(n_loads) > 1 and n_loads.min() > 1:
        law, refits = _scaling_law.fit(tally), _scaling_law.bootstrap(tally, study.seed)
    stderrs = {f"{name}_stderr": float(std) for name, std in pd.DataFrame(refits).std().items()}
    deviance = tally.deviance(law.z(tally.n_features, tally.alpha))
    repeats = (summary["n_instances"] + summary["n_excluded"]).groupby(summary["n_features"]).max()
    counts = dict(zip(repeats.index.tolist(), repeats.tolist(), strict=True))
    at = summary["n_features"].to_numpy(float), summary["alpha"].to_numpy(float)
    fields: dict[str, Any] = {**dataclasses.asdict(law), **stderrs, **known}
    result = Scaling(
        **fields,
        deviance=deviance,
        p_value=float(chdtrc(len(tally.alpha) - len(stderrs), deviance)),
        converged=False,
        repeats=counts if repeats.nunique() > 1 else max(counts.values(), default=0),
        table=table.assign(shape=table["shape"].map(_ensembles.names(study.subjects, study.notes))),
        summary=summary.assign(z=law.z(*at), probability_fit=law.probability(*at)),
    )
    faults = _faults(result, rtol) if is_whole else [_UNFINISHED]
    return dataclasses.replace(result, converged=not faults, _doubts=(*faults, *_doubts(result)))


def _excess(result: Scaling, rtol: float) -> float:
    return 3 * result.alpha_c_stderr / abs(result.alpha_c) / rtol


def _warned(result: Scaling) -> Scaling:
    if result._doubts:
        warnings.warn(". Also, ".join(result._doubts), ConvergenceWarning, stacklevel=3)
    return result


def _check_study(
    shape: Population, repeats: Mapping[int, int], transition: str, limit: float | None
) -> None:
    sizes = list(repeats)
    if len(sizes) < 2:
        raise ValueError(f"n_features must have at least two different sizes, got {sizes}")
    if transition == "soft" and (known := _ensembles.theory_shape(shape)) is not None:
        mixture = _ensembles.as_mixture(known)
        members = zip(mixture.shapes, mixture.weights, strict=True)
        if not any(weight and _has_extent(each) for each, weight in members):
            raise ValueError(
                f"shape {_ensembles.label(shape)} has no extent, and points have no soft "
                "transition: w is never 0; ask for the hard transition"
            )
    # The transition lies beyond N rows.
    if transition == "hard":
        _checks.fits_in_memory(f"a dense instance with n_features={sizes[-1]}", 8 * sizes[-1] ** 2)
    size = (shape, int(sizes[-1] / _ensembles.rows_per_manifold(shape)), sizes[-1])
    _ensembles.check_memory(*size, _trials.is_lazy(transition, *size), limit)
    total = sum(repeats.values())
    _checks.fits_in_memory(f"repeats={max(repeats.values())}", total * _BYTES_PER_REPEAT)


def _has_extent(shape: Shape) -> bool:
    return shape._principal_form()[0]._ball_radius() != 0


def _count(table: pd.DataFrame) -> tuple[pd.DataFrame, Tally]:
    summary = _summarize(
        table.rename(columns={"solvable": "probability"}),
        ["n_features", "alpha", "n_manifolds"],
        ["probability"],
        usable=table["status"] == DECIDED,
    )
    decided = summary[summary["n_instances"] > 0]
    n_decided = decided["n_instances"].to_numpy()
    n_solvable = np.rint(decided["probability"].to_numpy() * n_decided).astype(np.int64)
    sizes, loads = decided["n_features"].to_numpy(float), decided["alpha"].to_numpy(float)
    return summary, Tally(sizes, loads, n_decided, n_solvable)


def _faults(result: Scaling, rtol: float) -> list[str]:
    """List the reasons why a result has not converged."""
    reasons, summary = [], result.summary
    if _excess(result, rtol) > 1:
        reasons.append(
            f"alpha_c = {result.alpha_c:.5g} ± {result.alpha_c_stderr:.2g} falls short of rtol "
            f"after {result.repeats} repeats; use a wider range of n_features, or set repeats"
        )
    # A centre and a width take two loads at which the answers differ.
    is_inside = summary["probability"].between(0, 1, inclusive="neither")
    if (n_inside := is_inside.groupby(summary["n_features"]).sum()).min() < 2:
        reasons.append(
            f"the window at n_features={n_inside.idxmin()} holds too few loads to fix its width: "
            f"{n_inside.min()} gave both answers; use larger n_features, or more repeats"
        )
    if not (result.exponent > 0 and result.alpha_c > 0):
        reasons.append(
            f"the fit is unphysical, with alpha_c = {result.alpha_c:.3g} and exponent = "
            f"{result.exponent:.2g}; use larger n_features over a wider range, or more repeats"
        )
    return reasons


def _doubts(result: Scaling) -> list[str]:
    """List the other reasons to distrust it."""
    reasons = []
    if n_undecided := int((result.table["status"] != DECIDED).sum()):
        reasons.append(
            f"{n_undecided} of {len(result.table)} instances were not decided, and are left out"
        )
    if result.p_value < _POOR_FIT:
        reasons.append(
            f"the scaling law does not fit (p = {result.p_value:.1g}), so alpha_c may be off by "
            "more than its error; use larger n_features"
        )
    return reasons
