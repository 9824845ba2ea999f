import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import softmanifold as sm
from support import cases
from support.geometry import convex_sets

CENTERS, AXES, DISC = np.ones((3, 4)), np.ones((3, 2, 4)), sm.Sphere(1, 2)
X = np.arange(8.0).reshape(4, 2)


def spoiled(array, place, value=np.nan):
    result = array.copy()
    result[place] = value
    return result


def test_one_shape_serves_every_manifold():
    manifolds = sm.Manifolds(CENTERS, AXES, DISC)
    assert manifolds.shapes == (DISC,) * 3
    assert manifolds.seed is None
    assert repr(manifolds) == "Manifolds(P=3, N=4, Sphere(radius=1.0, dim=2))"


def test_each_manifold_may_have_its_own_dimension():
    axes = [np.ones((dim, 4)) for dim in (0, 2, 1)]
    manifolds = sm.Manifolds(CENTERS, axes, [sm.Point(), DISC, sm.Ellipsoid([1])])
    assert repr(manifolds) == "Manifolds(P=3, N=4, 3 shapes)"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_contiguous_rows_are_used_in_place(dtype):
    centers, axes = CENTERS.astype(dtype), AXES.astype(dtype)
    manifolds = sm.Manifolds(centers, axes, DISC)
    assert np.shares_memory(manifolds.centers, centers)
    assert np.shares_memory(manifolds.axes, axes)
    assert np.shares_memory(sm.Samples(centers[::2], [0, 1]).X, centers)


@pytest.mark.parametrize(
    "data",
    [
        X.astype(np.uint16),
        X.astype(">f8"),
        X.astype(object),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        pd.DataFrame(X),
        X.tolist(),
    ],
)
def test_other_layouts_become_contiguous_float64(data):
    stored = sm.Samples(data, [0, 0, 1, 1]).X
    assert_array_equal(stored, X, strict=True)
    assert stored.flags.c_contiguous


def test_finite_data_whose_sum_overflows_are_accepted():
    assert sm.Samples(np.full((2, 2), 3e38, dtype=np.float32), [0, 1]).n_manifolds == 2


@pytest.mark.parametrize("kind", cases.KINDS[1:])
def test_worst_points_are_the_lowest_points_of_their_sets(kind):
    case = cases.make(kind)
    directions = np.random.default_rng(0).standard_normal((len(case.y), case.manifolds.n_features))
    points = case.manifolds._worst_points(lambda mu: directions[mu])
    sets, _ = convex_sets(case.explicit, case.y)
    for body, point, u in zip(sets, points, directions, strict=True):
        assert_allclose(point @ u, body.lowest(u), atol=1e-13)
        assert body.distance(point) < 1e-13


@pytest.mark.parametrize(
    ("centers", "axes", "shape", "message"),
    [
        (CENTERS[0], AXES, DISC, "centers must have 2 axes"),
        (CENTERS[:0], AXES[:0], DISC, "centers needs at least one manifold"),
        (spoiled(CENTERS, (2, 1)), AXES, DISC, "holds nan at manifold 2, feature 1"),
        (CENTERS, spoiled(AXES, (2, 1, 3)), DISC, "holds nan at manifold 2, axis 1, feature 3"),
        (CENTERS, list(spoiled(AXES, (2, 1, 3))), DISC, r"axes\[2\] must be finite"),
        (CENTERS, AXES[0], DISC, "axes must have 3 axes"),
        (CENTERS, AXES[:2], DISC, "axes must have one entry for each of the 3 rows"),
        (CENTERS, AXES[:, :, :3], DISC, r"axes\[0\] must have shape \(2, 4\).*got \(2, 3\)"),
        (CENTERS, AXES, [DISC, sm.Point(), DISC], r"axes\[1\] must have shape \(0, 4\)"),
        (CENTERS, AXES, [DISC], "shape must have one entry for each of the 3 rows"),
        (CENTERS, AXES, sm.Sphere(1, 2.5), "fractional dim"),
        (
            CENTERS,
            AXES,
            sm.Mixture([DISC]),
            "shape takes Point, Sphere, Ellipsoid, Cloud or CustomShape",
        ),
    ],
)
def test_bad_manifolds_are_refused(centers, axes, shape, message):
    with pytest.raises(ValueError, match=message):
        sm.Manifolds(centers, axes, shape)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (DISC, r"make manifolds of it with draw\(\)"),
        (AXES, "manifolds must have 2 axes"),
        (spoiled(CENTERS, (1, 2), -np.inf), "holds -inf at point 1, feature 2"),
    ],
)
def test_bad_points_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        sm.reference.solve(points, [1, 1, 1])


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_groups_are_sorted_by_name(container):
    samples = sm.Samples(X, container(["dog", "cat", "dog", "dog"]))
    assert samples.group_names.tolist() == ["cat", "dog"]
    assert samples.counts.tolist() == [1, 3]
    assert repr(samples) == "Samples(n=4, P=2, N=2)"


