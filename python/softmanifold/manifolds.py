"""Manifolds in R^N: shapes on axes, measured samples, or an oracle."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Data, Floats, Integers
from softmanifold.shapes import Mixture, Point, Shape, _n_axes, _shape_sequence

__all__ = ["Manifolds", "Oracle", "Samples"]

# NumPy converts float32 rows to float64 before a product, so this many numbers go at a time.
_CHUNK = 1 << 20
# Manifolds handled at once; each may take a few hundred numbers, for its points or a quadrature.
_BATCH = 1 << 10


class _ShapedManifolds(ABC):
    """Manifolds that each have a centre, axes and a shape."""

    shapes: tuple[Shape, ...]
    n_manifolds: int
    n_features: int

    def __repr__(self) -> str:
        kinds = set(self._kinds[0])
        shape = repr(self.shapes[0]) if len(kinds) == 1 else f"{len(kinds)} shapes"
        return f"{type(self).__name__}(P={self.n_manifolds}, N={self.n_features}, {shape})"

    @abstractmethod
    def _dense(self) -> Manifolds:
        """Return the manifolds with their centres and axes stored."""

    @abstractmethod
    def _products(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the products of the weights with the centres, and with all the axes in turn."""

    @cached_property
    def _kinds(self) -> tuple[list[Shape], Integers]:
        """The distinct shape objects, and which of them each manifold has."""
        identities = np.fromiter(map(id, self.shapes), dtype=np.uint64, count=len(self.shapes))
        _, firsts, kinds = np.unique(identities, return_index=True, return_inverse=True)
        return [self.shapes[first] for first in firsts], kinds

    @property
    def _dims(self) -> Integers:
        shapes, kinds = self._kinds
        return np.array([_n_axes(shape) for shape in shapes])[kinds]

    def _center_rows(self) -> Integers:
        """Return where each centre stands when it is followed by its own axes."""
        dims = self._dims
        return np.cumsum(1 + dims) - 1 - dims

    def _batches(self) -> Iterator[tuple[Shape, Integers, Integers]]:
        """Yield a shape with axes, n manifolds of it, and their places (n, D) among all axes."""
        shapes, kinds = self._kinds
        firsts = self._center_rows() - np.arange(self.n_manifolds)
        groups = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
        for shape, group in zip(shapes, groups, strict=True):
            for start in range(0, len(group) if shape.dim else 0, _BATCH):
                members = group[start : start + _BATCH]
                yield shape, members, firsts[members, np.newaxis] + np.arange(_n_axes(shape))

    def _worst_points(self, directions: Callable[[int], Floats]) -> Floats:
        dense = self._dense()
        return np.array(
            [
                dense._embed(mu, shape._worst_point(dense.axes[mu] @ directions(mu)))
                for mu, shape in enumerate(self.shapes)
            ]
        )


class Manifolds(_ShapedManifolds):
    """Manifolds with points ``centers[mu] + S @ axes[mu]``, for ``S`` in a shape (eq 20).

    float32 and float64 arrays with contiguous rows are used in place, so do not change them while
    this object or a solution of it is in use.

    Parameters
    ----------
    centers : array_like, shape (P, N)
    axes : array_like, shape (P, D, N), or P arrays of shape (D_mu, N)
        They need not be orthogonal or normalised.
    shape : Shape or sequence of P shapes

    Attributes
    ----------
    centers, axes
        As given, or a copy if they cannot be used in place.
    shapes : tuple of Shape
        One per manifold.
    n_manifolds, n_features : int
        P and N.
    seed : int or None
        The seed, if `draw` made these manifolds.
    """

    def __init__(
        self,
        centers: ArrayLike,
        axes: ArrayLike | Sequence[ArrayLike],
        shape: Shape | Sequence[Shape],
    ) -> None:
        self.centers = _matrix("centers", centers, "manifold")
        _checks.finite("centers", self.centers, ["manifold", "feature"])
        self.n_manifolds, self.n_features = self.centers.shape
        self.seed: int | None = None
        self.shapes = _shape_sequence("shape", shape)
        if isinstance(shape, Shape):
            self.shapes *= self.n_manifolds
        self.axes: Data | tuple[Data, ...]
        if isinstance(axes, Sequence) or _is_array_of_arrays(axes):
            self.axes = tuple(self._block(mu, block) for mu, block in enumerate(axes))
        else:
            self.axes = _checks.finite_array("axes", axes, ["manifold", "axis", "feature"])
        self._check_sizes()

    def _block(self, mu: int, block: Any) -> Data:
        if isinstance(block, list | tuple) and not block:
            return np.empty((0, self.n_features))
        return _checks.finite_array(f"axes[{mu}]", block, ["axis", "feature"])

    def _check_sizes(self) -> None:
        for name, count in (("shape", len(self.shapes)), ("axes", len(self.axes))):
            if count != self.n_manifolds:
                raise ValueError(
                    f"{name} must have one entry for each of the {self.n_manifolds} rows of "
                    f"centers, got {count}"
                )
        for mu, (block, shape) in enumerate(zip(self.axes, self.shapes, strict=True)):
            expected = (_n_axes(shape), self.n_features)
            if block.shape != expected:
                raise ValueError(
                    f"axes[{mu}] must have shape {expected} for {shape!r} and "
                    f"{self.n_features} features, got {block.shape}"
                )

    def _embed(self, mu: int, coordinates: Floats) -> Floats:
        return np.asarray(self.centers[mu] + coordinates @ self.axes[mu])

    def _dense(self) -> Manifolds:
        return self

    def _products(self, weights: Floats) -> tuple[Floats, Floats]:
        blocks = self.axes if isinstance(self.axes, tuple) else (self.axes,)
        along_axes = np.concatenate([_project(block, weights).ravel() for block in blocks])
        return _project(self.centers, weights), along_axes


