import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softmanifold as sm
from softmanifold.shapes._built_in import _Shape

SQUARE = [[1, 1], [1, -1], [-1, 1], [-1, -1]]


def test_dim_counts_the_axes():
    shapes = [sm.Point(), sm.Sphere(1, 3), sm.Ellipsoid([1, 0, 2, 3]), sm.Cloud(SQUARE)]
    assert [shape.dim for shape in shapes] == [0, 3, 4, 2]


def test_a_whole_sphere_dimension_becomes_an_integer():
    assert type(sm.Sphere(1, 3.0).dim) is int
    assert sm.Sphere(1, 2.5).dim == 2.5


@pytest.mark.parametrize(
    "make",
    [
        lambda size: sm.Sphere(size, 2),
        lambda size: sm.Ellipsoid([1, size]),
        lambda size: sm.Cloud([[0, 0], [1, size]]),
        lambda size: sm.Mixture([sm.Point(), sm.Ellipsoid([size])]),
    ],
)
def test_shapes_compare_and_hash_by_value(make):
    assert make(1) == make(1.0)
    assert make(1) != make(2)
    assert len({make(1), make(1.0), make(2), sm.Point()}) == 3


def test_shapes_keep_a_read_only_copy():
    source = np.ones((2, 2))
    arrays = [sm.Cloud(source).points, sm.Ellipsoid(source[0]).radii]
    source[:] = 5
    for array in arrays:
        assert_array_equal(array, 1)
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize(
    ("shape", "v", "expected"),
    [
        (sm.Sphere(10, 2), [3, -4], [-6, 8]),
        (sm.Sphere(10, 2), [0, 0], [0, 0]),
        (sm.Sphere(0, 2), [3, -4], [0, 0]),
        (sm.Ellipsoid([3, 4, 0]), [1, 1, 7], [-9 / 5, -16 / 5, 0]),
        (sm.Ellipsoid([3, 0]), [0, 1], [0, 0]),
        (sm.Cloud(SQUARE), [0.1, -2], [-1, 1]),
    ],
)
def test_worst_point_has_a_closed_form(shape, v, expected):
    assert_allclose(shape._worst_point(np.array(v, dtype=float)), expected)


@pytest.mark.parametrize("shape", [sm.Sphere(2, 2), sm.Ellipsoid([3, 0.5]), sm.Cloud(SQUARE)])
def test_no_direction_finds_a_worse_point_for_another(shape):
    directions = np.random.default_rng(0).standard_normal((50, 2))
    fields = directions @ shape._worst_point(directions).T
    assert_allclose(fields.diagonal(), fields.min(axis=1))
    assert fields.diagonal().max() < 0


def test_power_law_ellipsoid_has_the_stated_norm_and_decay():
    radii = sm.Ellipsoid.power_law(0.25, 20, 1.5).radii
    assert np.linalg.norm(radii) == pytest.approx(0.25)
    assert_allclose(radii / radii[0], np.arange(1, 21) ** -1.5)


def test_power_law_cloud_lies_on_its_ellipsoid_and_follows_its_seed():
    cloud = sm.Cloud.power_law(100, 0.25, 20, 1.5)
    on_sphere = cloud.points / sm.Ellipsoid.power_law(0.25, 20, 1.5).radii
    assert_allclose(np.linalg.norm(on_sphere, axis=1), np.ones(100))
    assert cloud == sm.Cloud.power_law(100, 0.25, 20, 1.5, seed=0)
    assert cloud != sm.Cloud.power_law(100, 0.25, 20, 1.5, seed=1)
    assert repr(cloud) == "Cloud(100 points in 20 dimensions)"


