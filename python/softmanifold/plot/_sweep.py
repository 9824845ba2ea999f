"""Plots of sweeps, and of the fits to them."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.plot import _canvas
from softmanifold.shapes import Point, Sphere
from softmanifold.studies import Extrapolation, SphereFit, Sweep, _ensembles, _observables
from softmanifold.studies._sweep import varied_axes, without_copies

_NUMERIC_AXES = ("alpha", "c", "sigma", "n_features")
_SYMBOLS = {"alpha": "α", "c": "c", "sigma": "σ", "n_features": "N"}
_LABELS = {
    "alpha": "load α = P/N",
    "c": "slack penalty c",
    "sigma": "noise σ",
    "n_features": "features N",
    "q": "q = ‖w‖²/N",
    "norm": "norm of the weights, √q",
    "k": "order parameter k",
    "error": "sample error",
    "manifold_error": "manifold error",
    "mean_slack": "mean slack",
    "mean_square_slack": "mean square slack",
    "support": "share of supporting manifolds",
    "radius": "anchor radius $R_M$",
    "dimension": "anchor dimension $D_M$",
    "trivial": "probability of w = 0",
}
# A curve starts with this many points. Its pieces are then halved, up to so many times, until each
# is straight to this share of the curve's height.
_FIRST_POINTS, _HALVINGS, _STRAIGHT = 9, 7, 0.004
# The markers and lines that tell apart the series of one colour.
_PATTERNS = (("o", "-"), ("s", "--"), ("^", ":"))


def sweep(
    result: Sweep | Mapping[str, Sweep],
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

    Returns
    -------
    matplotlib.axes.Axes
    """
    results: Any = result if isinstance(result, Mapping) and result else {"": result}
    for each in results.values():
        _canvas.expect(each, Sweep, "sweep")
    _checks.choice("y", y, _observables.OBSERVABLES)
    return _sweeps(results, ax, x, y)


def _sweeps(results: Mapping[str, Sweep], ax: Axes | None, x: str | None, y: str) -> Axes:
    # The names tell the sweeps apart, and a c that a rule chose follows the other axes.
    axes = {
        name
        for each in results.values()
        for name in varied_axes(each.summary)
        if name != "c" or each._c_is_axis
    }
    x = _horizontal(pd.concat([each.summary for each in results.values()]), y, x, axes)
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
            shape = source.shapes[rows["shape"].iloc[0]] if source._c_is_axis else None
            ax.plot(*_theory_curve(shape, rows, x, y, logarithmic), line, color=style["color"])
    if np.isinf(summary["c"]).any() and y in ("q", "norm") and summary[y].max() > 0:
        # The theory diverges at the hard capacity.
        ax.set_ylim(np.array([-0.05, 1.5]) * summary[y].max())
    if summary[f"{y}_theory"].notna().any():
        _add_key(ax, "simulation", "theory")
    return _canvas.finish(ax, _LABELS[x], _LABELS[y])


def extrapolation(result: Extrapolation, ax: Axes | None = None) -> Axes:
    """Draw the means against 1/N, with the fitted lines, their limits, and the theory's values.

    Parameters
    ----------
    result : Extrapolation
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.expect(result, Extrapolation, "extrapolate")
    ax, y = _canvas.axes(ax), result.observable
    summary = result.sweep._distinct(y)
    for rows, style in _series(summary, "n_features"):
        line = result.table.merge(rows.iloc[:1][[*varied_axes(result.table), "shape"]]).iloc[0]
        x = rows["n_features"].to_numpy(float) ** -result.exponent
        ends, color = np.array([0, x.max()]), style["color"]
        _canvas.measured(ax, x, rows[y], rows[f"{y}_stderr"], **style)
        ax.plot(ends, line[y] + line["slope"] * ends, color=color)
        _canvas.measured(ax, [0], [line[y]], [line[f"{y}_stderr"]], color=color, fmt="s", capsize=3)
        ax.plot(ends, [line[f"{y}_theory"]] * 2, color=color, linestyle=":")
    _add_key(ax, "simulation", "fit")
    ax.plot([], [], ":", color="gray", label="theory")
    ax.locator_params(axis="x", nbins=5)
    power = "" if result.exponent == 1 else f"$^{{{result.exponent:g}}}$"
    return _canvas.finish(ax, f"1/N{power}", _LABELS[y])


def sphere_fit(result: SphereFit, ax: Axes | None = None, *, residuals: bool = False) -> Axes:
    """Draw the measurements as dots and the fitted sphere's theory as lines.

    Parameters
    ----------
    result : SphereFit
    ax : matplotlib.axes.Axes, optional
    residuals : bool
        Whether to draw the measurements less the fit instead.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.expect(result, SphereFit, "fit_sphere")
    ax, y = _canvas.axes(ax), result.observable
    x = _horizontal(result.table, y, None, result.table.columns)
    table = result.table if x == "sigma" else without_copies(result.table, y)
    table = table[table[x] < np.inf].assign(slack="manifold", penalty="l2")
    logarithmic = _canvas.set_scale(ax, table[x], x == "c")
    for rows, style in _series(table, x):
        heights = rows["residual" if residuals else y]
        _canvas.measured(ax, rows[x], heights, rows[f"{y}_stderr"], **style)
        if not residuals:
            ax.plot(*_theory_curve(result.sphere, rows, x, y, logarithmic), color=style["color"])
    if residuals:
        ax.axhline(0, color="gray", linewidth=1)
    ax.set_title(
        f"R = {result.radius:.3g} ± {result.radius_stderr:.2g},  "
        f"D = {result.dimension:.3g} ± {result.dimension_stderr:.2g}",
        fontsize="medium",
    )
    return _canvas.finish(ax, _LABELS[x], f"{y} less the fit" if residuals else _LABELS[y])


