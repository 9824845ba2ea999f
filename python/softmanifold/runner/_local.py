"""Runs tasks on this machine's cores.

Workers are loky's processes: they never import the user's script, so it needs no
``if __name__`` guard, and they outlive a study by a little, so the next one starts at once.
"""

import functools
import multiprocessing
import multiprocessing.util
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any

import loky

from softmanifold.runner._courier import Courier
from softmanifold.runner._task import OUT_OF_MEMORY, Row, Task

_IDLE_SECONDS = 60
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


@dataclass(frozen=True)
class Machine:
    """The cores and the bytes that a study may use here."""

    n_threads: int
    memory: float

    def run(self, tasks: Sequence[Task]) -> Generator[list[Row], None, None]:
        """Yield rows as they finish."""
        n_workers = min(self.n_at_once(), len(tasks))
        if n_workers == 1:
            for task in tasks:
                yield task.run(self.n_threads)
            return
        waiting = deque(tasks)
        while waiting:
            for task in (yield from self._together(waiting, n_workers)):
                yield self._alone(task, n_workers)

    def n_at_once(self, memory: float = 0) -> int:
        """Return how many jobs can run together, if each takes so many bytes."""
        # A daemon, such as a worker of the user's own pool, may not have children.
        if multiprocessing.current_process().daemon:
            return 1
        return max(1, int(min(self.n_threads, self.memory / memory if memory else self.n_threads)))

    def _together(
        self, waiting: deque[Task], n_workers: int
    ) -> Generator[list[Row], None, list[Task]]:
        """Yield rows as they finish, until none waits or a worker dies.

        Returns the tasks that others may have harmed: those that ran short of memory, and all that
        were under way when a worker died, since it takes the pool with it.
        """
        pool, courier = _pool(n_workers), Courier()
        running: dict[Future[list[Row]], Task] = {}
        crowded = []
        try:
            while waiting or running:
                while waiting and self._has_room(waiting[0], list(running.values()), n_workers):
                    sharing = min(n_workers, self.n_at_once(waiting[0].job.memory))
                    parcel = courier.pack(waiting[0])
                    future = pool.submit(courier.run, *parcel, self.n_threads // sharing)
                    running[future] = waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    rows, task = future.result(), running.pop(future)
                    if rows[0].status == OUT_OF_MEMORY and self.n_at_once(task.job.memory) > 1:
                        crowded.append(task)
                    else:
                        yield rows
        except BrokenProcessPool:
            pass
        finally:
            if running:
                pool.shutdown(kill_workers=True)
        return [*crowded, *running.values()]

    def _alone(self, task: Task, n_workers: int) -> list[Row]:
        pool, courier = _pool(n_workers), Courier()
        try:
            return list(pool.submit(courier.run, *courier.pack(task), self.n_threads).result())
        except BrokenProcessPool:
            return task.failed("its worker process died, perhaps for lack of memory")
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise

    def _has_room(self, task: Task, running: Sequence[Task], n_workers: int) -> bool:
        # A second task per worker waits in the pool's queue, so that no worker waits for the store.
        memory = task.job.memory + sum(other.job.memory for other in running)
        return not running or (len(running) < 2 * n_workers and memory <= self.memory)


def _pool(n_workers: int) -> Any:
    pool = loky.get_reusable_executor(
        n_workers,
        timeout=_IDLE_SECONDS,
        initializer=_follow_parent,
        initargs=(os.getpid(),),
        env=_ONE_THREAD,
    )
    if multiprocessing.parent_process():
        _close_at_exit(pool)
    return pool


@functools.lru_cache(maxsize=1)
def _close_at_exit(pool: Any) -> None:
    # A child of multiprocessing waits for its own children before loky tells them to stop.
    # The pool's queues close at priority 10, which must come later.
    multiprocessing.util.Finalize(None, pool.shutdown, exitpriority=20)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end this worker if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
