"""The command ``softmanifold fit``."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import click
import numpy as np

from softmanifold._base import _checks
from softmanifold._model._problem import DEFAULT_TOL, c_values
from softmanifold.cli import _options, _output
from softmanifold.cli._input import reader_arguments, reader_options
from softmanifold.cli._program import ExitCode, warn
from softmanifold.svm import _cross_validation
from softmanifold.svm._solve import METHODS
from softmanifold.svm._task import Task, joined


@click.command(
    short_help="Train a classifier on labelled manifolds.",
    epilog="Exit codes: 0 solved, 1 bad input, 2 bad command line, 3 not separable (nothing is "
    "saved), 4 not converged (the best classifier is saved), 130 interrupted.",
)
@click.argument("file", type=_options.FILE)
@reader_options(several=False)
@click.option(
    "--label",
    metavar="NAME",
    help="Column, array or .npy file of classes: text, numbers or booleans.  "
    "[default: label, labels or class; else y]",
)
@click.option(
    "--positive",
    metavar="CLASS",
    help="Of two classes, the one on the positive side.  "
    "[default: the one that sorts last, as 1 after 0 and true after false]",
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
    "--cv",
    is_flag=True,
    help="Choose -c and --slack, unless given, by cross-validation over whole manifolds, and "
    "report the held-out error. Each class needs at least two manifolds.",
)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    default=5,
    help="Folds of --cv; at most one per manifold is used.",
)
@click.option(
    "--scoring",
    type=click.Choice(_cross_validation.SCORINGS),
    default="sample",
    help="What --cv counts: misclassified samples, or manifolds with any.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the folds.")
@click.option("--progress/--no-progress", default=True, help="Show a bar for --cv in a terminal.")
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
@click.option(
    "--max-iter", type=click.IntRange(min=1), help="Limit on iterations.  [default: the solver's]"
)
@_options.threads
@click.option(
    "-o",
    "--output",
    type=_options.FILE,
    help="Where to save the classifier; /dev/null saves nothing. A path that cannot be written, or "
    "that is FILE, is refused before solving. An older file is replaced only once the new one is "
    "complete.  [default: FILE with the suffix .classifier.json]",
)
@_options.as_json
def fit(
    file: str,
    positive: str | None,
    cv: bool,
    progress: bool,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a linear classifier on the labelled manifolds in FILE, and save it.

    FILE is a table with a row per sample, or holds arrays. Each sample has a class, and a group,
    which is its manifold; in a table with no groups, each row is a manifold. More than two
    classes are each trained against the rest, and the largest field wins. Labels with over 20
    classes and under two samples a class are refused. The options of the problem and of the solver
    are the arguments of softmanifold.solve.
    """
    from softmanifold.cli import _classes, _fit_report
    from softmanifold.io import read_samples

    search = {name: options.pop(name) for name in ("folds", "scoring", "seed")}
    if not cv and (unused := list(filter(_is_given, search))):
        raise click.UsageError(f"--{unused[0]} needs --cv")
    dataset = read_samples(file, label=options.pop("label") or True, **reader_arguments(options))
    assert dataset.labels is not None
    classes = _classes.ordered(dataset.labels.values(), len(dataset.samples.X), positive)
    if output is None:
        output = str(Path(file).with_suffix(".classifier.json"))
    paths = _output.destinations({"--output": None if output == os.devnull else output}, [file])

    places = {name: place for place, name in enumerate(classes)}
    codes = np.array([places[label] for label in dataset.labels.values()])
    task = Task(dataset.samples, codes[dataset.samples._index], classes)
    choice = _choose(task, options, progress, **search) if cv else None
    options |= {"c": choice.c, "slack": choice.slack} if choice else {}
    solutions = task.train(**options)

    result = _fit_report.result(dataset, task, options, solutions, choice)
    if paths and result["status"] != "not_separable":
        names = dataset.feature_names
        classifier = dataclasses.replace(joined(solutions, classes), feature_names=names)
        _output.write(paths, output=classifier.save)
        result["output"] = output
    if as_json:
        _output.print_json(result)
    else:
        _output.print_summary(_fit_report.summary(dataset, result))
    _conclude(result["status"], result["converged"], options["fit_intercept"], len(classes))


def _is_given(option: str) -> bool:
    source = click.get_current_context().get_parameter_source(option)
    return source is not click.core.ParameterSource.DEFAULT


def _choose(
    task: Task, options: dict[str, Any], progress: bool, folds: int, scoring: str, seed: int
) -> _cross_validation.Choice:
    free: dict[str, Any] = {"c": None, "slack": _cross_validation.SLACKS}
    settings = options | {name: value for name, value in free.items() if not _is_given(name)}
    splits = _cross_validation.folds(task, folds, seed)
    return _cross_validation.choose(task, splits, scoring=scoring, progress=progress, **settings)


def _conclude(status: str, converged: bool, fit_intercept: bool, n_classes: int) -> None:
    """Explain a result that is not the classifier the user hoped for, and set the exit code."""
    intercept = "" if fit_intercept else "--intercept, "
    if status == "trivial":
        effect = ", so every sample gets the same class" if n_classes == 2 else " for some class"
        warn(
            f"the optimal weights are zero{effect}: the classes overlap too much; "
            f"try {intercept}--slack center or --slack point"
        )
    if status == "not_separable":
        warn(
            "the manifolds are not separable at c = inf, so nothing was saved; "
            f"try {intercept}a finite -c or --on-inseparable least_slack"
        )
        raise click.exceptions.Exit(ExitCode.NOT_SEPARABLE)
    if not converged:
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)
