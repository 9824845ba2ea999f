"""Checks the options, and chooses the reader."""

from __future__ import annotations

import contextlib
import importlib
import io
import math
import os
import pkgutil
import stat
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold.io import _isolation
from softmanifold.io._dataset import Dataset, Records, assemble, usable
from softmanifold.io._doubts import doubts
from softmanifold.io._names import FORMATS
from softmanifold.io._options import AXES, EXPANSION, Options, decoding

if TYPE_CHECKING:
    from pandas import DataFrame

# Text tables go by too many suffixes to list, so they are the default.
_READERS = {".npy": "_numpy:npy", ".npz": "_numpy:npz", ".safetensors": "_numpy:safetensors"}
_ISOLATED = {
    ".mat": "_matlab:read",
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".he5", ".nwb"], "_hdf5:read"),
    **dict.fromkeys([".nc", ".nc4", ".cdf", ".netcdf"], "_hdf5:netcdf"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "_workbook:read"),
    **dict.fromkeys([".parquet", ".pq"], "_objects:parquet"),
}
_COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_UNSUPPORTED = (".feather", ".json", ".pkl", ".pickle", ".pt", ".pth", ".zip", *_COMPRESSED)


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
    window: tuple[float, float] | None = None,
    event: str | None = None,
    drop_missing: bool = False,
    max_expansion: float = EXPANSION,
) -> Dataset:
    """Read samples, grouped into manifolds, from a file, a pandas table, an xarray or arrays.

    A table has a header and a row per sample; every column without another use is a feature.
    Arrays are a matrix, shape (n, N), with groups, shape (n,); an array with an axis of
    manifolds; or one matrix per manifold. Samples whose features are all missing are dropped.

    Parameters
    ----------
    source : path, DataFrame, xarray, array_like, list of P arrays, or mapping of names to arrays
        A file is a text table, a workbook, Parquet, NumPy, safetensors, HDF5, NetCDF, NWB or
        MATLAB, and may be compressed with gzip, bzip2 or xz.
    group : str or sequence of str, optional
        The column, array or .npy file that names each sample's manifold, or several that do so
        together. By default, the one called "group", "groups" or "manifold", or the only vector
        that fits. With labels and no group, each sample is a manifold.
    label : str or bool
        The column, array or .npy file of classes, shape (n,) or (P,). True means the one called
        "label", "labels" or "class", or else "y". By default no classes are read.
    ignore : str or sequence of str
        Columns of a table that are not features. ``*`` stands for any text.
    matrix : str, optional
        The array of samples; by default "X", or the only matrix. With ``*``, one per manifold.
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
    window : (start, stop), optional
        For NWB, when to count each unit's spikes, in seconds after `event`. By default, from
        `event` to the trial's end.
    event : str, optional
        The column of the NWB trials that holds that time. By default "start_time".
    drop_missing : bool
        Whether to drop features that are missing throughout, and then incomplete samples.
    max_expansion : float
        How many times its size a file may expand to, beyond 256 MB. It may be infinite.

    Returns
    -------
    Dataset

    Raises
    ------
    ValueError
        If the source is unreadable, ambiguous or too large, or lacks what was asked for.
    OSError
        If a file cannot be opened.

    Warns
    -----
    UserWarning
        For what may not be meant, such as a feature that only counts the rows.
    """
    arguments = locals() | {"window": None if window is None else [window]}
    return _datasets(arguments.pop("source"), _checked(arguments))[0]


def read_windows(
    path: str | os.PathLike[str], windows: ArrayLike, **options: Any
) -> dict[str, Dataset]:
    """Count the spikes of an NWB file in several windows, reading it once.

    Parameters
    ----------
    path : path
    windows : array_like, shape (W, 2)
        The start and stop of each, in seconds after the event.
    **options
        Those of `read_samples`, such as `group` and `event`.

    Returns
    -------
    dict
        A `Dataset` for each window, in order of time, under names such as "0.1 to 0.2 s".
    """
    checked = _checked(options | {"window": () if windows is None else windows})
    names = (f"{start:.10g} to {stop:.10g} s" for start, stop in checked.window)
    return dict(zip(names, _datasets(path, checked), strict=True))


def read_rows(source: Any, features: Sequence[str] | None = None, **options: Any) -> Records:
    """Read rows in their order, with groups and labels only if there are any.

    If a table has columns named in `features`, no other is a feature. The options are those of
    `read_samples`.
    """
    window = options.get("window")
    checked = _checked(options | {"window": None if window is None else [window]})
    checked = replace(checked, features=(*(features or ()),))
    with _naming(source):
        records = usable(_read(source, checked)[0], checked)
    for note in records.notes:
        warnings.warn(note, stacklevel=2)
    return records


