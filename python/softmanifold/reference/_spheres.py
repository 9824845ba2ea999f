"""The theory of points and spheres, as Cohen & Sompolinsky (2022) write it.

Throughout, κ = 1/√q and γ = ck/(1 + ck), and a point is a sphere of radius 0.
"""

from __future__ import annotations

import math
import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaln, ndtr

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._model import _fields
from softmanifold.reference._roots import rising_root
from softmanifold.shapes import Point, Sphere

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
# Breaks around a layer, in its own widths.
_LAYER = np.array([-8.5, -4.0, 0.0, 4.0, 8.5])


@dataclass(frozen=True)
class Capacity:
    """The fields `soft`, `hard` and `x` of `sm.theory.Capacity`."""

    soft: float
    hard: float
    x: float


@dataclass(frozen=True, eq=False)
class State:
    """The fields `q`, `k` and `ck` of `sm.theory.State`, with the shape that they belong to."""

    shape: Sphere
    q: Any
    k: Any
    ck: Any

    def error(self, sigma: float = 0.0) -> Any:
        """Return the error on samples (eq 46), to about 1e-4, relative, where it exceeds 1e-10."""
        sigma = _checks.number("sigma", sigma, allow_zero=True)
        each = np.vectorize(lambda q, ck: _sample_error(self.shape, q, ck, sigma), otypes=[float])
        return each(self.q, self.ck)[()]


def capacity(shape: Point | Sphere) -> Capacity:
    """Return the capacities of points or spheres: the twin of `sm.theory.capacity`."""
    sphere = _as_sphere(shape)
    hard = float(1 / _averages(sphere, np.ones(1), np.zeros(1))[0][0])
    if sphere.radius == 0:
        return Capacity(math.inf, hard, 0.0)

    def moments(x: Floats) -> tuple[Floats, Floats, Floats]:
        edge = x[:, np.newaxis] * sphere.radius
        t, mass = _chi_rule(sphere.dim, edge)
        beyond = mass * (t > edge)
        return ((mass - beyond) * t**2).sum(axis=1), beyond.sum(axis=1), (beyond * t).sum(axis=1)

    def equation_42(x: Floats, _: Integers) -> Floats:
        share, mean = moments(x)[1:]
        return x * (1 + sphere.radius**2 * share) - sphere.radius * mean

    x = rising_root(equation_42, np.zeros(1), np.array([sphere.radius * math.sqrt(sphere.dim)]))
    square, _, mean = moments(x)
    return Capacity(float(1 / (square + x * sphere.radius * mean)[0]), hard, float(x[0]))


def predict(shape: Point | Sphere, alpha: ArrayLike, c: ArrayLike) -> State:
    """Solve eqs 95-98 by nested bracketing: the twin of `sm.theory.predict`.

    Parameters
    ----------
    shape : Point or Sphere
    alpha, c : float or array_like
        They broadcast, and are solved together.

    Returns
    -------
    State
        Good to about 1e-9, and to fewer digits where eq 97 cancels, as k falls below 1e-4.
    """
    sphere = _as_sphere(shape)
    loads, penalties = np.broadcast_arrays(_positive("alpha", alpha), _positive("c", c))
    limits = capacity(sphere)
    result = np.zeros((3, *loads.shape))
    live = loads < limits.soft
    result[:, live] = _saddle(sphere, loads[live], penalties[live], limits.hard)
    return State(sphere, *result)


def _saddle(sphere: Sphere, alpha: Floats, c: Floats, hard: float) -> tuple[Floats, Floats, Floats]:
    def solve_95(gamma: Floats, load: Floats) -> tuple[Floats, Floats]:
        """Return the κ that solves eq 95, and the k that eq 97 then gives."""
        kappa = rising_root(
            lambda kappa, i: np.sqrt(load[i] * _averages(sphere, gamma[i], kappa)[0]) - 1,
            np.zeros_like(gamma),
            np.sqrt((1 + sphere.radius**2) / load) / gamma,
        )
        return kappa, 1 - load * _averages(sphere, gamma, kappa)[1]

    def mismatch(gamma: Floats, i: Integers) -> Floats:
        """Return a number with the sign of ck/c − k, where ck = γ/(1 − γ)."""
        k = solve_95(gamma, alpha[i])[1]
        return np.where(np.isinf(c[i]), -k, gamma / c[i] - k * (1 - gamma))

    # Under a hard margin k is still positive at γ = 1, which is then returned.
    gamma = rising_root(mismatch, 1e-12 / (1 + 1 / c), 1 / (1 + 1 / c))
    kappa, k = solve_95(gamma, alpha)
    least_slack = np.isinf(c) & (alpha > hard)
    with np.errstate(divide="ignore", invalid="ignore"):
        ck = np.where((gamma < 0.5) | least_slack, gamma / (1 - gamma), c * k)
        return 1 / kappa**2, np.where(np.isinf(ck), k, ck / c), ck


def _averages(sphere: Sphere, gamma: Floats, kappa: Floats) -> tuple[Floats, Floats]:
    """Return the right-hand sides of eqs 95-96 and 97-98, over α."""
    radius, gamma, kappa = sphere.radius, gamma[:, np.newaxis], kappa[:, np.newaxis]
    t, mass, embedded_below = _draws(sphere, gamma, kappa)
    embedded = _gaussian_moments(embedded_below)
    touching = _gaussian_moments(kappa + radius * t) - embedded

    def product(moments: Floats, a: Floats | float, b: Floats | float) -> Floats:
        """Integrate (a − t₀)(b − t₀) over a regime."""
        return np.asarray(a * b * moments[0] - (a + b) * moments[1] + moments[2])

    reach, share = kappa + radius * t, gamma / (1 + gamma * radius**2)
    first = share**2 * (1 + radius**2) * product(touching, reach, reach)
    first += gamma**2 * product(embedded, kappa, kappa) + t**2 * embedded[0]
    second = share * product(touching, reach, radius * t)
    second += gamma * product(embedded, kappa, 0.0) + t**2 * embedded[0]
    return (mass * first).sum(axis=1), (mass * second).sum(axis=1)


