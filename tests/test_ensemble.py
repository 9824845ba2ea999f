import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import softmanifold as sm

SPHERE = sm.Sphere(0.25, 3)


def test_sizes_follow_the_arguments():
    manifolds, y = sm.draw(SPHERE, 5, 7, seed=0)
    assert (manifolds.centers.shape, manifolds.axes.shape, y.shape) == ((5, 7), (5, 3, 7), (5,))
    assert manifolds.shapes == (SPHERE,) * 5
    assert sm.draw(sm.Point(), 5, 7, seed=0)[0].axes.shape == (5, 0, 7)


def test_entries_are_independent_gaussians_of_variance_one_over_n():
    # More than a million numbers, so that they are drawn in several chunks.
    manifolds, _ = sm.draw(SPHERE, 300, 1000, seed=0)
    for block in (manifolds.centers, manifolds.axes[:100], manifolds.axes[-100:]):
        assert stats.kstest(block.ravel() * np.sqrt(1000), "norm").pvalue > 1e-3
    rows = np.vstack([manifolds.centers, *manifolds.axes])
    # 6 standard errors, for 720,000 overlaps.
    assert np.abs(np.triu(rows @ rows.T, 1)).max() < 6 / np.sqrt(1000)


def test_labels_are_fair_signs():
    _, y = sm.draw(sm.Point(), 4000, 1, seed=0)
    assert set(y) == {-1, 1}
    assert abs(y.mean()) < 4 / np.sqrt(len(y))  # 4 standard errors


def test_a_fresh_seed_is_recorded_and_repeats_the_draw():
    first, y = sm.draw(SPHERE, 20, 4)
    again, y_again = sm.draw(SPHERE, 20, 4, seed=first.seed)
    assert_array_equal(again.centers, first.centers)
    assert_array_equal(again.axes, first.axes)
    assert_array_equal(y_again, y)
    assert not np.array_equal(sm.draw(SPHERE, 20, 4)[0].centers, first.centers)


def test_float32_is_the_same_draw_rounded():
    single, double = (sm.draw(SPHERE, 5, 7, 1, dtype=kind)[0] for kind in (np.float32, np.float64))
    assert_array_equal(single.centers, double.centers.astype(np.float32), strict=True)
    assert_array_equal(single.axes, double.axes.astype(np.float32), strict=True)


def test_a_mixture_is_shared_out_in_proportion():
    shapes = [sm.Point(), sm.Sphere(1, 1), SPHERE]
    manifolds, _ = sm.draw(sm.Mixture(shapes, [0.28, 0, 0.72]), 10, 4, seed=0)
    assert manifolds.shapes == (sm.Point(),) * 3 + (SPHERE,) * 7
    assert [len(block) for block in manifolds.axes] == [0] * 3 + [3] * 7


def test_norms_scale_centres_and_axes_together():
    shapes = [sm.Sphere(1, 1), SPHERE]
    plain, _ = sm.draw(sm.Mixture(shapes), 4, 5, seed=0)
    scaled, _ = sm.draw(sm.Mixture(shapes, norms=[0.5, 4]), 4, 5, seed=0)
    for mu, norm in enumerate([0.5, 0.5, 4, 4]):
        assert_array_equal(scaled.centers[mu], norm * plain.centers[mu])
        assert_array_equal(scaled.axes[mu], norm * plain.axes[mu])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape": "sphere"}, "shape must be a Point"),
        ({"shape": sm.Sphere(1, 2.5)}, "fractional dim"),
        ({"n_manifolds": 0}, "n_manifolds must be an integer of at least 1, got 0"),
        ({"n_features": 2.0}, "n_features must be an integer"),
        ({"seed": -1}, "seed must be an integer of at least 0"),
        ({"dtype": np.int32}, "dtype must be float32 or float64"),
        ({"n_manifolds": 10**8, "n_features": 10**8}, "would need"),
    ],
)
def test_bad_arguments_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        sm.draw(**{"shape": SPHERE, "n_manifolds": 3, "n_features": 4, **changes})


def test_a_positive_fraction_changes_only_the_labels():
    mixture = sm.Mixture([sm.Sphere(0.5, 2), sm.Sphere(1.0, 2)])
    usual, fair = sm.draw(mixture, 400, 5, seed=3)
    sparse, y = sm.draw(mixture, 400, 5, seed=3, positive_fraction=0.1)
    assert np.array_equal(sparse.centers, usual.centers)
    assert np.array_equal(fair, np.random.default_rng(3).choice([-1.0, 1.0], 400))
    assert np.sum(y == 1) == 40
    assert 10 < np.sum(y[:200] == 1) < 30
    assert np.array_equal(sm.draw(mixture, 400, 5, seed=3, lazy=True, positive_fraction=0.1)[1], y)
    assert np.sum(sm.draw(sm.Point(), 10, 5, positive_fraction=0.001)[1] == 1) == 1


@pytest.mark.parametrize("fraction", [0, 1, -0.1, np.nan, "0.1", None, True])
def test_a_positive_fraction_must_leave_both_classes(fraction):
    with pytest.raises(ValueError, match="positive_fraction must lie strictly between 0 and 1"):
        sm.draw(sm.Point(), 10, 5, positive_fraction=fraction)
