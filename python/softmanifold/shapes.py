"""Shapes, in their own coordinates and in units of the centre's norm.

A point of a manifold is ``center + S @ axes`` for coordinates ``S`` in its shape (eq 20 of
Cohen & Sompolinsky 2022).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats

__all__ = ["Cloud", "Ellipsoid", "Mixture", "Point", "Shape", "Sphere"]


@dataclass(frozen=True)
class Point:
    """A manifold that is only its centre."""

    @property
    def dim(self) -> int:
        """The number of axes: 0."""
        return 0

    def _worst_point(self, v: Floats) -> Floats:
        return np.zeros_like(v)

    def _vertices(self) -> Floats | None:
        return np.zeros((1, 0))


@dataclass(frozen=True)
class Sphere:
    """A ball (eq 26). Its samples lie uniformly on its surface.

    Parameters
    ----------
    radius : float
        R, at least 0.
    dim : int or float
        D. Only the theory accepts a fractional dimension.
    """

    radius: float
    dim: float

    def __post_init__(self) -> None:
        dim = _checks.number("dim", self.dim)
        object.__setattr__(self, "radius", _checks.number("radius", self.radius, allow_zero=True))
        object.__setattr__(self, "dim", int(dim) if dim.is_integer() else dim)

    def _worst_point(self, v: Floats) -> Floats:
        return _worst_on_ellipsoid(np.full(v.shape[-1], self.radius), v)

    def _vertices(self) -> Floats | None:
        return np.array([[-self.radius], [self.radius]]) if self.dim == 1 else None


@dataclass(frozen=True, init=False, eq=False)
class Ellipsoid:
    """A solid ellipsoid. Its samples are uniform points of the unit sphere, stretched by `radii`.

    Parameters
    ----------
    radii : array_like, shape (D,)
        The semi-axes, each at least 0.
    """

    radii: Floats

    def __init__(self, radii: ArrayLike) -> None:
        values = _checks.frozen_copy("radii", radii, ["axis"])
        if values.min() < 0:
            raise ValueError(f"radii must not be negative, got {values.min()}")
        object.__setattr__(self, "radii", values)

    @classmethod
    def power_law(cls, radius: float, dim: int, exponent: float) -> Self:
        """Make the ellipsoid whose l-th radius is proportional to ``l ** -exponent``.

        Parameters
        ----------
        radius : float
            The root of the sum of the squared radii.
        dim : int
            The number of axes.
        exponent : float
            The paper's γ, at least 0.
        """
        radius = _checks.number("radius", radius, allow_zero=True)
        exponent = _checks.number("exponent", exponent, allow_zero=True)
        _checks.fits_in_memory(f"dim={dim}", 32 * _checks.integer("dim", dim))
        radii = np.arange(1.0, dim + 1) ** -exponent
        return cls(radii * (radius / np.linalg.norm(radii)))

    @property
    def dim(self) -> int:
        """The number of axes."""
        return len(self.radii)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ellipsoid) and np.array_equal(self.radii, other.radii)

    def __hash__(self) -> int:
        return hash(tuple(self.radii))

    def __reduce__(self) -> tuple[type[Self], tuple[Floats]]:
        # Through the constructor, so that a copy is read-only too.
        return type(self), (self.radii,)

    def _worst_point(self, v: Floats) -> Floats:
        return _worst_on_ellipsoid(self.radii, v)

    def _vertices(self) -> Floats | None:
        return np.array([-self.radii, self.radii]) if self.dim == 1 else None


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Cloud:
    """The convex hull of some points, which are also its samples.

    Parameters
    ----------
    points : array_like, shape (m, D)
        They need not surround the centre, and may repeat.
    """

    points: Floats

    def __init__(self, points: ArrayLike) -> None:
        object.__setattr__(self, "points", _checks.frozen_copy("points", points, ["point", "axis"]))

    @classmethod
    def power_law(
        cls, n_points: int, radius: float, dim: int, exponent: float, seed: int = 0
    ) -> Self:
        """Sample the surface of ``Ellipsoid.power_law(radius, dim, exponent)``.

        The cloud of the paper's Fig 10 is ``Cloud.power_law(100, 0.25, 20, 1.5)``.

        Parameters
        ----------
        n_points : int
            The number of points, m.
        radius, dim, exponent
            As for `Ellipsoid.power_law`.
        seed : int
            Seeds the points.
        """
        radii = Ellipsoid.power_law(radius, dim, exponent).radii
        n_points = _checks.integer("n_points", n_points)
        _checks.fits_in_memory(f"n_points={n_points} with dim={dim}", 32 * n_points * len(radii))
        generator = np.random.default_rng(_checks.integer("seed", seed, minimum=0))
        directions = generator.standard_normal((n_points, dim))
        return cls(radii * directions / np.linalg.norm(directions, axis=1, keepdims=True))

    @property
    def dim(self) -> int:
        """The number of axes."""
        return int(self.points.shape[1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cloud) and np.array_equal(self.points, other.points)

    def __hash__(self) -> int:
        return hash((self.points.shape, *self.points[0]))

    def __reduce__(self) -> tuple[type[Self], tuple[Floats]]:
        return type(self), (self.points,)

    def __repr__(self) -> str:
        return f"Cloud({len(self.points)} points in {self.dim} dimensions)"

    def _worst_point(self, v: Floats) -> Floats:
        return np.asarray(self.points[np.argmin(v @ self.points.T, axis=-1)])

    def _vertices(self) -> Floats | None:
        return self.points


Shape = Point | Sphere | Ellipsoid | Cloud
"""Any one shape.

Each has ``_worst_point(v)``, the coordinates that minimise ``v·S`` along the last axis (eq 54),
and ``_vertices()``, its samples where they are finitely many and None otherwise.
"""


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


def _worst_on_ellipsoid(radii: Floats, v: Floats) -> Floats:
    # Along v = 0 every point is as bad as any other, and the centre is returned.
    reach = np.linalg.norm(radii * v, axis=-1, keepdims=True)
    return -(radii**2) * v / np.where(reach > 0, reach, 1.0)


def _shape_sequence(name: str, shapes: object) -> tuple[Shape, ...]:
    members = tuple(shapes) if isinstance(shapes, Sequence | np.ndarray) else (shapes,)
    if not members:
        raise ValueError(f"{name} must not be empty")
    for member in members:
        if not isinstance(member, Shape):
            raise ValueError(f"{name} takes Point, Sphere, Ellipsoid or Cloud, got {member!r}")
    return members


def _per_member(name: str, values: ArrayLike | None, count: int) -> Floats:
    array = np.ones(count) if values is None else _checks.frozen_copy(name, values, ["member"])
    if len(array) != count:
        raise ValueError(f"{name} must have one entry per shape, {count}, got {len(array)}")
    return array


def _n_axes(shape: Shape) -> int:
    if not isinstance(shape.dim, int):
        raise ValueError(f"shape {shape!r} has a fractional dim, which only the theory accepts")
    return shape.dim
