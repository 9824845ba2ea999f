"""Plots of what `analyze` returns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from softmanifold._base import _canvas, _checks
from softmanifold._base._windows import courses
from softmanifold.analysis._labels import name_outliers, name_ticks, oddness
from softmanifold.analysis._record import CAPACITIES, JOINT_ONLY, QUANTITIES, AnalysisRecord
from softmanifold.analysis._time_course import time_course

_GRID = {"alpha": r"load $\alpha = P/N$", "c": "penalty $c$", "sigma": r"noise $\sigma$"}
_BOUND = ", upper bound"
_MOST_NAMES = 45
# Capacities that span more than this factor get a logarithmic axis.
_WIDE = 30


def layers(
    result: Mapping[Any, AnalysisRecord],
    ax: Axes | None = None,
    *,
    y: str = "hard",
    ordered: bool = False,
) -> Axes:
    """Plot one quantity for several layers or areas, joint and mean-field, beside any controls.

    Bars are one standard error of the draws alone.

    Parameters
    ----------
    result : mapping from names to Analysis
        As `analyze` returns it for a mapping. The names that `io.read_windows` gives, such as
        "0.1 to 0.2 s" or "V4, 0.1 to 0.2 s", are drawn against time.
    ax : Axes, optional
    y : str
        "hard", "soft", "radius" or "dimension"; of the joint geometry alone, "utility",
        "center_alignment", "axis_alignment" or "center_axis_alignment"; or "correlation" or
        "participation_ratio".
    ordered : bool
        Whether the sets form a series, such as a network's layers, to be joined by lines.
    """
    if not isinstance(result, Mapping) or not result:
        raise ValueError(f"result must map at least one name to an Analysis, got {result!r}")
    for analysis in result.values():
        _canvas.expect(analysis, AnalysisRecord, "analyze")
    _checks.choice("y", y, list(QUANTITIES))
    has_joint = any(analysis.joint for analysis in result.values())
    if y in JOINT_ONLY and not has_joint:
        raise ValueError(f"result has no {y}; call analyze without joint=False")
    ax = _canvas.axes(ax)
    series = [_series(analysis, y, has_joint) for analysis in result.values()]
    if times := courses(result):
        time_course(ax, times, dict(zip(result, series, strict=True)), QUANTITIES[y].label)
        return _finish(ax, ax.get_xlabel(), ax.get_ylabel())
    dot = "o-" if _checks.flag("ordered", ordered) else "o"
    kinds = list(dict.fromkeys(label.removesuffix(_BOUND) for label in series[0]))
    colors = dict(zip(kinds, _canvas.colors(len(kinds)), strict=True))
    lines = {label: np.array([each[label] for each in series]).T for label in series[0]}
    lines = {label: line for label, line in lines.items() if np.isfinite(line[0]).any()}
    for index, (label, (values, errors)) in enumerate(lines.items()):
        color = colors[label.removesuffix(_BOUND)]
        style = {"fmt": "v" if label.endswith(_BOUND) else dot, "linewidth": 1, "color": color}
        style |= {"markerfacecolor": "white" if "shuffled" in label else color, "label": label}
        # Dots that no line tells apart stand side by side.
        x = np.arange(len(values)) + 0.07 * (index - (len(lines) - 1) / 2) * (not ordered)
        _canvas.measured(ax, x, _finite(values), errors, **style)
    name_ticks(ax, result)
    ax.set_xlim(-0.5, len(result) - 0.5)
    _from_zero(ax)
    return _finish(ax, "", QUANTITIES[y].label)


def _series(analysis: AnalysisRecord, y: str, has_joint: bool) -> dict[str, tuple[float, float]]:
    """Return each line's value and standard error, which are NaN for a part not computed."""
    if values := QUANTITIES[y].values:
        return {label: (value, 0) for label, value in values(analysis).items()}
    joint = analysis.joint
    is_bound = getattr(joint, "soft_is_bound" if y == "soft" else "hard_is_bound", False)
    parts = {
        "joint": None if is_bound else joint,
        "mean field": analysis._holder(y),
        "mean field, shuffled" if has_joint else "shuffled labels": analysis.shuffled,
        "mean field, equal counts" if has_joint else "equal sample counts": analysis.subsampled,
        f"joint{_BOUND}": joint if is_bound and y in CAPACITIES else None,
    }
    found = {
        label: (getattr(part, y, np.nan), getattr(part, f"{y}_stderr", np.nan))
        for label, part in parts.items()
    }
    for label, control in {
        "shuffled": analysis.shuffled,
        "equal counts": analysis.subsampled,
    }.items():
        pair = tuple(getattr(control, f"joint_{y}{end}", np.nan) for end in ("", "_stderr"))
        is_bound = bool(control and control.joint_hard_is_bound)
        for end, is_shown in {"": not is_bound, _BOUND: is_bound}.items():
            found[f"joint, {label}{end}"] = (pair[0], pair[1]) if is_shown else (np.nan, np.nan)
    return found