def _horizontal(table: pd.DataFrame, y: str, x: str | None, axes: Collection[str]) -> str:
    if x is not None:
        return _checks.choice("x", x, _NUMERIC_AXES)
    options = [name for name in _NUMERIC_AXES if name in axes and (name != "sigma" or y == "error")]
    return max(options, key=lambda name: table[name].nunique(), default="alpha")


def _patterned_series(
    ax: Axes, table: pd.DataFrame, x: str, y: str, names: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, dict[str, Any], str]]:
    """Yield each series with its dots' style and its line's.

    Where several axes vary, a short one takes patterns, so that a colour keeps one meaning.
    """
    short = [name for name in names if table[name].nunique() <= len(_PATTERNS)]
    if len(names) < 2 or not short:
        yield from ((rows, style, "-") for rows, style in _series(table, x, names))
        return
    key = "sweep" if "sweep" in short else min(reversed(short), key=lambda n: table[n].nunique())
    patterns = dict(zip(table[key].unique(), _PATTERNS, strict=False))
    for value, (marker, line) in patterns.items():
        has_theory = table.loc[table[key] == value, f"{y}_theory"].notna().any()
        ax.plot(
            [],
            [],
            marker + (line if has_theory else ""),
            color="black",
            markersize=4,
            markerfacecolor="black" if line == "-" else "white",
            linewidth=1,
            label=_series_label([key], [value]),
        )
    for rows, style in _series(table, x, [name for name in names if name != key]):
        for value, (marker, line) in patterns.items():
            if len(part := rows[rows[key] == value]):
                hollow = {} if line == "-" else {"markerfacecolor": "white"}
                yield part, {**style, **hollow, "fmt": marker}, line
                style["label"] = None


def _series(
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
        else:
            parts.append(str(value) if name in ("shape", "sweep") else f"{value} {name}")
    return ", ".join(parts)


def _theory_curve(
    shape: _ensembles.Population | None, rows: pd.DataFrame, x: str, y: str, logarithmic: bool
) -> tuple[Floats, Floats]:
    """Return a smooth curve where the shape is given and cheap, and else the tabulated points."""
    if shape is None or not all(
        isinstance(member, Point | Sphere) for member in _ensembles.as_mixture(shape).shapes
    ):
        return rows[x].to_numpy(), rows[f"{y}_theory"].to_numpy()

    def heights(grid: Floats) -> Floats:
        at: dict[Any, Any] = rows.iloc[0].to_dict() | {x: grid}
        # A point of the curve may fall on a capacity; what is tabulated has had its warning.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            state = _observables.predict(shape, at["slack"], at["penalty"], at["alpha"], at["c"])
        assert state is not None
        return np.broadcast_to(_observables.predicted(state, y, at["sigma"]), grid.shape)

    return _traced(heights, rows[x].min(), rows[x].max(), logarithmic)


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


def _add_key(ax: Axes, dots: str, line: str) -> None:
    ax.plot([], [], "o", markersize=4, color="gray", label=dots)
    ax.plot([], [], color="gray", label=line)
