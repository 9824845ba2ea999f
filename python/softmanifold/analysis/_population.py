"""Samples made ready for the mean-field theory: an origin, shared directions removed, and hulls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Data, Floats, Integers
from softmanifold._base._native import core
from softmanifold._base._progress import progress_bar
from softmanifold.analysis import _centers
from softmanifold.analysis._results import Centers
from softmanifold.manifolds import Samples

Block = tuple[Data, Integers]
"""An array of samples by features, in any memory order, and the rows that form one manifold."""

# A centre is at the origin if it is this short beside the typical one, or beside its own manifold.
_NEAR_OTHERS, _NEAR_OWN = 0.1, 1e-3
# Beside a manifold's spread, the core can still resolve a centre this short.
_SHORTEST = 1e-5
_MOST_NAMED = 8
_BATCH = 64
# Enough samples to know a variance to a few per cent.
_NOISE_SAMPLES = 1024


@dataclass(frozen=True)
class Runtime:
    """How the work is carried out, which no result depends on."""

    n_threads: int
    progress: bool = False

    def batches(self, title: str, count: int, size: int = _BATCH) -> Iterator[slice]:
        """Split `count` manifolds into runs, behind a progress bar if one was asked for."""
        size = max(1, min(size, max(_BATCH, count // 100, 4 * self.n_threads)))
        runs = [slice(start, min(start + size, count)) for start in range(0, count, size)]
        return self.track(title, runs, "manifolds")

    def track(self, title: str, runs: Sequence[slice], unit: str) -> Iterator[slice]:
        """Yield consecutive runs of things, behind a progress bar if one was asked for."""
        if not (self.progress and runs):
            yield from runs
            return
        done, total = runs[0].start, runs[-1].stop
        with progress_bar(title, total, unit, True, done, leave=False) as bar:
            for run in runs:
                yield run
                bar.update(run.stop - run.start)


@dataclass(frozen=True, eq=False)
class Population:
    """The core's hull of each manifold, with lengths in multiples of `unit`."""

    hulls: list[core.Hull]
    unit: float
    origin: Floats
    directions: Floats
    centers: Centers
    norms: Floats
    twins: list[tuple[int, int]]
    dims: Integers
    """min(N, number of samples): the coordinates that mftma gives each manifold."""

    @cached_property
    def spreads(self) -> Floats:
        """The root-mean-square distance of each manifold's samples from its centre."""
        return np.sqrt([hull.spread for hull in self.hulls])

    @property
    def at_origin(self) -> NDArray[np.bool_]:
        """Which centres are too short to be the unit of a radius."""
        limit = np.maximum(_NEAR_OTHERS * np.median(self.norms), _NEAR_OWN * self.spreads)
        return np.asarray(self.norms <= limit)

    @property
    def yardsticks(self) -> Floats:
        """The centres' lengths as units of a radius, which must not be 0."""
        return np.maximum(self.norms, _SHORTEST * np.where(self.spreads > 0, self.spreads, 1.0))

    def detached(self) -> list[core.Hull]:
        """Return the hulls as mftma sees them: orthogonal to their centres, and in their units."""
        triples = zip(self.hulls, self.dims, self.yardsticks, strict=True)
        return [hull.detached(dim, length) for hull, dim, length in triples]

    def warnings(self, name: Callable[[int], str]) -> list[str]:
        """Describe the centres that repeat, and those at the origin."""
        found = []
        if self.twins:
            pairs = listed([f"{name(first)} and {name(second)}" for first, second in self.twins])
            found.append(
                f"Manifolds {pairs} have almost the same centre. If one is a copy, remove it: the "
                "theory counts the two as independent."
            )
        if self.at_origin.any():
            names = listed([name(mu) for mu in np.flatnonzero(self.at_origin).tolist()])
            found.append(
                f"The centre of manifold {names} lies at or very near the origin. The radius is in "
                "units of the centre's length, and means little there."
            )
        return found


