"""Reads a pandas table, from memory or from Parquet, and arrays that are in memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from softmanifold._base import _checks
from softmanifold._base._text import show
from softmanifold.io import _arrays, _variables
from softmanifold.io._dataset import Records
from softmanifold.io._names import typed_names
from softmanifold.io._options import Options, decoding, need
from softmanifold.io._table import Columns
from softmanifold.io._variables import Variable


def read(source: Any, options: Options) -> Records:
    """Read an object. A mapping is like a file of named arrays."""
    if isinstance(source, pd.DataFrame):
        return frame(source, options)
    if hasattr(source, "dims"):
        dataset = source if isinstance(source, Mapping) else source.to_dataset(name="X")
        return _arrays.read(_variables.of_xarray("", dataset), options)
    arrays = source if isinstance(source, Mapping) else {"source": source}
    return _arrays.read((_variable(str(name), each) for name, each in arrays.items()), options)


def _variable(name: str, value: Any) -> Variable:
    value = _checks.without_tensors(name, value)
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim:
        value = list(value)
    if isinstance(value, list | tuple) and len(value) and np.ndim(value[0]):
        if np.ndim(value[0]) > 1:
            parts = [_variable(f"{name}[{index}]", part) for index, part in enumerate(value)]
            return _variables.of_parts(name, (len(parts),), parts)
        value = np.ma.array(value)
    if np.ma.is_masked(value):
        value = np.ma.filled(value.astype(float), np.nan)
    return _variables.of_array(name, value)


def parquet(path: Path, options: Options) -> Records:
    with decoding("it as Parquet"), path.open("rb") as stream:
        file = need("pyarrow.parquet", "Parquet").ParquetFile(stream)
        options.check_size("its table", 8 * file.metadata.num_rows * file.metadata.num_columns)
        table = file.read(use_threads=False).to_pandas(use_threads=False)
    return frame(table, options)


def frame(table: pd.DataFrame, options: Options) -> Records:
    options.allow("a table with typed columns", "ignore")
    if table.empty:
        raise ValueError("it has no rows or no columns")
    levels: list[Any] = [n for n in table.index.names if n is not None and n not in table.columns]
    series = [table.index.get_level_values(name).to_series() for name in levels]
    series += [column for _, column in table.items()]
    columns = Columns([*map(str, [*levels, *table.columns])], "it has", options, len(levels))
    blocks, features = [], []
    for index, name in zip(columns.features, columns.feature_names, strict=True):
        if (column := series[index].infer_objects()).isna().all():
            blocks.append(np.full((len(table), 1), np.nan, np.float32))
        elif column.dtype.kind in "biuf":
            dtype = np.float32 if column.dtype == np.float32 else np.float64
            blocks.append(column.to_numpy(dtype=dtype, na_value=np.nan)[:, np.newaxis])
        # An embedding is commonly kept as a column of equally long lists.
        elif len(shapes := set(map(np.shape, column))) == 1 and len(shapes.pop()) == 1:
            blocks.append(_checks.real_array(f"column {show(name)}", np.stack(column.tolist())))
        else:
            raise columns.not_a_feature(f"column {show(name)} holds {column.dtype}, not numbers")
        width = blocks[-1].shape[1]
        features += [name] if width == 1 else [f"{name}[{at}]" for at in range(width)]
    X = _checks.data_array("its table", np.hstack(blocks), ["sample", "feature"])
    groups = [typed_names(series[column]) for column in columns.groups]
    labels = typed_names(series[columns.label[0]]) if columns.label else None
    notes = columns.notes(sorted(columns.index | columns.blank))
    return Records(X, groups, labels, features, "row", np.arange(len(X)), notes)
