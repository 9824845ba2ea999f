"""What ``softmanifold predict`` writes and prints."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from softmanifold._base._text import fold, listing, show
from softmanifold._model._classifier import Classifier
from softmanifold.analysis._report import count
from softmanifold.cli._classes import matching
from softmanifold.cli._program import warn
from softmanifold.io._dataset import Records


def table(classifier: Classifier, rows: Records, file: str) -> pd.DataFrame:
    """Return a row for each sample, in the order of the file."""
    if n_skipped := rows.n_dropped + rows.n_incomplete:
        warn(f"no prediction for {count(n_skipped, 'row')} with missing features")
    if dropped := rows.dropped_features:
        warn(f"features that are missing throughout are left out: {listing(map(show, dropped))}")
    X = rows.X
    if rows.feature_names and classifier.feature_names:
        places = classifier._places(repr(file), rows.feature_names)
        X = X if places is None else X[:, places]
    classifier._check_features(repr(file), X.shape[1])
    fields = classifier.decision_function(X)
    columns = {
        rows.unit: rows.numbers,
        "group": rows.manifolds() if rows.groups else None,
        "label": rows.labels,
        "prediction": np.array(classifier.classes, dtype=object)[classifier._winners(fields)],
        "field": fields if fields.ndim == 1 else fields.max(axis=1),
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None})


def result(classifier: Classifier, rows: Records, table: pd.DataFrame) -> dict[str, Any]:
    """Return the object that ``--json`` prints."""
    counts = Counter(table["prediction"])
    wanted, found = (set(map(fold, each.feature_names or ())) for each in (classifier, rows))
    return {
        "n_samples": len(table),
        "n_features": classifier.weights.shape[-1],
        "by_name": bool(wanted & found),
        "classes": classifier.classes,
        "counts": [counts[name] for name in classifier.classes],
        **_errors(classifier, table),
        "table": table.to_dict("list"),
    }


def _errors(classifier: Classifier, table: pd.DataFrame) -> dict[str, Any]:
    """Compare the predictions with those labels that name a class."""
    labels = table["label"].tolist() if "label" in table else []
    # A file's labels get their type from one another, so 1 here may be "1" or 1.0 in training.
    given = {str(label) for label in labels if label == label} - {""}
    found = {text: matching(classifier.classes, text) for text in given}
    if unknown := sorted(text for text, names in found.items() if len(names) != 1):
        shown = listing(map(show, unknown), limit=6)
        warn(f"the error leaves out labels that name no class of the classifier: {shown}")
    known = [row for row, label in enumerate(labels) if len(found.get(str(label), ())) == 1]
    scored = table.iloc[known]
    is_wrong = scored["prediction"] != [found[str(labels[row])][0] for row in known]
    has_groups = known and "group" in table
    return {
        "n_labelled": len(known),
        "sample_error": is_wrong.mean() if known else None,
        "manifold_error": is_wrong.groupby(scored["group"]).any().mean() if has_groups else None,
    }


def summary(report: Mapping[str, Any]) -> dict[str, str]:
    """Return the lines of the readable summary, by heading."""
    pairs = zip(report["counts"], report["classes"], strict=True)
    lines = {
        "Samples": str(report["n_samples"]),
        "Features": f"N = {report['n_features']}, by {'name' if report['by_name'] else 'position'}",
        "Predicted": listing(f"{number} {show(name)}" for number, name in pairs),
    }
    if n_labelled := report["n_labelled"]:
        lines["Error"] = f"{report['sample_error']:.2%} of {count(n_labelled, 'labelled sample')}"
        if report["manifold_error"] is not None:
            lines["Error"] += f", {report['manifold_error']:.2%} of manifolds"
    return lines | {"Saved": report["output"] or "nothing"}
