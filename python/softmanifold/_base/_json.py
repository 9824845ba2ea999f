"""What the JSON formats share: their strict numbers, their name and their version."""

import json
import math
import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from softmanifold._base import _checks

# Parsed JSON takes several times the room of its text, and more for each list or object.
_PARSED_BYTES_PER_BYTE = 8
_BYTES_PER_CONTAINER = 200
# A pipe or a device has no size, and may have no end.
_LONGEST_STREAM = 2**27


def strict(value: object) -> object:
    """Return JSON's types. It has no token for NaN or infinity: they become null and "inf"."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def read(path: str | os.PathLike[str]) -> Any:
    """Return what a file holds. An error gives the cause, but not the path."""
    file = Path(path)
    _checks.fits_in_memory("reading it", _PARSED_BYTES_PER_BYTE * file.stat().st_size)
    with file.open("rb") as stream:
        content = stream.read(-1 if file.is_file() else _LONGEST_STREAM)
    _checks.fits_in_memory("reading it", _BYTES_PER_CONTAINER * sum(map(content.count, b"[{")))
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is damaged or is not JSON ({error})") from None


def version(document: Any, name: str, newest: int) -> int:
    """Return the version of a document of the format `name`."""
    if not isinstance(document, dict) or document.get("format") != name:
        raise ValueError(f'it lacks the entry "format": "{name}"')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"version must be a positive integer, got {reprlib.repr(version)}")
    if version > newest:
        raise ValueError(
            f"it has format version {reprlib.repr(version)}, and this release reads up to "
            f"version {newest}; upgrade softmanifold"
        )
    return version
