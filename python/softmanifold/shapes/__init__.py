"""Shapes, in their own coordinates and in units of the centre's norm.

A point of a manifold is ``center + S @ axes`` for coordinates ``S`` in its shape (eq 20 of
Cohen & Sompolinsky 2022).
"""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.shapes._built_in import Cloud, Ellipsoid, Point, Sphere
from softmanifold.shapes._built_in import _n_axes as _n_axes
from softmanifold.shapes._custom import CustomShape

__all__ = ["Cloud", "CustomShape", "Ellipsoid", "Mixture", "Point", "Shape", "Sphere"]

Shape = Point | Sphere | Ellipsoid | Cloud | CustomShape
"""Any one shape."""


@dataclass(frozen=True, init=False)
class Mixture:
    """A population of shapes.

    Parameters
    ----------
    shapes : sequence of Shape
        The members.
    weights : array_like, shape (len(shapes),), optional
        Their shares, equal by default. They are scaled to sum to 1.
    norms : array_like, shape (len(shapes),), optional
        The norm of each member's centre, 1 by default. The member's shape is in units of it.
    """

    shapes: tuple[Shape, ...]
    weights: tuple[float, ...]
    norms: tuple[float, ...]

    def __init__(
        self,
        shapes: Sequence[Shape],
        weights: ArrayLike | None = None,
        norms: ArrayLike | None = None,
    ) -> None:
        members = _shape_sequence("shapes", shapes)
        shares = _per_member("weights", weights, len(members))
        lengths = _per_member("norms", norms, len(members))
        if shares.min() < 0 or not shares.any():
            raise ValueError(f"weights must be non-negative and not all 0, got {shares.tolist()}")
        if lengths.min() <= 0:
            raise ValueError(f"norms must be positive, got {lengths.tolist()}")
        # A power of two rounds nothing, and keeps the sum from overflowing.
        shares = np.ldexp(shares, -np.frexp(shares.max())[1])
        object.__setattr__(self, "shapes", members)
        object.__setattr__(self, "weights", tuple((shares / shares.sum()).tolist()))
        object.__setattr__(self, "norms", tuple(lengths.tolist()))


def _listed(kinds: object) -> str:
    *others, last = (kind.__name__ for kind in get_args(kinds))
    return f"{', '.join(others)} or {last}"


def _as_mixture(shape: object, name: str = "shape") -> Mixture:
    """Return a mixture, of one member if need be."""
    if not isinstance(shape, Shape | Mixture):
        raise ValueError(f"{name} must be a {_listed(Shape | Mixture)}, got {reprlib.repr(shape)}")
    return shape if isinstance(shape, Mixture) else Mixture([shape])


def _shape_sequence(name: str, shapes: object) -> tuple[Shape, ...]:
    members = tuple(shapes) if isinstance(shapes, Sequence | np.ndarray) else (shapes,)
    if not members:
        raise ValueError(f"{name} must not be empty")
    for member in members:
        if not isinstance(member, Shape):
            raise ValueError(f"{name} takes {_listed(Shape)}, got {member!r}")
    return members


def _per_member(name: str, values: ArrayLike | None, count: int) -> Floats:
    array = np.ones(count) if values is None else _checks.frozen_copy(name, values, ["member"])
    if len(array) != count:
        raise ValueError(f"{name} must have one entry per shape, {count}, got {len(array)}")
    return array
