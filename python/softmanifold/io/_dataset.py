"""Checks what any reader found, and makes manifolds of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softmanifold._base._checks import Data
from softmanifold._base._text import listing, show
from softmanifold._model._classifier import ClassName
from softmanifold.analysis._report import count
from softmanifold.io import _cells
from softmanifold.io._options import OptionError, Options
from softmanifold.manifolds import Samples


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """The manifolds that `read_samples` found.

    Attributes
    ----------
    samples : Samples
        n samples with N features, in P manifolds. Groups named by several columns are joined, as
        in "cat/left". With labels and no group, each sample is named after its line or number.
    labels : dict, or None if no classes were asked for
        The class of each manifold, keyed by the P entries of ``samples.group_names``, in order.
    feature_names : tuple of str, or None
        The N column names of a table.
    n_dropped : int
        The number of rows left out because all their features were missing.
    dropped_features : tuple
        The names or numbers of the features that `drop_missing` left out.
    n_incomplete : int
        The number of samples that it left out after that.
    """

    samples: Samples
    labels: dict[Any, ClassName] | None
    feature_names: tuple[str, ...] | None
    n_dropped: int
    dropped_features: tuple[str | int, ...] = ()
    n_incomplete: int = 0

    def __repr__(self) -> str:
        names = listing(map(show, sorted(set((self.labels or {}).values()))), limit=6)
        classes = f" classes=[{names}]," if names else ""
        return f"Dataset({self.samples!r},{classes} n_dropped={self.n_dropped})"


@dataclass(frozen=True)
class Records:
    """What every reader returns: n rows. A missing name is NaN or empty text."""

    X: Data
    groups: Sequence[NDArray[Any]]
    """Any number of vectors, shape (n,), that together identify each row's manifold."""
    labels: NDArray[Any] | None
    features: Sequence[Any]
    """Their names, or else their numbers."""
    unit: str
    numbers: NDArray[Any]
    """With `unit`, where each row is in the file, as in "line 7"."""
    notes: list[str]
    decimal: str | None = None
    """Set while the names are cells, which get their type once the padding is gone."""
    n_dropped: int = 0
    dropped_features: tuple[str | int, ...] = ()
    n_incomplete: int = 0

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return tuple(self.features) if isinstance(self.features[0], str) else None

    def place(self, row: Any) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def name(self, columns: Any) -> str:
        """Name some features."""
        word = "column" if isinstance(self.features[0], str) else "feature"
        names = listing((show(self.features[column]) for column in columns), limit=6)
        return f"{word}{'s' * (len(columns) > 1)} {names}"

    def manifolds(self) -> NDArray[Any]:
        """Return one name per row. Several parts are joined, as in "cat/left"."""
        if len(self.groups) < 2:
            return self.groups[0] if self.groups else self.numbers
        # Escaping keeps ("a/b", "c") apart from ("a", "b/c").
        escapes = str.maketrans({"/": "\\/", "\\": "\\\\"})
        rows = zip(*map(_texts, self.groups), strict=True)
        return np.array(["/".join(part.translate(escapes) for part in row) for row in rows], object)

    def rows(self, kept: NDArray[np.bool_]) -> "Records":
        """Return some of the rows, with names of their proper type."""
        groups = [_typed(vector[kept], self.decimal) for vector in self.groups]
        labels = None if self.labels is None else _typed(self.labels[kept], self.decimal)
        X, numbers = self.X if kept.all() else self.X[kept], self.numbers[kept]
        return replace(self, X=X, groups=groups, labels=labels, numbers=numbers, decimal=None)


