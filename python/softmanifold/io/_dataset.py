"""Checks what any reader found, and makes manifolds of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softmanifold._base._checks import Data, Integers
from softmanifold._model._classifier import ClassName
from softmanifold.io import _cells
from softmanifold.io._names import fold, listing, show
from softmanifold.manifolds import Samples

_FEWEST_TO_TOTAL = 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """The manifolds that `read_samples` found.

    Attributes
    ----------
    samples : Samples
        n samples with N features, in P manifolds.
    labels : dict, or None if no classes were asked for
        The class of each manifold, keyed by the P entries of ``samples.group_names``, in order.
    feature_names : tuple of str, or None
        The N column names of a table.
    n_dropped : int
        The number of rows left out because all their features were missing.
    """

    samples: Samples
    labels: dict[Any, ClassName] | None
    feature_names: tuple[str, ...] | None
    n_dropped: int

    def __repr__(self) -> str:
        names = listing(map(show, sorted(set((self.labels or {}).values()))), limit=6)
        classes = f" classes=[{names}]," if names else ""
        return f"Dataset({self.samples!r},{classes} n_dropped={self.n_dropped})"


@dataclass(frozen=True)
class Records:
    """What every reader returns: n rows, not yet checked. A missing name is NaN or empty text."""

    X: Data
    groups: Sequence[NDArray[Any]]
    """One or more vectors, shape (n,), that together identify each row's manifold."""
    labels: NDArray[Any] | None
    feature_names: tuple[str, ...] | None
    place: Callable[[int], str]
    """Says where a row is in the file."""
    notes: list[str]
    """Choices that the user should hear of."""
    interpret: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray
    """Gives names their type, once the padding that could blur it is gone."""
    first: int = 0
    """The number of the first feature."""


def assemble(records: Records) -> tuple[Dataset, list[str]]:
    """Return the data set, and the warnings that go with it."""
    # fmax passes over NaN unless there is nothing else, and needs no copy of the data.
    is_padding = np.isnan(np.fmax.reduce(records.X, axis=1))
    rows = np.flatnonzero(~is_padding)
    if not len(rows):
        raise ValueError("it has no samples: the features of every row are missing")
    _check_names(records, is_padding)
    X = records.X[rows] if is_padding.any() else records.X
    groups = group_names([_whole(records.interpret(vector[rows])) for vector in records.groups])
    _check_values(records, rows, X, groups)
    samples = Samples(X, groups)
    dataset = Dataset(
        samples=samples,
        labels=_manifold_labels(records, rows, samples),
        feature_names=records.feature_names,
        n_dropped=len(is_padding) - len(rows),
    )
    notes = [*records.notes, *_doubtful_groups(samples.group_names.tolist())]
    if records.feature_names and _ends_with_totals(samples):
        notes.append(
            f"{records.place(rows[-1])} looks like a row of totals or means, "
            f"but is taken as the manifold {show(groups.item(-1))}"
        )
    return dataset, notes


