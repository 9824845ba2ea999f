"""Runs tasks on this machine's cores.

Workers are loky's processes: they never import the user's script, so it needs no
``if __name__`` guard, and they outlive a study by a little, so the next one starts at once.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import loky

from softmanifold._base import _checks
from softmanifold.runner._task import OUT_OF_MEMORY, Row, Task

_IDLE_SECONDS = 60
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def run_locally(tasks: Sequence[Task], n_threads: int) -> Generator[list[Row], None, None]:
    """Yield rows as they finish, using `n_threads` cores in all."""
    n_workers = min(n_threads, len(tasks))
    # A daemon, such as a worker of the user's own pool, may not have children.
    if n_workers == 1 or multiprocessing.current_process().daemon:
        for task in tasks:
            yield task.run(n_threads)
        return
    waiting = deque(tasks)
    while waiting:
        for task in (yield from _together(waiting, n_workers, n_threads)):
            yield _alone(task, n_workers, n_threads)


def _together(
    waiting: deque[Task], n_workers: int, n_threads: int
) -> Generator[list[Row], None, list[Task]]:
    """Yield rows as they finish, until none waits or a worker dies.

    Returns the tasks that others may have harmed: those that ran short of memory, and all that
    were under way when a worker died, since it takes the pool with it.
    """
    pool = _pool(n_workers)
    running: dict[Future[list[Row]], Task] = {}
    crowded = []
    try:
        while waiting or running:
            while waiting and _has_room(waiting[0], list(running.values()), n_workers):
                threads = n_threads // _how_many_fit(waiting[0], n_workers)
                future = pool.submit(waiting[0].run, threads)
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                rows, task = future.result(), running.pop(future)
                if rows[0].status == OUT_OF_MEMORY and _how_many_fit(task, n_workers) > 1:
                    crowded.append(task)
                else:
                    yield rows
    except BrokenProcessPool:
        pass
    finally:
        if running:
            pool.shutdown(kill_workers=True)
    return [*crowded, *running.values()]


def _alone(task: Task, n_workers: int, n_threads: int) -> list[Row]:
    pool = _pool(n_workers)
    try:
        rows: list[Row] = pool.submit(task.run, n_threads).result()
    except BrokenProcessPool:
        return task.failed("its worker process died, perhaps for lack of memory")
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    return rows


def _has_room(task: Task, running: Sequence[Task], n_workers: int) -> bool:
    # A second task per worker waits in the pool's queue, so that no worker waits for the store.
    memory = task.job.memory + sum(other.job.memory for other in running)
    return not running or (len(running) < 2 * n_workers and memory <= _checks.memory_limit())


def _how_many_fit(task: Task, n_workers: int) -> int:
    return max(1, int(min(n_workers, _checks.memory_limit() / max(task.job.memory, 1))))


def _pool(n_workers: int) -> Any:
    return loky.get_reusable_executor(
        n_workers,
        timeout=_IDLE_SECONDS,
        initializer=_follow_parent,
        initargs=(os.getpid(),),
        env=_ONE_THREAD,
    )


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end this worker if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
