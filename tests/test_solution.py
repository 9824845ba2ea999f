from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softmanifold as sm
from softmanifold.reference import solve
from support import cases

# With w along the first feature, these segments lie across the margin, along it, and beyond it.
SEGMENTS = sm.Manifolds(
    [[1.5, 0], [-1, 0.2], [9, 0]], [[[1, 0]], [[0, 1]], [[1, 0]]], sm.Sphere(0.5, 1)
)
SEGMENT_ENDS = sm.Samples(
    [[1, 0], [2, 0], [-1, -0.3], [-1, 0.7], [8.5, 0], [9.5, 0]], [0, 0, 1, 1, 2, 2]
)
Y = [1, -1, 1]


def solve_case(kind, **options):
    case = cases.make(kind)
    return solve(case.manifolds, case.y, **options)


@pytest.mark.parametrize("manifolds", [SEGMENTS, SEGMENT_ENDS])
def test_a_problem_solved_by_hand(manifolds):
    # w² + 2c(1 − w)² is least at w = 2c / (1 + 2c).
    solution = solve(manifolds, Y, c=2.0)
    assert_allclose(solution.weights, [0.8, 0], atol=1e-14)
    assert_allclose(solution.slacks, [0.2, 0.2, 0])
    assert_allclose(solution.dual_weights, [0.4, 0.4, 0])
    assert_allclose([solution.objective, solution.q, solution.intercept], [0.8, 0.32, 0])
    assert_allclose(solution.anchor_points, [[1, 0], [-1, 0], [8.5, 0]], atol=1e-14)
    assert solution.regimes.tolist() == ["touching", "embedded", "interior"]
    assert repr(solution).startswith("Solution(status='optimal', c=2, objective=0.8, gap=")


def test_anchors_are_in_the_coordinates_of_their_shape():
    assert_allclose(solve(SEGMENTS, Y, c=2.0).anchors, [[-0.5], [-0.2], [-0.5]])


def test_anchors_of_different_dimensions_come_as_a_list():
    manifolds, solution = cases.make("mixed").manifolds, solve_case("mixed")
    assert [len(anchor) for anchor in solution.anchors] == [shape.dim for shape in manifolds.shapes]
    offsets = [anchor @ axes for anchor, axes in zip(solution.anchors, manifolds.axes, strict=True)]
    assert_allclose(manifolds.centers + offsets, solution.anchor_points)


@pytest.mark.parametrize(
    ("kind", "slack"),
    [
        ("points", "manifold"),
        ("samples", "manifold"),
        ("oracle", "manifold"),
        ("spheres", "center"),
    ],
)
def test_anchors_with_no_coordinates_are_points(kind, slack):
    solution = solve_case(kind, slack=slack)
    assert solution.anchors.shape == (len(cases.make(kind).y), len(solution.weights))
    assert_array_equal(solution.anchors, solution.anchor_points)


def test_point_slack_has_an_entry_for_each_sample_in_its_order():
    samples, solution = cases.make("samples").manifolds, solve_case("samples", slack="point")
    assert_allclose(solution.anchors, samples.X)
    assert solution.slacks.shape == solution.regimes.shape == (len(samples.X),)


def test_only_embedded_spheres_have_an_anchor_below_the_surface():
    manifolds, y = sm.draw(sm.Sphere(0.6, 2), 24, 24, seed=0)
    solution = solve(manifolds, y, c=100.0)
    assert set(solution.regimes) == {"interior", "touching", "embedded"}
    depths = 0.6 - np.linalg.norm(solution.anchors, axis=1)
    assert_array_equal(depths > 1e-4, solution.regimes == "embedded")
    assert_array_equal(solution.slacks == 0, solution.regimes == "interior")
    hidden = solve(cases.sphere_oracle(manifolds), y, c=100.0)
    assert_array_equal(hidden.regimes, solution.regimes)


@pytest.mark.parametrize("manifolds", [np.eye(2), sm.Samples(np.eye(2), [0, 1])])
def test_a_single_point_is_never_embedded(manifolds):
    assert solve(manifolds, [1, -1]).regimes.tolist() == ["touching", "touching"]


def test_zero_weights_embed_every_manifold():
    case = cases.make("spheres", "trivial")
    assert set(solve(case.manifolds, case.y).regimes) == {"embedded"}


def test_the_certificate_rebuilds_the_weights_and_the_bound():
    solution = solve_case("ellipsoids", c=3.0)
    beta, r = solution.certificate.dual_weights, solution.certificate.residual
    assert_allclose(r, solution.weights, atol=1e-12)
    bound = 2 * beta.sum() - r @ r - beta @ beta / 3
    assert bound == pytest.approx(solution.objective - solution.gap, rel=1e-13)


def test_one_point_under_both_labels_has_a_certificate_and_no_classifier():
    solution = solve([[1.0, 2.0], [0.0, 1.0], [1.0, 2.0]], [1, 1, -1], np.inf)
    assert (solution.status, solution.converged) == ("not_separable", True)
    assert_allclose(solution.certificate.dual_weights, [0.5, 0, 0.5], atol=1e-15)
    assert np.isnan(solution.q)
    for use in (
        lambda: solution.predict([[1, 2]]),
        solution.sample_error,
        lambda: solution.regimes,
    ):
        with pytest.raises(ValueError, match="there is no classifier"):
            use()


@pytest.mark.parametrize("status", ["max_iter", "precision_limit", "memory_limit", "stalled"])
def test_stopping_early_is_not_convergence(status):
    assert not replace(solve(SEGMENTS, Y), status=status).converged


def test_a_solution_is_frozen():
    with pytest.raises(FrozenInstanceError):
        solve(SEGMENTS, Y).status = "trivial"


def test_prediction_uses_the_intercept():
    solution = solve([[1.0], [3.0]], [-1, 1], np.inf, fit_intercept=True)
    assert_allclose(solution.decision_function([[0], [2.5]]), [-2, 0.5])
    assert solution.predict([[1.9], [2.1]]).tolist() == [-1, 1]


@pytest.mark.parametrize("slack", ["manifold", "center", "point"])
@pytest.mark.parametrize("sigma", [0.0, 0.5])
def test_errors_are_measured_on_the_whole_manifolds_whatever_the_slack(slack, sigma):
    case, solution = cases.make("samples"), solve_case("samples", slack=slack, fit_intercept=True)
    classifier = sm.Classifier(solution.weights, solution.intercept)
    assert solution.sample_error(sigma) == classifier.sample_error(case.manifolds, case.y, sigma)
    assert solution.manifold_error(sigma) == classifier.manifold_error(
        case.manifolds, case.y, sigma
    )
    assert 0 < solution.sample_error(sigma) < solution.manifold_error(sigma)


def test_manifold_error_is_the_share_of_slacks_above_one():
    solution = solve_case("spheres")
    assert solution.manifold_error() == np.mean(solution.slacks > 1) > 0


def test_errors_work_when_an_array_of_labels_would_be_ambiguous():
    solution = solve(sm.Samples(np.eye(2), ["b", "a"]), {"a": 1, "b": -1})
    assert solution.sample_error() == solution.manifold_error() == 0


def test_errors_take_several_noise_levels():
    solution = sm.solve(*sm.draw(sm.Sphere(0.5, 3), 30, 40, seed=0), c=2)
    for error in (solution.sample_error, solution.manifold_error):
        assert isinstance(error(0.5), float)
        assert error([[0, 0.5, 1]]).tolist() == [[error(0), error(0.5), error(1)]]
        assert error(0) < error(1)
        with pytest.raises(ValueError, match=r"sigma must be .* -1"):
            error([1, -1])
