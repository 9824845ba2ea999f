import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal
from scipy.stats import kurtosis

import softmanifold as sm

SPHERE = sm.Sphere(0.5, 3)


def sweep(shape=SPHERE, alpha=0.5, **options):
    defaults = {"n_features": 20, "repeats": 2, "n_threads": 1, "progress": False}
    return sm.sweep(shape, alpha, **defaults | options)


def as_points(P, N, seed):
    return np.random.default_rng(seed).normal(size=(P, N)), np.resize([1, -1], P)


def as_samples(P, N, seed):
    X, y = as_points(P, N, seed)
    return sm.Samples(X, np.arange(P)[::-1]), dict(enumerate(y[::-1]))


def as_oracle(P, N, seed):
    X, y = as_points(P, N, seed)
    return sm.Oracle(lambda mu, u: X[mu], P, N), y


@pytest.mark.parametrize("draw", [as_points, as_samples, as_oracle])
def test_a_row_is_the_instance_that_the_users_function_draws(draw):
    observables = {"peak": lambda solution: np.abs(solution.weights).max()}
    result = sweep(sm.Ensemble(draw, "own"), observables=observables)
    for row in result.table.itertuples():
        solution = sm.solve(*as_points(10, 20, row.seed))
        expected = solution.q, np.abs(solution.weights).max()
        assert (row.q, row.peak) == pytest.approx(expected, rel=1e-3)
    assert result.summary["peak_stderr"][0] == pytest.approx(result.table["peak"].sem())
    assert result.table[["k", "q_theory"]].isna().all(axis=None)


def test_closures_reach_processes_and_a_store_knows_them_by_name(tmp_path):
    def make(name):
        return sm.Ensemble(lambda P, N, seed: sm.draw(sm.Sphere(0.5, 3), P, N, seed), name)

    options = {"observables": {"b": lambda it: it.weights[0]}, "store": tmp_path / "store"}
    table = sweep(make("own"), n_threads=2, **options).table
    assert table["b"].nunique() == 2
    assert_frame_equal(sweep(sm.Ensemble(pytest.fail, "own"), **options).table, table)
    with pytest.raises(ValueError, match="it is of own, not other"):
        sweep(make("other"), **options)
    options["observables"]["twice"] = lambda it: 2 * it.weights[0]
    assert sweep(make("own"), **options).table["twice"].tolist() == (2 * table["b"]).tolist()


@pytest.mark.parametrize(
    ("draw", "observe", "message"),
    [
        (lambda P, N, seed: None, abs, r"must be \(manifolds, y\).*ensemble 'own'"),
        (lambda P, N, seed: as_points(N, P, seed), abs, "has 20 manifolds and 10 features"),
        (as_points, lambda it: it.weights, "must be one number.*observable 'seen'"),
        (as_points, lambda it: 1 / 0, "ZeroDivisionError.*observable 'seen'"),
    ],
)
def test_a_faulty_function_is_named(draw, observe, message):
    with pytest.warns(UserWarning, match=message):
        result = sweep(sm.Ensemble(draw, "own"), observables={"seen": observe})
    assert set(result.table["status"]) == {"failed"}


@pytest.mark.parametrize(
    ("entries", "excess"),
    [("binary", -2), ("uniform", -1.2), ("laplace", 3), ("exponential", 6), ("sparse", 46 / 9)],
)
def test_entries_have_their_distribution(entries, excess):
    mixture = sm.Mixture([sm.Point(), SPHERE], norms=[3, 1])
    manifolds, _ = sm.draw(sm.ensembles.non_gaussian(mixture, entries), 20, 10_000, 0)
    for part in (manifolds.centers[:10] / 3, np.array(manifolds.axes[10:])):
        values = 100 * part.ravel()
        assert (values.mean(), values.var()) == pytest.approx((0, 1), abs=0.03)
        assert kurtosis(values) == pytest.approx(excess, rel=0.12)


def test_non_gaussian_entries_follow_the_gaussian_theory():
    shapes = [sm.ensembles.non_gaussian(SPHERE, each) for each in ("binary", "student")]
    for row in sweep(shapes, c=2, n_features=150, repeats=10).summary.itertuples():
        assert abs(row.q - row.q_theory) < 4 * row.q_stderr < 0.25 * row.q
        assert abs(row.k - row.k_theory) < 4 * row.k_stderr


