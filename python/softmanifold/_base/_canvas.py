"""What all plots share: their axes, their colours, and measurements beside a theory."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import ArrayLike

from softmanifold._base import _atomic

_SUFFIXES = (".png", ".pdf", ".svg")
# Okabe and Ito's colours, which stay distinct to colour-blind readers.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
PANEL_INCHES = (5.2, 3.9)
# A logarithmic axis that spans less than this factor needs labels between the powers of ten.
_FEW_DECADES = 99


def axes(ax: Axes | None) -> Axes:
    """Return the user's axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=PANEL_INCHES, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise ValueError(f"ax must be one Matplotlib Axes or None, got {type(ax).__name__}")
    return ax


def expect(result: object, kind: type, maker: str) -> None:
    """Refuse anything but what the function named `maker` returns."""
    if not isinstance(result, kind):
        raise ValueError(f"result must be what {maker} returns, got {type(result).__name__}")


def colors(count: int) -> list[Any]:
    """Return a distinct colour for each of `count` series."""
    if count <= len(_COLORS):
        return list(_COLORS[:count])
    return list(colormaps["viridis"](np.linspace(0, 0.9, count)))


def is_logarithmic(x: ArrayLike, preferred: bool = False) -> bool:
    """Return whether a logarithmic axis spreads the values more evenly, or is preferred and can."""
    values = np.unique(np.asarray(x, dtype=float))
    if len(values) < 2 or values[0] <= 0:
        return False
    widest, widest_log = (np.diff(v).max() / np.ptp(v) for v in (values, np.log(values)))
    return preferred or bool(values[-1] > 10 * values[0] and widest_log < widest)


def set_scale(ax: Axes, x: ArrayLike, prefer_logarithmic: bool = False) -> bool:
    """Make the x axis logarithmic if `is_logarithmic`, and say if it did."""
    values = np.unique(np.asarray(x, dtype=float))
    logarithmic = is_logarithmic(values, prefer_logarithmic)
    ax.set_xscale("log" if logarithmic else "linear")
    if logarithmic and 5 * values[0] <= values[-1] < _FEW_DECADES * values[0]:
        # Matplotlib's own labels for such a range overlap.
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    return logarithmic


def measured(ax: Axes, x: ArrayLike, mean: ArrayLike, stderr: ArrayLike, **style: Any) -> None:
    """Draw measurements as dots, with bars of one standard error. A theory is a plain line."""
    style = {"fmt": "o", "markersize": 4, "elinewidth": 1, "zorder": 3, **style}
    ax.errorbar(x, mean, np.nan_to_num(np.asarray(stderr, dtype=float)), **style)


def finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    """Label the axes, and add a legend if anything has a label."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize="small")
    return ax


def panels(count: int) -> tuple[Figure, list[Axes]]:
    """Return a figure for a file, which needs no display, and its row of axes."""
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * count, height), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False).flat)


def image_format(name: str, path: str | os.PathLike[str]) -> str:
    """Return the format that the suffix of a figure's file names."""
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise ValueError(f"{name} must end in {', '.join(_SUFFIXES)}; got {os.fspath(path)!r}")
    return suffix[1:]


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Replace the file with the figure."""
    image = io.BytesIO()
    figure.savefig(image, format=image_format("path", path), dpi=150)
    _atomic.write_bytes(path, image.getvalue())
