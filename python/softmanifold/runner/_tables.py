"""Summarises and exports a study's table."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from softmanifold._base import _atomic, _checks
from softmanifold._base._text import inert

if TYPE_CHECKING:
    import pandas as pd


class Tables:
    """The tables of a study's result."""

    table: "pd.DataFrame"
    summary: "pd.DataFrame"

    def to_csv(self, path: str | os.PathLike[str], *, summary: bool = False) -> None:
        """Write `table`, or else `summary`, in full precision.

        An existing file is replaced only once the new one is complete.
        """
        table = self.summary if _checks.flag("summary", summary) else self.table
        table = table.assign(
            **{name: table[name].map(inert) for name in ["shape"] if name in table}
        )
        table = table.rename(columns=inert)
        _atomic.write_text(path, table.to_csv(index=False, lineterminator="\n"))


def in_order(
    table: "pd.DataFrame", by: Sequence[str], grid: Mapping[str, Sequence[Any]]
) -> "pd.DataFrame":
    """Sort stored rows as a grid would list them, but ascending where they have other values."""

    def ranks(column: "pd.Series[Any]") -> "pd.Series[Any]":
        listed, present = grid.get(str(column.name), ()), column.unique()
        values = listed if set(present) <= set(listed) else sorted(present)
        return column.map({value: rank for rank, value in enumerate(values)})

    return table.sort_values(list(by), key=ranks, ignore_index=True)


def summarize(
    table: "pd.DataFrame", by: Sequence[str], columns: Sequence[str], usable: "pd.Series[bool]"
) -> "pd.DataFrame":
    """Return a row for each value of `by`, in order of appearance.

    Each of `columns` gives its mean, ``NAME_stderr``, and any ``NAME_theory`` of the table.
    They are taken over the `usable` rows. "n_instances" counts those, and "n_excluded" the others.
    """
    import pandas as pd

    keys = [table[name] for name in by]

    def grouped(values: "pd.Series[Any]") -> Any:
        return values.groupby(keys, sort=False, dropna=False)

    summary = {
        "n_instances": grouped(usable.astype(int)).sum(),
        "n_excluded": grouped((~usable).astype(int)).sum(),
    }
    for name in columns:
        values = grouped(table[name].astype(float).where(usable))
        summary |= {name: values.mean(), f"{name}_stderr": values.sem()}
        for theory in (f"{name}_theory", f"{name}_theory_stderr"):
            if theory in table:
                summary[theory] = grouped(table[theory]).first()
    return pd.DataFrame(summary).reset_index()
