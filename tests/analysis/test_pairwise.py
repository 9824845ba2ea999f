"""The capacity of pairs, against closed forms and planted causes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softmanifold as sm
from support.populations import samples

NORMAL = np.random.default_rng(0).standard_normal
CENTERS, NOISE = NORMAL((6, 1, 60)), NORMAL((6, 10, 60))


def test_two_points_need_half_a_feature():
    result = sm.pairwise(samples(CENTERS[:3] + 50))
    assert_allclose(result.table["capacity"], 4, rtol=0.07)
    assert result.distance[0, 1] == pytest.approx(np.linalg.norm(CENTERS[0] - CENTERS[1]))


def test_each_pair_is_measured_about_its_own_mean():
    manifolds = (CENTERS + NOISE)[:3] + np.reshape([5, 5, -40], (3, 1, 1))
    result, pair = sm.pairwise(samples(manifolds)), manifolds[:2]
    simulated = sm.simulated_capacity(samples(pair - pair.mean(axis=(0, 1))), n_trials=100)
    assert result.capacity[0, 1] == pytest.approx(2 / simulated.mean_features, rel=0.15)
    assert result.capacity[0, 1] == sm.pairwise(samples(pair)).capacity[0, 1]
    assert result.center_cosine[0, 1] > 0.99
    assert_array_equal(result.capacity, result.capacity.T)
    assert np.isnan(result.capacity.diagonal()).all()


def test_planted_causes_are_told_apart():
    centers, noise = CENTERS.copy(), 0.5 * NOISE
    centers[1] = centers[0] + 0.2 * centers[1]
    noise[2:4] += NORMAL((2, 10, 1)) * NORMAL(60)
    noise[4:] += 0.2 * NORMAL((2, 10, 1)) * (centers[4] - centers[5])
    table = sm.pairwise(samples(centers + noise), rtol=0.04).table.set_index(["first", "second"])
    assert table["capacity"].idxmin() == table["distance"].idxmin() == (0, 1)
    assert table["axis_alignment"].drop((4, 5)).idxmax() == (2, 3)
    crossed = table["center_axis_alignment"]
    assert crossed[4, 5] > 1.5 * max(crossed[0, 4], crossed[0, 5])
    assert len(table) == 15


def test_a_pair_that_overlaps_is_only_bounded():
    manifolds = NORMAL((3, 20, 2)) + np.reshape([0, 0, 30], (3, 1, 1))
    result = sm.pairwise(samples(manifolds), n_draws=32)
    assert result.table["is_bound"].tolist() == [True, False, False]
    assert "0 and 1 cannot be separated" in result.warnings[0]
    with pytest.raises(ValueError, match="rtol must be"):
        sm.pairwise(samples(manifolds), rtol=0)
