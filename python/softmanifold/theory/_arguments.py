"""Checks on the theory's arguments, and the limits within which its numerics are tested."""

import math
import reprlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.shapes import Mixture, Shape, _as_mixture

Values = Any
"""A float for scalar arguments; otherwise an array of their broadcast shape."""

_SMALLEST, _LARGEST = 1e-30, 1e30
_MAX_RADIUS = 1e6
_DIM_RANGE = (1e-3, 1e8)
_MAX_NORM_RATIO = 1e12
# Results and working arrays kept for each broadcast element.
_BYTES_PER_ELEMENT = 400
MAX_GRID = 1_000_000


@dataclass(frozen=True)
class Sampling:
    """How a call draws, when its shape needs draws."""

    seed: int
    rtol: float
    max_draws: int
    n_threads: int

    @classmethod
    def checked(cls, seed: object, rtol: object, max_draws: object, n_threads: object) -> Self:
        """Check the four arguments that every sampled call takes."""
        return cls(
            _checks.integer("seed", seed, minimum=0),
            _checks.number("rtol", rtol),
            _checks.integer("max_draws", max_draws, minimum=1024),
            _checks.thread_count(n_threads),
        )


def in_range(name: str, value: ArrayLike, lowest: float, highest: float, rule: str) -> Floats:
    """Return a float64 array whose entries lie between two bounds; `rule` puts them in words."""
    given = _checks.real_array(name, value)
    if given.dtype == bool:
        raise ValueError(f"{name} must be {rule}, got {reprlib.repr(value)}")
    _checks.fits_in_memory(f"{name} of shape {given.shape}", given.size * _BYTES_PER_ELEMENT)
    array = given.astype(np.float64)
    outside = ~((array >= lowest) & (array <= highest))
    if outside.any():
        place = np.argwhere(outside)[0]
        where = f" at index {', '.join(map(str, place))}" if array.ndim else ""
        raise ValueError(f"{name} must be {rule}, got {array[tuple(place)]}{where}")
    return array


def load(alpha: ArrayLike, penalty: str = "l2") -> Floats:
    """Check the load α."""
    if penalty == "l1":
        # The cap on a point's dual weight is then so small that its averages cancel.
        return in_range(
            "alpha", alpha, _SMALLEST, 1e8, "positive, from 1e-30 to 1e8 under penalty='l1'"
        )
    return in_range("alpha", alpha, _SMALLEST, _LARGEST, "positive, from 1e-30 to 1e30")


def penalty(c: ArrayLike) -> Floats:
    """Check the slack penalty c."""
    return in_range("c", c, _SMALLEST, math.inf, "positive, from 1e-30 to inf")


def margin(value: ArrayLike) -> float:
    """Check the margin of a hard capacity."""
    array = in_range("margin", value, -_LARGEST, _LARGEST, "a number from -1e30 to 1e30")
    if array.ndim:
        raise ValueError(f"margin must be a single number, got shape {array.shape}")
    return float(array)


def non_negative(name: str, value: ArrayLike) -> Floats:
    """Check a noise level."""
    return in_range(name, value, 0, _LARGEST, "non-negative, at most 1e30")


def check_grid(what: str, count: int) -> None:
    """Refuse a grid of too many points, if each is a search or a solve on draws."""
    if count > MAX_GRID:
        raise ValueError(f"{what} give {count} combinations; the limit is {MAX_GRID}")


def broadcast(**arrays: Any) -> tuple[Any, ...]:
    """Broadcast named arrays against each other."""
    shapes = " and ".join(f"{name} of shape {array.shape}" for name, array in arrays.items())
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        raise ValueError(f"{shapes} do not broadcast together") from None
    _checks.fits_in_memory(f"broadcasting {shapes}", math.prod(shape) * _BYTES_PER_ELEMENT)
    return tuple(np.broadcast_to(array, shape) for array in arrays.values())


def values(array: Any) -> Values:
    """Return a Python scalar for an array with no axes, and a read-only array otherwise."""
    result = np.array(array)
    result.flags.writeable = False
    return result.item() if result.ndim == 0 else result


def mixture(shape: object) -> Mixture:
    """Return any shape as a mixture whose members all have positive weight."""
    given = _as_mixture(shape)
    members = zip(given.shapes, given.weights, given.norms, strict=True)
    shapes, weights, norms = zip(*(member for member in members if member[1] > 0), strict=True)
    if min(norms) < _SMALLEST or max(norms) > min(_LARGEST, _MAX_NORM_RATIO * min(norms)):
        raise ValueError(
            "norms must lie between 1e-30 and 1e30, and within a factor 1e12 of each other; "
            f"got {min(norms):g} to {max(norms):g}"
        )
    for member in shapes:
        _check_size(member)
    return Mixture(shapes, weights, norms)


def _check_size(shape: Shape) -> None:
    if shape.dim and not _DIM_RANGE[0] <= shape.dim <= _DIM_RANGE[1]:
        raise ValueError(f"dim must be from 1e-3 to 1e8 in the theory, got {shape.dim:g}")
    for name, lengths in shape._lengths().items():
        if (size := np.abs(lengths).max()) > _MAX_RADIUS:
            raise ValueError(f"{name} must not exceed 1e6 centre norms in the theory, got {size:g}")
