"""A user's shape in the theory: against its twin, a box's closed forms, and simulation."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

import softmanifold as sm
from support.custom import TWINS, Counted, box, corners, ellipsoid

ROUGH = {"rtol": 0.05, "n_threads": 1}
L1, SPARSE = {"penalty": "l1"}, {"fit_intercept": True, "positive_fraction": 0.2}


def assert_within_errors(first, second, name, *arguments):
    def read(state, name):
        value = getattr(state, name)
        return value(*arguments) if arguments else value

    spread = np.hypot(*(read(state, f"{name}_stderr") for state in (first, second)))
    assert abs(read(first, name) - read(second, name)) <= 4 * spread + 1e-12, name
    assert spread < 0.05 * abs(read(second, name)), name


@pytest.mark.parametrize(
    ("kind", "options"),
    [("box", {}), ("box", SPARSE), ("ellipsoid", L1), ("hull", {}), ("hull", L1 | SPARSE)],
)
def test_it_has_the_state_of_its_twin(kind, options):
    mine, theirs = (sm.theory.predict(it, 0.8, 3.0, **options, **ROUGH) for it in TWINS[kind])
    for name in ("q", "k", "mean_slack", "manifold_error", "radius", "dimension"):
        assert_within_errors(mine, theirs, name)
    # Only the box has the same samples as its twin.
    if kind == "box":
        assert_within_errors(mine, theirs, "error", 0.3)


def test_a_ball_has_the_state_of_the_quadrature():
    mine = sm.theory.predict(ellipsoid([0.5] * 3), 0.6, 10.0, **ROUGH)
    exact = sm.theory.predict(sm.Sphere(0.5, 3), 0.6, 10.0)
    assert_within_errors(mine, exact, "q")
    assert_within_errors(mine, exact, "error", 0.2)
    assert_within_errors(mine.regimes, exact.regimes, "touching")


@pytest.mark.parametrize("ck", [0.5, np.inf])
def test_a_box_has_the_anchors_of_its_corners(ck):
    mine, theirs = (sm.theory.anchors(make(0.6, 3), 1.0, ck) for make in (box, corners))
    assert set(theirs.regimes) == {"interior", "touching", "embedded"}
    np.testing.assert_array_equal(mine.regimes, theirs.regimes)
    np.testing.assert_allclose(mine.points, theirs.points, atol=1e-10)
    twin, touching = sm.reference.anchors(box(0.6, 3), 1.0, ck), mine.regimes == "touching"
    np.testing.assert_allclose(twin.points[touching], mine.points[touching], atol=1e-10)


def test_under_centre_slack_a_box_is_its_corners():
    mine, theirs = (sm.theory.predict(it(0.2, 4), 1.0, 3.0, "center") for it in (box, corners))
    assert mine.error(0.1) == pytest.approx(theirs.error(0.1), rel=1e-12)


def test_a_box_in_50_dimensions_has_the_soft_capacity_of_its_closed_form():
    # At the dual weight x each axis is soft-thresholded at x times the half-width.
    def gain(x):
        a = 0.03 * x
        left = 2 * ((1 + a * a) * stats.norm.sf(a) - a * stats.norm.pdf(a))
        return 50 * (1 - left) - x * x

    exact = -1 / optimize.minimize_scalar(lambda x: -gain(x), (0, 1)).fun
    function = Counted(0.03)
    found = sm.theory.capacity(sm.CustomShape(function, 50), **ROUGH)
    assert abs(found.soft - exact) < 4 * found.soft_stderr < 0.02 * exact
    assert np.mean(function.sizes) > 100


def test_a_box_in_50_dimensions_matches_simulation():
    shape = box(0.03, 50)
    state = sm.theory.predict(shape, 0.2, 1.0, **ROUGH)
    solutions = [sm.solve(*sm.draw(shape, 60, 300, seed, lazy=True), 1.0) for seed in range(12)]
    for values, value, stderr in [
        ([it.q for it in solutions], state.q, state.q_stderr),
        ([it.sample_error(2.0) for it in solutions], state.error(2.0), state.error_stderr(2.0)),
    ]:
        assert abs(np.mean(values) - value) < 3 * np.hypot(stats.sem(values), stderr)
        assert stats.sem(values) < 0.05 * value


def test_draws_too_rare_to_add_to_an_error_are_not_iterated():
    function = Counted(0.1)
    shape = sm.CustomShape(function, 12)
    state = sm.theory.predict(shape, 0.2, 300.0, **ROUGH)
    function.sizes.clear()
    assert state.error(0.5) > 1e-4
    # With the draws that lie deep in the box it would be over 100 directions a draw.
    assert sum(function.sizes) < 45 * state.n_draws


def test_it_is_a_member_of_a_mixture():
    mine, theirs = (
        sm.theory.predict(sm.Mixture([it(0.2, 3), sm.Point()], norms=[2, 1]), 0.8, 3.0, **ROUGH)
        for it in (box, corners)
    )
    assert_within_errors(mine, theirs, "q")


def test_threads_change_nothing():
    one, three = (sm.theory.predict(box(0.2, 3), 0.8, 3.0, rtol=0.05, n_threads=n) for n in (1, 3))
    assert one.q == three.q


def test_a_single_point_is_solved_exactly():
    state = sm.theory.predict(sm.CustomShape(np.zeros_like, 3), 1.0, 3.0)
    assert state.q == sm.theory.predict(sm.Point(), 1.0, 3.0).q


def test_what_has_no_theory_is_refused_by_name():
    with pytest.raises(ValueError, match=r"slack='point' has no theory for CustomShape\('box'"):
        sm.theory.predict(box(0.1, 3), 0.5, 1.0, "point")
    with pytest.raises(ValueError, match=r"points of CustomShape\('box'.*must not exceed 1e6"):
        sm.theory.predict(box(1e7, 3), 0.5, 1.0)


def test_answers_that_never_settle_are_reported():
    calls = itertools.count()

    def swelling(U):
        return -0.3 * U * (1 + 1e-3 * next(calls) * (len(U) < 10))

    with pytest.raises(ValueError, match=r"ran out of turns on \d draws, with a relative gap"):
        sm.theory.anchors(sm.CustomShape(swelling, 6), 1.0, 1.0, n_draws=4)
