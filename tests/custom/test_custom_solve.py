"""A user's shape in the solver: against the built-in shape that it equals, and on its own."""

import pickle
import time

import cloudpickle
import numpy as np
import pytest

import softmanifold as sm
from support import cases
from support.custom import TWINS, Counted, box, corners, ellipsoid
from support.peers import assert_agree
from support.verify import verify

formulations = pytest.mark.parametrize("options", cases.FORMULATIONS, ids=cases.formulation_id)
twins = pytest.mark.parametrize(("shape", "twin"), TWINS.values(), ids=TWINS)


def check(shape, twin, P, N, c, method="auto", **options):
    manifolds, y = sm.draw(shape, P, N, seed=2)
    explicit, _ = sm.draw(twin, P, N, seed=2)
    solution = sm.solve(manifolds, y, c, method=method, **options)
    verify(solution, explicit, y, **options)
    peer = sm.solve(explicit, y, c, **options)
    assert solution.status == peer.status
    if solution.status == "optimal":
        assert_agree(solution, peer)
    return solution


@formulations
@twins
def test_every_method_finds_the_optimum_of_its_twin(shape, twin, options):
    for method in ["cutting-plane", "newton", "gradient"]:
        assert check(shape, twin, 15, 12, 3.0, method, **options).status == "optimal"
    solution = check(shape, twin, 60, 120, 3.0, **options)
    assert (solution.status, solution.method) == ("optimal", "message-passing")


@twins
def test_the_limits_are_those_of_its_twin(shape, twin):
    assert check(shape, twin, 9, 12, np.inf).status == "optimal"
    assert check(shape, twin, 9, 2000, 1.0).status == "optimal"
    assert check(shape, twin, 31, 12, np.inf).status == "not_separable"
    assert check(shape, twin, 31, 12, np.inf, on_inseparable="least_slack").status == "optimal"
    assert check(shape, twin, 120, 2, 1.0).status == "trivial"
    assert check(shape, twin, 31, 12, 1.0, slack="center").status == "optimal"


def test_it_mixes_with_other_shapes_in_any_order():
    customs, built_in = (list(each) for each in zip(*TWINS.values(), strict=True))
    extra = [sm.Point(), sm.Sphere(0.2, 2)]
    order = np.random.default_rng(0).integers(5, size=60)
    generator, y = np.random.default_rng(1), np.resize([1.0, -1.0], 60)
    centers = generator.normal(size=(60, 80)) / 9
    axes = [generator.normal(size=((customs + extra)[i].dim, 80)) / 9 for i in order]
    mine, explicit = (
        sm.Manifolds(centers, axes, [(shapes + extra)[i] for i in order])
        for shapes in (customs, built_in)
    )
    for solution in sm.solve(mine, y, [1.0, 10.0]):
        assert solution.status == "optimal"
        verify(solution, explicit, y)


def test_a_small_box_has_the_errors_of_its_corners():
    mine, cloud = (sm.solve(*sm.draw(make(0.2, 5), 40, 50, seed=0), 1.0) for make in (box, corners))
    assert cloud.sample_error() > 0.01
    assert mine.sample_error(0.3) == pytest.approx(cloud.sample_error(0.3), rel=1e-3)
    assert mine.manifold_error() == cloud.manifold_error()
    np.testing.assert_array_equal(mine.regimes, cloud.regimes)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_box_in_50_dimensions_is_solved_in_batches(lazy):
    function = Counted(0.04)
    manifolds, y = sm.draw(sm.CustomShape(function, 50), 50, 400, seed=0, lazy=lazy)
    function.sizes.clear()
    solution = sm.solve(manifolds, y, 10.0)
    assert (solution.status, solution.method) == ("optimal", "message-passing")
    assert np.mean(function.sizes) > 15

    # The primal has the 1-norm in closed form, and anchors in the box give a lower bound.
    dense, w, beta = (
        manifolds.to_dense() if lazy else manifolds,
        solution.weights,
        solution.dual_weights,
    )
    slacks = np.maximum(0, 1 - y * (dense.centers @ w) + 0.04 * np.abs(dense.axes @ w).sum(axis=1))
    assert np.abs(solution.anchors).max() <= 0.04 * (1 + 1e-12)
    pull = (beta * y) @ (dense.centers + np.einsum("pd,pdn->pn", solution.anchors, dense.axes))
    dual = 2 * beta.sum() - pull @ pull - beta @ beta / 10
    assert w @ w + 10 * slacks @ slacks - dual < 1e-8 * (w @ w)


