import shutil
import sqlite3
import sys
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import softmanifold as sm
from softmanifold._base import _version
from softmanifold.runner._task import Task
from softmanifold.studies import _scaling_law
from support.processes import TESTS, run_python

DATA = TESTS / "runner" / "data"
QUIET = {"n_threads": 1, "progress": False}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study"


def delete(store, condition):
    with closing(sqlite3.connect(store)) as file, file:
        file.execute(f"DELETE FROM instances WHERE {condition}")


def assert_same(loaded, result):
    assert type(loaded) is type(result)
    assert_frame_equal(loaded.table, result.table, check_exact=True)
    assert_frame_equal(loaded.summary, result.summary, check_exact=True)


@pytest.fixture
def released(store, monkeypatch):
    """Return the opener of what release 0.1.0 stored. No instance can then be computed."""
    monkeypatch.setattr(_version, "__version__", "0.1.0")
    monkeypatch.setattr(Task, "run", None)
    return lambda kind: sm.load(shutil.copy(DATA / f"release-{kind}.sqlite", store))


def assert_as_released(table, kind):
    expected = pd.read_csv(DATA / f"release-{kind}.csv")
    assert_frame_equal(table[expected.columns], expected, rtol=1e-7)
    assert table["seed"].equals(expected["seed"])


def test_a_released_sweep_opens_whole_and_resumes(released, store):
    loaded = released("sweep")
    assert_as_released(loaded.table, "sweep")
    shapes = [sm.Sphere(0.25, 2), sm.Mixture([sm.Point(), sm.Sphere(0.5, 2)], [1, 2], [1, 2])]
    assert list(loaded.shapes.values()) == shapes
    assert_same(loaded, sm.sweep(shapes, [0.5, 6], [1, np.inf], 20, 2, 5, store, sigma=[0, 0.5]))
    assert store.read_bytes() == (DATA / "release-sweep.sqlite").read_bytes()


def test_a_released_scaling_study_opens_whole_and_resumes(released, store):
    loaded = released("scaling")
    assert (len(loaded.table), loaded.table["seed"][0]) == (170, 7373039482446227887)
    found = loaded.alpha_c, loaded.alpha_c_stderr, loaded.exponent, loaded.alpha_c_theory
    assert found == pytest.approx((2.02294, 0.072643, 0.44850, 2), rel=1e-4)
    assert loaded.converged
    resumed = sm.finite_size_scaling(sm.Point(), [4, 24], "hard", 1, repeats=10, store=store)
    assert_same(loaded, resumed)


def test_a_released_overparameterized_sweep_opens_whole_and_resumes(released, store):
    loaded = released("overparameterized")
    assert_as_released(loaded.table, "overparameterized")
    grid = {"spikes": 2, "ratio": 10, "label_noise": [0, 0.5], "repeats": 2, "seed": 2}
    assert_same(loaded, sm.overparameterized.sweep([4, 8], 40, **grid, store=store))


def test_a_rule_that_now_chooses_another_c_mixes_no_rows(store):
    def run(rule):
        options = {"penalty": "l1", "sigma": [0.5, 1], "theory": False} | QUIET
        return sm.sweep(sm.Point(), [0.5, 1], rule, [10, 20], 2, store=store, **options)

    # Release 0.1.0 did not tell the rule the penalty, and wrote no notes.
    as_released = partial(sm.theory.optimal_c, penalty="l2")
    old = run(as_released)
    assert old.table["c"][0] == pytest.approx(sm.theory.optimal_c(sm.Point(), 0.5, 0.5), rel=0.005)
    with closing(sqlite3.connect(store)) as file, file:
        file.execute("DROP TABLE notes")
    assert sorted(sm.load(store).table["seed"]) == sorted(old.table["seed"])
    assert len(sm.extrapolate(sm.load(store), "mean_slack").table) == 4
    assert_same(run(as_released), old)

    with pytest.warns(UserWarning, match=f"where the store has c={old.table['c'][0]:g}"):
        new = run(sm.theory.optimal_c)
    assert not set(new.table["seed"]) & set(old.table["seed"])
    both = sm.load(store).select(sigma=1)
    assert both.summary["n_instances"].tolist() == [2] * 8
    with pytest.raises(ValueError, match="also varies c"):
        sm.collapse(both)


def test_an_observable_that_a_store_lacks_is_named():
    with pytest.warns(UserWarning, match="4 of 4 stored rows lack dimension, mean_square_slack"):
        assert sm.load(DATA / "version-1.sqlite").table["radius"].isna().all()


