"""Turns the ways of giving labels into one sign per manifold."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.manifolds import Samples, _AnyManifolds

Labels = ArrayLike | Mapping[Any, float]


def manifold_labels(manifolds: _AnyManifolds, y: Labels) -> Floats:
    """Return ±1 for each manifold, shape (P,)."""
    if isinstance(y, Mapping):
        return _from_mapping(manifolds, y)
    signs = _signs(y)
    count = manifolds.n_manifolds
    if isinstance(manifolds, Samples) and len(signs) == len(manifolds.X):
        return _from_samples(manifolds, signs)
    if len(signs) != count:
        other = f" or sample ({len(manifolds.X)})" if isinstance(manifolds, Samples) else ""
        raise ValueError(f"y must have one label per manifold ({count}){other}, got {len(signs)}")
    if isinstance(manifolds, Samples):
        _check_index(manifolds, y, signs)
    return signs


def _check_index(samples: Samples, y: ArrayLike, signs: Floats) -> None:
    """Refuse a pandas Series whose index names the groups, if its order says otherwise."""
    # Whoever has a Series has imported pandas.
    if (pandas := sys.modules.get("pandas")) is None or not isinstance(y, pandas.Series):
        return
    by_name = dict(zip(y.index, signs, strict=True))
    names = samples.group_names.tolist()
    if set(by_name) == set(names) and [by_name[name] for name in names] != signs.tolist():
        raise ValueError(
            "y is ambiguous: its labels could follow its index or the sorted group_names, and the "
            "two readings differ; pass y.to_dict() for the first, or y.to_numpy() for the second"
        )


def _signs(y: ArrayLike) -> Floats:
    try:
        array = _checks.real_array("y", y)
    except ValueError as error:
        raise ValueError(f"{error}; labels must be +1 or -1") from None
    if array.ndim != 1:
        raise ValueError(f"y must have one axis, got shape {array.shape}")
    wrong = np.flatnonzero((array != 1) & (array != -1))
    if len(wrong):
        raise ValueError(f"y must hold labels +1 or -1, got {array[wrong[0]]} at index {wrong[0]}")
    return array.astype(np.float64)


def _from_mapping(manifolds: _AnyManifolds, y: Mapping[Any, float]) -> Floats:
    if not isinstance(manifolds, Samples):
        raise ValueError(f"y may be a mapping only for Samples, got one for {manifolds!r}")
    names = manifolds.group_names.tolist()
    known = set(names)
    for name in names:
        if name not in y:
            raise ValueError(f"y has no label for group {name!r}")
    for name in y:
        if name not in known:
            raise ValueError(f"y labels group {name!r}, which is empty: no sample belongs to it")
    return _signs([y[name] for name in names])


def _from_samples(samples: Samples, signs: Floats) -> Floats:
    labels = np.empty(samples.n_manifolds)
    labels[samples._index] = signs
    varying = np.flatnonzero(labels[samples._index] != signs)
    if len(varying):
        raise ValueError(
            f"y varies within manifold {samples._name(samples._index[varying[0]])} "
            f"(at sample {varying[0]}); all samples of a manifold must share one label"
        )
    if len(labels) == len(signs) and not np.array_equal(labels, signs):
        raise ValueError(
            f"y is ambiguous: its {len(signs)} labels could follow the samples or the sorted "
            "group_names, and the two readings differ; pass a {group: label} mapping"
        )
    return labels
