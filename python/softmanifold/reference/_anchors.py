"""Anchor sampling by both routes of Cohen & Sompolinsky (2022), with κ = 1/√q, γ = ck/(1 + ck)."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import nnls

from softmanifold._base._checks import Floats, Integers
from softmanifold._model._anchor_samples import Anchors, Request, Solved, independent_draws
from softmanifold.reference._roots import rising_root
from softmanifold.shapes import Cloud, CustomShape, Ellipsoid, Shape, Sphere

# Fields this close, as a share of the draw's own, are equal.
_FLAT = 1e-10
_MAX_TURNS = 1000


def anchors(
    shape: Shape,
    q: float,
    ck: float,
    n_draws: int = 1000,
    seed: int = 0,
    method: str = "least-squares",
) -> Anchors:
    """Sample anchor points: the twin of `sm.theory.anchors`, with its arguments and its draws."""
    request = Request.checked(shape, q, ck, n_draws, seed, method)
    draws = independent_draws(request.n_draws, request.dim, request.seed)
    gamma, kappa = request.gamma, 1 / math.sqrt(request.q)
    # Eq 52 asks for the a ≥ 0 that minimises ‖t + Σ a_i S_i‖² + (Σ a_i − γ(κ − t₀))²/γ.
    targets = np.column_stack([math.sqrt(gamma) * (kappa - draws[:, 0]), -draws[:, 1:]])
    if request.iterate or isinstance(shape, CustomShape):
        steps = np.array([_iterate(shape, gamma, target) for target in targets])
    elif isinstance(shape, Cloud):
        steps = _least_squares(shape.points, gamma, targets)
    else:
        radius = shape.radius if isinstance(shape, Sphere) else 0.0
        radii = shape.radii if isinstance(shape, Ellipsoid) else np.full(request.dim, radius)
        steps = _shrink(radii, gamma, kappa - draws[:, 0], draws[:, 1:])
    return Anchors._of(_read_off(shape, draws, steps))


def _least_squares(points: Floats, gamma: float, targets: Floats) -> Floats:
    """Return a step (λ, v − t) = Σ a_i (1, S_i) for each target."""
    matrix = np.vstack([np.full(len(points), 1 / math.sqrt(gamma)), points.T])
    weights = np.array([nnls(matrix, target)[0] for target in targets])
    return np.column_stack([weights.sum(axis=1), weights @ points])


def _iterate(shape: Shape, gamma: float, target: Floats) -> Floats:
    """Alternate eq 54 with eq 58, which here takes the best mixture of the points found so far."""
    t, shortfall = -target[1:], target[0] / math.sqrt(gamma)
    found, step = np.empty((0, len(t))), np.zeros(len(target))
    for _ in range(_MAX_TURNS):
        v = t + step[1:]
        worst = shape._worst_point(v)
        # Eq 58 says that λ = γ(κ − t₀ − v·S) at the anchor.
        violation = shortfall - step[0] / gamma - v @ worst
        noise = 1e-14 * (abs(shortfall) + np.linalg.norm(t) * np.linalg.norm(worst))
        if violation <= noise or (found == worst).all(axis=1).any():
            return step
        found = np.vstack([found, worst])
        step = _least_squares(found, gamma, target[np.newaxis])[0]
    raise RuntimeError(f"the iteration did not converge in {_MAX_TURNS} turns")


def _shrink(radii: Floats, gamma: float, shortfall: Floats, t: Floats) -> Floats:
    """Return the steps on an ellipsoid, where v = t·g/(g + λr²) with g = ‖r∘v‖ (Note 8)."""

    def dual(reach: Floats, i: Integers) -> Floats:
        return gamma * np.maximum(0, shortfall[i] + reach)

    def kept(reach: Floats, i: Integers) -> Floats:
        return np.asarray(1 / (1 + (dual(reach, i) / reach)[:, np.newaxis] * radii**2))

    def mismatch(reach: Floats, i: Integers) -> Floats:
        implied = np.linalg.norm(radii * t[i] * kept(reach, i), axis=1)
        return np.asarray(reach / np.maximum(implied, 1e-300) - 1)

    # An embedded draw ends at the lower bound, which stands in for 0.
    widest = np.maximum(np.linalg.norm(radii * t, axis=1), 1e-100)
    reach, every = rising_root(mismatch, 1e-30 * widest, widest), np.arange(len(t))
    return np.column_stack([dual(reach, every), t * (kept(reach, every) - 1)])


def _read_off(shape: Shape, draws: Floats, steps: Floats) -> Solved:
    """Apply eqs 55-57."""

    def lowest(v: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", v, shape._worst_point(v)))

    t, duals, v = draws[:, 1:], steps[:, 0], (draws + steps)[:, 1:]
    points, least = shape._worst_point(t), lowest(v)
    before = -lowest(-t) - np.einsum("ij,ij->i", t, points)
    flat = (before > 0) & (-lowest(-v) - least <= _FLAT * before)
    regimes = np.where(duals > 0, 1 + flat, 0).astype(np.int8)
    touching = regimes == 1
    points[touching] = steps[touching, 1:] / duals[touching, np.newaxis]
    squares, overlaps, lengths = (
        np.einsum("ij,ij->i", a, b) for a, b in [(points, points), (points, t), (t, t)]
    )
    terms = np.array([squares, overlaps**2 / np.where(squares > 0, squares, 1.0), lengths])
    return Solved(draws, steps, points, draws[:, 0] + duals + least, regimes, 0, terms)
