"""Reads the axes of a grid, and refuses one that is too large."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from softmanifold._base import _checks

_Value = TypeVar("_Value")
_MAX_VALUES = 100_000
# What is kept of each row while a study runs.
_BYTES_PER_ROW = 6000


def axis(name: str, values: object, check: Callable[[str, Any], _Value]) -> list[_Value]:
    """Return one value or several as a list, each checked by ``check(name, value)``.

    A repeated value is kept once: it would be the same instances, and no new evidence.
    """
    if isinstance(values, np.ndarray):
        values = np.atleast_1d(values)[: _MAX_VALUES + 1].tolist()
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    given = list(itertools.islice(values, _MAX_VALUES + 1)) if several else [values]  # type: ignore[call-overload]
    if not given:
        raise ValueError(f"{name} must not be empty")
    if len(given) > _MAX_VALUES:
        raise ValueError(f"{name} has more values than the limit of {_MAX_VALUES:,}")
    return list(dict.fromkeys(check(name, value) for value in given))


def check_rows(n_rows: int) -> None:
    """Refuse a table that cannot be held, before any of it is made."""
    _checks.fits_in_memory(f"a sweep of {n_rows} rows", min(n_rows, 10**300) * _BYTES_PER_ROW)


def byte_limit(memory_limit: object) -> float | None:
    """Check a study's `memory_limit`. Infinity is the same as none."""
    is_unlimited = memory_limit is None or (
        isinstance(memory_limit, float) and memory_limit == math.inf
    )
    return None if is_unlimited else _checks.number("memory_limit", memory_limit)


def check_instance(what: str, n_bytes: float, memory_limit: float | None, advice: str = "") -> None:
    """Refuse an instance that is known to need more than the study's limit."""
    if memory_limit is not None and n_bytes > memory_limit:
        raise ValueError(
            f"{what} would need {n_bytes / 1e9:.3g} GB, but memory_limit is "
            f"{memory_limit / 1e9:.3g} GB{advice}"
        )