def _datasets(source: Any, options: Options) -> list[Dataset]:
    with _naming(source):
        series = [usable(records, options) for records in _read(source, options)]
        datasets = list(map(assemble, series))
    found = (doubts(each, data.samples) for each, data in zip(series, datasets, strict=True))
    for note in dict.fromkeys(note for notes in found for note in notes):
        warnings.warn(note, stacklevel=3)
    return datasets


@contextlib.contextmanager
def _naming(source: object) -> Iterator[None]:
    is_path = isinstance(source, str | os.PathLike)
    prefix = "cannot read " + (repr(str(source)) if is_path else f"this {type(source).__name__}")
    try:
        yield
    except ValueError as error:
        error.args = (f"{prefix}: {error.args[0]}", *error.args[1:])
        if isinstance(error, ImportError):
            error.msg = error.args[0]
        raise error from None
    except MemoryError:
        raise ValueError(f"{prefix}: it is too large for the memory that is free") from None


def _read(source: Any, options: Options) -> list[Records]:
    if not isinstance(source, str | os.PathLike):
        return [pkgutil.resolve_name(f"{__package__}._objects:read")(source, options)]
    path = Path(source)
    # Readers go through a file more than once, which a pipe does not allow.
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("it is a directory, a pipe or a device, not a file")
    # A format's library would hide a lack of permission.
    path.open("rb").close()
    options = replace(options, file_size=path.stat().st_size)
    if (module := _COMPRESSED.get(path.suffix.lower())) is None:
        return _read_file(path, options)
    with tempfile.TemporaryDirectory() as folder:
        with (
            decoding(f"it with {module}"),
            importlib.import_module(module).open(path) as packed,
            (plain := Path(folder, path.stem)).open("wb") as file,
        ):
            while file.write(packed.read(1 << 22)):
                options.check_size("its first part", file.tell())
        return _read_file(plain, options)


def _read_file(path: Path, options: Options) -> list[Records]:
    if path.stat().st_size == 0:
        raise ValueError("it is empty")
    if (suffix := path.suffix.lower()) in _UNSUPPORTED:
        raise ValueError(f"{suffix} files are not supported; {FORMATS}")
    if suffix in _ISOLATED:
        found = _isolation.read(f"{__package__}.{_ISOLATED[suffix]}", path, options)
    else:
        reader = _READERS.get(suffix, "_delimited:read")
        found = pkgutil.resolve_name(f"{__package__}.{reader}")(path, options)
    return found if isinstance(found, list) else [found]


def _checked(arguments: Mapping[str, Any]) -> Options:
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name in ("group", "ignore"):
            names = [value] if isinstance(value, str) else value
            if not isinstance(names, Sequence) or not all(isinstance(each, str) for each in names):
                raise ValueError(f"{name} must be a name or a sequence of names, got {value!r}")
            given[name] = tuple(dict.fromkeys(names))
        elif name in ("label", "matrix", "sheet", "event"):
            if not isinstance(value, (str, bool) if name == "label" else str):
                raise ValueError(f"{name} must be a name, got {value!r}")
        elif name in _CHECKS:
            given[name] = _CHECKS[name](name, value)
    return Options(**given)


def _axis_order(name: str, axes: object) -> tuple[str, ...]:
    words = axes.split(",") if isinstance(axes, str) else axes
    if isinstance(words, Sequence):
        order = tuple(str(word).strip().lower().removesuffix("s") for word in words)
        if {"feature"} < set(order) <= set(AXES):
            return order
    raise ValueError(
        f"{name} must call each axis 'manifold', 'sample' or 'feature', with at least one of "
        f"features and one other, as in 'feature,sample'; got {axes!r}"
    )


def _text_encoding(name: str, value: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), encoding=value).encoding
    except (LookupError, TypeError):
        examples = "such as 'utf-8' or 'cp1252'"
        raise ValueError(f"{name} must name a text encoding, {examples}, got {value!r}") from None


def _windows(name: str, value: ArrayLike) -> tuple[tuple[float, float], ...]:
    pairs = _checks.real_array(name, value).astype(float).round(9) + 0.0
    is_pairs = pairs.size and pairs.shape[1:] == (2,)
    if not is_pairs or not all(-math.inf < start < stop < math.inf for start, stop in pairs):
        raise ValueError(f"each {name} must be a start and a later stop, in seconds; got {value}")
    return tuple(sorted(set(map(tuple, pairs.tolist())), key=lambda pair: (sum(pair), pair)))


_CHECKS: dict[str, Any] = {
    "axes": _axis_order,
    "entry": _checks.integer,
    "decimal": lambda name, value: _checks.choice(name, value, [".", ","]),
    "encoding": _text_encoding,
    "window": _windows,
    "drop_missing": _checks.flag,
    "max_expansion": lambda name, value: (
        value if value == math.inf else _checks.number(name, value)
    ),
}
