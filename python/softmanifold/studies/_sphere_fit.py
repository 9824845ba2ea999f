"""Fits the theory of spheres to measured curves."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from softmanifold import theory
from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.shapes import Sphere
from softmanifold.studies import _curves
from softmanifold.studies._extrapolation import Extrapolation
from softmanifold.studies._observables import OBSERVABLES
from softmanifold.studies._sweep import Sweep

# The lowest and the highest (R, D). Below one dimension a sphere has no samples.
_BOUNDS = np.array([[1e-3, 1.0], [1e2, 1e4]])
# Trial spheres: their radii, and their soft capacities in units of the highest load measured.
_TRIAL_RADII = (0.03, 0.15, 0.5, 2.0)
_TRIAL_CAPACITIES = np.array([0.7, 1.15, 1.7, 3.5, 15.0])
# No point is trusted beyond this share of the mean standard error. A rate gets the wider floor:
# if its events are too rare to have been seen, its scatter is almost 0 and says nothing.
_FLOOR, _RATE_FLOOR = 1e-3, 0.1


@dataclass(frozen=True, eq=False, repr=False)
class SphereFit:
    """The result of `fit_sphere`.

    Attributes
    ----------
    radius, radius_stderr, dimension, dimension_stderr : float
        R and D. The errors are widened by the root of ``chi_square / (points - 2)`` if that
        exceeds 1.
    correlation : float
        Between the errors of R and D. It is usually near -1, as curves mostly fix R√D.
    chi_square : float
        About ``len(table) - 2`` if a sphere fits; NaN if the data have no errors.
    converged : bool
        Whether the best sphere was found, inside the range searched.
    observable : str
    table : pandas.DataFrame
        A row for each point: the measurement, its standard error, "fit", and "residual", which
        is the measurement less the fit.
    """

    radius: float
    radius_stderr: float
    dimension: float
    dimension_stderr: float
    correlation: float
    chi_square: float
    converged: bool
    observable: str
    table: pd.DataFrame

    def __repr__(self) -> str:
        return (
            f"SphereFit(radius={self.radius:.4g} ± {self.radius_stderr:.2g}, "
            f"dimension={self.dimension:.4g} ± {self.dimension_stderr:.2g}, "
            f"chi_square={self.chi_square:.3g} on {len(self.table)} points, "
            f"converged={self.converged})"
        )

    @property
    def sphere(self) -> Sphere:
        """The fitted sphere, for `theory.predict`."""
        return Sphere(self.radius, self.dimension)


def fit_sphere(
    data: Sweep | Extrapolation | pd.DataFrame | dict[str, Any],
    observable: str = "q",
    *,
    n_threads: int | None = None,
) -> SphereFit:
    """Find the sphere whose theory best matches measured curves, by weighted least squares.

    Parameters
    ----------
    data : Sweep, Extrapolation, pandas.DataFrame or dict of columns
        Of one shape, under manifold slack. A table needs the columns "alpha", "c" and the
        observable, and may have "sigma". Standard errors come from a column such as "q_stderr",
        or else from repeated rows, or else from the scatter about the fit. Points of a sweep at
        which some instance had w = 0 are left out, and so are an extrapolation's flagged limits.
    observable : str
        "q", "error", "manifold_error", "norm", "k", "mean_slack", "mean_square_slack" or "support".
    n_threads : int, optional
        For the theory; every core by default.

    Returns
    -------
    SphereFit

    Warns
    -----
    ConvergenceWarning
        If the data do not fix a sphere: the fit ends at an edge of 0.001 ≤ R ≤ 100 and
        1 ≤ D ≤ 10,000, or an error exceeds its value.

    Notes
    -----
    The theory is that of N = ∞, so fit the largest size or an extrapolation. A sweep's errors
    account for the instances that its noise levels share; those of its summary cannot.

    No point is weighted as if its error were below 0.1% of the mean error, or 10% for a rate. A
    rate whose events were too rare to be seen has almost no scatter, and would rule the fit.
    """
    _checks.choice(
        "observable", observable, [name for name, it in OBSERVABLES.items() if it.is_fitted]
    )
    curves = _curves.read(data, observable)
    table = curves.table
    measured = table[observable].to_numpy(float)
    scales = _scales(curves, observable)

    def model(logarithms: Floats) -> Floats:
        sphere = Sphere(*np.exp(logarithms))
        state = theory.predict(sphere, table["alpha"], table["c"], n_threads=n_threads)
        return OBSERVABLES[observable].predicted(state, table["sigma"])

    def residuals(logarithms: Floats) -> Floats:
        return np.asarray((model(logarithms) - measured) / scales)

    # A sphere that fits within the errors, or to rounding if there are none, ends the search.
    good_enough = 1e-12 if curves.noise is None else len(table) - 2
    best = _search(residuals, table["alpha"].max(), good_enough)
    chi_square = 2 * float(best.cost)
    jacobian = np.asarray(best.jac, dtype=np.float64)
    determined = np.linalg.matrix_rank(jacobian, rtol=1e-6) == 2
    misfit = chi_square / (len(table) - 2)
    noise = np.eye(len(table)) if curves.noise is None else curves.noise / scales[:, np.newaxis]
    spread = np.linalg.pinv(jacobian) @ noise
    covariance = spread @ spread.T * (misfit if curves.noise is None else max(1.0, misfit))
    relative = np.sqrt(np.diag(covariance)) if determined else np.full(2, np.inf)
    radius, dimension = np.exp(best.x).tolist()
    inside = np.abs(best.x - np.log(_BOUNDS)).min() > 1e-3
    converged = bool(best.success and determined and inside and relative.max() < 1)
    if not converged:
        warnings.warn(
            f"the data do not fix a sphere: the fit ended at radius={radius:.3g} and "
            f"dimension={dimension:.3g}; add loads nearer to the capacity, or more repeats",
            ConvergenceWarning,
            stacklevel=2,
        )
    fit = model(best.x)
    return SphereFit(
        radius=radius,
        radius_stderr=radius * float(relative[0]),
        dimension=dimension,
        dimension_stderr=dimension * float(relative[1]),
        correlation=float(covariance[0, 1] / relative.prod()) if relative.all() else np.nan,
        chi_square=np.nan if curves.noise is None else chi_square,
        converged=converged,
        observable=observable,
        table=table.assign(fit=fit, residual=measured - fit),
    )


def _search(residuals: Callable[[Floats], Floats], load: float, good_enough: float) -> Any:
    """Minimise the squared residuals over (ln R, ln D), from the best trial of each radius.

    Beyond a trial sphere's capacity the theory is flat, so a start that ignores the loads measured
    is often stranded.
    """

    def misfit(logarithms: Floats) -> float:
        return float(np.square(residuals(logarithms)).sum())

    lowest, highest = np.log(_BOUNDS)
    trials = []
    for radius in _TRIAL_RADII:
        dims = (1 + radius**-2) / (load * _TRIAL_CAPACITIES)  # eq 43
        starts = np.log([[radius, dim] for dim in dims])
        starts = np.unique(np.clip(starts, lowest + 0.2, highest - 0.2), axis=0)
        trials.append(min((misfit(start), start.tolist()) for start in starts))
    descents = []
    for _, start in sorted(trials):
        descents.append(least_squares(residuals, start, bounds=(lowest, highest), gtol=1e-12))
        if 2 * descents[-1].cost <= good_enough:
            break
    return min(descents, key=lambda descent: descent.cost)


def _scales(curves: _curves.Curves, observable: str) -> Floats:
    """Return what each residual is divided by."""
    errors = curves.table[f"{observable}_stderr"].to_numpy(float)
    if curves.noise is None or not errors.any():
        return np.full(len(errors), curves.table[observable].abs().max() or 1.0)
    floor = _RATE_FLOOR if OBSERVABLES[observable].is_rate else _FLOOR
    return np.asarray(np.maximum(errors, floor * errors.mean()))
