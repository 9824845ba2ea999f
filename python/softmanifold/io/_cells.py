"""Turns the text of table cells into numbers and names."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softmanifold._base._text import clean, show
from softmanifold.io._options import OptionError

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "null", "none")
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(_MISSING, np.nan)
_OTHER_MARK = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '’])\d{{3}}(\1\d{{3}})*([{mark}]\d*)?")
    for mark, other in _OTHER_MARK.items()
}
# A leading zero or a bare exponent marks a code, such as 007 or 2e5, and not a quantity.
_INTEGER_NAME = re.compile(r"[+-]?(0|[1-9][0-9]{0,17})")
_REAL_NAME = re.compile(rf"{_INTEGER_NAME.pattern}(\.[0-9]+([eE][+-][0-9]{{2}})?)?")
_TYPESET = {ord("\N{MINUS SIGN}"): "-"} | {ord(sign) + 0xFEE0: sign for sign in "+-.,0123456789"}


class Exact(str):
    """A cell that a spreadsheet stores as a number, so that no decimal mark applies to it."""


def number(cell: str, decimal: str) -> float | None:
    """Return the value of a cell: NaN if it is missing, None if it is not a number."""
    if isinstance(cell, Exact):
        return float(cell)
    text = clean(cell).lower().translate(_TYPESET)
    if text in _WORDS:
        return _WORDS[text]
    if grouped := _GROUPED[decimal].fullmatch(text):
        text = text.replace(grouped[1], "")
    # Python would read the code 1_2 as twelve.
    if _OTHER_MARK[decimal] in text or "_" in text:
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def numbers(cells: Sequence[str], decimal: str) -> list[float]:
    """Return the values up to the first cell that is no number; plain ones ten times faster."""
    joined = "".join(cells)
    if _OTHER_MARK[decimal] not in joined and "_" not in joined:
        plain = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
        with contextlib.suppress(ValueError):
            return list(map(float, plain))
    values: list[Any] = [number(cell, decimal) for cell in cells]
    return values[: values.index(None)] if None in values else values


def is_text(cell: str) -> bool:
    """Return whether a cell is neither empty nor a number."""
    return number(cell, ".") is None and number(cell, ",") is None


def decimal_mark(rows: Iterable[tuple[int, Sequence[str]]], point_is_usual: bool) -> str:
    """Return the decimal mark shown by the first number that can be read in only one way."""
    doubt = None
    for line, cells in rows:
        for cell in cells if "." in (joined := "".join(cells)) or "," in joined else ():
            if ("." in cell or "," in cell) and not isinstance(cell, Exact):
                marks = [mark for mark in ".," if number(cell, mark) is not None]
                if len(marks) == 1:
                    return marks[0]
                if marks and not doubt and ("," in cell or not point_is_usual):
                    doubt = f"line {line}: {show(cell)} could be a decimal or a count of thousands"
    if doubt:
        raise OptionError(doubt, "decimal", "to say whether '.' or ',' is the decimal mark")
    return "."


def names(cells: Sequence[str], decimal: str) -> NDArray[Any]:
    """Return group or class names: as numbers or booleans if that loses nothing, else as text."""
    distinct = set(cells)
    values: dict[str, object] = {}
    if all(cell.lower() in ("true", "false") for cell in distinct):
        values = {cell: cell.lower() == "true" for cell in distinct}
    elif all(_INTEGER_NAME.fullmatch(cell) for cell in distinct):
        values = {cell: int(cell) for cell in distinct}
    elif all(_REAL_NAME.fullmatch(cell.replace(decimal, ".")) for cell in distinct):
        values = {cell: float(cell.replace(decimal, ".")) for cell in distinct}
    # Objects 1.1 and 1.10 are different objects.
    if len(set(values.values())) == len(distinct):
        return np.array([values[cell] for cell in cells])
    # A fixed width would give every row the room of the longest name.
    return np.array(cells, dtype=object)
