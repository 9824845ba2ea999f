"""What the joint and simulated capacities share: the samples' coordinates, and the labellings."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._base._factors import own_coordinates
from softmanifold._model._labels import Labels, manifold_labels
from softmanifold.manifolds import Samples
from softmanifold.svm._decide import has_nonzero_solution, is_separable

Dichotomies = Labels | Sequence[Labels] | str
Family = Floats | str
"""The name of a family of dichotomies, or ±1 with a row for each of the user's."""

RANDOM, ONE_VS_REST = "random", "one-vs-rest"
_CHUNK = 1 << 18


def require_samples(name: str, value: object) -> Samples:
    """Return `value`, if it is `Samples`."""
    if not isinstance(value, Samples):
        raise ValueError(
            f"{name} must be sm.Samples(X, groups), with a row of X for each sample; "
            f"got {type(value).__name__}"
        )
    return value


class Coordinates:
    """The samples, measured from an origin and scaled, without the features that are then all 0.

    With `origin` None it is their mean. Up to `reducible` samples get as few coordinates as their
    number, if they have more features.
    """

    def __init__(self, samples: Samples, origin: ArrayLike | None, reducible: int) -> None:
        X = self._X = samples.X
        self.members = samples._members()
        low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
        if origin is None:
            origin = np.where(low == high, low, X.mean(axis=0, dtype=np.float64))
        reach = np.maximum(high - origin, origin - low)
        if not reach.any():
            kind = "the same" if np.any(origin) else "zero"
            raise ValueError(f"every sample is {kind}, so there is nothing to classify")
        self._origin, self._scale = np.asarray(origin), reach.max()
        self._used = slice(None) if reach.all() else np.flatnonzero(reach)
        self.width = int(np.count_nonzero(reach))
        if len(X) < self.width and len(X) <= reducible:
            self._X = own_coordinates(self.read(np.arange(len(X))))
            self._origin, self._scale, self._used = np.zeros(()), 1.0, slice(None)
            self.width = len(X)

    def read(self, rows: Integers, spare: int = 0) -> Floats:
        """Return some samples, with `spare` further columns that are not set."""
        _checks.fits_in_memory(
            f"a copy of X, shape {len(rows), self.width},", 32 * len(rows) * self.width
        )
        points, step = np.empty((len(rows), self.width + spare)), 1 + _CHUNK // self.width
        for at in range(0, len(rows), step):
            shifted = np.subtract(self._X[rows[at : at + step]], self._origin, dtype=np.float64)
            np.divide(shifted[:, self._used], self._scale, out=points[at : at + step, : self.width])
        return points


def checked_dichotomies(samples: Samples, dichotomies: Dichotomies | None) -> Family:
    """Return the family that `dichotomies` stands for."""
    if dichotomies is None or isinstance(dichotomies, str):
        name = RANDOM if dichotomies is None else dichotomies
        if name not in (RANDOM, ONE_VS_REST):
            raise ValueError(
                f"dichotomies must be {RANDOM!r}, {ONE_VS_REST!r} or labels ±1; got {name!r}"
            )
        if samples.n_manifolds < 2:
            raise ValueError(f"{name} dichotomies need at least two manifolds, got one")
        return name
    rows = dichotomies if isinstance(dichotomies, Mapping | Sequence) else np.asarray(dichotomies)
    try:
        if isinstance(rows, Mapping) or len(rows) == 0 or np.isscalar(rows[0]):
            return manifold_labels(samples, dichotomies)[np.newaxis]  # type: ignore[arg-type]
        return np.array([manifold_labels(samples, row) for row in rows])
    except (TypeError, ValueError) as error:
        raise ValueError(f"dichotomies must be one labelling y or several: {error}") from None


def require_both_signs(family: Family) -> None:
    """Refuse a dichotomy that an intercept solves alone."""
    if not isinstance(family, str) and not np.ptp(family, axis=1).all():
        raise ValueError(
            "with fit_intercept, each of dichotomies needs both signs; number "
            f"{np.ptp(family, axis=1).argmin()} has only one"
        )


def n_listed(family: Family, n_manifolds: int) -> int:
    """Return the number of dichotomies that trials take in turn; 1 for random ones."""
    return {RANDOM: 1, ONE_VS_REST: n_manifolds}[family] if isinstance(family, str) else len(family)


def labellings(
    family: Family, n_manifolds: int, trials: Integers, generator: np.random.Generator
) -> Floats:
    """Return the labels of some trials: the listed ones in turn, or random ones with both signs."""
    if not isinstance(family, str):
        return family[trials % len(family)]
    if family == ONE_VS_REST:
        return np.where(trials[:, np.newaxis] % n_manifolds == np.arange(n_manifolds), 1.0, -1.0)
    labels = np.ones((len(trials), n_manifolds))
    while (uniform := np.ptp(labels, axis=1) == 0).any():
        labels[uniform] = generator.choice([-1.0, 1.0], (uniform.sum(), n_manifolds))
    return labels


def signed_slacks(labels: Floats) -> Floats:
    """Return y times each manifold's slack at w = 0 and the best intercept, scaled to at most 1.

    w = 0 is the optimum exactly when some point of each manifold, times this, sums to 0.
    """
    slacks = labels - labels.mean(axis=-1, keepdims=True)
    return np.asarray(slacks / np.abs(slacks).max(axis=-1, keepdims=True))


def succeeds(
    points: Floats, owners: Integers, y: Floats, soft: bool, fit_intercept: bool, n_threads: int
) -> bool | None:
    """Ask the solver whether the labels are separable, or if `soft` have a w other than 0."""
    if fit_intercept and soft:
        points = points * np.abs(signed_slacks(y))[owners, np.newaxis]
    elif fit_intercept:
        bias = np.linalg.norm(points, axis=1).mean() or 1.0
        points = np.column_stack([points, np.full(len(points), bias)])
    if not points.any():
        return False
    question = has_nonzero_solution if soft else is_separable
    return question(Samples(points, owners), y, n_threads=n_threads)
