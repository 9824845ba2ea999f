"""Compares users' names, and shows them where they could be taken for something else."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

_LONGEST_SHOWN = 60
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))


def clean(text: str) -> str:
    """Remove the differences that nobody can see: kinds of space, and how accents are coded."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return " ".join(text.split())


# A spreadsheet runs a cell that starts with one of these as a formula, even between quotes.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def fold(text: str) -> str:
    """Return the form in which names are compared when none matches exactly."""
    return unicodedata.normalize("NFKC", clean(text)).casefold()


def show(value: object) -> str:
    """Quote a name or a cell, so that it stays short and on one line."""
    text = repr(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def listing(items: Iterable[str], limit: int = 20) -> str:
    """Join items. A long list keeps both ends, which is where label columns are."""
    shown = list(items)
    if len(shown) > limit:
        half = limit // 2
        shown = [*shown[:half], f"... {len(shown) - 2 * half} more ...", *shown[-half:]]
    return ", ".join(shown)


def printable(name: object, longest: int | None = None) -> str:
    """Return a name with its control characters escaped, and its middle cut if it is too long."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(name))
    if longest is None or len(text) <= longest:
        return text
    half = (longest - 1) // 2
    return f"{text[:half]}…{text[-half:]}"


def inert(cell: object) -> object:
    """Return a cell of a table, with any text made safe for a spreadsheet."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def literal(name: object) -> str:
    """Return a name that a plot shows as it is, and does not take for mathematics."""
    return printable(name).replace("$", r"\$")


def columns(rows: Sequence[Sequence[str]], align: Callable[[str, int], str] = str.ljust) -> str:
    """Return rows of cells as lines of aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(align, row, widths)).rstrip() for row in rows)
