"""The main jobs at any size. Each returns the bytes of its data, and a function that runs it."""

import ctypes
import re
import time
import warnings
from functools import partial
from pathlib import Path

import loky
import numpy as np

import softmanifold as sm
from softmanifold._benchmark.pairs import SPHERE


def spheres(N, P):
    manifolds, y = sm.draw(SPHERE, P, N, seed=0)
    return manifolds.centers.nbytes + manifolds.axes.nbytes, partial(solve, manifolds, y)


def points(N, P):
    manifolds, y = sm.draw(sm.Point(), P, N, seed=0)
    return manifolds.centers.nbytes, partial(solve, manifolds.centers, y)


def draw_samples(N, P, M):
    generator = np.random.default_rng(0)
    X = generator.normal(0, 0.25 / np.sqrt(N), (P, M, N))
    X += generator.normal(0, 1 / np.sqrt(N), (P, 1, N))
    return sm.Samples(X.reshape(-1, N), np.repeat(np.arange(P), M))


def samples(N, P, M):
    data = draw_samples(N, P, M)
    return data.X.nbytes, partial(solve, data, np.resize([1, -1], P))


def analysis(N, P, M):
    data = draw_samples(N, P, M)
    return data.X.nbytes, partial(analyze, data)


def lazy_spheres(N, alpha, c):
    return 0, lambda: solve(*sm.draw(SPHERE, round(alpha * N), N, seed=0, lazy=True), c)


def solve(manifolds, y, c=10.0):
    solution = sm.solve(manifolds, y, c, n_threads=1)
    return {
        "result": f"{solution.status}, q = {solution.q:.4g}, {solution.n_iter} iterations",
        "converged": solution.status == "optimal",
        "n_iter": solution.n_iter,
    }


def analyze(data):
    options = {"soft": False, "participation": False, "predict": False, "joint": False}
    result = sm.analyze(data, n_draws=200, n_threads=1, **options)
    text = f"capacity {result.capacity.hard:.3f} ± {result.capacity.hard_stderr:.3f}"
    return {"result": text, "converged": result.converged}


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(job, sizes):
    """Return the best time, and the most memory that the job held beside its data."""
    # A tiny job loads what the real one needs, whether or not it converges.
    with warnings.catch_warnings(action="ignore"):
        job(**{name: 100 if name == "N" else 10 for name in sizes})[1]()
    data_bytes, run = job(**sizes)
    ctypes.CDLL(None).malloc_trim(0)  # Or the job could hide in memory that was freed.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, times = resident_bytes("VmRSS"), []
    while sum(times) < 1:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            extra = resident_bytes("VmHWM") - before
    return {"seconds": min(times), "data": data_bytes, "extra": extra, **result}


def measure_apart(job, sizes):
    """Measure in a process of its own, whose peak memory is the job's alone."""
    with loky.ProcessPoolExecutor(1, env={"OPENBLAS_NUM_THREADS": "1"}) as pool:
        return {"sizes": sizes, **pool.submit(measure, job, sizes).result()}
