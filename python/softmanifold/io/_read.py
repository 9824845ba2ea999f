"""Checks the options, and chooses the reader."""

from __future__ import annotations

import contextlib
import importlib
import os
import pkgutil
import stat
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from softmanifold._base import _checks, _windows
from softmanifold.io import _isolation
from softmanifold.io._dataset import Dataset, Records, assemble, usable
from softmanifold.io._doubts import doubts, totals
from softmanifold.io._names import FORMATS
from softmanifold.io._options import AXES, EXPANSION, Options, ReadError, decoding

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
    """Read samples into a `Dataset` of manifolds, from a file, a table, an xarray or arrays.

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

    Raises
    ------
    ValueError
        If the source is unreadable, ambiguous or too large, or lacks what was asked for. Infinite
        values, a label that varies within a manifold, data that are all zero, and a pipe in place
        of a file are errors in every format. A format library's own words are passed on.
    OSError
        If a file cannot be opened.

    Warns
    -----
    UserWarning
        For what may not be meant, such as a feature that only counts the rows.

    Notes
    -----
    Messages count a table's lines and columns from 1, and an array's samples and features from 0,
    or from 1 in a MATLAB file.

    **Text tables**

    - The delimiter is a comma, a semicolon, a tab or ``|``; or spaces, if most lines have none of
      those.
    - The header is the row, in the first 100 lines, that names the group and label columns. Letter
      case matters only when it tells two columns apart. It may start with ``#`` and a space, as
      from `numpy.savetxt`, and the names may be rising numbers.
    - Titles above the header, empty rows and columns, and repeats of the header are skipped. A
      sample above the header is an error.
    - Unnamed first columns, ``Unnamed: 0`` and R's row names are a row index, which is left out
      with a warning unless ``group="Unnamed: 0"``. Any other unnamed column with values is an
      error, unless ignored.
    - Columns with the same name are separate features, with a warning. For the group or the label
      they are an error.
    - The first number that can be read in only one way decides the decimal mark. If there is none,
      ``1,234`` needs `decimal`, as does ``1.234`` between semicolons. ``1,234.5``, ``1.234,5`` and
      ``1 234,5`` are all read.
    - As features, true and false are 1 and 0. Empty cells, ``NaN``, ``NA``, ``N/A``, ``#N/A``,
      ``<NA>``, ``null`` and ``None`` are missing. Units, percent signs, ``(2.5)`` and rows of notes
      are errors that name the line.
    - A last row of totals or means is an error if it lacks a group or a label, and otherwise a
      manifold, with a warning.
    - Groups and labels are numbers or booleans if the whole column is and nothing is lost, so
      ``NA`` and ``007`` are text. Extra spaces and the coding of accents are ignored, but letter
      case is not.

    **Other tables**

    - A workbook's sheet follows the same rules, with the values that its formulas had when it was
      saved. A cell with an error, such as ``#DIV/0!``, is missing. A cell merged downwards holds
      for each of its rows, except in .xlsb and .ods, where it is empty after the first.
    - In a pandas or Parquet table, features must have a numeric type. A column of equally long
      lists, such as an embedding, gives a feature for each place. A named index can be the group
      or the label, but is never a feature.

    **Arrays**

    - A name may be given in full, as ``day1/rates`` or ``data(3).rates``, or by its end. Of several
      vectors with one name, the one stored closest to the matrix is used. Groups taken from the
      only vector that fits give a warning, as does a square matrix without `axes`.
    - Where the layout gives the manifolds, they are named by their index, by several as in "2/5",
      or after the arrays that ``*`` matched. `group` and `label` may then name vectors with an
      entry for each manifold, in the order stored. A grid of cells counts down its columns, and
      ``*`` sorts by name, with 2 before 10.
    - Otherwise a label vector has an entry per sample or, if P < n, per manifold in the order of
      ``np.unique(groups)``.
    - An xarray needs `axes` only if two dimensions besides that of the groups are longer than 1.
    - float32 stays float32, and other real types become float64. Whole numbers as names become
      integers.

    **Formats of arrays**

    - NumPy: what `scipy.sparse.save_npz` wrote is one matrix.
    - safetensors: bfloat16 becomes float32, and 8-bit floats are not read.
    - HDF5 and NetCDF: fill values are missing, and ``scale_factor`` and ``add_offset`` apply,
      through xarray; so do the conversion factors of NWB, through pynwb. Links within the file are
      ordinary names, and datasets stored in other files are refused. Compression by a plug-in needs
      `hdf5plugin`. Compound types and the tables of `DataFrame.to_hdf` are not read.
    - MATLAB: versions 4 to 7.3 give the same result, with axes in MATLAB's order, also when named
      .h5. Arrays, sparse matrices, characters, strings, categoricals, cells and structs are read. A
      table is read as a table if `matrix` names it or the file has no matrix; otherwise its columns
      are vectors. Before 7.3, the whole file is loaded. In Octave, save with ``-v7``.
    """
    arguments = locals() | {"window": None if window is None else [window]}
    return _datasets(arguments.pop("source"), _checked(arguments))[0]


