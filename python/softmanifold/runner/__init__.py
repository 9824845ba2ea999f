"""Runs many seeded jobs, locally or on Dask, and stores their results.

It knows nothing of what the jobs compute. Every study is built from these parts::

    jobs = [
        _Job({"n": n, "repeat": repeat}, work)
        for n, work in {n: functools.partial(measure, n) for n in sizes}.items()
        for repeat in range(repeats)
    ]
    with _Runner(_Study("name", seed), store=store, n_threads=n_threads) as runner:
        table = runner.run(jobs, columns=["risk"])
    summary = _summarize(table, by=["n"], columns=["risk"], usable=table["status"] == "ok")

Users reach it through the ``store``, ``cluster``, ``n_threads`` and ``progress`` arguments of a
study, so none of its names is public.
"""

from softmanifold._base._progress import progress_bar as _progress_bar
from softmanifold.runner._grid import axis as _axis
from softmanifold.runner._grid import byte_limit as _byte_limit
from softmanifold.runner._grid import check_instance as _check_instance
from softmanifold.runner._grid import check_rows as _check_rows
from softmanifold.runner._job import Job as _Job
from softmanifold.runner._job import Study as _Study
from softmanifold.runner._runner import Runner as _Runner
from softmanifold.runner._store import Contents as _Contents
from softmanifold.runner._store import read as _read_store
from softmanifold.runner._tables import Tables as _Tables
from softmanifold.runner._tables import in_order as _in_order
from softmanifold.runner._tables import summarize as _summarize

__all__ = [
    "_Contents",
    "_Job",
    "_Runner",
    "_Study",
    "_Tables",
    "_axis",
    "_byte_limit",
    "_check_instance",
    "_check_rows",
    "_in_order",
    "_progress_bar",
    "_read_store",
    "_summarize",
]