def group_names(vectors: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Return one name per row. Several parts are joined, as in "cat/left"."""
    if len(vectors) == 1:
        return vectors[0]
    # Escaping keeps ("a/b", "c") apart from ("a", "b/c").
    escapes = str.maketrans({"/": "\\/", "\\": "\\\\"})
    rows = zip(*map(_texts, vectors), strict=True)
    names = ["/".join(part.translate(escapes) for part in row) for row in rows]
    return np.array(names, dtype=object)


def _texts(vector: NDArray[Any]) -> list[str]:
    """Write names out, fractions with six digits if that keeps them apart."""
    values = vector.tolist()
    if vector.dtype.kind == "f":
        short = [f"{value:g}" for value in values]
        if len(set(short)) == len(np.unique(vector)):
            return short
    return list(map(str, values))


def _whole(names: NDArray[Any]) -> NDArray[Any]:
    """Make whole numbers integers: MATLAB's formats disagree on how they store them."""
    if names.dtype.kind == "f" and np.all((names == names.round()) & (np.abs(names) < 2**53)):
        return names.astype(np.int64)
    return names


def _is_missing(names: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(names == "" if names.dtype.kind in "UO" else ~np.isfinite(names))


def _check_names(records: Records, is_padding: NDArray[np.bool_]) -> None:
    no_group = np.any([_is_missing(vector) for vector in records.groups], axis=0)
    no_label = np.zeros_like(no_group) if records.labels is None else _is_missing(records.labels)
    for what, missing in (("group", no_group), ("label", no_label)):
        if len(rows := np.flatnonzero(missing & ~is_padding)):
            raise ValueError(f"{records.place(rows[0])} has features but no {what}")
    if len(rows := np.flatnonzero(is_padding & ~no_group & ~no_label)):
        groups = group_names(records.groups)
        filled = set(groups[~is_padding].tolist())
        for row, name in zip(rows.tolist(), groups[rows].tolist(), strict=True):
            if name not in filled:
                raise ValueError(
                    f"manifold {show(name)} is empty: the features of all its rows are missing, "
                    f"starting at {records.place(row)}"
                )


def _check_values(records: Records, rows: Integers, X: Data, groups: NDArray[Any]) -> None:
    lowest, highest = X.min(axis=1), X.max(axis=1)
    if len(faulty := np.flatnonzero(~(np.isfinite(lowest) & np.isfinite(highest)))):
        row = int(faulty[0])
        column = int(np.argmin(np.isfinite(X[row])))
        names = records.feature_names
        feature = f"column {show(names[column])}" if names else f"feature {column + records.first}"
        fault = "missing (NaN)" if np.isnan(X[row, column]) else "infinite"
        raise ValueError(
            f"{records.place(rows[row])}, {feature}: a value of manifold "
            f"{show(groups.item(row))} is {fault}"
        )
    if not lowest.any() and not highest.any():
        raise ValueError("every feature of every sample is zero")


def _manifold_labels(
    records: Records, rows: Integers, samples: Samples
) -> dict[Any, ClassName] | None:
    if records.labels is None:
        return None
    labels = _whole(records.interpret(records.labels[rows]))
    first = np.unique(samples._index, return_index=True)[1]
    if len(differing := np.flatnonzero(labels != labels[first][samples._index])):
        row = differing[0]
        earlier = first[samples._index[row]]
        raise ValueError(
            f"manifold {show(samples.groups.item(row))} has label {show(labels.item(earlier))} at "
            f"{records.place(rows[earlier])} but {show(labels.item(row))} at "
            f"{records.place(rows[row])}; all samples of a manifold must share one label"
        )
    return dict(zip(samples.group_names.tolist(), labels[first].tolist(), strict=True))


def _ends_with_totals(samples: Samples) -> bool:
    X = samples.X
    if len(X) < _FEWEST_TO_TOTAL or samples.counts[samples._index[-1]] > 1:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        total = X[:-1].sum(axis=0)
        # A spreadsheet saves the digits that it shows.
        return any(
            np.abs(X[-1] - row).max() <= 0.01 * np.abs(row).max() < np.inf
            for row in (total, total / (len(X) - 1))
        )


def _doubtful_groups(names: list[Any]) -> Iterator[str]:
    """Point out names that may be slips of typing, and so split or invent a manifold."""
    if not isinstance(names[0], str):
        return
    seen: dict[object, str] = {}
    for name in names:
        value = _cells.number(name, ".")
        key = fold(name).strip(".,;:") if value is None or np.isnan(value) else value
        if seen.setdefault(key, name) != name:
            yield f"groups {show(seen[key])} and {show(name)} look alike, but are two manifolds"
            break
    words = [name for name in names if not name.isdecimal()]
    if len(names) > 1 and words in (["NA"], ["NaN"], ["nan"]):
        yield f"group {show(words[0])} is taken as the name of a manifold, not as a missing value"
