"""A user's shape in the studies: in other processes, in a store, and against the theory."""

import numpy as np
import pandas as pd
import pytest

import softmanifold as sm
from support.custom import Counted, box
from support.processes import run_python

SMALL = {"alpha": 0.5, "c": 1.0, "n_features": 30, "repeats": 3, "progress": False}


def test_a_sweep_matches_its_theory():
    options = SMALL | {"n_features": 100, "repeats": 30, "alpha": 0.8}
    row = sm.sweep(box(0.15, 4), sigma=0.5, n_threads=1, **options).summary.iloc[0]
    assert row["shape"] == "box"
    for name in ("q", "error", "mean_slack", "radius"):
        assert abs(row[name] - row[f"{name}_theory"]) < 3.5 * row[f"{name}_stderr"], name
        assert row[f"{name}_stderr"] < 0.05 * row[name]


def test_a_store_knows_a_shape_by_its_points(tmp_path):
    options = SMALL | {"store": tmp_path / "study.db", "n_threads": 1, "theory": False}
    first = sm.sweep(box(0.1, 3), **options).table

    rewritten = Counted(0.1)
    again = sm.sweep(sm.CustomShape(rewritten, 3, "box"), **options).table
    pd.testing.assert_frame_equal(again, first)
    fresh = Counted(0.1)
    sm.sweep(sm.CustomShape(fresh, 3, "box"), **options | {"store": None})
    assert len(rewritten.sizes) < len(fresh.sizes) / 2

    with pytest.raises(ValueError, match="holds a different study"):
        sm.sweep(box(0.3, 3), **options)
    wider = sm.sweep([box(0.1, 3), box(0.3, 3)], **options).table[len(first) :]
    assert not np.isin(wider["q"], first["q"]).any()
    stored = sm.load(tmp_path / "study.db").table
    assert sorted(stored["q"]) == sorted([*first["q"], *wider["q"]])
    assert stored["shape"].nunique() == 2


def test_a_changed_lambda_stores_nothing_under_its_old_name(tmp_path):
    width = [0.1]
    shape = sm.CustomShape(lambda U: -width[0] * np.sign(U), 3)
    width[0] = 0.2
    with pytest.raises(ValueError, match="no longer gives the points"):
        sm.sweep(shape, store=tmp_path / "study.db", **SMALL)


def test_a_notebooks_lambda_runs_in_other_processes(tmp_path):
    # As in a notebook, __main__ has no file for a worker to import.
    done = run_python(f"""
import os, pathlib, numpy as np, softmanifold as sm
widths, folder = np.array([0.1, 0.2]), pathlib.Path({str(tmp_path)!r})
def signs(U):
    (folder / str(os.getpid())).touch()
    return np.sign(U)
shape = sm.Mixture([sm.CustomShape(lambda U: -widths * signs(U), 2), sm.Point()])
options = {SMALL | {"repeats": 4, "theory": False}}
many, one = (sm.sweep(shape, n_threads=count, **options).table for count in (2, 1))
assert (many["status"] == "optimal").all() and many["q"].equals(one["q"])
""")
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.iterdir())) > 1
