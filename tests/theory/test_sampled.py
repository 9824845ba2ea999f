"""Ellipsoids, clouds and mixtures. Most tests disguise a sphere, whose answers are exact."""

import numpy as np
import pytest

import softmanifold as sm
from softmanifold import theory

CLOUD = sm.Cloud(np.random.default_rng(0).standard_normal((10, 4)) / 2)
DISGUISES = {
    "ellipsoid": (sm.Ellipsoid([0.7] * 3), sm.Sphere(0.7, 3)),
    "segment": (sm.Cloud([[0.6, 0.8], [-0.6, -0.8]]), sm.Sphere(1, 1)),
    "mixture": (
        sm.Mixture([sm.Ellipsoid([0.5] * 2), sm.Point()], [3, 1], [2, 0.5]),
        sm.Mixture([sm.Sphere(0.5, 2), sm.Point()], [3, 1], [2, 0.5]),
    ),
}


def assert_within_stderr(value, stderr, exact, rtol):
    np.testing.assert_array_less(np.abs(value - exact), 5 * stderr + 1e-9 * np.abs(exact) + 1e-300)
    np.testing.assert_allclose(value, exact, rtol=rtol)


@pytest.mark.parametrize("name", DISGUISES)
def test_sampling_finds_what_quadrature_does(name):
    shape, sphere = DISGUISES[name]
    found, exact = theory.capacity(shape, margin=0.3), theory.capacity(sphere, margin=0.3)
    for field in ("soft", "hard", "x"):
        stderr = getattr(found, f"{field}_stderr")
        assert_within_stderr(getattr(found, field), stderr, getattr(exact, field), 5e-3)

    alpha, c = exact.soft * np.array([0.05, 0.15, 0.7, 0.7, 1.1]), [1, np.inf, 0.1, np.inf, 1]
    state, exact = theory.predict(shape, alpha, c), theory.predict(sphere, alpha, c)
    assert state.converged.all()
    assert state.n_draws.min() >= 1024
    for field, rtol in [("q", 5e-3), ("k", 2e-2), ("mean_slack", 1e-2), ("manifold_error", 0.1)]:
        stderr = getattr(state, f"{field}_stderr")
        assert_within_stderr(getattr(state, field), stderr, getattr(exact, field), rtol)
    assert_within_stderr(state.error(0.5), state.error_stderr(0.5), exact.error(0.5), 0.05)
    np.testing.assert_allclose(state.cdf("slack", 0.4), exact.cdf("slack", 0.4), atol=0.02)
    np.testing.assert_allclose(state.regimes.embedded, exact.regimes.embedded, atol=0.03)


def test_errors_far_rarer_than_one_draw_keep_their_relative_accuracy():
    sigma = np.array([0, 0.05, 0.3, 1])
    state, exact = (theory.predict(shape, 0.02, 0.5) for shape in DISGUISES["ellipsoid"])
    assert exact.error(sigma).max() < 1e-6
    assert_within_stderr(state.error(sigma), state.error_stderr(sigma), exact.error(sigma), 0.2)


def test_errors_on_the_rarest_samples_of_a_wide_ellipsoid():
    shapes = sm.Ellipsoid([0.3] * 60), sm.Sphere(0.3, 60)
    state, exact = (theory.predict(shape, 0.07, 1) for shape in shapes)
    sigma = np.array([0, 0.3])
    assert exact.error(sigma).max() < 1e-4 < exact.manifold_error
    assert_within_stderr(state.error(sigma), state.error_stderr(sigma), exact.error(sigma), 0.2)


def test_standard_errors_match_the_scatter_between_seeds():
    states = [theory.predict(CLOUD, 0.4, 3, seed=seed, rtol=1, n_threads=1) for seed in range(24)]
    for field in ("q", "k", "manifold_error", "radius"):
        scatter = np.std([getattr(state, field) for state in states], ddof=1)
        reported = np.mean([getattr(state, f"{field}_stderr") for state in states])
        assert 0.6 < scatter / reported < 1.6


def test_the_solution_satisfies_the_exact_equations_on_other_draws():
    state = theory.predict(CLOUD, 0.4, 3)
    found = sm.reference.anchors(CLOUD, state.q, state.ck, n_draws=20_000)
    shift, dual = found.v - found.t, found.dual_weights
    terms = [(shift**2).sum(axis=1) + dual**2, -(found.t * shift).sum(axis=1) - found.t0 * dual]
    for term, expected in zip(0.4 * np.array(terms), [1, 1 - state.k], strict=True):
        assert abs(term.mean() - expected) < 4 * term.std() / np.sqrt(len(term)) < 0.04


