"""Shapes, in their own coordinates and in units of the centre's norm.

A point of a manifold is ``center + S @ axes`` for coordinates ``S`` in its shape (eq 20 of
Cohen & Sompolinsky 2022).
"""

from __future__ import annotations

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks, _worst_point
from softmanifold._base._checks import Floats
from softmanifold._base._native import core

__all__ = ["Cloud", "CustomShape", "Ellipsoid", "Mixture", "Point", "Shape", "Sphere"]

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


@dataclass(frozen=True, repr=False)
class CustomShape(_Shape):
    """Any bounded convex shape, given by its worst point along a direction (eq 54).

    Its samples, on which errors are measured, are its worst points along 1024 fixed random
    directions. So a ball's lie on its surface, and a box's are its corners: all of them equally
    often in up to 10 dimensions.

    Parameters
    ----------
    worst_point : callable
        ``worst_point(U)`` takes unit directions of shape (n, dim), with no entry exactly 0. For
        each row ``u`` it returns a point ``s`` of the shape that minimises ``u @ s``, again as
        shape (n, dim). Results are only as exact as these answers. A solve or a prediction may
        call it from any of its threads, but from one at a time.
    dim : int
        D. The shape need not surround the centre, nor extend along every axis.
    name : str, optional
        What tables, plots and messages call it.

    Raises
    ------
    ValueError
        If the function returns the wrong shape, a NaN or an infinity, here or at any later call;
        if it does not minimise; or if it has changed by the time that the shape is used.

    Examples
    --------
    >>> box = CustomShape(lambda U: -0.05 * np.sign(U), dim=50, name="box")
    """

    worst_point: _worst_point.WorstPoint
    dim: int
    name: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.worst_point):
            raise ValueError(f"worst_point must be callable, got {reprlib.repr(self.worst_point)}")
        if not isinstance(self.name, str | None) or self.name == "":
            raise ValueError(f"name must be some text or None, got {reprlib.repr(self.name)}")
        object.__setattr__(self, "dim", _checks.integer("dim", self.dim))
        self._survey  # noqa: B018 - a faulty function is refused at once.

    def __hash__(self) -> int:
        return hash((self.dim, self.name))

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.worst_point, self.dim, self.name)

    def __repr__(self) -> str:
        return f"CustomShape({'' if self.name is None else f'{self.name!r}, '}dim={self.dim})"

    @cached_property
    def _caller(self) -> str:
        return f"worst_point(U) of {self!r}"

    @cached_property
    def _survey(self) -> _worst_point.Survey:
        return _worst_point.survey(self.worst_point, self.dim, self._caller)

    def _confirmed(self) -> _worst_point.Survey:
        _worst_point.confirm(self.worst_point, self._survey, self._caller)
        return self._survey

    def _lengths(self) -> dict[str, ArrayLike]:
        return {f"the points of {self!r}": self._survey.reaches}

    def _core(self) -> core.Shape:
        known = self._confirmed()
        return core.custom(self._worst_point, known.reaches, known.is_curved)

    def _worst_point(self, v: Floats) -> Floats:
        return _worst_point.ask(self.worst_point, v, self._caller)

    def _vertices(self) -> Floats | None:
        return None

    @cached_property
    def _cloud(self) -> Cloud:
        """Its samples, with no more repeats than it takes to keep their shares."""
        points, counts = np.unique(self._survey.samples + 0, axis=0, return_counts=True)
        return Cloud(np.repeat(points, counts // np.gcd.reduce(counts), axis=0))

    def _samples(self) -> Floats | None:
        return self._cloud.points

    def _mean_square(self) -> float:
        return self._cloud._mean_square()

    def _sample_squares(self, directions: Callable[[], Floats]) -> Floats:
        return self._cloud._sample_squares(directions)

    def _principal_form(self) -> tuple[Shape, float]:
        is_point = _is_pointlike(self._confirmed().samples)
        return self._cloud._principal_form() if is_point else (self, 1.0)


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


def _is_pointlike(points: Floats) -> bool:
    offset = np.abs(points.mean(axis=0)).max()
    return bool(np.ptp(points, axis=0).max() <= _POINTLIKE * (1 + offset))


def _worst_on_ellipsoid(radii: Floats, v: Floats) -> Floats:
    # Along v = 0 every point is as bad as any other, and the centre is returned.
    reach = np.linalg.norm(radii * v, axis=-1, keepdims=True)
    return -(radii**2) * v / np.where(reach > 0, reach, 1.0)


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


def _n_axes(shape: Shape) -> int:
    if not isinstance(shape.dim, int):
        raise ValueError(f"shape {shape!r} has a fractional dim, which only the theory accepts")
    return shape.dim
