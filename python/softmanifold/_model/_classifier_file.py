"""The JSON format of a saved classifier, as docs/files.md specifies it."""

import contextlib
import json
import math
import os
import reprlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from softmanifold._base import _atomic, _json

FORMAT = "softmanifold-classifier"
VERSION = 2


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_class_name(value: object) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _is_list(value: object, accepts: Callable[[object], bool]) -> bool:
    return isinstance(value, list) and all(map(accepts, value))


# Only the JSON types are checked here; lengths and values are the constructor's business.
_FIELDS: dict[str, tuple[str, Callable[[object], bool]]] = {
    "classes": (
        "a list of texts, finite numbers or booleans",
        lambda value: _is_list(value, _is_class_name),
    ),
    "feature_names": (
        "null or a list of texts",
        lambda value: value is None or _is_list(value, lambda name: isinstance(name, str)),
    ),
    "intercept": ("a number", _is_number),
    "weights": ("a list of numbers", lambda value: _is_list(value, _is_number)),
}

# Version 2 is for more than two classes, each with an intercept and a row of weights.
_FIELDS_OF_VERSION = {
    1: _FIELDS,
    2: _FIELDS
    | {
        "intercept": _FIELDS["weights"],
        "weights": (
            "a list of lists of numbers",
            lambda value: _is_list(value, _FIELDS["weights"][1]),
        ),
    },
}


def write(path: str | os.PathLike[str], classifier: object) -> None:
    """Save the fields of a classifier. Python prints each float so that it reads back exactly."""
    fields = {name: _plain(getattr(classifier, name)) for name in _FIELDS}
    # Two classes keep the version that every release reads.
    version = 2 if isinstance(fields["intercept"], list) else 1
    _check_types(fields, version)
    document = {"format": FORMAT, "version": version, **fields}
    _atomic.write_text(path, json.dumps(document, indent=1, allow_nan=False) + "\n")


@contextlib.contextmanager
def loading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Name the file in any error of making a classifier from it."""
    try:
        yield
    except (ValueError, OverflowError, MemoryError) as error:
        cause = "the free memory cannot hold it" if isinstance(error, MemoryError) else error
        raise ValueError(f"cannot load classifier {os.fspath(path)!r}: {cause}") from None


def arguments(document: Any) -> dict[str, Any]:
    """Return the arguments of `Classifier`, from a parsed file."""
    version = _json.version(document, FORMAT, VERSION)
    _check_types(document, version)
    fields = {name: document[name] for name in _FIELDS}
    return {name: tuple(item) if isinstance(item, list) else item for name, item in fields.items()}


def _check_types(fields: dict[str, Any], version: int) -> None:
    for name, (expected, accepts) in _FIELDS_OF_VERSION[version].items():
        if name not in fields:
            raise ValueError(f"the entry {name!r} is missing")
        if not accepts(fields[name]):
            raise ValueError(f"{name} must be {expected}, got {reprlib.repr(fields[name])}")


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, tuple | list) else value
