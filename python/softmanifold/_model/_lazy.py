"""The random ensemble, drawn only as far as products with it reveal it."""

from __future__ import annotations

import copy
import math
import threading
from typing import Any, Self

import numpy as np

from softmanifold._base import _checks, _memory
from softmanifold._base._checks import Floats
from softmanifold._base._native import core
from softmanifold.manifolds import Manifolds, _ShapedManifolds
from softmanifold.shapes import Shape, Sphere

# Drawing or correcting this many numbers at a time lets Ctrl-C through.
_CHUNK = 1 << 20


class _Gaussian:
    """A matrix of N(0, 1) entries: the core's lazy one, until it is completed.

    Every product may change it, so whoever uses `lazy` must hold `lock`.
    """

    def __init__(self, n_rows: int, n_columns: int, seed: int) -> None:
        self.shape, self.seed = (n_rows, n_columns), seed
        self.lock = threading.RLock()
        self.lazy = core.LazyGaussian(n_rows, n_columns, seed)
        self.dense: Floats | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            history = self.lazy.history() if self.dense is None else []
            return _Gaussian, (*self.shape, self.seed), (history, self.dense)

    def __setstate__(self, state: tuple[list[tuple[bool, Floats]], Floats | None]) -> None:
        history, self.dense = state
        for transposed, vector in history:
            self.multiply(vector, transposed)

    def budget(self) -> float:
        """Return the most bytes that it may come to hold."""
        return min(_checks.memory_limit(), float(self.lazy.n_bytes()) + _memory.available())

    def multiply(self, x: Floats, transposed: bool = False) -> Floats:
        with self.lock:
            if self.dense is not None:
                return x @ self.dense if transposed else self.dense @ x
            threads = _checks.thread_count(None)
            return np.asarray(self.lazy.multiply(x, transposed, self.budget(), threads))

    def complete(self, factors: Floats) -> Floats:
        """Draw the rest, and return the matrix with each row multiplied by its factor."""
        with self.lock:
            if self.dense is None:
                dense = self._conditioned_draw()
                self.dense, self.lazy = dense, core.LazyGaussian(*self.shape, self.seed)
            return self.dense * factors[:, np.newaxis]

    def _conditioned_draw(self) -> Floats:
        """Replace a fresh matrix's products with both bases by those already seen."""
        history = self.lazy.history()
        dense = np.empty(self.shape)
        generator = np.random.default_rng(self.seed)
        for block in _row_blocks(dense):
            generator.standard_normal(out=dense[block])
        for side, matrix in ((False, dense), (True, dense.T)):
            seen = [vector for transposed, vector in history if transposed == side]
            if seen:
                basis = np.linalg.qr(np.transpose(seen)).Q.T.copy()
                images = np.array([self.multiply(vector, side) for vector in basis]).T
                for block in _row_blocks(matrix):
                    matrix[block] += (images[block] - matrix[block] @ basis.T) @ basis
        return dense


def _row_blocks(matrix: Floats) -> list[slice]:
    step = max(1, _CHUNK // matrix.shape[1])
    return [slice(start, start + step) for start in range(0, len(matrix), step)]


class LazyManifolds(_ShapedManifolds):
    """Random manifolds whose centres and axes are never stored; ``draw(lazy=True)`` makes them.

    They have exactly the distribution of a dense draw. Each product with them fixes a little more
    of the draw and is remembered, so repeated solves see one instance, and its memory grows with
    each. Which instance that is depends on the order of the products as well as on the seed.
    Threads that share one take turns.

    A solve calls `to_dense` on an instance of up to 2²⁶ entries, if it has not converged after
    about as many iterations as there are rows or features, whichever are fewer. Only by then is the
    matrix cheaper.

    Attributes
    ----------
    shapes : tuple of Shape
        One per manifold.
    n_manifolds, n_features : int
        P and N.
    seed : int
    n_bytes : int
        The memory that the draw holds so far.
    """

    def __init__(
        self, shapes: tuple[Shape, ...], norms: Floats, n_features: int, seed: int, matrix_seed: int
    ) -> None:
        self.shapes, self.n_manifolds, self.n_features = shapes, len(shapes), n_features
        self.seed: int | None = seed
        self._norms = norms
        self._matrix = _Gaussian(self.n_manifolds + int(self._dims.sum()), n_features, matrix_seed)
        self._completed: Manifolds | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_completed": None}

    @property
    def n_bytes(self) -> int:
        """The memory that the draw holds so far."""
        with self._matrix.lock:
            dense = self._matrix.dense
            return int(self._matrix.lazy.n_bytes()) if dense is None else 2 * dense.nbytes

    def to_dense(self) -> Manifolds:
        """Draw whatever is still undrawn, and return the same instance as `Manifolds`.

        Raises
        ------
        ValueError
            If the centres and axes do not fit in memory.
        """
        with self._matrix.lock:
            if self._completed is None:
                _checks.fits_in_memory(
                    f"storing the axes of {self!r}", 16 * math.prod(self._matrix.shape)
                )
                rows = self._matrix.complete(self._row_factors())
                if self._dims.min() == self._dims.max():
                    blocks = rows.reshape(self.n_manifolds, -1, self.n_features)
                    self._completed = Manifolds(blocks[:, 0], blocks[:, 1:], self.shapes)
                else:
                    starts = self._center_rows()
                    axes = [block[1:] for block in np.split(rows, starts[1:])]
                    self._completed = Manifolds(rows[starts], axes, self.shapes)
                self._completed.seed = self.seed
            return self._completed

    def _dense(self) -> Manifolds:
        return self.to_dense()

    def _row_factors(self) -> Floats:
        return np.repeat(self._norms / math.sqrt(self.n_features), 1 + self._dims)

    def _products(self, weights: Floats) -> tuple[Floats, Floats]:
        products = self._matrix.multiply(weights) * self._row_factors()
        centers = self._center_rows()
        return products[centers], np.delete(products, centers)

    def _combine(self, totals: Floats, coordinates: Floats) -> Floats:
        """Return Σ totals[mu]·(centre + coordinates @ axes), with all coordinates in one vector."""
        starts = self._center_rows() - np.arange(self.n_manifolds)
        coefficients = np.insert(coordinates, starts, 1.0) * np.repeat(totals, 1 + self._dims)
        return self._matrix.multiply(coefficients * self._row_factors(), transposed=True)

    def _shrunk(self) -> Self:
        """Return the same instance with each manifold shrunk to its centre."""
        shapes, kinds = self._kinds
        centers = [Sphere(0.0, shape.dim) if shape.dim else shape for shape in shapes]
        result = copy.copy(self)
        result.shapes = tuple(centers[kind] for kind in kinds.tolist())
        result._kinds = centers, kinds
        return result
