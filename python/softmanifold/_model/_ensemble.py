"""The random ensemble of Cohen & Sompolinsky (2022)."""

from __future__ import annotations

import secrets
from typing import Literal, overload

import numpy as np
from numpy.typing import DTypeLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._model._lazy import LazyManifolds
from softmanifold.manifolds import Manifolds
from softmanifold.shapes import Mixture, Shape, _as_mixture, _n_axes

# Drawing this many numbers at a time lets Ctrl-C through.
_CHUNK = 1 << 20
# Python objects and solver state kept for each manifold, beside its rows.
_BYTES_PER_MANIFOLD = 400
# A lazy solve needs this much for each row and feature before it has stored a few products.
_BYTES_TO_START_LAZY = 200


@overload
def draw(
    shape: Shape | Mixture,
    n_manifolds: int,
    n_features: int,
    seed: int | None = ...,
    lazy: Literal[False] = ...,
    *,
    dtype: DTypeLike = ...,
    positive_fraction: float = ...,
) -> tuple[Manifolds, Floats]: ...
@overload
def draw(
    shape: Shape | Mixture,
    n_manifolds: int,
    n_features: int,
    seed: int | None = ...,
    lazy: bool = ...,
    *,
    dtype: DTypeLike = ...,
    positive_fraction: float = ...,
) -> tuple[Manifolds | LazyManifolds, Floats]: ...
def draw(
    shape: Shape | Mixture,
    n_manifolds: int,
    n_features: int,
    seed: int | None = None,
    lazy: bool = False,
    *,
    dtype: DTypeLike = np.float64,
    positive_fraction: float = 0.5,
) -> tuple[Manifolds | LazyManifolds, Floats]:
    """Draw randomly oriented manifolds with random labels.

    Every entry of the centres and axes is an independent N(0, 1/N).

    Parameters
    ----------
    shape : Shape or Mixture
        A mixture's members get their shares of the manifolds to the nearest whole number, in
        order, with centres and axes multiplied by their norms.
    n_manifolds, n_features : int
        P and N.
    seed : int, optional
        By default a fresh one, which is recorded as ``manifolds.seed``.
    lazy : bool
        Draw the entries only as far as the solver touches them, exactly in distribution. Memory
        then grows like N rather than N². The instance differs from the dense one of that seed.
    dtype : float64 or float32
        float32 gives the same draw, rounded, in half the memory. A lazy draw ignores it.
    positive_fraction : float
        At 0.5 each label is a fair coin. Any other share of the manifolds, to the nearest whole
        number that leaves both classes, is chosen at random to be positive. The manifolds of a
        seed do not depend on it.

    Returns
    -------
    manifolds : Manifolds, or LazyManifolds
    y : ndarray, shape (P,)
        Labels, +1 or -1.
    """
    mixture = _as_mixture(shape)
    lazy = _checks.flag("lazy", lazy)
    positive_fraction = _checks.fraction("positive_fraction", positive_fraction)
    if dtype not in (np.float32, np.float64, float, "float32", "float64"):
        raise ValueError(f"dtype must be float32 or float64, got {dtype!r}")
    n_manifolds = _checks.integer("n_manifolds", n_manifolds)
    n_features = _checks.integer("n_features", n_features)
    seed = secrets.randbits(63) if seed is None else _checks.integer("seed", seed, minimum=0)
    dims = [_n_axes(member) for member in mixture.shapes]
    n_rows = n_manifolds * (1 + float(np.dot(mixture.weights, dims)))
    entry_bytes = n_rows * n_features * np.dtype(dtype).itemsize
    _checks.fits_in_memory(
        f"drawing n_manifolds={n_manifolds} of {shape!r} with n_features={n_features}",
        n_manifolds * _BYTES_PER_MANIFOLD
        + ((n_rows + n_features) * _BYTES_TO_START_LAZY if lazy else entry_bytes),
        "" if lazy else "; pass lazy=True to draw the axes only as the solver needs them",
    )

    members = _members(mixture, n_manifolds)
    shapes = tuple(mixture.shapes[member] for member in members.tolist())
    sizes, norms = np.array(dims)[members], np.array(mixture.norms)[members]
    generator = np.random.default_rng(seed)
    y = generator.choice([-1.0, 1.0], n_manifolds)
    if positive_fraction != 0.5:
        n_positive = min(max(round(positive_fraction * n_manifolds), 1), n_manifolds - 1)
        y = np.where(generator.spawn(1)[0].permutation(n_manifolds) < n_positive, 1.0, -1.0)
    if lazy:
        return LazyManifolds(shapes, norms, n_features, seed, int(generator.integers(2**63))), y
    rows = np.empty((n_manifolds + sizes.sum(), n_features), dtype=dtype)
    flat = rows.reshape(-1)
    for start in range(0, flat.size, _CHUNK):
        chunk = flat[start : start + _CHUNK]
        chunk[:] = generator.standard_normal(chunk.size) / np.sqrt(n_features)
    if any(norm != 1 for norm in mixture.norms):
        rows *= np.concatenate([norms, np.repeat(norms, sizes)])[:, np.newaxis]

    centers, stacked = rows[:n_manifolds], rows[n_manifolds:]
    axes = (
        stacked.reshape(n_manifolds, sizes[0], n_features)
        if sizes.min() == sizes.max()
        else np.split(stacked, np.cumsum(sizes)[:-1])
    )
    manifolds = Manifolds(centers, axes, shapes)
    manifolds.seed = seed
    return manifolds, y


def _members(mixture: Mixture, n_manifolds: int) -> Integers:
    """Assign manifolds to members in proportion; random shares would only add variance."""
    ends = np.rint(np.cumsum(mixture.weights) * n_manifolds).astype(np.int64)
    return np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