def _sample_error(sphere: Sphere, q: float, ck: float, sigma: float) -> float:
    if q == 0:
        return 0.5
    radius, gamma, kappa = sphere.radius, 1 / (1 + 1 / ck), 1 / math.sqrt(q)
    t, mass, embedded_below = (
        each.reshape(-1, 1) for each in _draws(sphere, np.array([[gamma]]), np.array([[kappa]]))
    )
    # Eq 45 by its quantiles. A line has only its two ends.
    scores, shares = np.polynomial.hermite_e.hermegauss(40)
    half = (sphere.dim - 1) / 2
    heights = 2 * betaincinv(half, half, ndtr(scores)) - 1 if half > 0 else np.sign(scores)

    def field(t0: Floats, z: float) -> Floats:
        """Return v₀ + Rzv (eqs 109-110)."""
        touching = gamma * np.maximum(0, kappa + radius * t - t0) / (1 + gamma * radius**2)
        dual = np.where(t0 < embedded_below, gamma * (kappa - t0), touching)
        return np.asarray(t0 + dual + radius * z * np.maximum(0, t - dual * radius))

    total = 0.0
    for z, share in zip(heights, shares / shares.sum(), strict=True):
        # The panels break at the regimes' borders, and around the t₀ at which the field is 0.
        lower, upper = np.full_like(t, -12.0), np.full_like(t, 12.0)
        for _ in range(45):
            middle = (lower + upper) / 2
            lower, upper = np.where(field(middle, z) < 0, [middle, upper], [lower, middle])
        layer = np.hstack([lower + sigma * _LAYER, kappa + radius * t + sigma * _LAYER[3:] / 2])
        t0, width = _panels(-12, 12, np.hstack([embedded_below, kappa + radius * t, layer]))
        errors = _fields.error_rate(field(t0, z), sigma)
        total += share * float((mass * width * _density(t0) * errors).sum())
    return total


def _draws(sphere: Sphere, gamma: Floats, kappa: Floats) -> tuple[Floats, Floats, Floats]:
    """Return nodes t ~ χ_D, their masses, and the t₀ below which each is embedded (Note 8)."""
    radius = sphere.radius
    if radius == 0:
        return np.zeros_like(kappa), np.ones_like(kappa), np.full_like(kappa, -40.0)
    # Draws stop being embedded within γR of t = γRκ, and interior within 1/R of t = 0.
    near_zero = np.broadcast_to(_LAYER[3:] / radius, (len(kappa), 2))
    t, mass = _chi_rule(sphere.dim, np.hstack([gamma * radius * (kappa + _LAYER), near_zero]))
    return t, mass, kappa - t / (gamma * radius)


def _chi_rule(dim: float, breaks: Floats) -> tuple[Floats, Floats]:
    """Return nodes and masses for χ_D, with a row for each row of `breaks`."""
    if dim % 1 and dim < 8:
        # A fractional power is not smooth at 0.
        breaks = np.hstack([breaks, np.tile(0.2 ** np.arange(14), (len(breaks), 1))])
    t, width = _panels(max(0, math.sqrt(dim) - 8), math.sqrt(dim) + 8, breaks)
    t = np.maximum(t, 1e-300)
    log_density = (dim - 1) * np.log(t) - t**2 / 2 + (1 - dim / 2) * math.log(2) - gammaln(dim / 2)
    return t, width * np.exp(log_density)


def _panels(lower: float, upper: float, breaks: Floats) -> tuple[Floats, Floats]:
    """Return a composite Gauss-Legendre rule for each row of `breaks`."""
    even = np.tile(np.linspace(lower, upper, 1 + math.ceil((upper - lower) / 3)), (len(breaks), 1))
    edges = np.sort(np.hstack([even, np.clip(breaks, lower, upper)]))[..., np.newaxis]
    half = np.diff(edges, axis=1) / 2
    used = half.any(axis=(0, 2))
    nodes, weights = (
        (edges[:, :-1] + half)[:, used] + half[:, used] * _NODES,
        half[:, used] * _WEIGHTS,
    )
    shape = len(breaks), used.sum() * len(_NODES)
    return nodes.reshape(shape), weights.reshape(shape)


def _gaussian_moments(edge: Floats) -> Floats:
    """Integrate 1, t₀ and t₀² against the Gaussian, up to `edge`."""
    mass, density = ndtr(edge), _density(edge)
    return np.array([mass, -density, mass - edge * density])


def _density(x: Floats) -> Floats:
    return np.asarray(np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi))


def _as_sphere(shape: object) -> Sphere:
    if not isinstance(shape, Point | Sphere):
        raise ValueError(f"shape must be a Point or a Sphere here, got {reprlib.repr(shape)}")
    return shape if isinstance(shape, Sphere) else Sphere(0.0, 1)


def _positive(name: str, value: ArrayLike) -> Floats:
    array = _checks.real_array(name, value).astype(np.float64)
    if not (array > 0).all():
        raise ValueError(f"{name} must be positive, got {array[~(array > 0)][0]}")
    return array
