"""The plot of a quantity against time, for analyses that are named after windows."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from softmanifold._base import _canvas
from softmanifold._base._text import literal

_STYLES = ("o-", "s--", "^:", "D-.", "v:")


def time_course(
    ax: Axes,
    courses: Mapping[str, list[tuple[Any, float]]],
    series: Mapping[Any, Mapping[str, tuple[float, float]]],
    ylabel: str,
) -> Axes:
    """Draw `series`, each name's values and standard errors by label, along each of `courses`."""
    labels = list(next(iter(series.values())))
    # With several recordings, the colour tells those apart, and the style the labels.
    colors = _canvas.colors(len(courses) if len(courses) > 1 else len(labels))
    for place, (prefix, course) in enumerate(courses.items()):
        names, times = zip(*course, strict=True)
        for index, (label, fmt) in enumerate(zip(labels, itertools.cycle(_STYLES))):
            values, errors = np.array([series[name][label] for name in names]).T
            if (is_shown := np.isfinite(values)).any():
                title = ", ".join(filter(None, [literal(prefix), label]))
                color = colors[place if len(courses) > 1 else index]
                style = {"fmt": fmt, "linewidth": 1, "color": color, "label": f" {title}"}
                _canvas.measured(ax, times, np.where(is_shown, values, np.nan), errors, **style)
    ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view()
    ax.set_ylim(bottom=min(0, ax.dataLim.ymin))
    return _canvas.finish(ax, "centre of the window, in seconds after the event", ylabel)
