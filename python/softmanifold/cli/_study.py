"""What the commands that run a study share: their options, and the files they write."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from softmanifold.cli import _output
from softmanifold.cli._decorators import together

if TYPE_CHECKING:
    from softmanifold.studies import Scaling, Sweep


EPILOG = (
    "Exit codes: 0 done, 1 bad input, 2 bad command line, 4 some instance failed or a result is "
    "in doubt (everything is still printed and saved), 130 interrupted."
)
_FILE = click.Path(readable=False)
_OPTIONS = [
    click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the study."),
    click.option(
        "--store",
        type=_FILE,
        help="SQLite file that keeps each finished instance. The same command resumes from it.",
    ),
    click.option(
        "--cluster", metavar="ADDRESS", help="Run on this Dask scheduler, such as tcp://HOST:8786."
    ),
    click.option(
        "--threads",
        "n_threads",
        type=click.IntRange(min=1),
        help="Cores to use on this machine.  [default: every core]",
    ),
    click.option("--progress/--no-progress", default=True, help="Show a bar on standard error."),
    click.option("-o", "--output", type=_FILE, help="CSV file for the table of instances."),
    click.option("--summary", type=_FILE, help="CSV file for the summary."),
    click.option("--plot", type=_FILE, help="File for the figure: .png, .pdf or .svg."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not the summary."),
]
study_options = together(_OPTIONS)


class Files:
    """The files that a command was asked to write. They are checked before any work is done."""

    def __init__(self, options: dict[str, Any]) -> None:
        """Take their options out of `options`."""
        given = {f"--{name}": options.pop(name) for name in ("output", "summary", "plot")}
        self._paths = {option: path for option, path in given.items() if path is not None}
        plot = self._paths.get("--plot")
        store = {"--store": options["store"]} if options["store"] else {}
        _output.check_destinations(store | self._paths)
        if plot is not None:
            _output.check_plot(plot)

    def write(
        self, result: "Sweep | Scaling", panels: Sequence[tuple[str, dict[str, str]]]
    ) -> None:
        """Write them. Each panel of the figure is a function of `plot`, with its options."""
        from softmanifold.runner import _write_csv

        for option, path in self._paths.items():
            with _output.writing(path, option):
                if option == "--plot":
                    _draw(result, panels, path)
                else:
                    _write_csv(result.table if option == "--output" else result.summary, path)


def _draw(result: object, panels: Sequence[tuple[str, dict[str, str]]], path: str) -> None:
    from softmanifold import plot
    from softmanifold.plot import _canvas

    figure, axes = _canvas.panels(1, len(panels))
    for ax, (name, options) in zip(axes, panels, strict=True):
        getattr(plot, name)(result, ax, **options)
    _canvas.save(figure, path)
