"""The CSV files of analyses, made for spreadsheets."""

import csv
from dataclasses import replace

import pandas as pd

from softmanifold._base._text import inert as _inert
from softmanifold.analysis._report import Named


def manifolds(analyses: Named) -> str:
    """Return a row for each manifold of each data set."""
    tables = [analysis.table.astype({"name": object}) for analysis in analyses.values()]
    names = list(map(str, analyses))
    return text(pd.concat(tables, keys=names, names=["data", None]).reset_index("data"))


def summary(analyses: Named) -> str:
    """Return a row for each data set, with columns such as ``capacity.hard``."""
    rows = []
    for name, analysis in analyses.items():
        fields = replace(analysis, prediction=None)._fields()
        del fields["manifolds"], fields["notes"]
        rows.append({"data": str(name), **fields, "warnings": " ".join(analysis.warnings)})
    table = pd.json_normalize(rows).drop(columns="joint.warnings", errors="ignore")
    return text(table.dropna(axis="columns", how="all"))


def text(table: pd.DataFrame) -> str:
    """Return a table in which no name is run as a formula."""
    body = table.map(_inert).to_csv(
        index=False, header=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    # Without the byte-order mark, Excel garbles accents.
    return f"\ufeff{','.join(table.columns)}\n{body}"
