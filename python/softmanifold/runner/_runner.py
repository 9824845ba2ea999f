"""Takes jobs to a table: skips what is stored, runs the rest, and stores it."""

import contextlib
import dataclasses
import json
import math
import os
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from softmanifold._base import _checks, _version
from softmanifold._base._progress import progress_bar
from softmanifold.runner._forecast import Forecast
from softmanifold.runner._job import Job, Study, Values
from softmanifold.runner._local import Machine
from softmanifold.runner._store import Store
from softmanifold.runner._task import ANOTHER_INSTANCE, FAILED, UNFINISHED, Row, Task

if TYPE_CHECKING:
    import pandas as pd

    from softmanifold.runner._dask import Cluster


class Runner:
    """Runs the jobs of one study, in one round or several. Use it in a ``with`` block.

    The other arguments are those of `softmanifold.sweep`.
    """

    def __init__(
        self,
        study: Study,
        store: str | os.PathLike[str] | None = None,
        cluster: object = None,
        n_threads: int | None = None,
        progress: bool = True,
        memory_limit: float | None = None,
    ) -> None:
        self._study = study
        self._progress = progress
        self._rows: dict[str, Row] = {}
        self._store: Store | None = None
        memory = min(_checks.memory_limit(), memory_limit or math.inf)
        self._back_end: Machine | Cluster = Machine(_checks.thread_count(n_threads), memory)
        with contextlib.ExitStack() as resources:
            if cluster is not None:
                from softmanifold.runner import _dask

                self._back_end = resources.enter_context(_dask.connect(cluster))
            if store is not None:
                self._store = resources.enter_context(contextlib.closing(Store(store, study)))
                self._resume(self._store)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def note(self, notes: Values) -> None:
        """Add to the study's notes. They reach the store with the next row."""
        if self._store is not None:
            self._store.note(notes)

    def finished(self) -> Iterator[Values]:
        """Yield the parameters of each row so far. Before a run, those are the stored ones."""
        return map(json.loads, self._rows)

    def run(self, jobs: Sequence[Job], columns: Sequence[str], title: str = "") -> "pd.DataFrame":
        """Return a table with a row for each view of each job, in their order.

        Its columns are the parameters, "seed", the results named in `columns` (NaN where a job
        gave none), "status" and "message". The status is the job's own, or else "ok"; it is
        "failed", with the reason in the message, if the job raised or killed its worker. A stored
        row that lacks a column is computed again; a warning names whatever is then still missing.
        """
        # Workers import this package too, and start twice as fast without pandas.
        import pandas as pd

        self._compute(jobs, columns, title or self._study.kind)
        records, gaps = [], []
        for job in jobs:
            seed = self._study.seed_of(job)
            for view in job.views:
                row = self._rows[job.key(view)]
                if lacking := row.lacking(columns):
                    gaps.append(lacking)
                records.append(row.record({**job.parameters, **view}, seed, columns))
        if gaps:
            warnings.warn(
                f"{len(gaps)} of {len(records)} rows lack {', '.join(sorted(set().union(*gaps)))}, "
                "which the store does not hold and their seeds could not give again; they are NaN "
                "there, and a new store would have them",
                stacklevel=3,
            )
        return pd.DataFrame(records)

    def _resume(self, store: Store) -> None:
        finished = [row for row in store.rows if row.status not in UNFINISHED]
        self._rows = {row.key: row for row in finished}
        if others := {row.version for row in finished} - {_version.__version__}:
            warnings.warn(
                f"store {store.name!r} has rows from softmanifold {', '.join(sorted(others))}; "
                f"they are kept, though version {_version.__version__} may compute others",
                stacklevel=4,
            )

    def _compute(self, jobs: Sequence[Job], columns: Sequence[str], title: str) -> None:
        def is_wanted(key: str) -> bool:
            if (row := self._rows.get(key)) is None:
                return True
            return bool(row.lacking(columns)) and row.results.get("message") != ANOTHER_INSTANCE

        tasks = [
            Task(dataclasses.replace(job, views=views), self._study.seed_of(job))
            for job in {tuple(map(job.key, job.views)): job for job in jobs}.values()
            if (views := [view for view in job.views if is_wanted(job.key(view))])
        ]
        if not tasks:
            return
        if self._progress:
            # One job of each kind goes first, from the smallest, so that the time is known early.
            firsts = set({id(task.job.work): task for task in reversed(tasks)}.values())
            tasks.sort(key=lambda task: task.job.memory if task in firsts else math.inf)
        owners = {task.job.key(task.job.views[0]): task.job for task in tasks}
        forecast = Forecast([task.job for task in tasks], self._back_end.n_at_once)
        failures = []
        bar = progress_bar(title, len(jobs), "instances", self._progress, len(jobs) - len(tasks))
        forecast.show_on(bar)
        with bar, contextlib.closing(self._back_end.run(tasks)) as finished:
            for rows in finished:
                forecast.add(owners[rows[0].key], rows[0].seconds)
                for row in rows:
                    stored = self._rows.get(row.key)
                    self._rows[row.key] = stored.completed(row, columns) if stored else row
                if self._store is not None:
                    self._store.add([self._rows[row.key] for row in rows])
                if rows[0].status == FAILED:
                    failures.append(rows[0].results["message"])
                bar.update()
                if self._progress and bar.disable:
                    forecast.log(title)
        if failures:
            warnings.warn(
                f"{len(failures)} of {len(jobs)} instances failed, and their new rows have status "
                f"{FAILED!r}; the first: {failures[0]}",
                stacklevel=4,
            )
