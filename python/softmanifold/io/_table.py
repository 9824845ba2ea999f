"""Reads samples from rows of cells, whatever kind of file the rows came from."""

import array
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._text import clean, fold, show
from softmanifold.io import _cells
from softmanifold.io._dataset import Records
from softmanifold.io._names import USUAL, Catalogue
from softmanifold.io._options import OptionError, Options

Row = tuple[int, list[str]]
"""A line number, counted from 1, and the cells there."""

# The header is looked for in this many lines.
OPENING_LINES = 100
# What pandas calls a column with no name, and writes out when the table is saved again.
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)*")
_LISTED = re.compile(r"\[\d+\]$")
_ROWS_BETWEEN_MEMORY_CHECKS = 256


@dataclass(frozen=True)
class Header:
    """A row of column names. Of several candidates, the one with the highest score wins."""

    line: int
    cells: list[str]
    score: tuple[int, int]
    above: list[Row]


class Columns:
    """The positions of the columns, by their use. In a message, `where` introduces their list."""

    def __init__(self, cells: list[str], where: str, options: Options, n_levels: int = 0) -> None:
        self.names = [clean(cell) or f"Unnamed: {column}" for column, cell in enumerate(cells)]
        self.catalogue = catalogue = Catalogue(self.names, where)
        wanted = set(map(clean, options.features or ()))
        # A column of lists gives features such as "embedding[0]".
        wanted |= {name.rpartition("[")[0] for name in wanted if _LISTED.search(name)}
        exact = {column for column, name in enumerate(self.names) if name in wanted}
        self.known = known = exact or set(catalogue.matches(wanted))
        self.groups, self.label = catalogue.naming(options)
        self.groups = [column for column in self.groups if options.group or column not in known]
        ignored = [column for name in options.ignore for column in catalogue.every("ignore", name)]
        taken = {*self.groups, *self.label, *ignored, *range(n_levels)}
        plain, doubtful = map(catalogue.matches, USUAL["label"])
        # Beside a column "x", a column "y" is a coordinate.
        classes = [] if options.label else plain or ([] if catalogue.matches(["x"]) else doubtful)
        self.classes = [column for column in classes if column not in taken | known]
        free = sorted((known or set(range(len(cells)))) - taken - set(self.classes))
        if options.features is not None and self.classes:
            self.label = [self.classes.pop(0)]
        named = [not _UNNAMED.fullmatch(name) for name in self.names]
        self.features = [column for column in free if named[column]]
        if not self.features:
            raise ValueError(f"no column is left to be a feature ({catalogue})")
        self.feature_names = [self.names[column] for column in self.features]
        # Pandas and R put row names before the first named column. Later ones must be empty.
        unnamed, first = [column for column in free if not named[column]], named.index(True)
        self.index = {column for column in unnamed if column < first or clean(cells[column])}
        self.blank = set(unnamed) - self.index

    def notes(self, unnamed: Iterable[int]) -> list[str]:
        """Point out the columns that were left out unasked."""
        found = [f"{column + 1} has no name, so it is taken for a row index" for column in unnamed]
        found += [f"{show(self.names[column])} is taken for classes" for column in self.classes]
        return [f"column {note} and left out" for note in found]

    def not_a_feature(self, cause: str) -> ValueError:
        # A classifier cannot do without the columns that it names.
        if self.known:
            return ValueError(cause)
        if self.groups:
            return OptionError(cause, "ignore", "if this column is not a feature")
        advice = "if this column names the manifolds, and ignore it if not"
        return OptionError(f"{cause} ({self.catalogue})", "group", advice)


def find_header(rows: Iterable[Row], options: Options) -> Header | None:
    """Return the first row with the most of the wanted names and, among those, the most names."""
    given = [*options.group, *options.ignore, options.label_name, *(options.features or ())[:1]]
    unnamed = ["group"] * (not options.group) + ["label"] * (options.label is True)
    wanted = [{fold(name)} for name in given if name]
    wanted += [{name for names in USUAL[option] for name in names} for option in unnamed]
    best = None
    seen: list[Row] = []
    for line, cells in (row for row in rows if any(map(str.strip, row[1]))):
        # NumPy's savetxt writes the header as a comment.
        cells = [cells[0].removeprefix("# "), *cells[1:]]
        present = set(map(fold, cells))
        n_found = sum(not present.isdisjoint(names) for names in wanted)
        if best is None or (n_found, len(cells)) > best.score:
            # Below a row of about the same width, rising numbers are likelier to be a sample.
            n_above = sum(map(bool, seen[-1][1])) if seen else 0
            is_numbering = _numbering(cells) and 2 * n_above <= len(cells)
            score = (n_found, len(cells) if is_numbering else sum(map(_cells.is_text, cells)))
            if best is None or score > best.score:
                best = Header(line, cells, score, seen.copy())
        seen.append((line, cells))
    return best


