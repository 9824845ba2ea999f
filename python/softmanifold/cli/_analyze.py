"""The command ``softmanifold analyze``."""

import textwrap
from functools import partial
from typing import Any

import click

from softmanifold._base import _checks
from softmanifold._base._text import printable
from softmanifold.analysis import Analyses, Analysis, _report, _verdict
from softmanifold.analysis._few_shot import SHOTS
from softmanifold.cli import _analysis_options, _options, _output
from softmanifold.cli._input import reader_arguments, reader_options
from softmanifold.cli._program import ExitCode

_WIDTH = 100


@click.command(
    short_help="Measure the capacity and geometry of recorded manifolds.",
    epilog=_analysis_options.EPILOG,
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_options.FILE)
@reader_options(several=True)
@click.option(
    "--rank",
    type=click.IntRange(min=0),
    help="Directions shared by the centres to remove; 0 for none.  [default: chosen from the data]",
)
@click.option(
    "--origin",
    type=float,
    help="Measure centres from this value of every feature. A single manifold needs it.  "
    "[default: the mean of all samples]",
)
@click.option(
    "--convention",
    type=click.Choice(["paper", "mftma"]),
    default="paper",
    help="Definition of radius and dimension.",
)
@click.option("--soft/--no-soft", default=True, help="Compute the soft capacity.")
@click.option(
    "--participation/--no-participation", default=True, help="Compute the participation ratio."
)
@click.option(
    "--predict/--no-predict",
    default=True,
    help="Predict errors under random labels, and recommend a c.",
)
@click.option(
    "--alpha",
    type=float,
    callback=_options.checked_by(lambda alpha: _checks.number("alpha", alpha)),
    help="Load to recommend for.  [default: P/N]",
)
@click.option(
    "--sigma",
    default=0.0,
    callback=_options.checked_by(lambda sigma: _checks.number("sigma", sigma, allow_zero=True)),
    help="Noise to recommend for: each feature gets variance sigma^2/N.",
)
@click.option(
    "--joint/--no-joint",
    default=None,
    help="Compute the joint capacity and geometry.  [default: for two manifolds or more]",
)
@_analysis_options.task
@click.option(
    "--shuffle", is_flag=True, help="Add a control with shuffled labels, and its p-value."
)
@click.option(
    "--subsample",
    metavar="COUNT|min",
    callback=_analysis_options.sample_count,
    help="Add a control with this many samples in each manifold; min for the smallest in any of "
    "the sets. The shuffles and the intervals get that count too.",
)
@click.option(
    "--repeats", "n_repeats", type=click.IntRange(min=2), default=5, help="Repeats of each control."
)
@click.option("--intervals", is_flag=True, help="Add 95% intervals over the data.")
@click.option(
    "--over",
    type=click.Choice(["neurons", "trials"]),
    help="Add intervals over new neurons and trials, or new trials alone.  [default: neurons]",
)
@click.option("--curve", is_flag=True, help="Add the capacity against the number of samples.")
@click.option("--pairwise", is_flag=True, help="Add the capacity of each pair of manifolds.")
@click.option("--few-shot", is_flag=True, help="Add the error of learning from a few examples.")
@click.option(
    "--shots",
    type=click.IntRange(min=1),
    help=f"Add that error, for this many examples.  [default: {SHOTS}]",
)
@click.option(
    "--relative-stderr",
    default=0.005,
    callback=_options.checked_by(lambda value: _checks.number("relative_stderr", value)),
    help="Standard error to reach, as a share of each mean-field capacity. The joint ones get "
    "twice that, or 1% if that is less.",
)
@click.option(
    "--draws",
    "n_draws",
    type=click.IntRange(min=1),
    help="Use this many draws for each manifold in the mean field instead.",
)
@_analysis_options.running
@click.option(
    "-o", "--output", "--csv", type=_options.FILE, help="CSV file with a row per manifold."
)
@click.option("--summary", type=_options.FILE, help="CSV file with a row per data set.")
@click.option(
    "--pairs",
    type=_options.FILE,
    help="CSV file with a row per ordered pair of manifolds. Implies --pairwise unless --few-shot.",
)
@_analysis_options.save
@click.option(
    "--report", "--html", type=_options.FILE, help="HTML file with every figure and plots."
)
@click.option(
    "--plot", type=_options.FILE, help="Image of the capacity of each data set, or against time."
)
@_analysis_options.ordered
@_options.as_json
def analyze(files: tuple[str, ...], as_json: bool, ordered: bool, **options: Any) -> None:
    """Measure the capacity, radius and dimension of the manifolds in FILE.

    FILE is a table (text, a workbook, Parquet) with a header and a row per sample, or holds arrays
    (NumPy, safetensors, HDF5, NetCDF, MATLAB) or spikes (NWB). Several files, or several of
    --matrix, --entry, --sheet or --window, are analysed in every combination and shown together.
    """
    from softmanifold.cli import _analyze_sets, _data_report

    outputs = ("output", "summary", "pairs", "save", "report", "plot")
    given = {f"--{name}": options.pop(name) for name in outputs}
    paths = _output.destinations({"--store": options["store"], **given}, files)
    options["intervals"] = options.pop("over") or options["intervals"]
    if options.pop("few_shot"):
        options["shots"] = options["shots"] or SHOTS
    options["pairwise"] |= "--pairs" in paths and not options["shots"]
    reading = reader_arguments(options)
    sources, datasets, analyses = _analyze_sets.analyze_all(files, reading, options)
    about = {
        name: {"Data": printable(sources[name]), **_data_report.lines(dataset)}
        for name, dataset in datasets.items()
    }

    # The figures come first, so that a full disk does not cost the user their analysis.
    if as_json:
        results = {
            name: _fields(analysis, _data_report.fields(datasets[name]))
            for name, analysis in analyses.items()
        }
        _output.print_json(results if len(results) > 1 else results.popitem()[1])
    else:
        _print(analyses, about)
    _output.write(
        paths,
        save=analyses.save if len(analyses) > 1 else next(iter(analyses.values())).save,
        output=analyses.to_csv,
        summary=partial(analyses.to_csv, summary=True),
        pairs=partial(analyses.to_csv, pairs=True),
        report=partial(analyses.to_html, about=about, ordered=ordered),
        plot=partial(analyses.save_figure, ordered=ordered),
    )
    if not all(analysis.converged for analysis in analyses.values()):
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)


def _fields(analysis: Analysis, data: dict[str, Any]) -> dict[str, Any]:
    fields = analysis._fields() | data
    if analysis.recommendation:
        fields["recommendation"]["options"] = analysis.recommendation.options
    return fields | {"table": analysis.table.to_dict("records")}


def _print(analyses: Analyses[str], about: dict[str, dict[str, str]]) -> None:
    for name, analysis in analyses.items():
        _output.print_summary(about[name] | _report.lines(analysis))
        click.echo()
        if found := analysis.intervals:
            _output.print_table(_verdict.values(found._table), str.ljust)
            click.echo(textwrap.fill(_report.coverage(analysis), _WIDTH) + "\n")
    if len(analyses) > 1:
        _output.print_table(_report.comparison(analyses), str.ljust)
        click.echo(textwrap.fill(_report.NO_TEST, _WIDTH))
        click.echo()
    for note in _report.notes(analyses):
        click.echo(textwrap.fill(f"Note: {note}", _WIDTH, subsequent_indent="      "))
