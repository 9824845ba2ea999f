"""Plots of the fits to sweeps."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from softmanifold._base import _canvas
from softmanifold._base._text import literal
from softmanifold.studies import Collapse, Extrapolation, SphereFit
from softmanifold.studies._grid import without_copies
from softmanifold.studies._observables import OBSERVABLES, described
from softmanifold.studies._plan import THEORY_AXES
from softmanifold.studies._sweep_plot import AXIS_LABELS, add_key, horizontal, series, theory_curve


def collapse(result: Collapse, ax: Axes | None = None) -> Axes:
    """Draw a `Collapse`: the rescaled means of every size, and the one curve fitted to them."""
    _canvas.expect(result, Collapse, "collapse")
    ax = _canvas.axes(ax)
    for rows, style in series(result.table, "x", ["n_features"]):
        _canvas.measured(ax, rows["x"], rows["y"], rows["y_stderr"], **style)
    x = np.linspace(result.table["x"].min(), result.table["x"].max(), 400)
    ax.plot(x, result.curve(x), color="gray", zorder=1, label="fit")
    ax.set_title(
        rf"$\alpha_c$ = {result.alpha_c:.5g} ± {result.alpha_c_stderr:.2g}"
        f"\nexponent = {result.exponent:.3f} ± {result.exponent_stderr:.2g},  "
        f"β = {result.beta:.2f} ± {result.beta_stderr:.2g}",
        fontsize="medium",
    )
    return _canvas.finish(
        ax,
        rf"$N^{{{result.exponent:.2f}}}\,(1 - \alpha/\alpha_c)$",
        f"$N^{{{result.beta * result.exponent:.2f}}}$ × {literal(result.observable)}",
    )


def extrapolation(result: Extrapolation, ax: Axes | None = None) -> Axes:
    """Draw the means against 1/N, with the fitted lines, their limits, and the theory's values."""
    _canvas.expect(result, Extrapolation, "extrapolate")
    ax, y = _canvas.axes(ax), result.observable
    summary = result.sweep._distinct(y)
    for rows, style in series(summary, "n_features"):
        line = result.table.merge(rows.iloc[:1][THEORY_AXES]).iloc[0]
        x = rows["n_features"].to_numpy(float) ** -result.exponent
        ends, color = np.array([0, x.max()]), style["color"]
        _canvas.measured(ax, x, rows[y], rows[f"{y}_stderr"], **style)
        ax.plot(ends, line[y] + line["slope"] * ends, color=color)
        _canvas.measured(ax, [0], [line[y]], [line[f"{y}_stderr"]], color=color, fmt="s", capsize=3)
        ax.plot(ends, [line[f"{y}_theory"]] * 2, color=color, linestyle=":")
    add_key(ax, "simulation", "fit")
    ax.plot([], [], ":", color="gray", label="theory")
    ax.locator_params(axis="x", nbins=5)
    power = "" if result.exponent == 1 else f"$^{{{result.exponent:g}}}$"
    return _canvas.finish(ax, f"1/N{power}", described(y).label)


def sphere_fit(result: SphereFit, ax: Axes | None = None, *, residuals: bool = False) -> Axes:
    """Draw the measurements as dots and the fitted sphere's theory as lines.

    Parameters
    ----------
    result : SphereFit
    ax : matplotlib.axes.Axes, optional
    residuals : bool
        Whether to draw the measurements less the fit instead.
    """
    _canvas.expect(result, SphereFit, "fit_sphere")
    ax, y = _canvas.axes(ax), result.observable
    x = horizontal(result.table, y, None, result.table.columns)
    table = result.table if x == "sigma" else without_copies(result.table, y)
    table = table[table[x] < np.inf].assign(slack="manifold", penalty="l2")
    logarithmic = _canvas.set_scale(ax, table[x], x == "c")
    for rows, style in series(table, x):
        heights = rows["residual" if residuals else y]
        _canvas.measured(ax, rows[x], heights, rows[f"{y}_stderr"], **style)
        if not residuals:
            ax.plot(*theory_curve(result.sphere, rows, x, y, logarithmic), color=style["color"])
    if residuals:
        ax.axhline(0, color="gray", linewidth=1)
    ax.set_title(
        f"R = {result.radius:.3g} ± {result.radius_stderr:.2g},  "
        f"D = {result.dimension:.3g} ± {result.dimension_stderr:.2g}",
        fontsize="medium",
    )
    return _canvas.finish(
        ax, AXIS_LABELS[x], f"{y} less the fit" if residuals else OBSERVABLES[y].label
    )
