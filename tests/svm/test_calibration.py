"""Message passing: its number of sweeps, its rough copy of the data, and its NumPy twin."""

import sys

import numpy as np
import pytest

import softmanifold as sm
from support.peers import assert_agree
from support.processes import run_python
from support.verify import verify

SPHERE = sm.Sphere(0.25, 10)


def draw(share, n_features, shape=SPHERE, **options):
    n_manifolds = round(share * sm.theory.capacity(shape).soft * n_features)
    return sm.draw(shape, n_manifolds, n_features, seed=0, **options)


@pytest.mark.parametrize(
    ("share", "c", "most"), [(0.45, 10, 32), (0.9, 10, 32), (0.97, 10, 45), (0.45, 1000, 70)]
)
def test_lazy_spheres_take_few_sweeps_up_to_the_soft_capacity(share, c, most):
    lazy, y = draw(share, 20_000, lazy=True)
    solution = sm.solve(lazy, y, c)
    assert (solution.status, solution.method) == ("optimal", "message-passing")
    assert solution.n_iter <= most
    # ‖w‖ is in proportion to the distance from the instance's own capacity, which scatters.
    predicted = sm.theory.predict(SPHERE, len(y) / 20_000, c).q
    assert np.sqrt(solution.q / predicted) == pytest.approx(1, abs=0.025 / (1 - share))


@pytest.mark.parametrize(
    ("shape", "share", "c", "options", "most"),
    [
        (SPHERE, 0.9, 10, {}, 20),
        (SPHERE, 0.9, 1e4, {}, 35),
        (SPHERE, 0.8, 10, {"fit_intercept": True}, 25),
        (sm.Ellipsoid.power_law(1, 10, 0.5), 0.8, 10, {}, 30),
        (sm.Sphere(1, 10), 0.8, 10, {}, 90),
    ],
)
def test_stored_shapes_take_few_sweeps(shape, share, c, options, most):
    manifolds, y = draw(share, 300, shape)
    solution = sm.solve(manifolds, y, c, **options)
    assert (solution.status, solution.method) == ("optimal", "message-passing")
    assert solution.n_iter <= most
    verify(solution, manifolds, y, **options)


def test_a_lazy_instance_next_to_the_capacity_is_not_completed():
    lazy, y = draw(0.97, 1000, lazy=True)
    assert sm.solve(lazy, y).status == "optimal"
    assert lazy.n_bytes < 8 * 1000 * 11 * len(y) / 10


def test_the_trivial_phase_is_proved_while_w_collapses():
    manifolds, y = draw(1.2, 300)
    solution = sm.solve(manifolds, y, 1e4)
    assert (solution.status, solution.method) == ("trivial", "message-passing")
    verify(solution, manifolds, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-14, 1, 1e14])
def test_rough_sweeps_reach_the_same_optimum_as_soon(scale, dtype):
    drawn, y = draw(0.45, 300)
    arrays = ((scale * array).astype(dtype) for array in (drawn.centers, drawn.axes))
    manifolds = sm.Manifolds(*arrays, SPHERE)
    rough = sm.solve(manifolds, y, 10 / scale**2)
    widened = sm.Manifolds(manifolds.centers.astype(float), manifolds.axes.astype(float), SPHERE)
    exact = sm.solve(widened, y, 10 / scale**2, memory_limit=1000)
    verify(rough, widened, y)
    assert rough.status == exact.status == "optimal"
    assert 0 < np.linalg.norm(rough.weights - exact.weights) < 1e-4 * np.linalg.norm(exact.weights)
    assert rough.n_iter <= exact.n_iter + 2


@pytest.mark.parametrize("method", ["message-passing", "cutting-plane"])
@pytest.mark.parametrize("max_iter", [2, 5, 9])
def test_a_solve_that_stops_among_rough_sweeps_has_a_true_gap(method, max_iter):
    manifolds, y = draw(0.2, 300)
    with pytest.warns(sm.ConvergenceWarning, match="max_iter"):
        solution = sm.solve(manifolds, y, method=method, max_iter=max_iter)
    assert solution.n_iter == max_iter
    assert solution.q > 0 or max_iter == 2
    verify(solution, manifolds, y)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize(("limit", "least", "most"), [(None, 0.2, 0.33), (1e7, 0, 0.08)])
def test_the_copy_is_a_quarter_of_the_data_and_within_the_limit(limit, least, most):
    run = run_python(f"""
import re, numpy as np, softmanifold as sm
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
X = np.random.default_rng(0).standard_normal((4000, 4000))
before = peak()
solution = sm.solve(X, [1, -1] * 2000, 1e-3, memory_limit={limit})
print(solution.status, (peak() - before) / X.nbytes)
""")
    status, growth = run.stdout.split()
    assert status == "optimal"
    assert least <= float(growth) < most


@pytest.mark.parametrize(
    ("shape", "share", "c"), [(SPHERE, 0.45, 10), (SPHERE, 0.9, 1000), (sm.Sphere(1, 5), 0.5, 10)]
)
def test_the_twin_takes_the_same_way_to_the_same_optimum(shape, share, c):
    drawn, y = draw(share, 200, shape)
    manifolds = sm.Manifolds(3 * drawn.centers, 3 * drawn.axes, shape)
    twin = sm.reference.solve(manifolds, y, c / 9, method="message-passing")
    core = sm.solve(manifolds, y, c / 9, method="message-passing")
    assert twin.status == "optimal"
    verify(twin, manifolds, y)
    assert_agree(twin, core)
    assert twin.n_iter == pytest.approx(core.n_iter, rel=0.25)


def test_the_twin_says_what_it_cannot_do():
    manifolds, y = draw(1.5, 50)
    with pytest.warns(sm.ConvergenceWarning, match="stalled"):
        verify(sm.reference.solve(manifolds, y, method="message-passing"), manifolds, y)
    with pytest.raises(ValueError, match="penalty='l1'"):
        sm.reference.solve(manifolds, y, penalty="l1", method="message-passing")
    with pytest.raises(ValueError, match="needs one Sphere"):
        sm.reference.solve(manifolds.centers, y, method="message-passing")


@pytest.mark.parametrize("decades", [0.7, 2])
@pytest.mark.parametrize("seed", range(6))
def test_manifolds_of_unlike_sizes_do_not_send_it_round_in_circles(decades, seed):
    shape = sm.Sphere(0.05, 4)
    drawn, y = sm.draw(shape, 460, 200, seed=seed)
    sizes = 10 ** np.random.default_rng(seed).uniform(-decades, decades, (460, 1))
    manifolds = sm.Manifolds(sizes * drawn.centers, sizes[:, None] * drawn.axes, shape)
    assert sm.solve(manifolds, y, 4700, fit_intercept=True, max_iter=2500).status == "optimal"


@pytest.mark.parametrize("seed", range(3))
def test_points_next_to_the_hard_capacity_need_no_other_method(seed):
    points, y = sm.draw(sm.Point(), 1800, 1000, seed=seed)
    solution = sm.solve(points, y, 1e4)
    assert (solution.status, solution.method) == ("optimal", "message-passing")
