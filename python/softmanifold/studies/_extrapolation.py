"""Extrapolates a sweep to infinite N."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from softmanifold._base import _checks
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.studies._grid import varied_axes
from softmanifold.studies._observables import OBSERVABLES
from softmanifold.studies._plan import THEORY_AXES
from softmanifold.studies._sweep import CERTIFIED, Sweep

FLAGS = ["in_window", "unphysical"]
# A slack is 1 minus a margin, so one that vanishes is left with the margin's rounding error.
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class Extrapolation:
    """The result of `extrapolate`: lines ``limit + slope * N**-exponent``.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each point of the grid apart from N. The limit has the observable's name, such
        as "q", beside "q_stderr" and "q_theory". Then come "slope", "slope_stderr", "n_sizes", and
        "chi_square", which is about ``n_sizes - 2`` if the line fits. Two flags follow, and either
        makes the limit meaningless: "in_window" if the point's instances lie on both sides of a
        transition, and "unphysical" if the limit is negative where the observable cannot be.
    observable : str
    exponent : float
    sweep : Sweep
        What was extrapolated.
    """

    table: pd.DataFrame
    observable: str
    exponent: float
    sweep: Sweep

    def __repr__(self) -> str:
        columns = [self.observable + suffix for suffix in ("", "_stderr", "_theory")]
        flags = [name for name in FLAGS if self.table[name].any()]
        shown = self.table[[*varied_axes(self.table), *columns, "chi_square", *flags]]
        return f"Extrapolation of {self.observable} to infinite N\n{shown}"


def extrapolate(result: Sweep, observable: str = "q", exponent: float = 1.0) -> Extrapolation:
    """Extrapolate an observable of a sweep to N = ∞, at each other point of the grid.

    Parameters
    ----------
    result : Sweep
        With at least two sizes and two repeats. A point with fewer certified ones gives NaN.
    observable : str
        Any observable of the sweep, such as "q", "k" or "error".
    exponent : float
        Corrections fall like ``N**-exponent``. The default holds away from a capacity.

    Returns
    -------
    Extrapolation

    Warns
    -----
    ConvergenceWarning
        If a point is flagged.

    Notes
    -----
    A line in ``N**-exponent`` is fitted to the means. Its weights assume that an instance's
    variance falls like 1/N, and its errors come from the measured scatter. The limit of a rate is
    flagged as negative only if it is so by more than three errors.
    """
    if not isinstance(result, Sweep):
        raise ValueError(f"result must be what sweep returns, got {type(result).__name__}")
    result._observable("observable", observable)
    exponent = _checks.number("exponent", exponent)
    summary = result._distinct(observable)
    if summary["n_features"].nunique() < 2 or summary["n_instances"].max() < 2:
        raise ValueError(
            "result must have at least two values of n_features and two certified repeats; it has "
            f"{summary['n_features'].nunique()} and {summary['n_instances'].max()}"
        )
    records, stderr, theory = [], f"{observable}_stderr", f"{observable}_theory"
    for _, rows in summary.groupby(THEORY_AXES, sort=False):
        usable, first = rows[rows[stderr].notna()], rows.iloc[0]
        limit, limit_stderr, slope, slope_stderr, chi_square = _line(usable, observable, exponent)
        records.append(
            first[THEORY_AXES].to_dict()
            | {observable: limit, stderr: limit_stderr, theory: first[theory]}
            | {"slope": slope, "slope_stderr": slope_stderr}
            | {"n_sizes": len(usable), "chi_square": chi_square}
        )
    table = _flagged(pd.DataFrame(records), result, observable)
    if len(flagged := table[table[FLAGS].any(axis=1)]):
        warnings.warn(
            f"{len(flagged)} of {len(table)} limits of {observable} cannot be trusted, the first "
            f"at alpha={flagged['alpha'].iloc[0]:g}: {flagged['in_window'].sum()} are from inside "
            f"a transition's window, and {flagged['unphysical'].sum()} are negative; see the "
            f"columns {' and '.join(FLAGS)}, and use larger n_features, or collapse",
            ConvergenceWarning,
            stacklevel=2,
        )
    return Extrapolation(table, observable, exponent, result)


def _flagged(limits: pd.DataFrame, result: Sweep, observable: str) -> pd.DataFrame:
    rows = result.table[result.table["status"].isin(CERTIFIED)]
    is_inseparable = np.isinf(rows["c"]) & (rows["mean_slack"] > 0)
    phases = rows[THEORY_AXES].assign(in_window=rows["trivial"] + is_inseparable)
    n_phases = phases.groupby(THEORY_AXES, as_index=False).nunique()
    in_window = limits.merge(n_phases, how="left", on=THEORY_AXES)["in_window"] > 1
    if observable not in OBSERVABLES:
        return limits.assign(in_window=in_window, unphysical=False)
    # A rate of rare events is 0 within its error, on either side.
    leeway = 3 * limits[f"{observable}_stderr"] * OBSERVABLES[observable].is_rate + _ROUNDING
    return limits.assign(in_window=in_window, unphysical=limits[observable] + leeway < 0)


def _line(rows: pd.DataFrame, observable: str, exponent: float) -> list[float]:
    """Return the limit and the slope, each followed by its error, and chi-square.

    The weights assume that an instance's variance falls like 1/N. Measured variances would be
    noisy weights, correlated with the means, and 0 where w = 0; they give only the errors.
    """
    if len(rows) < 2:
        return [np.nan] * 5
    sizes = rows["n_features"].to_numpy(float)
    means, stderrs = rows[observable].to_numpy(), rows[f"{observable}_stderr"].to_numpy()
    design = np.column_stack([np.ones_like(sizes), (sizes / sizes.min()) ** -exponent])
    weights = np.sqrt(sizes * rows["n_instances"].to_numpy())
    estimator = np.linalg.pinv(weights[:, np.newaxis] * design) * weights
    units = np.array([1.0, sizes.min() ** exponent])
    values = units * (estimator @ means)
    errors = units * np.linalg.norm(estimator * stderrs, axis=1)
    # These combinations of the means vanish on any line.
    contrasts = np.linalg.svd(design)[0][:, 2:].T
    misfit, spread = contrasts @ means, contrasts * stderrs
    chi_square = misfit @ np.linalg.pinv(spread @ spread.T) @ misfit
    return [values[0], errors[0], values[1], errors[1], float(chi_square)]
