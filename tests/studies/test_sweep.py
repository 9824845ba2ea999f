import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import softmanifold as sm
from softmanifold.studies import _observables
from support import jobs as J

SPHERE = sm.Sphere(0.25, 10)
CLOUD = sm.Cloud.power_law(5, 0.5, 3, 1.0)


def sweep(shape=SPHERE, alpha=0.5, **options):
    defaults = {"n_features": 20, "repeats": 2, "n_threads": 1, "progress": False}
    return sm.sweep(shape, alpha, **defaults | options)


@pytest.mark.parametrize(
    ("shape", "alpha", "c", "options"),
    [
        (SPHERE, 0.5, 3.0, {"lazy": True}),
        (SPHERE, 0.3, np.inf, {"lazy": True, "n_features": 1000}),
        (SPHERE, 1.0, 3.0, {"slack": "center", "lazy": True}),
        (sm.Point(), 4.0, np.inf, {"n_features": 150}),
        (sm.Mixture([sm.Point(), sm.Sphere(0.5, 2)], norms=[2, 0.5]), 0.8, 2.0, {}),
        (CLOUD, 0.5, 2.0, {}),
        # Two thirds of these are embedded, and take their anchors from t.
        (sm.Ellipsoid([2, 0.7]), 0.25, 1.0, {}),
    ],
)
def test_every_observable_agrees_with_the_theory(shape, alpha, c, options):
    options = {"n_features": 300, "repeats": 12, "sigma": 0.7, "c": c} | options
    row = sweep(shape, alpha, **options).summary.iloc[0]
    assert row["n_instances"] == 12
    assert row["q"] > 15 * row["q_stderr"]
    for name in _observables.OBSERVABLES:
        if row["slack"] == "center" and name in ("radius", "dimension"):
            assert np.isnan(row[name])
            continue
        noise = np.hypot(row[f"{name}_stderr"], row[f"{name}_theory_stderr"])
        # A share of manifolds is not resolved beyond one of those drawn.
        resolution = 1 / (12 * alpha * options["n_features"])
        assert row[name] == pytest.approx(row[f"{name}_theory"], abs=4 * noise + resolution), name


def test_the_geometry_is_measured_under_least_slack():
    row = sweep(sm.Ellipsoid([1, 0.3]), 1.3, c=np.inf, n_features=100, repeats=8).summary.iloc[0]
    assert row["k"] == 0
    for name in ("radius", "dimension"):
        assert row[f"{name}_stderr"] < 0.03 * row[name]
        assert row[name] == pytest.approx(row[f"{name}_theory"], abs=4 * row[f"{name}_stderr"])


def test_a_row_is_the_instance_of_its_seed_beside_the_theory_of_its_point():
    table = sweep([SPHERE, sm.Point()], [0.5, 0.8], c=[1, 10], sigma=[0, 0.5], seed=4).table
    assert len(table) == 32
    assert table["seed"].nunique() == 16
    for row in table.iloc[[1, 14, 23]].itertuples():
        shape = SPHERE if row.shape == "Sphere(0.25, 10)" else sm.Point()
        solution = sm.solve(*sm.draw(shape, round(20 * row.alpha), 20, row.seed), row.c)
        assert (row.q, row.gap, row.status) == (solution.q, solution.gap, solution.status)
        assert row.error == solution.sample_error(row.sigma)
        assert row.manifold_error == solution.manifold_error()
        state = sm.theory.predict(shape, row.alpha, row.c)
        assert (row.q_theory, row.error_theory) == (state.q, state.error(row.sigma))


@pytest.mark.parametrize("lazy", [False, True])
def test_a_row_depends_on_nothing_but_itself(lazy):
    small = sweep(c=10, sigma=0.5, lazy=lazy).table
    shapes = [sm.Point(), sm.Sphere(0.25, 10.0)]
    grid = {"c": [10.0, 1], "n_features": [10, 20], "sigma": [1, 0.5], "repeats": 3}
    large = sweep(shapes, np.array([1, 0.5]), **grid, lazy=lazy, n_threads=2).table
    rows = large[large["seed"].isin(small["seed"]) & (large["sigma"] == 0.5)]
    assert_frame_equal(rows.reset_index(drop=True), small, check_exact=True)
    assert not set(sweep(lazy=lazy, seed=1).table["q"]) & set(small["q"])


def test_the_size_rule_is_recorded():
    table = sweep(alpha=0.1, n_features=[200, 4000], repeats=1).table
    assert table["lazy"].tolist() == [False, True]
    assert table["q"][1] == pytest.approx(table["q_theory"][1], rel=0.03)


def test_beyond_the_soft_capacity_the_weights_vanish():
    row = sweep(alpha=8).summary.iloc[0]
    for name, value in {"q": 0, "k": 0, "trivial": 1, "error": 0.5, "manifold_error": 0.5}.items():
        assert row[name] == row[f"{name}_theory"] == value
    assert row[["radius", "dimension"]].isna().all()


