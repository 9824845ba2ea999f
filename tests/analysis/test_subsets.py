"""The joint capacity over random subsets of the manifolds."""

import itertools

import numpy as np
import pytest

import softmanifold as sm
from support import populations
from support.populations import samples

QUICK = {"soft": False, "predict": False, "participation": False, "n_draws": 20}


@pytest.mark.parametrize("dichotomies", [None, "one-vs-rest"])
def test_subsets_average_the_features_that_each_needs(dichotomies):
    manifolds = populations.digits(6)[:5]
    task = {"dichotomies": dichotomies, "soft": False}
    needed = [
        sm.joint_capacity(samples(manifolds[list(chosen)]), **task).hard_features
        for chosen in itertools.combinations(range(5), 3)
    ]
    joint = sm.joint_capacity(samples(manifolds), subset=3, **task)
    assert joint.subset == 3
    assert joint.hard == pytest.approx(3 / np.mean(needed), abs=3 * joint.hard_stderr)


def test_a_subset_of_the_users_task_has_both_signs():
    # With an intercept, two orthogonal points need half a feature, or none if they had one sign.
    points, y = sm.Samples(np.eye(10), np.arange(10)), [1] + [-1] * 9
    joint = sm.joint_capacity(points, dichotomies=y, fit_intercept=True, subset=2, n_draws=400)
    assert joint.hard_features == pytest.approx(0.5, abs=0.08)


def test_too_few_features_give_a_value_from_subsets_whose_size_no_seed_changes():
    data = samples(populations.noise(30, 6, 40))
    whole = sm.joint_capacity(data, soft=False)
    assert (whole.subset, whole.hard_is_bound) == (30, True)
    first, second = (sm.joint_capacity(data, seed, subset="auto", soft=False) for seed in (0, 1))
    assert 6 <= first.subset == second.subset <= 12
    assert (first.hard_is_bound, first.warnings) == (False, ())
    assert first.hard == pytest.approx(2 / 6, rel=0.04)


def test_auto_uses_all_of_up_to_a_hundred_manifolds():
    data = samples(populations.noise(100, 1, 120))
    auto, whole = (sm.joint_capacity(data, subset=each, n_draws=32) for each in ("auto", None))
    assert (auto.subset, auto.hard, auto.soft) == (100, whole.hard, whole.soft)


def test_a_thousand_manifolds_cost_no_more_than_a_hundred_at_a_time(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    data = samples(populations.noise(1000, 2, 160))
    joint = sm.joint_capacity(data, subset="auto", soft=False, progress=True, n_threads=3)
    assert (joint.subset, joint.converged) == (100, True)
    assert joint.n_draws < 200
    assert joint.hard == pytest.approx(1, abs=3 * joint.hard_stderr)
    assert 0 < np.isnan(joint.anchor_centers[:, 0]).mean() < 0.6
    assert "joint hard capacity" in capsys.readouterr().err
    assert repr(joint) == repr(sm.joint_capacity(data, subset="auto", soft=False, n_threads=1))


def test_sets_analysed_together_share_a_size_and_say_if_their_ranks_differ():
    wide, narrow = samples(populations.planted()), samples(populations.noise(30, 6, 40))
    size = sm.analyze(narrow, **QUICK).joint.subset
    results = sm.analyze({"wide": wide, "narrow": narrow}, **QUICK)
    assert results["wide"].joint.hard == sm.analyze(wide, subset=size, **QUICK).joint.hard
    for result in results.values():
        assert (result.joint.subset, result.joint.hard_is_bound) == (size, False)
        assert f"subsets of {size} manifolds" in result.notes[0]
        assert "ranks removed differ between the sets (wide: 3; narrow: 0)" in result.notes[-1]
    results = sm.analyze({"wide": wide, "narrow": narrow}, rank=1, joint=False, **QUICK)
    assert "ranks" not in " ".join(results["wide"].notes)


def test_manifolds_that_are_all_zero_may_make_up_a_subset():
    manifolds = np.concatenate([np.zeros((4, 2, 5)), populations.noise(1, 2, 5)])
    joint = sm.joint_capacity(samples(manifolds), subset=2, n_draws=40)
    assert (joint.hard_is_bound, joint.converged) == (True, True)
