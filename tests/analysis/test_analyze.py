"""Capacities and geometry, against closed forms and the theory."""

import _thread
import dataclasses
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softmanifold as sm
from support import populations
from support.populations import CAPACITIES, HARD_ONLY, orthogonal_copies, samples

CLOUD = sm.Cloud.power_law(15, 0.8, 5, 0.5)
CENTERED = CLOUD.points - CLOUD.points.mean(axis=0)
POINTS = np.column_stack([np.ones(15), CENTERED])


def test_orthogonal_points_have_capacity_two_over_their_number():
    result = sm.analyze(samples(orthogonal_copies(np.eye(12), 3)), origin=0, **HARD_ONLY)
    assert result.capacity.hard == pytest.approx(2 / 12, abs=4 * result.capacity.hard_stderr)
    assert 0.002 < result.capacity.hard_stderr / result.capacity.hard <= 0.005


def test_single_points_have_capacity_two_and_no_soft_limit():
    result = sm.analyze(samples(populations.noise(30, 1, 50)), joint=False)
    assert result.capacity.hard == pytest.approx(2, abs=4 * result.capacity.hard_stderr)
    assert (result.capacity.soft, result.radius, result.dimension) == (np.inf, 0, 0)
    assert result.converged


def test_a_mixture_of_sizes_and_norms_has_the_capacities_of_the_theory():
    shapes, norms = [sm.Cloud(CENTERED), sm.Cloud(0.3 * CENTERED)], [0.5, 2.0]
    manifolds = orthogonal_copies(POINTS, 2)
    manifolds[1, :, 7:] *= 0.3
    manifolds *= np.reshape(norms, (2, 1, 1))
    result = sm.analyze(samples(manifolds), origin=0, **CAPACITIES)
    expected = sm.theory.capacity(sm.Mixture(shapes, norms=norms), rtol=0.02)
    assert result.capacity.hard == pytest.approx(expected.hard, rel=0.025)
    assert result.capacity.soft == pytest.approx(expected.soft, rel=0.025)
    each = [sm.theory.capacity(shape, rtol=0.02) for shape in shapes]
    assert_allclose(result.manifolds.hard, [one.hard for one in each], rtol=0.03)
    assert_allclose(result.manifolds.soft, [one.soft for one in each], rtol=0.03)
    assert_allclose(result.manifolds.center_norm, norms)
    # The overall soft capacity is not the harmonic mean.
    assert result.capacity.soft > 1.2 / np.mean(1 / result.manifolds.soft)


def test_a_circle_gives_back_its_radius_and_dimension_in_both_conventions():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = samples([3 * np.column_stack([np.ones(200), np.cos(angles), np.sin(angles)])])
    paper = sm.analyze(circle, origin=0, n_draws=20_000, **HARD_ONLY)
    assert paper.radius == pytest.approx(1, rel=1e-3)
    assert paper.dimension == pytest.approx(2, abs=4 * paper.dimension_stderr)
    assert paper.capacity.hard == pytest.approx(2 / 3, abs=4 * paper.capacity.hard_stderr)
    other = sm.analyze(circle, origin=0, n_draws=20_000, convention="mftma", **HARD_ONLY)
    # In D = 3 coordinates, of which it uses two, the mean cosine is π/4.
    assert other.dimension == pytest.approx(3 * (np.pi / 4) ** 2, abs=4 * other.dimension_stderr)
    assert other.radius < 0.97
    assert other.capacity.hard == paper.capacity.hard
    assert "mftma" in other.notes[0]


def test_standard_errors_are_the_spread_over_seeds():
    data = samples(populations.digits(12))
    results = [sm.analyze(data, seed, n_draws=100, **CAPACITIES) for seed in range(60)]
    for read in (
        lambda r: (r.capacity.hard, r.capacity.hard_stderr),
        lambda r: (r.capacity.soft, r.capacity.soft_stderr),
        lambda r: (r.radius, r.radius_stderr),
        lambda r: (r.dimension, r.dimension_stderr),
        lambda r: (r.manifolds.soft[3], r.manifolds.soft_stderr[3]),
    ):
        values, errors = np.transpose([read(result) for result in results])
        assert 0.7 < values.std(ddof=1) / errors.mean() < 1.35


