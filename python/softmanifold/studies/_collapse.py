"""Critical exponents, from the collapse of a sweep's sizes onto one curve."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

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
# The zeros are used unless they make the fit as unlikely as this.
_DOUBTFUL = 0.003


@dataclass(frozen=True, eq=False, repr=False)
class Collapse:
    """The result of `collapse`.

    With ``delta = 1 - alpha / alpha_c`` and ``x = delta * N**exponent``, the observable's mean is
    ``N**(-beta * exponent) * F(x) * exp(correction * delta)``.

    Attributes
    ----------
    alpha_c, exponent, beta : float
        The transition's window has the width ``N**-exponent``, and outside it the observable goes
        like ``delta**beta``.
    alpha_c_stderr, exponent_stderr, beta_stderr : float
        From resampling the instances at each size and load, and widened by the root of
        ``chi_square / degrees_of_freedom`` if that exceeds 1. They cover the uncertainty of
        `correction`, but no other correction to scaling that is too small to show in the misfit.
    correction : float
        The leading departure from a pure power of delta.
    uses_zeros : bool
        Whether the share of instances at which the observable is not 0 was fitted too, as a normal
        distribution function of x. It fixes `alpha_c` and `exponent` far better than the means
        alone. It is left out if no point has both kinds of instance, or if it does not fit.
    chi_square : float
        The misfit, scaled so that its mean is `degrees_of_freedom` if the form holds.
    degrees_of_freedom : int
    p_value : float
        The chance of a misfit as large if the form holds.
    converged : bool
        Whether the form fits and the data fix its parameters, with `alpha_c` among their loads.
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
    correction: float
    uses_zeros: bool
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
        If `p_value` is below 0.001, the data do not fix the exponent, `alpha_c` is outside the
        loads, or instances are uncertified.

    Notes
    -----
    F is a cubic spline. It is multiplied by ``exp(correction * delta)``, the leading departure
    from a pure power, with `correction` taken to be 0 ± 2 unless the data know better. Without
    that, loads up to delta = 0.2 give spheres a beta of 2.15 in place of 2.

    The means tell the exponent poorly. So where the observable is exactly 0 in some instances, as
    q is, the share of the others is fitted too, by Φ(a + bx) with a taken to be 0 ± 0.5.
    """
    if not isinstance(result, Sweep):
        raise ValueError(f"result must be what sweep returns, got {type(result).__name__}")
    repeats = _checks.integer("repeats", repeats, minimum=10)
    generator = np.random.default_rng(_checks.integer("seed", seed, minimum=0))
    places, values = _instances(result, result._observable("observable", observable))
    sizes, counts = places[:, 0], np.array([len(each) for each in values], dtype=float)
    variance = np.array([each.var(ddof=1) for each in values])

    def attempt(n_rows: int) -> _Fit:
        measured = _measured(values)[:n_rows]
        weights = np.ones_like(measured)
        points = Points(sizes, places[:, 1] / sizes, counts, measured, weights, variance)
        return _fit(points, values, repeats, generator)

    has_zeros = any(0 < np.count_nonzero(each) < len(each) for each in values)
    fit = attempt(2) if has_zeros else None
    if fit is None or fit.p_value < _DOUBTFUL:
        fit = attempt(1)
    if fault := _fault(fit):
        warnings.warn(
            f"the collapse of {observable} cannot be trusted: {fault}",
            ConvergenceWarning,
            stacklevel=2,
        )
    points, law, errors = fit.points, fit.law, fit.errors.tolist()
    means, stderrs, scales = points.values[0], np.sqrt(variance / counts), points.scales(law)
    table = pd.DataFrame(
        {"n_features": sizes.astype(int), "alpha": points.alpha, "n_instances": counts.astype(int)}
        | {"mean": means, "mean_stderr": stderrs, "fit": points.fitted(law)[0]}
        | {"x": points.x(law), "y": means / scales, "y_stderr": stderrs / scales}
    )
    return Collapse(
        *_exponents(law),
        *(errors[0], errors[1], errors[2]),
        correction=float(law[3]),
        uses_zeros=len(points.values) > 1,
        chi_square=fit.chi_square,
        degrees_of_freedom=fit.freedom,
        p_value=fit.p_value,
        converged=not fault,
        observable=observable,
        table=table,
        _curve=points.curve(law),
    )


class _Fit(NamedTuple):
    points: Points
    law: Floats
    errors: Floats
    chi_square: float
    freedom: int
    p_value: float


def _fit(
    points: Points, values: list[Floats], repeats: int, generator: np.random.Generator
) -> _Fit:
    points, rivals = _collapse_fit.fit(points)
    law, laws, misfits = rivals[0], [], []
    for _ in range(repeats):
        resampled = [each[generator.integers(len(each), size=len(each))] for each in values]
        drawn = points.perturbed(law, _measured(resampled)[: len(points.values)], generator)
        laws += drawn.best(rivals)
        misfits.append(drawn.chi_square(laws[-1]))
    freedom = len(points.misfits(law)) - points.n_coefficients - len(law)
    # The weights are only a model, so the resamplings say how large a misfit is usual.
    usual = float(np.mean(misfits))
    ratio, shape = points.chi_square(law) / usual, min(freedom, 2 * usual**2 / np.var(misfits))
    errors = np.std([*map(_exponents, laws)], axis=0, ddof=1) * np.sqrt(max(1, ratio))
    return _Fit(points, law, errors, ratio * freedom, freedom, float(chdtrc(shape, ratio * shape)))


def _measured(values: list[Floats]) -> Floats:
    return np.array([(each.mean(), np.count_nonzero(each) / len(each)) for each in values]).T


def _instances(result: Sweep, observable: str) -> tuple[Floats, list[Floats]]:
    """Return N and P at each point, shape (points, 2), and its instances' values."""
    table = without_copies(result.table, observable) if len(result.table) else result.table
    free = ["n_features", "alpha", *([] if result._c_is_axis else ["c"])]
    if others := [name for name in varied_axes(table) if name not in free]:
        raise ValueError(
            f"result must vary only alpha and n_features, but also varies {', '.join(others)}; "
            f"choose one value with result.select({others[0]}=...)"
        )
    is_certified = table["status"].isin(CERTIFIED)
    if not is_certified.all():
        warnings.warn(
            f"{(~is_certified).sum()} of {len(table)} instances are not certified, and are left "
            "out; that biases the collapse if they are those nearest the transition",
            ConvergenceWarning,
            stacklevel=3,
        )
    table = table[is_certified & np.isfinite(table[observable])]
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


def _exponents(law: Floats) -> tuple[float, float, float]:
    return float(law[0]), float(law[1]), float(law[2] / law[1])


def _fault(fit: _Fit) -> str:
    """Return the reason to distrust a fit, if there is one."""
    (alpha_c, exponent), loads = fit.law[:2], fit.points.alpha
    if not loads.min() <= alpha_c <= loads.max():
        return f"alpha_c = {alpha_c:.4g} lies outside the loads; sweep across the transition"
    is_at_edge = np.isclose(fit.law, fit.points.bounds, rtol=1e-2)[:, 1:3].any()
    if is_at_edge or fit.errors[1] > exponent / 2:
        return (
            f"the data do not fix the exponent, {exponent:.2g} ± {fit.errors[1]:.2g}; use a wider "
            "range of n_features, more repeats, and loads inside each size's window"
        )
    if fit.p_value < _POOR_FIT:
        return (
            f"the form does not fit (p = {fit.p_value:.1g}); use larger n_features, and loads "
            "nearer the transition"
        )
    return ""
