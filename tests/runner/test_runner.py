import hashlib
import itertools
import math
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import tomllib
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from pandas.testing import assert_frame_equal

from softmanifold._base import _checks
from softmanifold.runner import _axis, _forecast, _Job, _Study, _summarize, _Tables
from softmanifold.runner._forecast import Forecast
from support import jobs as J
from support.processes import TESTS, run_python


def test_a_seed_is_the_documented_hash_of_the_study_and_the_parameters():
    digest = hashlib.sha256(b'test 7 {"a":1,"b":0.5}').digest()
    for parameters in ({"a": 1, "b": 0.5}, {"b": np.float64(0.5), "a": np.int64(1)}):
        seed = _Study("test", 7).seed_of(_Job(parameters, J.uniform))
        assert seed == int.from_bytes(digest[:8]) // 2


def test_rows_depend_on_neither_order_nor_workers_nor_other_jobs():
    jobs = J.jobs([J.uniform] * 20)
    table = J.run(jobs)
    assert table["value"].nunique() == 20
    assert table["value"][3] == np.random.default_rng(table["seed"][3]).random()
    assert_frame_equal(J.run(jobs, n_threads=2), table, check_exact=True)
    assert_frame_equal(J.run(jobs[::-3]), table[::-3].reset_index(drop=True), check_exact=True)


def test_views_share_one_instance(tmp_path):
    def read(outcome, factor):
        return {"value": factor * outcome["value"]}

    views = [{"factor": 1}, {"factor": 2}]
    table = J.run(J.jobs([partial(J.logged, tmp_path / "log")], views=views, read=read))
    assert table["value"][1] == 2 * table["value"][0]
    assert len((tmp_path / "log").read_text().split()) == 1


def test_workers_share_the_cores_and_keep_to_their_share():
    table = J.run(J.jobs([J.observing] * 8), J.OBSERVED, n_threads=2)
    assert os.getpid() not in set(table["pid"])
    assert (table[["given", "default", "blas"]] == 1).all(axis=None)
    alone = J.run(J.jobs([J.observing]), J.OBSERVED, n_threads=2).iloc[0]
    assert alone[["pid", "given", "default", "blas"]].tolist() == [os.getpid(), 2, 2, 1]


def test_jobs_that_do_not_fit_together_take_turns_with_every_core():
    jobs = J.jobs([J.observing] * 4, memory=0.6 * _checks.memory_limit())
    table = J.run(jobs, J.OBSERVED, n_threads=2)
    assert (table["start"].to_numpy()[1:] >= table["end"].to_numpy()[:-1]).all()
    assert (table["given"] == 2).all()


def test_a_job_short_of_memory_beside_others_runs_again_alone(tmp_path):
    works = [partial(J.once, tmp_path / "mark", J.short_of_memory), J.short_of_memory, J.uniform]
    assert J.run(J.jobs(works), n_threads=2)["status"].tolist() == ["ok", "memory_limit", "ok"]


@pytest.mark.parametrize(
    ("work", "n_threads", "message"),
    [(J.raising, 1, "ZeroDivisionError: on purpose"), (J.dying, 2, "worker process died")],
)
def test_a_failure_is_recorded_and_harms_no_other_job(work, n_threads, message):
    works = [J.uniform, work, *[J.uniform] * 6]
    with pytest.warns(UserWarning, match=f"1 of 8 instances failed.*{message}"):
        table = J.run(J.jobs(works), n_threads=n_threads)
    assert table["status"][1] == "failed"
    assert math.isnan(table["value"][1])
    assert message in table["message"][1]
    assert_frame_equal(table.drop(1), J.run(J.jobs([J.uniform] * 8)).drop(1))


