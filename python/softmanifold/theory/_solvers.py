"""Order parameters and capacities on a given number of draws, by the exact equations.

Everything here is for centres of root-mean-square norm 1; `Population.scale` restores the units.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate
from softmanifold._base._native import core
from softmanifold.theory._coupling import Coupling
from softmanifold.theory._draws import N_REPLICATES, pooled, stderr
from softmanifold.theory._members import Share
from softmanifold.theory._population import FIRST_PAIRS, Population, compiled

# A result is "good to rtol" when rtol is this many standard errors.
_CONFIDENCE = 4
# The promise on q holds up to this share of the soft capacity.
_PROMISED_LOAD = 0.7
# Newton's last step, on quadrature: its square is lost to rounding.
_EXACT_TOLERANCE = 1e-8
# Between a load and a capacity, a gap of fewer standard errors might change sign with more draws.
_UNRESOLVED = 5


@dataclass(frozen=True, eq=False)
class Limit:
    """Estimates of the two capacities, and of the drive at the soft one."""

    shares: tuple[Share, ...]
    soft: Floats
    hard: Floats
    drive: Floats
    n_pairs: int
    converged: bool
    common: float = math.nan

    @property
    def coupling(self) -> Coupling:
        """The order parameters at the soft capacity."""
        drive = self.drive[np.newaxis]
        return Coupling(drive, np.zeros_like(drive), np.full_like(drive, self.common))


@dataclass(frozen=True, eq=False)
class Part:
    """Estimates of the order parameters at n pairs (α, c) that share their members and draws."""

    shares: tuple[Share, ...]
    coupling: Coupling
    k: Floats
    converged: NDArray[np.bool_]
    n_pairs: int


def _relative(estimate: Floats) -> float:
    return Estimate(estimate[..., 0], stderr(estimate)).relative_stderr()


def by_quadrature(shares: tuple[Share, ...], alpha: Floats, c: Floats, n_threads: int) -> Part:
    """Solve a population of points and spheres, at `alpha` and `c` of shape (n,)."""
    population = compiled(shares)
    capacities = population.capacities(0.0, _EXACT_TOLERANCE, 1).capacities
    grain = max(1, 64 // len(shares))
    found = population.solve_exact(capacities, alpha, c, _EXACT_TOLERANCE, grain, n_threads)
    coupling = Coupling(
        found.drive[:, np.newaxis], found.ck[:, np.newaxis], found.common[:, np.newaxis]
    )
    return Part(shares, coupling, found.k[:, np.newaxis], found.converged, 0)


def quadrature_limit(shares: tuple[Share, ...], margin: float) -> Limit:
    """Return the capacities of a population of points and spheres."""
    population = compiled(shares)
    found = population.capacities(0.0, _EXACT_TOLERANCE, 1).capacities
    at_margin = population.measure(margin, math.inf, core.Slopes.none, _EXACT_TOLERANCE, 1)
    soft, drive = np.array([[found.soft], [found.drive]])
    hard = _reciprocal(at_margin.displacements)
    return Limit(shares, soft, hard, drive, 0, found.converged, found.common)


class Solver:
    """Solves the exact equations of a population.

    `margin` is that of the hard capacity. `state` needs it to be 0, and needs sampled members.
    """

    def __init__(self, population: Population, margin: float = 0.0) -> None:
        self.population = population
        self.margin = margin
        self.n_threads = population.sampling.n_threads
        self.goal = population.sampling.rtol / _CONFIDENCE
        # Newton's last step; with rough slopes it leaves an error some twenty times smaller.
        self.tolerance = min(1e-3, max(self.goal, 1e-7))
        self._levels: dict[int, tuple[core.Population, core.Capacities, Floats]] = {}

    @cached_property
    def limit(self) -> Limit:
        """The capacities, on as many draws as they need."""
        if not self.population.is_sampled:
            return quadrature_limit(self.population.shares(FIRST_PAIRS), self.margin)

        def attempt(n_pairs: int, _: Limit | None) -> tuple[Limit, float]:
            limit = self.limit_on(n_pairs)
            return limit, np.max([_relative(limit.soft), _relative(limit.hard)]) / self.goal

        limit, accurate = self.population.refine(attempt)
        return replace(limit, converged=limit.converged and accurate)

    def state(self, alpha: float, c: float) -> Part:
        """Return the order parameters, on as many draws as q needs."""

        def attempt(n_pairs: int, previous: Part | None) -> tuple[Part, float]:
            part = self.state_on(n_pairs, alpha, c, previous)
            return part, self._excess(part, alpha)

        # Close to a capacity, its own draws are used, so that `predict` and `capacity` agree on
        # which side a load lies. Most loads are clear of even the roughest estimates.
        if self._is_near(self._first_limit, alpha, c) and self._is_near(self.limit, alpha, c):
            part = self.state_on(self.limit.n_pairs, alpha, c, None)
            diverging = math.isinf(c) and _is_unresolved(alpha, self.limit.hard)
            accurate = self.limit.converged and not diverging
        else:
            part, accurate = self.population.refine(attempt)
        return replace(part, converged=part.converged & accurate)

    def limit_on(self, n_pairs: int) -> Limit:
        """Return the capacities on a given number of draws."""
        population, found, soft = self._level(n_pairs)
        at_margin = self._measure(population, self.margin, math.inf, core.Slopes.none)
        hard = _reciprocal(pooled(at_margin.displacements), None if self.margin else found.hard)
        drive = np.zeros(1)
        if math.isfinite(found.soft):
            at_limit = self._measure(population, found.drive, 0.0, core.Slopes.rough)
            overlaps = at_limit.overlaps
            drive = pooled(found.drive - (overlaps - overlaps.mean()) / at_limit.overlap_by_drive)
        shares = self.population.shares(n_pairs)
        return Limit(shares, soft, hard, drive, n_pairs, found.converged, found.common)

    def state_on(self, n_pairs: int, alpha: float, c: float, previous: Part | None) -> Part:
        """Return the order parameters on a given number of draws, starting from earlier ones."""
        population, capacities, _ = self._level(n_pairs)
        start = Coupling.at(0, 0) if previous is None else previous.coupling
        guess = start.drive[0, 0], start.ck[0, 0], start.common[0, 0]
        found = population.solve_sampled(
            capacities, alpha, c, *guess, self.tolerance, self.n_threads
        )
        drive, ck, k, last = found.drive, found.ck, found.k, found.last
        if drive > 0 and ck > 0:
            if not last.displacement_by_drive:
                last = self._measure(population, drive, ck, core.Slopes.rough)
            # A regime rarer than one draw can be missing from every replicate, which then agree
            # exactly. They are set apart by about what it would have added to the averages.
            unseen = np.resize([1.0, -1.0], N_REPLICATES) / self.population.n_draws(n_pairs)
            last.displacements *= 1 + unseen
            last.overlaps *= 1 + np.sort(unseen)
            coupling, ks = _with_replicates(alpha, drive, ck, k, last)
        else:
            coupling, ks = Coupling.at(drive, ck, found.common), np.array([[k]])
        converged = np.array([found.converged])
        return Part(self.population.shares(n_pairs), coupling, ks, converged, n_pairs)

    def _measure(
        self, population: core.Population, drive: float, ck: float, slopes: core.Slopes
    ) -> "core._Measurement":
        return population.measure(drive, ck, slopes, self.tolerance, self.n_threads)

    @cached_property
    def _first_limit(self) -> Limit:
        return self.limit_on(FIRST_PAIRS)

    def _is_near(self, limit: Limit, alpha: float, c: float) -> bool:
        # A rough estimate gets twice the room, as the final one may lie anywhere in its range.
        room = 2 if limit is self._first_limit else 1
        return _is_unresolved(alpha, limit.soft, room) or (
            math.isinf(c) and _is_unresolved(alpha, limit.hard, room)
        )

    def _excess(self, part: Part, alpha: float) -> float:
        # As q ∝ (1 − α/α_soft)², the same draws give an error that grows towards the capacity.
        left = 1 - alpha / self._first_limit.soft[0]
        return _relative(part.coupling.q) * min(1, abs(left) / (1 - _PROMISED_LOAD)) / self.goal

    def _level(self, n_pairs: int) -> tuple[core.Population, core.Capacities, Floats]:
        """Return the core's population, its capacities, and the estimate of the soft one."""
        if n_pairs not in self._levels:
            population = compiled(self.population.shares(n_pairs))
            guess = 0.0 if n_pairs == FIRST_PAIRS else self._level(FIRST_PAIRS)[1].drive
            # The capacity is stationary in the drive, so a drive good to 1e-4 is ample.
            found = population.capacities(guess, 0.01, self.n_threads)
            soft = _reciprocal(pooled(found.last.soft_loads), found.capacities.soft)
            self._levels[n_pairs] = population, found.capacities, soft
        return self._levels[n_pairs]


