"""Heat maps of pairs of manifolds."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from softmanifold._base import _canvas, _checks
from softmanifold.analysis._few_shot import FewShot
from softmanifold.analysis._labels import name_ticks
from softmanifold.analysis._pairs import Pairs
from softmanifold.analysis._pairwise import Pairwise

_MOST_WITH_NUMBERS = 10
# Pairs are confusable where these are low, and where any other matrix is high.
_HELPFUL = ("capacity", "distance", "snr", "signal", "bias")


def pairwise(result: Pairwise, ax: Axes | None = None, *, y: str = "capacity") -> Axes:
    """Plot a heat map of the pairs of manifolds, in which the confusable ones are dark.

    Parameters
    ----------
    result : Pairwise
    ax : Axes, optional
    y : str
        The matrix to show, such as "capacity" or "axis_alignment".
    """
    _canvas.expect(result, Pairwise, "pairwise")
    return _canvas.finish(_heat_map(result, ax, y), "manifold", "manifold")


def few_shot(result: FewShot, ax: Axes | None = None, *, y: str = "error") -> Axes:
    """Plot a heat map of the few-shot errors, in which the high ones are dark.

    Parameters
    ----------
    result : FewShot
    ax : Axes, optional
    y : str
        The matrix to show, such as "error" or "signal".
    """
    _canvas.expect(result, FewShot, "few_shot")
    ax = _heat_map(result, ax, y, f"{result.shots}-shot ")
    return _canvas.finish(ax, "taken for this manifold", "a sample of this manifold")


def _heat_map(result: Pairs, ax: Axes | None, y: str, prefix: str = "") -> Axes:
    matrices = result._matrices()
    matrix = np.ma.masked_invalid(matrices[_checks.choice("y", y, list(matrices))])
    ax = _canvas.axes(ax)
    colors = colormaps["viridis" if y in _HELPFUL else "viridis_r"].with_extremes(bad="0.92")
    # With square cells, the layout pushes long names off the figure.
    image = ax.imshow(matrix, cmap=colors, interpolation="nearest", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=prefix + y.replace("_", " ").replace("center", "centre"))
    name_ticks(ax, result.names.tolist(), both=True)
    if len(matrix) <= _MOST_WITH_NUMBERS:
        for row, column in np.argwhere(np.isfinite(matrices[y])):
            value = matrices[y][row, column]
            color = "black" if colors(image.norm(value))[1] > 0.6 else "white"
            text = f"{value:.2f}" if abs(value) < 10 else f"{value:.3g}"
            size = min(9, 55 / len(matrix))
            ax.text(column, row, text, color=color, ha="center", va="center", fontsize=size)
    return ax
