"""The grid of a sweep, and what was measured on it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from softmanifold._base import _checks
from softmanifold.runner import _Tables
from softmanifold.studies._ensembles import Population
from softmanifold.studies._observables import DEFAULTS, OBSERVABLES, described

AXES = ("shape", "slack", "penalty", *DEFAULTS, "n_features", "alpha", "c", "sigma")


@dataclass(frozen=True, eq=False, repr=False)
class SweepRecord(_Tables):
    """The fields of a `Sweep`, which its plots read."""

    table: pd.DataFrame
    summary: pd.DataFrame
    shapes: Mapping[str, Population]
    seed: int
    # False if a rule chose c, which then follows the other axes.
    _c_is_axis: bool = True
    # The names of the user's observables.
    _own: tuple[str, ...] = ()

    def _observable(self, argument: str, name: str) -> str:
        """Check the name of an observable."""
        return _checks.choice(argument, name, [*OBSERVABLES, *self._own])

    def _distinct(self, observable: str) -> pd.DataFrame:
        """Return the summary, less the noise levels that only repeat an observable."""
        return without_copies(self.summary, observable) if self._c_is_axis else self.summary


def varied_axes(table: pd.DataFrame) -> list[str]:
    """List the axes of the grid that take several values in a table."""
    return [name for name in AXES if name in table and table[name].nunique() > 1]


def without_copies(table: pd.DataFrame, observable: str) -> pd.DataFrame:
    """Keep one noise level of a sweep, unless the observable depends on the noise."""
    is_noisy = described(observable).is_noisy
    return table if is_noisy else table[table["sigma"] == table["sigma"].min()]