def test_a_daemon_runs_its_jobs_itself(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert set(J.run(J.jobs([J.observing] * 2), ["pid"], n_threads=2)["pid"]) == {os.getpid()}


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from softmanifold.runner import _Job, _Runner, _Study\n"
        "print('started')\n"
        "work = lambda seed, n_threads: {'heavy': 'pandas' in sys.modules}\n"
        "with _Runner(_Study('test', 0), n_threads=2, progress=False) as runner:\n"
        "    print(runner.run([_Job({'i': i}, work) for i in range(4)], ['heavy']).heavy.tolist())"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == (f"started\n{[False] * 4}\n", "")


@pytest.mark.parametrize("progress", [True, False])
def test_progress_goes_to_standard_error(capsys, monkeypatch, progress):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    J.run(J.jobs([lambda **_: time.sleep(0.3) or {"value": 0}] * 2), progress=progress)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert ("2/2" in printed.err) == progress


def test_summary_leaves_out_failures_and_keeps_the_theory():
    table = pd.DataFrame(
        {
            "n": [2, 2, 2, 2, 1],
            "x": [1.0, 2.0, 6.0, 100.0, 5.0],
            "x_theory": [3.5] * 4 + [np.nan],
            "status": ["ok", "ok", "ok", "failed", "ok"],
        }
    )
    expected = [[2, 3, 1, 3.0, math.sqrt(7 / 3), 3.5], [1, 1, 0, 5.0, np.nan, np.nan]]
    summary = _summarize(table, ["n"], ["x"], usable=table["status"] == "ok")
    np.testing.assert_allclose(summary.to_numpy(), expected)


def test_csv_keeps_every_bit(tmp_path):
    result = _Tables()
    table = result.table = J.run(J.jobs([J.uniform] * 5)).drop(columns="message")
    result.to_csv(tmp_path / "table.csv")
    back = pd.read_csv(tmp_path / "table.csv", converters={"value": float})
    assert_frame_equal(back, table, check_exact=True)


@pytest.mark.parametrize("values", [[1, 2, 1], (1, 2), range(1, 3), np.array([1, 2.0])])
def test_an_axis_is_any_sequence_without_its_repeats(values):
    assert _axis("x", values, _checks.number) == [1.0, 2.0]


def test_a_memory_limit_makes_jobs_take_turns():
    table = J.run(J.jobs([J.observing] * 4, memory=6e5), J.OBSERVED, n_threads=2, memory_limit=1e6)
    assert (table["start"].to_numpy()[1:] >= table["end"].to_numpy()[:-1]).all()


def test_each_size_is_timed_early_and_the_forecast_weighs_them():
    order = []
    large, small = (lambda size=size, **_: order.append(size) or {"value": 0} for size in (100, 1))
    jobs = [_Job({"i": i}, *each) for i, each in enumerate([(large, 100)] * 3 + [(small, 1)] * 3)]
    J.run(jobs, progress=True)
    assert order == [1, 100, 100, 100, 1, 1]
    forecast = Forecast(jobs, lambda memory: 2)
    forecast.add(jobs[3], 1.0)
    assert forecast.seconds_left() == (2 + 3 * 100) / 2
    forecast.add(jobs[0], 599.0)
    assert str(forecast) == "estimated 10:00 remaining"


def test_a_log_gets_the_estimate_early_and_seldom(capsys, monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(_forecast, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(_forecast, "_LONG_SECONDS", 0)
    J.run(J.jobs([J.uniform] * 20), progress=True)
    lines = capsys.readouterr().err.splitlines()
    assert [line.split(", estimated")[0] for line in lines] == [
        f"test: {count} of 20 instances" for count in (1, 3, 9)
    ]


def test_work_that_cannot_travel_is_refused():
    with pytest.raises(ValueError, match=r"cannot be sent to a worker.*n_threads=1"):
        J.run(J.jobs([partial(J.logged, threading.Lock())] * 2), n_threads=2)


def test_the_default_cores_follow_the_quota(monkeypatch):
    counter = sys.modules.get("joblib") or pytest.importorskip("loky")
    monkeypatch.setattr(counter, "cpu_count", lambda: 37)
    monkeypatch.setattr(_checks, "_n_cores", _checks._n_cores.__wrapped__)
    monkeypatch.setattr(multiprocessing, "parent_process", lambda: None)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert _checks.thread_count(None) == 37
    monkeypatch.setattr(multiprocessing, "parent_process", object)
    assert _checks.thread_count(None) == 3


def test_a_study_is_at_home_in_the_workers_of_other_pools():
    pytest.importorskip("joblib")
    # Workers that never idle out would make the pool wait for ever.
    run = run_python("""
import concurrent.futures, multiprocessing, joblib
from softmanifold.runner import _local
from support import jobs
_local._IDLE_SECONDS = None
with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
    print(len(pool.submit(jobs.pooled_study).result()))
with joblib.parallel_config("loky", inner_max_num_threads=1):
    print(*joblib.Parallel(2)([joblib.delayed(jobs.n_cores)()]))
""")
    assert run.stdout.split() == ["4", "1"], run.stderr


def test_threadpoolctl_must_be_one_that_sees_the_blas_of_numpy_2():
    project = tomllib.loads((TESTS.parent / "pyproject.toml").read_text("utf-8"))["project"]
    (wanted,) = (it for it in map(Requirement, project["dependencies"]) if "threadpool" in it.name)
    assert list(wanted.specifier.filter(["3.4.0", "3.5.0"])) == ["3.5.0"]
