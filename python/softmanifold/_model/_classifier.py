"""A trained linear classifier, apart from the data it was trained on."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model import _classifier_file, _fields
from softmanifold._model._labels import Labels, manifold_labels
from softmanifold.manifolds import _AnyManifolds, _as_manifolds, _project

ClassName = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Classifier:
    """The linear classifier ``sign(weights @ x + intercept)``.

    Attributes
    ----------
    weights : ndarray, shape (N,)
    intercept : float
    classes : tuple
        What `predict` calls the negative and the positive class.
    feature_names : tuple of str, or None
        The columns that the weights belong to, if they had names.
    """

    weights: Floats
    intercept: float = 0.0
    classes: tuple[ClassName, ClassName] = (-1, 1)
    feature_names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        weights = _checks.frozen_copy("weights", self.weights, ["feature"])
        intercept = float(_checks.frozen_copy("intercept", [self.intercept], ["entry"])[0])
        if len(self.classes) != 2 or self.classes[0] == self.classes[1]:
            raise ValueError(f"classes must be two different names, got {self.classes!r}")
        if isinstance(self.classes[0], str) != isinstance(self.classes[1], str):
            raise ValueError(f"classes must be both text or both numbers, got {self.classes!r}")
        if self.feature_names is not None and len(self.feature_names) != len(weights):
            raise ValueError(
                f"feature_names must have {len(weights)} entries, got {len(self.feature_names)}"
            )
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "intercept", intercept)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return ``X @ weights + intercept``.

        Parameters
        ----------
        X : array_like, shape (n, N) or (N,)

        Returns
        -------
        ndarray, shape (n,) or ()
        """
        given = _checks.real_array("X", X)
        rows = _checks.finite_array("X", np.atleast_2d(given), ["sample", "feature"])
        self._check_features("X", rows.shape[1])
        return (_project(rows, self.weights) + self.intercept).reshape(given.shape[:-1])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Classify samples. One that lies exactly on the boundary goes to the positive class.

        Parameters
        ----------
        X : array_like, shape (n, N) or (N,)

        Returns
        -------
        ndarray, shape (n,) or ()
            Entries of `classes`.
        """
        return np.where(self.decision_function(X) >= 0, self.classes[1], self.classes[0])

    def sample_error(
        self, manifolds: _AnyManifolds | ArrayLike, y: Labels, sigma: float = 0.0
    ) -> float:
        """Return the share of samples misclassified (eq 46), computed without sampling.

        Every row of `Samples` counts once. For `Manifolds`, every manifold counts once, with the
        samples that its shape defines. A field of exactly 0 counts as half an error.

        Parameters
        ----------
        manifolds, y
            As for `solve`.
        sigma : float
            Each feature gets Gaussian noise of variance ``sigma**2 / N``.
        """
        given, labels = self._labelled(manifolds, y)
        return _fields.sample_error(given, labels, self.weights, self.intercept, self._noise(sigma))

    def manifold_error(
        self, manifolds: _AnyManifolds | ArrayLike, y: Labels, sigma: float = 0.0
    ) -> float:
        """Return the share of manifolds whose worst point is misclassified.

        A field of exactly 0 counts as half an error.

        Parameters
        ----------
        manifolds, y
            As for `solve`.
        sigma : float
            Each manifold is shifted by Gaussian noise of variance ``sigma**2 / N`` per feature.
        """
        given, labels = self._labelled(manifolds, y)
        fields = _fields.worst_fields(given, labels, self.weights, self.intercept)
        return float(_fields.error_rate(fields, self._noise(sigma)).mean())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a versioned JSON file, from which `load` restores every bit.

        Parameters
        ----------
        path : str or path-like
            An existing file is replaced, and only once the new one is complete.
        """
        _classifier_file.write(path, self)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file written by `save` or by ``softmanifold fit``.

        Parameters
        ----------
        path : str or path-like

        Returns
        -------
        Classifier

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or has a newer format version.
        OSError
            If it cannot be opened.
        """
        try:
            return cls(**_classifier_file.read(path))
        except (ValueError, OverflowError) as error:
            raise ValueError(f"cannot load classifier {os.fspath(path)!r}: {error}") from None

    def _labelled(
        self, manifolds: _AnyManifolds | ArrayLike, y: Labels
    ) -> tuple[_AnyManifolds, Floats]:
        given = _as_manifolds(manifolds)
        self._check_features("manifolds", given.n_features)
        return given, manifold_labels(given, y)

    def _check_features(self, name: str, count: int) -> None:
        if count != len(self.weights):
            raise ValueError(f"{name} has {count} features; the classifier has {len(self.weights)}")

    def _noise(self, sigma: float) -> float:
        """Return σ√q, the standard deviation of the noise in a field."""
        sigma = _checks.number("sigma", sigma, allow_zero=True)
        return sigma * float(np.sqrt(np.mean(self.weights**2)))
