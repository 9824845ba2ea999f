"""Users' names in plots: written as they are, and never as TeX."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from softmanifold._base._checks import Floats
from softmanifold.analysis._pairs import short_names

# The most names along a plot's width, and along each side of a square.
_MOST_NAMES = {False: 60, True: 40}
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 22
# Names lie flat while they have at most this many characters in all.
_FLAT_CHARACTERS = 45
# An outlier is this many median absolute deviations from the median: for Gaussian values, three
# standard deviations.
_FAR = 4.45
_MOST_OUTLIERS = 6
# The room that a name takes, as a share of the axes.
_NAME_SIZE = np.array([0.3, 0.055])


def name_ticks(ax: Axes, names: Iterable[object], both: bool = False) -> None:
    """Write names under the x axis, or along both; of too many, every second or third."""
    texts = short_names(names, _LONGEST_NAME)
    places = np.arange(0, len(texts), -(-len(texts) // _MOST_NAMES[both]))
    texts, style = [texts[place] for place in places], dict(_LITERAL)
    if len(texts) > 16:
        style["fontsize"] = min(7, 210 / len(texts) if both else 320 / len(texts))
    if both:
        ax.set_yticks(places, texts, **style)
    if len(texts) > 16:
        style["rotation"] = 90
    elif len(texts) * max(map(len, texts)) > _FLAT_CHARACTERS / (1 + both):
        style |= {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, texts, **style)


def oddness(values: Floats, errors: Floats) -> Floats:
    """Return each value's distance from the median, over that from which it is an outlier."""
    if (known := np.isfinite(values)).sum() < 4:
        return np.zeros(len(values))
    distances = np.where(known, np.abs(values - np.median(values[known])), 0)
    # Manifolds that differ only by the draws, or by rounding, are alike.
    least = np.fmax(errors * 3 / _FAR, 1e-9 * np.abs(values[known]).max() + 1e-300)
    return np.asarray(distances / (_FAR * np.maximum(np.median(distances[known]), least)))


def name_outliers(ax: Axes, names: NDArray[Any], x: Floats, y: Floats, odd: Floats) -> None:
    """Name the points whose `oddness` is greatest and above 1, clear of each other."""
    to_shares = ax.transData + ax.transAxes.inverted()
    ax.autoscale_view()
    taken, texts = np.empty((0, 2)), short_names(names, _LONGEST_NAME)
    for mu in np.argsort(-odd)[:_MOST_OUTLIERS]:
        if not (odd[mu] > 1 and np.isfinite(x[mu] + y[mu])):
            continue
        point = to_shares.transform((x[mu], y[mu]))
        inward = np.where(point > 0.5, -1, 1)
        place = point + inward * [0.04, 0.09]
        while (np.abs(taken - place) < _NAME_SIZE).all(axis=1).any():
            place[1] += inward[1] * _NAME_SIZE[1] / 4
        taken = np.vstack([taken, place])
        ax.annotate(
            texts[mu],
            (x[mu], y[mu]),
            tuple(place),
            textcoords="axes fraction",
            ha="left" if inward[0] > 0 else "right",
            va="center",
            fontsize="small",
            zorder=5,
            bbox={"facecolor": "white", "linewidth": 0, "alpha": 0.8, "pad": 1},
            arrowprops={"arrowstyle": "-", "color": "0.5", "linewidth": 0.6},
            **_LITERAL,
        )
