"""Each kernel beside its twin in `reference`: the same algorithm, on the same input."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from softmanifold import reference, theory
from softmanifold._base._checks import Floats
from softmanifold._benchmark.timing import Agreement, Contender, relative_difference
from softmanifold._model._anchor_samples import Anchors
from softmanifold._model._ensemble import draw
from softmanifold._model._solution import Solution
from softmanifold.manifolds import Manifolds, Samples
from softmanifold.shapes import Cloud, Sphere
from softmanifold.svm import solve

SPHERE = Sphere(0.25, 10)


@dataclass(frozen=True)
class Pair:
    """One job, as the core and as its twin do it."""

    core: Contender
    twin: Contender
    agreement: Agreement


def _weights_difference(solution: Solution, first: Solution) -> float:
    certified = solution.status == first.status == "optimal"
    return relative_difference(solution.weights, first.weights) if certified else math.nan


def _steps_difference(anchors: Anchors, first: Anchors) -> float:
    # Both start from the same draws, so only the step away from them shows any work.
    steps = [np.column_stack([each.dual_weights, each.v - each.t]) for each in (anchors, first)]
    return relative_difference(*steps) if anchors.converged and first.converged else math.nan


def _q_difference(state: Any, first: Any) -> float:
    return float(np.abs(state.q / first.q - 1).max()) if np.all(first.q > 0) else math.nan


# A certificate puts each solution within √2e-9 of the optimum, relative.
SAME_WEIGHTS = Agreement("relative difference in w", 1e-4, _weights_difference)
SAME_ANCHORS = Agreement("relative difference in v − t", 1e-8, _steps_difference)
SAME_CURVE = Agreement("largest relative difference in q", 1e-9, _q_difference)


def gaussian_samples(n_manifolds: int, n_features: int, n_each: int = 50) -> tuple[Samples, Floats]:
    """Return clouds of radius 0.25 around centres of norm 1, with random labels."""
    generator = np.random.default_rng(0)
    centers = generator.standard_normal((n_manifolds, 1, n_features))
    points = generator.normal(0, 0.25, (n_manifolds, n_each, n_features))
    points += centers
    points /= math.sqrt(n_features)
    samples = Samples(points.reshape(-1, n_features), np.repeat(np.arange(n_manifolds), n_each))
    return samples, generator.choice([-1.0, 1.0], n_manifolds)


def gaussian_cloud(n_points: int, dim: int) -> Cloud:
    """Return a cloud of radius 1."""
    return Cloud(np.random.default_rng(0).standard_normal((n_points, dim)) / math.sqrt(dim))


def order_parameters(cloud: Cloud) -> tuple[float, float]:
    """Return q and ck at half the soft capacity and c = 10; they need not be accurate."""
    alpha = theory.capacity(cloud, rtol=1, n_threads=1).soft / 2
    state = theory.predict(cloud, alpha, 10, rtol=1, n_threads=1)
    return float(state.q), float(state.ck)


def cutting_plane(manifolds: Manifolds | Samples, y: Floats, c: float = 10.0) -> Pair:
    """Pair the cutting planes."""
    return Pair(
        partial(solve, manifolds, y, c, method="cutting-plane", n_threads=1),
        partial(reference.solve, manifolds, y, c),
        SAME_WEIGHTS,
    )


def message_passing(n_manifolds: int, n_features: int, c: float = 10.0) -> Pair:
    """Pair message passing, on dense spheres."""
    manifolds, y = draw(SPHERE, n_manifolds, n_features, seed=0)
    return Pair(
        partial(solve, manifolds, y, c, method="message-passing", n_threads=1),
        partial(reference.solve, manifolds, y, c, method="message-passing"),
        SAME_WEIGHTS,
    )


def anchor_iteration(n_draws: int) -> Pair:
    """Pair the iteration of eqs 54 and 58, on a cloud of 100 points in 20 dimensions."""
    cloud = gaussian_cloud(100, 20)
    q, ck = order_parameters(cloud)
    return Pair(
        partial(theory.anchors, cloud, q, ck, n_draws, method="iteration", n_threads=1),
        partial(reference.anchors, cloud, q, ck, n_draws, method="iteration"),
        SAME_ANCHORS,
    )


def quadrature(n_loads: int, c: float = 10.0) -> Pair:
    """Pair the theory of spheres, on loads up to just below the soft capacity."""
    alpha = np.linspace(0.01, 1.78, n_loads)
    return Pair(
        partial(theory.predict, SPHERE, alpha, c, n_threads=1),
        partial(reference.predict, SPHERE, alpha, c),
        SAME_CURVE,
    )
