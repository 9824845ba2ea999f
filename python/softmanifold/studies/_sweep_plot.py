"""The plot of a sweep, and the parts that the other plots of studies share."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from softmanifold import theory
from softmanifold._base import _canvas, _checks
from softmanifold._base._checks import Floats
from softmanifold._base._text import literal
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.studies import _ensembles, _observables
from softmanifold.studies._grid import SweepRecord, varied_axes
from softmanifold.studies._observables import OBSERVABLES, described

_SYMBOLS = {"alpha": "α", "c": "c", "sigma": "σ", "n_features": "N", "positive_fraction": "f"}
AXIS_LABELS = {
    "alpha": "load α = P/N",
    "c": "slack penalty c",
    "sigma": "noise σ",
    "n_features": "features N",
}
# A curve starts with this many points. Its pieces are then halved, up to so many times, until each
# is straight to this share of the curve's height.
_FIRST_POINTS, _HALVINGS, _STRAIGHT = 9, 7, 0.004
_JUST_BELOW = 0.999
# The markers and lines that tell apart the series of one colour.
_PATTERNS = (("o", "-"), ("s", "--"), ("^", ":"))


def sweep(
    result: SweepRecord | Mapping[str, SweepRecord],
    ax: Axes | None = None,
    *,
    y: str = "q",
    x: str | None = None,
) -> Axes:
    """Draw a sweep's means and standard errors as dots, and the theory as lines.

    Parameters
    ----------
    result : Sweep, or a mapping from names to the sweeps to compare
    ax : matplotlib.axes.Axes, optional
    y : str
        An observable. "norm" and "k" against α are Fig 6 of Cohen & Sompolinsky (2022).
    x : {"alpha", "c", "sigma", "n_features"}, optional
        By default the one with the most values. Every other axis that varies gives a series, and
        along c the value infinity is left out.
    """
    results: Any = result if isinstance(result, Mapping) and result else {"": result}
    for each in results.values():
        _canvas.expect(each, SweepRecord, "sweep")
        each._observable("y", y)
    # The names tell the sweeps apart, and a c that a rule chose follows the other axes.
    axes = {
        name
        for each in results.values()
        for name in varied_axes(each.summary)
        if name != "c" or each._c_is_axis
    }
    x = horizontal(pd.concat([each.summary for each in results.values()]), y, x, axes)
    summary = pd.concat(
        (each.summary if x == "sigma" else each._distinct(y)).assign(sweep=name)
        for name, each in results.items()
    )
    summary = summary[summary[x] < np.inf]
    ax = _canvas.axes(ax)
    logarithmic = _canvas.set_scale(ax, summary[x], x == "c")
    names = [name for name in varied_axes(summary) if name in axes and name != x]
    if len(results) > 1:
        names.append("sweep")
    for rows, style, line in _patterned_series(ax, summary, x, y, names):
        _canvas.measured(ax, rows[x], rows[y], rows[f"{y}_stderr"], **style)
        if rows[f"{y}_theory"].notna().any():
            source = results[rows["sweep"].iloc[0]]
            shape = source.shapes[rows["shape"].iloc[0]]
            curve = theory_curve(shape, rows, x, y, logarithmic, source._c_is_axis)
            ax.plot(*curve, line, color=style["color"])
    if np.isinf(summary["c"]).any() and y in ("q", "norm") and summary[y].max() > 0:
        # The theory diverges at the hard capacity.
        ax.set_ylim(np.array([-0.05, 1.5]) * summary[y].max())
    if summary[f"{y}_theory"].notna().any():
        add_key(ax, "simulation", "theory")
    return _canvas.finish(ax, AXIS_LABELS[x], described(y).label)


def horizontal(table: pd.DataFrame, y: str, x: str | None, axes: Collection[str]) -> str:
    """Return `x`, or by default the axis with the most values among those that affect `y`."""
    if x is not None:
        return _checks.choice("x", x, list(AXIS_LABELS))
    is_noisy = described(y).is_noisy
    options = [name for name in AXIS_LABELS if name in axes and (name != "sigma" or is_noisy)]
    return max(options, key=lambda name: table[name].nunique(), default="alpha")


def _patterned_series(
    ax: Axes, table: pd.DataFrame, x: str, y: str, names: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, dict[str, Any], str]]:
    """Yield each series with its dots' style and its line's.

    Where several axes vary, a short one takes patterns, so that a colour keeps one meaning.
    """
    short = [name for name in names if table[name].nunique() <= len(_PATTERNS)]
    if len(names) < 2 or not short:
        yield from ((rows, style, "-") for rows, style in series(table, x, names))
        return
    key = "sweep" if "sweep" in short else min(reversed(short), key=lambda n: table[n].nunique())
    patterns = dict(zip(table[key].unique(), _PATTERNS, strict=False))
    for value, (marker, line) in patterns.items():
        has_theory = table.loc[table[key] == value, f"{y}_theory"].notna().any()
        face, label = "black" if line == "-" else "white", _series_label([key], [value])
        pattern = marker + (line if has_theory else "")
        ax.plot([], [], pattern, color="black", markersize=4, mfc=face, linewidth=1, label=label)
    for rows, style in series(table, x, [name for name in names if name != key]):
        for value, (marker, line) in patterns.items():
            if len(part := rows[rows[key] == value]):
                hollow = {} if line == "-" else {"markerfacecolor": "white"}
                yield part, {**style, **hollow, "fmt": marker}, line
                style["label"] = None


def series(
    table: pd.DataFrame, x: str, names: Sequence[str] | None = None
) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Yield the rows of each series in order of `x`, with its colour and label."""
    names = [name for name in (varied_axes(table) if names is None else names) if name != x]
    groups = list(table.groupby(names, sort=False)) if names else [((), table)]
    for (values, rows), color in zip(groups, _canvas.colors(len(groups)), strict=True):
        yield rows.sort_values(x), {"color": color, "label": _series_label(names, values)}


