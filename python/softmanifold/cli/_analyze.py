"""The command ``softmanifold analyze``."""

import sys
from typing import Any

import click

from softmanifold._base import _atomic, _checks
from softmanifold.cli import _output
from softmanifold.cli._input import checked_by, reader_options
from softmanifold.cli._program import ExitCode

# These go to `analyze` under their own names, and the remaining options to `read_samples`.
_ENGINE_OPTIONS = (
    *("seed", "rank", "origin", "convention", "soft", "predict", "alpha", "sigma", "joint"),
    *("shuffle", "subsample", "n_repeats", "relative_stderr", "n_draws", "n_threads", "progress"),
)
_FILE = click.Path(readable=False)


def _sample_count(context: object, parameter: object, value: str | None) -> bool | int:
    if value in (None, "min"):
        return value is not None
    if not value.isdecimal() or int(value) < 1:
        raise click.BadParameter(f"{value!r} is neither a positive integer nor 'min'")
    return int(value)


@click.command(
    short_help="Measure the capacity and geometry of recorded manifolds.",
    epilog="Exit codes: 0 done, 1 bad input, 2 bad command line, 4 not converged (everything is "
    "still printed and saved), 130 interrupted.",
    context_settings={"show_default": True},
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILE)
@reader_options(several=True)
@click.option(
    "--rank",
    type=click.IntRange(min=0),
    help="Directions shared by the centres to remove; 0 for none.  [default: chosen from the data]",
)
@click.option(
    "--origin",
    type=float,
    help="Measure centres from this value of every feature.  [default: the mean of all samples]",
)
@click.option(
    "--convention",
    type=click.Choice(["paper", "mftma"]),
    default="paper",
    help="Definition of radius and dimension.",
)
@click.option("--soft/--no-soft", default=True, help="Compute the soft capacity.")
@click.option("--predict/--no-predict", default=True, help="Predict errors and recommend a c.")
@click.option(
    "--alpha",
    type=float,
    callback=checked_by(lambda alpha: _checks.number("alpha", alpha)),
    help="Load to recommend for.  [default: P/N]",
)
@click.option(
    "--sigma",
    default=0.0,
    callback=checked_by(lambda sigma: _checks.number("sigma", sigma, allow_zero=True)),
    help="Noise to recommend for: each feature gets variance sigma^2/N.",
)
@click.option(
    "--joint/--no-joint",
    default=None,
    help="Compare with the joint capacity.  [default: roughly, if that takes only seconds]",
)
@click.option("--shuffle", is_flag=True, help="Add a control with shuffled labels.")
@click.option(
    "--subsample",
    metavar="COUNT|min",
    callback=_sample_count,
    help="Add a control with this many samples in each manifold; min for the smallest count.",
)
@click.option(
    "--repeats", "n_repeats", type=click.IntRange(min=2), default=5, help="Repeats of each control."
)
@click.option(
    "--relative-stderr",
    default=0.005,
    callback=checked_by(lambda value: _checks.number("relative_stderr", value)),
    help="Standard error to reach, as a share of each capacity.",
)
@click.option("--draws", "n_draws", type=click.IntRange(min=1), help="Use this many draws instead.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the draws.")
@click.option(
    "--threads", "n_threads", type=click.IntRange(min=1), help="Threads.  [default: every core]"
)
@click.option(
    "--progress/--no-progress",
    default=None,
    help="Show bars on standard error.  [default: on a terminal]",
)
@click.option("-o", "--output", "--csv", type=_FILE, help="CSV file with a row per manifold.")
@click.option("--summary", type=_FILE, help="CSV file with a row per data set.")
@click.option("--report", "--html", type=_FILE, help="HTML file with every figure and plots.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not the summary.")
def analyze(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Measure the capacity, radius and dimension of the manifolds in FILE.

    FILE is a table (CSV, TSV, .xlsx) with a header and a row per sample, or holds arrays (.npy,
    .npz, HDF5, MATLAB). Several files, or several of --matrix, --entry or --sheet, are analysed in
    every combination and shown side by side.
    """
    from softmanifold.cli import _analyze_csv, _analyze_page, _analyze_report, _analyze_sets

    paths = {f"--{name}": options.pop(name) for name in ("output", "summary", "report")}
    paths = {option: path for option, path in paths.items() if path is not None}
    settings = {name: options.pop(name) for name in _ENGINE_OPTIONS}
    if settings["progress"] is None:
        settings["progress"] = sys.stderr.isatty()
    _output.check_destinations(paths, files)
    findings = _analyze_sets.analyze_all(files, options, settings)

    # The figures come first, so that a full disk does not cost the user their analysis.
    if as_json:
        _output.print_json(_analyze_report.result(findings))
    else:
        _analyze_report.print_summary(findings)
    writers = {
        "--output": _analyze_csv.manifolds,
        "--summary": _analyze_csv.summary,
        "--report": _analyze_page.page,
    }
    for option, path in paths.items():
        with _output.writing(path, option):
            _atomic.write_text(path, writers[option](findings))
    if not all(finding.analysis.converged for finding in findings):
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)
