"""The L1 penalty, point slack and the intercept, against independent quadratures and identities."""

import numpy as np
import pytest
from scipy import optimize, stats

import softmanifold as sm
from softmanifold import theory
from softmanifold._base._native import core

SPHERE = sm.Sphere(0.5, 5)
CLOUD = sm.Cloud(np.random.default_rng(0).standard_normal((10, 4)) / 2)
L1, RARE = {"penalty": "l1"}, {"fit_intercept": True, "positive_fraction": 0.15}


def on_a_grid(sphere, state, label, penalty):
    """Minimise over the dual weight by bisection, on a plain grid in t₀ and t."""
    t0, t = np.meshgrid(np.arange(-7, 7, 0.04), np.arange(0.01, 7, 0.02))
    mass = stats.norm.pdf(t0) * stats.chi.pdf(t, sphere.dim)
    root, radius = np.sqrt(state.q), sphere.radius
    low, high = np.zeros_like(t), np.full_like(t, 50.0)
    for _ in range(36):
        dual = (low + high) / 2
        v = np.maximum(t - dual * radius, 0)
        center = root * (t0 + dual) + label * state.intercept
        slack = np.maximum(1 - center + root * radius * v, 0)
        too_small = root * dual < state.ck * (slack if penalty == "l2" else (slack > 0) / 2)
        low, high = np.where(too_small, dual, low), np.where(too_small, high, dual)
    # In five dimensions a sample's height z has the density 3(1 − z²)/4.
    z, weights = np.polynomial.legendre.leggauss(8)
    errors = stats.norm.sf((center / root)[..., None] + radius * v[..., None] * z, scale=0.5)
    terms = {
        "displacement": dual**2 + (v - t) ** 2,
        "response": -(t0 * dual + t * (v - t)),
        "balance": label * dual,
        "mean_slack": slack,
        "mean_square_slack": slack**2,
        "error": errors @ (0.75 * (1 - z**2) * weights),
        "embedded": v == 0,
        "center_field": center <= 0.9,
        "axis_field": root * v <= 0.3,
        "slack": slack <= 0.4,
    }
    return {name: np.sum(mass * term) / mass.sum() for name, term in terms.items()}


@pytest.mark.parametrize("options", [L1, RARE, L1 | RARE])
def test_spheres_satisfy_the_equations_on_an_independent_grid(options):
    alpha, share = 0.6, options.get("positive_fraction", 0.5)
    state = theory.predict(SPHERE, alpha, 8, **options)
    plus, minus = (on_a_grid(SPHERE, state, y, options.get("penalty", "l2")) for y in (1, -1))
    mean = {name: share * plus[name] + (1 - share) * minus[name] for name in plus}
    assert [alpha * mean["displacement"], 1 - alpha * mean["response"], mean["balance"]] == (
        pytest.approx([1, state.k, 0], abs=1e-4)
    )
    errors = [state.error(0.5, label=label) for label in (1, -1)]
    assert [mean["mean_slack"], mean["mean_square_slack"], plus["error"], minus["error"]] == (
        pytest.approx([state.mean_slack, state.mean_square_slack, *errors], rel=1e-3)
    )
    assert mean["embedded"] == pytest.approx(state.regimes.embedded, abs=2e-3)
    for variable, x in [("center_field", 0.9), ("axis_field", 0.3), ("slack", 0.4)]:
        assert 0.02 < state.cdf(variable, x) < 0.98
        assert mean[variable] == pytest.approx(state.cdf(variable, x), abs=4e-3)
        slope = np.diff(state.cdf(variable, [x - 1e-4, x + 1e-4]))[0] / 2e-4
        assert state.pdf(variable, x) == pytest.approx(slope, rel=1e-4)


def inverse_capacity_of_points(margin):
    return (1 + margin**2) * stats.norm.cdf(margin) + margin * stats.norm.pdf(margin)


@pytest.mark.parametrize("margin", [-3, -0.5, 0, 1])
@pytest.mark.parametrize("share", [0.5, 0.02, 0.9, 1e-6])
def test_the_hard_capacity_of_points_is_gardners(margin, share):
    def inverse(b):
        terms = inverse_capacity_of_points(margin + np.array([b, -b]))
        return np.log(np.dot([share, 1 - share], terms))

    expected = np.exp(-optimize.minimize_scalar(inverse, bounds=(-6, 6)).fun)
    found = theory.capacity(sm.Point(), margin, fit_intercept=True, positive_fraction=share)
    assert found.hard == pytest.approx(expected, rel=1e-6)


