"""The solver on manifolds of samples, against quadratic solvers."""

from functools import partial

import numpy as np
import pytest

import softmanifold as sm
from conic_peers import DAQP, PIQP
from problems import Problem, digits, relative_gap, solve
from softmanifold._benchmark.pairs import SAME_WEIGHTS, gaussian_samples
from softmanifold._benchmark.timing import Agreement


def clouds(n_manifolds, n_features, n_points=50):
    """The paper's power-law clouds, written out as samples."""
    shape = sm.Cloud.power_law(n_points, 0.25, 20, 1.5)
    manifolds, y = sm.draw(shape, n_manifolds, n_features, seed=0)
    X = manifolds.centers[:, None] + shape.points @ manifolds.axes
    return sm.Samples(X.reshape(-1, n_features), np.repeat(np.arange(n_manifolds), n_points)), y


def distorted(scales=1.0, mean=0.0):
    samples, y = gaussian_samples(100, 400)
    return sm.Samples(scales * samples.X + mean, samples.groups), y


# PIQP is the stronger peer only when there are as many manifolds as features.
SAMPLES = {
    "Samples, N = P = 250, 50 each": (partial(gaussian_samples, 250, 250), 10, [DAQP, PIQP], 20),
    "Clouds as samples, N = P = 200, 50 each": (partial(clouds, 200, 200), 10, [DAQP, PIQP], 20),
    "Digits, 1,000 ReLU features": (digits, 100, [DAQP], 10),
    "Samples with a steep spectrum": (
        partial(distorted, scales=20 * np.arange(1.0, 401) ** -1.5),
        1000,
        [DAQP],
        1,
    ),
    "Samples with a large common mean": (partial(distorted, mean=5), 10, [DAQP], 1),
    "Samples, N = 400, P = 20, 1,000 each": (
        partial(gaussian_samples, 20, 400, 1000),
        10,
        [DAQP],
        1,
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_samples(race_solvers, name):
    make, c, peers, target = SAMPLES[name]
    race_solvers(f"{name}, c = {c}", Problem(*make(), c), peers, cap=10, at_least=target)


def test_a_path(race):
    def difference(path, first):
        return float(np.max([*map(SAME_WEIGHTS.difference, path, first)]))

    (samples, y), values = digits(), np.logspace(-1, 4, 20)
    race(
        "Path of 20 values of c on digits",
        partial(solve, samples, y, values),
        {"20 cold solves": lambda: [solve(samples, y, c) for c in values]},
        agreement=Agreement(SAME_WEIGHTS.measure, SAME_WEIGHTS.tolerance, difference),
        error=relative_gap,
        at_least=3,
    )
