"""Splits a text file into a header and rows."""

import codecs
import contextlib
import csv
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from softmanifold._base import _checks
from softmanifold.io import _table
from softmanifold.io._dataset import Records
from softmanifold.io._names import FORMATS
from softmanifold.io._options import OptionError, Options
from softmanifold.io._table import OPENING_LINES, Row

_DELIMITERS = ",;\t|"
# Room for a million features; without a limit, a file with no line break is read whole.
_LONGEST_LINE = 1 << 25
_MOST_COLUMNS = 1 << 20


def read(path: Path, options: Options) -> Records:
    """Read a text table. Its delimiter is the one that yields the best header."""
    _checks.fits_in_memory("it is too large: its text", path.stat().st_size)
    opening = list(_opening(_lines(path, options.encoding)))
    options.allow("a table", "ignore", "decimal")
    # Names and titles hold spaces too, so these delimit only where most lines have nothing else.
    filled = [not set(line).isdisjoint(_DELIMITERS) for line in opening if line.strip()]
    delimiters = _DELIMITERS + " " * (2 * sum(filled) < len(filled))
    rows = {delimiter: list(_opening_rows(opening, delimiter)) for delimiter in delimiters}
    headers = {key: found for key in rows if (found := _table.find_header(rows[key], options))}
    if not headers:
        raise ValueError(f"it is empty, or has no table in its first {OPENING_LINES} lines")
    delimiter = max(headers, key=lambda key: (len(headers[key].cells) > 1, headers[key].score))
    delimiter = max([delimiter, *headers], key=lambda key: headers[key].score[0])
    header = headers[delimiter]
    # R writes a distinct name before each row, and no cell for those in the header.
    below = [cells for line, cells in rows[delimiter] if line > header.line and any(cells)]
    longer = {cells[0] for cells in below if len(cells) == len(header.cells) + 1 and cells[-1]}
    if len(longer) == len(below) > 1:
        header = replace(header, cells=["", *header.cells])

    def body() -> Iterator[Row]:
        # A title need not obey the rules of quoting, so it never reaches this parser, which is
        # strict because a quote left open would swallow the rows after it.
        lines = itertools.islice(_lines(path, options.encoding), header.line, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        line = header.line + 1
        try:
            for cells in reader:
                yield line, cells
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"line {line} cannot be split into cells ({error})") from None

    # Semicolons come from countries that write a thousand as 1.000.
    return _table.read(header, body, options, point_is_usual=delimiter != ";")


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if "\0" in line:
                    raise UnicodeError(f"line {number} has a null character")
                if len(line) == _LONGEST_LINE:
                    raise ValueError(f"line {number} is longer than {_LONGEST_LINE} characters")
                yield line
    except UnicodeError as error:
        if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".tab"):
            cause = f"the suffix {path.suffix!r} is unknown, and reading it as text failed"
            raise ValueError(f"{cause} ({error}); {FORMATS}") from None
        cause = f"it is not {codecs.lookup(encoding).name.removesuffix('-sig')} text"
        advice = "if it is text in another, such as cp1252 or utf-16"
        null = f"{error}, so " if type(error) is UnicodeError else ""
        raise OptionError(null + cause, "encoding", advice) from None


def _opening(lines: Iterator[str]) -> Iterator[str]:
    """Yield the lines that may hold the header. Very wide ones end the search early."""
    n_cells = 0
    for number, line in enumerate(itertools.islice(lines, OPENING_LINES), 1):
        width = max(map(line.count, _DELIMITERS + " ")) + 1
        if width > _MOST_COLUMNS:
            raise ValueError(f"it is too large: line {number} has over {_MOST_COLUMNS} cells")
        yield line
        n_cells += width + len(line) // 32
        if n_cells > _MOST_COLUMNS:
            return


def _opening_rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    """Yield rows, each with its last line, for as long as this delimiter makes sense of them."""
    lines = [line.removeprefix("# ") for line in lines] if delimiter == " " else lines
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with contextlib.suppress(csv.Error):
        for cells in reader:
            yield reader.line_num, cells
