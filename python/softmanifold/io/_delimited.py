"""Splits a text file into a header and rows."""

import codecs
import contextlib
import csv
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from softmanifold._base import _checks
from softmanifold.io import _table
from softmanifold.io._dataset import Records
from softmanifold.io._options import OptionError, Options
from softmanifold.io._table import Row

_DELIMITERS = ",;\t|"
# Room for a million features; without a limit, a file with no line break is read whole.
_LONGEST_LINE = 1 << 25
_MOST_COLUMNS = 1 << 20


def read(path: Path, options: Options) -> Records:
    """Read a CSV or TSV file. Its delimiter is the one that yields the best header."""
    options.allow("a table", "ignore", "decimal")
    _checks.fits_in_memory("it is too large: its text", path.stat().st_size)
    opening = list(_opening(_lines(path, options.encoding)))
    headers = {}
    for delimiter in _DELIMITERS:
        if header := _table.find_header(_opening_rows(opening, delimiter), options):
            headers[delimiter] = header
    if not headers:
        raise ValueError(f"it is empty, or its first {_table.OPENING_LINES} lines are")
    delimiter = max(headers, key=lambda delimiter: headers[delimiter].score)
    header = headers[delimiter]

    def body() -> Iterator[Row]:
        # A title need not obey the rules of quoting, so it never reaches the strict parser.
        lines = itertools.islice(_lines(path, options.encoding), header.last_line, None)
        return _rows(lines, delimiter, header.last_line)

    # Semicolons come from countries that write a thousand as 1.000.
    return _table.read(header, body, options, point_is_usual=delimiter != ";")


def _lines(path: Path, encoding: str) -> Iterator[str]:
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    not_text = OptionError(
        f"it is not {name} text", "encoding", "if it is text in another, such as cp1252 or utf-16"
    )
    try:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if "\0" in line:
                    raise not_text
                if len(line) == _LONGEST_LINE:
                    raise ValueError(f"line {number} is longer than {_LONGEST_LINE} characters")
                yield line
    except UnicodeError:
        raise not_text from None


def _opening(lines: Iterator[str]) -> Iterator[str]:
    """Yield the lines that may hold the header. Very wide ones end the search early."""
    n_cells = 0
    for number, line in enumerate(itertools.islice(lines, _table.OPENING_LINES), 1):
        width = max(map(line.count, _DELIMITERS)) + 1
        if width > _MOST_COLUMNS:
            raise ValueError(f"it is too large: line {number} has over {_MOST_COLUMNS} cells")
        yield line
        n_cells += width + len(line) // 32
        if n_cells > _MOST_COLUMNS:
            return


def _opening_rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    """Yield rows, each with its last line, for as long as this delimiter makes sense of them."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with contextlib.suppress(csv.Error):
        for cells in reader:
            yield reader.line_num, cells


def _rows(lines: Iterable[str], delimiter: str, lines_before: int) -> Iterator[Row]:
    # Strict, because a quote left open would otherwise swallow the rows after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = lines_before + 1
    try:
        for cells in reader:
            yield line, cells
            line = lines_before + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} is cut short or has a stray quote ({error})") from None
