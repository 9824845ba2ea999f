import dataclasses
import itertools
import json
import shutil
import sqlite3
import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from pandas.testing import assert_frame_equal

import softmanifold as sm
from softmanifold._base import _version
from softmanifold.runner import _Runner, _Study
from softmanifold.runner._store import Store
from softmanifold.studies._observables import OBSERVABLES, Observable
from support import jobs as J

STUDY = _Study("test", 2**70, {"tol": 0.5}, {"a": {"size": 1}})


@pytest.fixture
def store(tmp_path):
    return tmp_path / "étude ?#1.sqlite"


def execute(path, statement):
    with closing(sqlite3.connect(path)) as file, file:
        return file.execute(statement).fetchall()


def test_a_larger_grid_computes_only_what_is_new(store, tmp_path):
    log = tmp_path / "log"
    J.run(J.logged_jobs(log, 3), store=store)
    table = J.run(J.logged_jobs(log, 5), store=store)
    assert len(J.run(J.logged_jobs(log, 2), store=store)) == 2
    assert log.read_text().split() == table["seed"].astype(str).tolist()
    assert_frame_equal(table, J.run(J.jobs([J.uniform] * 5)), check_exact=True)


def test_a_row_reaches_the_disk_while_the_next_job_runs(store):
    def waiting(**_):
        J.wait_until(lambda: J.n_stored(store) == 2, seconds=30)
        return {"value": 0}

    assert set(J.run(J.jobs([J.uniform, J.uniform, waiting]), store=store)["status"]) == {"ok"}


def test_a_note_is_stored_with_the_next_row_however_far_the_disk_lags(store, monkeypatch):
    disk, write = threading.Event(), Store._write_batch
    monkeypatch.setattr(Store, "_write_batch", lambda self: disk.wait(60) and write(self))
    with _Runner(STUDY, store, n_threads=1, progress=False) as runner:
        for count in (1, 2, 3):
            runner.note({"latest": count, f"round {count}": True})
            runner.run(J.jobs([J.uniform] * count), ["value"])
        runner.note({"latest": "no row follows"})
        disk.set()
    notes = dict(execute(store, "SELECT * FROM notes"))
    assert notes == {"latest": "3", "round 1": "true", "round 2": "true", "round 3": "true"}
    assert J.n_stored(store) == 3


def test_a_slow_commit_is_followed_by_a_pause_for_readers(store, monkeypatch):
    clock = SimpleNamespace(monotonic=itertools.count(step=200).__next__)
    monkeypatch.setattr("softmanifold.runner._store.time", clock)
    with _Runner(STUDY, store, n_threads=1, progress=False) as runner:
        runner.run(J.jobs([J.uniform]), ["value"])
        J.wait_until(lambda: J.n_stored(store) == 1)
        runner.run(J.jobs([J.observing] * 5), [])
        assert J.n_stored(store) == 1
    assert J.n_stored(store) == 5


def test_a_store_that_cannot_be_written_stops_the_study(store):
    def dropping(**_):
        execute(store, "DROP TABLE instances")
        return {"value": 0}

    with pytest.raises(ValueError, match=r"cannot use store.*no such table"):
        J.run(J.jobs([dropping]), store=store)


def test_a_failure_is_stored_and_tried_again(store, tmp_path):
    jobs = J.jobs([partial(J.once, tmp_path / "mark", J.raising)])
    with pytest.warns(UserWarning, match="failed"):
        J.run(jobs, store=store)
    assert "on purpose" in execute(store, "SELECT results FROM instances")[0][0]
    assert J.run(jobs, store=store)["status"].tolist() == ["ok"]


def test_the_study_and_the_library_version_are_recorded(store, monkeypatch):
    table = J.run(J.jobs([J.uniform]), study=STUDY, store=store)
    assert execute(store, "SELECT * FROM study") == [
        ("test", str(2**70), '{"tol":0.5}', sm.__version__)
    ]
    assert execute(store, "SELECT * FROM subjects") == [("a", '{"size":1}')]
    older = sm.__version__
    monkeypatch.setattr(_version, "__version__", "99.0")
    with pytest.warns(UserWarning, match=f"rows from softmanifold {older}"):
        assert_frame_equal(J.run(J.jobs([J.raising]), study=STUDY, store=store), table)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"kind": "other"}, "its kind is 'test', not 'other'"),
        ({"seed": 1}, f"its seed is {2**70}, not 1"),
        ({"settings": {"tol": 0.25}}, "its tol is 0.5, not 0.25"),
        ({"subjects": {"b": 2}}, "it is of a, not b"),
    ],
)
def test_a_different_study_is_refused_and_changes_nothing(store, change, reason):
    J.run(J.jobs([J.uniform]), study=STUDY, store=store)
    before = store.read_bytes()
    with pytest.raises(ValueError, match=f"different study: {reason}"):
        J.run(J.jobs([J.uniform] * 2), study=dataclasses.replace(STUDY, **change), store=store)
    assert store.read_bytes() == before


