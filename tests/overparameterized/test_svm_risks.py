"""The SVM with a teacher: against simulation, the plain iteration, and its known limits."""

import numpy as np
import pytest
from scipy import optimize
from scipy.special import ndtr

import softmanifold as sm
from softmanifold import overparameterized as op

SPREAD = np.random.default_rng(0).normal(size=120)


@pytest.mark.parametrize(
    ("options", "statuses"),
    [
        ({"n": 100, "d": 3000, "spikes": 5, "ratio": 1000}, {"ok"}),
        ({"n": 100, "d": 3000, "spikes": 5, "ratio": 1000, "label_noise": 0.1, "c": 0.1}, {"ok"}),
        ({"n": 150, "d": 400, "exponent": 1, "teacher": {1: 1, 30: -4}, "c": [1, np.inf]}, {"ok"}),
        ({"n": 200, "d": 120, "exponent": 1.5, "teacher": SPREAD, "c": [10, np.inf]}, {"ok"}),
        ({"n": 300, "d": 60}, {"ok"}),
        ({"n": 300, "d": 40, "label_noise": 0.2, "c": [0.01, np.inf]}, {"ok", "not_separable"}),
    ],
)
def test_the_prediction_matches_simulation(options, statuses):
    result = op.sweep(**options, repeats=30, n_threads=1, progress=False)
    assert set(result.table["status"]) == statuses
    summary = result.summary
    for name in ("svm_classification", "svm_survival", "svm_contamination", "support_fraction"):
        stderr = summary[f"{name}_stderr"]
        assert (abs(summary[name] - summary[f"{name}_theory"]) < 3.5 * stderr).all(), name
        assert (stderr < 0.08 * summary[name]).all()


@pytest.mark.parametrize(("n", "c", "noise"), [(30, 2.0, 0.0), (200, 0.5, 0.15)])
def test_it_is_the_fixed_point_of_the_cavity_equations(n, c, noise):
    variances, teacher = np.arange(1.0, 121) ** -1, SPREAD
    found = op.predicted_svm_risks(op.Model(variances, teacher, noise), n, c)
    signal = variances * teacher**2 / (variances @ teacher**2)
    # Midpoints of the teacher's signed field s, and the other field in closed form.
    s = np.arange(-8, 8, 1e-3) + 5e-4
    mass = 2e-3 * np.exp(-(s**2) / 2) / np.sqrt(2 * np.pi) * np.where(s > 0, 1 - noise, noise)
    m, q, V = 0.1, 1.0, 1.0
    for _ in range(400):
        spread, gain = np.sqrt(q - m**2), c / (1 + c * V)
        t = (1 - m * s) / spread
        density = np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)
        V_hat = n * gain * mass @ ndtr(t)
        m_hat = n * gain * spread * mass @ (s * (t * ndtr(t) + density)) + m * V_hat
        q_hat = n * (gain * spread) ** 2 * mass @ ((1 + t**2) * ndtr(t) + t * density)
        e = variances / (1 + V_hat * variances)
        new = m_hat * signal @ e, (m_hat**2 * signal + q_hat) @ e**2, e.sum()
        m, q, V = (np.array([m, q, V]) + new) / 2
    amplitude = np.sqrt(variances @ teacher**2)
    assert found.support_fraction == pytest.approx(mass @ ndtr(t), rel=1e-5)
    assert found.survival == pytest.approx(m / amplitude, rel=1e-5)
    assert found.regression == pytest.approx(amplitude**2 - 2 * amplitude * m + q, rel=1e-5)
    assert found.contamination**2 == pytest.approx(q - m**2 - q_hat * signal @ e**2, rel=1e-5)


def test_once_all_are_support_vectors_it_is_the_interpolator():
    model = op.Model(op.Spectrum.bilevel(10**8, 5, 3e3), label_noise=0.1)
    svm, interpolator = op.predicted_svm_risks(model, 100), op.predicted_risks(model, 100).binary
    assert svm.support_fraction == pytest.approx(1, abs=1e-12)
    for name, value in vars(interpolator).items():
        assert getattr(svm, name) == pytest.approx(value, rel=1e-8)


def test_random_labels_give_the_theory_of_points():
    n, c = np.array([[50], [150], [400]]), np.array([0.1, 10, np.inf])
    model = op.Model(np.full(100, 1 / 100), label_noise=0.5)
    found, state = op.predicted_svm_risks(model, n, c), sm.theory.predict(sm.Point(), n / 100, c)
    np.testing.assert_allclose(found.regression - model.signal, state.q, rtol=1e-7)
    np.testing.assert_allclose(found.support_fraction, 1 - state.regimes.interior, rtol=1e-7)
    np.testing.assert_allclose(found.classification, 0.5)
    assert found.separable[:, 0].tolist() == [True, True, False]


