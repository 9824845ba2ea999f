"""The search for the c with the fewest errors, at one load and any number of noise levels.

The order parameters do not depend on the noise. So c is tried on one lattice in log c, on one set
of draws, and each solution serves every noise level and starts its neighbours.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate
from softmanifold.theory._effective import column
from softmanifold.theory._laws import Laws
from softmanifold.theory._population import FIRST_PAIRS
from softmanifold.theory._sampled import SampledMember, binning_error
from softmanifold.theory._solvers import Part, Solver, by_quadrature

# A scan in decades, at least this many either way, then halved steps, then a quartic.
_SCAN, _LAST_DECADE = 2, 30
# The finest step in decades. Sampled errors are too rough for a finer one to tell anything.
_FINEST, _FINEST_SAMPLED = 1 / 16, 1 / 4
# Errors closer than this, relative, are the same to the quadrature.
_TIE = 1e-9
# On the same draws, two values of c differ by chance by less than this share of a standard error.
_DOUBT = 1 / 3
# The steps through which the quartic passes, and those at which it is read.
_KNOTS, _OFFSETS = np.arange(-2, 3), np.linspace(-1, 1, 4001)
_QUARTIC = np.vander(_OFFSETS, len(_KNOTS)) @ np.linalg.inv(np.vander(_KNOTS))


class Optimum(NamedTuple):
    """The result at one noise level. `place` is the nearest on the lattice."""

    c: float
    error: float
    matters: bool
    place: float


class Search:
    """Minimises the error of a population over c, for centres of norm 1.

    A place on the lattice is log₁₀(αc).
    """

    def __init__(self, solver: Solver, alpha: float, noises: Floats) -> None:
        self._solver = solver
        self._alpha = alpha
        self._noises = noises
        population = solver.population
        self._sampled = population.is_sampled
        # Sampled errors jitter with c, and the jitter on a plateau must not pass for a minimum.
        self._tie = 1 + (population.sampling.rtol / 4 if self._sampled else _TIE)
        self._parts = {0.0: solver.state(alpha, 1 / alpha)} if self._sampled else {}
        self._errors: dict[object, Estimate] = {}

    @property
    def is_trivial(self) -> bool:
        """Whether w = 0, as it then is for every c."""
        return bool(self._part(0.0).coupling.ck[0, 0] == 0)

    @property
    def converged(self) -> bool:
        """Whether every solution so far did."""
        return all(part.converged[0] for part in self._parts.values())

    def minimise(self, level: int, canonical: float) -> Optimum:
        """Search at the noise of that index. Where c does not matter, take `canonical`."""

        def error(place: float) -> float:
            return self._error(place, level)

        if self.is_trivial:
            return Optimum(canonical, error(0.0), False, 0.0)
        # Start from the top: the error may have underflowed long before.
        if error(math.inf) == 0:
            matters = error(-_SCAN) > 0
            return Optimum(math.inf if matters else canonical, 0.0, matters, math.inf)
        middle = math.log10(self._alpha * canonical) if math.isfinite(canonical) else 0
        best, flat = self._scan(level, float(round(np.clip(middle, -_LAST_DECADE, _LAST_DECADE))))
        if flat or error(best) == 0:
            return Optimum(canonical if flat else self._c(best), error(best), not flat, best)

        step = 1.0
        while step > (_FINEST_SAMPLED if self._sampled else _FINEST):
            step /= 2
            best = next((at for at in (best - step, best + step) if error(at) < error(best)), best)
        offset, least = _lowest(np.array([error(best + knot * step) for knot in _KNOTS.tolist()]))
        doubt = 0.0
        if self._sampled:
            doubt = _DOUBT * self._relative_stderr(best, level) + binning_error(least)
        if error(math.inf) <= least * max(self._tie, 1 + doubt):
            return Optimum(math.inf, error(math.inf), True, math.inf)
        return Optimum(self._c(best + offset * step), least, True, best)

    def stderr(self, level: int, optimum: Optimum) -> float:
        """Return the standard error of the error that `minimise` found."""
        return optimum.error * self._relative_stderr(optimum.place, level)

    def _scan(self, level: int, middle: float) -> tuple[float, bool]:
        """Return the best decade, of equals the nearest to `middle`, and whether all are equal."""
        low, high = middle - _SCAN, middle + _SCAN
        while True:
            places = sorted(np.arange(low, high + 1).tolist(), key=lambda at: abs(at - middle))
            errors = {place: self._error(place, level) for place in places}
            good = min(errors.values()) * self._tie
            best = next(place for place in places if errors[place] <= good)
            # A rare class is ignored on a plateau of small c, which may cover the whole scan.
            falls_later = errors[high] <= good > self._error(math.inf, level) * self._tie**2
            if not (best in (low, high) or falls_later) or max(-low, high) > _LAST_DECADE + _SCAN:
                return best, max(errors.values()) <= good
            low, high = low - (best == low), high + (best == high or falls_later)

    def _c(self, place: float) -> float:
        return float(10.0**place / self._alpha)

    def _part(self, place: float) -> Part:
        if place not in self._parts:
            alpha, c = self._alpha, self._c(place)
            if self._sampled:
                near = self._parts[min(self._parts, key=lambda at: abs(at - min(place, 1e3)))]
                self._parts[place] = self._solver.state_on(near.n_pairs, alpha, c, near)
            else:
                shares = self._solver.population.shares(FIRST_PAIRS)
                self._parts[place] = by_quadrature(shares, np.array([alpha]), np.array([c]), 1)
        return self._parts[place]

    def _error(self, place: float, level: int) -> float:
        return self._estimate(place, level, False)[0]

    def _relative_stderr(self, place: float, level: int) -> float:
        """Return that of the nearest decade, since it changes slowly with c."""
        error, stderr = self._estimate(float(np.round(place)), level, True)
        return stderr / error if error else 0.0

    def _estimate(self, place: float, level: int, with_stderr: bool) -> tuple[float, float]:
        # One histogram gives a sampled shape's error at every noise; a quadrature gives one.
        shared = self._sampled and type(self._solver) is Solver
        key = place, None if shared else level, with_stderr
        if key not in self._errors:
            part = self._part(place)
            if not with_stderr:
                part = replace(part, shares=column(part.shares, 0), coupling=part.coupling[:, :1])
            noises = self._noises if shared else self._noises[[level]]
            self._errors[key] = Laws([_binned(part)], (), 1.0).error(noises)
        error, stderr = (float(each[level if shared else 0]) for each in self._errors[key])
        return error, stderr


def _binned(part: Part) -> Part:
    shares = tuple(
        replace(share, member=replace(share.member, binned=True))
        if isinstance(share.member, SampledMember)
        else share
        for share in part.shares
    )
    return replace(part, shares=shares)


def _lowest(errors: Floats) -> tuple[float, float]:
    """Interpolate the logarithm, and return the offset and the error at its minimum."""
    if not errors.all():
        return float(_KNOTS[errors.argmin()]), 0.0
    curve = _QUARTIC @ np.log(errors)
    return float(_OFFSETS[curve.argmin()]), math.exp(curve.min())
