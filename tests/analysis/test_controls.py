"""What `analyze` says of one set beyond its draws, and its runs through a store."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

import softmanifold as sm
from softmanifold.analysis import _run, _saving
from support import areas, populations

QUICK = {"soft": False, "predict": False, "relative_stderr": 0.02, "n_threads": 1}


def area(seed, n_trials=8, n_neurons=60, noise=1.0):
    return areas.gaussian(np.random.default_rng(seed), n_trials, n_neurons, noise, 6)


def test_a_subsampled_set_gets_a_subsampled_null():
    noise = populations.samples(populations.noise(20, 6, 100))
    result = sm.analyze(noise, shuffle=True, subsample=3, **QUICK)
    null = result.shuffled
    assert null.n_samples == 3
    assert_allclose([null.hard, null.joint_hard, result.subsampled.hard], 2 / 3, rtol=0.05)
    assert min(null.p_value, null.joint_p_value) > 0.05
    structured = sm.analyze(area(0), shuffle=True, **QUICK).shuffled
    assert max(structured.p_value, structured.joint_p_value) < 0.001


def test_without_structure_the_p_values_are_uniform():
    options = populations.HARD_ONLY | {"shuffle": True, "n_draws": 16, "rank": 0}
    sets = (populations.samples(populations.noise(4, 4, 20, seed)) for seed in range(100))
    found = np.array([sm.analyze(x, i, **options).shuffled.p_value for i, x in enumerate(sets)])
    assert 0.01 <= np.mean(found < 0.05) <= 0.1
    assert 0.4 < np.mean(found < 0.5) < 0.6


def test_the_smallest_count_is_that_of_all_the_sets():
    results = sm.analyze({"a": area(0), "b": area(1, 5)}, subsample=True, joint=False, **QUICK)
    assert [each.subsampled.n_samples for each in results.values()] == [5, 5]


def test_the_curve_of_unrelated_points_is_two_over_their_number():
    noise = populations.samples(populations.noise(12, 10, 130))
    result = sm.analyze(noise, origin=0, curve=True, **QUICK)
    curve = result.curve
    assert curve.n_samples.tolist() == [2, 4, 8, 10]
    assert_allclose([curve.joint, curve.mean_field], [2 / curve.n_samples] * 2, rtol=0.08)
    assert curve.joint[-1] == result.joint.hard


def test_intervals_hold_new_data_where_the_error_of_the_draws_does_not():
    options = QUICK | {"relative_stderr": 0.005, "joint": False, "rank": 0}
    results = [sm.analyze(area(i), intervals=i < 4, **options) for i in range(20)]
    spread = np.std([each.capacity.hard for each in results])
    rows = [each.intervals.table.loc[0] for each in results[:4]]
    assert rows[0]["low"] < results[0].capacity.hard < rows[0]["high"]
    assert spread > 4 * results[0].capacity.hard_stderr
    assert 3 * spread < np.mean([row["high"] - row["low"] for row in rows]) < 6 * spread
    same = sm.analyze(area(0), intervals="trials", **QUICK).intervals
    assert "same neurons" in same.covers
    assert same.measures[0] == "capacity"


def test_a_store_keeps_each_layer_and_changes_nothing(tmp_path, monkeypatch):
    sets = {1: area(0, 6, 14, 1.5), "late": area(1, 6, 30)}
    store, options = tmp_path / "store.sqlite", QUICK | {"shots": 2}

    def plain(results):
        return {name: _saving.plain(each) for name, each in results.items()}

    expected = sm.analyze(sets, **options)
    assert expected["late"].joint.subset < 6
    assert plain(sm.analyze(sets, store=store, **options)) == plain(expected)
    assert plain(sm.load(store)) == plain(expected)
    with closing(sqlite3.connect(store)) as file, file:
        file.execute("DELETE FROM instances WHERE results LIKE '%\"n_features\":30%'")
    with pytest.warns(sm.ConvergenceWarning, match="lacks the analysis of 'late'"):
        assert list(sm.load(store)) == [1]
    calls, result = [], _run.Run.result
    monkeypatch.setattr(_run.Run, "result", lambda *given: calls.append(0) or result(*given))
    resumed = sm.analyze(sets, store=store, intervals="trials", **options)
    assert len(calls) == 1
    assert sm.load(store)["late"].intervals.table.equals(resumed["late"].intervals.table)
