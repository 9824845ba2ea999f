"""Runs tasks on a Dask cluster."""

import contextlib
import math
import time
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from softmanifold.runner._courier import Courier
from softmanifold.runner._task import Row, Task

try:
    import distributed
except ImportError as error:
    raise ImportError(
        "a study on a cluster needs Dask: pip install 'dask[distributed]'", name="distributed"
    ) from error

_SECONDS_BETWEEN_COUNTS = 2


@contextlib.contextmanager
def connect(cluster: object) -> Iterator["Cluster"]:
    """Yield the checked cluster. A client that the user made is left open."""
    if isinstance(cluster, distributed.Client):
        if cluster.status != "running":
            raise ValueError(f"cluster must be a running Client, but this one is {cluster.status}")
        yield Cluster(cluster)
        return
    if not (isinstance(cluster, str) and cluster) and not hasattr(cluster, "scheduler_address"):
        raise ValueError(
            "cluster must be a distributed.Client, a Dask cluster or a scheduler's address, "
            f"got {cluster!r}"
        )
    with distributed.Client(cluster, set_as_default=False) as client:
        yield Cluster(client)


class Cluster:
    """A scheduler and workers that have this version of the package.

    Workers that join later, as those of a batch queue do, are checked by their first task.
    """

    def __init__(self, client: Any) -> None:
        self._client, self._courier = client, Courier()
        self._n_threads, self._counted = 1, -math.inf
        client.run_on_scheduler(self._courier.check, "the cluster's scheduler")
        for address, fault in client.run(self._courier.check, "it", on_error="return").items():
            # Any other fault is that of a lost worker, which the scheduler deals with.
            if isinstance(fault, ValueError):
                raise ValueError(f"cannot use the worker at {address}: {fault}")

    def n_at_once(self, memory: float = 0) -> int:
        """Return how many jobs could run together when the workers were last counted."""
        return self._n_threads

    def _count_workers(self) -> None:
        if time.monotonic() > self._counted + _SECONDS_BETWEEN_COUNTS:
            self._n_threads = max(1, sum(self._client.nthreads().values()))
            self._counted = time.monotonic()

    def run(self, tasks: Sequence[Task]) -> Generator[list[Row], None, None]:
        """Yield rows as they finish. The scheduler runs again whatever a lost worker held."""
        # Dask blames each death on all the tasks that the worker had, queued ones included.
        for task in (yield from self._together(tasks)):
            if len(tasks) == 1 or (yield from self._together([task])):
                yield task.failed("it was running on several workers when they died")

    def _together(self, tasks: Sequence[Task]) -> Generator[list[Row], None, list[Task]]:
        """Yield rows, and return the tasks that the scheduler gave up."""
        parcels = zip(*map(self._courier.pack, tasks), strict=True)
        # Dask runs a task on each thread of a worker, so every task keeps to one.
        futures = self._client.map(self._courier.run, *parcels, n_threads=1, pure=False)
        pending, blamed = dict(zip(futures, tasks, strict=True)), []
        del futures
        try:
            for future in distributed.as_completed(pending, loop=self._client.loop):
                try:
                    rows = future.result()
                    self._count_workers()
                    yield rows
                except distributed.KilledWorker:
                    blamed.append(pending[future])
                except distributed.CancelledError as error:
                    raise ConnectionError(f"the cluster abandoned the study: {error}") from None
                del pending[future]
        finally:
            for future in pending:
                future.release()
        return blamed