def _is_unresolved(alpha: float, capacity: Floats, room: float = 1) -> bool:
    return bool(abs(alpha - capacity[0]) <= room * _UNRESOLVED * stderr(capacity))


def _reciprocal(estimate: Floats, value: float | None = None) -> Floats:
    """Linearise 1/estimate, around `value` if that is given."""
    if value == math.inf:
        return np.array([math.inf])
    if estimate[0] <= 0:
        # No draw has met the margin, so the error is unknown.
        return np.where(np.arange(len(estimate)) % 2, 0.0, math.inf)
    return np.asarray((value or 1 / estimate[0]) * (2 - estimate / estimate[0]))


def _with_replicates(
    alpha: float, drive: float, ck: float, k: float, last: "core._Measurement"
) -> tuple[Coupling, Floats]:
    """Find where each replicate alone would put the solution, to first order."""
    displacements, overlaps = last.displacements, last.overlaps
    shift = -(pooled(displacements) - displacements.mean()) / last.displacement_by_drive
    k_shift = alpha * (pooled(overlaps) - overlaps.mean() + last.overlap_by_drive * shift)
    growth = np.zeros_like(shift)  # Of log ck.
    common = pooled(last.commons)
    if math.isfinite(ck):
        gamma_by_growth = ck / (1 + ck) / (1 + ck)
        drift = -last.displacement_by_gamma / last.displacement_by_drive * gamma_by_growth
        growth = k_shift / (
            k - alpha * (last.overlap_by_gamma * gamma_by_growth + last.overlap_by_drive * drift)
        )
        shift, k_shift = shift + drift * growth, k * growth
        common += last.common_by_gamma * gamma_by_growth * np.clip(growth, -2, 2)
    # In logarithms, both stay positive where their errors are as large as themselves.
    factors = np.exp(np.clip([shift / drive, growth], -2, 2))[:, np.newaxis]
    common = common + last.common_by_drive * drive * np.log(factors[0])
    return Coupling(drive * factors[0], ck * factors[1], common), (k + k_shift)[np.newaxis]
