"""The plot of intervals over the data."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from softmanifold._base import _canvas, _checks
from softmanifold.analysis._intervals import COMPARED, LEVEL, Intervals
from softmanifold.analysis._labels import name_ticks

_MARKERS = "os^Dv<>"


def comparison(result: Intervals, ax: Axes | None = None, *, y: str | None = None) -> Axes:
    """Plot one measure of each set, with its interval, its shuffled null and its recordings.

    A recording has the same marker and place beside every set, hollow for its shuffles. With one
    recording, a grey band holds 95% of the shuffles. Lines join only ordered sets.

    Parameters
    ----------
    result : Comparison
        Or the `intervals` of an analysis.
    ax : Axes, optional
    y : str, optional
        One of ``result.measures``; by default the first.
    """
    _canvas.expect(result, Intervals, "compare")
    y = result.measures[0] if y is None else _checks.choice("y", y, result.measures)
    ax, count = _canvas.axes(ax), len(result.names)
    rows = np.array([row[2:8] for row in result._table if row.measure == y])
    value, low, high, null, null_low, null_high = np.where(np.isfinite(rows), rows, np.nan).T
    points = np.reshape([row[3:] for row in result._recordings if row.measure == y], (-1, count, 2))
    x, line, paired = np.arange(count), "-" if result.ordered else "none", len(points)
    if np.isfinite(null).any():
        ax.hlines(null, x - 0.35, x + 0.35, color="0.5", linewidth=1, label="shuffled labels")
        ax.use_sticky_edges = False
        if paired == 1:
            ax.bar(x, null_high - null_low, 0.7, null_low, color="0.88", zorder=0)
    if paired > 1:
        shifts = np.linspace(0.1, 0.3, paired) * (not result.ordered)
        for index, (own, color) in enumerate(zip(points, _canvas.colors(paired), strict=True)):
            label = f"recording {index + 1}" if paired <= len(_MARKERS) else ""
            style: dict[str, Any] = {"marker": _MARKERS[index % len(_MARKERS)], "markersize": 4}
            at = x + shifts[index]
            ax.plot(at, own[:, 0], linestyle=line, linewidth=0.6, color=color, label=label, **style)
            ax.plot(at, own[:, 1], linestyle="none", color="0.6", fillstyle="none", **style)
    style = {"color": "black", "linestyle": line, "markersize": 5, "capsize": min(4, 60 / count)}
    label = f"{LEVEL:.0%} interval over {result.over.replace('neurons', 'neurons and trials')}"
    _canvas.measured(ax, x, value, np.abs([value - low, high - value]), label=label, **style)
    name_ticks(ax, result.names)
    ax.set_xlim(-0.6, count - 0.4)
    _canvas.finish(ax, "", COMPARED[y].label)
    # Above the axes, the legend covers no data.
    ax.legend(frameon=False, fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax
