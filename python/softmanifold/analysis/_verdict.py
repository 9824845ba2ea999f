"""Intervals and differences in words and figures, for a terminal or a page."""

import math
import textwrap
from collections.abc import Sequence

from softmanifold._base._text import columns, printable
from softmanifold.analysis._intervals import COMPARED, LEVEL, Difference, Interval, Intervals

_MOST_DIFFERENCES = 10
_WIDTH = 100


def answer(result: Intervals) -> str:
    """Say whether the sets differ in the first measure."""
    measure = result.measures[0]
    label = COMPARED[measure].label
    rows = [row for row in result._differences if row.measure == measure]
    if not (known := [row for row in rows if not math.isnan(row.p_value)]):
        return f"The {label} has no interval for these data, so they cannot be compared in it."
    row = max(known, key=lambda row: (differs(row), abs(row.difference)))
    first, second = printable(row.first), printable(row.second)
    figures = f"{first} − {second} = {interval(*row[3:6])}, p {p_text(row.p_value, '= ')}"
    if len(rows) > 1:
        count = sum(map(differs, rows))
        largest = "of those differences" if count else "difference"
        return (
            f"Of the {len(rows)} pairs of sets, {count or 'none'} differ{'s' * (count < 2)} in "
            f"{label}, after adjusting for their number. The largest {largest} is {figures}."
        )
    if not differs(row):
        return f"These data show no difference in {label} between {first} and {second}: {figures}."
    side = "higher" if row.difference > 0 else "lower"
    return f"{first} has a {side} {label} than {second}: {figures}."


def differs(row: Difference) -> bool:
    """Return whether the interval leaves out zero."""
    return row.p_value < 1 - LEVEL


def terms(result: Intervals) -> list[str]:
    """Return the sentences that say what was compared, and how."""
    found = [result.covers, str(result.matched)]
    if (count := len(result.matched.n_manifolds)) > 1:
        found[0] += f" The unit is the recording, of which there are {count}."
    if len(result.names) > 2:
        found.append("Differences are adjusted for the number of pairs, by Bonferroni's rule.")
    return found


def values(rows: Sequence[Interval]) -> list[list[str]]:
    """Return a header and the rows, without a column in which all are the same set or measure."""
    table = [["Measure", "Set", f"Value ({LEVEL:.0%} interval)", "Shuffled", "p against shuffled"]]
    for row in rows:
        names = COMPARED[row.measure].label, printable(row.set)
        table.append([*names, interval(*row[2:5]), _number(row.shuffled), p_text(row.p_value)])
    has_null = any(not math.isnan(row.shuffled) for row in rows)
    is_one_set = len({row.set for row in rows}) == 1
    shown = is_one_set or len({row.measure for row in rows}) > 1, not is_one_set, True
    keep = *shown, has_null, has_null
    return [[cell for cell, kept in zip(row, keep, strict=True) if kept] for row in table]


def differences(rows: Sequence[Difference]) -> list[list[str]]:
    """Return a header and the rows."""
    table = [["Measure", "Sets", f"Difference ({LEVEL:.0%} interval)", "p"]]
    for row in rows:
        names = COMPARED[row.measure].label, f"{printable(row.first)} − {printable(row.second)}"
        table.append([*names, interval(*row[3:6]), p_text(row.p_value)])
    return table


def leading(result: Intervals) -> list[Difference]:
    """Return the differences to show first: all of two sets, or some of the first measure."""
    if len(result.names) == 2:
        return list(result._differences)
    rows = [row for row in result._differences if row.measure == result.measures[0]]
    if len(rows) <= _MOST_DIFFERENCES:
        return rows
    if result.ordered:
        steps = set(zip(result.names, result.names[1:], strict=False))
        return [row for row in rows if (row.first, row.second) in steps]
    return sorted(rows, key=lambda row: row.p_value)[:_MOST_DIFFERENCES]


def text(result: Intervals) -> str:
    """Return the summary for a terminal."""
    shown = leading(result)
    measures = list(dict.fromkeys(row.measure for row in shown))
    rows = [row for name in measures for row in result._table if row.measure == name]
    doubts = [f"Warning: {text}" for text in result.warnings]
    notes = [f"Note: {note}" for note in result.notes]
    if len(shown) < len(result._differences):
        notes.append(f"These are {len(shown)} of the {len(result._differences)} differences.")
    paragraphs = [[answer(result), *doubts], terms(result), notes]
    head, said, foot = ("\n".join(textwrap.fill(x, _WIDTH) for x in own) for own in paragraphs)
    tables = columns(values(rows)), columns(differences(shown))
    return "\n\n".join(filter(None, [head, said, *tables, foot]))


def interval(value: float, low: float, high: float) -> str:
    """Write a value and its limits, to the second digit of their distance."""
    if not math.isfinite(high - low):
        return f"{_number(value)} (no interval)"
    decimals = 1 - math.floor(math.log10(high - low)) if high > low else 9
    form = f".{decimals + 1}f" if 0 <= decimals <= 5 else ".3g"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def _number(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.3g}"


def p_text(value: float, equals: str = "") -> str:
    """Write a p-value, after `equals` unless it is only known to be small."""
    if math.isnan(value):
        return "–"
    return "< 0.0001" if value < 1e-4 else f"{equals}{value:.2g}"
