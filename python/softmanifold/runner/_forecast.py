"""The estimate of a study's remaining time, which its progress bar shows."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from softmanifold.runner._job import Job

# A shorter wait is not worth a line of a log.
_LONG_SECONDS = 5


class Forecast:
    """The time that a study still needs. A bar's own estimate takes all jobs to be alike.

    Jobs that share their work are of one kind. A kind that has not been timed is scaled, by its
    memory, from the largest one that has.
    """

    def __init__(self, jobs: Sequence[Job], n_at_once: Callable[[float], int]) -> None:
        counts = Counter(id(job.work) for job in jobs)
        self._places = {kind: place for place, kind in enumerate(counts)}
        self._sizes = np.array([*{id(job.work): max(job.memory, 1) for job in jobs}.values()])
        self._total = np.array([*counts.values()])
        self._done, self._seconds = np.zeros((2, len(counts)))
        self._n_at_once = n_at_once
        self._start, self._next_line = time.monotonic(), 1.0

    def show_on(self, bar: "tqdm[Any]") -> None:
        """Replace the bar's estimate. This one is computed only when the bar is drawn."""
        bar.bar_format = "{l_bar}{bar}| {n_fmt}/{total_fmt}{unit} [{elapsed}, {postfix}]"
        bar.postfix = self

    def log(self, title: str) -> None:
        """Print the estimate where no bar is drawn: early, and then ever more seldom."""
        if (elapsed := time.monotonic() - self._start) >= self._next_line:
            self._next_line = 3 * elapsed
            if self.seconds_left() > _LONG_SECONDS:
                counts = f"{self._done.sum():.0f} of {self._total.sum()} instances"
                print(f"{title}: {counts}, {self}", file=sys.stderr, flush=True)

    def add(self, job: Job, seconds: float) -> None:
        """Count a finished job."""
        place = self._places[id(job.work)]
        self._done[place] += 1
        self._seconds[place] += seconds

    def seconds_left(self) -> float:
        """Return the estimate."""
        means = self._seconds / np.maximum(self._done, 1)
        largest = np.argmax(self._sizes * (self._done > 0))
        means = np.where(self._done, means, means[largest] * self._sizes / self._sizes[largest])
        work = means * (self._total - self._done)
        return float(work.sum() / self._n_at_once(self._sizes[work.argmax()]))

    def __str__(self) -> str:
        return f"estimated {tqdm.format_interval(self.seconds_left())} remaining"
