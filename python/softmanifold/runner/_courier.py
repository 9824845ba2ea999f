"""Carries tasks to other processes, which may lack what it takes to unpickle them.

Neither loky nor Dask reports that well: one takes it for a crash, and the other waits for ever. So
a task travels as bytes, with a function that needs only the standard library to open them.
"""

import functools
import importlib
import pickle
from dataclasses import replace
from typing import Any

import cloudpickle

from softmanifold._base import _version
from softmanifold.runner._task import Task


class Courier:
    """``run(*pack(task), n_threads)`` runs a task anywhere, and ``check(who)`` only checks."""

    def __init__(self) -> None:
        wanted = _version.__version__

        # Inner functions are pickled with their code, and not by this module's name.
        def check(who: str) -> None:
            try:
                found = importlib.import_module("softmanifold").__version__
            except (ImportError, AttributeError) as error:
                raise ValueError(f"{who} cannot import softmanifold {wanted}: {error}") from None
            if found != wanted:
                raise ValueError(
                    f"{who} has softmanifold version {found}, and this program has {wanted}; "
                    "install the same version everywhere"
                )

        def run(work: bytes, rest: bytes, n_threads: int) -> Any:
            check("a worker")
            try:
                task, function = pickle.loads(rest), pickle.loads(work)
            except Exception as error:
                raise ValueError(
                    f"a worker cannot load the study's functions ({error!r}); define them in the "
                    "script or notebook itself, or in a module that the workers can import"
                ) from None
            return replace(task, job=replace(task.job, work=function)).run(n_threads)

        self.check, self.run = check, run
        # Repeats share their work, which may hold the user's data.
        self._pickled = functools.cache(cloudpickle.dumps)

    def pack(self, task: Task) -> tuple[bytes, bytes]:
        """Return the job's work and the rest of the task, pickled."""
        try:
            rest = replace(task, job=replace(task.job, work=dict))
            return self._pickled(task.job.work), cloudpickle.dumps(rest)
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(
                f"the study's functions cannot be sent to a worker ({error}); "
                "with n_threads=1 and no cluster they run in this process"
            ) from None
