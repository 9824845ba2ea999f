"""The JSON format of saved results, as docs/files.md specifies it.

A result's annotations say how it is written, and what a file must hold to be read as one. A class
with arrays names their axes in `_axes`, by field or else under "", with a letter for each length.
"""

import dataclasses
import functools
import json
import math
import os
import reprlib
import types
import typing
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from softmanifold._base import _atomic, _json
from softmanifold._base._version import __version__

FORMAT = "softmanifold-result"
VERSION = 1
_NOT_FINITE = {None: math.nan, "inf": math.inf, "-inf": -math.inf}
_MOST_CHARACTERS = 1 << 24
_SCALARS = {bool: "true or false", int: "an integer", str: "text"}


def write(path: str | os.PathLike[str], kind: str, result: object) -> None:
    """Replace the file with a result."""
    head = {"format": FORMAT, "version": VERSION, "library_version": __version__, "kind": kind}
    document = head | {"result": plain(result)}
    _atomic.write_text(path, json.dumps(document, allow_nan=False) + "\n")


def read(document: Any, kinds: Mapping[str, Any]) -> tuple[str, Any]:
    """Return the kind and the result of a parsed file, by the annotation of each kind."""
    _json.version(document, FORMAT, VERSION)
    if not isinstance(kind := document.get("kind"), str) or kind not in kinds:
        raise ValueError(f"kind must be one of {', '.join(kinds)}; got {reprlib.repr(kind)}")
    return kind, restored(document.get("result"), kinds[kind], "result")


def plain(value: Any, annotation: Any = None) -> Any:
    """Return a result, or a part of one, in JSON's types."""
    if annotation is Hashable:
        return _plain_name(value)
    own_type: type = type(value)
    if fields := _fields(own_type):
        return {key: plain(getattr(value, name), kind) for key, (name, kind) in fields.items()}
    if isinstance(value, np.ndarray):
        if _dtype(annotation) is Any:
            names = value if value.dtype.kind in "mM" else value.tolist()
            return [_plain_name(name) for name in names]
        return value.tolist() if np.isfinite(value).all() else plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item, next(iter(typing.get_args(annotation)), None)) for item in value]
    return _json.strict(value)


def _plain_name(name: object) -> Any:
    if isinstance(name, tuple):
        return [_plain_name(part) for part in name]
    if isinstance(name, np.generic) and name.dtype.kind in "biuf":
        name = name.item()
    is_number = isinstance(name, int) or (isinstance(name, float) and math.isfinite(name))
    return name if is_number or name is None else str(name)


def restored(value: Any, annotation: Any, place: str) -> Any:
    """Return what `plain` was given, or raise an error that names the `place` of a fault."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else restored(value, arguments[0], place)
    if annotation is Hashable:
        return _name(value, place)
    if annotation is float:
        return _number(value, place)
    if annotation in _SCALARS:
        _require(type(value) is annotation, place, _SCALARS[annotation], value)
        return _encodable(value)
    if _fields(annotation):
        return _record(value, annotation, place)
    _require(isinstance(value, list), place, "a list", value)
    if origin is tuple:
        return tuple(restored(item, arguments[0], f"{place}[{i}]") for i, item in enumerate(value))
    return _array(value, _dtype(annotation), place)


def _record(value: Any, kind: Any, place: str) -> Any:
    _require(isinstance(value, dict), place, "an object", value)
    found, lengths = {}, dict[str, int]()
    for key, (name, annotation) in _fields(kind).items():
        if key not in value:
            raise ValueError(f"{place} lacks the entry {key!r}")
        found[name] = part = restored(value[key], annotation, f"{place}.{key}")
        if isinstance(part, np.ndarray):
            axes = kind._axes.get(name) or kind._axes[""]
            wanted = tuple(map(lengths.setdefault, axes, part.shape))
            if part.ndim != len(axes) or part.shape != wanted or not part.size:
                raise ValueError(f"{place}.{key} has shape {part.shape}, which does not fit")
    try:
        return kind(**found)
    except ValueError as error:
        raise ValueError(f"in {place}, {error}") from None


def _array(values: list[Any], dtype: Any, place: str) -> Any:
    if dtype is Any:
        names = [_name(name, place) for name in values]
        types_found = {type(name) for name in names}
        # An array of text gives every name the room of the longest.
        is_compact = types_found == {str} and len(names) * max(map(len, values)) <= _MOST_CHARACTERS
        if is_compact or types_found in ({int}, {float}, {bool}):
            return np.array(names)
        return np.fromiter(names, dtype=object, count=len(names))
    rows, shape = values, [len(values)]
    while rows and isinstance(rows[0], list) and len(shape) < 3:
        shape.append(len(rows[0]))
        is_even = all(isinstance(row, list) and len(row) == shape[-1] for row in rows)
        _require(is_even, place, "rectangular", values)
        rows = [item for row in rows for item in row]
    if dtype is np.float64:
        return np.array([_number(item, place) for item in rows]).reshape(shape)
    kind, expected = (bool, "true or false") if dtype is np.bool_ else (int, "counts")
    _require(all(type(it) is kind and 0 <= it < 2**53 for it in rows), place, expected, values)
    return np.array(rows, dtype=dtype).reshape(shape)


def _number(value: Any, place: str) -> float:
    if type(value) is float or (type(value) is int and abs(value) < 1e308):
        return float(value)
    _require(value in list(_NOT_FINITE), place, 'a number, null or "inf"', value)
    return _NOT_FINITE[value]


def _name(value: Any, place: str, depth: int = 0) -> Hashable:
    _require(not isinstance(value, dict) and depth < 32, place, "a name", value)
    if isinstance(value, list):
        return tuple(_name(part, place, depth + 1) for part in value)
    return typing.cast(Hashable, _encodable(value))


def _encodable(value: Any) -> Any:
    """Escape any lone surrogate, which JSON allows and pandas cannot hold."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def _require(holds: bool, place: str, expected: str, value: object) -> None:
    if not holds:
        raise ValueError(f"{place} must be {expected}, got {reprlib.repr(value)}")


def _dtype(annotation: Any) -> Any:
    """Return the type of the items of an `NDArray`, which may be optional."""
    if typing.get_origin(annotation) in (types.UnionType, typing.Union):
        annotation = typing.get_args(annotation)[0]
    last = typing.get_args(annotation)[-1]
    return next(iter(typing.get_args(last)), last)


@functools.cache
def _fields(kind: Any) -> dict[str, tuple[str, Any]]:
    """Return the name and annotation of each entry of a dataclass or a named tuple."""
    is_class = dataclasses.is_dataclass(kind)
    names = [it.name for it in dataclasses.fields(kind)] if is_class else []
    names = names or getattr(kind, "_fields", [])
    annotations = typing.get_type_hints(kind) if names else {}
    return {name.lstrip("_"): (name, annotations[name]) for name in names}
