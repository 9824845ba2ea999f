"""The theory against `sm.solve` on random instances."""

import numpy as np
import pytest

import softmanifold as sm
from softmanifold import theory

N_FEATURES, REPEATS, SIGMA = 300, 16, 0.5
SLACKS = np.array([0.05, 0.2, 0.5, 0.8])
POINTS = np.random.default_rng(0).standard_normal((12, 5))
CLOUD = sm.Cloud(POINTS / np.sqrt(np.mean(np.sum(POINTS**2, axis=1))))
MIXTURE = sm.Mixture([sm.Sphere(0.3, 4), CLOUD, sm.Point()], [2, 1, 1], [1, 0.5, 2])
CLOUDS = sm.Mixture([CLOUD, sm.Point(), sm.Sphere(0.5, 1)], [2, 1, 1], [1, 0.5, 2])
L1, POINT, CENTER = {"penalty": "l1"}, {"slack": "point"}, {"slack": "center"}
RARE, COMMON = ({"fit_intercept": True, "positive_fraction": share} for share in (0.2, 0.7))
CASES = {
    "points": (sm.Point(), 1.0, 3, {}),
    "points with least slack": (sm.Point(), 4.0, np.inf, {}),
    "spheres": (sm.Sphere(0.25, 10), 0.6, 3, {}),
    "spheres with a hard margin": (sm.Sphere(0.5, 3), 0.25, np.inf, {}),
    "an ellipsoid": (sm.Ellipsoid([1.5, 0.5, 0.2, 0.1]), 0.4, 2, {}),
    "a cloud of radius 1": (CLOUD, 0.3, 2, {}),
    "an off-centre cloud": (sm.Cloud(0.5 * CLOUD.points + 0.3), 0.6, 2, {}),
    "a mixture": (MIXTURE, 0.6, 2, {}),
    "a cloud under centre slack": (CLOUD, 0.8, 2, CENTER),
    "an ellipsoid under centre slack": (sm.Ellipsoid([1.5, 0.3]), 0.8, 2, CENTER),
    "spheres under the hinge": (sm.Sphere(0.5, 3), 0.6, 3, L1),
    "a mixture under the hinge": (MIXTURE, 0.6, 2, L1),
    "centres under the hinge": (CLOUD, 0.8, 2, L1 | CENTER),
    "point slack": (CLOUD, 0.4, 1, POINT),
    "point slack under the hinge": (CLOUDS, 0.5, 0.7, POINT | L1),
    "rare points": (sm.Point(), 1.0, 5, RARE),
    "rare spheres with a hard margin": (sm.Sphere(0.5, 3), 0.4, np.inf, RARE),
    "a mixture with an intercept": (MIXTURE, 0.6, 2, COMMON),
    "rare spheres under the hinge": (sm.Sphere(0.5, 3), 0.4, 4, RARE | L1),
    "the ordinary SVM": (CLOUDS, 0.5, 1, COMMON | POINT | L1),
}


def observe(shape, alpha, c, options, seed):
    options = dict(options, on_inseparable="least_slack", n_threads=1)
    labels = {"positive_fraction": options.pop("positive_fraction", 0.5)}
    manifolds, y = sm.draw(shape, round(alpha * N_FEATURES), N_FEATURES, seed=seed, **labels)
    solution = sm.solve(manifolds, y, c, **options)
    assert solution.status == "optimal"
    slacks = solution.slacks
    errors = [*solution.sample_error([0, SIGMA]), np.mean(slacks > 1)]
    shares = [np.mean(solution.dual_weights == 0), *(slacks[:, None] <= SLACKS).mean(axis=0)]
    return [solution.q, solution.intercept, slacks.mean(), np.mean(slacks**2), *errors, *shares]


@pytest.mark.parametrize("name", CASES)
def test_the_theory_predicts_the_solver(name):
    shape, alpha, c, options = CASES[name]
    state = theory.predict(shape, alpha, c, **options)
    moments = [state.q, state.intercept, state.mean_slack, state.mean_square_slack]
    errors = [*state.error([0, SIGMA]), state.manifold_error]
    predicted = np.array([*moments, *errors, state.regimes.interior, *state.cdf("slack", SLACKS)])
    observed = np.array([observe(shape, alpha, c, options, seed) for seed in range(REPEATS)])
    stderr = observed.std(axis=0, ddof=1) / np.sqrt(REPEATS)
    # Agreement means something only if the simulation is precise.
    assert stderr[0] < 0.04 * state.q
    # A share of the manifolds cannot be told from one that differs by a single manifold.
    stderr[len(moments) :] += 1 / (REPEATS * alpha * N_FEATURES)
    np.testing.assert_array_less(np.abs(observed.mean(axis=0) - predicted), 4 * stderr + 1e-8)


def test_the_error_of_each_class():
    shape, c, observed = sm.Sphere(0.5, 3), 2, []
    for seed in range(REPEATS):
        manifolds, y = sm.draw(shape, 200, 200, seed=seed, positive_fraction=0.2)
        classifier = sm.solve(manifolds, y, c, fit_intercept=True, n_threads=1).classifier
        for own in (y > 0, y < 0):
            one_class = sm.Manifolds(manifolds.centers[own], manifolds.axes[own], shape)
            observed.append(classifier.sample_error(one_class, y[own], SIGMA))
    observed = np.reshape(observed, (REPEATS, 2))
    state = theory.predict(shape, 1, c, **RARE)
    predicted = [state.error(SIGMA, label=label) for label in (1, -1)]
    stderr = observed.std(axis=0, ddof=1) / np.sqrt(REPEATS)
    np.testing.assert_array_less(np.abs(observed.mean(axis=0) - predicted), 4 * stderr)
    assert predicted[0] > 100 * predicted[1]
    assert state.error(SIGMA) == pytest.approx(np.dot([0.2, 0.8], predicted), rel=1e-12)


@pytest.mark.parametrize(
    ("shape", "options"),
    [(CLOUD, {}), (MIXTURE, {}), (sm.Sphere(1, 2), RARE), (CLOUD, RARE | POINT | L1)],
)
def test_the_weights_vanish_at_the_soft_capacity(shape, options):
    soft = theory.capacity(shape, **options).soft
    beyond = theory.predict(shape, 1.2 * soft, 0.1, **options)
    options = dict(options)
    labels = {"positive_fraction": options.pop("positive_fraction", 0.5)}

    def solutions(share):
        size = round(share * soft * 200), 200
        instances = (sm.draw(shape, *size, seed=seed, **labels) for seed in range(3))
        return [sm.solve(*instance, c=0.1, n_threads=1, **options) for instance in instances]

    assert {each.status for each in solutions(0.8)} == {"optimal"}
    for each in solutions(1.2):
        assert each.status == "trivial"
        assert [each.intercept, each.sample_error(), np.mean(each.slacks**2)] == pytest.approx(
            [beyond.intercept, beyond.error(), beyond.mean_square_slack], abs=0.01
        )
