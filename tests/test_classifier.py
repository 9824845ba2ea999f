import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import betainc, ndtr

import softmanifold as sm
from support import cases
from support.geometry import convex_sets

# Monte Carlo estimates must agree within this many standard errors.
STANDARD_ERRORS = 4
N_DRAWS = 4000
RANDOM = sm.Classifier(np.random.default_rng(0).standard_normal(12), 0.2)


def ball(distance, dim):
    """A unit ball whose centre has field `distance` under the returned classifier."""
    weights = np.eye(1, dim)[0]
    manifolds = sm.Manifolds([distance * weights], [np.eye(dim)], sm.Sphere(1, dim))
    return sm.Classifier(weights), manifolds


def draw_samples(manifolds, mu, generator):
    """Samples of one manifold, as its shape's documentation defines them."""
    shape = manifolds.shapes[mu]
    if isinstance(shape, sm.Cloud):
        coordinates = generator.choice(shape.points, N_DRAWS)
    else:
        coordinates = generator.standard_normal((N_DRAWS, shape.dim))
        coordinates /= np.linalg.norm(coordinates, axis=1, keepdims=True)
        coordinates *= (
            shape.radii if isinstance(shape, sm.Ellipsoid) else getattr(shape, "radius", 0)
        )
    return manifolds.centers[mu] + coordinates @ manifolds.axes[mu]


def noise(sigma, generator):
    return generator.normal(0, sigma / np.sqrt(12), (N_DRAWS, 12))


def assert_within_sampling_error(exact, mistakes):
    """`mistakes` has one row of independent draws for each thing that counts once."""
    rates = np.mean(mistakes, axis=0)
    assert 0.05 < exact < 0.95
    assert abs(rates.mean() - exact) <= STANDARD_ERRORS * rates.std() / np.sqrt(N_DRAWS) + 1e-15


def own_labels(case):
    """Labels that follow the classifier; under random ones, noise would hardly change the error."""
    sets, _ = convex_sets(case.explicit, case.y)
    return RANDOM.predict([body.center for body in sets])


def test_prediction_is_the_sign_of_the_decision_function():
    classifier, X = sm.Classifier([1, -2], 1, classes=("no", "yes")), [[3, 1], [0, 1], [1, 1]]
    assert_array_equal(classifier.decision_function(X), [2, -1, 0])
    assert classifier.predict(X).tolist() == ["yes", "no", "yes"]


NAMED = sm.Classifier([1, -2, 4], feature_names=("a", "b c", "3"))
TABLE = pd.DataFrame([[1, 10, 100], [5, 4, 0]], columns=["a", "b c", "3"])


def test_a_tables_columns_are_matched_by_name():
    other = TABLE.iloc[:, [2, 0, 1]].set_axis([3, "a", " b  c"], axis=1).assign(note="text")
    assert NAMED.decision_function(other).tolist() == [381, -3]
    assert NAMED.predict(other).tolist() == [1, -1]
    assert NAMED.decision_function(other.iloc[0]) == 381
    assert NAMED.sample_error(other, [1, -1]) == NAMED.manifold_error(other, [1, -1]) == 0


def test_columns_with_no_known_name_go_by_position_with_a_warning():
    with pytest.warns(UserWarning, match="by position") as caught:
        assert NAMED.predict(TABLE.set_axis(list("xyz"), axis=1)).tolist() == [1, -1]
    assert caught[0].filename == __file__
    assert sm.Classifier(NAMED.weights).predict(TABLE).tolist() == [1, -1]


def test_names_that_all_differ_in_letter_case_are_still_matched():
    classifier = sm.Classifier([1, 10], feature_names=("a", "b"))
    with pytest.warns(UserWarning, match="regardless of letter case"):
        assert classifier.decision_function(pd.DataFrame({"B": [2], "A": [3]})) == 23


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["a", "b", "3"], r"lacks 1 of the classifier's 3 features, \['b c'\].*are \['b'\]"),
        (["a", "b c", "3", "a"], "'a' is used more than once"),
        (["x", "y"], "no column is named as a feature, has 2 features"),
    ],
)
def test_a_partial_match_is_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        NAMED.predict(pd.DataFrame(np.ones((1, len(columns))), columns=columns))


def test_of_several_classes_the_largest_field_wins():
    classifier = sm.Classifier([[1, 0], [0, 1], [0, 0]], [0, 0, 1], classes=("x", "y", "z"))
    assert classifier.decision_function([2, 3]).tolist() == [2, 3, 1]
    assert classifier.predict([[2, 0], [2, 3], [0, 0]]).tolist() == ["x", "y", "z"]
    with pytest.raises(ValueError, match="defined for two classes"):
        classifier.sample_error([[1, 1]], [1])


def test_one_sample_gives_one_answer_and_none_give_none():
    classifier = sm.Classifier([1, -2])
    assert classifier.predict([0, 1]).tolist() == -1
    assert classifier.predict(np.empty((0, 2))).shape == (0,)


