"""Checks the options, and chooses the reader."""

from __future__ import annotations

import io
import os
import stat
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold.io import _delimited, _isolation, _numpy
from softmanifold.io._dataset import Dataset, assemble
from softmanifold.io._layouts import AXES
from softmanifold.io._options import OptionError, Options

if TYPE_CHECKING:
    from pandas import DataFrame

_ISOLATED = {
    ".mat": "_matlab",
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".he5", ".nwb"], "_hdf5"),
    **dict.fromkeys([".xlsx", ".xlsm"], "_workbook"),
}
_UNSUPPORTED = {
    *(".xls", ".xlsb", ".ods", ".parquet", ".feather", ".json", ".pkl", ".pickle", ".pt", ".pth"),
    *(".gz", ".bz2", ".xz", ".zip"),
}


def read_samples(
    source: str | os.PathLike[str] | DataFrame | Mapping[str, ArrayLike] | ArrayLike,
    *,
    group: str | Sequence[str] | None = None,
    label: str | bool = False,
    ignore: str | Sequence[str] = (),
    matrix: str | None = None,
    axes: str | Sequence[str] | None = None,
    entry: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> Dataset:
    """Read samples, grouped into manifolds, from a file, a pandas table or arrays.

    A table has a header and a row per sample; every column without another use is a feature.
    Arrays are a matrix, shape (n, N), with groups, shape (n,); an array with an axis of
    manifolds; or one matrix per manifold. Samples whose features are all missing are dropped and
    counted.

    Parameters
    ----------
    source : path, DataFrame, array_like, list of P arrays, or mapping of names to arrays
        A file is CSV, TSV, .xlsx, .npy, .npz, HDF5 or MATLAB.
    group : str or sequence of str, optional
        The column or array that names each sample's manifold, or several that do so together.
        By default, the one called "group", "groups" or "manifold", or the only vector that fits.
    label : str or bool
        The column or array of classes, shape (n,) or (P,). True means the one called "label",
        "labels" or "class", or else "y". By default no classes are read.
    ignore : str or sequence of str
        Columns of a table that are not features. ``*`` stands for any text.
    matrix : str, optional
        The array of samples. By default "X", or the only matrix. With ``*``, each array that
        matches is a manifold.
    axes : str or sequence of str, optional
        What that array's axes are, in order, such as "feature,manifold,sample". For one matrix
        per manifold, "sample,feature" or, as in mftma, "feature,sample". Only a single matrix
        has a default: its samples are rows.
    entry : int, optional
        The entry of a MATLAB struct array, counted from 1.
    sheet : str, optional
        The sheet of a workbook. By default, the only one with the wanted columns.
    decimal : {".", ","}, optional
        The decimal mark of a table. By default, the one that its numbers show.
    encoding : str
        The encoding of text. By default UTF-8, with or without a byte-order mark.

    Returns
    -------
    Dataset

    Raises
    ------
    ValueError
        If the source is damaged, ambiguous or too large, or lacks what was asked for.
    OSError
        If a file cannot be opened.

    Warns
    -----
    UserWarning
        For a choice worth checking, such as leaving out an unnamed index column.
    """
    options = Options(
        group=_name_tuple("group", () if group is None else group),
        label=label if isinstance(label, bool) else _optional_name("label", label) or False,
        ignore=_name_tuple("ignore", ignore),
        matrix=_optional_name("matrix", matrix),
        axes=() if axes is None else _axis_order(axes),
        entry=None if entry is None else _checks.integer("entry", entry),
        sheet=_optional_name("sheet", sheet),
        decimal=None if decimal is None else _checks.choice("decimal", decimal, [".", ","]),
        encoding=_text_encoding(encoding),
    )
    try:
        if isinstance(source, str | os.PathLike):
            prefix = f"cannot read {os.fspath(source)!r}"
            dataset, notes = _read_file(Path(source), options)
        else:
            from softmanifold.io import _objects

            prefix = f"cannot read this {type(source).__name__}"
            dataset, notes = assemble(_objects.read(source, options))
    except OptionError as error:
        raise OptionError(f"{prefix}: {error.cause}", error.option, error.advice) from None
    except ValueError as error:
        raise ValueError(f"{prefix}: {error}") from None
    except MemoryError:
        raise ValueError(f"{prefix}: it is too large for the memory that is free") from None
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return dataset


def _read_file(path: Path, options: Options) -> tuple[Dataset, list[str]]:
    status, suffix = path.stat(), path.suffix.lower()
    # Readers go through a file more than once, which a pipe does not allow.
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is a directory, a pipe or a device, not a file")
    # A format's library would report a lack of permission as damage.
    path.open("rb").close()
    if status.st_size == 0:
        raise ValueError("it is empty")
    if suffix in _UNSUPPORTED:
        raise ValueError(
            f"{suffix} files are not supported; "
            "save the data as CSV, TSV, .xlsx, .npy, .npz, HDF5 or .mat"
        )
    if suffix in _ISOLATED:
        return _isolation.read(f"{__package__}.{_ISOLATED[suffix]}", path, options)
    # Text tables go by too many suffixes to list, so they are the default.
    return assemble((_numpy if suffix in (".npy", ".npz") else _delimited).read(path, options))


def _optional_name(option: str, value: object) -> str | None:
    if value is not None and not isinstance(value, str):
        raise ValueError(f"{option} must be a name, got {value!r}")
    return value


def _name_tuple(option: str, value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{option} must be a name or a sequence of names, got {value!r}")
    return tuple(dict.fromkeys(names))


def _axis_order(axes: object) -> tuple[str, ...]:
    words = axes.split(",") if isinstance(axes, str) else axes
    if isinstance(words, Sequence):
        order = tuple(str(word).strip().lower().removesuffix("s") for word in words)
        if {"feature"} < set(order) <= set(AXES):
            return order
    raise ValueError(
        "axes must call each axis 'manifold', 'sample' or 'feature', with at least one of "
        f"features and one other, as in 'feature,sample'; got {axes!r}"
    )


def _text_encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=encoding or "")
    except (LookupError, TypeError):
        raise ValueError(
            f"encoding must name a text encoding, such as 'utf-8' or 'cp1252', got {encoding!r}"
        ) from None
    return encoding
