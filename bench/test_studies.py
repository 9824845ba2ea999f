"""Two workers against one. An error is the largest difference in q between the two."""

from functools import partial

import loky
import numpy as np

import softmanifold as sm
from softmanifold._benchmark.timing import Agreement

sweep = partial(
    sm.sweep, sm.Sphere(0.25, 10), [0.4, 0.8, 1.2], [1, 10], n_features=400, progress=False
)


def difference(result, first):
    if set(result.table["status"]) != {"optimal"}:
        return np.nan
    return float(np.abs(result.table["q"].to_numpy() - first.table["q"].to_numpy()).max())


def race_of_workers(race, work, two_workers, repeats):
    race(
        work,
        partial(two_workers, repeats=repeats, n_threads=2),
        {"one worker": partial(sweep, repeats=repeats, n_threads=1)},
        agreement=Agreement("largest difference in q", 0, difference),
        at_least=1.6,
    )


def test_two_workers(race):
    sweep(repeats=2, n_threads=2)  # Starts the workers.
    race_of_workers(race, "Two workers on a sweep of 30 instances at N = 400", sweep, 5)


def test_two_workers_that_must_first_start(race):
    def cold(**options):
        result = sweep(**options)
        loky.get_reusable_executor(reuse=True).shutdown()
        return result

    loky.get_reusable_executor(reuse=True).shutdown()
    race_of_workers(race, "Two workers, started and stopped, on a sweep of 90 instances", cold, 15)
