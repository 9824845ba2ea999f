"""Plots of finite-size scaling."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr

from softmanifold._base import _canvas
from softmanifold.studies._scaling_law import ScalingRecord
from softmanifold.studies._sweep_plot import AXIS_LABELS, series

_LABELS = {"soft": "probability of w ≠ 0", "hard": "probability of separability"}
_CURVE_POINTS = 200


def scaling(result: ScalingRecord, ax: Axes | None = None) -> Axes:
    """Draw a `Scaling`'s data collapse: every size on one curve, with the theory's capacity."""
    _canvas.expect(result, ScalingRecord, "finite_size_scaling")
    ax = _canvas.axes(ax)
    for rows, style in _sizes(result):
        x = rows["z"] * result.width
        _canvas.measured(ax, x, rows["probability"], rows["probability_stderr"], **style)
    z = np.linspace(-1, 1, _CURVE_POINTS) * 1.1 * result.summary["z"].abs().max()
    ax.plot(z * result.width, ndtr(-z), color="gray", zorder=1, label="fit")
    ax.set_title(
        rf"$\alpha_c$ = {result.alpha_c:.5g} ± {result.alpha_c_stderr:.2g}"
        + f"   (theory {result.alpha_c_theory:.5g})" * bool(np.isfinite(result.alpha_c_theory)),
        fontsize="medium",
    )
    xlabel = rf"$N^{{{result.exponent:.2f}}}\,\ln(\alpha/\alpha_N)$"
    return _canvas.finish(ax, xlabel, _LABELS[result.transition])


def transition(result: ScalingRecord, ax: Axes | None = None) -> Axes:
    """Draw a `Scaling`'s probability against α at each N, with the fitted and the theory's α_c."""
    _canvas.expect(result, ScalingRecord, "finite_size_scaling")
    ax = _canvas.axes(ax)
    loads = np.geomspace(
        result.summary["alpha"].min(), result.summary["alpha"].max(), _CURVE_POINTS
    )
    for rows, style in _sizes(result):
        _canvas.measured(
            ax, rows["alpha"], rows["probability"], rows["probability_stderr"], **style
        )
        ax.plot(loads, result.probability(rows["n_features"].iloc[0], loads), color=style["color"])
    low, high = result.alpha_c + np.array([-1, 1]) * result.alpha_c_stderr
    ax.axvspan(low, high, color="silver", label=r"fitted $\alpha_c$")
    if np.isfinite(theory := result.alpha_c_theory):
        ax.axvline(theory, color="black", linestyle=":", linewidth=1, label="theory")
    return _canvas.finish(ax, AXIS_LABELS["alpha"], _LABELS[result.transition])


def _sizes(result: ScalingRecord) -> list[tuple[Any, dict[str, Any]]]:
    found = series(result.summary, "alpha", ["n_features"])
    return [(rows, style | {"label": f"N = {rows['n_features'].iloc[0]}"}) for rows, style in found]
