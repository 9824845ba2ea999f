"""What the joint and simulated capacities share: the samples' coordinates, and the labellings."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._labels import Labels, manifold_labels
from softmanifold.manifolds import Samples

Dichotomies = Labels | Sequence[Labels]


def require_samples(name: str, value: object) -> Samples:
    """Return `value`, if it is `Samples`."""
    if not isinstance(value, Samples):
        raise ValueError(
            f"{name} must be sm.Samples(X, groups), with a row of X for each sample; "
            f"got {type(value).__name__}"
        )
    return value


def coordinates(samples: Samples, origin: ArrayLike) -> Floats:
    """Return the samples from `origin`, sorted by manifold and scaled, in at most n coordinates."""
    _checks.fits_in_memory(f"a copy of X, shape {samples.X.shape},", 32 * samples.X.size)
    points = np.asarray(samples.X[samples._order()], dtype=np.float64)
    points -= np.asarray(origin)
    used = points.any(axis=0)
    if not used.any():
        kind = "the same" if np.any(origin) else "zero"
        raise ValueError(f"every sample is {kind}, so there is nothing to classify")
    points = points[:, used]
    points /= max(points.max(), -points.min())
    if len(points) < points.shape[1]:
        points = np.asarray(np.linalg.qr(points.T, mode="r")).T
    return np.ascontiguousarray(points)


def checked_dichotomies(samples: Samples, dichotomies: Dichotomies | None) -> Floats | None:
    """Return ±1 with a row for each of the user's dichotomies, or None for random ones."""
    if dichotomies is None:
        if samples.n_manifolds < 2:
            raise ValueError("random dichotomies need at least two manifolds, got one")
        return None
    rows = dichotomies if isinstance(dichotomies, Mapping | Sequence) else np.asarray(dichotomies)
    try:
        if isinstance(rows, Mapping) or len(rows) == 0 or np.isscalar(rows[0]):
            return manifold_labels(samples, dichotomies)[np.newaxis]  # type: ignore[arg-type]
        return np.array([manifold_labels(samples, row) for row in rows])
    except (TypeError, ValueError) as error:
        raise ValueError(f"dichotomies must be one labelling y or several: {error}") from None


def labellings(
    given: Floats | None, n_manifolds: int, start: int, stop: int, generator: np.random.Generator
) -> Floats:
    """Return the labels of some trials: the given ones in turn, or random ones with both signs."""
    if given is not None:
        return given[np.arange(start, stop) % len(given)]
    labels = np.ones((stop - start, n_manifolds))
    while (uniform := np.ptp(labels, axis=1) == 0).any():
        labels[uniform] = generator.choice([-1.0, 1.0], (uniform.sum(), n_manifolds))
    return labels
