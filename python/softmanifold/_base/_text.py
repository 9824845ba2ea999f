"""Shows users' names where they could be taken for something else."""

# A spreadsheet runs a cell that starts with one of these as a formula, even between quotes.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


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
