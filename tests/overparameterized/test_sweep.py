import contextlib
import pickle
import sqlite3
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import softmanifold as sm
from softmanifold import overparameterized as op
from softmanifold.overparameterized import _sweep

sweep = partial(op.sweep, n_threads=1, progress=False)


def test_a_row_is_the_experiment_that_its_seed_gives():
    result = sweep(n=[5, 8], d=30, exponent=[0.5, 1], teacher=2, label_noise=0.1, repeats=2)
    assert (len(result.table), len(result.summary)) == (8, 4)
    row = pickle.loads(pickle.dumps(result)).table.iloc[-1]
    model = op.Model(op.Spectrum.power_law(30, 1), 2, 0.1)
    data = op.draw(model, 8, row["seed"])
    assert row["real_regression"] == op.risks(model, op.interpolator(data.X, data.z)).regression
    assert row["svm_survival"] == op.risks(model, op.svm(data.X, data.y)).survival
    assert row["binary_classification_theory"] == op.predicted_risks(model, 8).classification
    assert row["support_fraction_theory"] == op.predicted_svm_risks(model, 8).support_fraction


def test_every_c_sees_the_training_sets_of_the_hard_margin(tmp_path):
    stored = partial(sweep, n=8, d=[3, 30], repeats=2, store=tmp_path / "study.db")
    hard, both = stored(), stored(c=[0.1, np.inf])
    with contextlib.closing(sqlite3.connect(tmp_path / "study.db")) as file:
        keys = [key for (key,) in file.execute("SELECT parameters FROM instances")]
    assert len(keys) == 8
    assert '{"d":30,"label_noise":0.0,"n":8,"repeat":0}' in keys
    assert both.parameters == (*hard.parameters, "c")
    rows = both.table[both.table["c"] == np.inf].drop(columns="c").reset_index(drop=True)
    pd.testing.assert_frame_equal(rows, hard.table)
    row = both.table.iloc[0]
    data = op.draw(op.Model(np.ones(3)), 8, row["seed"])
    assert row["svm_survival"] == op.risks(data.model, op.svm(data.X, data.y, c=0.1)).survival
    assert np.isnan(row[["binary_classification", "real_regression_theory"]].astype(float)).all()
    ax = sm.plot.risks(both, Figure().subplots(), x="c")
    assert ax.lines[-1].get_ydata() == both.summary["svm_classification_theory"][2]


def test_a_store_resumes_its_own_study_only(tmp_path, monkeypatch):
    stored = partial(sweep, n=4, store=tmp_path / "study.db")
    expected = sweep(n=4, spectrum=[3, 2, 1, 1, 1], repeats=3).table
    stored(spectrum=[3, 2, 1, 1, 1], repeats=2)
    seeds, measure = [], _sweep._measure
    monkeypatch.setattr(
        _sweep, "_measure", lambda *a, seed, **k: seeds.append(seed) or measure(*a, seed, **k)
    )
    pd.testing.assert_frame_equal(stored(spectrum=[3, 2, 1, 1, 1], repeats=3).table, expected)
    assert seeds == [expected["seed"][2]]
    with pytest.raises(ValueError, match="different study: its spectrum"):
        stored(spectrum=[3, 2, 2, 1, 1])
    with pytest.raises(ValueError, match="different study: its teacher"):
        stored(spectrum=[3, 2, 1, 1, 1], teacher=1)


def test_dask_gives_the_same_table():
    distributed = pytest.importorskip("distributed")
    options = {"n": 6, "d": [6, 1e9], "spikes": 2, "ratio": 5, "repeats": 2}
    local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        table = sweep(**options, cluster=cluster).table
    pd.testing.assert_frame_equal(table, sweep(**options).table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"d": 20, "c": [1, -1]}, "c must be positive"),
        ({"d": 20, "label_noise": [0, 0.7]}, "label_noise must be"),
        ({"d": 20, "ratio": 3}, "got d, ratio"),
        ({"d": 20, "spectrum": np.ones(20)}, "got d, spectrum"),
        ({}, "got none of them"),
        ({"d": 20, "repeats": 10**13}, "rows would need"),
    ],
)
def test_a_bad_grid_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sweep(n=10, **options)


def test_a_plot_has_a_series_for_each_other_parameter():
    result = sweep(n=[4, 6], d=[400, 10, 40], label_noise=0.5, repeats=2)
    ax = sm.plot.support_vectors(result, Figure().subplots())
    rows = result.summary[result.summary["n"] == 6].sort_values("d")
    assert ax.containers[2].get_label() == "fraction of support vectors, n = 6"
    np.testing.assert_array_equal(ax.containers[2][0].get_xydata(), rows[["d", "support_fraction"]])
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), rows["proliferated_theory"])
    with pytest.raises(ValueError, match="x must be one of"):
        sm.plot.risks(result, ax, x="ratio")
    with pytest.raises(ValueError, match="gradient_descent returns"):
        sm.plot.descent(result, ax)
