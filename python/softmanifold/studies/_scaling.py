"""Finite-size scaling: locates a capacity from simulations at several N."""

from __future__ import annotations

import dataclasses
import math
import os
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from softmanifold import theory
from softmanifold._base import _checks
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.runner import _axis, _Runner, _Study, _summarize
from softmanifold.shapes import Shape
from softmanifold.studies import _ensembles, _scaling_law
from softmanifold.studies._ensembles import Population
from softmanifold.studies._observables import DECIDED
from softmanifold.studies._scaling_law import ScalingRecord, Tally
from softmanifold.studies._trials import Trials

_FIRST_REPEATS, _MAX_REPEATS = 30, 5000
_POOR_FIT = 1e-3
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
        From `theory.capacity`, for comparison. The fit never sees it.
    deviance, p_value : float
        The misfit, and the chance of one as large if the law holds.
    converged : bool
        Whether `rtol` was reached, or `repeats` was given.
    repeats : int
        The instances at each size and load.
    transition : str
    shape : Shape or Mixture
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
    shape: Population,
    n_features: ArrayLike = (25, 50, 100, 200),
    transition: str = "soft",
    seed: int = 0,
    *,
    repeats: int | None = None,
    rtol: float = 0.01,
    store: str | os.PathLike[str] | None = None,
    cluster: object = None,
    n_threads: int | None = None,
    progress: bool = True,
) -> Scaling:
    """Locate a capacity from simulations alone.

    At each N a search finds the transition. Random instances at nine loads across it are then
    tested directly, with no c, and one scaling law is fitted to all the answers.

    Parameters
    ----------
    shape : Shape or Mixture
    n_features : list of int
        At least two sizes. The wider their range, the fewer instances are needed.
    transition : {"soft", "hard"}
        Whether "solvable" means that w ≠ 0, or that the manifolds are separable. The hard
        transition uses dense instances only.
    seed : int
    repeats : int, optional
        The instances at each size and load. By default they are added until `rtol` is met, up
        to 5,000.
    rtol : float
        The goal for three standard errors of `alpha_c`, relative. The work grows like
        ``rtol**-2``.
    store, cluster, n_threads, progress
        As for `sweep`.

    Returns
    -------
    Scaling

    Warns
    -----
    ConvergenceWarning
        If `rtol` was not met, instances were left undecided, or the law does not fit.
    """
    shape = _ensembles.checked("shape", shape)
    sizes = sorted(_axis("n_features", n_features, _checks.integer))
    _checks.choice("transition", transition, ["soft", "hard"])
    rtol = _checks.number("rtol", rtol)
    count = _FIRST_REPEATS if repeats is None else _checks.integer("repeats", repeats, minimum=2)
    _check_study(shape, sizes, transition, count)
    subjects = {_ensembles.label(shape): _ensembles.describe(shape)}
    study = _Study("scaling", seed, {"transition": transition}, subjects)

    with _Runner(study, store, cluster, n_threads, progress) as runner:
        # It is only reported, but comes first so that what it refuses costs no simulation.
        capacity = theory.capacity(shape, n_threads=n_threads)
        trials = Trials(runner, shape, transition)
        windows = trials.find_windows(sizes)
        while True:
            wanted = {size: dict.fromkeys(window, count) for size, window in windows.items()}
            table = trials.run("measure", wanted)
            summary, tally = _count(table)
            law = _scaling_law.fit(tally)
            refits = pd.DataFrame(_scaling_law.bootstrap(tally, study.seed))
            stderrs = {f"{name}_stderr": float(refits[name].std()) for name in refits}
            excess = 3 * stderrs["alpha_c_stderr"] / (rtol * abs(law.alpha_c))
            converged = repeats is not None or excess <= 1
            if converged or count == _MAX_REPEATS:
                break
            count = min(_MAX_REPEATS, 10 * count, math.ceil(1.1 * count * excess**2))

    z = law.z(tally.n_features, tally.alpha)
    deviance = tally.deviance(z)
    result = Scaling(
        **dataclasses.asdict(law),
        **stderrs,
        alpha_c_theory=getattr(capacity, transition),
        alpha_c_theory_stderr=getattr(capacity, f"{transition}_stderr"),
        deviance=deviance,
        p_value=float(chdtrc(len(z) - len(stderrs), deviance)),
        converged=converged,
        repeats=count,
        transition=transition,
        shape=shape,
        seed=study.seed,
        table=table,
        summary=summary.assign(z=z, probability_fit=law.probability(tally.n_features, tally.alpha)),
    )
    for doubt in doubts(result):
        warnings.warn(doubt, ConvergenceWarning, stacklevel=2)
    return result


def _check_study(shape: Population, sizes: list[int], transition: str, repeats: int) -> None:
    if len(sizes) < 2:
        raise ValueError(f"n_features must have at least two different sizes, got {sizes}")
    mixture = _ensembles.as_mixture(shape)
    members = zip(mixture.shapes, mixture.weights, strict=True)
    if transition == "soft" and not any(weight and _has_extent(each) for each, weight in members):
        raise ValueError(
            f"shape {_ensembles.label(shape)} has no extent, and points have no soft transition: "
            "w is never 0; ask for the hard transition"
        )
    if transition == "hard":
        # The transition lies beyond N rows.
        _checks.fits_in_memory(f"a dense instance with n_features={sizes[-1]}", 8 * sizes[-1] ** 2)
    _checks.fits_in_memory(f"repeats={repeats}", repeats * len(sizes) * _BYTES_PER_REPEAT)


def _has_extent(shape: Shape) -> bool:
    return shape._principal_form()[0]._ball_radius() != 0


def _count(table: pd.DataFrame) -> tuple[pd.DataFrame, Tally]:
    summary = _summarize(
        table.rename(columns={"solvable": "probability"}),
        ["n_features", "alpha", "n_manifolds"],
        ["probability"],
        usable=table["status"] == DECIDED,
    )
    n_decided = summary["n_instances"].to_numpy()
    n_solvable = np.rint(summary["probability"].to_numpy() * n_decided).astype(np.int64)
    sizes, loads = summary["n_features"].to_numpy(float), summary["alpha"].to_numpy()
    return summary, Tally(sizes, loads, n_decided, n_solvable)


def doubts(result: Scaling) -> list[str]:
    """List the reasons to distrust a result."""
    reasons = []
    if not result.converged:
        reasons.append(
            f"alpha_c = {result.alpha_c:.5g} ± {result.alpha_c_stderr:.2g} falls short of rtol "
            f"after {result.repeats} repeats; use a wider range of n_features, or set repeats"
        )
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
