"""Altered copies of the data, and the spread of the analysis over them."""

import math

import numpy as np

from softmanifold._base import _checks
from softmanifold.analysis._mean_field import MeanField
from softmanifold.analysis._population import Block
from softmanifold.analysis._record import MEASURES
from softmanifold.analysis._results import Control
from softmanifold.manifolds import Samples


def checked_count(subsample: object, samples: Samples) -> int | None:
    """Return how many samples of each manifold to keep, or None for no subsampling."""
    smallest = int(samples.counts.min())
    if isinstance(subsample, bool | np.bool_):
        return smallest if subsample else None
    count = _checks.integer("subsample", subsample)
    if count > smallest:
        name = samples._name(int(samples.counts.argmin()))
        raise ValueError(
            f"subsample={count} is more than the {smallest} samples of manifold {name}"
        )
    return count


def shuffled(blocks: list[Block], generator: np.random.Generator) -> list[Block]:
    """Deal the rows of the blocks' one array out again, as many to each manifold as it had."""
    rows = generator.permutation(np.concatenate([own for _, own in blocks]))
    ends = np.cumsum([len(own) for _, own in blocks])
    return [(blocks[0][0], own) for own in np.split(rows, ends[:-1])]


def subsampled(blocks: list[Block], generator: np.random.Generator, count: int) -> list[Block]:
    """Keep `count` different samples of each manifold."""
    return [(array, generator.choice(rows, count, replace=False)) for array, rows in blocks]


def summary(repeats: list[MeanField], n_samples: int | None) -> Control:
    """Average the overall figures."""
    fields = {}
    for name, read in MEASURES.items():
        values = np.array([read(each)[0] for each in repeats])
        # Points have an infinite soft capacity in every repeat.
        spread = 0.0 if np.isinf(values).any() else float(values.std(ddof=1))
        fields[name], fields[f"{name}_spread"] = float(values.mean()), spread
        fields[f"{name}_stderr"] = spread / math.sqrt(len(repeats))
    return Control(**fields, n_repeats=len(repeats), n_samples=n_samples)
