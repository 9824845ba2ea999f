"""Jobs for the runner's tests. They live here so that worker processes can import them."""

import os
import signal
import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from softmanifold._base import _checks
from softmanifold.runner import _Job, _Runner, _Study

STUDY = _Study("test", 0)


def uniform(*, seed, n_threads):
    return {"value": np.random.default_rng(seed).random()}


def logged(path, *, seed, n_threads):
    with open(path, "a") as file:
        file.write(f"{seed}\n")
    return uniform(seed=seed, n_threads=n_threads)


def raising(*, seed, n_threads):
    raise ZeroDivisionError("on purpose")


def dying(*, seed, n_threads):
    os.kill(os.getpid(), signal.SIGKILL)


def once(path, first, *, seed, n_threads):
    """Run `first` the first time, and `uniform` from then on."""
    work = uniform if Path(path).exists() else first
    Path(path).touch()
    return work(seed=seed, n_threads=n_threads)


def short_of_memory(*, seed, n_threads):
    return {"status": "memory_limit"}


def observing(*, seed, n_threads):
    start = time.time()
    time.sleep(0.05)
    return {
        "pid": os.getpid(),
        "given": n_threads,
        "default": _checks.thread_count(None),
        "blas": max(pool["num_threads"] for pool in threadpool_info()),
        "start": start,
        "end": time.time(),
    }


OBSERVED = ["pid", "given", "default", "blas", "start", "end"]


def n_cores():
    return _checks.thread_count(None)


def pooled_study():
    return run(jobs([observing] * 4), ["pid"], n_threads=2)["pid"].tolist()


def jobs(works, **options):
    return [_Job({"index": index}, work, **options) for index, work in enumerate(works)]


def logged_jobs(path, count):
    return jobs([partial(logged, path)] * count)


def run(jobs, columns=("value",), study=STUDY, **options):
    with _Runner(study, **{"n_threads": 1, "progress": False, **options}) as runner:
        return runner.run(jobs, columns)


def n_stored(path):
    try:
        with closing(
            sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=rw", uri=True)
        ) as file:
            return file.execute("SELECT count(*) FROM instances").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
