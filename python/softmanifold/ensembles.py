"""Ensembles that drop one assumption of the theory: Gaussian entries, or independent manifolds."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Data, Floats
from softmanifold._model._ensemble import Ensemble, _members, draw
from softmanifold.manifolds import Manifolds
from softmanifold.shapes import Mixture, Shape, _as_mixture
from softmanifold.studies._ensembles import checked, label

__all__ = ["correlated", "non_gaussian"]

# Each has mean 0 and variance 1.
_ENTRIES: dict[str, Callable[[np.random.Generator, tuple[int, ...]], Floats]] = {
    "binary": lambda random, size: random.choice([-1.0, 1.0], size),
    "uniform": lambda random, size: random.uniform(-math.sqrt(3), math.sqrt(3), size),
    "laplace": lambda random, size: random.laplace(0, math.sqrt(0.5), size),
    "exponential": lambda random, size: random.exponential(1, size) - 1,
    "student": lambda random, size: random.standard_t(5, size) * math.sqrt(3 / 5),
    "sparse": lambda random, size: ((random.random(size) < 0.1) - 0.1) / 0.3,
}


def non_gaussian(shape: Shape | Mixture, entries: str = "binary") -> Ensemble:
    """Make the ensemble whose centres and axes have independent entries of another distribution.

    The entries have mean 0 and variance 1/N, so the Gaussian theory is expected to hold at large N.
    Studies put it beside the instances, which are dense.

    Parameters
    ----------
    shape : Shape or Mixture
    entries : {"binary", "uniform", "laplace", "exponential", "student", "sparse"}
        Before they are centred and scaled, "binary" entries are ±1, "student" ones have five
        degrees of freedom, and "sparse" ones are 1 with probability 0.1, and otherwise 0.

    Returns
    -------
    Ensemble
    """
    name = f"{_label(shape)} with {_checks.choice('entries', entries, list(_ENTRIES))} entries"
    return Ensemble(partial(_non_gaussian, shape, entries), name, shape=shape, has_theory=True)


def correlated(shape: Shape | Mixture, centers: float = 0.0, axes: float = 0.0) -> Ensemble:
    """Make the ensemble whose manifolds share a part of their centres, or of their axes.

    With correlation ρ, a vector is √(1 − ρ) times its own Gaussian vector plus √ρ times one that
    all manifolds share. Each axis has its own shared vector. The instances are dense, and studies
    put no theory beside them.

    Parameters
    ----------
    shape : Shape or Mixture
    centers, axes : float
        ρ, from 0 to 1: the expected cosine between the centres of two manifolds, and between
        their corresponding axes.

    Returns
    -------
    Ensemble
    """
    centers, axes = _correlation("centers", centers), _correlation("axes", axes)
    name = f"{_label(shape)} with correlated centers {centers}, axes {axes}"
    return Ensemble(partial(_correlated, shape, centers, axes), name, shape=shape)


def _label(shape: Shape | Mixture) -> str:
    _as_mixture(shape)
    return label(checked("shape", shape))


def _correlation(name: str, value: float) -> float:
    if (checked := _checks.number(name, value, allow_zero=True)) > 1:
        raise ValueError(f"{name} must be a correlation from 0 to 1, got {value!r}")
    return checked + 0


def _non_gaussian(
    shape: Shape | Mixture, entries: str, n_manifolds: int, n_features: int, seed: int
) -> tuple[Manifolds, Floats]:
    manifolds, y = draw(shape, n_manifolds, n_features, seed)
    random = np.random.default_rng([seed, 1])
    for center, axes, scale in _parts(shape, manifolds):
        for part in (center, axes):
            part[:] = scale * _ENTRIES[entries](random, part.shape)
    return manifolds, y


def _correlated(
    shape: Shape | Mixture,
    of_centers: float,
    of_axes: float,
    n_manifolds: int,
    n_features: int,
    seed: int,
) -> tuple[Manifolds, Floats]:
    manifolds, y = draw(shape, n_manifolds, n_features, seed)
    size = (1 + manifolds._dims.max(), n_features)
    shared = np.random.default_rng([seed, 1]).standard_normal(size)
    for center, axes, scale in _parts(shape, manifolds):
        for part, common, rho in [
            (center, shared[0], of_centers),
            (axes, shared[1 : 1 + len(axes)], of_axes),
        ]:
            part[:] = math.sqrt(1 - rho) * part + math.sqrt(rho) * scale * common
    return manifolds, y


def _parts(shape: Shape | Mixture, manifolds: Manifolds) -> Iterator[tuple[Data, Data, float]]:
    """Yield each manifold's centre and axes, to be overwritten, and the scale of their entries."""
    mixture = _as_mixture(shape)
    norms = np.array(mixture.norms)[_members(mixture, manifolds.n_manifolds)]
    scales = norms / math.sqrt(manifolds.n_features)
    return zip(manifolds.centers, manifolds.axes, scales, strict=True)
