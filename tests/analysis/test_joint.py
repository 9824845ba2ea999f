"""The joint capacity, and its ground truth by random projection."""

import pickle
import sys

import numpy as np
import pytest
from scipy.optimize import linprog, nnls

import softmanifold as sm
from softmanifold.analysis import _anchors, _task
from support import populations
from support.populations import samples
from support.processes import run_python

ORTHOGONAL = samples(populations.orthogonal_copies(np.eye(5), 6))


def test_orthogonal_samples_need_half_a_feature_each():
    joint = sm.joint_capacity(ORTHOGONAL)
    assert joint.hard == pytest.approx(2 / 5, abs=4 * joint.hard_stderr)
    assert joint.hard_features == pytest.approx(6 / joint.hard)
    assert max(joint.hard_stderr / joint.hard, joint.soft_stderr / joint.soft) <= 0.01
    assert joint.soft > joint.hard
    assert pickle.loads(pickle.dumps(joint)) == joint
    found = sm.simulated_capacity(ORTHOGONAL, n_trials=200)
    assert found.interval[0] < 2 / 5 < found.interval[1] < 1.15 * found.interval[0]
    assert (found.status, found.full_fraction) == ("found", 1)
    assert np.interp(found.features, found.dims, found.fractions) == pytest.approx(0.5)


@pytest.mark.parametrize("transition", ["hard", "soft"])
@pytest.mark.parametrize("make", [lambda: populations.digits(15), populations.planted])
def test_joint_and_simulated_capacities_agree(make, transition):
    data = samples(make())
    joint = sm.joint_capacity(data, relative_stderr=0.025)
    found = sm.simulated_capacity(data, transition=transition, n_trials=150)
    features = getattr(joint, f"{transition}_features")
    error = np.hypot(0.025 * features, found.mean_features_stderr)
    assert found.mean_features == pytest.approx(features, abs=3 * error)
    assert error < 0.07 * features
    if transition == "hard":
        assert found.capacity == pytest.approx(joint.hard, rel=0.08)


def test_analyze_warns_where_the_mean_field_is_wrong():
    options = {"soft": False, "predict": False, "n_draws": 200}
    data = samples(populations.planted())
    (text,) = sm.analyze(data, rank=0, **options).warnings
    assert "mean-field hard capacity" in text
    result = sm.analyze(data, joint=True, **options)
    assert result.warnings == ()
    assert result.joint.hard_stderr <= 0.01 * result.joint.hard


def test_the_joint_capacity_comes_first_unless_switched_off():
    data = samples(populations.noise(40, 30, 1300) + 3 * populations.noise(40, 1, 1300, seed=2))
    result = sm.analyze(data, n_draws=4, predict=False, soft=False, participation=False)
    assert result.joint.hard_stderr <= 0.01 * result.joint.hard
    assert (result.joint.subset, result.joint.hard_is_bound) == (40, False)
    assert f"joint hard={result.joint.hard:.4g}" in repr(result).split("mean-field")[0]
    assert sm.analyze(ORTHOGONAL, n_draws=4, predict=False, joint=False).joint is None


@pytest.mark.parametrize("transition", ["hard", "soft"])
@pytest.mark.parametrize(
    ("dichotomies", "fit_intercept"), [(None, True), ("one-vs-rest", False), ("one-vs-rest", True)]
)
def test_real_tasks_agree_with_simulation(dichotomies, fit_intercept, transition):
    data = samples(populations.digits(8)[:6])
    task = {"dichotomies": dichotomies, "fit_intercept": fit_intercept}
    joint = sm.joint_capacity(data, **task)
    found = sm.simulated_capacity(data, transition=transition, n_trials=90, **task)
    features = getattr(joint, f"{transition}_features")
    error = np.hypot(0.01 * features, found.mean_features_stderr)
    assert found.mean_features == pytest.approx(features, abs=3 * error)
    assert error < 0.08 * features


