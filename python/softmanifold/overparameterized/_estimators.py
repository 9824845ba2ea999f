"""The minimum-norm interpolator and the SVM, through the Gram matrix if the data are wide."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Data, Floats
from softmanifold._model._labels import _signs
from softmanifold._model._problem import _C_RANGE
from softmanifold._model._solution import Solution
from softmanifold.overparameterized import _arguments
from softmanifold.overparameterized._draw import LazyFeatures
from softmanifold.overparameterized._gram import Features, Gram, as_gram
from softmanifold.svm import solve

# The weights must reproduce the labels to this, relative, or the fit is refused.
_MAX_RESIDUAL = 1e-5
_GOOD_RESIDUAL = 1e-10
_MAX_REFINEMENTS = 3
# A field this close to 1 is on the margin.
_TIE = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A linear estimator without intercept.

    Attributes
    ----------
    weights : ndarray, shape (d,)
    coefficients : ndarray, shape (n,)
        The weights as a combination of the samples: ``weights = coefficients @ X``.
    fitted : ndarray, shape (n,)
        ``X @ weights``.
    """

    weights: Floats
    coefficients: Floats
    fitted: Floats

    def __repr__(self) -> str:
        norm = np.linalg.norm(self.weights)
        return f"Fit(n={len(self.fitted)}, d={len(self.weights)}, norm={norm:.6g})"


@dataclass(frozen=True, eq=False, repr=False)
class SVMFit(Fit):
    """The SVM: a `Fit`, with its support vectors and the solver's evidence.

    Attributes
    ----------
    support : ndarray of bool, shape (n,)
        The samples on the margin, where ``y * fitted`` is 1, or inside it.
    gap : float
        The solver's duality gap on ‖w‖² + cΣs².
    converged : bool
    """

    support: NDArray[np.bool_]
    gap: float
    converged: bool

    @property
    def support_fraction(self) -> float:
        """The share of the samples that are support vectors."""
        return float(self.support.mean())

    def __repr__(self) -> str:
        return (
            f"SVM{super().__repr__()[:-1]}, support_fraction={self.support_fraction:.4g}, "
            f"gap={self.gap:.2g}, converged={self.converged})"
        )


def interpolator(X: Features, labels: ArrayLike, *, n_threads: int | None = None) -> Fit:
    """Find the shortest w with ``X @ w == labels``.

    Parameters
    ----------
    X : array_like, LazyFeatures or Gram, shape (n, d)
        One sample per row, with d ≥ n. The rows may be dependent, if the labels obey the same
        dependences.
    labels : array_like, shape (n,)
        Real or binary.
    n_threads : int, optional
        As for `Gram`.

    Returns
    -------
    Fit

    Raises
    ------
    ValueError
        If no w fits the labels, or float64 cannot represent the fit to five digits. Centred
        features are a common cause, since they let only labels that sum to zero be interpolated.
    """
    targets = _checks.frozen_copy("labels", labels, ["sample"])
    gram = labelled_gram(X, "labels", targets, n_threads)
    if not can_interpolate(gram, targets):
        raise ValueError(
            f"labels cannot be interpolated: the {gram.n} rows of X have rank {gram.rank}, and "
            f"{gram._misfit(targets):.2g} of the labels' norm lies outside their span. Repeated "
            "samples with different labels do that, and so can centring the features"
        )
    return Fit(*_expand(gram, gram._coordinates(targets)))


def svm(X: Features, y: ArrayLike, *, c: float = np.inf, n_threads: int | None = None) -> SVMFit:
    """Find the shortest w with ``y * (X @ w) >= 1``, or with a finite c the soft-margin one.

    This is ``softmanifold.solve(X, y, c)``, run in the span of the samples if d ≥ n.

    Parameters
    ----------
    X : array_like, LazyFeatures or Gram, shape (n, d)
        One sample per row.
    y : array_like, shape (n,)
        Labels +1 or -1.
    c : float
        The price of slack in ``‖w‖² + c Σ s²``.
    n_threads : int, optional
        As for `Gram`.

    Returns
    -------
    SVMFit

    Raises
    ------
    ValueError
        If c is infinite and the samples are not separable, or float64 cannot represent the fit to
        five digits.

    Warns
    -----
    ConvergenceWarning
        If the solver cannot certify its result.
    """
    signs, c = _signs(y), _arguments.price("c", c)
    if not isinstance(X, Gram | LazyFeatures):
        X = _checks.real_array("X", X)
    if not isinstance(X, Gram) and len(X.shape) == 2 and len(signs) == X.shape[0] > X.shape[1] > 0:
        points = _checks.finite_array("X", X, ["sample", "feature"])
        solution = solve(points, signs, c, n_threads=n_threads)
        return tall_fit(points, signs, _separated(solution, f"have {points.shape[1]} features"))
    gram = labelled_gram(X, "y", signs, n_threads)
    solution = separating(gram, signs, c)
    fit = _expand(gram, solution.weights)
    return SVMFit(*fit, on_margin(gram._points, signs, solution), solution.gap, solution.converged)