def blocks_of(samples: Samples) -> list[Block]:
    """Return each manifold's block."""
    return [(samples.X, rows) for rows in samples._members()]


def prepare(
    blocks: Sequence[Block],
    origin: Floats | None,
    rank: int | None,
    runtime: Runtime,
    explain_nan: Callable[[], None] = lambda: None,
) -> Population:
    """Return the population. By default the origin is the pooled mean, and the rank is chosen.

    `explain_nan` raises the error for data that are not finite, if they have not been checked.
    """
    counts, n_features = np.array([len(rows) for _, rows in blocks]), blocks[0][0].shape[1]
    dims = np.minimum(counts, n_features)
    _checks.fits_in_memory(
        f"the coordinates of {len(blocks)} manifolds with up to {counts.max()} samples",
        8.0 * np.dot(counts, dims + np.where(counts <= 4 * dims, counts, 0.0)),
    )
    samples = core.summarize_samples(blocks, runtime.n_threads)
    means = samples.means
    if not np.isfinite(means).all():
        explain_nan()
        raise ValueError("the samples are too large to average in float64; rescale them")
    pooled = origin is None
    centers = means - (means[0] if origin is None else origin)
    if origin is None:
        shift = counts / counts.sum() @ centers
        origin = means[0] + shift
        centers -= shift
    unit = float(max(samples.peaks.max(), centers.max(), -centers.min()))
    if not unit > 1e-300:
        kind = "the same" if origin.any() else "zero"
        raise ValueError(f"every sample is {kind}, so there is nothing to classify")
    centers /= unit

    # With unequal counts the pooled mean is not that of the centres, whose structure this is.
    recenter = pooled and np.ptp(counts) > 0
    relative = centers - centers.mean(axis=0) if recenter else centers
    before, twins = _centers.compare(relative)
    noise_along = partial(_sampling_noise, blocks, means, unit, runtime.n_threads)
    # An empty array counts as contiguous whatever its strides, and the core refuses negative ones.
    directions = _centers.shared_directions(relative, rank, noise_along).copy()
    after = before
    if len(directions):
        centers -= centers @ directions.T @ directions
        after = _centers.compare(centers - centers.mean(axis=0) if recenter else centers)[0]
    # The theory's searches start from centres of length 1.
    norms = _centers.lengths(centers)
    typical = float(np.sqrt(np.mean(norms**2)))
    summary = Centers(len(directions), before, after, typical * unit)
    typical = max(typical, 1e-3)
    centers /= typical
    unit *= typical

    hulls = []
    for run in runtime.batches("coordinates", len(blocks)):
        hulls += core.make_hulls(
            blocks[run], means[run], centers[run], directions, 1 / unit, runtime.n_threads
        )
    return Population(hulls, unit, origin, directions, summary, norms / typical, twins, dims)


def prepare_up_to(
    blocks: Sequence[Block], origin: Floats | None, rank: int, runtime: Runtime
) -> Population:
    """Return the population at `rank`, or at the largest below it that collapses no centre."""
    try:
        return prepare(blocks, origin, rank, runtime)
    except _centers.CollapseError as error:
        return prepare(blocks, origin, error.largest_rank, runtime)


def _sampling_noise(
    blocks: Sequence[Block], means: Floats, unit: float, n_threads: int, axes: Floats
) -> Floats:
    """Return the variance of a manifold's mean along each axis and then in all, on average."""
    counts = np.array([len(rows) for _, rows in blocks])
    step = -(-counts.sum() // _NOISE_SAMPLES)
    some = [(array, rows[::step]) for array, rows in blocks]
    sums = core.scatter_samples(some, means, np.ascontiguousarray(axes), 1 / unit, n_threads)
    divisors = -(-counts // step) * np.maximum(counts - 1, 1)
    return np.asarray(np.mean(sums / divisors[:, np.newaxis], axis=0))


def listed(names: list[str]) -> str:
    """Join the first few names, and count the rest."""
    more = f" (and {len(names) - _MOST_NAMED} more)" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