def _series_label(names: Sequence[str], values: Sequence[Any]) -> str:
    parts = []
    for name, value in zip(names, values, strict=True):
        if name in _SYMBOLS:
            parts.append(f"{_SYMBOLS[name]} = {value:g}".replace("inf", "∞"))
        elif name == "fit_intercept":
            parts.append("intercept" if value else "no intercept")
        else:
            parts.append(literal(value) if name in ("shape", "sweep") else f"{value} {name}")
    return ", ".join(parts)


def theory_curve(
    shape: _ensembles.Population,
    rows: pd.DataFrame,
    x: str,
    y: str,
    logarithmic: bool,
    c_is_axis: bool = True,
) -> tuple[Floats, Floats]:
    """Return a smooth curve where the theory is cheap, and else the tabulated points."""
    known, first = _ensembles.theory_shape(shape), rows.iloc[0].to_dict()
    assert known is not None

    def heights(grid: Floats, row: Mapping[Any, Any] = first) -> Floats:
        at = {**row, x: grid}
        # A point of the curve may fall on a capacity; what is tabulated has had its warning.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            state = _observables.predict(known, at)
        assert state is not None
        return np.broadcast_to(OBSERVABLES[y].predicted(state, at["sigma"]), grid.shape)

    if c_is_axis and all(
        member._ball_radius() is not None and (first["slack"] != "point" or not member.dim)
        for member in _ensembles.as_mixture(known).shapes
    ):
        return _traced(heights, rows[x].min(), rows[x].max(), logarithmic)
    places, values = rows[x].to_numpy(), rows[f"{y}_theory"].to_numpy()
    n_below = int((rows["q_theory"] > 0).sum())
    if x == "alpha" and 0 < n_below < len(rows):
        # Errors jump at the soft capacity, so both of its sides are added.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            soft = theory.capacity(known, **_observables.formulation(first)).soft
        sides = np.clip([_JUST_BELOW * soft, soft], *places[n_below - 1 : n_below + 1])
        limits = heights(sides[:1], rows.iloc[n_below - 1].to_dict())[0], values[n_below]
        return np.insert(places, n_below, sides), np.insert(values, n_below, limits)
    return places, values


def _traced(
    heights: Callable[[Floats], Floats], first: float, last: float, logarithmic: bool
) -> tuple[Floats, Floats]:
    """Sample a curve most finely where it bends, as it does at the capacities."""
    x = (np.geomspace if logarithmic else np.linspace)(first, last, _FIRST_POINTS)
    y = heights(x)
    # Not the largest value, which may be next to a divergence.
    height = np.sort(np.abs(y))[-2]
    pieces = np.arange(len(x) - 1)
    for halving in range(_HALVINGS):
        left, right = x[pieces], x[pieces + 1]
        middle = np.sqrt(left * right) if logarithmic else (left + right) / 2
        found, chord = heights(middle), (y[pieces] + y[pieces + 1]) / 2
        # The first test would pass a piece whose middle is a point of inflection.
        straight = np.isclose(found, chord, 0, _STRAIGHT * height) & (halving > 0)
        x, y = np.insert(x, pieces + 1, middle), np.insert(y, pieces + 1, found)
        bent = (pieces + np.arange(len(pieces)))[~straight]
        pieces = np.sort(np.concatenate([bent, bent + 1]))
        if not len(pieces):
            break
    return x, y


def add_key(ax: Axes, dots: str, line: str) -> None:
    """Say in the legend what dots and lines stand for."""
    ax.plot([], [], "o", markersize=4, color="gray", label=dots)
    ax.plot([], [], color="gray", label=line)
