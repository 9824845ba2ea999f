"""What the commands that run a study share: their options, and the files they write."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from softmanifold.cli import _options, _output

if TYPE_CHECKING:
    from softmanifold.studies import Scaling, Sweep


EPILOG = (
    "Exit codes: 0 done, 1 bad input, 2 bad command line, 4 some instance failed or a result is "
    "in doubt (everything is still printed and saved), 130 interrupted.\n\n"
    "--json gives each table as a list of rows, and each seed also as seed_text, since jq and "
    "JavaScript round a 63-bit number. Output paths are checked before any work."
)
study_options = _options.together(
    click.option(
        "--intercept/--no-intercept",
        "fit_intercept",
        default=False,
        help="Fit an unpenalised bias.",
    ),
    click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the study."),
    _options.store_and_cluster,
    click.option(
        "--threads",
        "n_threads",
        type=click.IntRange(min=1),
        help="Cores to use on this machine.  [default: every core]",
    ),
    click.option(
        "--memory-limit",
        type=float,
        metavar="BYTES",
        help="Memory that the instances may use, such as 8e9.  [default: 80% of this machine's]",
    ),
    click.option("--progress/--no-progress", default=True, help="Show a bar on standard error."),
    click.option("-o", "--output", type=_options.FILE, help="CSV file for the table of instances."),
    click.option("--summary", type=_options.FILE, help="CSV file for the summary."),
    _options.plot,
    _options.as_json,
)


def destinations(options: dict[str, Any]) -> dict[str, str]:
    """Take the files to write out of `options`, and check them together with the store."""
    paths = {f"--{name}": options.pop(name) for name in ("output", "summary", "plot")}
    return _output.destinations({"--store": options["store"] or None, **paths})


def print_json(result: "Sweep | Scaling", fields: dict[str, Any]) -> None:
    """Print these fields, and each table as a list of rows."""
    # Readers of JSON commonly round a number to 53 bits.
    table = result.table.assign(seed_text=result.table["seed"].astype(str))
    tables = {"summary": result.summary.to_dict("records"), "table": table.to_dict("records")}
    _output.print_json(fields | {"seed_text": str(result.seed)} | tables)


def write(result: "Sweep | Scaling", paths: dict[str, str]) -> None:
    """Write the files that were asked for."""
    summary = partial(result.to_csv, summary=True)
    _output.write(paths, output=result.to_csv, summary=summary, plot=result.save_figure)