def test_large_float32_input_is_projected_in_float64():
    X = np.random.default_rng(0).standard_normal((100_000, 12), dtype=np.float32)
    expected = X.astype(float) @ RANDOM.weights + RANDOM.intercept
    assert_allclose(RANDOM.decision_function(X), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("sigma", [0.0, 0.7])
@pytest.mark.parametrize(
    "shape",
    [
        sm.Sphere(2, 1),
        sm.Sphere(2, 2),
        sm.Sphere(2, 30),
        sm.Ellipsoid([3, 1, 0]),
        sm.Cloud([[2, 0], [2, 0], [-1, 1], [0, -3]]),
        sm.Mixture([sm.Point(), sm.Sphere(2, 3)]),
    ],
    ids=repr,
)
def test_sample_error_of_shapes_matches_monte_carlo(shape, sigma):
    generator, (manifolds, _) = np.random.default_rng(1), sm.draw(shape, 20, 12, seed=0)
    y = RANDOM.predict(manifolds.centers)
    mistakes = [
        RANDOM.predict(draw_samples(manifolds, mu, generator) + noise(sigma, generator)) != label
        for mu, label in enumerate(y)
    ]
    assert_within_sampling_error(RANDOM.sample_error(manifolds, y, sigma), mistakes)


def test_noisy_sample_error_of_samples_matches_monte_carlo():
    generator, case = np.random.default_rng(1), cases.make("samples")
    y = own_labels(case)
    rows, labels = convex_sets(case.manifolds, y, slack="point")
    mistakes = [
        RANDOM.predict(row.center + noise(0.7, generator)) != label
        for row, label in zip(rows, labels, strict=True)
    ]
    assert_within_sampling_error(RANDOM.sample_error(case.manifolds, y, 0.7), mistakes)


@pytest.mark.parametrize("kind", cases.KINDS)
def test_noisy_manifold_error_matches_monte_carlo(kind):
    generator, case, w = np.random.default_rng(1), cases.make(kind), RANDOM.weights
    sets, y = convex_sets(case.explicit, own_labels(case))
    mistakes = [
        body.lowest(label * w) + label * RANDOM.decision_function(noise(0.7, generator)) < 0
        for body, label in zip(sets, y, strict=True)
    ]
    assert_within_sampling_error(RANDOM.manifold_error(case.manifolds, y, 0.7), mistakes)


def test_samples_count_once_each_and_a_manifold_fails_with_its_worst():
    samples = sm.Samples([[1], [2], [-1], [-3]], ["a", "a", "a", "b"])
    assert sm.Classifier([1]).sample_error(samples, [1, -1]) == 1 / 4
    assert sm.Classifier([1]).manifold_error(samples, [1, -1]) == 1 / 2
    assert sm.Classifier([1], 1.5).manifold_error(samples, [1, -1]) == 0


@pytest.mark.parametrize("sigma", [0.0, 1.0])
def test_zero_weights_are_right_half_the_time(sigma):
    case, classifier = cases.make("mixed"), sm.Classifier(np.zeros(12))
    assert classifier.sample_error(case.manifolds, case.y, sigma) == 0.5
    assert classifier.manifold_error(case.manifolds, case.y, sigma) == 0.5


def test_noisy_error_of_a_point_is_a_gaussian_tail():
    # The field is 5 and its noise is σ‖w‖/√N = 2.5.
    classifier, point = sm.Classifier([3, 4, 0, 0]), [[1, 0.5, 7, 7]]
    assert classifier.sample_error(point, [1], 1.0) == pytest.approx(ndtr(-2))
    assert classifier.manifold_error(point, [-1], 1.0) == pytest.approx(ndtr(2))


@pytest.mark.parametrize("dim", [2, 3, 10, 400])
@pytest.mark.parametrize("distance", [-0.3, 0.0, 0.05, 0.6, 1.5])
def test_noiseless_error_of_a_sphere_is_the_area_of_a_cap(dim, distance):
    classifier, manifolds = ball(distance, dim)
    cap = betainc((dim - 1) / 2, (dim - 1) / 2, np.clip((1 - distance) / 2, 0, 1))
    assert classifier.sample_error(manifolds, [1]) == pytest.approx(cap, abs=1e-12)
    assert classifier.manifold_error(manifolds, [1]) == (distance < 1)


@pytest.mark.parametrize("spread", [1e-4, 0.3, 20.0])
@pytest.mark.parametrize("distance", [0.4, 1.0, 1.3])
def test_noisy_error_of_a_three_dimensional_sphere_has_a_closed_form(spread, distance):
    # Its field is uniform (Archimedes), and zΦ(z) + φ(z) integrates Φ.
    classifier, manifolds = ball(distance, 3)
    z = (np.array([-1, 1]) - distance) / spread
    integral = z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    error = classifier.sample_error(manifolds, [1], spread * np.sqrt(3))
    assert error == pytest.approx(spread * (integral[1] - integral[0]) / 2, abs=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "weights must not be empty"),
        (([[1.0]],), "weights must have 1 axes"),
        (([1, np.nan],), "weights must be finite"),
        (([1], np.inf), "intercept must be finite"),
        (([1], 0, ("a", "a")), "classes must be two different names"),
        (([1], 0, ("a", "b", "c")), "classes must be two different names"),
        (([1], 0, (-1, 1), ("x", "y")), "feature_names must have 1 entries"),
    ],
)
def test_bad_classifiers_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        sm.Classifier(*arguments)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("predict", ([[1, 2, 3]],), "X has 3 features; the classifier has 2"),
        ("predict", ([[1, np.nan]],), "holds nan at sample 0, feature 1"),
        ("predict", (np.ones((1, 1, 2)),), "X must have 2 axes"),
        ("predict", ([["a", "b"]],), "real numbers"),
        ("sample_error", ([[1, 2, 3]], [1]), "manifolds has 3 features"),
        ("sample_error", ([[1, 2]], [1], -1), "sigma must be a finite non-negative"),
        ("sample_error", (sm.Oracle(max, 1, 2), [1]), "an Oracle has no samples"),
        ("manifold_error", ([[1, 2]], [0]), "labels .1 or -1"),
        ("manifold_error", ([[1, 2]], [1], np.nan), "sigma must be a finite"),
    ],
)
def test_bad_input_is_refused(method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(sm.Classifier([1, 2]), method)(*arguments)


def test_classes_that_no_array_could_hold_are_refused():
    with pytest.raises(ValueError, match="both text or both numbers"):
        sm.Classifier([1.0], classes=(1, "a"))
