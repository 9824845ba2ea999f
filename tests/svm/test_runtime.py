"""Instruction sets, threads, memory, the GIL and Ctrl-C."""

import json
import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softmanifold as sm
from support import cases
from support.processes import run_python

EVERY_KERNEL = """
import json, numpy as np, softmanifold as sm
from support import cases
from support.verify import verify
values = []
for kind in cases.KINDS:
    case = cases.make(kind)
    for method in ["cutting-plane"] + ["newton"] * (kind != "oracle"):
        solution = sm.solve(case.manifolds, case.y, method=method)
        verify(solution, case.explicit, case.y)
        values.append(solution.objective)
problem = sm.Sphere(0.25, 4), 150, 203
values.append(sm.solve(*sm.draw(*problem, seed=0, dtype=np.float32)).objective)
# Each instruction set rounds its lazy draws differently, so each is held to its own instance.
lazy, y = sm.draw(*problem, seed=0, lazy=True)
solution = sm.solve(lazy, y)
assert solution.status == "optimal"
assert abs(solution.objective / sm.solve(lazy.to_dense(), y).objective - 1) < 1e-8
print(json.dumps([sm._base._native.core.__name__, values]))
"""


def test_each_instruction_set_gives_the_same_optima():
    results = []
    for name in sm.available_instruction_sets():
        run = run_python(EVERY_KERNEL, SOFTMANIFOLD_INSTRUCTION_SET=name)
        assert run.returncode == 0, run.stderr
        module, values = json.loads(run.stdout)
        assert module == f"softmanifold._core_{name}"
        results.append(values)
    np.testing.assert_allclose(results, [results[0]] * len(results), rtol=1e-8)


def test_the_fastest_instruction_set_is_the_default_and_an_unknown_one_is_refused():
    code = "import softmanifold as sm; print(sm.instruction_set)"
    default = run_python(code, SOFTMANIFOLD_INSTRUCTION_SET="").stdout.strip()
    assert default == sm.available_instruction_sets()[-1]
    assert "'sse9' cannot run here" in run_python(code, SOFTMANIFOLD_INSTRUCTION_SET="sse9").stderr


def test_importing_loads_only_numpy_and_scipy():
    run = run_python("import softmanifold, sys; print(*sys.modules)")
    loaded = {name.split(".")[0] for name in run.stdout.split()}
    assert "numpy" in loaded
    assert not loaded & {"pandas", "matplotlib", "click", "sklearn", "dask", "tqdm", "h5py"}


@pytest.mark.parametrize("method", ["message-passing", "newton", "cutting-plane"])
def test_the_bits_do_not_depend_on_the_threads(method):
    manifolds, y = sm.draw(sm.Cloud.power_law(6, 0.25, 8, 1.0), 150, 500, seed=0)
    one, again, three = (sm.solve(manifolds, y, method=method, n_threads=n) for n in (1, 1, 3))
    assert one.status == "optimal"
    assert_array_equal(one.weights, again.weights)
    assert_array_equal(one.weights, three.weights)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "make",
    [
        "sm.Samples(X, np.arange(2000) % 4), [1, -1, 1, -1]",
        "sm.Manifolds(X[:100], X[100:].reshape(100, 19, -1), sm.Sphere(0.1, 19)), [1, -1] * 50",
    ],
    ids=["samples", "spheres"],
)
def test_data_are_not_copied(dtype, make):
    run = run_python(f"""
import re, numpy as np, softmanifold as sm
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
X = np.random.default_rng(0).standard_normal((2000, 10000), dtype="{dtype}")
X /= 100
if "Samples" in {make!r}:
    X[:, 0] += np.resize([100, -100], 2000)
before = peak()
solution = sm.solve({make})
print(solution.status, (peak() - before) / X.nbytes)
""")
    status, growth = run.stdout.split()
    assert status == "optimal"
    assert float(growth) < 0.3


ENDLESS = {
    "gradient": "sm.solve(*sm.draw(sm.Sphere(0.25, 10), 400, 500), 1e8, method='gradient')",
    "cutting-plane": "sm.solve(*sm.draw(sm.Sphere(0.2, 9), 600, 700), 1e6, method='cutting-plane')",
    "lazy": "sm.solve(*sm.draw(sm.Sphere(0.25, 10), 70000, 10**5, lazy=True), 1e8)",
}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("call", ENDLESS.values(), ids=ENDLESS)
def test_other_threads_run_and_ctrl_c_stops_a_solve(call):
    # The second thread needs the GIL to send the signal, and waits until the core is running.
    run = run_python(f"""
import os, signal, sys, threading, time, softmanifold as sm
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
def interrupt():
    main = threading.main_thread().ident
    while not sys._current_frames()[main].f_code.co_name.endswith(("_run_stored", "_run_lazy")):
        time.sleep(0.01)
    time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt, daemon=True).start()
try:
    {call}
    print("finished")
except KeyboardInterrupt:
    print("interrupted", sm.solve([[1.0]], [1]).status)
""")
    assert run.stdout.split() == ["interrupted", "optimal"], run.stderr


@pytest.mark.parametrize(
    "call",
    [
        ENDLESS["gradient"],
        "while True: sm.solve(*sm.draw(sm.Point(), 200, 200, seed=0))",
        "while True: sm.solve(sm.Oracle(lambda mu, u: np.eye(9)[mu], 9, 9), [1] * 9)",
        "sm.theory.predict(sm.Cloud.power_law(100, 1, 20, 1.0), 0.1, 10, rtol=1e-6)",
    ],
    ids=["polling", "returning", "oracle", "theory"],
)
def test_the_interpreter_may_exit_while_a_daemon_thread_is_in_the_core(call):
    # The pause falls after the point at which other threads can no longer take the GIL.
    run = run_python(f"""
import sys, threading, time, numpy as np, softmanifold as sm
def work():
    {call}
class Pause:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
sys.modules["pause"] = Pause()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.5)
""")
    assert (run.returncode, run.stderr) == (0, "")


def weights_of(seed):
    return sm.solve(*sm.draw(sm.Sphere(0.25, 10), 100, 300, seed=seed), n_threads=2).weights


def test_python_threads_may_solve_at_once():
    before = set(threading.enumerate())
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(weights_of, range(8))), list(map(weights_of, range(8))))
    assert set(threading.enumerate()) <= before


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_worker_processes_may_solve_after_their_parent(start):
    problem = sm.draw(sm.Sphere(0.25, 10), 100, 300, seed=0)
    expected = sm.solve(*problem, n_threads=2)
    with multiprocessing.get_context(start).Pool(1) as pool:
        solution = pool.apply_async(sm.solve, problem, {"n_threads": 2}).get(timeout=120)
    assert_array_equal(solution.weights, expected.weights)


@pytest.mark.parametrize("kind", [kind for kind in cases.KINDS if kind != "oracle"])
def test_solutions_pickle_with_their_manifolds(kind):
    case = cases.make(kind)
    solution = sm.solve(case.manifolds, case.y)
    copy = pickle.loads(pickle.dumps(solution))
    assert_array_equal(copy.certificate.residual, solution.certificate.residual)
    assert copy.sample_error(0.5) == solution.sample_error(0.5)