@pytest.mark.parametrize("shape", [(4, 30, 10), (4, 5, 3000)])
def test_the_participation_ratio_is_that_of_the_pooled_covariance(shape):
    data = samples(populations.noise(*shape) * np.arange(1, shape[2] + 1) ** -0.5 + 7)
    variances = np.linalg.svd(data.X - data.X.mean(axis=0), compute_uv=False) ** 2
    result = sm.analyze(data, n_draws=4, **HARD_ONLY | {"participation": True})
    assert result.participation_ratio == pytest.approx(variances.sum() ** 2 / sum(variances**2))


def test_shuffled_labels_leave_the_capacity_of_noise():
    generator = np.random.default_rng(0)
    manifolds = populations.noise(25, 10, 300) + generator.standard_normal((25, 1, 300))
    result = sm.analyze(samples(manifolds), shuffle=True, n_draws=100, **CAPACITIES)
    assert result.capacity.hard > 0.35
    assert result.shuffled.hard == pytest.approx(2 / 10, rel=0.1)
    assert result.shuffled.hard_stderr == pytest.approx(result.shuffled.hard_spread / np.sqrt(5))
    plain = sm.analyze(samples(manifolds), n_draws=100, **CAPACITIES)
    assert (plain.capacity, plain.shuffled) == (result.capacity, None)


def test_subsampling_equalises_the_counts():
    manifolds = [points[: 8 + mu] for mu, points in enumerate(populations.noise(20, 30, 400))]
    result = sm.analyze(samples(manifolds), subsample=True, n_draws=200, **HARD_ONLY)
    assert (result.subsampled.n_samples, result.subsampled.n_repeats) == (8, 5)
    assert result.subsampled.hard == pytest.approx(2 / 8, rel=0.04)
    assert 0 < result.subsampled.hard_spread < 0.01
    assert any("8 to 27 samples" in note for note in result.notes)
    with pytest.raises(ValueError, match="subsample=9 is more than the 8 samples of manifold 0"):
        sm.analyze(samples(manifolds), subsample=9)


def test_layers_are_analysed_as_they_would_be_alone():
    layers = {
        "pixels": samples(populations.digits(8)),
        "noise": samples(populations.noise(6, 5, 40)),
    }
    results = sm.analyze(layers, n_draws=50, **CAPACITIES)
    assert list(results) == ["pixels", "noise"]
    assert (
        results["noise"].capacity == sm.analyze(layers["noise"], n_draws=50, **CAPACITIES).capacity
    )
    with pytest.raises(ValueError, match=r"layer 'raw': .* got ndarray"):
        sm.analyze(layers | {"raw": np.ones((3, 2))})


def test_results_pickle_are_frozen_and_do_not_depend_on_threads_or_progress(capsys, monkeypatch):
    data = sm.Samples(np.concatenate(populations.digits(6)), np.repeat(list("abcdefghij"), 6))
    result = sm.analyze(data, n_draws=100, n_threads=1, progress=True)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    other = pickle.loads(pickle.dumps(sm.analyze(data, n_draws=100, n_threads=3, progress=True)))
    assert "hard capacity" in capsys.readouterr().err
    assert result.table.equals(other.table)
    assert result.table["name"].tolist() == list("abcdefghij")
    assert (result.joint, result.recommendation) == (other.joint, other.recommendation)
    assert_array_equal(result.prediction.manifold, other.prediction.manifold)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.radius = 0


def test_too_few_draws_are_reported():
    with pytest.warns(sm.ConvergenceWarning, match="in 20 draws"):
        result = sm.analyze(samples(populations.digits(5)), max_draws=20, **HARD_ONLY)
    assert not result.converged
    assert "max_draws" in result.warnings[-1]


@pytest.mark.parametrize("call", [sm.analyze, sm.joint_capacity])
def test_ctrl_c_stops_the_draws(call):
    data = samples(populations.noise(4, 100, 300))
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        call(data, n_draws=20_000, n_threads=2)  # Seconds, should no interrupt come.
    timer.join()
