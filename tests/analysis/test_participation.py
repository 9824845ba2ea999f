"""The corrected participation ratio, against its definition and a known truth."""

import itertools

import numpy as np
import pytest

import softmanifold as sm
from softmanifold.analysis import _participation
from support.populations import HARD_ONLY


def analyze(X):
    samples = sm.Samples(X, np.arange(len(X)) % 2)
    return sm.analyze(samples, n_draws=4, **HARD_ONLY | {"participation": True})


def low_rank(n, width, rank, seed=0):
    normal = np.random.default_rng(seed).standard_normal
    return normal((n, rank)) @ normal((rank, width))


@pytest.mark.parametrize("shape", [(7, 4), (6, 9)])
def test_it_is_the_mean_over_different_samples_and_different_features(shape):
    X = low_rank(*shape, 2) + 3
    above = below = 0
    for i, j, k, m in itertools.permutations(range(len(X)), 4):
        u, v = X[i] - X[j], X[k] - X[m]
        above += (u @ u) * (v @ v) - u**2 @ v**2
        below += (u @ v) ** 2 - u**2 @ v**2
    result = analyze(X)
    assert result.corrected_participation_ratio == pytest.approx(above / below)
    assert result.corrected_participation_ratio_stderr == result.participation_ratio_stderr == 0


def test_fifty_samples_of_fifty_features_find_fifty_dimensions():
    found = [analyze(low_rank(50, 50, 50, seed)) for seed in range(20)]
    assert np.mean([each.participation_ratio for each in found]) < 18
    assert np.mean([x.corrected_participation_ratio for x in found]) == pytest.approx(50, rel=0.05)


def test_too_few_samples_or_features_give_none():
    for shape in [(3, 5), (9, 1)]:
        assert np.isnan(_participation.participation(low_rank(*shape, 2), 1)[2])


@pytest.mark.parametrize(("shape", "power"), [((600, 400), 0), ((400, 600), 0.5), ((500, 500), 2)])
def test_probes_of_large_data_agree_within_their_error(monkeypatch, shape, power):
    X = 1e100 * (low_rank(*shape, 150) * np.arange(1, shape[1] + 1) ** -float(power) + 50)
    exact = _participation.participation(X, 1e100)
    monkeypatch.setattr(_participation, "_EXACT_WORK", 0)
    naive, error, corrected, corrected_error = _participation.participation(X, 1e100)
    assert 0 < error <= 0.005 * naive
    assert naive == pytest.approx(exact[0], abs=4 * error + 1e-5 * naive)
    assert corrected == pytest.approx(exact[2], abs=4 * corrected_error + 1e-3 * corrected)