def tall_fit(X: Data, y: Floats, solution: Solution) -> SVMFit:
    """Wrap a solution on the samples themselves, which are fewer numbers than their Gram matrix."""
    fit = solution.weights, solution.dual_weights * y, X @ solution.weights
    return SVMFit(*fit, on_margin(X, y, solution), solution.gap, solution.converged)


def labelled_gram(X: Features, name: str, labels: Floats, n_threads: int | None) -> Gram:
    """Return the Gram matrix, once there is a label for each sample."""
    # The shape, where X tells it, spares a long pass over the data before the error.
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2 or shape[0] == len(labels):
        gram = as_gram(X, n_threads)
        if gram.n == len(labels):
            return gram
        shape = (gram.n,)
    raise ValueError(f"{name} must have one entry per row of X, {shape[0]}, got {len(labels)}")


def can_interpolate(gram: Gram, targets: Floats) -> bool:
    """Tell whether the targets obey every dependence among the samples."""
    return gram._misfit(targets) <= min(gram._rounding, _MAX_RESIDUAL)


def max_margin(gram: Gram, y: Floats, c: float = np.inf) -> Solution:
    """Solve the SVM in the span of the samples. Only weights and gap are in the units of X."""
    # An active-set method identifies the support exactly, and message passing is slower here, as
    # a triangular factor is far from independent entries.
    scale = gram._norms[gram.matrix.diagonal().argmax()]
    price = c * float(scale) ** 2
    if c < np.inf and not _C_RANGE[0] <= price <= _C_RANGE[1]:
        raise ValueError(
            f"c times the squared norm of X's longest row must be from 1e-30 to 1e30, got c={c:g} "
            f"and a norm of {scale:.3g}; c=np.inf gives the hard margin"
        )
    method = "cutting-plane" if c == np.inf else "auto"
    unit = solve(gram._points / scale, y, price, method=method, n_threads=gram._n_threads)
    return replace(unit, weights=unit.weights / scale, gap=float(unit.gap / scale**2))


def separating(gram: Gram, y: Floats, c: float = np.inf) -> Solution:
    """Return `max_margin`, or name the samples that make it impossible."""
    return _separated(max_margin(gram, y, c), f"have rank {gram.rank}")


def _separated(solution: Solution, rows: str) -> Solution:
    if solution.status == "not_separable":
        weights = solution.dual_weights
        culprits = np.flatnonzero(weights > _TIE * weights.max())
        raise ValueError(
            f"y is not separable: the {len(weights)} rows of X {rows}, and no w is right "
            f"on all of samples {np.array2string(culprits, separator=', ', threshold=10)}; "
            "a finite c allows errors"
        )
    return solution


def on_margin(points: Data, y: Floats, solution: Solution) -> NDArray[np.bool_]:
    """Mark the support vectors. A repeat of one counts too, though it may carry no weight."""
    fields = y * (points @ solution.weights)
    return np.asarray((solution.dual_weights > 0) | (fields <= 1 + _TIE))


def _expand(gram: Gram, coordinates: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the fields of a `Fit`, checked against the data themselves."""
    targets = gram._points @ coordinates
    coefficients = gram._coefficients(coordinates)
    weights, fitted = gram._combine(coefficients)

    def residual() -> float:
        return float(np.abs(fitted - targets).max() / (np.abs(targets).max() or 1.0))

    # Summing the samples cancels digits where features differ widely in scale. Fitting what is
    # left over restores them.
    for _ in range(_MAX_REFINEMENTS):
        if residual() <= _GOOD_RESIDUAL:
            break
        correction = gram._coefficients(gram._coordinates(targets - fitted))
        coefficients = coefficients + correction
        weights, fitted = gram._combine(correction, weights)
    if not residual() <= _MAX_RESIDUAL:
        raise ValueError(
            f"X is too ill-conditioned for float64: the weights miss their targets by "
            f"{residual():.2g}, relative. Rescale the features, or remove nearly dependent samples"
        )
    return weights, coefficients, fitted
