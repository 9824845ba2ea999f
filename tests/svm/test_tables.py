"""Tables as people bring them: tall, wide, or far from the origin."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softmanifold as sm
from support import cases
from support.peers import assert_agree
from support.verify import verify


def table(n_points, n_features, seed=0):
    """Points of norm about 1, labelled by a noisy teacher."""
    generator = np.random.default_rng(seed)
    X = generator.standard_normal((n_points, n_features)) / np.sqrt(n_features)
    fields = X @ generator.standard_normal(n_features)
    return X, np.sign(fields + generator.normal(0, 0.5, n_points))


def correlated(n_points, n_features):
    X, y = table(n_points, n_features)
    return X + 3 * table(n_points, 4, seed=1)[0] @ table(4, n_features, seed=2)[0], y


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize(("penalty", "most"), [("l2", 12), ("l1", 120)])
def test_tall_points_take_few_newton_steps(penalty, most, fit_intercept):
    X, y = table(9000, 30)
    options = {"penalty": penalty, "fit_intercept": fit_intercept}
    for solution in sm.solve(X, y, [1, 100], **options):
        assert (solution.status, solution.method) == ("optimal", "newton")
        assert solution.n_iter <= most
        verify(solution, X, y, **options)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("max_iter", [1, 2, 3, 4])
def test_tall_points_stop_on_time_with_a_true_gap(penalty, max_iter):
    X, y = table(1200, 10)
    with pytest.warns(sm.ConvergenceWarning, match="max_iter"):
        solution = sm.solve(X, y, penalty=penalty, max_iter=max_iter)
    assert solution.n_iter == max_iter
    verify(solution, X, y, penalty=penalty)


@pytest.mark.parametrize("seed", range(4))
def test_the_hinge_with_an_intercept_is_certified_on_binary_features(seed):
    X, y = table(3000, 80, seed)
    X, options = (X > 0.17).astype(float), {"penalty": "l1", "fit_intercept": True}
    solution = sm.solve(X, y, 1000, method="newton", **options)
    assert solution.status == "optimal"
    verify(solution, X, y, **options)


def test_many_slacks_are_never_handed_to_the_cutting_plane():
    X, y = table(20_000, 30)
    with pytest.warns(sm.ConvergenceWarning, match="memory_limit"):
        solution = sm.solve(X, y, memory_limit=60_000)
    assert (solution.method, solution.n_iter) == ("newton", 1)


def wide(kind):
    X, y = correlated(60, 2000)
    if kind == "samples":
        return sm.Samples(X, np.arange(60) % 12), y[:12]
    if kind == "spheres":
        return sm.Manifolds(X[:12], X[12:].reshape(12, 4, -1), sm.Sphere(0.5, 4)), y[:12]
    return X, y


@pytest.mark.parametrize("options", cases.FORMULATIONS, ids=cases.formulation_id)
@pytest.mark.parametrize("kind", ["points", "samples", "spheres"])
def test_wide_data_have_the_optimum_of_their_own_features(kind, options):
    manifolds, y = wide(kind)
    for solution in sm.solve(manifolds, y, [1, 100, np.inf], **options):
        assert solution.status == "optimal"
        verify(solution, manifolds, y, **options)
        direct = sm.solve(manifolds, y, solution.c, method="cutting-plane", **options)
        assert_agree(solution, direct)


@pytest.mark.parametrize("c", [10, np.inf])
def test_wide_data_may_repeat_a_point_or_hold_zeros(c):
    X, y = wide("points")
    X[1], y[1], X[2] = X[0], -y[0], 0
    solution = sm.solve(X, y, c)
    assert solution.status == ("optimal" if c < np.inf else "not_separable")
    verify(solution, X, y)


def test_features_that_the_gram_matrix_loses_still_count():
    X, y = wide("points")
    X[:, 0] *= 1e10
    solution = sm.solve(X, y)
    verify(solution, X, y)
    assert solution.objective == pytest.approx(sm.solve(X, y, method="cutting-plane").objective)
    assert solution.objective < sm.solve(X[:, 1:], y).objective


SHIFTS = {
    "offset": lambda X: X + 1e5,
    "timestamp": lambda X: np.column_stack([X, 1.7e9 + np.arange(len(X))]),
    "constant": lambda X: np.column_stack([X, np.full(len(X), 1e8 / 3)]),
    "float32": lambda X: (X + 100).astype(np.float32),
}


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("shift", SHIFTS)
def test_an_offset_changes_only_the_intercept(shift, penalty):
    X, y = table(20_000, 20)
    raw = SHIFTS[shift](X)
    mean = raw[0] + (raw - raw[0]).mean(axis=0, dtype=float)
    far, near = (sm.solve(Z, y, penalty=penalty, fit_intercept=True) for Z in (raw, raw - mean))
    assert far.status == near.status == "optimal"
    assert far.n_iter <= 1.5 * near.n_iter
    assert far.objective == pytest.approx(near.objective, rel=1e-10)
    assert_allclose(far.decision_function(raw), near.decision_function(raw - mean), atol=1e-3)


@pytest.mark.filterwarnings("ignore::softmanifold.ConvergenceWarning")
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("offset", [1e5, 1e9, 1e13])
def test_the_gap_is_that_of_the_rounded_intercept(offset, penalty):
    X, y = table(40, 5)
    X += offset
    solution = sm.solve(X, y, penalty=penalty, fit_intercept=True)
    exact = np.vectorize(Fraction)
    w, b = exact(solution.weights), Fraction(solution.intercept)
    slacks = np.maximum(1 - exact(y) * (exact(X) @ w + b), 0)
    objective = float(w @ w + 10 * np.sum(slacks ** (2 if penalty == "l2" else 1)))
    # Subtracting the offset is exact here.
    optimum = sm.solve(X - offset, y, penalty=penalty, fit_intercept=True, tol=1e-12).objective
    assert solution.objective == pytest.approx(objective, rel=1e-13)
    assert objective - optimum <= solution.gap + 1e-13 * optimum
    assert solution.converged or offset > 1e5


@pytest.mark.parametrize("kind", ["samples", "spheres"])
def test_only_points_move_with_an_offset_and_axes_do_not(kind):
    X, y = table(600, 50)

    def solve(offset):
        if kind == "samples":
            manifolds = sm.Samples(X + offset, np.arange(600) % 30)
        else:
            manifolds = sm.Manifolds(
                X[:30] + offset, X[30:].reshape(30, 19, -1), sm.Sphere(0.1, 19)
            )
        solution = sm.solve(manifolds, y[:30], fit_intercept=True)
        verify(solution, manifolds, y[:30], fit_intercept=True)
        return solution

    far, near = solve(1000), solve(0)
    assert far.objective == pytest.approx(near.objective, rel=1e-8)


def test_a_nan_in_a_plain_array_is_named_and_the_array_left_alone():
    X, y = table(50, 4)
    X[7, 2] = np.nan
    before = X.copy()
    with pytest.raises(ValueError, match="holds nan at point 7, feature 2"):
        sm.solve(X, y, fit_intercept=True)
    assert_array_equal(X, before)


@pytest.mark.filterwarnings("ignore::softmanifold.ConvergenceWarning")
@pytest.mark.parametrize("solve", [sm.solve, sm.reference.solve])
@pytest.mark.parametrize("max_iter", [3, 10, 30, 60, 1000])
def test_the_gap_of_l1_least_slack_never_exceeds_the_objective(solve, max_iter):
    for seed in range(5):
        X, y = table(40, 3, seed)[0] * [1e-6, 1, 1e6], [1, -1] * 20
        solution = solve(
            X, y, np.inf, penalty="l1", on_inseparable="least_slack", max_iter=max_iter
        )
        assert solution.gap <= solution.objective == pytest.approx(solution.slacks.sum())


def test_tall_points_whose_newton_system_does_not_fit_are_still_solved():
    X, y = table(6000, 70)
    solution = sm.solve(X, y, memory_limit=1e5)
    assert (solution.status, solution.method) == ("optimal", "message-passing")


def test_wide_points_with_few_anchors_need_no_gram_matrix():
    X, y = table(600, 1300)
    X[:, 0] += 10 * y
    solution = sm.solve(X, y, np.inf)
    assert 0 < np.count_nonzero(solution.dual_weights) < 75
    assert_array_equal(solution.weights, sm.solve(X, y, np.inf, method="cutting-plane").weights)