def test_a_sweep_comes_back_as_it_was_returned_or_as_far_as_it_got(store):
    box = sm.CustomShape(lambda U: -0.2 * np.sign(U), 1, "box")
    shapes = [sm.Sphere(0.5, 2), sm.ensembles.non_gaussian(sm.Point()), box]
    options = {"sigma": [1, 0], "observables": {"z": lambda it: it.q, "a": lambda it: it.gap}}
    result = sm.sweep(shapes, [0.4, 0.2], 1, [20, 10], 2, store=store, **options, **QUIET)
    loaded = sm.load(store)
    assert_same(loaded, result)
    assert list(loaded.shapes) == ["Sphere(0.5, 2)", "Point() with binary entries", "box"]
    with pytest.raises(ValueError, match="keeps no function"):
        sm.draw(loaded.shapes["box"], 2, 2)
    delete(store, """parameters LIKE '%"repeat":1%'""")
    assert sm.load(store).table["q"].tolist() == result.table.query("repeat == 0")["q"].tolist()
    delete(store, "1")
    assert sm.load(store).table.columns.tolist()[:5] == result.table.columns.tolist()[:5]


def test_a_store_gives_the_rows_of_every_call(store):
    for size, loads in {10: [0.5, 1], 20: [0.6]}.items():
        sm.sweep({"dot": sm.Point()}, loads, 1, size, 2, store=store, fit_intercept=True, **QUIET)
    summary = sm.load(store).select(shape="dot", fit_intercept=True).summary
    assert summary[["n_features", "alpha"]].to_numpy().tolist() == [[10, 0.5], [10, 1], [20, 0.6]]
    assert summary["q_theory"].notna().all()


def test_an_unfinished_scaling_study_opens_and_says_so(store, monkeypatch):
    monkeypatch.setattr(_scaling_law, "_N_RESAMPLES", 20)
    result = sm.finite_size_scaling(
        sm.Point(), [4, 24], "hard", 1, repeats=10, store=store, **QUIET
    )
    assert repr(sm.load(store)) == repr(result)
    for condition, has_fit in [
        ('"repeat":9', True),
        ('"n_features":24', False),
        ("measure", False),
    ]:
        delete(store, f"parameters LIKE '%{condition}%'")
        with pytest.warns(sm.ConvergenceWarning, match="unfinished"):
            loaded = sm.load(store)
        assert (loaded.converged, np.isfinite(loaded.alpha_c)) == (False, has_fit)
        assert len(loaded.table) > 0


def test_an_overparameterized_sweep_keeps_its_teacher_and_spectrum(store):
    options = {"spectrum": np.arange(9.0, 0, -1), "teacher": {1: 2.0, 3: -1.0}, "c": [np.inf, 1]}
    result = sm.overparameterized.sweep([4, 3], **options, repeats=2, store=store, **QUIET)
    assert_same(sm.load(store), result)
    with closing(sqlite3.connect(store)) as file, file:
        file.execute("DROP TABLE notes")
    with pytest.warns(UserWarning, match="does not hold its teacher"):
        assert sm.load(store).table["real_regression_theory"].isna().all()


def test_other_files(store):
    sm.Classifier([1.0, 2.0], 0.5).save(store)
    assert sm.load(store).weights.tolist() == [1, 2]
    for text, message in [("", "empty"), ("alpha,q\n", "cannot load")]:
        store.write_text(text)
        with pytest.raises(ValueError, match=message):
            sm.load(store)
    with pytest.raises(FileNotFoundError):
        sm.load(store.with_name("absent"))
    assert list(store.parent.iterdir()) == [store]


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are those of Linux")
def test_a_damaged_store_gives_a_result_or_one_line():
    run = run_python("from support import fuzz_stores; fuzz_stores.main(50)")
    assert run.returncode == 0, run.stderr
    assert min(int(word) for word in run.stdout.split() if word.isdigit()) > 5


@pytest.mark.parametrize("rule", ["snr", "canonical"])
def test_a_rule_of_thumb_can_be_tried_under_the_hinge(rule):
    choose = partial(sm.theory.optimal_c, rule=rule)
    result = sm.sweep(sm.Point(), 0.5, choose, 10, 2, penalty="l1", sigma=0.5, **QUIET)
    assert result.table["c"][0] == pytest.approx(choose(sm.Point(), 0.5, 0.5), rel=0.005)
