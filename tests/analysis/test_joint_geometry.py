"""The geometry of the joint anchors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import nnls

import softmanifold as sm
from softmanifold.analysis._anchors import NAMES
from support import populations
from support.populations import samples


def directions(count, dim):
    half = np.random.default_rng(0).standard_normal((count // 2, dim))
    return np.r_[half, -half] / np.tile(np.linalg.norm(half, axis=1), 2)[:, None]


def measure(manifolds, **options):
    return sm.joint_capacity(samples(manifolds), **{"soft": False, "n_draws": 300} | options)


@pytest.mark.parametrize(
    ("radius", "dim", "options"),
    [(0.1, 3, {}), (0.3, 2, {}), (0.02, 4, {}), (0.1, 3, {"subset": 6, "n_draws": 600})],
)
def test_orthogonal_spheres_return_their_own_radius_and_dimension(radius, dim, options):
    size = 10 * 2 ** (dim + 1)
    points = np.c_[np.ones(size), radius * directions(size, dim)]
    joint = measure(populations.orthogonal_copies(points, 8), **options)
    assert joint.radius == pytest.approx(radius, rel=0.02)
    # A sphere has an anchor more often when the draw is long along its axes.
    lengths = stats.chi(dim).ppf(np.linspace(0, 1, 20001)[1::2])
    expected = np.average(lengths**2, weights=stats.norm.cdf(radius * lengths))
    assert dim < expected < 1.11 * dim
    assert joint.dimension == pytest.approx(expected, rel=0.06)
    assert joint.hard == pytest.approx(joint.utility * (1 + joint.radius**-2) / joint.dimension)
    assert max(joint.center_alignment, joint.axis_alignment, joint.center_axis_alignment) < 1e-9
    assert_allclose(joint.anchor_centers, np.eye(8 * (dim + 1))[:: dim + 1], atol=0.25 * radius)


def planted(centers=0.0, axes=0.0, crossed=0.0):
    """Ten spheres, whose centres and axes have these shares of variance in common."""
    basis = np.eye(44).reshape(11, 4, 44)
    own, common = basis[:10], basis[10]
    middles = np.sqrt(1 - centers) * own[:, :1] + np.sqrt(centers) * common[:1]
    frames = np.sqrt(1 - axes) * own[:, 1:] + np.sqrt(axes) * common[1:]
    frames[:, 0] = np.sqrt(1 - crossed) * frames[:, 0] + np.sqrt(crossed) * np.roll(own[:, 0], 1, 0)
    return measure(middles + 0.3 * directions(60, 3) @ frames)


def test_planted_correlations_move_the_right_measures():
    plain, centers, axes, crossed = planted(), planted(0.6), planted(0, 0.8), planted(0, 0, 0.9)
    assert centers.radius > 1.2 * plain.radius
    assert centers.dimension == pytest.approx(plain.dimension, rel=0.08)
    assert centers.center_alignment == pytest.approx(0.6, abs=0.01)
    assert max(centers.axis_alignment, centers.center_axis_alignment) < 1e-9

    assert axes.dimension < 0.7 * plain.dimension
    assert abs(np.log(axes.radius / plain.radius)) < np.log(plain.dimension / axes.dimension) / 3
    assert axes.axis_alignment > 0.4
    assert max(axes.center_alignment, axes.center_axis_alignment) < 0.01

    # One in nine other centres meets one of three axes, whose mean absolute cosine is 1/2.
    assert crossed.center_axis_alignment == pytest.approx(np.sqrt(0.9) / 18, rel=0.15)
    assert max(crossed.center_alignment, crossed.axis_alignment) < 0.01


def test_every_measure_follows_its_definition():
    manifolds = populations.planted(count=6)[:, :8, :40]
    generator, X, draws, anchors = np.random.default_rng(0), np.concatenate(manifolds), [], []
    while len(draws) < 1500:
        y, t = generator.choice([-1, 1], 6), generator.standard_normal(40)
        if np.ptp(y):
            weights = nnls(X.T * np.repeat(y, 8), t)[0].reshape(6, 8)
            totals = weights.sum(axis=1, keepdims=True)
            shares = weights / np.where(totals > 0, totals, np.nan)
            anchors.append(np.einsum("ij,ijk->ik", shares, manifolds))
            draws.append(t)
    centers, terms, between, crossed = np.nanmean(anchors, axis=0), [], [], []
    units = centers / np.linalg.norm(centers, axis=1, keepdims=True)
    for t, each in zip(draws, anchors, strict=True):
        active = ~np.isnan(each[:, 0])
        s0, s1 = centers[active], (each - centers)[active]
        b, c = (s1 @ t @ np.linalg.pinv(s1 @ s1.T + k * s0 @ s0.T) @ s1 @ t for k in (0, 1))
        terms.append((b, c, len(s1)))
        s1 /= np.linalg.norm(s1, axis=1, keepdims=True)
        between += list(np.abs(s1 @ s1.T)[np.triu_indices(len(s1), 1)])
        crossed += list(np.abs(s1 @ units.T)[np.eye(6)[active] == 0])
    (b, c, n_active), joint = np.mean(terms, axis=0), measure(manifolds, n_draws=1500)
    expected = {
        "radius": np.sqrt(c / (b - c)),
        "dimension": b / n_active,
        "utility": joint.hard * c / n_active,
        "center_alignment": np.abs(units @ units.T)[np.triu_indices(6, 1)].mean(),
        "axis_alignment": np.mean(between),
        "center_axis_alignment": np.mean(crossed),
    }
    for name in NAMES:
        error = getattr(joint, f"{name}_stderr")
        assert 0 < error < 0.03 * expected[name]
        assert getattr(joint, name) == pytest.approx(expected[name], abs=5 * error), name
    assert_allclose(joint.anchor_centers, centers, atol=0.01)


def test_few_draws_leave_little_bias():
    manifolds = populations.planted(count=20)[:, :8, :100]
    few = [measure(manifolds, seed=seed, n_draws=12) for seed in range(60)]
    many = measure(manifolds, n_draws=1000)
    for name in ("radius", "dimension"):
        mean = np.mean([getattr(each, name) for each in few])
        assert mean == pytest.approx(getattr(many, name), rel=0.04)


def test_points_have_no_radius_and_no_axes():
    points = populations.noise(5, 1, 8)
    joint = measure(points)
    assert (joint.radius, joint.dimension, joint.utility) == (0, 0, 0)
    assert np.isnan([joint.axis_alignment, joint.center_axis_alignment]).all()
    assert_allclose(joint.anchor_centers, points[:, 0])


def test_with_an_intercept_a_shift_moves_only_the_anchor_centres():
    manifolds = populations.noise(4, 10, 30)
    first, second = (measure(manifolds + shift, fit_intercept=True) for shift in (0, 100))
    assert_allclose(second.anchor_centers, first.anchor_centers + 100, rtol=1e-6)
    for name in ("hard", *NAMES):
        assert getattr(second, name) == pytest.approx(getattr(first, name), rel=1e-5)
