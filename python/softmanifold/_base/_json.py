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

# Parsed JSON takes several times the room of its text.
_PARSED_BYTES_PER_BYTE = 8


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


def read(path: str | os.PathLike[str], name: str, newest: int) -> dict[str, Any]:
    """Return a document of the format `name`. An error gives the cause, but not the path."""
    file = Path(path)
    _checks.fits_in_memory("reading it", _PARSED_BYTES_PER_BYTE * file.stat().st_size)
    try:
        document = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is damaged or is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != name:
        raise ValueError(f'it lacks the entry "format": "{name}"')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"version must be a positive integer, got {reprlib.repr(version)}")
    if version > newest:
        raise ValueError(
            f"it has format version {version}, and this release reads up to version {newest}; "
            "upgrade softmanifold"
        )
    return document
