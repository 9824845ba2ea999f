"""The figure of ``softmanifold bench``."""

from collections.abc import Sequence

from matplotlib.ticker import LogLocator, NullFormatter

from softmanifold._base import _canvas
from softmanifold._base._native import instruction_set
from softmanifold._benchmark.kernels import Row


def save(rows: Sequence[Row], path: str) -> None:
    """Draw the times and their ratios against the size. Pairs that disagree have no ratio."""
    figure, (times, ratios) = _canvas.panels(2)
    kernels = list(dict.fromkeys(row.kernel for row in rows))
    for kernel, color in zip(kernels, _canvas.colors(len(kernels)), strict=True):
        own = [row for row in rows if row.kernel == kernel]
        sizes = [row.size for row in own]
        times.plot(sizes, [row.core_seconds for row in own], "o-", color=color)
        times.plot(sizes, [row.twin_seconds for row in own], "o--", color=color, fillstyle="none")
        ratios.plot(sizes, [row.ratio for row in own], "o-", color=color, label=kernel)
    times.plot([], [], "ko-", label=f"core ({instruction_set})")
    times.plot([], [], "ko--", fillstyle="none", label="NumPy twin")
    ratios.axhline(1, color="gray", linewidth=1)
    for ax, label in [(times, "seconds on one thread"), (ratios, "twin's time over the core's")]:
        ax.set(xscale="log", yscale="log")
        ticks = sorted({row.size for row in rows})
        ax.set_xticks(ticks, map(str, ticks))
        ax.set_xticks([], minor=True)
        _canvas.finish(ax, "size", label)
    # The curves fill the panel, and the colours hold for both.
    ratios.legend(frameon=False, fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    ratios.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ratios.yaxis.set_major_formatter("{x:g}")
    ratios.yaxis.set_minor_formatter(NullFormatter())
    _canvas.save(figure, path)
