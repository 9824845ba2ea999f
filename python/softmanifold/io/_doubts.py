"""The one check of the samples: points out what was read, but can hardly be what was meant."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softmanifold._base._text import fold, listing, show
from softmanifold.analysis._report import count
from softmanifold.io import _cells
from softmanifold.io._dataset import Records
from softmanifold.manifolds import Samples

# Fewer samples than this could well agree by chance.
_FEWEST_CONSTANT = 10
_FEWEST_TO_TOTAL = 5
_ABSENT = ("missing", "<missing>", "undefined", "<undefined>", "nil", "nat", "?")


def doubts(records: Records, samples: Samples) -> Iterator[str]:
    """Yield the reader's own notes, and then those on features, names and samples."""
    yield from records.notes
    if repeated := [name for name, n in Counter(records.features).items() if n > 1]:
        yield f"several columns are named {listing(map(show, repeated))}; each is a feature"
    if len(constant := constant_features(samples)):
        verb = "vary" if len(constant) > 1 else "varies"
        yield f"{count(len(constant), 'feature')} never {verb}: {records.name(constant)}"
    yield from _indices(records, samples)
    for vector in records.groups:
        yield from _slips("group", vector)
    if records.labels is not None and len(set(records.labels.tolist())) > 2:
        yield from _slips("label", records.labels)
    yield from _stray_samples(records, samples)


def constant_features(samples: Samples) -> NDArray[np.intp]:
    X = samples.X
    return np.flatnonzero((X.min(axis=0) == X.max(axis=0)) & (len(X) >= _FEWEST_CONSTANT))


def totals(records: Records, use: str) -> Iterator[str]:
    """Point out a table's last row if it sums up the others. `use` is what it is taken for."""
    X = records.X
    if not records.feature_names or len(X) < _FEWEST_TO_TOTAL:
        return
    with np.errstate(over="ignore", invalid="ignore"):
        rows = X[:-1].sum(axis=0) / np.array([[1], [len(X) - 1]])
        errors, sizes = np.abs(X[-1] - rows).max(axis=1), np.abs(rows).max(axis=1)
    # A spreadsheet saves the digits that it shows, but a mean is far nearer than a sample.
    if np.any(errors < 0.01 * sizes) and np.ptp(X[:-1], axis=0).max() > 10 * errors.min():
        yield f"{records.place(-1)} looks like a row of totals or means, but is {use}"


def _indices(records: Records, samples: Samples) -> Iterator[str]:
    """Find whole numbers whose order has a chance below about 1% among N measurements."""
    X, index = samples.X, samples._index
    evidence = math.log(100 * samples.n_features)
    whole = np.flatnonzero((X[:100] == X[:100].round()).all(axis=0))
    for what, sets in {"the rows": 0 * index, "each group's rows": index}.items():
        order = np.argsort(sets, kind="stable")
        pairs = np.array([order[:-1], order[1:]])[:, np.diff(sets[order]) == 0]
        # The first few steps rule out nearly every feature, and keep the copies small.
        rising = whole if sum(map(math.lgamma, np.bincount(sets) + 1)) > evidence else whole[:0]
        for before, after in (pairs[:, :50], pairs):
            rising = rising[(X[np.ix_(after, rising)] > X[np.ix_(before, rising)]).all(axis=0)]
        if 0 < len(rising) < samples.n_features:
            fault = f"only counts {what}, in rising whole numbers"
            yield f"{records.name(rising)} {fault}, but is a feature unless you ignore it"
        whole = np.setdiff1d(whole, rising)
    for column in whole if records.feature_names and not records.groups else ():
        runs = np.count_nonzero(np.diff(X[:, column])) + 1
        if 3 <= runs <= len(X) / 2 and runs == len(np.unique(X[:, column])) and len(X) > evidence:
            yield f"{records.name([column])} may name {runs} groups, but is taken as a feature"
    block = X[np.ix_(index == samples.counts.argmax(), whole)]
    lowest, highest = ((block == end(axis=0)[whole]).sum(axis=0) for end in (X.min, X.max))
    for column in whole[(lowest * highest > 0) & (abs(lowest - highest) <= 1)]:
        values, codes = np.unique(X[:, column], return_inverse=True)
        cells = samples.n_manifolds * len(values)
        if 2 * evidence < cells - samples.n_manifolds < 2 * len(X):
            table = np.bincount(index * len(values) + codes, minlength=cells)
            table = table.reshape(-1, len(values))
            if np.mean(table == table.max(axis=1, keepdims=True)) >= 0.9:
                yield (
                    f"{records.name([column])} cycles like an index, through the same "
                    f"{len(values)} values in each manifold; ignore it or, if the table is in long "
                    "form, pivot it to a row per sample and a column per feature"
                )


def _slips(what: str, vector: NDArray[Any]) -> Iterator[str]:
    """Point out names that may split or invent a manifold or a class."""
    names = sorted(set(vector.tolist()))
    seen: dict[object, object] = {}
    for name in names:
        key = _cells.number(name, ".") if isinstance(name, str) else name
        if (key != key or fold(str(name)) in _ABSENT) and len(names) > 1:
            yield f"{what} {show(name)} is taken as a name, not as a missing value"
        if key is None or key != key:
            key = fold(name).strip(".,;:")
        elif isinstance(key, float) and not key.is_integer():
            key = float(f"{key:.7g}") if abs(key) < 1e4 else round(key, 6)
        if seen.setdefault(key, name) != name:
            yield f"{what}s {show(seen[key])} and {show(name)} look alike, but are kept apart"
            break


def _stray_samples(records: Records, samples: Samples) -> Iterator[str]:
    X, index, counts = samples.X, samples._index, samples.counts
    is_single = counts[index] == 1
    if is_single[-1]:
        yield from totals(records, "a manifold")
    if np.median(counts) >= 3 and len(single := np.flatnonzero(is_single)):
        found = (f"{show(samples.groups.item(row))} at {records.place(row)}" for row in single)
        yield f"among larger manifolds, these have only one sample: {listing(found, limit=6)}"
    is_flat = (X.min(axis=1) == X.max(axis=1)) & (samples.n_features > 2)
    rows, last = np.arange(len(X)), np.full(len(counts), -1)
    np.maximum.at(last, index[~is_flat], rows[~is_flat])
    ending = rows[(rows > last[index]) & (last[index] >= 0)]
    # A trial without a spike is no padding. Such trials end a manifold as often as they begin it.
    if len(ending) > 5 * len(counts) * (is_flat.sum() - len(ending)) / len(X):
        names = listing(map(show, np.unique(samples.groups[ending]).tolist()), limit=6)
        yield (
            f"{count(len(ending), 'sample')} at the end of manifolds {names} may be padding: all "
            f"the features are {X[ending[0], 0] or 'zero'}; only padding with NaN is dropped"
        )
