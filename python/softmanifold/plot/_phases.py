"""The phase diagram of the optimal c."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm

from softmanifold._base import _canvas, _checks
from softmanifold._base._checks import Floats
from softmanifold.studies._sweep_plot import AXIS_LABELS
from softmanifold.theory import PhaseDiagram

_LABELS = {"c": "optimal c", "error": "error at the optimal c"}


def phase_diagram(result: PhaseDiagram, ax: Axes | None = None, *, color: str = "c") -> Axes:
    """Draw the optimal c over load and noise, with the two capacities as lines.

    Places where c is infinite, and those where it does not matter, have colours of their own.

    Parameters
    ----------
    result : PhaseDiagram
    ax : matplotlib.axes.Axes, optional
    color : {"c", "error"}
        What the colours show.
    """
    _canvas.expect(result, PhaseDiagram, "theory.phase_diagram")
    label = _LABELS[_checks.choice("color", color, list(_LABELS))]
    ax = _canvas.axes(ax)
    alpha, columns = np.unique(result.alpha, return_index=True)
    sigma, rows = np.unique(result.sigma, return_index=True)
    shown = getattr(result, color)[np.ix_(columns, rows)].T
    x, y = _edges(alpha, _canvas.set_scale(ax, alpha)), _edges(sigma, _canvas.is_logarithmic(sigma))
    ax.set_yscale("log" if _canvas.is_logarithmic(sigma) else "linear")

    if np.isfinite(shown).any():
        norm = LogNorm() if color == "c" else None
        mesh = ax.pcolormesh(x, y, np.ma.masked_invalid(shown), norm=norm, cmap="viridis")
        ax.figure.colorbar(mesh, ax=ax, label=label)
    for phase, shade, name in [
        (np.isinf(shown), "#F4B6C2", "c = ∞"),
        (np.isnan(shown), "#D9D9D9", "c does not matter"),
    ]:
        if phase.any():
            ax.pcolormesh(x, y, np.ma.masked_equal(1.0 * phase, 0), cmap=ListedColormap([shade]))
            ax.fill([], [], color=shade, label=name)
    for load, line, name in [
        (result.hard_capacity, ":", "hard capacity"),
        (result.soft_capacity, "--", "soft capacity"),
    ]:
        if x[0] <= load <= x[-1]:
            ax.axvline(load, color="black", linestyle=line, linewidth=1, label=name)
    ax.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    _canvas.finish(ax, AXIS_LABELS["alpha"], AXIS_LABELS["sigma"])
    if ax.get_legend():
        # The colours leave no room inside.
        ax.legend(
            frameon=False, fontsize="small", ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1)
        )
    return ax


def _edges(values: Floats, logarithmic: bool) -> Floats:
    """Return the borders of cells around sorted values, halfway between them as they are drawn."""
    places = np.log(values) if logarithmic else values
    gaps = np.diff(places) if len(places) > 1 else np.array([abs(places[0]) or 1.0])
    edges = np.concatenate(
        [places[:1] - gaps[0] / 2, places + np.append(gaps, gaps[-1])[: len(places)] / 2]
    )
    return np.asarray(np.exp(edges) if logarithmic else np.maximum(edges, 0))
