"""The command ``softmanifold compare``."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import click
import numpy as np

from softmanifold import analysis
from softmanifold._base import _windows
from softmanifold._base._text import printable
from softmanifold.analysis import _report, _saving
from softmanifold.analysis._experiment import FEWEST_REPEATS
from softmanifold.analysis._few_shot import SHOTS
from softmanifold.analysis._intervals import COMPARED, N_DRAWS, REPEATS
from softmanifold.cli import _analysis_options, _options, _output
from softmanifold.cli._input import reader_arguments, reader_options
from softmanifold.cli._program import ExitCode

_AXES = ("file", "entry", "sheet", "matrix", "window")


@click.command(
    short_help="Test whether areas, layers or models differ.", epilog=_analysis_options.EPILOG
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_options.FILE)
@reader_options(several=True)
@click.option(
    "--sets",
    "axis",
    type=click.Choice(_AXES),
    help="What tells the sets apart.  [default: the last of these that is repeated]",
)
@click.option(
    "--name",
    "names",
    multiple=True,
    help="Name of each set in turn. With fewer names, each takes an equal run as its recordings.",
)
@click.option(
    "--over",
    type=click.Choice(["neurons", "trials", "recordings"]),
    help="What the intervals cover.  [default: recordings if several, else neurons and trials]",
)
@click.option(
    "--measure",
    "measures",
    metavar="NAME",
    type=click.Choice(list(COMPARED)),
    multiple=True,
    help=f"One of {', '.join(COMPARED)}. Repeatable; the first gives the answer.  [default: all]",
)
@click.option(
    "--subsample",
    metavar="COUNT|min",
    callback=_analysis_options.sample_count,
    help="Samples in every manifold, leaving out those that have fewer.  "
    "[default: for each, as many as it has in every set]",
)
@click.option(
    "--n-features", type=click.IntRange(min=1), help="Features to keep.  [default: the fewest]"
)
@click.option(
    "--rank",
    type=click.IntRange(min=0),
    help="Shared directions to remove in the mean field.  [default: the lowest of the sets' own]",
)
@_analysis_options.task
@click.option(
    "--shots", type=click.IntRange(min=1), default=SHOTS, help="Examples for the few-shot error."
)
@click.option("--shuffle/--no-shuffle", default=True, help="Add a control with shuffled labels.")
@click.option(
    "--repeats",
    type=click.IntRange(min=FEWEST_REPEATS),
    default=REPEATS,
    help="Resamplings of each set.",
)
@click.option(
    "--draws",
    "n_draws",
    type=click.IntRange(min=4),
    default=N_DRAWS,
    help="Gaussian draws in each measurement.",
)
@_analysis_options.running
@click.option("-o", "--output", type=_options.FILE, help="CSV file with a row per set and measure.")
@click.option("--differences", type=_options.FILE, help="CSV file with a row per difference.")
@_analysis_options.save
@click.option("--report", "--html", type=_options.FILE, help="HTML file with the answer and plots.")
@_options.plot
@_analysis_options.ordered
@_options.as_json
def compare(
    files: tuple[str, ...], axis: str | None, names: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Measure data sets on equal terms, and test whether they differ.

    The sets are several files, or several of --entry, --sheet, --matrix or --window. If more than
    one of these is repeated, the others are the recordings, over which the sets are paired.
    """
    from softmanifold.cli import _analyze_sets

    outputs = ("output", "differences", "save", "report", "plot")
    given = {f"--{name}": options.pop(name) for name in outputs}
    paths = _output.destinations({"--store": options["store"], **given}, files)
    reading = reader_arguments(options)
    words = [list(own.values()) for own in _analyze_sets.choices_of(files, reading).values()]
    windows = _windows.in_order("window", reading["window"]) if reading["window"] else ()
    words.append([_windows.window_name(*window) for window in windows] or [""])
    places = _places(dict(zip(_AXES, words, strict=True)), axis, names)
    sources, datasets, _ = _analyze_sets.read_all(files, reading)
    keys = list(datasets)
    options |= {name: options[name] or None for name in ("measures", "ordered")}
    sets = {name: [datasets[keys[place]].samples for place in own] for name, own in places.items()}
    result = analysis.compare(sets, **options)

    if as_json:
        _output.print_json(
            {"answer": result.answer, "covers": result.covers} | _saving.plain(result)
        )
    else:
        rows = [["Set", "Data", "Manifolds", "Features", "Samples"]]
        for name, own in places.items():
            for place, samples in zip(own, sets[name], strict=True):
                sizes = _report.sizes(samples.counts, samples.n_features)
                rows.append([printable(name), printable(sources[keys[place]]), *sizes.values()])
        _output.print_table(rows, str.ljust)
        click.echo(f"\n{result}")
    _output.write(
        paths,
        save=result.save,
        output=result.to_csv,
        differences=partial(result.to_csv, differences=True),
        report=result.to_html,
        plot=result.save_figure,
    )
    if not result.converged:
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)


def _places(
    words: Mapping[str, list[str]], axis: str | None, names: tuple[str, ...]
) -> dict[str, list[int]]:
    """Return where each set's recordings are among all the combinations of `words`."""
    axis = axis or next((each for each in reversed(_AXES) if len(words[each]) > 1), "file")
    count = len(words[axis])
    if count < 2:
        raise click.UsageError(
            f"a comparison needs two sets, but there is at most one {axis}; give several files, "
            "or repeat --entry, --sheet, --matrix or --window"
        )
    if names and (len(set(names)) < max(len(names), 2) or count % len(names)):
        raise click.UsageError(
            f"--name must give at least two different names that share the {count} data sets "
            f"equally, got {list(names)}"
        )
    shape = [len(own) for own in words.values()]
    places = np.moveaxis(np.arange(np.prod(shape)).reshape(shape), _AXES.index(axis), 0)
    labels = names or words[axis]
    return dict(zip(labels, places.reshape(len(labels), -1).tolist(), strict=True))
