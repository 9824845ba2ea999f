"""Support vectors, risks and gradient descent in the overparameterized regime."""

from __future__ import annotations

import math
from typing import Any

from matplotlib.axes import Axes

from softmanifold._base import _canvas, _checks
from softmanifold.overparameterized import Descent, Sweep
from softmanifold.overparameterized._observables import OBSERVABLES

_AXIS_LABELS = {
    "n": "samples $n$",
    "d": "features $d$",
    "spikes": "spikes $s$",
    "ratio": "eigenvalue ratio $R$",
    "exponent": "power-law exponent",
    "label_noise": r"label noise $\nu$",
    "c": "price of slack $c$",
    "d_2": "effective dimension $d_2$",
    "d_inf": r"effective dimension $d_\infty$",
}
_SPECTRUM_PARAMETERS = ("ratio", "exponent", "spikes", "d")
_MARKERS = "os^"
_LINES = ("-", "--", ":")


def support_vectors(result: Sweep, ax: Axes | None = None, *, x: str | None = None) -> Axes:
    """Plot the fraction of support vectors, and how often it is 1. Lines are predictions.

    Parameters
    ----------
    result : softmanifold.overparameterized.Sweep
    ax : matplotlib.axes.Axes, optional
    x : str, optional
        A parameter of the sweep, "d_2" or "d_inf"; by default the one with the most values.
    """
    return _curves(result, ax, x, ["support_fraction", "proliferated"], "fraction or probability")


def risks(result: Sweep, ax: Axes | None = None, *, x: str | None = None) -> Axes:
    """Plot the risks of regression and of classification. Lines are predictions.

    Parameters
    ----------
    result, ax, x
        As for `support_vectors`.
    """
    columns = ["real_regression", "binary_classification", "svm_classification"]
    return _curves(result, ax, x, columns, "risk")


def descent(result: Descent, ax: Axes | None = None) -> Axes:
    """Plot the angles from gradient descent's iterates to the interpolator and to the SVM.

    Parameters
    ----------
    result : softmanifold.overparameterized.Descent
        Each loss has its own colour, so both can share the axes.
    ax : matplotlib.axes.Axes, optional
    """
    _canvas.expect(result, Descent, "overparameterized.gradient_descent")
    ax = _canvas.axes(ax)
    color = _canvas.colors(2)[result.loss == "logistic"]
    # The solid line is pale and wide, to show under the dashes when the two coincide.
    styles: list[dict[str, Any]] = [{"linewidth": 4, "alpha": 0.35}, {"linestyle": "--"}]
    angles = {"interpolator": result.angle_to_interpolator, "SVM": result.angle_to_svm}
    for (target, angle), style in zip(angles.items(), styles, strict=True):
        ax.loglog(result.steps, angle, color=color, label=f"{result.loss} to {target}", **style)
    return _canvas.finish(ax, "gradient steps", "angle (radians)")


def _curves(result: Sweep, ax: Axes | None, x: str | None, columns: list[str], ylabel: str) -> Axes:
    _canvas.expect(result, Sweep, "overparameterized.sweep")
    sizes = result.summary[list(result.parameters)].nunique()
    if x is None:
        x = str(sizes.idxmax())
    _checks.choice("x", x, [*result.parameters, "d_2", "d_inf"])
    along = x
    if x not in result.parameters:
        along = str(sizes[[name for name in _SPECTRUM_PARAMETERS if name in sizes]].idxmax())
    others = [name for name in result.parameters if name != along and sizes[name] > 1]
    # An axis has no place for c = ∞.
    summary = result.summary[result.summary[x] < math.inf].sort_values(x)
    series = [rows for _, rows in summary.groupby(others)] if others else [summary]

    ax = _canvas.axes(ax)
    palette = _canvas.colors(len(series) if others else len(columns))
    for index, rows in enumerate(series):
        values = "".join(f", {name} = {rows[name].iloc[0]:g}" for name in others)
        for kind, column in enumerate(columns):
            if rows[column].isna().all():
                continue
            color, label = palette[index if others else kind], OBSERVABLES[column].label + values
            style = {"fmt": _MARKERS[kind], "color": color, "label": label}
            _canvas.measured(ax, rows[x], rows[column], rows[f"{column}_stderr"], **style)
            ax.plot(rows[x], rows[f"{column}_theory"], _LINES[kind], color=color)
    _canvas.set_scale(ax, summary[x])
    _canvas.finish(ax, _AXIS_LABELS[x], ylabel)
    if others:
        # So many entries would cover the curves.
        above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2}
        ax.legend(frameon=False, fontsize="x-small", **above)
    return ax
