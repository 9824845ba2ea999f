"""A real scheduler and worker processes, on the loopback interface."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import cloudpickle
import pytest
from pandas.testing import assert_frame_equal

import softmanifold as sm
from softmanifold._base import _version
from softmanifold.runner._courier import Courier
from support import jobs as J

distributed = pytest.importorskip("distributed")

GRID = {"shape": sm.Sphere(0.25, 3), "alpha": [0.4, 0.8], "n_features": 30, "progress": False}
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    contact, processes = folder / "scheduler.json", []
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "DASK_TEMPORARY_DIRECTORY": str(folder),
        # A task that has been on two dying workers is given up.
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
    }

    def start(program, *options):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *PRIVATE, *options]
        command += ["--scheduler-file", contact]
        processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))

    try:
        start("dask_scheduler", "--port", "0")
        for _ in range(4):
            start("dask_worker", "--no-nanny", "--nthreads", "2")
        J.wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(4, timeout=120)
            yield SimpleNamespace(address=address, client=client, workers=processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_sweep_survives_a_killed_worker_and_gives_the_local_table(cluster, tmp_path):
    store, killed = tmp_path / "sweep.sqlite", tmp_path / "killed"

    def held(solution):
        # Each worker finishes its first instance, and no later one before the kill.
        if (started := tmp_path / str(os.getpid())).exists():
            J.wait_until(killed.exists)
        started.touch()
        return 0

    grid = GRID | {"repeats": 100, "observables": {"held": held}}
    with ThreadPoolExecutor(1) as thread:
        sweep = thread.submit(sm.sweep, **grid, store=store, cluster=cluster.address)
        J.wait_until(lambda: J.n_stored(store) > 0 or sweep.done())
        cluster.workers[0].kill()
        assert 0 < J.n_stored(store) < 200
        killed.touch()
        table = sweep.result(timeout=120).table
    assert_frame_equal(table, sm.sweep(**grid, n_threads=1).table, check_exact=True)
    assert set(table["status"]) == {"optimal"}


def test_tasks_keep_to_one_thread_and_the_client_stays_open(cluster):
    table = J.run(J.jobs([J.observing] * 8), J.OBSERVED, cluster=cluster.client)
    assert set(table["pid"]) <= {worker.pid for worker in cluster.workers}
    assert (table[["given", "default", "blas"]] == 1).all(axis=None)
    assert cluster.client.submit(abs, -1).result() == 1


def test_functions_of_a_notebook_reach_the_workers(cluster):
    notebook = {"__name__": "__main__", "sm": sm}
    exec("def draw(P, N, seed): return sm.draw(sm.Sphere(0.25, 3), P, N, seed)", notebook)
    exec("peak = lambda solution: abs(solution.weights).max()", notebook)
    grid = GRID | {"shape": sm.Ensemble(notebook["draw"], "own"), "repeats": 2}
    grid["observables"] = {"peak": notebook["peak"]}
    table = sm.sweep(**grid, cluster=cluster.client).table
    assert_frame_equal(table, sm.sweep(**grid, n_threads=1).table, check_exact=True)
    assert (table["peak"] > 0).all()


def test_another_version_is_refused_before_any_work(cluster, monkeypatch, tmp_path):
    def pretend(version):
        sys.modules["softmanifold"].__version__ = version

    worker = list(cluster.client.nthreads())[:1]
    assert J.run(J.jobs([J.uniform]), cluster=cluster.client)["status"][0] == "ok"
    cluster.client.run(pretend, "0.0", workers=worker)
    try:
        with pytest.raises(ValueError, match=r"worker at tcp://.*has softmanifold version 0\.0"):
            J.run(J.jobs([J.uniform]), cluster=cluster.client, store=tmp_path / "store")
    finally:
        cluster.client.run(pretend, sm.__version__, workers=worker)
    monkeypatch.setattr(_version, "__version__", "99.0")
    with pytest.raises(ValueError, match="scheduler has softmanifold version"):
        J.run(J.jobs([J.uniform]), cluster=cluster.client, store=tmp_path / "store")
    assert not list(tmp_path.iterdir())


def test_a_late_worker_without_the_package_says_so(monkeypatch):
    sent = cloudpickle.dumps(Courier().run)
    for name in [name for name in sys.modules if name.startswith("softmanifold")]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ValueError, match="a worker cannot import softmanifold"):
        pickle.loads(sent)(b"", b"", 1)


def test_jobs_that_were_only_queued_on_a_dead_worker_run_again(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    # Every job is sent to the one worker at once, and one death is enough to give a job up.
    blame = {"allowed-failures": 0, "worker-saturation": float("inf")}
    settings = {f"distributed.scheduler.{name}": value for name, value in blame.items()}
    works = [partial(J.once, tmp_path / "mark", J.dying)] * 6
    with (
        pytest.importorskip("dask").config.set(settings, temporary_directory=str(tmp_path)),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as lone,
    ):
        table = J.run(J.jobs(works), cluster=lone)
    assert (tmp_path / "mark").exists()
    assert_frame_equal(table, J.run(J.jobs([J.uniform] * 6)))


def test_a_job_that_raises_or_kills_its_workers_is_recorded(cluster):
    for work, message in [(J.raising, "on purpose"), (J.dying, "when they died")]:
        with pytest.warns(UserWarning, match=message):
            assert J.run(J.jobs([work]), cluster=cluster.client)["status"][0] == "failed"
    assert J.run(J.jobs([J.uniform]), cluster=cluster.client)["status"][0] == "ok"


def test_a_closed_client_is_refused(cluster):
    client = distributed.Client(cluster.address, set_as_default=False)
    client.close()
    with pytest.raises(ValueError, match="cluster must be a running Client"):
        J.run(J.jobs([J.uniform]), cluster=client)


@pytest.mark.parametrize("value", [4, "", True])
def test_what_is_no_cluster_is_refused(value):
    with pytest.raises(ValueError, match=r"cluster must be a distributed\.Client"):
        J.run(J.jobs([J.uniform]), cluster=value)


def test_a_missing_dask_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "softmanifold.runner._dask", raising=False)
    monkeypatch.delattr("softmanifold.runner._dask", raising=False)
    with pytest.raises(ImportError, match=r"pip install 'dask\[distributed\]'"):
        J.run(J.jobs([J.uniform]), cluster=object())
