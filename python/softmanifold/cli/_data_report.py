"""Echoes what was read, so that a wrong layout shows at once."""

from typing import Any

from softmanifold._base._text import listing, show
from softmanifold.analysis._report import count, sizes
from softmanifold.io import Dataset
from softmanifold.io._doubts import constant_features


def fields(dataset: Dataset) -> dict[str, Any]:
    """Return the entries of ``--json`` that describe the data."""
    samples = dataset.samples
    return {
        "n_manifolds": samples.n_manifolds,
        "n_features": samples.n_features,
        "n_samples": len(samples.X),
        "n_dropped": dataset.n_dropped,
        "n_incomplete": dataset.n_incomplete,
        "dropped_features": dataset.dropped_features,
        "group_names": samples.group_names,
        "counts": samples.counts,
        "feature_names": dataset.feature_names,
    }


def lines(dataset: Dataset) -> dict[str, str]:
    """Return the same as lines of a summary, by heading."""
    found = sizes(dataset.samples.counts, dataset.samples.n_features)
    if dataset.feature_names:
        found["Features"] += f" ({listing(map(show, dataset.feature_names), limit=8)})"
    if n_constant := len(constant_features(dataset.samples)):
        verb = "vary" if n_constant > 1 else "varies"
        found["Features"] += f", of which {n_constant} never {verb}"
    names = listing(map(show, dataset.dropped_features), limit=8)
    dropped = [
        (dataset.n_dropped, "row", "with every feature missing"),
        (len(dataset.dropped_features), "feature", f"missing throughout ({names})"),
        (dataset.n_incomplete, "sample", "with a missing value"),
    ]
    if parts := [f"{count(number, noun)} {cause}" for number, noun, cause in dropped if number]:
        found["Dropped"] = "; ".join(parts)
    return found
