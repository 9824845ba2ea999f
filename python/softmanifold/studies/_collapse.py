"""Critical exponents, from the collapse of a sweep's sizes onto one curve."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.studies import _collapse_fit
from softmanifold.studies._collapse_fit import Points
from softmanifold.studies._grid import varied_axes, without_copies
from softmanifold.studies._scaling import _POOR_FIT
from softmanifold.studies._sweep import CERTIFIED, Sweep

_MIN_POINTS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Collapse:
    """The result of `collapse`.

    The observable's mean is ``N**(-beta * exponent) * F(x)``, where
    ``x = (1 - alpha / alpha_c) * N**exponent``.

    Attributes
    ----------
    alpha_c, exponent, beta : float
        The transition's window has the width ``N**-exponent``, and outside it the observable goes
        like ``(1 - alpha / alpha_c)**beta``.
    alpha_c_stderr, exponent_stderr, beta_stderr : float
        From resampling the instances at each size and load, and widened by the root of
        ``chi_square / degrees_of_freedom`` if that exceeds 1. They do not cover corrections to
        scaling that are too small to show in the misfit.
    chi_square : float
        The misfit, scaled so that its mean is `degrees_of_freedom` if the form holds.
    degrees_of_freedom : int
    p_value : float
        The chance of a misfit as large if the form holds.
    converged : bool
        Whether the data fix the parameters, with `alpha_c` among their loads.
    observable : str
    table : pandas.DataFrame
        A row for each size and load: "n_features", "alpha", which is P/N exactly, "n_instances",
        the "mean" with "mean_stderr" and its "fit", and the collapsed "x", "y" and "y_stderr".
    """

    alpha_c: float
    exponent: float
    beta: float
    alpha_c_stderr: float
    exponent_stderr: float
    beta_stderr: float
    chi_square: float
    degrees_of_freedom: int
    p_value: float
    converged: bool
    observable: str
    table: pd.DataFrame
    _curve: Callable[[Floats], Floats] = field(repr=False)

    def __repr__(self) -> str:
        return (
            f"Collapse({self.observable!r}, "
            f"alpha_c={self.alpha_c:.5g} ± {self.alpha_c_stderr:.2g}, "
            f"exponent={self.exponent:.3g} ± {self.exponent_stderr:.2g}, "
            f"beta={self.beta:.3g} ± {self.beta_stderr:.2g}, p_value={self.p_value:.2g}, "
            f"converged={self.converged})"
        )

    def curve(self, x: ArrayLike) -> Floats:
        """Return the fitted F, in the shape of `x`; NaN beyond the range of the data."""
        at = _checks.real_array("x", x)
        is_inside = (self.table["x"].min() <= at) & (at <= self.table["x"].max())
        return np.where(is_inside, self._curve(at), np.nan)


def collapse(
    result: Sweep, observable: str = "q", *, repeats: int = 100, seed: int = 0
) -> Collapse:
    """Fit a critical load and two exponents, by collapsing a sweep's sizes onto one curve.

    The form is ``N**(-beta * exponent) * F((1 - alpha / alpha_c) * N**exponent)``, with F a spline.
    It holds only near the transition and at large N. Neither the theory nor a guess enters.

    Parameters
    ----------
    result : Sweep
        Over `alpha` and `n_features` alone, with at least two sizes, ten points and two repeats.
        Each size needs loads inside its own window, so they are best spaced more finely near the
        transition, or swept size by size into one store.
    observable : str
        Any observable of the sweep. Instances at which it is not finite are left out.
    repeats : int
        The resamplings behind the errors.
    seed : int
        Seeds them.

    Returns
    -------
    Collapse

    Warns
    -----
    ConvergenceWarning
        If the form does not fit, or the data do not fix its parameters.
    """
    if not isinstance(result, Sweep):
        raise ValueError(f"result must be what sweep returns, got {type(result).__name__}")
    repeats = _checks.integer("repeats", repeats, minimum=10)
    generator = np.random.default_rng(_checks.integer("seed", seed, minimum=0))
    places, values = _instances(result, result._observable("observable", observable))
    sizes, loads = places[:, 0], places[:, 1] / places[:, 0]
    counts = np.array([len(each) for each in values], dtype=float)
    means, variances = _moments(values)
    points = Points(sizes, loads, counts, means, variances, np.ones_like(counts))
    points, law = _collapse_fit.fit(points)
    fitted = points.fitted(law)

    laws, misfits = zip(
        *(_refit(points, law, values, generator) for _ in range(repeats)), strict=True
    )
    freedom = len(values) - points.n_coefficients - len(law)
    # Exact values have no scatter to resample, and are judged by their weights alone.
    ratio = np.sum(points.misfits(law) ** 2) / max(np.mean(misfits), 1e-3 * freedom)
    spread = (
        min(freedom, 2 * np.mean(misfits) ** 2 / np.var(misfits)) if np.var(misfits) else freedom
    )
    errors = np.std([_exponents(each) for each in laws], axis=0, ddof=1) * np.sqrt(max(1, ratio))
    stderrs, scales = np.sqrt(points.variance / counts), sizes ** law[2]
    table = pd.DataFrame(
        {"n_features": sizes.astype(int), "alpha": loads, "n_instances": counts.astype(int)}
        | {"mean": points.mean, "mean_stderr": stderrs, "fit": fitted, "x": points.x(law)}
        | {"y": points.mean * scales, "y_stderr": stderrs * scales}
    )
    fault = _fault(points, law, errors)
    found = Collapse(
        *_exponents(law),
        *(float(errors[0]), float(errors[1]), float(errors[2])),
        chi_square=float(ratio * freedom),
        degrees_of_freedom=freedom,
        p_value=float(chdtrc(spread, ratio * spread)),
        converged=not fault,
        observable=observable,
        table=table,
        _curve=points.curve(law),
    )
    if found.p_value < _POOR_FIT:
        fault = fault or (
            f"the form does not fit (p = {found.p_value:.1g}); use larger n_features, and loads "
            "nearer the transition"
        )
    if fault:
        message = f"the collapse of {observable} cannot be trusted: {fault}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return found


def _instances(result: Sweep, observable: str) -> tuple[Floats, list[Floats]]:
    """Return N and P at each point, shape (points, 2), and its instances' values."""
    table = without_copies(result.table, observable) if len(result.table) else result.table
    free = ["n_features", "alpha", *([] if result._c_is_axis else ["c"])]
    if others := [name for name in varied_axes(table) if name not in free]:
        raise ValueError(
            f"result must vary only alpha and n_features, but also varies {', '.join(others)}; "
            f"choose one value with result.select({others[0]}=...)"
        )
    table = table[table["status"].isin(CERTIFIED) & np.isfinite(table[observable])]
    groups = table.groupby(["n_features", "n_manifolds"])[observable]
    found = {place: each.to_numpy(float) for place, each in groups if len(each) > 1}
    places = np.array(list(found), dtype=float).reshape(-1, 2)
    n_loads = np.unique(places[:, 0], return_counts=True)[1]
    if len(found) < _MIN_POINTS or np.sum(n_loads >= 3) < 2:
        raise ValueError(
            f"result must have two repeats of {observable} at {_MIN_POINTS} points, with three "
            f"loads at each of two sizes; it has {len(found)} points at {len(n_loads)} sizes"
        )
    if np.ptp(np.concatenate(list(found.values()))) == 0:
        raise ValueError(f"{observable} is the same for every instance, so it shows no transition")
    return places, list(found.values())


