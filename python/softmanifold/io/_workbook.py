"""Turns a sheet of a workbook into a header and rows."""

import contextlib
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from softmanifold._base._text import fold, listing, show
from softmanifold.io import _table
from softmanifold.io._cells import Exact
from softmanifold.io._dataset import Records
from softmanifold.io._options import OptionError, Options, decoding
from softmanifold.io._table import OPENING_LINES, Row


def read(path: Path, options: Options) -> Records:
    """Read the sheet that the user names, or else the only one with the wanted columns."""
    options.allow("a workbook", "ignore", "sheet", "decimal")
    with decoding("it as a workbook"), path.open("rb") as file:
        if zipfile.is_zipfile(file):
            members = zipfile.ZipFile(file).infolist()
            options.check_size("its sheets", sum(member.file_size for member in members))
        book = CalamineWorkbook.from_path(path)
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        chosen = [name for name in names if fold(name) == fold(options.sheet or name)]
        sheets = [book.get_sheet_by_name(name) for name in chosen]
    contents = f"it has the sheets {listing(map(show, names))}"
    if not sheets:
        cause = f"it has no sheet {show(options.sheet)} ({contents})"
        raise OptionError(cause, "sheet", "to name one of them")
    headers = (_table.find_header(_rows(sheet, OPENING_LINES), options) for sheet in sheets)
    found = [(header, sheet) for header, sheet in zip(headers, sheets, strict=True) if header]
    if not found:
        raise ValueError(f"it is empty, or its first {OPENING_LINES} rows are")
    header, sheet = max(found, key=lambda pair: pair[0].score[0])
    if sum(other.score[0] == header.score[0] for other, _ in found) > 1:
        raise OptionError(contents, "sheet", "to choose one")
    rows = list(_rows(sheet, None))[header.line :]
    return _table.read(header, lambda: iter(rows), options, point_is_usual=False)


def _rows(sheet: CalamineSheet, limit: int | None) -> Iterator[Row]:
    """Return the rows. A cell that is merged downwards holds for each of its rows."""
    rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False, nrows=limit)]
    merged = None
    # The library knows which cells are merged only in .xlsx and .xls files.
    with contextlib.suppress(CalamineError):
        merged = sheet.merged_cell_ranges
    for (top, column), (bottom, _) in merged or ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return enumerate(rows, 1)


def _cell(value: object) -> str:
    value = datetime.combine(value, time()) if type(value) is date else value
    return Exact(repr(value).removesuffix(".0")) if type(value) in (int, float) else str(value)