def test_the_theory_poses_each_rows_problem_and_a_rule_is_told_it():
    options = {"slack": "point", "penalty": "l1", "fit_intercept": True, "positive_fraction": 0.3}
    row = sweep(CLOUD, 0.5, c=2, **options).summary.iloc[0]
    assert row["q_theory"] == sm.theory.predict(CLOUD, 0.5, 2, **options).q > 0
    best = sweep(sm.Point(), [0.5, 80], c=sm.theory.optimal_c, sigma=1, **options).summary
    expected = sm.theory.optimal_c(sm.Point(), 0.5, 1, **options)
    assert best["c"][0] == pytest.approx(expected, rel=0.005)
    assert best["q_theory"][1] == 0
    assert sweep(theory=False).table["q_theory"].isna().all()


def test_shapes_that_print_alike_stay_apart():
    shapes = [CLOUD, sm.Cloud(CLOUD.points * (1 + 1e-12)), sm.Cloud(CLOUD.points.copy())]
    result = sweep(shapes, theory=False)
    assert list(result.shapes.values()) == shapes[:2]
    assert result.summary["shape"].tolist() == list(result.shapes)


def test_a_failed_instance_is_recorded_and_the_sweep_goes_on():
    with pytest.warns(UserWarning, match="2 of 4 instances failed"):
        result = sweep(n_features=[10**12, 20])
    assert result.table["status"].tolist() == ["failed", "failed", "optimal", "optimal"]
    assert "would need" in result.table["message"][0]
    assert result.summary["n_excluded"].tolist() == [2, 0]


def test_an_uncertified_instance_keeps_its_gap_and_stays_out_of_the_summary(monkeypatch):
    monkeypatch.setattr(_observables, "solve", lambda *a, **k: sm.solve(*a, **k, max_iter=2))
    with pytest.warns(sm.ConvergenceWarning, match="2 of 2 instances were not certified") as caught:
        result = sweep()
    assert len(caught) == 1
    assert (result.table["gap"] > 1e-3).all()
    assert np.isnan(result.summary["q"][0])


def test_a_store_grows_with_the_grid_and_refuses_another_study(tmp_path, monkeypatch):
    store, seeds = tmp_path / "sweep.sqlite", []
    sweep(store=store)
    monkeypatch.setattr(_observables, "draw", lambda *a: seeds.append(a[3]) or sm.draw(*a))
    table = sweep(alpha=[0.5, 1], repeats=3, store=store).table
    assert seeds == table["seed"].tolist()[2:]
    assert J.n_stored(store) == 6
    assert_frame_equal(table, sweep(alpha=[0.5, 1], repeats=3).table, check_exact=True)
    noisy = sweep(sigma=[0, 1], store=store).table
    assert_frame_equal(noisy, sweep(sigma=[0, 1]).table, check_exact=True)
    for other in ({"seed": 1}, {"shape": sm.Sphere(0.5, 10)}):
        with pytest.raises(ValueError, match="different study"):
            sweep(store=store, **other)


def test_the_result_pickles_prints_and_exports(tmp_path):
    result = pickle.loads(pickle.dumps(sweep(c=[1, np.inf])))
    assert "q_theory" in repr(result)
    result.to_csv(tmp_path / "table.csv")
    back = pd.read_csv(tmp_path / "table.csv", keep_default_na=False)
    assert_frame_equal(back, result.table, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "sphere"}, "shape must be a Point"),
        ({"shape": sm.Sphere(1, 2.5)}, "fractional"),
        ({"alpha": []}, "alpha must not be empty"),
        ({"alpha": [1, np.nan]}, "alpha must be a finite positive number, got nan"),
        ({"alpha": [[1, 2]]}, "alpha must be"),
        ({"alpha": 0.01}, "alpha=0.01 with n_features=20 gives no manifold"),
        ({"alpha": 1e300}, "more than any machine"),
        ({"c": 0}, "c must be positive"),
        ({"c": "1"}, "c must be a number"),
        ({"n_features": 20.5}, "n_features must be an integer"),
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": 10**12}, "a sweep of 1000000000000 rows would need"),
        ({"seed": -1}, "seed must be"),
        ({"sigma": -1}, "sigma must be"),
        ({"slack": "centre"}, "slack must be one of"),
        ({"slack": "point"}, "slack='point' has no meaning"),
        ({"shape": CLOUD, "slack": "point", "lazy": True}, "needs dense"),
        ({"lazy": "yes"}, "lazy must be"),
        ({"repeats": lambda N: N / 7}, "repeats at n_features=20 must be an integer"),
        ({"alpha": range(1, 10**12)}, "more values than the limit of 100,000"),
        ({"memory_limit": 1e4}, "would need 1.76e-05 GB, but memory_limit is 1e-05 GB"),
        ({"memory_limit": "8GB"}, "memory_limit must be"),
        ({"fit_intercept": "yes"}, "fit_intercept must be"),
        ({"positive_fraction": 0}, "positive_fraction must"),
        ({"observables": [abs]}, "observables must map"),
        ({"observables": {"q": abs}}, "cannot have the name 'q'"),
        ({"observables": {"sweep": abs}}, "cannot have the name 'sweep'"),
        ({"observables": {"peak": 1}}, "must be callable"),
        ({"shape": {"a": SPHERE, "b": SPHERE}}, "two names to one shape"),
        ({"shape": [sm.Ensemble(abs, "a"), sm.Ensemble(min, "a")]}, "two different entries"),
        ({"n_threads": 0}, "n_threads must be"),
    ],
)
def test_bad_arguments_are_refused_before_a_store_is_made(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        sweep(**options, store=tmp_path / "sweep.sqlite")
    assert not list(tmp_path.iterdir())
