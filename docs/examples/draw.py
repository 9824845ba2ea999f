"""Draw the gallery's figures: all of them, or those named.

Each is a script in this folder with a function ``draw``, which returns a Matplotlib figure, and a
dictionary ``QUICK`` of the arguments that make it small.
"""

import argparse
import runpy
import time
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import pyplot
from PIL import Image

# The examples on networks need PyTorch and a download, and are programs of their own.
SCRIPTS = {
    path.stem: path
    for path in sorted(Path(__file__).parent.glob("*.py"))
    if path.stem not in ("draw", "distilgpt2_words", "resnet_layers")
}
STYLE = {
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": pyplot.cycler(color=["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"]),
    "legend.frameon": False,
    "legend.fontsize": "small",
    "lines.linewidth": 1.3,
}


def main(arguments=None):
    """Save each figure as NAME.png, and return the figures by name."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to save the figures")
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(SCRIPTS)}")
    parser.add_argument("--quick", action="store_true", help="use few and small instances")
    options = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in options.names if name not in SCRIPTS]:
        parser.error(f"there is no example {unknown[0]!r}; choose from {', '.join(SCRIPTS)}")
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot use the folder {options.folder}: {error.strerror}")

    matplotlib.use("agg")
    figures = {}
    for name in options.names or SCRIPTS:
        start, path = time.perf_counter(), options.folder / f"{name}.png"
        script = runpy.run_path(str(SCRIPTS[name]))
        with matplotlib.rc_context(STYLE):
            figures[name] = script["draw"](**script["QUICK"] if options.quick else {})
            tidy(figures[name])
            save(figures[name], path)
        print(f"{path} ({time.perf_counter() - start:.0f} s)", flush=True)
    return figures


def tidy(figure):
    """Letter the panels of a mosaic as in the paper, and drop what the legends repeat."""
    last = None
    for ax in figure.axes:
        if ax.get_label() not in ("", "<colorbar>"):
            ax.set_title(f"({ax.get_label()})", loc="left", fontweight="bold")
        if legend := ax.get_legend():
            entries = [text.get_text() for text in legend.get_texts()]
            if entries == last:
                legend.remove()
            elif len(set(entries)) < len(entries):
                handles = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
                ax.legend(handles.values(), handles)
            last = entries


def save(figure, path):
    """Write a PNG with a palette, which is a third of the size."""
    figure.canvas.draw()
    pixels = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    pixels.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)
    pyplot.close(figure)


if __name__ == "__main__":
    main()
