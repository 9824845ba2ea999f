"""Few-shot errors, against simulated learning and the populations' own terms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import softmanifold as sm
from support import populations
from support.populations import samples

WIDTH = 60
SCALES = np.array([np.ones(WIDTH), 2.5 * np.arange(1, WIDTH + 1) ** -0.25])
DELTA = np.full(WIDTH, 0.6)


def draw(generator, *shape):
    """Two Gaussian manifolds of unlike size and spectrum, along the last axis but one."""
    return generator.standard_normal((*shape, 2, WIDTH)) * SCALES + [0 * DELTA, DELTA]


def learned(tests, prototypes):
    """The share of each manifold's test samples that lie nearer the other's prototype."""
    own, other = (np.sum((tests - p) ** 2, axis=-1) for p in (prototypes, prototypes[:, ::-1]))
    return np.mean(other < own, axis=0)


@pytest.mark.parametrize("shots", [1, 5])
def test_twenty_samples_predict_simulated_learning(shots):
    generator = np.random.default_rng(0)
    expected = learned(draw(generator, 20_000), draw(generator, 20_000, shots).mean(axis=1))
    found = [sm.few_shot(samples(x.swapaxes(0, 1)), shots) for x in draw(generator, 200, 20)]
    errors = np.mean([each.error[[0, 1], [1, 0]] for each in found], axis=0)
    assert 0.02 < expected[0] < 0.8 * expected[1]
    assert_allclose(errors, expected, atol=0.012)


def test_the_terms_have_no_bias():
    """From 8 samples the first overlap varies by 110%, so 5,000 pairs know its mean to 1.6%."""
    batches = draw(np.random.default_rng(1), 250, 8, 20).reshape(250, 8, 40, WIDTH)
    found = [sm.few_shot(samples(x.swapaxes(0, 1))) for x in batches]
    pairs = np.arange(1, 40, 2), np.arange(0, 40, 2)
    b, a = SCALES**2
    expected = {
        "signal": DELTA @ DELTA / a.sum(),
        "signal_noise_overlap": DELTA**2 @ (a + b / 5) / a.sum() ** 2,
        "noise_noise_overlap": a @ b / a.sum() ** 2,
        "bias": b.sum() / a.sum() - 1,
    }
    for name, value in expected.items():
        assert np.mean([getattr(each, name)[pairs] for each in found]) == pytest.approx(value, 0.05)
    # The dimension has its noisy term below the line.
    assert np.mean([1 / x.dimension[pairs] for x in found]) == pytest.approx(
        a @ a / a.sum() ** 2, 0.1
    )


def test_digits_are_as_confusable_as_learning_finds_them():
    digits, generator = populations.digits(170), np.random.default_rng(0)
    result = sm.few_shot(samples(digits))
    picks = generator.random((1000, 170)).argsort(axis=1)
    tests, prototypes = digits[:, picks[:, 0]], digits[:, picks[:, 1:6]].mean(axis=2)
    distances = np.sum((tests[:, None] - prototypes) ** 2, axis=-1)
    expected = np.mean(distances < np.einsum("aat->at", distances)[:, None], axis=-1)
    apart = ~np.eye(10, dtype=bool)
    assert np.corrcoef(result.error[apart], expected[apart])[0, 1] > 0.9
    assert result.mean_error == pytest.approx(expected[apart].mean(), rel=0.25)
    far = sm.few_shot(samples(1e150 * (digits + 1e4)))
    assert_allclose(far.error, result.error, rtol=1e-7)


def test_the_table_has_ordered_pairs_and_too_few_samples_are_named():
    X = np.random.default_rng(0).normal(size=(9, 5))
    with pytest.warns(sm.analysis.AnalysisWarning, match="NaN for 'c'"):
        result = sm.few_shot(sm.Samples(X, list("aaabbbbcc")))
    table = result.table.set_index(["first", "second"])
    assert table["error"].dropna().to_dict() == {
        ("a", "b"): result.error[0, 1],
        ("b", "a"): result.error[1, 0],
    }
    assert len(table) == 6


def test_points_are_told_apart_unless_they_coincide():
    error = sm.few_shot(samples(np.repeat([[[0.0]], [[1]], [[1]]], 4, axis=1))).error
    assert (error[0, 1], error[1, 2]) == (0, 0.5)


def test_endless_shots_leave_only_the_noise_of_the_test_sample():
    result = sm.few_shot(samples(draw(np.random.default_rng(0), 50).swapaxes(0, 1)), 10**400)
    assert_allclose(result.snr, result.signal / (2 * np.sqrt(result.signal_noise_overlap)))


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="at least two manifolds"):
        sm.few_shot(samples(populations.noise(1)))
    with pytest.raises(ValueError, match="shots must be an integer of at least 1, got 0"):
        sm.few_shot(samples(populations.noise(2)), 0)