@pytest.mark.parametrize(
    ("data", "groups", "message"),
    [
        (X[0], [0, 1], "X must have 2 axes"),
        (X[:0], [], "X needs at least one sample"),
        (X[:, :0], [0] * 4, "X needs at least one sample and feature"),
        (X.astype(str), [0] * 4, "X must be a dense array of real numbers"),
        (sparse.csr_array(X), [0] * 4, "X must be a dense array"),
        (np.ma.masked_equal(X, 3), [0] * 4, "X has masked entries"),
        (spoiled(X, (2, 1)), list("aaba"), r"nan at sample 2, feature 1 \(manifold 'b'\)"),
        (X, [0, 1], r"groups must have shape \(4,\)"),
        (X, [0, [1, 2], 1, 1], "groups must have one name per sample"),
        (X, [0, np.nan, 1, 1], "missing value, nan, at sample 1"),
        (X, ["a", None, "b", "b"], "missing value, None, at sample 1"),
        (X, ["a", np.nan, "b", "b"], "missing value, nan, at sample 1"),
        (X, pd.array(["a", pd.NA, "b", "b"]), "missing value, <NA>, at sample 1"),
        (X, np.ma.masked_equal([0, 9, 1, 1], 9), "groups has masked entries"),
        (X, np.array([1, "a", 1, 1], dtype=object), "all numbers or all text"),
        (X, [1, "1", 2, 2], "all numbers or all text"),
    ],
)
def test_bad_samples_are_refused(data, groups, message):
    with pytest.raises(ValueError, match=message):
        sm.Samples(data, groups)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, 1, 2), "worst_point must be callable"),
        ((max, 0, 2), "n_manifolds must be an integer of at least 1"),
        ((max, 1, 2.0), "n_features must be an integer"),
        ((max, 10**9, 10**9), "would need"),
    ],
)
def test_bad_oracles_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        sm.Oracle(*arguments)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must be a dense array of real numbers"),
        ("far away", "must be a dense array of real numbers"),
        ([1.0], r"must have shape \(2,\), got \(1,\)"),
        ([1.0, np.nan], "must be finite, but holds nan at feature 1"),
    ],
)
def test_rubbish_from_an_oracle_names_the_call(answer, message):
    oracle = sm.Oracle(lambda mu, u: answer if mu else [1, 0], 2, 2)
    with pytest.raises(ValueError, match=rf"worst_point\(1, u\) {message}"):
        sm.reference.solve(oracle, [1, -1])


def test_an_oracle_keeps_its_own_exception():
    with pytest.raises(KeyError) as caught:
        sm.reference.solve(sm.Oracle(lambda mu, u: {}[mu], 1, 2), [1])
    assert caught.value.__notes__ == ["raised by the oracle's worst_point(0, u)"]


def test_an_oracle_may_normalise_its_direction_in_place():
    def unit_ball(mu, u):
        u /= np.linalg.norm(u)
        return [3, 0] - u

    solution = sm.reference.solve(sm.Oracle(unit_ball, 1, 2), [1], np.inf)
    assert_allclose(solution.weights, [0.5, 0], atol=5e-5)


@pytest.mark.parametrize("container", [list, lambda blocks: np.array(blocks, dtype=object)])
def test_ragged_axes_may_be_lists_or_an_array_of_objects(container):
    shapes = [sm.Point(), sm.Sphere(0.1, 1), sm.Sphere(0.1, 2)]
    manifolds = sm.Manifolds(np.eye(3), container([[], [[0, 1, 2]], np.ones((2, 3))]), shapes)
    assert [block.tolist() for block in manifolds.axes] == [[], [[0, 1, 2]], [[1, 1, 1]] * 2]