def test_mixture_weights_sum_to_one():
    shapes = [sm.Point(), sm.Sphere(1, 2)]
    assert sm.Mixture(shapes).weights == (0.5, 0.5)
    assert sm.Mixture(shapes).norms == (1, 1)
    assert sm.Mixture(shapes, [1, 3]).weights == (0.25, 0.75)


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (sm.Sphere, (-1, 2), "radius must be a finite non-negative number, got -1"),
        (sm.Sphere, (np.nan, 2), "radius must be a finite"),
        (sm.Sphere, (np.inf, 2), "radius must be a finite"),
        (sm.Sphere, ("1", 2), "radius must be a finite"),
        (sm.Sphere, (1, 0), "dim must be a finite positive number, got 0"),
        (sm.Sphere, (1, True), "dim must be a finite positive"),
        (sm.Ellipsoid, ([],), "radii must not be empty"),
        (sm.Ellipsoid, ([1, -2],), "radii must not be negative, got -2"),
        (sm.Ellipsoid, ([1, np.nan],), "holds nan at axis 1"),
        (sm.Ellipsoid, (1.0,), "radii must have 1 axes"),
        (sm.Ellipsoid, ([1j],), "real numbers"),
        (sm.Ellipsoid.power_law, (-1, 3, 1), "radius must be"),
        (sm.Ellipsoid.power_law, (1, 2.5, 1), "dim must be an integer"),
        (sm.Ellipsoid.power_law, (1, 3, -1), "exponent must be"),
        (sm.Ellipsoid.power_law, (1, 10**15, 1), "would need"),
        (sm.Cloud, ([1, 2],), "points must have 2 axes"),
        (sm.Cloud, ([[1, 2], [3]],), "rectangular"),
        (sm.Cloud, (np.empty((0, 2)),), "points must not be empty"),
        (sm.Cloud, ([[1, 2], [np.inf, 4]],), "holds inf at point 1, axis 0"),
        (sm.Cloud.power_law, (0, 1, 3, 1), "n_points must be an integer"),
        (sm.Cloud.power_law, (10**15, 1, 3, 1), "would need"),
        (sm.Cloud.power_law, (5, 1, 3, 1, -1), "seed must be an integer"),
        (sm.Mixture, ([],), "shapes must not be empty"),
        (
            sm.Mixture,
            ([sm.Point(), 3],),
            "takes Point, Sphere, Ellipsoid, Cloud or CustomShape, got 3",
        ),
        (sm.Mixture, ([sm.Point()], [1, 2]), "weights must have one entry per shape"),
        (sm.Mixture, ([sm.Point()] * 2, [2, -1]), "weights must be non-negative"),
        (sm.Mixture, ([sm.Point()], [0]), "not all 0"),
        (sm.Mixture, ([sm.Point()], None, [0]), "norms must be positive"),
    ],
)
def test_bad_shapes_are_refused(make, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(*arguments)


def test_unpickled_shapes_are_read_only_too():
    shapes = sm.Ellipsoid([1, 2]), sm.Cloud([[1, 2]])
    ellipsoid, cloud = pickle.loads(pickle.dumps(shapes))
    assert (ellipsoid, cloud) == shapes
    assert not ellipsoid.radii.flags.writeable
    assert not cloud.points.flags.writeable


def test_mixture_weights_may_have_a_sum_that_overflows():
    assert sm.Mixture([sm.Point()] * 2, [1e308, 1e308]).weights == (0.5, 0.5)


@pytest.mark.parametrize(
    "use",
    [
        lambda shape: sm.Mixture([shape]),
        lambda shape: sm.Manifolds(np.eye(2), np.ones((2, 1, 2)), shape),
        lambda shape: sm.draw(shape, 2, 2),
        lambda shape: sm.theory.capacity(shape),
        lambda shape: sm.theory.anchors(shape, 1, 1),
    ],
)
def test_an_unknown_shape_is_refused(use):
    with pytest.raises(ValueError, match="Point, Sphere, Ellipsoid"):
        use(SimpleNamespace(radius=1.0, dim=1))


def test_a_shape_cannot_be_made_without_its_twin_in_the_core():
    answers = {name: vars(sm.Point)[name] for name in _Shape.__abstractmethods__ - {"_core"}}
    with pytest.raises(TypeError, match="_core"):
        type("Box", (_Shape,), answers)()
