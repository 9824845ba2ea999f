"""Intervals over the data: the measures that have them, and the record that holds them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from softmanifold._base._checks import Floats

if TYPE_CHECKING:
    import pandas as pd

LEVEL = 0.95
REPEATS, N_DRAWS = 16, 64


class Scale(NamedTuple):
    """A transformation, and its inverse."""

    forward: Callable[[Floats], Floats]
    backward: Callable[[Floats], Floats]


LINEAR = Scale(np.asarray, np.asarray)
LOGARITHMIC = Scale(np.log, np.exp)
PROBIT = Scale(lambda error: ndtri(np.clip(error, 1e-300, 1 - 1e-16)), ndtr)


class Measure(NamedTuple):
    """One measure. On its scale, half of the data vary twice as much as the whole."""

    label: str
    source: str
    scale: Scale
    largest: float = np.inf


COMPARED = {
    "capacity": Measure("joint capacity", "joint", LOGARITHMIC),
    "radius": Measure("joint radius", "joint", LOGARITHMIC),
    "dimension": Measure("joint dimension", "joint", LOGARITHMIC),
    "center_alignment": Measure("centre alignment", "joint", LINEAR, 1),
    "axis_alignment": Measure("axis alignment", "joint", LINEAR, 1),
    "center_axis_alignment": Measure("centre-axis alignment", "joint", LINEAR, 1),
    "mean_field_capacity": Measure("mean-field capacity", "mean field", LOGARITHMIC),
    "mean_field_radius": Measure("mean-field radius", "mean field", LOGARITHMIC),
    "mean_field_dimension": Measure("mean-field dimension", "mean field", LOGARITHMIC),
    "few_shot_error": Measure("few-shot error", "few-shot", PROBIT, 1),
}
COVERS = {
    "trials": "new trials of the same manifolds, from these same neurons",
    "neurons": "new neurons (features) from the same population, with new trials of the same "
    "manifolds, but not new recordings",
    "recordings": "new recordings, each with its own neurons and trials",
}


class Interval(NamedTuple):
    """A row of `Intervals.table`."""

    set: Hashable
    measure: str
    value: float
    low: float
    high: float
    shuffled: float
    shuffled_low: float
    shuffled_high: float
    p_value: float


class Difference(NamedTuple):
    """A row of `Intervals.differences`."""

    measure: str
    first: Hashable
    second: Hashable
    difference: float
    low: float
    high: float
    p_value: float


class Point(NamedTuple):
    """A row of `Intervals.recordings`."""

    recording: int
    set: Hashable
    measure: str
    value: float
    shuffled: float


@dataclass(frozen=True)
class Matched:
    """What was made equal between the sets. As text, it is one sentence.

    Attributes
    ----------
    n_manifolds, n_features : tuple of int
        For each recording.
    fewest_samples, most_samples : int
        In one manifold. Each manifold has as many in every set.
    rank : int or None
        The shared directions removed for the mean-field measures, if there are any.
    subset : int or None
        How many manifolds the joint measures take at a time; None for all.
    """

    n_manifolds: tuple[int, ...]
    n_features: tuple[int, ...]
    fewest_samples: int
    most_samples: int
    rank: int | None
    subset: int | None

    def __str__(self) -> str:
        def span(*numbers: int) -> str:
            return " to ".join(map(str, sorted({*sorted(numbers)[:1], *sorted(numbers)[-1:]})))

        where = "Within each recording, every" if len(self.n_manifolds) > 1 else "Every"
        rank = "" if self.rank is None else f", at rank {self.rank}"
        subset = f"; the joint measures take {self.subset} at a time" * bool(self.subset)
        return (
            f"{where} set is measured on the same {span(*self.n_manifolds)} manifolds, with "
            f"{span(self.fewest_samples, self.most_samples)} samples each and "
            f"{span(*self.n_features)} features{rank}{subset}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Intervals:
    """Measures of one or more data sets, with 95% intervals over the data.

    Attributes
    ----------
    over : {"trials", "neurons", "recordings"}
        What the intervals cover, which `covers` says in a sentence.
    matched : Matched
    ordered : bool
        Whether the sets form a series, which plots join by lines.
    shots, repeats, n_draws, seed : int
    converged : bool
        Whether every resampling was finished and solved.
    notes, warnings : tuple of str
    """

    over: str
    matched: Matched
    ordered: bool
    shots: int
    repeats: int
    n_draws: int
    seed: int
    converged: bool
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    _table: tuple[Interval, ...]
    _differences: tuple[Difference, ...]
    _recordings: tuple[Point, ...]

    def __post_init__(self) -> None:
        if self.over not in COVERS or not set(self.measures) <= COMPARED.keys():
            raise ValueError(f"over={self.over!r} or one of {self.measures} is unknown")
        grid = [(name, measure) for name in self.names for measure in self.measures]
        count, n_recordings = len(self.names), len(self.matched.n_manifolds)
        n_pairs = count * (count - 1) // 2
        # The lengths come first, since a damaged file could imply tables of any size.
        if not (
            grid
            and len(self._recordings) == len(grid) * n_recordings > 0
            and len(self._differences) == len(self.measures) * n_pairs
            and [row[:2] for row in self._table] == grid
            and [row[1:3] for row in self._recordings] == grid * n_recordings
            and [row.measure for row in self._differences]
            == [measure for measure in self.measures for _ in range(n_pairs)]
        ):
            raise ValueError("the tables do not have one row for each set and measure")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(sets={list(self.names)}, over={self.over!r})"

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The names of the sets."""
        return tuple(dict.fromkeys(row.set for row in self._table))

    @property
    def measures(self) -> tuple[str, ...]:
        """The names of the measures."""
        return tuple(dict.fromkeys(row.measure for row in self._table))

    @property
    def covers(self) -> str:
        """One sentence on what the intervals cover."""
        return f"The {LEVEL:.0%} intervals cover {COVERS[self.over]}."

    @property
    def table(self) -> pd.DataFrame:
        """A row for each `set` and `measure`, with its `value` and its interval `low`, `high`.

        `shuffled` is the value with shuffled labels, and `p_value` tests the two for equality.
        `shuffled_low` and `shuffled_high` hold 95% of shuffles or, over recordings, are the
        interval of their mean.
        """
        return _frame(self._table, Interval._fields)

    @property
    def differences(self) -> pd.DataFrame:
        """A row for each `measure` and pair of sets, with the `difference` `first` − `second`.

        Its interval `low`, `high` and its two-sided `p_value` are adjusted for the number of pairs,
        by Bonferroni's rule, and not for the number of measures.
        """
        return _frame(self._differences, Difference._fields)

    @property
    def recordings(self) -> pd.DataFrame:
        """The `value` and `shuffled` of each `recording` (from 1), `set` and `measure`."""
        return _frame(self._recordings, Point._fields)


def _frame(rows: tuple[tuple[object, ...], ...], columns: tuple[str, ...]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(columns))
