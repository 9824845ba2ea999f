"""The command ``softmanifold fit``."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import click

from softmanifold._base import _checks
from softmanifold._model._problem import DEFAULT_TOL, c_values
from softmanifold.cli import _options, _output
from softmanifold.cli._input import reader_arguments, reader_options
from softmanifold.cli._program import ExitCode, warn
from softmanifold.svm._solve import METHODS, solve


@click.command(
    short_help="Train a classifier on labelled manifolds.",
    epilog="Exit codes: 0 solved, 1 bad input, 2 bad command line, 3 not separable (nothing is "
    "saved), 4 not converged (the best classifier is saved).",
)
@click.argument("file", type=_options.FILE)
@reader_options(several=False)
@click.option(
    "--label",
    metavar="NAME",
    help="Column or array of classes.  [default: label, labels, class or y]",
)
@click.option(
    "--positive", metavar="CLASS", help="The positive class.  [default: the one that sorts last]"
)
@click.option(
    "-c",
    "--c",
    default=10.0,
    callback=_options.checked_by(c_values),
    help="Weight of the slack penalty; inf gives the hard margin.",
)
@click.option(
    "--slack",
    type=click.Choice(["manifold", "center", "point"]),
    default="manifold",
    help="One slack for each manifold's worst sample, for its mean, or for every sample.",
)
@click.option(
    "--penalty", type=click.Choice(["l2", "l1"]), default="l2", help="Squared or plain slacks."
)
@click.option(
    "--intercept/--no-intercept", "fit_intercept", default=False, help="Fit an unpenalised bias."
)
@click.option(
    "--on-inseparable",
    type=click.Choice(["certificate", "least_slack"]),
    default="certificate",
    help="At c = inf, prove that no classifier exists, or find the one with the least slack.",
)
@click.option("--method", type=click.Choice(METHODS), default="auto", help="The solver.")
@click.option(
    "--tol",
    default=DEFAULT_TOL,
    callback=_options.checked_by(lambda tol: _checks.number("tol", tol)),
    help="Relative duality gap at which to stop.",
)
@click.option("--max-iter", type=click.IntRange(min=1), help="Limit on iterations.")
@_options.threads
@click.option(
    "-o",
    "--output",
    type=_options.FILE,
    help="Where to save the classifier.  [default: FILE with the suffix .classifier.json]",
)
@_options.as_json
def fit(file: str, positive: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """Train a linear classifier on the labelled manifolds in FILE, and save it.

    FILE is a table (CSV, TSV, .xlsx) with a header and a row per sample, or holds arrays (.npz,
    HDF5, MATLAB). Each sample has a group, which is its manifold, and one of two labels.
    """
    from softmanifold.cli import _classes, _fit_report
    from softmanifold.io import read_samples

    dataset = read_samples(file, label=options.pop("label") or True, **reader_arguments(options))
    assert dataset.labels is not None
    classes = _classes.negative_and_positive(dataset.labels.values(), positive)
    if output is None:
        output = str(Path(file).with_suffix(".classifier.json"))
    paths = _output.destinations({"--output": None if output == os.devnull else output}, [file])

    y = {group: 1 if label == classes[1] else -1 for group, label in dataset.labels.items()}
    solution = solve(dataset.samples, y, **options)

    saved = None
    if paths and solution.status != "not_separable":
        classifier = dataclasses.replace(
            solution.classifier, classes=classes, feature_names=dataset.feature_names
        )
        _output.write(paths, output=classifier.save)
        saved = output
    result = _fit_report.result(dataset, classes, options, solution, saved)
    if as_json:
        _output.print_json(result)
    else:
        _output.print_summary(_fit_report.summary(dataset, result))
    _conclude(solution.status, solution.converged, options["fit_intercept"])


def _conclude(status: str, converged: bool, fit_intercept: bool) -> None:
    """Explain a result that is not the classifier the user hoped for, and set the exit code."""
    intercept = "" if fit_intercept else "--intercept, "
    if status == "trivial":
        warn(
            "the optimal weights are zero, so every sample gets the same class: the classes "
            f"overlap too much; try {intercept}--slack center or --slack point"
        )
    if status == "not_separable":
        warn(
            "the manifolds are not separable at c = inf, so nothing was saved; "
            f"try {intercept}a finite -c or --on-inseparable least_slack"
        )
        raise click.exceptions.Exit(ExitCode.NOT_SEPARABLE)
    if not converged:
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)
