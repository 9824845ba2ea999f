"""The theory's kernels against their NumPy and SciPy twins.

An error is the largest duality gap of eq 52 for anchors, and for a curve the largest relative
difference between the two values of q.
"""

import os
from functools import partial

import numpy as np
import pytest
from scipy.optimize import nnls

import softmanifold as sm
from softmanifold._benchmark import pairs
from softmanifold._benchmark.pairs import SAME_ANCHORS, gaussian_cloud, order_parameters
from softmanifold._benchmark.timing import Agreement, relative_difference
from softmanifold._model._anchor_samples import independent_draws

CLOUDS = {
    "the paper's cloud, 100 points in 20 dimensions": sm.Cloud.power_law(100, 0.25, 20, 1.5),
    "20 Gaussian points in 10 dimensions": gaussian_cloud(20, 10),
    "50 Gaussian points in 49 dimensions": gaussian_cloud(50, 49),
    "100 Gaussian points in 20 dimensions": gaussian_cloud(100, 20),
    "1,000 Gaussian points in 20 dimensions": gaussian_cloud(1000, 20),
    "1,000 points of the paper's cloud": sm.Cloud.power_law(1000, 0.25, 20, 1.5),
}


def optimality_error(cloud, q, ck):
    """Return a function that gives the largest duality gap of eq 52 among some anchors."""

    def error(anchors):
        if isinstance(anchors, np.ndarray):
            return None
        lowest = anchors.v0 + (anchors.v @ cloud.points.T).min(axis=1)
        dual, shortfall = anchors.dual_weights, np.maximum(q**-0.5 - lowest, 0)
        above = ((anchors.v - anchors.t) * anchors.v).sum(axis=1) + dual * (anchors.v0 - lowest)
        idle = dual * np.maximum(lowest - q**-0.5, 0)
        return float(np.max((ck * shortfall - dual) ** 2 / ck + 2 * np.abs(above) + 2 * idle))

    return error


def nnls_loop(cloud, q, ck, n_draws):
    """The least that a loop over SciPy can do: the weights of each draw, and nothing else."""
    root = np.sqrt(ck / (1 + ck))
    matrix = np.vstack([np.full(len(cloud.points), 1 / root), cloud.points.T])
    targets = -independent_draws(n_draws, cloud.dim, seed=0)
    targets[:, 0] = root * (q**-0.5 + targets[:, 0])
    return np.array([nnls(matrix, target)[0] for target in targets])


def anchors_difference(result, first):
    if isinstance(result, np.ndarray):
        return relative_difference(result.sum(axis=1), first.dual_weights)
    return SAME_ANCHORS.difference(result, first)


@pytest.mark.parametrize("c", [10, np.inf])
def test_sphere_curve(race, c):
    pair = pairs.quadrature(200, c)
    race(
        f"Theory of spheres, 200 loads, c = {c:g}",
        pair.core,
        {"sm.reference": pair.twin},
        agreement=pair.agreement,
        at_least=20,
    )


@pytest.mark.parametrize("name", CLOUDS)
def test_anchor_sampling(race, name):
    cloud = CLOUDS[name]
    arguments = (cloud, *order_parameters(cloud), 2000 if len(cloud.points) < 1000 else 500)
    ours, error = (
        partial(sm.theory.anchors, *arguments, n_threads=1),
        optimality_error(*arguments[:3]),
    )
    assert error(ours()) < 1e-11
    peers = {
        "sm.reference": partial(sm.reference.anchors, *arguments),
        "nnls loop": partial(nnls_loop, *arguments),
    }
    agreement = Agreement("relative difference in the steps", 1e-8, anchors_difference)
    race(f"Anchor sampling, {name}", ours, peers, agreement=agreement, error=error, at_least=15)


def test_anchor_iteration(race):
    cloud, pair = gaussian_cloud(100, 20), pairs.anchor_iteration(1000)
    race(
        "Anchor iteration, 100 Gaussian points in 20 dimensions",
        pair.core,
        {"sm.reference": pair.twin},
        agreement=pair.agreement,
        error=optimality_error(cloud, *order_parameters(cloud)),
        at_least=15,
    )


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize("name", list(CLOUDS)[::3])
def test_anchor_sampling_on_two_threads(race, name):
    cloud = CLOUDS[name]
    arguments = (cloud, *order_parameters(cloud), 250_000)
    race(
        f"Two threads: anchor sampling, {name}",
        partial(sm.theory.anchors, *arguments, n_threads=2),
        {"one thread": partial(sm.theory.anchors, *arguments, n_threads=1)},
        agreement=SAME_ANCHORS,
        error=optimality_error(*arguments[:3]),
        at_least=1.6,
    )


def test_anchor_sampling_grows_no_faster_than_the_cloud(race):
    small, large = (sm.Cloud.power_law(n_points, 0.25, 20, 1.5) for n_points in (100, 1000))
    arguments = (*order_parameters(small), 20_000)
    error = optimality_error(large, *arguments[:2])
    race(
        "Anchor sampling, 1,000 points against 100",
        partial(sm.theory.anchors, large, *arguments, n_threads=1),
        yardsticks={"100 points": partial(sm.theory.anchors, small, *arguments, n_threads=1)},
        agreement=Agreement("largest duality gap", 1e-11, lambda anchors, _: error(anchors)),
        at_most=10,
    )


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("an ellipsoid", sm.Ellipsoid.power_law(1, 10, 1)),
        ("the paper's cloud", sm.Cloud.power_law(100, 0.25, 20, 1.5)),
    ],
)
def test_phase_diagram(race, name, shape):
    """The error is the most that a c three times larger or smaller gains, along the diagonal."""
    alpha = np.linspace(0.1, 2, 20)
    sigma, c = np.geomspace(0.1, 3, 20), np.geomspace(0.1, 1000, 20)

    def regret(diagram, _):
        rows = np.flatnonzero(diagram.c_matters.diagonal())[::3]
        tried = np.minimum(diagram.c[rows, rows], 1e6) * np.c_[[1, 1 / 3, 3]]
        errors = sm.theory.predict(shape, alpha[rows], tried).error(sigma[rows])
        return float(np.max(1 - errors.min(axis=0) / errors[0]))

    race(
        f"Phase diagram of 20 × 20, {name}",
        partial(sm.theory.phase_diagram, shape, alpha, sigma, n_threads=1, progress=False),
        yardsticks={"predict": partial(sm.theory.predict, shape, np.c_[alpha], c, n_threads=1)},
        agreement=Agreement("largest relative gain from another c", 0.01, regret),
        at_most=6,
    )
