"""The closed forms that Cohen & Sompolinsky (2022) give for limiting cases, corrected.

These are approximations, for intuition and for the dotted lines of a figure. `predict` and
`capacity` are exact and nearly as cheap. Arguments broadcast, as they do there.
"""

from __future__ import annotations

import math
import reprlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtr

from softmanifold._base._checks import Floats
from softmanifold.shapes import Point, Shape, Sphere
from softmanifold.theory import _arguments
from softmanifold.theory._arguments import Values, values
from softmanifold.theory._predict import capacity, predict

__all__ = [
    "OrderParameters",
    "error_at_capacity",
    "large_dim_error",
    "large_dim_hard_capacity",
    "large_dim_manifold_error",
    "large_dim_soft_capacity",
    "large_load",
    "mean_radius_error",
    "near_capacity",
    "small_load",
    "small_load_error",
    "snr_error",
]


@dataclass(frozen=True, eq=False)
class OrderParameters:
    """Approximate values of `State.q` and `State.k`."""

    q: Values
    k: Values


def small_load(shape: Point | Sphere, alpha: ArrayLike, c: ArrayLike) -> OrderParameters:
    """Approximate q and k to first order in α (Notes 3 and 10); for spheres, √α ≪ R/√D.

    The paper's k = 1 − α(1 + D) holds only at large c; here 1 becomes c/(1 + c).
    """
    sphere = None if isinstance(shape, Point) else _sphere(shape)
    loads, penalties = _checked(alpha, c)
    gamma = 1 / (1 + 1 / penalties)
    dim = sphere.dim if sphere and sphere.radius > 0 else 0
    return OrderParameters(values(loads * gamma**2), values(1 - loads * (dim + gamma)))


def large_load(alpha: ArrayLike, c: ArrayLike) -> OrderParameters:
    """Approximate q and k of points for α ≫ 1 (Note 3).

    The paper's k ≈ 1/α should be ck ≈ 1/α, and needs αc ≫ 1; these forms hold for any c.
    """
    loads, penalties = _checked(alpha, c)
    ck = 1 / (loads + 1 / penalties)
    return OrderParameters(values(loads * ck**2), values(ck / penalties))


def near_capacity(shape: Sphere, alpha: ArrayLike, c: ArrayLike) -> OrderParameters:
    """Approximate q and k near the soft capacity, for large D and small R (eq 99).

    The denominator of k is 1 + cα_C, where Note 10 has 1 + α_C.
    """
    sphere = _sphere(shape, extended=True)
    loads, penalties = _checked(alpha, c)
    limit = capacity(sphere).soft
    ck = np.maximum(0, 1 - np.sqrt(loads / limit)) / (limit + 1 / penalties)
    return OrderParameters(values((ck / _limiting_x(sphere)) ** 2), values(ck / penalties))


def large_dim_soft_capacity(shape: Sphere) -> float:
    """Approximate the soft capacity of spheres for D ≫ 1 (eq 43)."""
    sphere = _sphere(shape)
    area = sphere.radius**2
    return (1 + area) / (area * sphere.dim) if area * sphere.dim > 0 else math.inf


def large_dim_hard_capacity(shape: Sphere) -> float:
    """Approximate the hard capacity of spheres for D ≫ 1 (eq 44)."""
    sphere = _sphere(shape)
    margin = sphere.radius * math.sqrt(sphere.dim)
    density = math.exp(-(margin**2) / 2) / math.sqrt(2 * math.pi)
    return float((1 + sphere.radius**2) / ((1 + margin**2) * ndtr(margin) + margin * density))


def snr_error(shape: Shape, alpha: ArrayLike, c: ArrayLike, sigma: ArrayLike = 0.0) -> Values:
    """Approximate the error of points (eq 16), or under centre slack (eq 28), as H(SNR).

    It needs σ² + R̂² ≪ 1/q, so that only touching points are misclassified.
    """
    loads, penalties, noise = _checked(alpha, c, sigma)
    q, gamma, complement = _state(Point(), loads, penalties)
    spread = np.sqrt(complement**2 + noise**2 + _mean_square(shape))
    return values(_tail(gamma / np.sqrt(q), spread))


def small_load_error(alpha: ArrayLike, c: ArrayLike, sigma: ArrayLike = 0.0) -> Values:
    """Approximate the error of any shape for α ≪ 1 (eqs 17 and 47).

    Only the argument of H is right to leading order, so compare logarithms.
    """
    loads, penalties, noise = _checked(alpha, c, sigma)
    return values(_tail(1 / np.sqrt(loads), np.hypot(1 / (1 + penalties), noise)))


