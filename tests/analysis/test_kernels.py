"""The core's projections, draw by draw, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import nnls

from softmanifold._base._native import core
from softmanifold.analysis._population import Runtime, prepare

normal = np.random.default_rng(0).standard_normal
POINTS = {
    "simplex": normal((30, 200)),
    "large mean": normal((30, 200)) + 1e3 * normal(200),
    "low rank": normal((40, 4)) @ normal((4, 60)) + normal(60),
    "many samples": normal((300, 12)) + 1,
    "many samples of low rank": normal((200, 3)) @ normal((3, 40)) + normal(40),
    "wide Gram matrix": normal((170, 300)) + 0.3,
    "repeated": np.tile(normal((8, 30)) + 0.5, (3, 1)),
    "counts": np.floor(np.abs(normal((100, 9)))) - 0.25,
    "around the origin": normal((60, 4)),
    "flat and around the origin": normal((30, 3)) @ normal((3, 50)),
    "steep": normal((50, 80)) * np.arange(1.0, 81) ** -4,
    "one huge feature": (normal((20, 40)) + 0.3) * np.append(1e8, np.ones(39)),
    "one point": normal((1, 5)),
}


def hull_of(X):
    population = prepare([(X, np.arange(len(X)))], np.zeros(X.shape[1]), 0, Runtime(1))
    (hull,) = population.hulls
    points = np.tile(hull.center, (len(X), 1))
    points[:, : hull.offsets.shape[1]] += hull.offsets
    return hull, points, population.unit


def measure(hull, draws, margin=0.0, totals=(), inner=False):
    found = core.measure_hulls(
        [hull], [0], [draws.T], len(draws), margin, inner, np.array([totals], dtype=float), 1
    )
    assert found.n_unconverged == 0
    return found


def projected_square(points, t):
    return t @ t - nnls(points.T, -t, maxiter=10**5)[1] ** 2


@pytest.mark.parametrize("kind", POINTS)
def test_coordinates_keep_the_singular_values(kind):
    _, points, unit = hull_of(POINTS[kind])
    expected = np.linalg.svd(POINTS[kind], compute_uv=False)
    expected = expected[expected > 1e-11 * expected[0]]
    assert_allclose(np.linalg.svd(points * unit, compute_uv=False)[: len(expected)], expected, 1e-5)


@pytest.mark.parametrize("kind", POINTS)
def test_the_hard_projection_is_that_of_nnls(kind):
    hull, points, _ = hull_of(POINTS[kind])
    draws = np.random.default_rng(1).standard_normal((20, points.shape[1]))
    expected = [projected_square(points, t) for t in draws]
    assert max(expected) > 0.5
    assert_allclose(measure(hull, draws).displacements, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("kind", ["simplex", "low rank", "many samples", "repeated", "counts"])
def test_a_fixed_total_is_that_of_nnls_with_a_heavy_row(kind):
    hull, points, _ = hull_of(POINTS[kind])
    draws = np.random.default_rng(2).standard_normal((10, points.shape[1]))
    totals = (2.0, 0.1, 5.0)
    gains = measure(hull, draws, totals=totals).soft_loads
    matrix = np.vstack([points.T, np.full(len(points), 1e6)])
    expected = [
        [t @ t - nnls(matrix, np.append(-t, 1e6 * total))[1] ** 2 for total in totals]
        for t in draws
    ]
    assert_allclose(gains, expected, atol=1e-6)


def test_the_anchor_of_a_tiny_manifold_is_its_worst_sample():
    offsets = 1e-9 * normal((15, 6))
    draws = np.random.default_rng(3).standard_normal((50, 7))
    anchors = measure(core.Hull(offsets, np.eye(7)[6]), draws, 0.5, inner=True).anchors
    assert_allclose(anchors, offsets[np.argmin(draws[:, :6] @ offsets.T, axis=1)], rtol=1e-12)


def test_the_draws_are_gaussian():
    # A lone offset along the first axis makes t·anchor the draw's first coordinate.
    hull = core.Hull(np.eye(1, 40), np.eye(41)[40])
    found = core.measure_hulls([hull], [7], [], 40_000, 0.0, False, np.empty((1, 0)), 1)
    assert stats.kstest(found.projections[::2], "norm").pvalue > 0.01
    assert stats.kstest(found.lengths[::2], "chi2", (40,)).pvalue > 0.01
