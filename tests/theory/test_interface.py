import pickle
import subprocess
import sys

import numpy as np
import pytest

import softmanifold as sm
from softmanifold.theory import anchors, approximations, capacity, optimal_c, phase_diagram, predict

SPHERE, CLOUD = sm.Sphere(0.25, 10), sm.Cloud([[0.5, 0], [-0.2, 0.4], [0, -0.6]])
SPARSE = {"fit_intercept": True, "positive_fraction": 0.1}


@pytest.mark.parametrize("shape", [SPHERE, CLOUD])
def test_arguments_broadcast(shape):
    alpha, c, sigma = np.array([[0.3], [50]]), [1, np.inf], np.reshape([0, 0.5, 1], (3, 1, 1))
    state, single = predict(shape, alpha, c, rtol=0.1), predict(shape, 0.3, 1, rtol=0.1)
    assert state.q.shape == state.radius.shape == state.regimes.interior.shape == (2, 2)
    assert state.error(sigma).shape == state.cdf("slack", sigma).shape == (3, 2, 2)
    assert isinstance(single.q, float)
    assert state.q[0, 0] == single.q
    assert state.error(sigma)[1, 0, 0] == pytest.approx(single.error(0.5), rel=1e-12)
    assert predict(shape, [], 1).error(0.5).shape == (0,)


def test_the_optimal_c_broadcasts():
    best = optimal_c(sm.Point(), [[0.5], [2]], [0.1, 0.5, 1])
    assert best.shape == (2, 3)
    assert best[1, 2] == optimal_c(sm.Point(), 2, 1)


def test_results_are_frozen_and_pickle():
    state = predict(CLOUD, [0.2, 0.4], 1, rtol=0.1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(state)).error(0.3), state.error(0.3))
    assert pickle.loads(pickle.dumps(capacity(SPHERE))) == capacity(SPHERE)
    found = anchors(CLOUD, 1, 1, n_draws=5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).v, found.v)
    with pytest.raises(AttributeError):
        state.q = 0
    with pytest.raises(ValueError, match="read-only"):
        state.q[0] = 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: predict(SPHERE, 0, 1), "alpha must be positive"),
        (lambda: predict(SPHERE, [1, np.nan], 1), "alpha .* nan at index 1"),
        (lambda: predict(SPHERE, "1", 1), "alpha must"),
        (lambda: predict(SPHERE, 1, -2), "c must be positive.* -2"),
        (lambda: predict(SPHERE, [1, 2], [1, 2, 3]), r"alpha of shape \(2,\) and c of shape"),
        (lambda: predict(SPHERE, np.ones((10**6, 1)), np.ones(10**6)), "would need"),
        (lambda: predict(SPHERE, 1, 1, slack="each"), "slack must be one of"),
        (lambda: predict(SPHERE, 1, 1, slack="point"), "slack='point' has no theory for Sphere"),
        (lambda: predict(SPHERE, 1, 1, penalty="hinge"), "penalty must be one of"),
        (lambda: predict(SPHERE, 1e9, 1, penalty="l1"), "alpha .* under penalty='l1'"),
        (lambda: predict(SPHERE, 1, 1, fit_intercept="yes"), "fit_intercept must"),
        (lambda: predict(SPHERE, 1, 1, positive_fraction=1), "positive_fraction must"),
        (lambda: capacity(SPHERE, fit_intercept=True, positive_fraction=1e-9), "share of 1e-6"),
        (lambda: predict(SPHERE, 1, 1).error(label=0), "label must"),
        (lambda: predict(CLOUD, 1, 1, "point", method="fixed-sphere"), "no theory for slack="),
        (lambda: capacity(CLOUD, method="effective-sphere", **SPARSE), "no theory for an interc"),
        (lambda: predict(CLOUD, np.ones((1001, 1)), np.ones(1000)), "the limit is"),
        (lambda: optimal_c(sm.Point(), 1, 1, rule="snr", penalty="l1"), "penalty='l2'"),
        (lambda: phase_diagram(SPHERE, np.ones((2, 2)), 1), r"alpha must .* shape \(2, 2\)"),
        (lambda: phase_diagram(SPHERE, np.ones(10**5), np.ones(10**5)), "the limit is"),
        (lambda: predict(CLOUD, 1, 1, method="sphere"), "method must be one of"),
        (lambda: predict(CLOUD, 1, 1, seed=-1), "seed must"),
        (lambda: predict(CLOUD, 1, 1, rtol=0), "rtol must"),
        (lambda: predict(CLOUD, 1, 1, max_draws=10), "max_draws must"),
        (lambda: predict(np.ones((3, 2)), 1, 1), "shape must"),
        (lambda: predict(sm.Sphere(1e9, 2), 1, 1), "radius must not exceed"),
        (lambda: predict(sm.Sphere(1, 1e9), 1, 1), "dim must"),
        (lambda: predict(SPHERE, 1, 1).error(-0.1), "sigma must be non-negative"),
        (lambda: predict(SPHERE, 1, 1).cdf("s", 0), "variable must be one of"),
        (lambda: predict(CLOUD, 0.1, 1).pdf("slack", 0.5), "pdf needs points or spheres"),
        (lambda: capacity(SPHERE, margin=np.nan), "margin must"),
        (lambda: capacity(SPHERE, margin=-20), "margin=-20 gives a hard capacity above"),
        (lambda: optimal_c(SPHERE, 1, 0.5, rule="snr"), "rule='snr' needs points"),
        (lambda: anchors(CLOUD, 0, 1), "q must"),
        (lambda: anchors(CLOUD, 1, [1, 2]), "ck must"),
        (lambda: anchors(CLOUD, 1, 1, n_draws=10**14), "n_draws=.* would need"),
        (lambda: anchors(sm.Sphere(1, 2.5), 1, 1), "fractional dim"),
        (lambda: anchors(sm.Mixture([CLOUD]), 1, 1), "shape must be one"),
        (lambda: approximations.near_capacity(sm.Point(), 1, 1), "shape must be a Sphere"),
        (lambda: sm.reference.predict(CLOUD, 1, 1), "shape must be a Point or a Sphere"),
        (lambda: sm.reference.predict(SPHERE, 1, 0), "c must be positive"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_spheres_load_little_and_long_calls_can_be_interrupted():
    script = """
import signal, sys, numpy as np, softmanifold as sm
sm.theory.predict(sm.Sphere(1, 3), 0.2, 1).error(0.5)
assert "scipy.stats" not in sys.modules
cloud = sm.Cloud(np.random.default_rng(0).normal(size=(2000, 200)))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.5)
try:
    sm.theory.anchors(cloud, 0.01, 5, n_draws=20_000, n_threads=1)
except KeyboardInterrupt:
    print("interrupted")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert run.stdout == "interrupted\n", run.stderr