def test_with_many_samples_the_risk_falls_as_half_of_d_over_n():
    # The maximal-stability perceptron has 0.5005 d/n (Opper et al. 1990), and d support vectors.
    n = np.array([1e9, 1e15])
    found = op.predicted_svm_risks(op.Model(op.Spectrum.isotropic(10**5)), n)
    np.testing.assert_allclose(found.classification * n / 1e5, 0.5005, atol=1e-4)
    np.testing.assert_allclose(found.support_fraction * n / 1e5, 1, rtol=1e-6)


def test_noisy_labels_stop_being_separable_where_a_projection_says():
    generator = np.random.default_rng(0)
    s, other = generator.normal(size=(2, 200_000))
    s = np.abs(s) * np.where(generator.random(len(s)) < 0.1, -1, 1)
    share = optimize.minimize_scalar(lambda t: np.mean(np.maximum(other - t * s, 0) ** 2)).fun
    model = op.Model(op.Spectrum.power_law(1000, 1), label_noise=0.1)
    n = np.round(1000 / share * np.array([0.97, 1.03]))
    assert op.predicted_svm_risks(model, n).separable.tolist() == [True, False]


def test_extreme_models_are_solved():
    generator = np.random.default_rng(0)
    for noise in [0, 1e-6, 0.1, 0.5] * 4:
        d, n = (10 ** generator.uniform(1, 15, 2)).round()
        spectrum = op.Spectrum.bilevel(
            d, round(d ** generator.random()), 10 ** generator.uniform(0, 30)
        )
        c = [10 ** generator.uniform(-30, 30), np.inf]
        found = op.predicted_svm_risks(op.Model(spectrum, 3, noise), n, c)
        assert found.converged.all()
        assert np.isfinite(found.regression).all()


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("d", "c"), [(5, np.inf), (5, 0.3), (90, 0.3)])
def test_the_svm_is_optimal_on_both_sides_of_n_equals_d(d, c, lazy):
    data = op.draw(op.Model(op.Spectrum.power_law(d, 1)), 60, seed=0, lazy=lazy)
    fit, X = op.svm(data.X, data.y, c=c), np.asarray(data.X)
    beta, fields = fit.coefficients * data.y, data.y * (X @ fit.weights)
    np.testing.assert_allclose(fit.coefficients @ X, fit.weights, atol=1e-4)
    np.testing.assert_allclose(fit.fitted * data.y, fields)
    np.testing.assert_allclose((fields + beta / c)[fit.support], 1, atol=1e-4)
    np.testing.assert_allclose(beta[~fit.support], 0, atol=1e-4)
    assert beta.min() > -1e-4
    assert fields[~fit.support].min() > 1


def test_a_sweep_with_few_features_shows_the_svm():
    shown = repr(op.sweep(n=[6, 8], d=3, repeats=2, n_threads=1, progress=False))
    assert "svm_classification" in shown
    assert "NaN" not in shown


def test_many_samples_need_no_gram_matrix():
    model = op.Model([1, 1, 1], label_noise=0.1)
    data = op.draw(model, 200_000, seed=0)
    assert op.risks(model, op.svm(data.X, data.y, c=1)).classification < 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: op.predicted_svm_risks([1, 1], 3), "model must be a Model"),
        (lambda: op.predicted_svm_risks(op.Model([1]), 0), "n must be a whole number"),
        (lambda: op.predicted_svm_risks(op.Model([1]), 3, 0), "c must be positive"),
        (lambda: op.predicted_svm_risks(op.Model([1]), [3, 4], [1, 2, 3]), "do not broadcast"),
        (lambda: op.svm([[1], [2]], [1, 1], c=[1, 2]), "c must be a single number"),
        (lambda: op.svm([[1e20, 0]], [1], c=2), r"got c=2 and a norm of 1e\+20"),
        (lambda: op.svm([[1], [2]], [1, -1]), r"not separable.*samples \[0, 1\]; a finite c"),
        (lambda: op.svm([[1], [np.nan]], [1, -1]), "X must be finite.*sample 1"),
        (lambda: op.svm([[1], [2]], [1]), "one entry per row of X, 2, got 1"),
        (lambda: op.interpolator([[1], [2]], [1, 1]), "d=1 with n=2; samples are rows"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
