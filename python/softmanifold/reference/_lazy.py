"""Message passing on a lazily drawn ensemble of spheres, in plain NumPy."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._problem import DEFAULT_TOL
from softmanifold.reference._message_passing import Spheres, sweeps
from softmanifold.shapes import Sphere, _n_axes


@dataclass(frozen=True, eq=False)
class LazyResult:
    """The result of `solve_lazy_spheres`.

    Attributes
    ----------
    weights : ndarray, shape (N,)
    slacks : ndarray, shape (P,)
    q, k : float
        ‖w‖²/N, and the instance's estimate of the theory's k.
    gap : float
        The duality gap.
    converged : bool
        Whether ``gap <= tol * ‖w‖²``.
    n_iter : int
    """

    weights: Floats
    slacks: Floats
    q: float
    k: float
    gap: float
    converged: bool
    n_iter: int


class _Side:
    """An orthonormal basis of the vectors multiplied so far, with their images."""

    def __init__(self, size: int, other_size: int, capacity: int) -> None:
        # The pages of rows that are never written take no memory.
        self.basis, self.images = np.empty((capacity, size)), np.empty((capacity, other_size))
        self.rank = 0

    def multiply(self, x: Floats, other: _Side, generator: np.random.Generator) -> Floats:
        """Return the image of x under a matrix of N(0, 1) entries; `other` is its transpose."""
        basis = self.basis[: self.rank]
        first = basis @ x
        remainder = x - first @ basis
        second = basis @ remainder
        remainder -= second @ basis
        image = (first + second) @ self.images[: self.rank]
        length = np.linalg.norm(remainder)
        if length <= 1e-14 * np.linalg.norm(x):
            return image
        # Along the other basis the new image is already fixed. Elsewhere it is fresh noise.
        direction, noise = remainder / length, generator.standard_normal(len(image))
        seen = other.basis[: other.rank]
        fresh = noise + (other.images[: other.rank] @ direction - seen @ noise) @ seen
        self.basis[self.rank], self.images[self.rank] = direction, fresh
        self.rank += 1
        return image + length * fresh


def solve_lazy_spheres(
    shape: Sphere,
    n_manifolds: int,
    n_features: int,
    c: float = 10.0,
    *,
    seed: int = 0,
    tol: float = DEFAULT_TOL,
    max_iter: int = 150,
) -> LazyResult:
    """Draw spheres lazily (Lu 2021) and minimise ‖w‖² + cΣs² (eq 25) by message passing.

    The twin of ``solve(*draw(shape, P, N, lazy=True), c)``, without its damping and fallbacks.
    The two draw different instances of one distribution.

    Parameters
    ----------
    shape : Sphere
    n_manifolds, n_features : int
        P and N.
    c : float
        Finite.
    seed : int
    tol : float
        Converged when ``gap <= tol * ‖w‖²``.
    max_iter : int
        Each iteration stores two numbers for every centre, axis and feature.
    """
    if not isinstance(shape, Sphere):
        raise ValueError(f"shape must be a Sphere, got {shape!r}")
    P, N = _checks.integer("n_manifolds", n_manifolds), _checks.integer("n_features", n_features)
    c, tol = _checks.number("c", c), _checks.number("tol", tol)
    R, D, max_iter = shape.radius, _n_axes(shape), _checks.integer("max_iter", max_iter)
    n_rows = P * (1 + D)
    _checks.fits_in_memory(f"max_iter={max_iter} on {n_rows} rows", 16 * max_iter * (n_rows + N))
    generator = np.random.default_rng(_checks.integer("seed", seed, minimum=0))
    # The labels are absorbed into the rows, whose distribution they do not change.
    right, left = _Side(N, n_rows, max_iter), _Side(n_rows, N, max_iter)
    spheres = Spheres(
        R,
        D,
        P,
        N,
        lambda w: right.multiply(w, left, generator).reshape(P, 1 + D) / np.sqrt(N),
        lambda z: left.multiply(z.ravel(), right, generator) / np.sqrt(N),
    )
    for n_iter, sweep in enumerate(islice(sweeps(spheres, c), max_iter), 1):
        squared_norm = float(sweep.w @ sweep.w)
        converged = sweep.gap <= tol * squared_norm
        result = LazyResult(
            sweep.w, sweep.slacks, squared_norm / N, sweep.k, sweep.gap, converged, n_iter
        )
        if converged:
            break
    return result
