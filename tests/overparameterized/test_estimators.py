import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.optimize import nnls

from softmanifold import overparameterized as op
from softmanifold.overparameterized import _draw


def problem(n=12, d=20, seed=0):
    generator = np.random.default_rng(seed)
    return generator.standard_normal((n, d)), generator.permutation(np.resize([1.0, -1.0], n))


def assert_is_the_svm(X, y, fit, tolerance=1e-9):
    """Feasible, and in the cone of the samples on its margin."""
    fields = y * (X @ fit.weights)
    assert fields.min() > 1 - tolerance
    np.testing.assert_array_equal(fit.support, fields < 1 + tolerance)
    _, distance = nnls((X.T * y)[:, fit.support], fit.weights)
    assert distance < tolerance * np.linalg.norm(fit.weights)
    assert fit.converged


@pytest.mark.parametrize(("n", "d"), [(1, 1), (1, 5), (12, 12), (12, 200)])
def test_the_interpolator_is_the_pseudoinverse(n, d):
    X, y = problem(n, d)
    for labels in (y, X[:, 0], 0 * y):
        fit = op.interpolator(X, labels)
        np.testing.assert_allclose(fit.weights, np.linalg.pinv(X) @ labels, atol=1e-10)
        np.testing.assert_allclose(fit.coefficients @ X, fit.weights, atol=1e-10)
        np.testing.assert_allclose(fit.fitted, labels, atol=1e-10)


@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_the_svm_meets_its_optimality_conditions(scale):
    X, y = problem(30, 40)
    fit = pickle.loads(pickle.dumps(op.svm(op.Gram(X * scale), y)))
    assert_is_the_svm(X * scale, y, fit)
    assert 0.5 < fit.support_fraction < 1


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.uint16),
        lambda X: X.astype(np.float32),
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
    ],
)
def test_the_type_and_layout_do_not_matter(convert):
    X, y = problem()
    X = np.round(np.abs(X) * 10_000)
    np.testing.assert_array_equal(op.svm(convert(X), y).weights, op.svm(X, y).weights)


def repeated(X, y):
    return np.vstack([X, X[:3], -X[3:4]]), np.concatenate([y, y[:3], -y[3:4]])


def centred(X, y):
    return X - X.mean(axis=0), y


@pytest.mark.parametrize("degrade", [repeated, centred])
def test_dependent_samples_get_the_minimum_norm_answer(degrade, monkeypatch):
    monkeypatch.setattr(_draw, "_BLOCK", 1)
    X, y = degrade(*problem(16, 45))
    gram = op.Gram(X)
    assert gram.rank == np.linalg.matrix_rank(X) < len(X)
    expected = np.linalg.pinv(X, rtol=1e-12) @ y
    np.testing.assert_allclose(op.interpolator(gram, y).weights, expected, atol=1e-12)
    assert_is_the_svm(X, y, op.svm(gram, y))


def test_low_rank_features_recover_the_teachers_projection():
    X, _ = problem(12, 3)
    mixing, _ = problem(3, 30, seed=1)
    teacher = np.array([1.0, -2, 3]) @ mixing
    fit = op.interpolator(X @ mixing, X @ mixing @ teacher)
    np.testing.assert_allclose(fit.weights, teacher, atol=1e-10)


def test_directions_that_the_gram_matrix_rounds_away_are_kept():
    X, _ = problem()
    X[:, 0] *= 1e9
    assert np.linalg.matrix_rank(X @ X.T) < 12
    expected = np.linalg.pinv(X) @ X[:, 1]
    np.testing.assert_allclose(op.interpolator(X, X[:, 1]).weights, expected, atol=1e-5)


def test_rows_of_very_different_norms_lose_nothing():
    X, y = problem()
    scales = np.logspace(-20, 20, len(X))
    fit = op.interpolator(X * scales[:, np.newaxis], y * scales)
    np.testing.assert_allclose(fit.weights, np.linalg.pinv(X) @ y, atol=1e-12)


def test_contradictory_samples_are_explained():
    X, y = problem()
    X[7], y[7] = X[2], -y[2]
    with pytest.raises(ValueError, match=r"cannot be interpolated.* 12 rows of X have rank 11"):
        op.interpolator(X, y)
    with pytest.raises(ValueError, match=r"not separable.*samples \[2, 7\]"):
        op.svm(X, y)


def test_a_fit_beyond_float64_is_refused():
    X, y = problem()
    X[7], y[7] = X[2] + 1e-12 * X[7], -y[2]
    with pytest.raises(ValueError, match="too ill-conditioned"):
        op.interpolator(X, y)


@pytest.mark.parametrize("source", ["lazy", "memory map"])
def test_the_features_are_never_held_whole(source, monkeypatch, tmp_path):
    monkeypatch.setattr(_draw, "_BLOCK", 1 << 14)
    data = op.draw(op.Model(op.Spectrum.isotropic(20_000)), 100, seed=0, lazy=True)
    X = data.X
    if source == "memory map":
        np.save(tmp_path / "X.npy", np.asarray(X).astype(np.float32))
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    try:
        fit = op.svm(X, data.y, n_threads=2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * 100 * 20_000 / 8
    np.testing.assert_allclose(fit.fitted, data.y)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones(3), [1], "X must have 2 non-empty axes"),
        (np.zeros((2, 3)), [1, 1], "X must not be all zero"),
        (np.eye(2) * 1e200, [1, 1], "longest row must have a norm"),
        ([[1, 0, 0], [0, 1, np.nan]], [1, 1], "holds nan at sample 1, feature 2"),
        (np.eye(3), [1, 1], "one entry per row of X, 3, got 2"),
        ([[1, 0], [0, 1]], [1], "one entry per row of X, 2, got 1"),
        (np.broadcast_to(1.0, (10**6, 10**6)), np.broadcast_to(1, 10**6), "Gram matrix.*GB"),
    ],
)
@pytest.mark.parametrize("call", [op.interpolator, op.svm, op.proliferation, op.gradient_descent])
def test_bad_data_is_refused(call, X, y, message):
    with pytest.raises(ValueError, match=message):
        call(X, y)


@pytest.mark.parametrize(("d", "coincide"), [(24, False), (600, True)])
def test_each_loss_leads_to_its_own_estimator(d, coincide):
    X, y = problem(16, d)
    interpolator, svm = np.linalg.pinv(X) @ y, op.svm(X, y).weights
    squared, logistic = (op.gradient_descent(X, y, loss) for loss in ("squared", "logistic"))

    def angle(u, v):
        return np.arccos(min(1, u @ v / np.linalg.norm(u) / np.linalg.norm(v)))

    np.testing.assert_allclose(squared.weights, interpolator, atol=1e-10)
    assert angle(logistic.weights, svm) < 0.01
    assert logistic.angle_to_svm[-1] == pytest.approx(angle(logistic.weights, svm), rel=1e-3)
    assert squared.angle_to_svm[-1] == pytest.approx(angle(interpolator, svm), abs=1e-7)
    assert op.proliferation(X, y).coincide == coincide
    between = angle(squared.weights, logistic.weights)
    assert between < 1e-3 if coincide else between > 0.1


def test_descent_without_an_interpolator_has_no_angle_to_it():
    run = op.gradient_descent([[1, 0], [2, 0]], [1, 1], n_steps=5)
    np.testing.assert_allclose(run.weights, [3 / 5, 0])
    np.testing.assert_array_equal(run.steps, [1, 2, 3, 4, 5])
    assert np.isnan(run.angle_to_interpolator).all()
