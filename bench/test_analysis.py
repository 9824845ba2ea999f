"""The analysis against SciPy's `nnls`. An error is relative, beside the draws' standard error."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.datasets import load_digits

import softmanifold as sm
from softmanifold._benchmark.timing import Agreement
from softmanifold.analysis._participation import participation

N_DRAWS = 200


def population(n_manifolds=50, n_samples=50, n_features=2000, spread=1.0, rank=0):
    """Gaussian clouds around centres that share `rank` directions, as (P, M, N)."""
    normal = np.random.default_rng(0).standard_normal
    shared = normal((n_manifolds, rank)) @ normal((rank, n_features))
    centers = normal((n_manifolds, n_features)) + shared
    return centers[:, None] + spread * normal((n_manifolds, n_samples, n_features))


def analyze(manifolds, n_threads=1, **options):
    result = sm.analyze(sm.Samples(*flat(manifolds)), n_threads=n_threads, **options)
    assert result.converged
    return result.capacity.hard, result.capacity.hard_stderr, result.radius, result.dimension


def hard_only(manifolds, n_draws=N_DRAWS, rank=0, n_threads=1):
    """What the peer computes: the hard capacity, the radius and the dimension."""
    parts = {"soft": False, "participation": False, "predict": False, "joint": False}
    return analyze(manifolds, n_threads, rank=rank, n_draws=n_draws, **parts)


def with_nnls(manifolds, n_draws=N_DRAWS):
    """The same, in each manifold's own coordinates, which a Cholesky factor gives soonest."""
    generator, origin = np.random.default_rng(1), manifolds.mean(axis=(0, 1))
    loads, radii, dimensions = [], [], []
    for points in manifolds:
        points = points - origin
        if len(points) < points.shape[1]:
            points = np.linalg.cholesky(points @ points.T)
        columns, center = np.ascontiguousarray(points.T), points.mean(axis=0)
        draws = generator.standard_normal((n_draws, len(columns)))
        weights = np.array([nnls(columns, t, maxiter=10**5)[0] for t in draws])
        loads.append(np.sum((weights @ points) ** 2, axis=1))
        interior = np.flatnonzero(~weights.any(axis=1))
        weights[interior, np.argmax(draws[interior] @ columns, axis=1)] = 1
        anchors = weights @ points / weights.sum(axis=1, keepdims=True) - center
        squares = np.sum(anchors**2, axis=1)
        radii.append(np.sqrt(squares.mean() / (center @ center)))
        dimensions.append(np.mean(np.sum(anchors * draws, axis=1) ** 2 / squares))
    capacity = 1 / np.mean(loads)
    stderr = capacity**2 * np.sqrt(np.var(loads, axis=1).mean() / np.size(loads))
    return capacity, stderr, np.mean(radii), np.mean(dimensions)


def relative_stderr(result):
    return result[1] / result[0]


def difference(result, first):
    """Capacities may differ by four standard errors, and radii and dimensions by 5%."""
    allowed = max(4 * np.hypot(result[1], first[1]), 1e-6 * first[0])
    geometry = np.abs(np.divide(result[2:], first[2:]) - 1) / 0.05
    return float(np.max([abs(result[0] - first[0]) / allowed, *geometry]))


JUDGE = {
    "agreement": Agreement("difference over what the draws allow", 1, difference),
    "error": relative_stderr,
}


def race_nnls(race, work, manifolds, target, n_draws=N_DRAWS):
    peers = {"nnls": partial(with_nnls, manifolds, n_draws)}
    race(work, partial(hard_only, manifolds, n_draws), peers, **JUDGE, at_least=target)


def test_defaults(race):
    """All that `sm.analyze` does unasked, though the peer gives only the hard capacity."""
    manifolds = population()
    # The peer gets the draws that bring it to our default standard error.
    n_draws = round(N_DRAWS * (relative_stderr(with_nnls(manifolds)) / 0.005) ** 2)
    race(
        "`sm.analyze` at its defaults, P = 50, 50 samples, N = 2000",
        partial(analyze, manifolds),
        {"nnls, hard capacity only": partial(with_nnls, manifolds, n_draws)},
        **JUDGE,
        at_least=1,
    )


def test_capacity(race):
    race_nnls(race, "Hard capacity only, P = 50, 50 samples, N = 2000, 200 draws", population(), 15)


OTHERS = {
    "N = 20,000": partial(population, n_features=20_000),
    "P = 3, 1,000 samples": partial(population, 3, 1000),
    "P = 10, 1,000 samples, N = 100": partial(population, 10, 1000, 100),
    "small manifolds": partial(population, spread=0.1),
    "a steep spectrum": lambda: population() * np.arange(1.0, 2001) ** -1.5,
    "a large common mean": lambda: population() + 1e4,
}