def _numbering(cells: list[str]) -> bool:
    """Return whether the cells number the columns, as pandas does for want of names."""
    numbers = [cell.strip().zfill(20) for cell in cells if cell.strip()]
    return all(map(str.isdecimal, numbers)) and numbers == sorted(set(numbers))


def read(
    header: Header, body: Callable[[], Iterator[Row]], options: Options, *, point_is_usual: bool
) -> Records:
    """Read the rows under a header. Each call of `body` starts at the first of them."""
    first = header.above[0][0] if header.above and not header.score[1] else header.line
    no_header = f"it has no header, as line {first} looks like a sample; add a line of names"
    if not any(header.score):
        raise ValueError(no_header)
    columns = Columns(header.cells, f"line {header.line}, taken as the header, has", options)
    naming = columns.groups + columns.label
    # Sorting the header with the rows puts samples where a title would be.
    for line, cells in header.above:
        used = [cells[column] for column in naming + columns.features if column < len(cells)]
        is_full = len(used) == len(naming + columns.features) and all(map(str.strip, used))
        if is_full and not any(map(_cells.is_text, used[len(naming) :])):
            cause = f"looks like a sample, but is above the header on line {header.line}; move it"
            raise ValueError(f"line {line} {cause}" if header.score[1] else no_header)
    rows = _data_rows(header, body(), columns)
    features = ((line, [cells[column] for column in columns.features]) for line, cells in rows)
    decimal = options.decimal or _cells.decimal_mark(features, point_is_usual)
    values, lines = array.array("d"), array.array("q")
    names: dict[int, list[str]] = {column: [] for column in naming}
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
        raise ValueError(f"it has no rows under the header on line {header.line}")
    notes = columns.notes(sorted(used_index))
    if not (any(map(_cells.is_text, columns.feature_names)) or _numbering(columns.feature_names)):
        # A name that recurs in its own column, beside numbers only, is a value of that column.
        if any(columns.names[column] in names[column] for column in naming):
            raise ValueError(no_header)
        notes += [f"line {header.line} has only numbers, but is the header"] * (not header.score[1])
    X = np.frombuffer(values).reshape(len(lines), -1)
    vectors = [np.array(names[column], dtype=object) for column in naming]
    labels, places = vectors.pop() if columns.label else None, np.array(lines)
    return Records(X, vectors, labels, columns.feature_names, "line", places, notes, decimal)


def _data_rows(header: Header, rows: Iterator[Row], columns: Columns) -> Iterator[Row]:
    """Yield the rows that hold samples, each long enough for every column in use."""
    named = [column for column, cell in enumerate(header.cells) if cell.strip()]
    width = 1 + max(named + columns.groups + columns.label)
    for line, cells in rows:
        # Joining files end to end repeats the header.
        if not any(map(clean, cells)) or cells == header.cells:
            continue
        if len(cells) < width or any(map(str.strip, cells[len(columns.names) :])):
            raise ValueError(f"the header has {width} cells but line {line} has {len(cells)}")
        for column in columns.blank:
            if column < len(cells) and cells[column].strip():
                cause = f"line {line} has {show(cells[column])} in column {column + 1}"
                advice = f"with {columns.names[column]!r} to leave it out, or give it a name"
                raise OptionError(f"{cause}, which has no name in the header", "ignore", advice)
        yield line, cells


def _features(line: int, cells: list[str], columns: Columns, decimal: str) -> list[float]:
    values = _cells.numbers(texts := [cells[column] for column in columns.features], decimal)
    if len(values) == len(texts):
        return values
    cell, name = texts[len(values)], columns.feature_names[len(values)]
    place = f"line {line}, column {show(name)}: {show(cell)}"
    if _cells.is_text(cell):
        raise columns.not_a_feature(f"{place} is not a number")
    raise ValueError(f"{place} does not fit the table's decimal mark, {decimal!r}")
