"""The exact test, on given data, that the SVM is the interpolator of the binary labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base._checks import Floats
from softmanifold._model._labels import _signs
from softmanifold.overparameterized._estimators import labelled_gram, max_margin, on_margin
from softmanifold.overparameterized._gram import Features, Gram, as_gram


@dataclass(frozen=True, eq=False, repr=False)
class Proliferation:
    """Whether every sample is a support vector. It is true in an ``if`` when they all are.

    Attributes
    ----------
    coincide : bool
        Whether the SVM and the interpolator are the same vector.
    support_fraction : float
        The share of the samples on the SVM's margin under `y`; NaN if `y` is not separable.
    y : ndarray, shape (n,)
        The labels that were tested: those given, or else the worst of all 2ⁿ.
    leave_one_out : ndarray, shape (n,)
        Each sample's field y w·x under the interpolator of the others. The estimators coincide
        exactly when none exceeds 1. NaN if the samples are linearly dependent.
    """

    coincide: bool
    support_fraction: float
    y: Floats
    leave_one_out: Floats

    def __bool__(self) -> bool:
        return self.coincide

    def __repr__(self) -> str:
        return (
            f"Proliferation(coincide={self.coincide}, support_fraction="
            f"{self.support_fraction:.4g}, largest leave_one_out={self.leave_one_out.max():.4g})"
        )


def proliferation(
    X: Features, y: ArrayLike | None = None, *, n_threads: int | None = None
) -> Proliferation:
    """Test whether the hard-margin SVM equals the minimum-norm interpolator.

    With M = (XXᵀ)⁻¹, that holds for y exactly when no entry of ``y * (M @ y)`` is negative, and
    for every y exactly when M is diagonally dominant. Nothing is assumed about the data.

    Parameters
    ----------
    X : array_like, LazyFeatures or Gram, shape (n, d)
        One sample per row, with d ≥ n. The rows may be dependent.
    y : array_like, shape (n,), optional
        Labels +1 or -1. By default the test covers all labellings at once.
    n_threads : int, optional
        As for `Gram`.

    Returns
    -------
    Proliferation
    """
    if y is None:
        gram = as_gram(X, n_threads)
        signs = _worst_labels(gram)
    else:
        signs = _signs(y)
        gram = labelled_gram(X, "y", signs, n_threads)
    fields = np.full(gram.n, np.nan)
    if gram.rank == gram.n:
        coefficients = gram._coefficients(gram._coordinates(signs))
        fields = 1 - signs * coefficients / gram._inverse.diagonal()
        if fields.max() <= 1:
            return Proliferation(True, 1.0, signs, fields)
    # The solver also settles ties, and dependent samples, whose dual weights are not unique.
    solution = max_margin(gram, signs)
    separable = solution.status != "not_separable"
    fraction = float(on_margin(gram._points, signs, solution).mean()) if separable else np.nan
    return Proliferation(fraction == 1, fraction, signs, fields)


def _worst_labels(gram: Gram) -> Floats:
    """Return labels for which the estimators differ, if there are any."""
    if gram.rank < gram.n:
        # With Σ uᵢxᵢ = 0, the labels sign(u) cannot even be separated.
        return np.where(gram._null[:, 0] < 0, -1.0, 1.0)
    inverse = gram._inverse
    worst = np.argmax(np.abs(inverse).sum(axis=1) / inverse.diagonal())
    labels = np.where(inverse[worst] > 0, -1.0, 1.0)
    labels[worst] = 1.0
    return labels