class Samples:
    """Measured samples, grouped into manifolds. Each manifold is the convex hull of its samples.

    A float32 or float64 array with contiguous rows is used in place, so do not change it while
    this object or a solution of it is in use.

    Parameters
    ----------
    X : array_like, shape (n, N)
        One sample per row.
    groups : array_like, shape (n,)
        The manifold of each sample, as numbers or text, in any order.

    Attributes
    ----------
    X, groups
        As given, but `X` is a copy if it cannot be used in place.
    group_names : ndarray, shape (P,)
        ``np.unique(groups)``: the order of everything that has one entry per manifold.
    counts : ndarray, shape (P,)
        The number of samples in each manifold.
    n_manifolds, n_features : int
        P and N.
    """

    def __init__(self, X: ArrayLike, groups: ArrayLike) -> None:
        self.X = _matrix("X", X, "sample")
        self.groups = _group_array(groups, len(self.X))
        try:
            self.group_names, index, self.counts = np.unique(
                self.groups, return_inverse=True, return_counts=True
            )
        except TypeError as error:
            raise ValueError(f"groups must be all numbers or all text: {error}") from None
        self._index: Integers = index
        self.n_manifolds: int = len(self.group_names)
        self.n_features: int = self.X.shape[1]
        _checks.finite(
            "X", self.X, ["sample", "feature"], lambda row: f" (manifold {self._name(index[row])})"
        )

    def __repr__(self) -> str:
        return f"Samples(n={len(self.X)}, P={self.n_manifolds}, N={self.n_features})"

    def _name(self, mu: int) -> str:
        return repr(self.group_names[mu : mu + 1].tolist()[0])

    def _order(self) -> Integers:
        """Return the rows sorted by manifold."""
        return np.argsort(self._index, kind="stable")

    def _members(self) -> list[Integers]:
        """Return the rows of each manifold."""
        return np.split(self._order(), np.cumsum(self.counts)[:-1])

    def _worst_points(self, directions: Callable[[int], Floats]) -> Floats:
        blocks = (self.X[rows] for rows in self._members())
        worst = [block[np.argmin(block @ directions(mu))] for mu, block in enumerate(blocks)]
        return np.array(worst, dtype=np.float64)