def test_the_soft_transition_with_an_intercept_is_that_of_solve():
    generator, y, answers = np.random.default_rng(0), np.array([1.0, -1, -1, -1, -1]), []
    for _ in range(20):
        data = sm.Samples(generator.standard_normal((15, 4)) + 5, np.arange(15) // 3)
        answers.append(sm.solve(data, y, c=1, fit_intercept=True).status != "trivial")
        assert _task.succeeds(data.X, data.groups, y, True, True, 1) == answers[-1]
    assert 3 < sum(answers) < 17


def test_analyze_passes_the_task_on_and_compares_no_others():
    data = samples(populations.digits(8))
    task = {"dichotomies": "one-vs-rest", "fit_intercept": True, "soft": False}
    result = sm.analyze(data, n_draws=20, predict=False, **task)
    assert repr(result.joint) == repr(sm.joint_capacity(data, **task))
    assert result.joint.hard > 1.5 * result.capacity.hard
    assert result.warnings == ()
    assert "Only the joint figures are for the task" in result.notes[0]
    with pytest.raises(ValueError, match="switched off"):
        sm.analyze(data, joint=False, **task)


@pytest.mark.parametrize(
    "option",
    [
        {"subset": 1},
        {"subset": 7},
        {"subset": "all"},
        {"subset": True},
        {"dichotomies": "ovr"},
        {"fit_intercept": "yes"},
        {"fit_intercept": True, "dichotomies": np.ones(6)},
    ],
)
@pytest.mark.parametrize("call", [sm.analyze, sm.joint_capacity])
def test_bad_tasks_are_named(call, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        call(ORTHOGONAL, **option)


def test_the_standard_errors_are_those_between_seeds():
    X = populations.planted(count=16)[:, :6, :100]
    data = samples(X - X.mean(axis=(0, 1)))
    for task in ({}, {"subset": 8}, {"dichotomies": "one-vs-rest", "fit_intercept": True}):
        runs = [
            sm.joint_capacity(data, i, soft=False, n_draws=64, n_threads=1, **task)
            for i in range(40)
        ]
        for name in ("hard", *_anchors.NAMES):
            values, errors = np.array(
                [(getattr(run, name), getattr(run, f"{name}_stderr")) for run in runs]
            ).T
            assert 0.6 < values.std(ddof=1) / errors.mean() < 1.5, (task, name)


def test_the_variance_is_under_half_that_of_squared_lengths_with_the_same_mean():
    X = populations.digits(10).reshape(100, -1)
    X, generator, lengths = (X - X.mean(axis=0))[:, X.any(axis=0)], np.random.default_rng(0), []
    while len(lengths) < 600:
        y, t = generator.choice([-1, 1], 10), generator.standard_normal(X.shape[1])
        if np.ptp(y):
            lengths.append(len(t) * (1 - nnls(X.T * np.repeat(y, 10), t)[1] ** 2 / (t @ t)))
    joint = sm.joint_capacity(sm.Samples(X, np.arange(100) // 10), soft=False, n_draws=600)
    error = np.std(lengths) / np.sqrt(600)
    assert joint.hard_features == pytest.approx(np.mean(lengths), abs=3 * error)
    assert (joint.hard_stderr / joint.hard * joint.hard_features) ** 2 < error**2 / 2


def test_the_users_dichotomies_are_used():
    pairs = np.repeat(np.eye(6), 2, axis=0) + 1e-3 * populations.noise(1, 12, 6)[0]
    data = sm.Samples(pairs, np.arange(12))
    easy = np.repeat([1, -1, 1, 1, -1, -1], 2)
    joint = sm.joint_capacity(data, dichotomies=easy, soft=False)
    assert joint.hard_features == pytest.approx(3, rel=0.04)
    assert np.isnan(joint.soft)
    mapping = dict(enumerate(easy))
    assert sm.joint_capacity(data, dichotomies=mapping, soft=False).hard == joint.hard
    both = sm.joint_capacity(data, dichotomies=[easy, np.tile([1, -1], 6)], n_draws=1001)
    assert (both.hard_features, both.n_draws) == (pytest.approx(4.5, rel=0.1), 1002)
    found = sm.simulated_capacity(data, dichotomies=easy)
    assert found.mean_features == pytest.approx(3, abs=4 * found.mean_features_stderr)
    with pytest.raises(ValueError, match=r"dichotomies .* one label per manifold"):
        sm.joint_capacity(data, dichotomies=[[1, -1]])


def test_data_that_cannot_be_separated_get_a_clear_answer():
    data = samples(populations.noise(6, 30, 5))
    signed = np.repeat([1, 1, 1, -1, -1, -1], 30)[:, None] * data.X
    assert linprog(np.zeros(5), -signed, -np.ones(180), bounds=(None, None)).status == 2
    found = sm.simulated_capacity(data, n_trials=20)
    assert (found.status, found.full_fraction) == ("not_separable", 0)
    assert np.isnan(found.capacity)
    assert "even with all 5 features" in found.warnings[0]
    joint = sm.joint_capacity(data)
    assert joint.hard_features == pytest.approx(5)
    assert (joint.hard_is_bound, joint.soft_is_bound, joint.hard_stderr) == (True, True, 0)
    assert "upper bounds" in joint.warnings[0]


def test_a_joint_bound_above_the_mean_field_contradicts_nothing():
    data = samples(populations.noise(20, 6, 30))
    result = sm.analyze(data, predict=False, n_draws=100, subset=None)
    assert result.joint.hard == pytest.approx(20 / 30)
    assert result.capacity.hard < 0.4
    (text,) = result.warnings
    assert "upper bound" in text


def test_an_intercept_saves_one_feature_and_ignores_a_shift():
    points = sm.Samples(np.eye(16) + 100, np.arange(16))
    found = sm.simulated_capacity(points, fit_intercept=True, n_trials=200)
    assert found.mean_features == pytest.approx(7, abs=3 * found.mean_features_stderr)
    joint = sm.joint_capacity(points, fit_intercept=True, soft=False)
    assert joint.hard == pytest.approx(16 / 7, abs=3 * joint.hard_stderr)


def test_too_few_draws_are_reported():
    with pytest.warns(sm.ConvergenceWarning, match="8 draws"):
        assert not sm.joint_capacity(ORTHOGONAL, max_draws=8).converged


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_draws_under_way_on_other_threads():
    # Each draw takes minutes of one thread, so the call returns only if both are abandoned.
    run = run_python("""
import os, signal, sys, threading, time, numpy as np, softmanifold as sm
from softmanifold.analysis import _joint
samples = sm.Samples(np.random.default_rng(0).normal(size=(12000, 5000)), np.arange(12000) // 3)
def interrupt():
    main = threading.main_thread().ident
    while sys._current_frames()[main].f_code.co_name != "_extend":
        time.sleep(0.01)
    time.sleep(1)
    os.kill(os.getpid(), signal.SIGINT)
    signal.alarm(20)
threading.Thread(target=interrupt, daemon=True).start()
try:
    settings = _joint.Settings(0, _joint.Accuracy(0.01, 4, 4), _joint.Runtime(2), check=False)
    _joint.Joint(samples, 0.0, settings).measure()
except KeyboardInterrupt:
    print("interrupted")
""")
    assert run.stdout.split() == ["interrupted"], run.stderr
