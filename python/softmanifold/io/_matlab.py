"""Reads MATLAB files, so that every version of the format gives the same arrays."""

import contextlib
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import matio
import numpy as np
from scipy import sparse
from scipy.io import matlab

from softmanifold._base._text import listing, show
from softmanifold.io import _arrays, _hdf5, _variables
from softmanifold.io._dataset import Records
from softmanifold.io._objects import frame
from softmanifold.io._options import Options, ReadError, decoding
from softmanifold.io._variables import Variable

_COMPRESSED = 15
_MARKS = ("MATLAB_empty", "MATLAB_sparse", "MATLAB_object_decode")
# What mat-io leaves of an object that it cannot decode begins with this number.
_OBJECT_MARK = 0xDD000000


def read(path: Path, options: Options) -> Records:
    """Read a file. Places are counted from 1, as in MATLAB."""
    with contextlib.ExitStack() as stack:
        with decoding("it as a binary MATLAB file (-v4 to -v7.3)"):
            if (version := matlab.matfile_version(str(path))[0]) < 2:
                plain, values = _old(path, version, options)
            else:
                plain, values = _new(path, stack.enter_context(h5py.File(path, "r")), options)
            found = sorted([*_arrays_of(values), *plain], key=lambda each: not each.fault)
        variables = {each.name: each for each in found}.values()
        tables = [name for name, each in values.items() if hasattr(each, "columns")]
        has_matrix = any(each.parts or not each.is_vector for each in variables)
        if options.matrix in tables or (len(tables) == 1 and not (options.matrix or has_matrix)):
            return frame(values[options.matrix or tables[0]], replace(options, matrix=None))
        return _arrays.read(variables, options, first=1)


def _old(path: Path, version: int, options: Options) -> tuple[list[Variable], dict[str, Any]]:
    """Return what SciPy reads and, if that is not everything, what mat-io does."""
    if version:
        options.check_size("its variables", sum(_declared_bytes(path)))
    # Only SciPy reads the accents that it wrote; only mat-io reads objects, and MATLAB's emoji.
    try:
        plain = _arrays_of(matlab.loadmat(str(path)))
    except (TypeError, ValueError):
        plain = _arrays_of(_decoded(matlab.loadmat, path, list(matio.whosmat(path))))
    sound = {each.name for each in plain if not each.fault}
    names = [n for n in matio.whosmat(path) if n not in sound] if len(sound) < len(plain) else []
    # SciPy before 1.18 calls every object "None".
    return [v for v in plain if v.name != "None"], _decoded(matio.load_from_mat, path, names)


def _declared_bytes(path: Path) -> Iterator[int]:
    """Yield the length in the tag of each variable, since the libraries load them all at once."""
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(128).endswith(b"IM") else ">II")
        while opening := file.read(tag.size):
            kind, length = tag.unpack(opening)
            if (end := file.tell() + length) > path.stat().st_size:
                raise ReadError(f"it is cut short: it declares at least {end} bytes")
            if kind == _COMPRESSED:
                opening = zlib.decompressobj().decompress(file.read(min(length, 4096)), tag.size)
            yield tag.unpack(opening)[1]
            file.seek(end)


def _new(path: Path, file: h5py.File, options: Options) -> tuple[list[Variable], dict[str, Any]]:
    """List the plain arrays of a -v7.3 file, and load the variables that hold anything else."""
    plain, names = list[Variable](), []
    shared = _extent(_hdf5.member(file, "#subsystem#"), options) if "#subsystem#" in file else 0
    for name in (name for name in file if not name.startswith("#")):
        try:
            with decoding(show(name)):
                members = list(_plain(name, item := _hdf5.member(file, name)))
                plain += filter(None, members)
                if not all(members):
                    options.check_size(show(name), shared + _extent(item, options))
                    names.append(name)
        except ReadError as error:
            plain.append(Variable(name, (), "other", fault=error))
    return plain, _decoded(matio.load_from_mat, path, names)


def _plain(
    name: str, item: Any, is_part: bool = False, depth: int = 0
) -> Iterator[Variable | None]:
    """Yield the arrays in an item, and cells of arrays, unloaded; and None for anything else."""
    _hdf5.check_depth(depth)
    marks, is_group = getattr(item, "attrs", {}), isinstance(item, h5py.Group)
    has_references = getattr(item, "dtype", None) == np.object_
    if is_group and "MATLAB_sparse" in marks and "data" in item:
        yield _sparse(name, item)
    elif any(map(marks.get, _MARKS)) or (is_part and (has_references or is_group)):
        yield None
    elif has_references:
        is_cell = "MATLAB_class" in marks and _hdf5.variable(name, item).n_bytes in range(
            1, 1 << 23
        )
        items = enumerate((item.file[each] for each in item[()].flat) if is_cell else (), 1)
        parts: Any = [next(_plain(f"{name}{{{at}}}", each, True)) for at, each in items]
        yield _variables.of_parts(name, item.shape[::-1], parts) if parts and all(parts) else None
    elif is_group:
        for key in item:
            yield from _plain(f"{name}.{key}", _hdf5.member(item, key), depth=depth + 1)
    else:
        stored, is_text = _hdf5.variable(name, item), marks.get("MATLAB_class") in (b"char", "char")
        # HDF5 is row-major, so MATLAB writes the axes in reverse.
        array = replace(stored, shape=stored.shape[::-1], loader=lambda: stored.load().T)
        text = replace(array, shape=array.shape[:1], kind="text", loader=lambda: _text(array))
        yield text if is_text else array