def test_a_mixture_is_not_the_harmonic_mean_of_its_members():
    members = [sm.Sphere(0.1, 2), sm.Sphere(1, 5)]
    alone = [theory.capacity(member) for member in members]
    mixed = theory.capacity(sm.Mixture(members))
    assert mixed.hard == pytest.approx(2 / sum(1 / each.hard for each in alone), rel=1e-12)
    assert mixed.soft > 1.1 * 2 / sum(1 / each.soft for each in alone)


def test_only_the_convex_hull_matters():
    rotation = np.linalg.qr(np.random.default_rng(1).standard_normal((7, 7)))[0][:4]
    padded = np.vstack([CLOUD.points, CLOUD.points[:3], CLOUD.points.mean(axis=0)]) @ rotation
    first, second = (theory.predict(shape, 0.3, 2) for shape in (CLOUD, sm.Cloud(padded)))
    assert abs(first.q - second.q) < 4 * np.hypot(first.q_stderr, second.q_stderr)


@pytest.mark.parametrize(
    "shape", [sm.Cloud([[0.0, 0.0]] * 2), sm.Ellipsoid([0.0]), sm.Sphere(0, 3)]
)
def test_a_shape_of_no_size_is_a_point(shape):
    assert theory.predict(shape, 3, 2).q == pytest.approx(theory.predict(sm.Point(), 3, 2).q)
    assert theory.capacity(shape).soft == np.inf


@pytest.mark.parametrize("method", ["effective-sphere", "fixed-sphere"])
def test_the_papers_loops_end_at_the_sphere_of_their_own_anchors(method):
    limit = theory.capacity(CLOUD, method=method, rtol=0.02)
    assert limit.soft == pytest.approx(
        theory.capacity(sm.Sphere(limit.radius, limit.dimension)).soft
    )
    state = theory.predict(CLOUD, 0.2, 2, method=method, rtol=0.02)
    sphere = theory.predict(sm.Sphere(state.radius, state.dimension), 0.2, 2)
    assert [state.q, state.error(0.5)] == pytest.approx([sphere.q, sphere.error(0.5)], rel=1e-7)

    fixed = method == "fixed-sphere"
    q, ck = ((1e-8 / limit.x) ** 2, 1e-8) if fixed else (state.q, state.ck)
    found = theory.anchors(CLOUD, q, ck, n_draws=50_000)
    assert [state.radius, state.dimension] == pytest.approx(
        [found.radius, found.dimension], rel=0.02
    )
    assert state.q == pytest.approx(theory.predict(CLOUD, 0.2, 2).q, rel=0.15)
    assert state.q_stderr > 0


def test_the_optimal_c_of_a_sampled_shape():
    shape, sphere = DISGUISES["segment"]
    best = theory.optimal_c(shape, 0.3, 0.7, rtol=0.05)
    assert best == pytest.approx(theory.optimal_c(sphere, 0.3, 0.7), rel=0.1)


def test_jitter_on_a_plateau_is_not_an_optimal_c():
    cloud = sm.Cloud.power_law(10, radius=2, dim=5, exponent=0.5)
    errors = theory.predict(cloud, 0.741, [0.1, 10, np.inf], rtol=0.05).error()
    assert errors[0] > errors[1] > errors[2]
    assert theory.optimal_c(cloud, 0.741, sigma=0, rtol=0.02) == np.inf


def test_the_seed_decides_the_result_and_the_threads_do_not():
    first, again, other = (
        theory.predict(CLOUD, 0.3, 2, seed=seed, n_threads=n_threads)
        for seed, n_threads in [(0, 1), (0, 3), (1, 1)]
    )
    assert first.q == again.q != other.q
    assert first.error(0.2) == again.error(0.2)


def test_an_accuracy_out_of_reach_is_reported():
    with pytest.warns(sm.ConvergenceWarning, match=r"q = .* ± .*max_draws"):
        assert not theory.predict(CLOUD, 0.3, 2, rtol=1e-6, max_draws=2048).converged
    with pytest.warns(sm.ConvergenceWarning, match=r"soft = .* ± "):
        assert not theory.capacity(CLOUD, rtol=1e-6, max_draws=2048).converged


@pytest.mark.parametrize(("c", "sigma"), [(100, 0), (100, 0.5), (1000, 0.1)])
def test_errors_at_large_c_agree_with_quadrature_however_small(c, sigma):
    sampled = theory.predict(sm.Ellipsoid([0.7] * 3), 0.3, c, rtol=0.02)
    exact = theory.predict(sm.Sphere(0.7, 3), 0.3, c).error(sigma)
    assert 0 < abs(sampled.error(sigma) - exact) < 4 * sampled.error_stderr(sigma)


def test_a_capacity_that_did_not_converge_says_so_with_a_plain_bool():
    with pytest.warns(sm.ConvergenceWarning, match="capacity did not converge"):
        found = theory.capacity(sm.Ellipsoid([0.7, 0.3]), rtol=1e-6, max_draws=1024)
    assert found.converged is False