def _moments(values: list[Floats]) -> Floats:
    return np.array([(each.mean(), each.var(ddof=1)) for each in values]).T


def _exponents(law: Floats) -> tuple[float, float, float]:
    return float(law[0]), float(law[1]), float(law[2] / law[1])


def _refit(
    points: Points, law: Floats, values: list[Floats], generator: np.random.Generator
) -> tuple[Floats, float]:
    """Return the law and the misfit of resampled instances, moved to lie about the fit."""
    means, variances = _moments([generator.choice(each, len(each)) for each in values])
    # Resampling n values understates their variance by (n − 1)/n.
    excess = points.count / (points.count - 1)
    means = points.fitted(law) + np.sqrt(excess) * (means - points.mean)
    drawn = replace(points, mean=means, variance=excess * variances).reweighted(law)
    found = drawn.improved(law)
    return found, float(np.sum(drawn.misfits(found) ** 2))


def _fault(points: Points, law: Floats, errors: Floats) -> str:
    """Return why the data do not fix the law, if they do not."""
    if not points.alpha.min() <= law[0] <= points.alpha.max():
        return f"alpha_c = {law[0]:.4g} lies outside the loads; sweep across the transition"
    if np.isclose(law, points.bounds, rtol=1e-2)[:, 1:].any() or errors[1] > law[1] / 2:
        return (
            f"the data do not fix the exponent, {law[1]:.2g} ± {errors[1]:.2g}; use a wider range "
            "of n_features, more repeats, and loads inside each size's window"
        )
    return ""