def mean_radius_error(
    shape: Shape, alpha: ArrayLike, c: ArrayLike, sigma: ArrayLike = 0.0
) -> Values:
    """Approximate the error under centre slack as if every sample lay at distance R̂ (eq 51).

    It needs those distances to be nearly equal; having many samples is not enough.
    """
    loads, penalties, noise = _checked(alpha, c, sigma)
    return predict(Point(), loads, penalties).error(np.sqrt(noise**2 + _mean_square(shape)))


def large_dim_manifold_error(shape: Sphere, alpha: ArrayLike, c: ArrayLike) -> Values:
    """Approximate `State.manifold_error` for D ≫ 1, with t = √D (eq 113), at the exact q and k."""
    sphere = _sphere(shape, extended=True)
    q, gamma, complement = _state(sphere, *_checked(alpha, c))
    with np.errstate(divide="ignore", invalid="ignore"):
        x = np.where(complement > 0, gamma / complement / np.sqrt(q), np.inf)
    touching = (1 + sphere.radius**2) * x - sphere.radius * math.sqrt(sphere.dim)
    return values(np.where(q > 0, ndtr(-np.minimum(x, touching)), 0.5))


def large_dim_error(
    shape: Sphere, alpha: ArrayLike, c: ArrayLike, sigma: ArrayLike = 0.0
) -> Values:
    """Approximate `State.error` of spheres for D ≫ 1 (eqs 114-115), at the exact q and k.

    It takes every sphere to be touching and its fields to be Gaussian, so it fails at large R.
    """
    sphere = _sphere(shape, extended=True)
    loads, penalties, noise = _checked(alpha, c, sigma)
    q, gamma, complement = _state(sphere, loads, penalties)
    radius, area = sphere.radius, sphere.radius**2
    drive = gamma / np.sqrt(np.where(q > 0, q, 1.0))
    # Gauss-Hermite in the normal score of t ~ χ_D, a smooth map for any D.
    scores, weights = np.polynomial.hermite_e.hermegauss(18)
    total = np.zeros(np.shape(q))
    for score, weight in zip(scores, weights / weights.sum(), strict=True):
        t = math.sqrt(2 * gammaincinv(sphere.dim / 2, float(ndtr(score))))
        # Eqs 114 and 115, divided by 1 + ck so that c may be infinite.
        axes = area * ((drive * radius - t) ** 2 + area * gamma**2) / sphere.dim
        variance = (complement + gamma * area) ** 2 + axes + ((1 + gamma * area) * noise) ** 2
        total += weight * _tail(drive + gamma * radius * t, np.sqrt(variance))
    return values(np.where(q > 0, total, 0.5))


def error_at_capacity(shape: Sphere, sigma: ArrayLike = 0.0) -> Values:
    """Approximate the error just below the soft capacity for D ≫ 1 (eq 49), whatever c.

    The variance R²/(1 + R²)² that the paper drops does not vanish at large D, and is kept.
    """
    sphere = _sphere(shape, extended=True)
    noise = _arguments.non_negative("sigma", sigma)
    variance = 1 + noise**2 + (sphere.radius / (1 + sphere.radius**2)) ** 2
    return values(ndtr(-_limiting_x(sphere) / np.sqrt(variance)))


def _sphere(shape: object, extended: bool = False) -> Sphere:
    if not isinstance(shape, Sphere) or (extended and shape.radius < 1e-50):
        kind = "a Sphere of positive radius" if extended else "a Sphere"
        raise ValueError(f"shape must be {kind} for this formula, got {reprlib.repr(shape)}")
    _arguments.mixture(shape)
    return shape


def _mean_square(shape: object) -> float:
    if not isinstance(shape, Shape):
        raise ValueError(f"shape must be one shape for this formula, got {reprlib.repr(shape)}")
    _arguments.mixture(shape)
    return shape._mean_square()


def _checked(alpha: ArrayLike, c: ArrayLike, sigma: ArrayLike | None = None) -> tuple[Floats, ...]:
    noise = {} if sigma is None else {"sigma": _arguments.non_negative("sigma", sigma)}
    return _arguments.broadcast(alpha=_arguments.load(alpha), c=_arguments.penalty(c), **noise)


def _state(shape: Shape, alpha: Floats, c: Floats) -> tuple[Floats, Floats, Floats]:
    """Return q, γ = ck/(1 + ck) and 1 − γ."""
    state = predict(shape, alpha, c)
    ck = np.asarray(state.ck)
    return np.asarray(state.q), 1 / (1 + 1 / np.maximum(ck, 1e-300)), 1 / (1 + ck)


def _limiting_x(sphere: Sphere) -> float:
    return sphere.radius * math.sqrt(sphere.dim) / (1 + sphere.radius**2)


def _tail(signal: Floats, noise: Floats) -> Floats:
    """Return H(signal/noise), which is 0 without noise."""
    return np.where(noise > 0, ndtr(-signal / np.where(noise > 0, noise, 1.0)), 0.0)
