"""A trained linear classifier, apart from the data it was trained on."""

from __future__ import annotations

import os
import reprlib
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks, _json
from softmanifold._base._checks import Floats, Integers
from softmanifold._base._text import clean
from softmanifold._model import _classifier_file, _fields
from softmanifold._model._labels import Labels, manifold_labels
from softmanifold.manifolds import _AnyManifolds, _as_manifolds, _project

ClassName = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Classifier:
    """The linear classifier ``sign(weights @ x + intercept)``.

    With K > 2 classes, each has its own weights and intercept, and the largest field wins.

    Attributes
    ----------
    weights : ndarray, shape (N,), or (K, N)
    intercept : float, or ndarray of shape (K,)
    classes : tuple
        What `predict` calls the negative and the positive class, or each of the K.
    feature_names : tuple of str, or None
        The columns that the weights belong to, if they had names.
    """

    weights: Floats
    intercept: float | Floats = 0.0
    classes: tuple[ClassName, ...] = (-1, 1)
    feature_names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        count, shown = len(self.classes), reprlib.repr(self.classes)
        given = _checks.real_array("weights", self.weights)
        is_several = count > 2 and given.ndim == 2 and len(given) == count
        if len(set(self.classes)) != count or not (count == 2 or is_several):
            raise ValueError(
                "classes must be two different names, or three or more with a row of weights "
                f"each; got {shown} and weights of shape {given.shape}"
            )
        if len({isinstance(name, str) for name in self.classes}) > 1:
            raise ValueError(f"classes must be both text or both numbers, got {shown}")
        weights = _checks.frozen_copy("weights", given, ["class"] * is_several + ["feature"])
        offsets = _checks.real_array("intercept", self.intercept)
        if offsets.shape not in ((), weights.shape[:-1]):
            raise ValueError(f"intercept must have shape {weights.shape[:-1]}, got {offsets.shape}")
        offsets = _checks.frozen_copy("intercept", np.resize(offsets, count), ["entry"])
        if self.feature_names is not None and len(self.feature_names) != weights.shape[-1]:
            raise ValueError(
                f"feature_names must have {weights.shape[-1]} entries, "
                f"got {len(self.feature_names)}"
            )
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "intercept", offsets if is_several else float(offsets[0]))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return ``X @ weights.T + intercept``.

        Parameters
        ----------
        X : array_like, shape (n, N) or (N,)
            A table's columns are matched as for `predict`.

        Returns
        -------
        ndarray, shape (n,) or (), with a last axis of K for more than two classes
        """
        return self._fields_of(self._aligned("X", X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Classify samples. One that lies exactly on the boundary goes to the positive class.

        Parameters
        ----------
        X : array_like, shape (n, N) or (N,)
            If the classifier has `feature_names`, a table that has them all gives those columns,
            in whatever order. One with only some is refused, and one with none goes by position,
            with a warning. Letter case is ignored, with a warning, only if no name matches exactly.

        Returns
        -------
        ndarray, shape (n,) or ()
            Entries of `classes`.
        """
        winners = self._winners(self._fields_of(self._aligned("X", X)))
        return np.asarray(np.array(self.classes)[winners])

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
        task = self._task(self._aligned("manifolds", manifolds), y)
        return _fields.sample_error(*task, self._noise(sigma))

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
        fields = _fields.worst_fields(*self._task(self._aligned("manifolds", manifolds), y))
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
        with _classifier_file.loading(path):
            return cls(**_classifier_file.arguments(_json.read(path)))

    def _aligned(self, name: str, table: Any) -> Any:
        """Put a table's columns, or the entries of its row, in the order of the weights."""
        # A pandas Series has one axis, which holds the names.
        columns = table.axes[-1] if hasattr(table, "iloc") else getattr(table, "columns", None)
        if columns is None or self.feature_names is None:
            return table
        places = self._places(name, columns := list(columns))
        return table if places is None else table[[columns[place] for place in places]]

    def _places(self, name: str, columns: Sequence[object]) -> list[int] | None:
        """Return each feature's place among the columns, or None to take them as they are."""
        wanted = [clean(str(feature)) for feature in self.feature_names or ()]
        found = [clean(str(column)) for column in columns]
        if found == wanted:
            return None
        if set(wanted).isdisjoint(found) and set(map(str.lower, wanted)) & set(
            map(str.lower, found)
        ):
            warnings.warn(
                f"the columns of {name} are matched to the features regardless of letter case",
                stacklevel=4,
            )
            wanted, found = list(map(str.lower, wanted)), list(map(str.lower, found))
        places = {column: place for place, column in enumerate(found)}
        missing = [feature for feature in wanted if feature not in places]
        if len(missing) == len(wanted):
            self._check_features(f"{name}, where no column is named as a feature,", len(found))
            warnings.warn(
                f"no column of {name} is named as a feature of the classifier, so they are taken "
                f"by position: {reprlib.repr(found)} for {reprlib.repr(wanted)}",
                stacklevel=4,
            )
            return None
        if missing:
            others = sorted(set(found) - set(wanted))
            raise ValueError(
                f"{name} lacks {len(missing)} of the classifier's {len(wanted)} features, "
                f"{reprlib.repr(missing)}"
                + (f"; its other columns are {reprlib.repr(others)}" if others else "")
            )
        counts = Counter(found) | Counter(wanted)
        if repeated := [feature for feature in wanted if counts[feature] > 1]:
            raise ValueError(
                f"the name {repeated[0]!r} is used more than once, so {name} must have exactly "
                "the classifier's columns, in their order"
            )
        return [places[feature] for feature in wanted]

    def _fields_of(self, X: ArrayLike) -> Floats:
        given = _checks.real_array("X", X)
        rows = _checks.finite_array("X", np.atleast_2d(given), ["sample", "feature"])
        self._check_features("X", rows.shape[1])
        fields = _project(rows, self.weights.T) + self.intercept
        return fields.reshape(given.shape[:-1] + self.weights.shape[:-1])

    def _winners(self, fields: Floats) -> Integers:
        """Return the place in `classes` of each sample's class."""
        return np.asarray(fields >= 0 if self.weights.ndim == 1 else fields.argmax(-1), np.int64)

    def _task(self, manifolds: Any, y: Labels) -> tuple[_AnyManifolds, Floats, Floats, float]:
        if not isinstance(self.intercept, float):
            raise ValueError(
                f"errors on manifolds are defined for two classes, not {len(self.classes)}; "
                "compare predict(X) with the classes instead"
            )
        given = _as_manifolds(manifolds)
        self._check_features("manifolds", given.n_features)
        return given, manifold_labels(given, y), self.weights, self.intercept

    def _check_features(self, name: str, count: int) -> None:
        if count != (expected := self.weights.shape[-1]):
            raise ValueError(f"{name} has {count} features; the classifier has {expected}")

    def _noise(self, sigma: float) -> float:
        """Return σ√q, the standard deviation of the noise in a field."""
        sigma = _checks.number("sigma", sigma, allow_zero=True)
        return sigma * float(np.sqrt(np.mean(self.weights**2)))
