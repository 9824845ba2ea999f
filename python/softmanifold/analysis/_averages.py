"""Averages over Gaussian draws for each hull: the capacities, the radius and the dimension.

Draws come in opposite pairs, and standard errors are those of the pairs' means.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate
from softmanifold._base._native import core
from softmanifold.analysis._population import Runtime

# The numbers that one call into the core may return.
_CHUNK = 1 << 22
_MAX_NEWTON_STEPS = 60
_CLOSE = 0.25
_HEAVY = 10


class Hard(NamedTuple):
    """Averages under the hard margin, shape (P,), with lengths in the hulls' units."""

    load: Estimate  # ⟨‖v − t‖²⟩, which is 1/capacity.
    radius: Estimate
    dimension: Estimate
    reach: Floats  # −⟨t·anchor⟩
    total: Floats  # The median weight on the anchor.
    converged: bool


class Soft(NamedTuple):
    """The reciprocal soft capacities, and the total weights at which they are reached."""

    own: Estimate
    overall: Estimate
    totals: Floats  # (P, 2): each manifold's own, and the common one.
    converged: bool


@dataclass(frozen=True, eq=False)
class Sampler:
    """Hulls with a stream of draws each."""

    hulls: Sequence[core.Hull]
    streams: NDArray[np.uint64]
    runtime: Runtime

    def hard(
        self, n_draws: int, convention: str, margin: float = 0.0, draws: Sequence[Floats] = ()
    ) -> Hard:
        """Solve under a hard margin. `draws`, of shape (width, n_draws), replace the streams."""
        inner = convention == "mftma"
        width = 8 + inner * max(hull.offsets.shape[1] for hull in self.hulls)
        results, solved = np.empty((8, len(self.hulls))), True
        for run in self._batches("hard capacity", len(self.hulls), n_draws * width):
            hulls = self.hulls[run]
            found = core.measure_hulls(
                hulls,
                self.streams[run].tolist(),
                draws[run],
                n_draws,
                margin,
                inner,
                np.empty((len(hulls), 0)),
                self.runtime.n_threads,
            )
            shape = len(hulls), n_draws
            if inner:
                radius, dimension = _mftma_geometry(found, hulls)
            else:
                radius = _average(found.radius_squares.reshape(shape)).root()
                dimension = _average(found.dimensions.reshape(shape))
            results[:6, run] = *_average(found.displacements.reshape(shape)), *radius, *dimension
            results[6, run] = -found.projections.reshape(shape).mean(axis=1)
            results[7, run] = np.median(found.totals.reshape(shape), axis=1)
            solved &= found.n_unconverged == 0
        load, radius, dimension = (Estimate(*results[i : i + 2]) for i in (0, 2, 4))
        return Hard(load, radius, dimension, results[6], results[7], solved)

    def soft(self, n_draws: int, totals: Floats, hard_loads: Floats) -> Soft:
        """Maximise ⟨‖t‖² − ‖v‖²⟩ over the total weight: for each manifold, and for their mean.

        The function is concave, with slope −2·level and curvature −2·stiffness. Newton's method
        runs from `totals` until a step would gain less than the noise, and that gain is added.
        `hard_loads`, from the same draws, are the most that it can reach.
        """
        count = len(self.hulls)
        extended = np.array([hull.spread > 0 for hull in self.hulls])
        if not extended.any():
            zeros = Estimate(np.zeros(count), np.zeros(count))
            return Soft(zeros, zeros.mean(), totals, True)
        means, covariances = np.empty((count, 2, 3)), np.empty((count, 2, 3, 3))
        ceilings = (1 - 1e-3) * np.column_stack([hard_loads, np.full(count, hard_loads.mean())])
        pending = np.arange(count)
        for _ in range(_MAX_NEWTON_STEPS):
            solved = self._moments(n_draws, totals, pending, means, covariances)
            pooled = means.copy()
            pooled[:, 1] = means[:, 1].mean(axis=0)
            steps = np.clip(-pooled[..., 1] / pooled[..., 2], -0.75 * totals, 4 * totals)
            factors = np.stack([np.ones_like(steps), -2 * steps, -(steps**2)], axis=-1)
            variances = np.einsum("...i,...ij,...j->...", factors, covariances, factors)
            values, errors = np.sum(factors * means, axis=-1), np.sqrt(np.maximum(variances, 0))
            own = Estimate(values[:, 0] * extended, errors[:, 0] * extended)
            overall = Estimate(values[:, 1], errors[:, 1]).mean()
            gains = values - means[..., 0]
            # Where axes differ much in length, a step that gains little may lead to one that gains
            # a lot, unless the ceiling has been reached.
            far = (pooled[..., 0] < ceilings) & (np.abs(steps) > _CLOSE * totals)
            unsettled = extended & (far[:, 0] | _matters(gains[:, 0], own))
            moved = totals + steps
            if far[0, 1] or _matters(gains[:, 1].mean(), overall):
                pending, totals = np.arange(count), moved
            elif unsettled.any():
                pending, totals = np.flatnonzero(unsettled), totals.copy()
                totals[pending, 0] = moved[pending, 0]
            else:
                return Soft(own, overall, moved, solved)
        return Soft(own, overall, totals, False)

    def _moments(
        self, n_draws: int, totals: Floats, which: NDArray[Any], means: Floats, covariances: Floats
    ) -> bool:
        """Fill in the mean of (gain, level, stiffness) and its covariance, for some manifolds."""
        solved = True
        for run in self._batches("soft capacity", len(which), n_draws * 12):
            own = which[run]
            found = core.measure_hulls(
                [self.hulls[mu] for mu in own],
                self.streams[own].tolist(),
                [],
                n_draws,
                None,
                False,
                totals[own],
                self.runtime.n_threads,
            )
            terms = found.soft_loads, found.levels, found.stiffnesses
            pairs = np.stack(
                [_pair_means(each.reshape(len(own), n_draws, 2).mT) for each in terms], axis=2
            )
            means[own] = pairs.mean(axis=-1)
            pairs -= means[own][..., np.newaxis]
            n_pairs = pairs.shape[-1]
            covariances[own] = pairs @ pairs.swapaxes(-1, -2) / (n_pairs * (n_pairs - 1))
            solved &= found.n_unconverged == 0
        return solved

    def _batches(self, title: str, count: int, numbers_each: int) -> Iterator[slice]:
        _checks.fits_in_memory("one manifold at so large an n_draws", 24 * numbers_each)
        size = max(_CHUNK // numbers_each, 1)
        return self.runtime.batches(title, count, size)


def first_totals(hard: Hard, norms: Floats) -> Floats:
    """Guess `Soft.totals` as for spheres, whose best total is about R√D / (1 + R²)."""
    stiffness = np.maximum(norms**2 + hard.radius.value**2, 1e-100)
    reach = np.maximum(hard.reach, 1e-100)
    # Weights that cancel the long axes to get at the short ones lie beyond a near plateau.
    heavy = hard.total * np.sqrt(stiffness) > _HEAVY * np.sqrt(1 + hard.load.value)
    stiffness[heavy] = reach[heavy] / hard.total[heavy]
    return np.column_stack([reach / stiffness, np.full(len(norms), reach.sum() / stiffness.sum())])


def _matters(gain: Floats, estimate: Estimate) -> NDArray[np.bool_]:
    return np.asarray(gain > 0.3 * estimate.stderr + 1e-4 * np.abs(estimate.value))


def _mftma_geometry(
    found: "core._Measurements", hulls: Sequence[core.Hull]
) -> tuple[Estimate, Estimate]:
    """Return the anchors' spread about their mean, and D times their squared mean cosine with t."""
    dims = np.array([len(hull.center) - 1 for hull in hulls])
    anchors = found.anchors.reshape(
        len(hulls), len(found.anchors) // len(hulls), found.anchors.shape[1]
    )
    anchors -= anchors.mean(axis=1, keepdims=True)
    radius = _average(np.einsum("ijk,ijk->ij", anchors, anchors)).root()
    products = found.lengths * found.radius_squares
    cosines = found.projections / np.sqrt(np.where(products > 0, products, 1.0))
    cosine = _average(cosines.reshape(len(hulls), -1))
    return radius, Estimate(dims * cosine.value**2, 2 * dims * np.abs(cosine.value) * cosine.stderr)


def _pair_means(terms: Floats) -> Floats:
    return np.asarray((terms[..., :-1:2] + terms[..., 1::2]) / 2)


def _average(terms: Floats) -> Estimate:
    # An odd draw at the end counts in the value only.
    return Estimate(terms.mean(axis=-1), Estimate.of(_pair_means(terms)).stderr)