def read_windows(
    path: str | os.PathLike[str], windows: ArrayLike, **options: Any
) -> dict[str, Dataset]:
    """Count the spikes of an NWB file in several windows, reading it once.

    `windows`, shape (W, 2), holds the start and stop of each, in seconds after the event. The
    options are those of `read_samples`. The result has a `Dataset` for each window, in order of
    time, under names such as "0.1 to 0.2 s", which `plot.layers` draws against time.
    """
    checked = _checked(options | {"window": () if windows is None else windows})
    names = [_windows.window_name(*window) for window in checked.window]
    return dict(zip(names, _datasets(path, checked, names), strict=True))


def read_rows(source: Any, features: Sequence[str] | None = None, **options: Any) -> Records:
    """Read rows that need no group or label. If any column is in `features`, only such are used."""
    window = None if options.get("window") is None else [options["window"]]
    checked = _checked(options | {"window": window, "features": tuple(features or ())})
    with _naming(source):
        records = usable(_read(source, checked)[0], checked)
    for note in (*records.notes, *totals(records, "taken as a sample")):
        warnings.warn(note, stacklevel=2)
    return records


def _datasets(source: Any, options: Options, names: Sequence[str] = ("",)) -> list[Dataset]:
    with _naming(source):
        series = _read(source, options)
    datasets, notes = [], {}
    for name in names:
        with _naming(source, f" from {name}" if name else ""):
            datasets.append(assemble(records := usable(series.pop(0), options)))
        notes[name] = list(doubts(records, datasets[-1].samples))
    # What holds for every window is said once.
    common = set.intersection(*map(set, notes.values()))
    texts = (f"{name}: " * (note not in common) + note for name in names for note in notes[name])
    for text in dict.fromkeys(texts):
        warnings.warn(text, stacklevel=3)
    return datasets


@contextlib.contextmanager
def _naming(source: Any, part: str = "") -> Iterator[None]:
    is_path = isinstance(source, str | os.PathLike)
    what = repr(os.fspath(source)) if is_path else f"this {type(source).__name__}"
    try:
        yield
    except ReadError as error:
        raise type(error)(f"cannot read {what}{part}: {error.args[0]}", *error.args[1:]) from None
    except (ValueError, MemoryError) as error:
        cause = error if isinstance(error, ValueError) else "it is too large for the free memory"
        raise ValueError(f"cannot read {what}{part}: {cause}") from None


def _read(source: Any, options: Options) -> list[Records]:
    if not isinstance(source, str | os.PathLike):
        return [pkgutil.resolve_name(f"{__package__}._objects:read")(source, options)]
    path = Path(source)
    # Readers go through a file more than once, which a pipe does not allow.
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("it is a directory, a pipe or a device, not a file")
    options = replace(options, file_size=path.stat().st_size)
    if (module := _COMPRESSED.get(path.suffix.lower())) is None:
        return _read_file(path, options)
    with tempfile.TemporaryDirectory() as folder, Path(folder, path.stem).open("wb") as file:
        with decoding(f"it with {module}"), importlib.import_module(module).open(path) as packed:
            while file.write(packed.read(1 << 22)):
                options.check_size("its first part", file.tell())
        file.close()
        return _read_file(Path(file.name), options)


def _read_file(path: Path, options: Options) -> list[Records]:
    # A format's library would also hide a lack of permission.
    with path.open("rb") as file:
        if not (opening := file.read(6)):
            raise ValueError("it is empty")
    if (suffix := path.suffix.lower()) in _UNSUPPORTED:
        raise ValueError(f"{suffix} files are not supported; {FORMATS}")
    if reader := _ISOLATED.get(suffix):
        # Version 7.3 is HDF5 with the axes reversed, and is often named so.
        reader = _ISOLATED[".mat"] if opening == b"MATLAB" else reader
        found = _isolation.read(f"{__package__}.{reader}", path, options)
        return found if isinstance(found, list) else [found]
    reader = _READERS.get(suffix, "_delimited:read")
    return [pkgutil.resolve_name(f"{__package__}.{reader}")(path, options)]


def _checked(arguments: Mapping[str, Any]) -> Options:
    checks: dict[str, Any] = {
        **dict.fromkeys(["group", "ignore"], _checks.names),
        **dict.fromkeys(["matrix", "sheet", "event"], _checks.name),
        "label": lambda key, value: value if isinstance(value, bool) else _checks.name(key, value),
        "axes": _axis_order,
        "entry": _checks.integer,
        "decimal": lambda key, value: _checks.choice(key, value, [".", ","]),
        "encoding": _checks.text_encoding,
        "window": _windows.in_order,
        "drop_missing": _checks.flag,
        "max_expansion": lambda key, value: value if value == inf else _checks.number(key, value),
    }
    given = {key: value for key, value in arguments.items() if value is not None}
    return Options(**given | {key: checks[key](key, given[key]) for key in given if key in checks})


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
