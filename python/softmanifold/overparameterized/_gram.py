"""The n × n Gram matrix of wide data, built in blocks of columns and factorised once."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.overparameterized._draw import LazyFeatures, block_width

_EPSILON = float(np.finfo(np.float64).eps)
# Forming XXᵀ squares the condition number. Up to this one, about ten digits are left.
_WELL_CONDITIONED = 1e6
# Blocks under way, the factors and the solver's workspace; none is larger than a block.
_MATRICES = 12
_SQUARED_NORMS = (1e-200, 1e200)
_AXES = ["sample", "feature"]


class Gram:
    """The factorised Gram matrix XXᵀ. Pass it in place of X, to fit many times for one pass.

    X is used in place and read in blocks, so it may be a memory map of any real type. Do not
    change it while this object is in use.

    Parameters
    ----------
    X : array_like or LazyFeatures, shape (n, d)
        One sample per row, with d ≥ n.
    n_threads : int, optional
        For drawing lazy features and for the solver; every core by default. Matrix products use
        the threads of NumPy's BLAS.

    Attributes
    ----------
    matrix : ndarray, shape (n, n)
    n, d : int
    rank : int
        The numerical rank of X, once its rows are scaled to norm 1.

    Notes
    -----
    Forming XXᵀ squares the condition number. If it then exceeds 1e6, a second pass factorises X
    itself by blocked QR, and singular values below max(d, 100) machine epsilons of the largest
    count as zero. So repeated samples, centred features and low-rank data get the minimum-norm
    answer whenever one exists.
    """

    def __init__(self, X: ArrayLike | LazyFeatures, *, n_threads: int | None = None) -> None:
        self._X = X if isinstance(X, LazyFeatures) else _wide_array(X)
        self._n_threads = _checks.thread_count(n_threads)
        self.n: int = self._X.shape[0]
        self.d: int = self._X.shape[1]
        _checks.fits_in_memory(f"the Gram matrix of n={self.n} samples", workspace_bytes(self.n))
        self.matrix = np.zeros((self.n, self.n))
        with np.errstate(over="ignore", invalid="ignore"):
            for _, block in self._blocks():
                self.matrix += block @ block.T
        self.matrix.flags.writeable = False
        self._check_scale()
        # Scaling a row with its label changes no estimator, and spares a needless loss of digits.
        squares = self.matrix.diagonal()
        self._norms = np.sqrt(np.where(squares > 0, squares, 1.0))
        self._root, self._left_inverse, self._null, condition = self._factorise()
        self.rank: int = self._root.shape[1]
        self._rounding = max(1e-9, 10 * _EPSILON * condition)

    def __repr__(self) -> str:
        return f"Gram(n={self.n}, d={self.d}, rank={self.rank})"

    def _blocks(self) -> Iterator[tuple[int, Floats]]:
        width = block_width(self.n)
        starts = range(0, self.d, width)
        X = self._X
        if isinstance(X, LazyFeatures):
            return X._blocks(starts, self._n_threads)
        return ((i, np.ascontiguousarray(X[:, i : i + width], dtype=np.float64)) for i in starts)

    def _check_scale(self) -> None:
        squares = self.matrix.diagonal()
        if not np.isfinite(squares).all() and isinstance(self._X, np.ndarray):
            _checks.finite("X", self._X, _AXES)
        if not _SQUARED_NORMS[0] <= squares.max() <= _SQUARED_NORMS[1]:
            raise ValueError(
                "X must not be all zero, and its longest row must have a norm from 1e-100 to "
                f"1e100; got {np.sqrt(squares.max()):.3g}"
            )

    def _factorise(self) -> tuple[Floats, Floats, Floats, float]:
        """Factorise the Gram matrix of the unit rows as FFᵀ, with F of full column rank.

        Returns F, its left inverse, an orthonormal basis of the dependences among the rows, and
        the factor by which the method amplifies rounding.
        """
        unit = self.matrix / self._norms / self._norms[:, np.newaxis]
        lower, failed = linalg.lapack.dpotrf(unit, lower=True)
        if not failed:
            reciprocal, _ = linalg.lapack.dpocon(lower, np.linalg.norm(unit, 1), uplo="L")
            if reciprocal * _WELL_CONDITIONED > 1:
                inverse, _ = linalg.lapack.dtrtri(lower, lower=True)
                return lower, inverse, np.empty((self.n, 0)), 1 / reciprocal
        # A second pass takes the same factor from a QR decomposition of Xᵀ, which squares nothing.
        upper = np.empty((0, self.n))
        for _, block in self._blocks():
            upper = np.asarray(np.linalg.qr(np.vstack([upper, block.T / self._norms]), mode="r"))
        basis, singular, _ = np.linalg.svd(upper.T)
        kept = singular > singular[0] * _EPSILON * max(self.d, 100)
        span, singular = basis[:, kept], singular[kept]
        return span * singular, (span / singular).T, basis[:, ~kept], singular[0] / singular[-1]

    @cached_property
    def _points(self) -> Floats:
        """The samples in an orthonormal basis of their span, shape (n, rank)."""
        return np.ascontiguousarray(self._root * self._norms[:, np.newaxis])

    @cached_property
    def _inverse(self) -> Floats:
        """(XXᵀ)⁻¹, where the rank is full."""
        half = self._left_inverse / self._norms
        return half.T @ half

    def _misfit(self, targets: Floats) -> float:
        """Return the relative size of the part of the targets that no weights can fit."""
        scaled = targets / self._norms
        return float(linalg.norm(scaled @ self._null) / (linalg.norm(scaled) or 1.0))

    def _coordinates(self, targets: Floats) -> Floats:
        """Return the interpolator in the basis of `_points`, shape (rank,)."""
        return self._left_inverse @ (targets / self._norms)

    def _coefficients(self, coordinates: Floats) -> Floats:
        """Write a vector, given in the basis of `_points`, as a combination of the samples."""
        return coordinates @ self._left_inverse / self._norms

    def _combine(self, coefficients: Floats, base: Floats | None = None) -> tuple[Floats, Floats]:
        """Return w = base + Xᵀ·coefficients and Xw, in one pass over the data."""
        _checks.fits_in_memory(f"the weights of d={self.d} features", 8 * self.d)
        weights, fitted = np.zeros(self.d) if base is None else base.copy(), np.zeros(self.n)
        for start, block in self._blocks():
            part = weights[start : start + block.shape[1]]
            part += coefficients @ block
            fitted += block @ part
        return weights, fitted


Features = ArrayLike | LazyFeatures | Gram


def workspace_bytes(n: int) -> int:
    """Bound the memory that n samples take beside X itself and the weights."""
    return _MATRICES * 8 * n * block_width(n)


def as_gram(X: Features, n_threads: int | None) -> Gram:
    """Factorise X, unless that was done already."""
    return X if isinstance(X, Gram) else Gram(X, n_threads=n_threads)


def _wide_array(X: ArrayLike) -> NDArray[Any]:
    array = _checks.real_array("X", X)
    if array.ndim != 2 or not array.size:
        raise ValueError(
            f"X must have 2 non-empty axes ({', '.join(_AXES)}), got shape {array.shape}"
        )
    n, d = array.shape
    if d < n:
        raise ValueError(
            f"X must have at least as many features as samples, got d={d} with n={n}; samples "
            "are rows, and svm takes X itself in any shape"
        )
    return array
