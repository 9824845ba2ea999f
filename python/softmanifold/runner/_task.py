"""Runs one job, in whichever process it was sent to."""

import contextlib
import functools
import json
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from softmanifold._base import _checks, _version
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.runner._job import Job, Values, encode

FAILED, OUT_OF_MEMORY = "failed", "memory_limit"
# These may be the machine's fault, so a later run tries them again.
UNFINISHED = (FAILED, OUT_OF_MEMORY)
# The status of a job that reached its own limits, and has no results.
UNDECIDED = "undecided"
ANOTHER_INSTANCE = "its seed no longer gives the stored values, so newer observables are missing"
# Two solves of one instance agree to this, relative, and two instances seldom do.
_SAME_INSTANCE = 1e-4


@dataclass(frozen=True)
class Row:
    """A finished row, with the version of the library that computed it."""

    key: str
    results: Values
    version: str
    seconds: float = 0.0  # What its job took. It is not stored.

    @property
    def status(self) -> str:
        """The job's own status, or else "ok"."""
        return str(self.results.get("status", "ok"))

    def record(self, parameters: Values, seed: int, columns: Sequence[str]) -> dict[str, Any]:
        """Return its line of a table."""
        results = {name: self.results.get(name, np.nan) for name in columns}
        outcome = {"status": self.status, "message": str(self.results.get("message", ""))}
        return {**parameters, "seed": seed, **results, **outcome}

    def lacking(self, columns: Sequence[str]) -> list[str]:
        """List the results that the row should have, and has not."""
        wanted = () if self.status in (*UNFINISHED, UNDECIDED) else columns
        return [name for name in wanted if name not in self.results]

    def completed(self, fresh: Self, columns: Sequence[str]) -> Self:
        """Add what the row lacks, if `fresh` is the same instance. No stored value changes.

        A lazy draw follows the solver's steps, so another release or processor may make another
        instance of the seed. The first column that both rows have tells.
        """
        if fresh.status in UNFINISHED:
            return self
        shared = [name for name in columns if name in self.results and name in fresh.results]
        same = fresh.status == self.status and all(
            np.isclose(self.results[name], fresh.results[name], _SAME_INSTANCE, equal_nan=True)
            for name in shared[:1]
        )
        added = fresh.results if same else {"message": ANOTHER_INSTANCE}
        return replace(self, results={**added, **self.results})


@dataclass(frozen=True, eq=False)
class Task:
    """A job with its seed, and with only the views that are still wanted."""

    job: Job
    seed: int

    def run(self, n_threads: int) -> list[Row]:
        """Return a row for each view. An exception in the job is a result like any other."""
        token = _checks.JOB_THREADS.set(n_threads)
        try:
            with _CONDITIONS.held():
                start = time.perf_counter()
                outcome = self.job.work(seed=self.seed, n_threads=n_threads)
                rows = [self._row(view, self.job.read(outcome, **view)) for view in self.job.views]
                return [replace(row, seconds=time.perf_counter() - start) for row in rows]
        except Exception as error:
            notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
            return self.failed(f"{type(error).__name__}: {error}{notes}")
        finally:
            _checks.JOB_THREADS.reset(token)

    def failed(self, message: str) -> list[Row]:
        """Return rows that record a failure."""
        return [self._row(view, {"status": FAILED, "message": message}) for view in self.job.views]

    def _row(self, view: Values, results: Values) -> Row:
        # Through JSON, so that a fresh row is exactly what the store would give back.
        return Row(self.job.key(view), json.loads(encode(results)), _version.__version__)


class _Conditions:
    """Process-wide settings that hold while any job runs; Dask runs jobs on several threads.

    BLAS gets one thread, as its rounding depends on their number and the cores are taken.
    Convergence warnings are dropped, as each row has a status.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_jobs = 0
        self._settings = contextlib.ExitStack()

    @functools.cached_property
    def _pools(self) -> ThreadpoolController:
        # Finding the libraries takes longer than a small job.
        return ThreadpoolController()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._n_jobs == 0:
                self._settings.enter_context(self._pools.limit(limits=1))
                self._settings.enter_context(
                    warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
                )
            self._n_jobs += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_jobs -= 1
                if self._n_jobs == 0:
                    self._settings.close()


_CONDITIONS = _Conditions()