def test_rare_labels_raise_the_capacity_only_with_an_intercept():
    plain = theory.capacity(SPHERE)
    assert theory.capacity(SPHERE, positive_fraction=0.02) == plain
    assert theory.capacity(SPHERE, fit_intercept=True) == plain
    sparse = theory.capacity(SPHERE, fit_intercept=True, positive_fraction=0.02)
    assert sparse.hard / plain.hard == pytest.approx(7.08, abs=0.01)
    assert theory.capacity(SPHERE, **L1).soft == pytest.approx(plain.soft, rel=1e-12)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_swapping_the_labels_turns_the_intercept(penalty):
    alpha = [0.5, 50]
    rare, common = (
        theory.predict(SPHERE, alpha, 3, penalty=penalty, fit_intercept=True, positive_fraction=f)
        for f in (0.25, 0.75)
    )
    assert rare.intercept == pytest.approx(-common.intercept)
    assert rare.error(0.3, label=1) == pytest.approx(common.error(0.3, label=-1))
    assert rare.intercept[1] == {"l2": -0.5, "l1": -1}[penalty]
    assert [rare.error(1, label=label)[1] for label in (1, -1, None)] == [1, 0, 0.25]


@pytest.mark.parametrize("options", [L1, RARE, L1 | RARE])
def test_sampling_finds_what_quadrature_does(options):
    shapes = [sm.Ellipsoid([0.7] * 3), sm.Sphere(0.7, 3)]
    found, exact = (theory.capacity(shape, -0.4, rtol=0.02, **options) for shape in shapes)
    alpha, c = exact.soft * np.array([0.1, 0.6, 0.9]), [np.inf, 2, np.inf]
    state, sphere = (theory.predict(shape, alpha, c, rtol=0.02, **options) for shape in shapes)
    checks = [(found, exact, name) for name in ("soft", "hard", "x")]
    checks += [(state, sphere, name) for name in ("q", "intercept", "mean_slack", "manifold_error")]
    for sampled, quadrature, name in checks:
        miss = np.abs(getattr(sampled, name) - getattr(quadrature, name))
        np.testing.assert_array_less(miss, 5 * getattr(sampled, f"{name}_stderr") + 1e-9, name)
    # An error within one draw of 1 cannot be told from it.
    for sigma in (0, 0.5):
        miss = np.abs(state.error(sigma, label=1) - sphere.error(sigma, label=1))
        np.testing.assert_array_less(
            miss, 5 * state.error_stderr(sigma, label=1) + 1 / state.n_draws
        )


@pytest.mark.parametrize("options", [{}, L1, L1 | RARE])
def test_copies_of_a_point_multiply_its_c(options):
    copies = sm.Cloud([[0.75]] * 4)
    state = theory.predict(copies, 1.5, 0.5, "point", **options)
    point = theory.predict(sm.Mixture([sm.Point()], norms=[1.25]), 1.5, 2, **options)
    for name in ("q", "intercept", "mean_slack"):
        miss = getattr(state, name) - getattr(point, name)
        assert abs(miss) <= 5 * getattr(state, f"{name}_stderr") < 0.02


def test_point_slack_has_the_hard_margin_of_the_hull_and_no_transition():
    limits, hull = (theory.capacity(CLOUD, slack=slack) for slack in ("point", "manifold"))
    assert limits.soft == np.inf
    assert limits.hard == pytest.approx(hull.hard, rel=0.005)
    state = theory.predict(CLOUD, [[0.2], [2 * hull.soft]], [1e12, np.inf], "point", rtol=0.02)
    assert state.q[0] == pytest.approx(theory.predict(CLOUD, 0.2, np.inf).q, rel=0.02)
    assert state.q[1, 0] == pytest.approx(state.q[1, 1], rel=0.02)
    assert state.q.min() > 0.05


@pytest.mark.parametrize(("ck", "cap"), [(0.3, np.inf), (1e9, np.inf), (np.inf, 0.4)])
def test_the_projection_under_point_slack_is_bounded_least_squares(ck, cap):
    vertices = np.column_stack([np.ones(10), CLOUD.points])
    draws, margin = np.random.default_rng(1).standard_normal((30, 5)), 0.8
    drive = margin / (1 + 1 / ck)
    steps = core.anchors(core.loose_cloud(CLOUD.points), draws, drive, ck, cap, False, 1).steps
    matrix = np.vstack([vertices.T, np.eye(10) / np.sqrt(ck)])
    for draw, step in zip(draws, steps, strict=True):
        target = np.concatenate([[margin - draw[0]], -draw[1:], np.zeros(10)])
        weights = optimize.lsq_linear(matrix, target, (0, cap), "bvls", tol=1e-14).x
        np.testing.assert_allclose(step, weights @ vertices, atol=1e-8)