def _sparse(name: str, group: h5py.Group) -> Variable:
    """List a sparse matrix, also one that lacks the class that mat-io asks for."""
    parts = [_hdf5.variable(name, _hdf5.member(group, key)) for key in ("data", "ir", "jc")]
    shape = int(group.attrs["MATLAB_sparse"]), parts[2].size - 1

    def load() -> Any:
        data, rows, starts = (part.load() for part in parts)
        matrix = sparse.csc_array((data, rows, starts), shape=shape)
        return _variables.of_array(name, matrix).load()

    return _variables.stored(name, shape, group["data"].dtype, load)


def _text(codes: Variable) -> list[str]:
    return [row.astype("<u2").tobytes().decode("utf-16-le").rstrip() for row in codes.load()]


def _extent(item: Any, options: Options, depth: int = 0) -> int:
    """Return the bytes of all that an item holds or refers to, which must be within the file."""
    _hdf5.check_depth(depth)
    if isinstance(item, h5py.Group):
        return sum(_extent(_hdf5.member(item, key), options, depth + 1) for key in item)
    n_bytes = _hdf5.variable("a part of it", item).readable().n_bytes
    if not h5py.check_ref_dtype(item.dtype):
        return n_bytes
    # In memory, each reference is a Python object.
    options.check_size(f"a cell or struct array of {item.size} entries", 64 * item.size)
    return n_bytes + sum(_extent(item.file[each], options, depth + 1) for each in item[()].flat)


def _decoded(load: Any, path: Path, names: list[str]) -> dict[str, Any]:
    """Load variables, halving the list so that a faulty one costs no other."""
    try:
        with decoding(listing(map(show, names))):
            return dict(load(path, variable_names=list(names), spmatrix=False)) if names else {}
    except ReadError as error:
        if half := len(names) // 2:
            return _decoded(load, path, names[:half]) | _decoded(load, path, names[half:])
        return {names[0]: Variable(names[0], (), "other", fault=error)}


def _arrays_of(values: dict[str, Any]) -> list[Variable]:
    return [v for name in values if name[:2] != "__" for v in _flatten(name, values[name], None)]


def _flatten(name: str, value: Any, entry: int | None) -> Iterator[Variable]:
    """Yield every array under the name that MATLAB would use for it."""
    items: Any = value.ravel(order="F") if _is_container(value) else ()
    if hasattr(value, "columns"):
        for key, column in value.items():
            yield replace(_variables.of_array(f"{name}.{key}", column), entry=entry)
    elif not _is_container(value):
        yield replace(_leaf(name, value), entry=entry)
    elif value.dtype.names or (len(items) and _is_container(items[0])):
        for number, item in enumerate(items, 1):
            inner = entry or (number if len(items) > 1 else None)
            for field in value.dtype.names or ():
                prefix = f"{name}({number})" if len(items) > 1 else name
                yield from _flatten(f"{prefix}.{field}", item[field], inner)
            if not value.dtype.names:
                yield from _flatten(f"{name}{{{number}}}", item, inner)
    else:
        parts = [_leaf(f"{name}{{{number}}}", item) for number, item in enumerate(items, 1)]
        yield replace(_variables.of_parts(name, value.shape, parts), entry=entry)


def _is_container(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.hasobject and value.dtype.kind != "T"


def _leaf(name: str, value: Any) -> Variable:
    if isinstance(value, Variable):
        return value
    if value is None or type(value).__name__ == "MatlabCanonicalEmpty":
        value = np.empty(0)
    if sparse.issparse(value) or hasattr(value, "categories"):
        return _variables.of_array(name, value)
    if type(value) is not np.ndarray or _is_container(value):
        return _variables.unreadable(name, "is a MATLAB object, cell or struct, not an array")
    if value.dtype == np.uint32 and value.size > 4 and value.flat[0] == _OBJECT_MARK:
        return _variables.unreadable(name, "is a MATLAB object whose contents could not be found")
    # The rows of a character matrix are padded with spaces, and a logical is stored as 0 or 1.
    value = np.char.rstrip(value) if value.dtype.kind == "U" else value
    return _variables.of_array(name, value.view(np.uint8) if value.dtype == bool else value)
