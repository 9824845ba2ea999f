"""``softmanifold predict``: applies a saved classifier to a file."""

import os
from typing import Any

import click

from softmanifold._base import _atomic
from softmanifold._model._classifier import Classifier
from softmanifold.cli import _options, _output
from softmanifold.cli._input import reader_arguments, reader_options


@click.command(short_help="Classify samples with a saved classifier.")
@click.argument("model", type=_options.FILE)
@click.argument("data", type=_options.FILE)
@reader_options(several=False)
@click.option(
    "--label",
    metavar="NAME",
    help="Column or array of true classes, to count errors.  [default: label, labels, class or y]",
)
@click.option(
    "-o",
    "--output",
    type=_options.FILE,
    help="CSV file for the predictions.  [default: print them in place of the summary]",
)
@_options.as_json
def predict(model: str, data: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Classify each sample in DATA with MODEL, a file from fit or from ManifoldSVC.save.

    A table's columns are matched to the classifier's features by name, and its other columns are
    left alone. It needs no groups or classes; if it has classes, the errors are counted on
    those that the classifier knows.

    The predictions are a CSV table in the order of DATA. Its first column, called line, row or
    sample, gives the place in DATA. Then come group and label, if there are any; prediction; and
    field, which is the weighted sum plus the intercept, or of several classes the winner's. Rows
    dropped for missing features are absent, with a warning. Text that a spreadsheet would run as
    a formula gets a leading apostrophe.

    With --json, the keys are n_samples, n_features, by_name, classes, their counts, n_labelled,
    sample_error, manifold_error, output, and table, which holds the columns.
    """
    from softmanifold.analysis import _csv
    from softmanifold.cli import _predictions
    from softmanifold.io._read import read_rows

    wanted = {"--output": None if output == os.devnull else output}
    paths = _output.destinations(wanted, [model, data])
    classifier = Classifier.load(model)
    label = options.pop("label")
    rows = read_rows(data, classifier.feature_names, label=label, **reader_arguments(options))
    table = _predictions.table(classifier, rows, data)
    result = _predictions.result(classifier, rows, table) | {"output": paths.get("--output")}
    _output.write(paths, output=lambda path: _atomic.write_text(path, _csv.text(table)))
    if as_json:
        _output.print_json(result)
    elif output is None:
        click.echo(_csv.text(table).removeprefix("\ufeff"), nl=False)
    else:
        _output.print_summary(_predictions.summary(result))
