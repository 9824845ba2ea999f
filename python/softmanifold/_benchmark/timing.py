"""The race: contenders take turns at one job, and must agree on its answer."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

Contender = Callable[[], Any]


class Timed(NamedTuple):
    """A result, and the seconds that it took."""

    seconds: float
    result: Any


@dataclass(frozen=True)
class Agreement:
    """When two results are the same answer.

    Attributes
    ----------
    measure : str
        What `difference` returns, in words.
    tolerance : float
    difference : callable
        Takes a contender's result and the first contender's. NaN means that there is nothing to
        compare, which is no agreement.
    """

    measure: str
    tolerance: float
    difference: Callable[[Any, Any], float]


@dataclass(frozen=True)
class Race:
    """Each contender's best time, its first result, and how far that is from the first's."""

    seconds: dict[str, float]
    results: dict[str, Any]
    differences: dict[str, float]
    agreement: Agreement

    @property
    def faults(self) -> list[str]:
        """A sentence for each contender that does not agree. With any, the times mean nothing."""
        measure, tolerance = self.agreement.measure, self.agreement.tolerance
        return [
            f"{name} gave nothing to compare: a result is zero, NaN or not converged"
            if math.isnan(difference)
            else f"{name} disagrees: the {measure} is {difference:.2g}, above {tolerance:g}"
            for name, difference in self.differences.items()
            if not difference <= tolerance
        ]


def relative_difference(values: ArrayLike, expected: ArrayLike) -> float:
    """Return the norm of the difference over that expected; NaN for 0, which anything can give."""
    length = float(np.linalg.norm(expected))
    return float(np.linalg.norm(np.subtract(values, expected))) / length if length else math.nan


def timed(contender: Contender) -> Timed:
    """Run a contender once."""
    start = time.perf_counter()
    result = contender()
    return Timed(time.perf_counter() - start, result)


def race(
    contenders: Mapping[str, Contender],
    agreement: Agreement,
    *,
    rounds: int,
    seconds: float,
    yardsticks: Mapping[str, Contender] | None = None,
    earlier: Mapping[str, Timed] | None = None,
) -> Race:
    """Time the contenders in turns, so that a busy moment of the machine slows all of them.

    Parameters
    ----------
    contenders : mapping from names to functions
        BLAS is held to one thread while they run.
    agreement : Agreement
    rounds : int
        The most runs of each.
    seconds : float
        A contender that has used this much time does not run again.
    yardsticks : mapping from names to functions, optional
        Other jobs to time in the same turns. Their results are not compared.
    earlier : mapping from names to Timed, optional
        Runs that were already made, and count as those contenders' first.
    """
    entries = {**contenders, **(yardsticks or {})}
    times: dict[str, list[float]] = {name: [] for name in entries}
    results = {}
    for name, run in (earlier or {}).items():
        times[name], results[name] = [run.seconds], run.result
    with threadpool_limits(1):
        for _ in range(rounds):
            for name, contender in entries.items():
                if not times[name] or sum(times[name]) < seconds:
                    run = timed(contender)
                    times[name].append(run.seconds)
                    results.setdefault(name, run.result)
        first = results[next(iter(contenders))]
        differences = {name: agreement.difference(results[name], first) for name in contenders}
    return Race({name: min(times[name]) for name in entries}, results, differences, agreement)