def test_a_curved_shape_takes_as_few_sweeps_as_its_twin():
    mine, twin = (
        sm.solve(*sm.draw(shape, 200, 500, seed=0, lazy=True))
        for shape in (ellipsoid([0.3] * 10), sm.Sphere(0.3, 10))
    )
    assert (mine.status, mine.method) == ("optimal", "message-passing")
    assert mine.n_iter < 1.5 * twin.n_iter


def test_threads_take_turns_and_change_nothing():
    inside = []

    def worst_point(U):
        inside.append(U)
        time.sleep(1e-5)
        assert inside.pop() is U
        return -0.1 * np.sign(U)

    drawn = sm.draw(sm.CustomShape(worst_point, 3), 600, 600, seed=0)
    one, three = (sm.solve(*drawn, 1.0, n_threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.weights, three.weights)


def interrupt(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("failure", "error", "message"),
    [
        (lambda S: S[:, 1:], ValueError, r"'mine'.*each row of U, shape \(\d+, 3\), got.*2\)"),
        (lambda S: S[0], ValueError, r"each row of U.*got shape \(3,\)"),
        (lambda S: S * [1, np.nan, 1], ValueError, "finite points, got nan in coordinate 1 for u"),
        (lambda S: S + np.inf, ValueError, "finite points, got inf"),
        (lambda S: None, ValueError, "result of worst_point.*real numbers, got NoneType"),
        (lambda S: 1 / 0, ZeroDivisionError, r"raised by worst_point\(U\) of CustomShape"),
        (interrupt, KeyboardInterrupt, None),
    ],
)
def test_a_faulty_answer_is_named_whenever_it_comes(failure, error, message):
    function = Counted(0.1, failure)
    shape = sm.CustomShape(function, 3, "mine")
    drawn = sm.draw(shape, 600, 600, seed=0)
    for use in (
        lambda: sm.solve(*drawn, n_threads=3),
        lambda: sm.theory.predict(shape, 0.5, 1.0, n_threads=3),
    ):
        function.limit = len(function.sizes) + 60
        with pytest.raises(error, match=message):
            use()
    with pytest.raises(error, match=message):
        sm.CustomShape(function, 3, "mine")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sm.CustomShape(np.sign, 3), "must return the point s that minimises u @ s"),
        (lambda: sm.CustomShape(np.ones((2, 3)), 3), "worst_point must be callable"),
        (lambda: sm.CustomShape(np.negative, 0), "dim must be an integer of at least 1"),
        (lambda: sm.CustomShape(np.negative, 2.5), "dim must be an integer"),
        (lambda: sm.CustomShape(np.negative, 10**9), "dim=1000000000 would need"),
        (lambda: sm.CustomShape(np.negative, 3, 7), "name must be"),
        (lambda: sm.CustomShape(np.negative, 3, "two\nlines"), "name must be printable"),
        (lambda: sm.CustomShape(lambda U: -U / np.linalg.norm(U), 3), "same row of U.*axis=1"),
        (lambda: sm.solve(*sm.draw(box(1, 2), 3, 4), slack="point"), "'box'.*no list of them"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_lambda_whose_variable_has_moved_on_is_refused():
    small, large = [sm.CustomShape(lambda U: -r * np.sign(U), 3) for r in (0.1, 0.2)]  # noqa: B023
    assert sm.solve(*sm.draw(large, 5, 9, seed=0)).status == "optimal"
    with pytest.raises(ValueError, match="no longer gives the points"):
        sm.solve(*sm.draw(small, 5, 9, seed=0))


def test_the_function_may_work_in_place_and_in_float32():
    def worst_point(U):
        U *= -0.3
        return U.astype(np.float32)

    ball = pickle.loads(cloudpickle.dumps(sm.CustomShape(worst_point, 4)))
    mine, twin = (sm.solve(*sm.draw(it, 60, 120, seed=0)) for it in (ball, sm.Sphere(0.3, 4)))
    assert mine.q == pytest.approx(twin.q, rel=1e-3)
