"""The CSV files of analyses, made for spreadsheets."""

import csv
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from softmanifold._base._text import inert, printable
from softmanifold.analysis._report import Named

_NO_TABLES: dict[str, Any] = dict.fromkeys(
    ["prediction", "intervals", "curve", "pairwise", "few_shot"]
)


def manifolds(analyses: Named) -> str:
    """Return a row for each manifold of each data set."""
    return _stacked({name: each.table.astype({"name": object}) for name, each in analyses.items()})


def pairs(analyses: Named) -> str:
    """Return a row for each ordered pair of manifolds of each data set."""
    tables = {}
    for name, analysis in analyses.items():
        parts = {"": analysis.pairwise, "few_shot.": analysis.few_shot}
        if not any(parts.values()):
            raise ValueError(f"{name!r} has no pairs; call analyze with pairwise=True or shots")
        names = analysis.manifolds.name.astype(object)
        places = np.nonzero(~np.eye(len(names), dtype=bool))
        columns = {"first": names[places[0]], "second": names[places[1]]}
        for prefix, part in parts.items():
            matrices = part._matrices() if part else {}
            columns |= {prefix + column: matrix[places] for column, matrix in matrices.items()}
        tables[name] = pd.DataFrame(columns)
    return _stacked(tables)


def _stacked(tables: Mapping[Any, pd.DataFrame]) -> str:
    keys = list(map(printable, tables))
    return text(pd.concat(tables.values(), keys=keys, names=["data", None]).reset_index("data"))


def summary(analyses: Named) -> str:
    """Return a row for each data set, with columns such as ``capacity.hard``."""
    rows = []
    for name, analysis in analyses.items():
        fields = replace(analysis, **_NO_TABLES)._fields()
        for row in analysis.intervals._table if analysis.intervals else ():
            fields[f"intervals.{row.measure}"] = dict(list(row._asdict().items())[2:])
        del fields["manifolds"], fields["notes"]
        rows.append({"data": printable(name), **fields, "warnings": " ".join(analysis.warnings)})
    table = pd.json_normalize(rows).drop(columns="joint.warnings", errors="ignore")
    return text(table.dropna(axis="columns", how="all"))


def text(table: pd.DataFrame) -> str:
    """Return a table in which no name is run as a formula."""
    body = table.map(inert).to_csv(
        index=False, header=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    # Without the byte-order mark, Excel garbles accents.
    return f"\ufeff{','.join(table.columns)}\n{body}"