class Oracle:
    """Convex manifolds known only through their worst point along a direction (eq 54).

    Parameters
    ----------
    worst_point : callable
        ``worst_point(mu, u)`` returns the point of manifold `mu`, shape (N,), that minimises
        ``u @ x``. The direction `u`, shape (N,), is never zero. Certificates are only as exact as
        these answers.
    n_manifolds, n_features : int
        P and N.
    """

    def __init__(
        self, worst_point: Callable[[int, Floats], ArrayLike], n_manifolds: int, n_features: int
    ) -> None:
        if not callable(worst_point):
            raise ValueError(f"worst_point must be callable, got {worst_point!r}")
        self.worst_point = worst_point
        self.n_manifolds = _checks.integer("n_manifolds", n_manifolds)
        self.n_features = _checks.integer("n_features", n_features)
        _checks.fits_in_memory(
            f"the anchors of n_manifolds={n_manifolds} with n_features={n_features}",
            32 * self.n_manifolds * self.n_features,
        )

    def __repr__(self) -> str:
        return f"Oracle(P={self.n_manifolds}, N={self.n_features})"

    def _ask(self, mu: int, direction: Floats) -> Floats:
        # Along 0 any point will do, and an oracle that normalises u would divide by zero.
        u = direction.copy() if direction.any() else np.ones(self.n_features)
        name = f"the oracle's worst_point({mu}, u)"
        try:
            answer = self.worst_point(mu, u)
        except Exception as error:
            error.add_note(f"raised by {name}")
            raise
        point = _checks.real_array(name, answer)
        if point.shape != (self.n_features,):
            raise ValueError(f"{name} must have shape ({self.n_features},), got {point.shape}")
        _checks.finite(name, point, ["feature"])
        return point.astype(np.float64)

    def _worst_points(self, directions: Callable[[int], Floats]) -> Floats:
        return np.array([self._ask(mu, directions(mu)) for mu in range(self.n_manifolds)])


_AnyManifolds = _ShapedManifolds | Samples | Oracle
"""Each has ``_worst_points(directions)``: (P, N), row mu minimising ``directions(mu) @ x``."""


def _as_manifolds(manifolds: _AnyManifolds | ArrayLike, check: bool = True) -> _AnyManifolds:
    """Read a plain (P, N) array as P points, and `check` that it is finite."""
    if isinstance(manifolds, _AnyManifolds):
        return manifolds
    if isinstance(manifolds, Shape | Mixture):
        raise ValueError(f"manifolds is the shape {manifolds!r}; make manifolds of it with draw()")
    if isinstance(manifolds, tuple) and manifolds and isinstance(manifolds[0], _AnyManifolds):
        raise ValueError("manifolds is a tuple; unpack it, as in `manifolds, y = draw(...)`")
    points = _matrix("manifolds", manifolds, "point")
    if check:
        _checks.finite("manifolds", points, ["point", "feature"])
    return _points(points)


def _is_array_of_arrays(value: object) -> TypeGuard[NDArray[np.object_]]:
    return isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1


def _points(points: Data) -> Manifolds:
    """Wrap checked points, without the constructor's loop over them."""
    result = Manifolds.__new__(Manifolds)
    result.centers, result.axes = points, points[:, np.newaxis][:, :0]
    result.n_manifolds, result.n_features = points.shape
    result.shapes, result.seed = (Point(),) * len(points), None
    result._kinds = [Point()], np.zeros(len(points), dtype=np.int64)
    return result


def _project(rows: Data, weights: Floats) -> Floats:
    """Return ``rows @ weights`` in float64, for rows with two or three axes."""
    step = max(1, _CHUNK // max(1, rows[:1].size))
    products = np.empty(rows.shape[:-1] + weights.shape[1:])
    for start in range(0, len(rows), step):
        products[start : start + step] = rows[start : start + step] @ weights
    return products


def _matrix(name: str, value: ArrayLike, row: str) -> Data:
    array = _checks.data_array(name, value, [row, "feature"])
    if array.size == 0:
        raise ValueError(f"{name} needs at least one {row} and feature, got shape {array.shape}")
    return array


def _group_array(groups: ArrayLike, n_samples: int) -> NDArray[Any]:
    groups = _checks.without_tensors("groups", groups)
    if np.ma.is_masked(groups):
        raise ValueError("groups has masked entries; fill or remove them first")
    try:
        array = np.array(groups)
    except ValueError as error:
        raise ValueError(f"groups must have one name per sample: {error}") from None
    # NumPy would turn a number or a NaN among text into text.
    if (
        isinstance(groups, list | tuple)
        and array.dtype.kind == "U"
        and not all(isinstance(name, str) for name in groups)
    ):
        array = np.array(groups, dtype=object)
    if array.shape != (n_samples,):
        raise ValueError(
            f"groups must have shape ({n_samples},), one entry per row of X, got {array.shape}"
        )
    if array.dtype.kind in "fOmM":
        # A missing value is None or differs from itself; pandas' NA answers with NA.
        for row, name in enumerate(array.tolist()):
            if name is None or str(name == name) != "True":
                raise ValueError(f"groups has a missing value, {name}, at sample {row}")
    return array
