"""Altered copies of the data, and the spread of the analysis over them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.analysis._inference import against_shuffles
from softmanifold.analysis._joint import Joint, JointCapacity, Settings
from softmanifold.analysis._mean_field import MeanField
from softmanifold.analysis._population import Block, Population, blocks_of, prepare_up_to
from softmanifold.analysis._record import MEASURES
from softmanifold.analysis._results import Control, Curve
from softmanifold.manifolds import Samples


def checked_subsample(subsample: object) -> bool | int:
    """Return a flag or a count."""
    if isinstance(subsample, bool | np.bool_):
        return bool(subsample)
    return _checks.integer("subsample", subsample)


def checked_count(subsample: bool | int, samples: Samples) -> int | None:
    """Return how many samples of each manifold to keep, or None for no subsampling."""
    smallest = int(samples.counts.min())
    if isinstance(subsample, bool):
        return smallest if subsample else None
    if subsample > smallest:
        name = samples._name(int(samples.counts.argmin()))
        raise ValueError(
            f"subsample={subsample} is more than the {smallest} samples of manifold {name}"
        )
    return subsample


@dataclass(frozen=True, eq=False)
class Controls:
    """Repeats an analysis, which has `found` and `joint`, on altered samples.

    Removal itself shortens the centres, so a control loses as many directions as the data did.
    """

    samples: Samples
    origin: Floats | None
    rank: int
    found: MeanField
    joint: JointCapacity | None
    settings: Settings
    n_repeats: int
    measure: Callable[[Population, np.random.Generator], MeanField]

    def subsampled(self, generator: np.random.Generator, count: int) -> Control:
        """Keep at most `count` different samples of each manifold."""
        return _summary(*self._repeats(generator, count, False), count)

    def shuffled(self, generator: np.random.Generator, kept: Control | None) -> Control:
        """Deal the samples out again, after subsampling them as for `kept`, and test the data."""
        count = kept.n_samples if kept else None
        fields, joints = self._repeats(generator, count, True)

        def p_value(value: float, shuffles: list[float]) -> float:
            with np.errstate(invalid="ignore"):
                return float(against_shuffles(np.array(value), np.array(shuffles))[1])

        hard = (kept or self.found.capacity).hard
        tests: dict[str, Any] = {"p_value": p_value(hard, [it.capacity.hard for it in fields])}
        if self.joint:
            hard = kept.joint_hard if kept else self.joint.hard
            tests["joint_p_value"] = p_value(hard, [each.hard for each in joints])
        return replace(_summary(fields, joints, count), **tests)

    def curve(self, generator: np.random.Generator) -> Curve:
        """Return the capacities of 2, 4, 8 and more samples, up to all."""
        most, capacity = int(self.samples.counts.max()), self.found.capacity
        counts = [2**power for power in range(1, (most - 1).bit_length())]
        steps = [self.subsampled(generator, count) for count in counts]
        rows = [(it.joint_hard, it.joint_hard_stderr, it.hard, it.hard_stderr) for it in steps]
        joint = (self.joint.hard, self.joint.hard_stderr) if self.joint else (math.nan, math.nan)
        rows.append((*joint, capacity.hard, capacity.hard_stderr))
        return Curve(np.array([*counts, most]), *np.array(rows).T)

    def _repeats(
        self, generator: np.random.Generator, count: int | None, shuffle: bool
    ) -> tuple[list[MeanField], list[JointCapacity]]:
        fields, joints, seeds = [], [], generator.spawn(1)[0]
        for repeat in range(self.n_repeats):
            blocks = blocks_of(self.samples)
            if count:
                blocks = [
                    (X, generator.choice(rows, min(count, len(rows)), replace=False))
                    for X, rows in blocks
                ]
            if shuffle:
                blocks = _dealt(blocks, generator)
            population = prepare_up_to(blocks, self.origin, self.rank, self.settings.runtime)
            fields.append(self.measure(population, generator))
            if self.joint:
                joints.append(self._joint(blocks, self.joint.subset, seeds, not repeat))
        return fields, joints

    def _joint(
        self, blocks: list[Block], size: int, seeds: np.random.Generator, check: bool
    ) -> JointCapacity:
        rows = [own for _, own in blocks]
        groups = np.repeat(self.samples.group_names, [len(own) for own in rows])
        seed = int(seeds.integers(2**63))
        settings = replace(
            self.settings, seed=seed, subset=None, soft=False, geometry=False, check=check
        )
        altered = Samples(self.samples.X[np.concatenate(rows)], groups)
        return Joint(altered, self.origin, settings).measure(size)


def _dealt(blocks: list[Block], generator: np.random.Generator) -> list[Block]:
    """Deal the rows of the blocks' one array out again, as many to each manifold as it had."""
    rows = generator.permutation(np.concatenate([own for _, own in blocks]))
    ends = np.cumsum([len(own) for _, own in blocks])
    return [(blocks[0][0], own) for own in np.split(rows, ends[:-1])]


def _summary(repeats: list[MeanField], joints: list[JointCapacity], count: int | None) -> Control:
    """Average the overall figures."""
    figures = {name: [read(each)[0] for each in repeats] for name, read in MEASURES.items()}
    fields: dict[str, Any] = {}
    if joints:
        figures["joint_hard"] = [each.hard for each in joints]
        fields["joint_hard_is_bound"] = joints[0].hard_is_bound
    for name, values in figures.items():
        # Points have an infinite soft capacity in every repeat.
        spread = 0.0 if np.isinf(values).any() else float(np.std(values, ddof=1))
        fields[name], fields[f"{name}_spread"] = float(np.mean(values)), spread
        fields[f"{name}_stderr"] = spread / math.sqrt(len(repeats))
    return Control(**fields, n_repeats=len(repeats), n_samples=count)