def usable(records: Records, options: Options) -> Records:
    """Drop padding and, if asked to, what is incomplete. Refuse what is left unless it is whole."""
    # fmax passes over NaN unless there is nothing else, and needs no copy of the data.
    is_padding = np.isnan(np.fmax.reduce(records.X, axis=1))
    if is_padding.all():
        raise ValueError("it has no samples: the features of every row are missing")
    is_named = np.ones(len(is_padding), dtype=bool)
    naming = [*(("group", each) for each in records.groups), ("label", records.labels)]
    # Plain rows make no manifolds, so they can do without names.
    for what, vector in naming if options.features is None else []:
        is_named &= _is_named(vector)
        if not options.drop_missing and len(rows := np.flatnonzero(~is_named & ~is_padding)):
            cause = f"{records.place(rows[0])} has features but no {what}"
            raise OptionError(cause, "drop_missing", f"to drop {count(len(rows), 'such sample')}")
    is_dead = np.isnan(np.fmax.reduce(records.X, axis=0))
    X = np.compress(~is_dead, records.X, axis=1) if is_dead.any() else records.X
    kept = is_named & ~np.isnan(X.min(axis=1))
    n_incomplete = int(np.sum(~kept & ~is_padding))
    if (n_incomplete or is_dead.any()) and not options.drop_missing:
        filled, dead = records.rows(~is_padding), np.flatnonzero(is_dead)
        faults = [f"{count(len(dead), 'whole feature')} ({records.name(dead)})"] * (len(dead) > 0)
        faults += [f"single values of {count(n_incomplete, 'sample')}"] * (n_incomplete > 0)
        total = f"{count(np.isnan(filled.X).sum(), 'missing value')} in all: {' and '.join(faults)}"
        cause = f"{_first(filled, np.isnan(filled.X))} is missing (NaN); it has {total}"
        raise OptionError(cause, "drop_missing", "to drop such features, and then such samples")
    if not kept.any():
        raise ValueError("no sample is left: each has a missing value")
    lost = np.flatnonzero(is_named & ~kept)
    if options.features is None and records.groups and len(lost):
        groups = records.manifolds()
        left = set(groups[kept].tolist())
        empty = {groups.item(row): row for row in lost[::-1] if groups.item(row) not in left}
        for name, row in reversed(empty.items()):
            cause = f"manifold {show(name)} is empty: no row is whole, from {records.place(row)} on"
            if not options.drop_missing:
                raise OptionError(cause, "drop_missing", "to drop it")
            records = replace(records, notes=[*records.notes, f"{cause}, so it is dropped"])
    features = np.array(records.features, dtype=object)
    records = replace(records, X=X, features=features[~is_dead].tolist()).rows(kept)
    if np.isinf([records.X.min(), records.X.max()]).any():
        raise ValueError(f"{_first(records, np.isinf(records.X))} is infinite")
    gone, n_dropped = tuple(features[is_dead]), int(is_padding.sum())
    return replace(records, n_dropped=n_dropped, dropped_features=gone, n_incomplete=n_incomplete)


def assemble(records: Records) -> Dataset:
    """Make manifolds of usable rows."""
    if not records.X.any():
        raise ValueError("every feature of every sample is zero")
    samples, classes = Samples(records.X, records.manifolds()), None
    if (labels := records.labels) is not None:
        first = np.unique(samples._index, return_index=True)[1]
        for row in np.flatnonzero(labels != labels[first][samples._index]):
            rows = first[samples._index[row]], row
            both = " but ".join(f"{show(labels.item(at))} at {records.place(at)}" for at in rows)
            cause = f"manifold {show(samples.groups.item(row))} has label {both}"
            raise ValueError(f"{cause}; all samples of a manifold must share one label")
        classes = dict(zip(samples.group_names.tolist(), labels[first].tolist(), strict=True))
    shared = ("feature_names", "n_dropped", "dropped_features", "n_incomplete")
    return Dataset(samples=samples, labels=classes, **{n: getattr(records, n) for n in shared})


def _is_named(vector: NDArray[Any] | None) -> Any:
    return vector is None or (vector != "" if vector.dtype.kind in "UO" else np.isfinite(vector))


def _texts(vector: NDArray[Any]) -> list[str]:
    """Write names out, fractions with six digits if that keeps them apart."""
    if vector.dtype.kind == "f":
        short = [f"{value:g}" for value in vector.tolist()]
        if len(set(short)) == len(np.unique(vector)):
            return short
    return list(map(str, vector.tolist()))


def _typed(names: NDArray[Any], decimal: str | None) -> NDArray[Any]:
    """Make whole numbers integers: MATLAB's formats disagree on how they store them."""
    names = _cells.names(names.tolist(), decimal) if decimal else names
    if names.dtype.kind == "f" and np.all((names == names.round()) & (np.abs(names) < 2**53)):
        return names.astype(np.int64)
    return names


def _first(records: Records, is_faulty: NDArray[np.bool_]) -> str:
    row, column = divmod(int(is_faulty.argmax()), is_faulty.shape[1])
    manifold = f" of manifold {show(records.manifolds().item(row))}" if records.groups else ""
    return f"{records.place(row)}, {records.name([column])}: a value{manifold}"