def manifolds(result: AnalysisRecord, ax: Axes | None = None) -> Axes:
    """Plot each manifold's capacities in an `Analysis`, in rising order, and name the outliers.

    Those are the six farthest beyond three robust standard deviations from the median. Bars are one
    standard error of the draws alone, and lines are the overall capacities.
    """
    _canvas.expect(result, AnalysisRecord, "analyze")
    ax = _canvas.axes(ax)
    each = result.manifolds
    order = np.argsort(each.hard, kind="stable")
    for kind, color in zip(CAPACITIES, _canvas.colors(len(CAPACITIES)), strict=True):
        values, errors = getattr(each, kind)[order], getattr(each, f"{kind}_stderr")[order]
        if np.isfinite(values).any():
            _canvas.measured(
                ax, np.arange(len(order)), _finite(values), errors, color=color, label=kind
            )
            ax.axhline(getattr(result.capacity, kind), color=color, linewidth=1)
    if 0 < _WIDE * ax.dataLim.minposy < ax.dataLim.ymax:
        ax.set_yscale("log")
    else:
        _from_zero(ax)
    with np.errstate(divide="ignore", invalid="ignore"):
        odd = oddness(np.log(each.hard), each.hard_stderr / each.hard)
    name_outliers(ax, each.name, np.argsort(order).astype(float), each.hard, odd)
    if len(order) > _MOST_NAMES:
        return _finish(ax, "manifolds, in order of hard capacity", "capacity")
    name_ticks(ax, each.name[order].tolist())
    return _finish(ax, "manifold", "capacity")


def geometry(result: AnalysisRecord, ax: Axes | None = None) -> Axes:
    """Plot each manifold's radius against its dimension in an `Analysis`.

    Outliers are named, and bars drawn, as in `manifolds`.
    """
    _canvas.expect(result, AnalysisRecord, "analyze")
    ax = _canvas.axes(ax)
    each = result.manifolds
    radius = _finite(each.radius)
    style = {"fmt": "none", "ecolor": "0.6", "xerr": np.nan_to_num(each.dimension_stderr)}
    _canvas.measured(ax, each.dimension, radius, _finite(each.radius_stderr), **style)
    if np.ptp(each.n_samples):
        dots = ax.scatter(each.dimension, radius, s=18, c=each.n_samples, zorder=4)
        ax.figure.colorbar(dots, ax=ax, label="samples", ticks=MaxNLocator(integer=True))
    else:
        ax.scatter(each.dimension, radius, s=18, color=_canvas.colors(1)[0], zorder=4)
    odd = oddness(radius, each.radius_stderr), oddness(each.dimension, each.dimension_stderr)
    name_outliers(ax, each.name, each.dimension, radius, np.fmax(*odd))
    return _finish(ax, QUANTITIES["dimension"].label, QUANTITIES["radius"].label)


def sample_curve(result: AnalysisRecord, ax: Axes | None = None) -> Axes:
    """Plot the hard capacities against the number of samples, for ``analyze(curve=True)``."""
    _canvas.expect(result, AnalysisRecord, "analyze")
    if (curve := result.curve) is None:
        raise ValueError("result has no curve; call analyze with curve=True")
    ax = _canvas.axes(ax)
    for name, color in zip(("joint", "mean_field"), _canvas.colors(2), strict=True):
        values, errors = getattr(curve, name), getattr(curve, f"{name}_stderr")
        if np.isfinite(values).any():
            style = {"fmt": "o-", "linewidth": 1, "color": color, "label": name.replace("_", " ")}
            _canvas.measured(ax, curve.n_samples, _finite(values), errors, **style)
    ax.set_xscale("log")
    ax.minorticks_off()
    ax.set_xticks(curve.n_samples, map(str, curve.n_samples))
    _from_zero(ax)
    most = ", at most" if np.ptp(result.manifolds.n_samples) else ""
    return _finish(ax, f"samples per manifold{most}", "hard capacity")


def predicted_error(result: AnalysisRecord, ax: Axes | None = None, *, x: str = "c") -> Axes:
    """Plot the error of centre and manifold slack that is predicted under random labels.

    A star marks the recommendation. Against c, the load and the noise are the recommendation's.
    Against either of those, the other is held there, and each point has its best c.

    Parameters
    ----------
    result : Analysis
    ax : Axes, optional
    x : {"c", "alpha", "sigma"}
    """
    _canvas.expect(result, AnalysisRecord, "analyze")
    _checks.choice("x", x, list(_GRID))
    grid, best = result.prediction, result.recommendation
    if grid is None or best is None:
        raise ValueError("result has no predicted errors; call analyze with predict=True")
    ax = _canvas.axes(ax)
    steps = getattr(grid, x)
    load = slice(None) if x == "alpha" else np.searchsorted(grid.alpha, best.alpha)
    noise = slice(None) if x == "sigma" else np.searchsorted(grid.sigma, best.sigma)
    slacks = {"center": "centre slack", "manifold": "manifold slack"}
    for (slack, label), color in zip(slacks.items(), _canvas.colors(2), strict=True):
        # Each has a row per step, and a column per c to choose from.
        errors, spreads = (
            np.moveaxis(getattr(grid, name), 1, -1)[load, noise].reshape(len(steps), -1)
            for name in (slack, f"{slack}_stderr")
        )
        chosen = np.arange(len(steps)), errors.argmin(axis=1)
        mean, spread = errors[chosen], spreads[chosen]
        ax.plot(steps, mean, color=color, label=label)
        ax.fill_between(steps, mean - spread, mean + spread, color=color, alpha=0.2, linewidth=0)
    ax.plot(getattr(best, x), best.error, "k*", markersize=11, clip_on=False, label="recommended")
    ax.set_xscale("log" if x == "c" else "linear")
    _from_zero(ax)
    return _finish(
        ax,
        _GRID[x],
        f"predicted error{'' if x == 'c' else ' at the best $c$'}\nunder random labels",
    )


def _finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set_title("errors of the draws alone", loc="right", fontsize="x-small", color="0.4")
    return _canvas.finish(ax, xlabel, ylabel)


def _finite(values: Any) -> Any:
    return np.where(np.isfinite(values), values, np.nan)


def _from_zero(ax: Axes) -> None:
    ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view(scalex=False)
    ax.set_ylim(bottom=0)
