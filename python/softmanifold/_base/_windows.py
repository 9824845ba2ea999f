"""Checks and names windows in time. A name alone marks a series, so that any file keeps it."""

import math
import re
from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from softmanifold._base import _checks

_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)"
_NAME = re.compile(rf"(?:(.*), )?{_NUMBER} to {_NUMBER} s", re.DOTALL)


def in_order(name: str, value: ArrayLike) -> tuple[tuple[float, float], ...]:
    """Return distinct windows, rounded to nanoseconds and sorted by their centres."""
    pairs = _checks.real_array(name, value).astype(float)
    if pairs.size and pairs.shape[1:] == (2,):
        found = {(round(start, 9) + 0.0, round(stop, 9) + 0.0) for start, stop in pairs.tolist()}
        if all(-math.inf < start < stop < math.inf for start, stop in found):
            return tuple(sorted(found, key=lambda pair: (sum(pair), pair)))
    raise ValueError(f"each {name} must be a start and a later stop, in seconds; got {value!r}")


def window_name(start: float, stop: float) -> str:
    """Return a name such as "0.1 to 0.2 s"."""
    return f"{start:.15g} to {stop:.15g} s"


def courses(names: Iterable[Any]) -> dict[str, list[tuple[Any, float]]]:
    """Return the names and their windows' centres, in order of time, under what precedes a comma.

    The result is empty unless every name ends with a window, and some series has several.
    """
    found: dict[str, list[tuple[Any, float]]] = {}
    for name in names:
        if not (match := _NAME.fullmatch(str(name))):
            return {}
        found.setdefault(match[1] or "", []).append((name, (float(match[2]) + float(match[3])) / 2))
    if all(len(course) == 1 for course in found.values()):
        return {}
    return {prefix: sorted(course, key=lambda pair: pair[1]) for prefix, course in found.items()}
