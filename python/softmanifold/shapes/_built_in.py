"""What the package asks of a shape, and the shapes whose projection it knows."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._native import core

if TYPE_CHECKING:
    from softmanifold.shapes import Shape

# A shape this small, beside its distance from the origin, is a point blurred by rounding.
_POINTLIKE = 1e-14
# A smaller sphere has a soft capacity above any load that the theory accepts.
_SMALLEST_RADIUS = 1e-50


class _Shape(ABC):
    """All that the package asks of a shape."""

    def _lengths(self) -> dict[str, ArrayLike]:
        """Return the numbers that set its size, by their names in a message."""
        return {name: value for name, value in vars(self).items() if name != "dim"}

    @abstractmethod
    def _core(self) -> core.Shape:
        """Return its twin in the core."""

    @abstractmethod
    def _worst_point(self, v: Floats) -> Floats:
        """Return the coordinates that minimise ``v·S`` along the last axis (eq 54)."""

    @abstractmethod
    def _vertices(self) -> Floats | None:
        """Return the points whose hull it is, or None if it has no such list."""

    def _samples(self) -> Floats | None:
        """Return its samples; or None if they cover a stretched sphere, as eq 45 takes them to."""
        return self._vertices()

    @abstractmethod
    def _mean_square(self) -> float:
        """Return R̂² (eq 51), the mean squared distance of its samples from the centre."""

    def _sample_squares(self, directions: Callable[[], Floats]) -> Floats:
        """Return those squared distances, shape (1, m); or (k, m) from Gaussians (k, m, D)."""
        return np.array([[self._mean_square()]])

    def _ball_radius(self) -> float | None:
        """Return R if the theory's quadrature solves it, and None if that takes draws."""
        return None

    @abstractmethod
    def _principal_form(self) -> tuple[Shape, float]:
        """Return the simplest shape that is the same to the theory, and the norm of its centre.

        The longest axes come first, as Sobol points are most even in their first coordinates.
        """


@dataclass(frozen=True)
class Point(_Shape):
    """A manifold that is only its centre."""

    @property
    def dim(self) -> int:
        """The number of axes: 0."""
        return 0

    def _core(self) -> core.Shape:
        return core.sphere(0.0, 0)

    def _worst_point(self, v: Floats) -> Floats:
        return np.zeros_like(v)

    def _vertices(self) -> Floats | None:
        return np.zeros((1, 0))

    def _mean_square(self) -> float:
        return 0.0

    def _ball_radius(self) -> float | None:
        return 0.0

    def _principal_form(self) -> tuple[Shape, float]:
        return self, 1.0


@dataclass(frozen=True)
class Sphere(_Shape):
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

    def _core(self) -> core.Shape:
        return core.sphere(self.radius, _n_axes(self))

    def _worst_point(self, v: Floats) -> Floats:
        return _worst_on_ellipsoid(np.full(v.shape[-1], self.radius), v)

    def _vertices(self) -> Floats | None:
        return np.array([[-self.radius], [self.radius]]) if self.dim == 1 else None

    def _mean_square(self) -> float:
        return self.radius**2

    def _ball_radius(self) -> float | None:
        return self.radius

    def _principal_form(self) -> tuple[Shape, float]:
        return self if self.radius > _SMALLEST_RADIUS else Sphere(0.0, self.dim), 1.0


@dataclass(frozen=True, init=False, eq=False)
class Ellipsoid(_Shape):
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

    def _core(self) -> core.Shape:
        return core.ellipsoid(self.radii)

    def _worst_point(self, v: Floats) -> Floats:
        return _worst_on_ellipsoid(self.radii, v)

    def _vertices(self) -> Floats | None:
        return np.array([-self.radii, self.radii]) if self.dim == 1 else None

    def _mean_square(self) -> float:
        return float(np.mean(self.radii**2))

    def _sample_squares(self, directions: Callable[[], Floats]) -> Floats:
        if np.ptp(self.radii) == 0:
            return super()._sample_squares(directions)
        squares = directions() ** 2
        return np.asarray(squares @ np.sort(self.radii)[::-1] ** 2 / squares.sum(axis=-1))

    def _principal_form(self) -> tuple[Shape, float]:
        radii = np.sort(self.radii[self.radii > 1e-100])[::-1]
        return Ellipsoid(radii) if self.radii.max() > _POINTLIKE else Point(), 1.0


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Cloud(_Shape):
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

    def _core(self) -> core.Shape:
        return core.cloud(self.points)

    def _worst_point(self, v: Floats) -> Floats:
        return np.asarray(self.points[np.argmin(v @ self.points.T, axis=-1)])

    def _vertices(self) -> Floats | None:
        return self.points

    def _mean_square(self) -> float:
        return float(np.mean(np.sum(self.points**2, axis=1)))

    def _sample_squares(self, directions: Callable[[], Floats]) -> Floats:
        return np.asarray(np.sum(self.points**2, axis=1)[np.newaxis])

    def _principal_form(self) -> tuple[Shape, float]:
        if _is_pointlike(self.points):
            # A single point off the centre is an ordinary point that lies further out.
            return Point(), math.hypot(1, *self.points[0])
        mean = self.points.mean(axis=0)
        spread = self.points - mean
        _, lengths, axes = np.linalg.svd(spread, full_matrices=False)
        axes = axes[lengths > _POINTLIKE * lengths[0]]
        points = spread @ axes.T + axes @ mean
        offset = np.linalg.norm(mean - (axes @ mean) @ axes)
        if len(axes) < self.dim and offset > _POINTLIKE * np.abs(self.points).max():
            points = np.column_stack([points, np.full(len(points), offset)])
        return Cloud(points), 1.0


def _is_pointlike(points: Floats) -> bool:
    offset = np.abs(points.mean(axis=0)).max()
    return bool(np.ptp(points, axis=0).max() <= _POINTLIKE * (1 + offset))


def _worst_on_ellipsoid(radii: Floats, v: Floats) -> Floats:
    # Along v = 0 every point is as bad as any other, and the centre is returned.
    reach = np.linalg.norm(radii * v, axis=-1, keepdims=True)
    return -(radii**2) * v / np.where(reach > 0, reach, 1.0)


def _n_axes(shape: Shape) -> int:
    if not isinstance(shape.dim, int):
        raise ValueError(f"shape {shape!r} has a fractional dim, which only the theory accepts")
    return shape.dim