def test_a_subject_may_join_one_that_is_stored(store):
    for subjects in ({"a": 1}, {"a": 1, "b": 2}, {"b": 2}):
        J.run(J.jobs([J.uniform]), study=_Study("test", 0, subjects=subjects), store=store)
    assert execute(store, "SELECT label FROM subjects") == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda path: path.write_text("alpha,q\n1,2\n"), "not a database"),
        (lambda path: path.write_text("x"), "not a softmanifold store"),
        (lambda path: execute(path, "PRAGMA application_id = 5"), "not a softmanifold store"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "format version 2"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "malformed"),
        (lambda path: execute(path, "DELETE FROM study"), "damaged"),
        (lambda path: execute(path, "UPDATE instances SET results = '{'"), "cannot use store"),
    ],
)
def test_another_file_is_refused_and_left_as_it_was(store, spoil, reason):
    J.run(J.jobs([J.uniform]), store=store)
    spoil(store)
    before = store.read_bytes()
    with pytest.raises(ValueError, match=reason):
        J.run(J.jobs([J.uniform]), store=store)
    assert store.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "reason"),
    [("", "must name a file"), (3, "must name"), (".", "directory"), ("no/file", "does not exist")],
)
def test_a_path_that_cannot_be_a_store_is_refused(name, reason):
    with pytest.raises(ValueError, match=reason):
        J.run(J.jobs([J.uniform]), store=name)


def test_a_store_of_format_1_still_resumes(store, monkeypatch):
    shutil.copy(Path(__file__).parent / "data" / "version-1.sqlite", store)
    monkeypatch.setattr(_version, "__version__", "0.1.0")
    shapes = [sm.Sphere(0.25, 2), sm.Mixture([sm.Cloud([[0.0], [0.5]]), sm.Ellipsoid([0.5, 0.25])])]
    table = sm.sweep(
        shapes, 0.5, [1, float("inf")], 20, 1, 3, store, theory=False, n_threads=1
    ).table
    assert table["status"].tolist() == ["optimal"] * 4
    assert (table["seed"][0], table["q"][0]) == (2957752769108338893, 0.10597949619704965)
    # The store has none of these.
    assert table[["radius", "dimension", "mean_square_slack"]].notna().all(axis=None)


@pytest.fixture
def reopen(store, monkeypatch):
    """Return the sweep that release 0.1.0 stored, with an observable that it did not have."""
    shutil.copy(Path(__file__).parent / "data" / "release-0.1.0.sqlite", store)
    monkeypatch.setattr(_version, "__version__", "0.1.0")
    twice = Observable("twice", "2q", lambda it: 2 * it.solution.q)
    monkeypatch.setitem(OBSERVABLES, "twice", twice)
    options = {"c": 1, "n_features": 20, "repeats": 1, "seed": 3, "theory": False, "n_threads": 1}
    return partial(sm.sweep, sm.Sphere(0.25, 3), store=store, **options)


def test_a_new_observable_is_computed_from_the_seed_and_stored(store, reopen, monkeypatch):
    before = dict(execute(store, "SELECT parameters, results FROM instances"))
    table = reopen([0.5, 9], sigma=[0, 1]).table
    assert table["twice"].tolist() == pytest.approx(2 * table["q"], rel=1e-4)
    for key, results in execute(store, "SELECT parameters, results FROM instances"):
        assert json.loads(results, parse_constant=str).items() >= (
            json.loads(before[key], parse_constant=str).items()
        )
    monkeypatch.setattr("softmanifold.studies._observables.solve", None)
    assert_frame_equal(reopen([0.5, 9], sigma=[0, 1]).table, table, check_exact=True)


def test_it_is_named_as_missing_where_the_seed_gives_another_instance(reopen, monkeypatch):
    for _ in range(2):
        with pytest.warns(UserWarning, match="1 of 1 rows lack twice"):
            table = reopen(0.5, lazy=True).table
        assert table["twice"].isna().all()
        assert "no longer gives the stored values" in table["message"][0]
        monkeypatch.setattr("softmanifold.studies._observables.solve", None)


def test_a_failure_to_compute_it_leaves_the_stored_row(store, reopen, monkeypatch):
    before = execute(store, "SELECT * FROM instances")
    monkeypatch.setattr("softmanifold.studies._observables.solve", None)
    with pytest.warns(UserWarning, match="lack twice"), pytest.warns(UserWarning, match="failed"):
        assert reopen(0.5).table["status"].tolist() == ["optimal"]
    assert execute(store, "SELECT * FROM instances") == before


@pytest.fixture
def reader(store, monkeypatch):
    """Return a connection in the middle of reading a store of two rows."""
    monkeypatch.setattr("softmanifold.runner._store._BATCH_SECONDS", 0)
    monkeypatch.setattr("softmanifold.runner._store._CLOSING_SECONDS", 0)
    J.run(J.jobs([J.uniform] * 2), store=store)
    with closing(sqlite3.connect(store, isolation_level=None)) as file:
        file.execute("BEGIN")
        file.execute("SELECT * FROM instances").fetchone()
        yield file


def test_a_reader_is_no_obstacle_when_there_is_nothing_to_write(store, reader, capsys):
    assert set(J.run(J.jobs([J.raising] * 2), store=store)["status"]) == {"ok"}
    assert (list(store.parent.iterdir()), capsys.readouterr().err) == ([store], "")


def test_rows_wait_beside_a_store_that_a_reader_holds(store, reader, capsys):
    table = J.run(J.jobs([J.uniform] * 5), store=store)
    assert "-pending" in capsys.readouterr().err
    assert_frame_equal(J.run(J.jobs([J.raising] * 5), store=store), table)
    assert J.n_stored(store) == 2
    reader.execute("COMMIT")
    assert_frame_equal(J.run(J.jobs([J.raising] * 5), store=store), table)
    assert (J.n_stored(store), list(store.parent.iterdir())) == (5, [store])
