"""The joint capacity, and its ground truth by random projection."""

import pickle
import sys

import numpy as np
import pytest
from scipy.optimize import linprog

import softmanifold as sm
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


def test_a_slow_joint_check_is_left_out_and_says_so():
    result = sm.analyze(samples(populations.noise(40, 30, 1300)), n_draws=4, predict=False)
    assert result.joint is None
    assert "only on request" in result.notes[-1]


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
    result = sm.analyze(samples(populations.noise(20, 6, 30)), predict=False, n_draws=100)
    assert result.joint.hard == pytest.approx(20 / 30)
    assert result.capacity.hard < 0.4
    (text,) = result.warnings
    assert "upper bound" in text


def test_an_intercept_saves_one_feature_and_ignores_a_shift():
    points = sm.Samples(np.eye(16) + 100, np.arange(16))
    found = sm.simulated_capacity(points, fit_intercept=True, n_trials=200)
    assert found.mean_features == pytest.approx(7, abs=3 * found.mean_features_stderr)


def test_too_few_draws_are_reported():
    with pytest.warns(sm.ConvergenceWarning, match="8 draws"):
        assert not sm.joint_capacity(ORTHOGONAL, max_draws=8).converged


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_draws_under_way_on_other_threads():
    # Each draw takes minutes of one thread, so the call returns only if both are abandoned.
    run = run_python("""
import os, signal, sys, threading, time, numpy as np, softmanifold as sm
samples = sm.Samples(np.random.default_rng(0).normal(size=(12000, 5000)), np.arange(12000) // 3)
def interrupt():
    main = threading.main_thread().ident
    while sys._current_frames()[main].f_code.co_name != "attempt":
        time.sleep(0.01)
    time.sleep(1)
    os.kill(os.getpid(), signal.SIGINT)
    signal.alarm(20)
threading.Thread(target=interrupt, daemon=True).start()
try:
    sm.joint_capacity(samples, soft=False, n_threads=2)
except KeyboardInterrupt:
    print("interrupted")
""")
    assert run.stdout.split() == ["interrupted"], run.stderr