@pytest.mark.parametrize("name", OTHERS)
def test_capacity_of_larger_and_unfriendly_data(race, name):
    manifolds = OTHERS[name]()
    n_draws = N_DRAWS if manifolds.shape[1] < 500 else 20
    race_nnls(race, f"Hard capacity only, {name}, {n_draws} draws", manifolds, 1, n_draws)


def test_center_removal(race):
    manifolds = population(rank=3)
    race(
        "Hard capacity only, with centre removal",
        partial(hard_only, manifolds, rank=None),
        yardsticks={"without": partial(hard_only, manifolds)},
        **JUDGE,
        at_most=2,
    )


RATIOS = {
    "P = 50, 50 samples, N = 2000": population,
    "P = 1,000, 10 samples, N = 4000": partial(population, 1000, 10, 4000),
    "P = 400, 10 samples, N = 4000, a steep spectrum": lambda: (
        population(400, 10, 4000) / np.arange(1, 4001) ** 0.5
    ),
}


@pytest.mark.parametrize("name", RATIOS)
def test_participation_ratio(race, name):
    """Both ratios, beside the mean-field analysis without them. The error is the naive one's."""
    manifolds = RATIOS[name]()
    X = flat(manifolds)[0]
    centered = X - X.mean(axis=0)
    gram = centered.T @ centered
    exact = np.trace(gram) ** 2 / np.vdot(gram, gram)

    def error(result, first=None):
        return abs(result.participation_ratio / exact - 1)

    race(
        f"The participation ratios, {name}",
        partial(participation, X, 1.0),
        yardsticks={"the rest": partial(analyze, manifolds, participation=False, joint=False)},
        agreement=Agreement("relative error", 0.02, error),
        error=error,
        at_most=1,
    )


THREADED = {"the hard capacity only, 200 draws": hard_only, "`sm.analyze` at its defaults": analyze}


@pytest.mark.parametrize("name", THREADED)
def test_two_threads(race, name):
    run = partial(THREADED[name], population())
    ours = partial(run, n_threads=2)
    race(f"Two threads on {name}", ours, {"one thread": run}, **JUDGE, at_least=1.7)


def joint(X, groups, n_draws):
    result = sm.joint_capacity(sm.Samples(X, groups), soft=False, n_draws=n_draws, n_threads=1)
    return result.hard, result.hard_stderr


def joint_with_nnls(X, groups, n_draws):
    generator, count = np.random.default_rng(1), groups.max() + 1
    X = X[:, X.any(axis=0)]
    columns = np.linalg.cholesky(X @ X.T).T if len(X) < X.shape[1] else X.T
    columns, lengths = np.ascontiguousarray(columns), []
    while len(lengths) < n_draws:
        y, t = generator.choice([-1.0, 1.0], count), generator.standard_normal(len(columns))
        if np.ptp(y):
            t *= np.sqrt(len(t)) / np.linalg.norm(t)
            lengths.append(len(t) - nnls(columns * y[groups], t, maxiter=10**5)[1] ** 2)
    capacity = count / np.mean(lengths)
    return capacity, capacity**2 / count * np.std(lengths, ddof=1) / np.sqrt(n_draws)


def flat(manifolds):
    count, size, width = manifolds.shape
    return manifolds.reshape(-1, width), np.repeat(np.arange(count), size)


JOINT = {
    "digits": (partial(load_digits, return_X_y=True), 60, 5),
    "P = 50, 20 samples, N = 2000": (lambda: flat(population(50, 20)), 12, 1),
    "P = 100, 50 samples, N = 640": (lambda: flat(population(100, 50, 640, 0.3)), 4, 1),
    "P = 10, 1,000 samples, N = 200": (lambda: flat(population(10, 1000, 200)), 8, 1),
    "a steep spectrum": (lambda: flat(population(20, 50, 200) / np.arange(1, 201) ** 1.5), 24, 1),
    "a large common mean": (lambda: flat(population(20, 50, 200, 0.5) + 100), 24, 1),
}


@pytest.mark.parametrize("name", JOINT)
def test_joint_capacity(race, name):
    make, n_draws, target = JOINT[name]
    X, groups = make()
    race(
        f"Joint hard capacity, {name}, {n_draws} draws",
        partial(joint, X, groups, n_draws),
        {"nnls": partial(joint_with_nnls, X, groups, n_draws)},
        **JUDGE,
        at_least=target,
    )
