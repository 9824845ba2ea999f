"""Gradient descent from w = 0, and where each loss takes it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._model._labels import _signs
from softmanifold.overparameterized._estimators import can_interpolate, labelled_gram, separating
from softmanifold.overparameterized._gram import Features

_MAX_STEPS = 10**9
_RECORDS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Descent:
    """A run of gradient descent, recorded at up to 100 steps spaced evenly in their logarithm.

    Attributes
    ----------
    loss : str
    weights : ndarray, shape (d,)
        The last iterate.
    steps : ndarray, shape (n_records,)
    angle_to_interpolator, angle_to_svm : ndarray, shape (n_records,)
        In radians. The first is NaN if the labels cannot be interpolated.
    """

    loss: str
    weights: Floats
    steps: Integers
    angle_to_interpolator: Floats
    angle_to_svm: Floats

    def __repr__(self) -> str:
        return (
            f"Descent(loss={self.loss!r}, {self.steps[-1]} steps, angle_to_interpolator="
            f"{self.angle_to_interpolator[-1]:.2g}, angle_to_svm={self.angle_to_svm[-1]:.2g})"
        )


def gradient_descent(
    X: Features,
    y: ArrayLike,
    loss: str = "squared",
    n_steps: int = 10_000,
    *,
    n_threads: int | None = None,
) -> Descent:
    """Run gradient descent from w = 0, and measure its angles to the interpolator and the SVM.

    Each step is the gradient over a bound on the loss's curvature. For the logistic loss that bound
    falls with the loss, so the angle to the SVM shrinks about as 1/t; at a fixed step it would
    shrink as 1/ln t. A step costs O(n²), whatever d is.

    Parameters
    ----------
    X : array_like, LazyFeatures or Gram, shape (n, d)
        One sample per row, with d ≥ n.
    y : array_like, shape (n,)
        Separable labels, +1 or -1.
    loss : {"squared", "logistic"}
        Σ (1 − y w·x)² or Σ ln(1 + exp(−y w·x)).
    n_steps : int
        At most 1e9. All are taken: the angles tell how far the run has come.
    n_threads : int, optional
        As for `Gram`.

    Returns
    -------
    Descent
    """
    _checks.choice("loss", loss, ["squared", "logistic"])
    if _checks.integer("n_steps", n_steps) > _MAX_STEPS:
        raise ValueError(f"n_steps must be at most 1e9, got {n_steps}")
    signs = _signs(y)
    gram = labelled_gram(X, "y", signs, n_threads)
    svm = separating(gram, signs).weights
    interpolator = gram._coordinates(signs) if can_interpolate(gram, signs) else svm * np.nan

    # The iterates stay in the span of the samples.
    points = gram._points * signs[:, np.newaxis]
    squared = loss == "squared"
    curvature = np.linalg.eigvalsh(gram.matrix)[-1] if squared else gram.matrix.diagonal().max()
    steps = np.unique(np.geomspace(1, n_steps, _RECORDS).round().astype(np.int64))
    w, angles = np.zeros(gram.rank), []
    for count in np.diff(steps, prepend=0):
        for _ in range(count):
            fields = points @ w
            w += (1 - fields if squared else _logistic_pull(fields)) @ points / curvature
        angles.append([_angle(w, interpolator), _angle(w, svm)])
    weights, _ = gram._combine(gram._coefficients(w))
    return Descent(loss, weights, steps, *np.transpose(angles))


def _logistic_pull(fields: Floats) -> Floats:
    """Return the loss's slopes σ(−field), scaled to sum to 1. Unscaled, they all underflow."""
    logarithms = log_expit(-fields)
    slopes = np.exp(logarithms - logarithms.max())
    return np.asarray(slopes / slopes.sum())


def _angle(u: Floats, v: Floats) -> float:
    # The arc cosine would lose half the digits of a small angle.
    u, v = u / np.linalg.norm(u), v / np.linalg.norm(v)
    return float(2 * np.arctan2(np.linalg.norm(u - v), np.linalg.norm(u + v)))
