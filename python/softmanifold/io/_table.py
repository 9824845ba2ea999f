"""Reads samples from rows of cells, whatever kind of file the rows came from."""

import array
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Data
from softmanifold.io import _cells, _names
from softmanifold.io._dataset import Records
from softmanifold.io._names import clean, listing, show
from softmanifold.io._options import OptionError, Options

Row = tuple[int, list[str]]
"""A line number, counted from 1, and the cells there."""

OPENING_LINES = 100
"""The header is looked for in this many lines."""

# What pandas calls a column with no name, and writes out when the table is saved again.
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)*")
_ROWS_BETWEEN_MEMORY_CHECKS = 256
# Fewer consecutive integers than this could well be measurements.
_SHORTEST_COUNTER = 6


@dataclass(frozen=True)
class Header:
    """A row of column names. Of several candidates, the one with the highest score wins."""

    last_line: int
    cells: list[str]
    score: tuple[int, int]
    above: list[Row]


@dataclass(frozen=True)
class Columns:
    """The positions of the columns, by their use."""

    names: list[str]
    groups: list[int]
    label: int | None
    features: list[int]
    index: list[int]
    """Unnamed columns before the first named one, where pandas and R put row names."""
    blank: list[int]
    """The other unnamed columns, which must be empty."""
    classes: list[int]
    """Columns whose names show that they hold classes, when none are wanted."""

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of the features, in order."""
        return tuple(self.names[column] for column in self.features)

    @property
    def naming(self) -> list[int]:
        """The columns of the groups and the label."""
        return self.groups if self.label is None else [*self.groups, self.label]


def find_header(rows: Iterable[Row], options: Options) -> Header | None:
    """Return the first row with the most of the wanted names and, among those, the most text."""
    wanted = _names.header_names(options)
    best = None
    seen: list[Row] = []
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            continue
        # NumPy's savetxt writes the header as a comment.
        cells = [cells[0].removeprefix("# "), *cells[1:]]
        present = set(map(_names.fold, cells))
        n_found = sum(not present.isdisjoint(names) for names in wanted)
        if best is None or (n_found, len(cells)) > best.score:
            score = (n_found, sum(map(_cells.is_text, cells)))
            if best is None or score > best.score:
                best = Header(line, cells, score, seen.copy())
        seen.append((line, cells))
    return best


def read(
    header: Header, body: Callable[[], Iterator[Row]], options: Options, *, point_is_usual: bool
) -> Records:
    """Read the rows under a header. Each call of `body` starts at the first of them."""
    where = f"line {header.last_line}, taken as the header, has"
    columns = choose_columns(header.cells, where, options)
    _check_title(header, columns)

    def feature_rows() -> Iterator[Row]:
        for line, cells in _data_rows(header, body(), columns):
            yield line, [cells[column] for column in columns.features]

    decimal = options.decimal or _cells.decimal_mark(feature_rows(), point_is_usual)
    values, lines = array.array("d"), array.array("q")
    names: dict[int, list[str]] = {column: [] for column in columns.naming}
    used_index: set[int] = set()
    for line, cells in _data_rows(header, body(), columns):
        values.extend(_features(line, cells, columns, decimal))
        lines.append(line)
        for column, column_names in names.items():
            column_names.append(clean(cells[column]))
        used_index.update(column for column in columns.index if cells[column].strip())
        if len(lines) % _ROWS_BETWEEN_MEMORY_CHECKS == 0:
            # Growing the buffer, or dropping rows from it, takes a second copy.
            _checks.fits_in_memory(f"the table up to line {line}", 16 * len(values))
    if not lines:
        raise ValueError(f"it has no rows under the header on line {header.last_line}")
    X = np.frombuffer(values).reshape(len(lines), -1)
    groups = [np.array(names[column], dtype=object) for column in columns.groups]
    return Records(
        X=X,
        groups=groups,
        labels=None if columns.label is None else np.array(names[columns.label], dtype=object),
        feature_names=columns.feature_names,
        place=lambda row: f"line {lines[row]}",
        interpret=lambda cells: _cells.names(cells.tolist(), decimal),
        notes=list(notes(X, columns, groups, used_index)),
    )


def choose_columns(
    cells: list[str], where: str, options: Options, never_features: Iterable[int] = ()
) -> Columns:
    """Give each cell of a header its use. In a message, `where` introduces their list."""
    names = [clean(cell) or f"Unnamed: {column}" for column, cell in enumerate(cells)]
    contents = f"{where} {listing(map(show, names))}"
    if len(names) == 1:
        raise ValueError(
            f"it is not a table with commas, semicolons, tabs or bars between cells ({contents})"
        )
    catalogue = _names.Catalogue(names, contents)
    groups = catalogue.groups(options)
    label = catalogue.one("label", options.label_name) if options.label else None
    ignored = [column for name in options.ignore for column in catalogue.every("ignore", name)]
    taken = {*groups, label, *ignored, *never_features}
    classes = [] if options.label else [c for c in _class_columns(catalogue) if c not in taken]
    taken.update(classes)
    named = [not _UNNAMED.fullmatch(name) for name in names]
    free = [column for column in range(len(names)) if column not in taken]
    features = [column for column in free if named[column]]
    if not features:
        raise ValueError(f"no column is left to be a feature ({contents})")
    first_named = named.index(True)
    unnamed = [column for column in free if not named[column]]
    index = [column for column in unnamed if column < first_named or clean(cells[column]) != ""]
    blank = [column for column in unnamed if column not in index]
    return Columns(names, groups, label, features, index, blank, classes)


def _class_columns(catalogue: _names.Catalogue) -> list[int]:
    plain, doubtful = map(catalogue.matches, _names.USUAL["label"])
    # Beside a column "x", a column "y" is a coordinate.
    return plain or ([] if catalogue.matches(["x"]) else doubtful)


def _check_title(header: Header, columns: Columns) -> None:
    """Refuse to skip a sample as if it were a title, as after sorting the header with the rows."""
    names = columns.naming
    for line, cells in header.above:
        if (
            len(cells) > max(*names, *columns.features)
            and all(cells[column].strip() for column in [*names, *columns.features])
            and not any(_cells.is_text(cells[column]) for column in columns.features)
        ):
            raise ValueError(
                f"line {line} looks like a sample, but is above the header on line "
                f"{header.last_line}; move or delete it"
            )


def _data_rows(header: Header, rows: Iterator[Row], columns: Columns) -> Iterator[Row]:
    """Yield the rows that hold samples, each long enough for every column in use."""
    width = len(columns.names)
    while width - 1 in columns.blank:
        width -= 1
    for line, cells in rows:
        # Joining files end to end repeats the header.
        if not any(map(clean, cells)) or cells == header.cells:
            continue
        if len(cells) < width or any(map(str.strip, cells[len(columns.names) :])):
            cause = (
                "the row is cut short, or is a note"
                if len(cells) < width
                else "a column has no name, or a cell holds the delimiter without quotes"
            )
            raise ValueError(
                f"the header has {width} cells but line {line} has {len(cells)}: {cause}"
            )
        for column in columns.blank:
            if column < len(cells) and cells[column].strip():
                raise OptionError(
                    f"line {line} has {show(cells[column])} in column {column + 1}, which has no "
                    "name in the header",
                    "ignore",
                    f"with {columns.names[column]!r} to leave it out, or give it a name",
                )
        yield line, cells


def _features(line: int, cells: list[str], columns: Columns, decimal: str) -> list[float]:
    values = _cells.plain_numbers([cells[column] for column in columns.features], decimal)
    if values is not None:
        return values
    values = []
    for column in columns.features:
        cell = cells[column]
        if (value := _cells.number(cell, decimal)) is None:
            place = f"line {line}, column {show(columns.names[column])}: {show(cell)}"
            if not _cells.is_text(cell):
                raise ValueError(f"{place} does not fit the table's decimal mark, {decimal!r}")
            raise OptionError(
                f"{place} is not a number", "ignore", "if this column is not a feature"
            )
        values.append(value)
    return values


def notes(
    X: Data, columns: Columns, groups: list[NDArray[Any]], unnamed: Iterable[int]
) -> Iterator[str]:
    """Point out the columns that were left out unasked, and features that may not be any."""
    names = columns.feature_names
    for column in sorted(unnamed):
        yield f"column {column + 1} has no name, so it is taken for a row index and left out"
    for column in columns.classes:
        yield f"column {show(columns.names[column])} is taken for classes and left out"
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        yield f"several columns are named {listing(map(show, repeated))}; each is a feature"
    repeats: defaultdict[object, Iterator[int]] = defaultdict(itertools.count)
    within = np.array([next(repeats[key]) for key in zip(*groups, strict=True)])
    for what, counter in {"the rows": np.arange(len(X)), "each group's rows": within}.items():
        if np.count_nonzero(counter) + 1 >= _SHORTEST_COUNTER:
            for column in np.flatnonzero((X[0] == 0) | (X[0] == 1)).tolist():
                if np.array_equal(X[:, column], X[0, column] + counter):
                    yield (
                        f"column {show(names[column])} only counts {what}, "
                        "but is a feature unless you ignore it"
                    )
        if len(repeats) == 1:
            break
