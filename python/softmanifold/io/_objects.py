"""Reads samples from what is already in memory: a pandas table, a list of arrays, or an array."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from softmanifold._base import _checks
from softmanifold.io import _arrays, _table, _variables
from softmanifold.io._dataset import Records
from softmanifold.io._names import clean, show
from softmanifold.io._options import OptionError, Options
from softmanifold.io._variables import Variable


def read(source: Any, options: Options) -> Records:
    """Read an object. A mapping is like a file of named arrays."""
    if isinstance(source, pd.DataFrame):
        return _frame(source, options)
    arrays = source if isinstance(source, Mapping) else {"source": source}
    variables = (_variable(str(name), value) for name, value in arrays.items())
    return _arrays.read(variables, options, file_size=None)


def _variable(name: str, value: Any) -> Variable:
    value = _checks.without_tensors(name, value)
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim:
        value = list(value)
    if isinstance(value, list | tuple) and len(value) and np.ndim(value[0]) > 1:
        parts = [_variable(f"{name}[{index}]", part) for index, part in enumerate(value)]
        return _variables.of_parts(name, (len(parts),), lambda: parts)
    array = (
        np.ma.filled(value.astype(float), np.nan) if np.ma.is_masked(value) else np.asarray(value)
    )
    if array.dtype == object and array.ndim == 1:
        array = np.asarray(_names(pd.Series(array)).tolist())
    return _variables.stored(name, array.shape, array.dtype, lambda: array)


def _frame(frame: pd.DataFrame, options: Options) -> Records:
    options.allow("a pandas table", "ignore")
    if frame.empty:
        raise ValueError("it has no rows or no columns")
    levels: list[Any] = [
        name for name in frame.index.names if name is not None and name not in frame.columns
    ]
    series = [frame.index.get_level_values(name).to_series() for name in levels]
    series += [column for _, column in frame.items()]
    cells = [str(name) for name in [*levels, *frame.columns]]
    columns = _table.choose_columns(cells, "it has", options, never_features=range(len(levels)))
    features = [series[column] for column in columns.features]
    feature_names = columns.feature_names
    is_single = all(column.dtype == np.float32 for column in features)
    X = np.empty((len(frame), len(features)), dtype=np.float32 if is_single else np.float64)
    for index, column in enumerate(features):
        column = column.infer_objects()
        if column.dtype.kind not in "biuf":
            cause = f"column {show(feature_names[index])} holds {column.dtype}, not real numbers"
            raise OptionError(cause, "ignore", "if this column is not a feature")
        X[:, index] = column.to_numpy(dtype=X.dtype, na_value=np.nan)
    groups = [_names(series[column]) for column in columns.groups]
    return Records(
        X=X,
        groups=groups,
        labels=None if columns.label is None else _names(series[columns.label]),
        feature_names=feature_names,
        place=lambda row: f"row {row}",
        notes=list(_table.notes(X, columns, groups, columns.index + columns.blank)),
    )


def _names(column: "pd.Series[Any]") -> NDArray[Any]:
    """Return numbers with NaN for a missing one, or else text with an empty one."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    column = column.infer_objects()
    if column.dtype.kind in "biuf":
        return (
            column.to_numpy(dtype=float, na_value=np.nan) if column.hasnans else column.to_numpy()
        )
    return np.array(["" if pd.isna(name) else clean(str(name)) for name in column], dtype=object)
