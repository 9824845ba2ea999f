"""`compare`: its statistics against known answers, what it matches, and how it runs."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import softmanifold as sm
from softmanifold.analysis import _inference, _intervals, _resampling
from support import areas

QUICK = {"repeats": 4, "n_draws": 16, "n_threads": 1}
CAPACITY = QUICK | {"measures": "capacity"}


def area(seed, n_trials=6, n_neurons=40, noise=1.0, n_objects=4):
    return areas.gaussian(np.random.default_rng(seed), n_trials, n_neurons, noise, n_objects)


def test_areas_that_are_alike_are_covered():
    def draw(generator):
        return [areas.gaussian(generator, *sizes, n_objects=4) for sizes in [(6, 40), (9, 60)]]

    shares = areas.rejections(draw, 100, measures="capacity", repeats=5, n_draws=32)
    assert 0.01 <= shares["capacity"] <= 0.08


def test_a_noisier_area_is_found_and_told_from_its_shuffles():
    result = sm.compare({"V4": area(0, 10, 80), "V1": area(1, 14, 120, 1.6)}, n_threads=1)
    rows = result.differences.set_index("measure")
    assert list(rows) == ["first", "second", "difference", "low", "high", "p_value"]
    assert (rows.loc[["capacity", "mean_field_capacity"], "low"] > 0).all()
    assert (rows.loc[["mean_field_radius", "few_shot_error"], "high"] < 0).all()
    assert ((rows["low"] * rows["high"] > 0) == (rows["p_value"] < 0.05)).all()
    assert result.answer.startswith("V4 has a higher joint capacity than V1")
    assert "new neurons" in result.covers
    own = result.table.set_index(["set", "measure"]).loc["V4"]
    alone = sm.analyze(area(0, 10, 80), soft=False, predict=False, rank=0)
    expected = [alone.joint.hard, alone.capacity.hard]
    assert_allclose(own.loc[["capacity", "mean_field_capacity"], "value"], expected, rtol=0.04)
    # Ten unrelated points have a capacity of 2/10.
    assert own.loc["mean_field_capacity", "shuffled"] == pytest.approx(0.2, rel=0.1)
    assert own.loc["capacity", "p_value"] < 1e-4


@pytest.mark.parametrize("sizes", [(1, 0, 0), (0, 1, 0), (0, 0, 8), (0.5, 1, 8)])
def test_the_variance_is_that_of_a_mean_over_trials_and_neurons(sizes):
    """There it is known. The set has 30 trials and 60 neurons, of which 20 and 40 are matched."""
    generator, variances = np.random.default_rng(0), []
    for _ in range(30):
        shapes = [(30, 1), (1, 60), (30, 60)]
        X = 100 + sum(generator.normal(0, size, it) for size, it in zip(sizes, shapes, strict=True))
        found = []
        for _ in range(200):
            kept = generator.permutation(generator.permutation(X)[:20].T)[:40].T
            quarters = kept.reshape(2, 10, 2, 20).mean(axis=(1, 3))
            found.append([kept.mean(), np.nan, *quarters.mean(axis=0), *quarters.flat])
        measure = _intervals.Measure("", "", _intervals.LINEAR)
        row = _inference.infer(np.array([[found]]), np.array([[1 / 3, 1 / 3]]), measure).intervals[
            0
        ]
        variances.append(((row[2] - row[0]) / stats.t.ppf(0.975, 199)) ** 2)
    assert np.mean(variances) == pytest.approx(np.square(sizes) @ [1 / 30, 1 / 60, 1 / 1800], 0.15)


def test_recordings_are_paired_and_many_sets_are_adjusted():
    sets = {
        name: [area(10 * shift + i, 4 + i, 30 + shift, 0.5 + i / 3 + shift / 9) for i in range(4)]
        for shift, name in enumerate("abc")
    }
    result = sm.compare(sets, **CAPACITY)
    points = result.recordings.pivot(index="recording", columns="set", values="value")
    for row in result.differences.itertuples():
        test = stats.ttest_rel(points[row.first], points[row.second])
        assert row.p_value == pytest.approx(min(1, 3 * test.pvalue))
        assert_allclose([row.low, row.high], test.confidence_interval(1 - 0.05 / 3))
    assert result.differences["p_value"].min() < 1
    limits = stats.ttest_1samp(points["a"], 0).confidence_interval()
    assert_allclose(result.table.loc[0, ["low", "high"]].astype(float), limits)
    assert "new recordings" in result.covers


def test_both_sides_get_the_same_draws_and_shared_data_stay_paired():
    a = area(0, 8, n_objects=6)
    near = sm.Samples(3 * a.X + 0.02 * area(1, 8, n_objects=6).X + 7, a.groups)
    result = sm.compare({"a": a, "same": a, "near": near}, subset=4, **QUICK)
    rows = result.differences
    assert (rows.query("second == 'same'")[["difference", "p_value"]] == [0, 1]).all(axis=None)
    paired = rows.query("measure == 'mean_field_radius'").iloc[1]
    own = result.table.query("measure == 'mean_field_radius'").iloc[0]
    assert 0 < paired["high"] - paired["low"] < (own["high"] - own["low"]) / 2


def test_sets_are_matched_and_say_so(monkeypatch):
    seen, measure = [], _resampling.Method.measure

    def spy(method, part, subset, *others):
        seen.append((tuple(part.counts), part.X.shape[1], tuple(part.names), method.rank, subset))
        return measure(method, part, subset, *others)

    monkeypatch.setattr(_resampling.Method, "measure", spy)
    a, b = area(0, [6, 9, 7, 8], 30), area(1, [8, 6, 9, 7], 50)
    sets = {"a": a, "b": sm.Samples(b.X, b.groups + 1)}
    result = sm.compare(sets, rank=0, subset=2, **QUICK)
    assert seen[::8] == [((8, 6, 8), 30, (1, 2, 3), 0, 2)] * 8
    assert str(result.matched) == (
        "Every set is measured on the same 3 manifolds, with 6 to 8 samples each and 30 features, "
        "at rank 0; the joint measures take 2 at a time."
    )
    assert result.notes == ("Manifolds 0, 4 are left out: not every set has them.",)
    fewer = sm.compare(sets, subsample=7, n_features=20, over="trials", **CAPACITY)
    assert seen[-4][:3] == ((7, 7), 20, (1, 3))
    assert "they lack 7 samples" in fewer.notes[1]
    assert sm.compare(sets, subsample=True, **CAPACITY).matched.most_samples == 6


def test_one_rank_and_one_subset_suit_every_set():
    plain = area(0, 6, 30, 1.5, 20)
    shared = area(1, 6, 30, 0.2, 20)
    shared = sm.Samples(shared.X + 3 * np.resize([1, -1, 2], 20).repeat(6)[:, None], shared.groups)
    alone = [sm.analyze(x, n_draws=4, soft=False, predict=False) for x in (shared, plain)]
    assert alone[0].centers.rank > alone[1].centers.rank
    assert alone[0].joint.subset > alone[1].joint.subset
    measures = ["capacity", "mean_field_capacity"]
    matched = sm.compare({0: shared, 1: plain}, measures=measures, shuffle=False, **QUICK).matched
    assert (matched.rank, matched.subset) == (alone[1].centers.rank, alone[1].joint.subset)


def test_points_give_what_they_can():
    with pytest.warns(sm.analysis.AnalysisWarning, match="fewer than 4 samples"):
        result = sm.compare({"a": area(0, 1), "b": area(1, 1)}, **QUICK)
    p_values = result.differences.set_index("measure")["p_value"]
    assert p_values["capacity"] > 0.05
    assert np.isnan(p_values["few_shot_error"])
    assert "few_shot_error" in result.notes[-1]
    assert "no interval" in str(result)


def test_a_store_resumes_and_opens_by_itself(tmp_path, monkeypatch):
    sets, store = {"a": area(0), ("b", 2): area(1)}, tmp_path / "store.sqlite"
    options = CAPACITY | {"repeats": 6}
    whole = sm.compare(sets, store=store, **options | {"n_threads": 2})
    assert sm.load(store).table.equals(sm.compare(sets, **options).table)
    with closing(sqlite3.connect(store)) as file, file:
        file.execute("DELETE FROM instances WHERE parameters LIKE '%\"repeat\":5%'")
    with pytest.warns(sm.ConvergenceWarning, match="only 5 of the 6 repeats"):
        unfinished = sm.load(store)
    assert not unfinished.converged
    assert "Warning: The result did not converge" in str(unfinished)
    calls, repeat = [], _resampling.Method.repeat
    monkeypatch.setattr(
        _resampling.Method, "repeat", lambda *a, **k: calls.append(0) or repeat(*a, **k)
    )
    assert sm.compare(sets, store=store, **options).differences.equals(whole.differences)
    assert len(calls) == 2
    sm.compare(sets | {"a": area(2)}, store=store, **options)
    assert len(calls) == 8
    with pytest.raises(ValueError, match="holds a different study"):
        sm.compare({"c": area(3), "d": area(4)}, store=store, **options)


@pytest.mark.parametrize(
    ("sets", "options", "message"),
    [
        ({"a": area(0)}, {}, "at least two names"),
        ({"a": area(0), "b": area(1).X}, {}, r"sets\['b'\] must be sm.Samples"),
        ({"a": [area(0)] * 2, "b": area(1)}, {}, "paired by position"),
        ({"a": area(0), "b": sm.Samples(np.eye(2), ["x", "y"])}, {}, "matched by name.*'x', 'y'"),
        (None, {"over": "recordings"}, "does not suit 1 recording"),
        (None, {"measures": ["hard"]}, "each of measures must be one of 'capacity'"),
        (None, {"n_features": 41}, "n_features=41 is more than the 40 of 'a'"),
        (None, {"subsample": 7}, "subsample=7 is more samples"),
        (None, {"rank": 3}, r"set 'a': rank=3 would leave almost nothing .* manifold \d"),
        ({"a": area(0), "b": sm.Samples(np.ones((24, 9)), area(0).groups)}, {}, "set 'b': every"),
        (None, {"repeats": 10**12}, "repeats would need"),
    ],
)
def test_bad_arguments_are_named(sets, options, message):
    with pytest.raises(ValueError, match=message):
        sm.compare(sets or {"a": area(0), "b": area(1)}, **options)