def test_correlated_manifolds_share_a_part_and_act_as_what_is_left():
    ensemble = sm.ensembles.correlated(SPHERE, centers=0.5, axes=0.2)
    manifolds, _ = sm.draw(ensemble, 2, 50_000, 0)
    first, second = np.concatenate([manifolds.centers[:, np.newaxis], manifolds.axes], axis=1)
    np.testing.assert_allclose(first @ second.T, np.diag([0.5, 0.2, 0.2, 0.2]), atol=0.02)
    np.testing.assert_allclose(first @ first.T, np.eye(4), atol=0.03)
    # The few shared directions are of no use with balanced labels.
    rest = sm.Mixture([sm.Sphere(0.5 * (0.8 / 0.5) ** 0.5, 3)], norms=[0.5**0.5])
    row = sweep(ensemble, c=2, n_features=200, repeats=10).summary.iloc[0]
    assert abs(row["q"] - sm.theory.predict(rest, 0.5, 2).q) < 4 * row["q_stderr"] < 0.25 * row["q"]


def test_labels_and_the_intercept_are_axes_that_leave_the_usual_rows_alone():
    shapes = [SPHERE, sm.Ensemble(as_points, "own")]
    result = sweep(shapes, fit_intercept=[False, True], positive_fraction=[0.5, 0.2])
    usual = result.select(shape=SPHERE, fit_intercept=False, positive_fraction=0.5)
    assert_frame_equal(usual.table, sweep().table, check_exact=True)
    for row in result.table.iloc[[7, 15]].itertuples():
        manifolds, y = sm.draw(result.shapes[row.shape], 10, 20, row.seed, positive_fraction=0.2)
        assert (np.sum(y > 0), row.q) == (2, sm.solve(manifolds, y, fit_intercept=True).q)


def test_an_intercept_alone_errs_on_the_rare_class():
    row = sweep(alpha=20, fit_intercept=True, positive_fraction=0.2).summary.iloc[0]
    assert row[["trivial", "error", "manifold_error"]].tolist() == pytest.approx([1, 0.2, 0.2])


def test_names_change_no_seed_and_stay_text(tmp_path):
    options = {"n_features": [10, 20], "repeats": {10: 3, 20: 2}}
    options["observables"] = {"=$^$": lambda it: it.q}
    result = sweep({"=a$^$": SPHERE, "b": sm.Point()}, **options)
    assert result.summary["n_instances"].tolist() == [3, 2, 3, 2]
    assert result.table["seed"].equals(sweep([SPHERE, sm.Point()], **options).table["seed"])
    assert result.select(shape=sm.Point()).shapes == {"b": sm.Point()}
    result.to_csv(tmp_path / "table.csv")
    saved = pd.read_csv(tmp_path / "table.csv")
    assert (saved["shape"][0], "'=$^$" in saved) == ("'=a$^$", True)
    figure = Figure()
    sm.plot.sweep(result, figure.add_subplot(121), y="=$^$")
    sm.plot.extrapolation(sm.extrapolate(result, "=$^$"), figure.add_subplot(122))
    figure.savefig(tmp_path / "figure.svg")


def test_a_lazy_solve_stops_at_the_memory_limit_and_a_later_call_goes_on(tmp_path):
    options = {"n_features": 400, "lazy": True, "repeats": 1, "store": tmp_path / "store"}
    with pytest.warns(sm.ConvergenceWarning, match="status memory_limit"):
        sweep(c=1e4, memory_limit=2.5e5, **options)
    assert sweep(c=1e4, **options).table["status"].tolist() == ["optimal"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sm.Ensemble("name", as_points), "draw must be callable"),
        (lambda: sm.Ensemble(as_points, " "), "name must be"),
        (lambda: sm.Ensemble(as_points, "own", has_theory=True), "shape must be"),
        (lambda: sm.draw(sm.Ensemble(as_points, "own"), 2, 2, lazy=True), "do not apply"),
        (lambda: sm.ensembles.non_gaussian(SPHERE, "cauchy"), "entries must be one of"),
        (lambda: sm.ensembles.correlated(SPHERE, 1.5), "centers must be a correlation"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
