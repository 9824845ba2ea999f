import pickle

import numpy as np
import pytest
from scipy import stats

from softmanifold import overparameterized as op
from softmanifold.overparameterized import _draw


def test_spectra_list_their_eigenvalues():
    np.testing.assert_array_equal(op.Spectrum.isotropic(3), [1, 1, 1])
    np.testing.assert_array_equal(op.Spectrum.bilevel(5, 2, 4), [1, 1, 0.25, 0.25, 0.25])
    np.testing.assert_array_equal(op.Spectrum.bilevel(2, 2, 4), [1, 1])
    np.testing.assert_allclose(op.Spectrum.power_law(3, 2), [1, 1 / 4, 1 / 9])
    np.testing.assert_array_equal(op.Spectrum([2, 2, 5, 2]), [2, 2, 5, 2])


def test_effective_dimensions():
    spectrum = op.Spectrum([1, 4, 1, 2])
    assert (spectrum.d, spectrum.d_2, spectrum.d_inf) == pytest.approx((4, 64 / 22, 2))
    flat = op.Spectrum.isotropic(1e14)
    assert (flat.d, flat.d_2, flat.d_inf) == pytest.approx((1e14,) * 3)


@pytest.mark.parametrize("teacher", [{3: -1, 1: 2}, [0, 2, 0, -1]])
def test_labels_follow_the_teacher(teacher):
    model = op.Model([1, 3, 1, 5], teacher)
    data = op.draw(model, 4, seed=0)
    np.testing.assert_allclose(data.z, data.X @ [0, 2, 0, -1])
    np.testing.assert_array_equal(data.y, np.sign(data.z))
    assert model.signal == 17


def test_features_and_noise_have_the_stated_law():
    data = op.draw(op.Model(op.Spectrum.bilevel(1000, 100, 25), 7, label_noise=0.2), 1000, seed=0)
    assert data.X[:, :100].var() == pytest.approx(1, rel=0.02)
    assert data.X[:, 100:].var() == pytest.approx(1 / 25, rel=0.02)
    assert np.mean(data.y != np.sign(data.X[:, 7])) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_lazy_features_are_the_stored_ones(monkeypatch, n_threads):
    monkeypatch.setattr(_draw, "_BLOCK", 60)
    teacher = np.arange(95.0)
    model = op.Model(op.Spectrum.power_law(95, 1), teacher, label_noise=0.3)
    stored = op.draw(model, 6, seed=5, n_threads=1)
    lazy = pickle.loads(pickle.dumps(op.draw(model, 6, seed=5, lazy=True, n_threads=n_threads)))
    np.testing.assert_array_equal(lazy.X, stored.X)
    np.testing.assert_array_equal(lazy.y, stored.y)
    np.testing.assert_allclose(lazy.z, stored.X @ teacher)
    assert len(np.unique(np.round(stored.X / np.sqrt(model.spectrum), 12))) == stored.X.size
    fit = op.interpolator(lazy.X, lazy.z, n_threads=n_threads)
    np.testing.assert_allclose(fit.weights, np.linalg.pinv(stored.X) @ stored.z, atol=1e-10)


def test_a_fresh_seed_is_recorded():
    model = op.Model(np.ones(4))
    first, second = op.draw(model, 2), op.draw(model, 2)
    assert first.seed != second.seed
    np.testing.assert_array_equal(op.draw(model, 2, first.seed).X, first.X)


def test_compact_draws_have_the_law_of_plain_ones():
    model = op.Model([4.0] * 2 + [1.0] * 9 + [0.3] * 14, {1: 0.5, 5: 1, 6: -1, 20: 2}, 0.1)

    def figures(data):
        risks = op.risks(data.model, np.linalg.pinv(data.X) @ data.y)
        return risks.survival, risks.contamination, np.linalg.slogdet(data.X @ data.X.T)[1]

    assert _draw.draw_compact(model, 5, 0, 1).X.shape == (5, 14)
    compact = [figures(_draw.draw_compact(model, 5, seed, 1)) for seed in range(400)]
    plain = [figures(op.draw(model, 5, seed)) for seed in range(400, 800)]
    assert stats.ks_2samp(compact, plain).pvalue.min() > 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: op.Spectrum([1, 0, 2]), "spectrum must be positive.*0.0 at feature 1"),
        (lambda: op.Model([1, -2]), "spectrum must be positive.*-2.0 at feature 1"),
        (lambda: op.Spectrum([1, np.nan]), "spectrum must be finite"),
        (lambda: op.Spectrum([]), "spectrum must not be empty"),
        (lambda: op.Spectrum.isotropic(2.5), "d must be a whole number.*2.5"),
        (lambda: op.Spectrum.isotropic([2, 3]), "d must be a single number"),
        (lambda: op.Spectrum.bilevel(5, 6, 2), "spikes must be at most d.*6.*5"),
        (lambda: op.Spectrum.bilevel(5, 1, -2), "ratio must be.*-2"),
        (lambda: op.Spectrum.power_law(100, 50), "exponent=50 takes the spectrum below"),
        (lambda: op.Spectrum.power_law(1e14, 1), "would need .* GB"),
        (lambda: op.Model([1, 1], label_noise=0.6), "label_noise must be.*0.5, got 0.6"),
        (lambda: op.Model([1, 1], label_noise=-0.1), "label_noise must be.*got -0.1"),
        (lambda: op.Model([1, 1], teacher=2), "index must be below d=2, got 2"),
        (lambda: op.Model([1, 1], teacher=-1), "teacher must be an integer"),
        (lambda: op.Model([1, 1], teacher=[1, 2, 3]), "teacher must have d=2 coefficients"),
        (lambda: op.Model([1, 1], teacher=[0, 0]), "teacher's largest coefficient.*got 0"),
        (lambda: op.draw([1, 1], 1), "model must be a Model"),
        (lambda: op.draw(op.Model(op.Spectrum.isotropic(1e13)), 100), "lazy=True.*GB"),
    ],
)
def test_bad_models_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
