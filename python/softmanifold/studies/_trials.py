"""Runs the direct tests of a scaling study, and counts their answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from softmanifold._model._ensemble import Ensemble
from softmanifold.runner import _Job, _Runner
from softmanifold.studies import _ensembles, _window
from softmanifold.studies._ensembles import Population
from softmanifold.studies._observables import decide

# The test for w = 0 needs so few products that a lazy draw pays much sooner than in a sweep.
_MAX_DENSE_ENTRIES = 2**18
PARAMETERS = {
    **{"stage": str, "shape": str, "n_features": int, "n_manifolds": int},
    **{"lazy": bool, "repeat": int},
}


@dataclass(frozen=True)
class Trials:
    """The instances of one shape and transition."""

    runner: _Runner
    shape: Population
    transition: str
    # The further arguments of `decide`.
    options: Mapping[str, Any]

    def run(self, stage: str, wanted: Mapping[int, Mapping[int, int]]) -> pd.DataFrame:
        """Return a row for each instance; ``wanted[N][P]`` says how many."""
        jobs = [
            job
            for n_features, repeats in wanted.items()
            for n_manifolds, count in repeats.items()
            for job in self._jobs(stage, n_manifolds, n_features, count)
        ]
        table = with_loads(self.runner.run(jobs, ["solvable"], stage))
        _check_each_load_was_decided(table)
        return table

    def find_windows(self, sizes: list[int]) -> dict[int, list[int]]:
        """Return the P to measure at each N. The searches advance together, to share workers."""
        rows = _ensembles.rows_per_manifold(self.shape)
        searches = {size: _window.search(size, rows) for size in sizes}
        wanted = {size: next(search) for size, search in searches.items()}
        windows = {}
        while wanted:
            table = self.run("search", wanted)
            for size in list(wanted):
                answers = table[table["n_features"] == size].groupby("n_manifolds")["solvable"]
                counts = {int(str(P)): (each.count(), int(each.sum())) for P, each in answers}
                try:
                    wanted[size] = searches[size].send(counts)
                except StopIteration as end:
                    windows[size] = end.value
                    del wanted[size]
        return {size: windows[size] for size in sizes}

    def _jobs(self, stage: str, n_manifolds: int, n_features: int, count: int) -> list[_Job]:
        size = (self.shape, n_manifolds, n_features)
        lazy = is_lazy(self.transition, *size)
        _ensembles.check_memory(*size, lazy, self.options.get("memory_limit"))
        parameters = {
            "stage": stage,
            "shape": _ensembles.label(self.shape),
            "n_features": n_features,
            "n_manifolds": n_manifolds,
            "lazy": lazy,
        }
        work = partial(decide, self.transition, *size, lazy, **self.options)
        memory = _ensembles.memory(*size, lazy)
        return [_Job({**parameters, "repeat": repeat}, work, memory) for repeat in range(count)]


def is_lazy(transition: str, shape: Population, n_manifolds: int, n_features: int) -> bool:
    """Return whether such an instance is drawn lazily."""
    is_large = _ensembles.n_entries(shape, n_manifolds, n_features) > _MAX_DENSE_ENTRIES
    return is_large and transition == "soft" and not isinstance(shape, Ensemble)


def with_loads(table: pd.DataFrame) -> pd.DataFrame:
    """Return the runner's table of one stage as a result shows it."""
    table = table.drop(columns="stage")
    table.insert(2, "alpha", table["n_manifolds"] / table["n_features"])
    return table


def _check_each_load_was_decided(table: pd.DataFrame) -> None:
    n_decided = table.groupby(["n_features", "n_manifolds"])["solvable"].transform("count")
    if (n_decided == 0).any():
        row = table[n_decided == 0].iloc[0]
        raise ValueError(
            f"no instance could be decided at n_features={row['n_features']} and "
            f"alpha={row['alpha']:g}: {row['message'] or 'the test reached its limits'}"
        )
