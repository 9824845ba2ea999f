"""The penalty c that gives the fewest errors on noisy samples."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.shapes import Mixture, Shape
from softmanifold.theory import _arguments
from softmanifold.theory._arguments import Sampling, Values, values
from softmanifold.theory._members import (
    CenterMember,
    Coupling,
    EffectiveSphere,
    Share,
    SphereMember,
)
from softmanifold.theory._population import FIRST_PAIRS, Population
from softmanifold.theory._predict import SOLVERS
from softmanifold.theory._solvers import Part, Solver, by_quadrature

# The search is in log c: a scan in steps of a decade, at least this many either way, then Brent.
_STEP = math.log(10)
_SCAN = 2
_LOG_RANGE = math.log(1e30)
# Errors closer than this, relative, are the same to the quadrature.
_TIE = 1e-9


def optimal_c(
    shape: Shape | Mixture,
    alpha: ArrayLike,
    sigma: ArrayLike,
    slack: str = "manifold",
    *,
    rule: str = "exact",
    method: str = "exact",
    seed: int = 0,
    rtol: float = 5e-3,
    max_draws: int = 2**20,
    n_threads: int | None = None,
) -> Values:
    """Return the c that minimises ``predict(shape, alpha, c, slack).error(sigma)``.

    The minimum is flat, so a c within a factor of two is usually as good. Where every c gives the
    same error, as above the soft capacity, the canonical choice is returned.

    Parameters
    ----------
    shape : Shape or Mixture
    alpha, sigma : float or array_like
        The load and the noise level. They broadcast.
    slack : {"manifold", "center"}
    rule : {"exact", "snr", "canonical"}
        Minimise the error itself; maximise the signal-to-noise ratio (eq 18); or take 1/(ασ²),
        which is eq 19 with its missing 1/α. The last two are for points and for centre slack, where
        σ² + R̂² replaces σ² (eq 29), and need centres of one norm.
    method, seed, rtol, max_draws, n_threads
        As for `predict`. Every c is tried on the same draws: those that q needs at the canonical c.

    Returns
    -------
    float or ndarray
        ``inf`` where the error keeps falling as c grows. Where it keeps falling as c shrinks, a c
        so small that the limit is reached.
    """
    rule = _checks.choice("rule", rule, ["exact", "snr", "canonical"])
    solver = SOLVERS[_checks.choice("method", method, list(SOLVERS))]
    loads, noises = _arguments.broadcast(
        alpha=_arguments.load(alpha), sigma=_arguments.non_negative("sigma", sigma)
    )
    population = Population(shape, slack, Sampling.checked(seed, rtol, max_draws, n_threads))
    shares = population.shares(FIRST_PAIRS)
    shape_of_result, area = loads.shape, population.scale**2
    loads, noises = loads.ravel(), noises.ravel() / population.scale
    spreads = [_spread(share) for share in shares]
    variances = noises**2 + sum(
        share.weight * share.norm**2 * (spread or 0.0)
        for share, spread in zip(shares, spreads, strict=True)
    )
    with np.errstate(divide="ignore", over="ignore"):
        canonical = 1 / (loads * variances)
    like_points = None not in spreads and len({share.norm for share in shares}) == 1
    if rule != "exact" and not like_points:
        raise ValueError(
            f"rule={rule!r} needs points, or slack='center', and centres of one norm; "
            "use rule='exact'"
        )

    if rule == "canonical":
        best = canonical
    elif rule == "snr" or (like_points and _has_one_noise_level(shares)):
        norm = shares[0].norm
        best = _for_points(loads, variances / norm**2, rule, population.sampling) / norm**2
    else:
        search = _Search(population, solver(population))
        best = np.array(list(map(search.minimise, loads, noises, canonical)))
        if not search.converged:
            warnings.warn(
                "optimal_c rests on states that did not converge; raise max_draws or rtol",
                ConvergenceWarning,
                stacklevel=2,
            )
    return values((best / area).reshape(shape_of_result))


def _spread(share: Share) -> float | None:
    """Return R̂² of a member that trains as a point, and None for any other."""
    member = share.member
    if isinstance(member, CenterMember):
        return member.mean_square
    return 0.0 if isinstance(member, SphereMember) and member.radius == 0 else None


def _has_one_noise_level(shares: tuple[Share, ...]) -> bool:
    squares = [
        each.member.squares.ravel() for each in shares if isinstance(each.member, CenterMember)
    ]
    return not squares or bool(np.ptp(np.concatenate(squares)) == 0)


def _for_points(alpha: Floats, variance: Floats, rule: str, sampling: Sampling) -> Floats:
    """Find where the slope of the error, or of eq 16, changes sign.

    Unlike a search on the error, that works where the error is flat to rounding or underflows.
    """
    point = (Share(1.0, 1.0, SphereMember(0.0, 0, 1)),)
    noisy = alpha * variance > 1e-90
    alpha, variance = alpha[noisy], variance[noisy]

    def is_too_large(c: Floats) -> NDArray[np.bool_]:
        coupling = by_quadrature(point, alpha, c, sampling.n_threads).coupling
        kappa = coupling.kappa[:, 0]
        if rule == "snr":
            return np.asarray(c * variance * alpha * ndtr(kappa) > 1)
        return _error_slope(coupling, variance) > 0

    # Eq 18 lies between 1 and 2 times the canonical choice, and the exact optimum close to it.
    lower, upper = np.log(0.5 / (alpha * variance)), np.log(1e3 / (alpha * variance))
    for _ in range(48):
        middle = (lower + upper) / 2
        too_large = is_too_large(np.exp(middle))
        lower, upper = np.where(too_large, lower, middle), np.where(too_large, middle, upper)
    best = np.full(len(noisy), np.inf)
    best[noisy] = np.exp((lower + upper) / 2)
    return best


def _error_slope(coupling: Coupling, variance: Floats) -> Floats:
    """Return a number with the sign of the derivative of eq 80 by c.

    Along eq 7, a touching field moves with c in proportion to κ − t₀ less its λ-weighted mean. Only
    fields that noise brings to 0 count, and their t₀ is a Gaussian, cut at κ.
    """
    kappa, drive = coupling.kappa[:, 0], coupling.drive[:, 0]
    slope = 1 / (1 + coupling.ck[:, 0])
    mean = -drive * slope / (variance + slope**2)
    width = np.sqrt(variance / (variance + slope**2))
    edge = np.minimum((kappa - mean) / width, 40)
    density = np.exp(-(np.array([edge, np.minimum(kappa, 40)]) ** 2) / 2) / math.sqrt(2 * math.pi)
    weighted = ndtr(kappa) / (kappa * ndtr(kappa) + density[1])
    return np.asarray(weighted + mean - width * density[0] / ndtr(edge))


def _error(part: Part, sigma: float) -> float:
    """Return the error alone, without the work that its standard error would take."""
    coupling = Coupling.at(part.coupling.drive[0, 0], part.coupling.ck[0, 0])
    if coupling.ck[0, 0] == 0:
        return 0.5
    total = 0.0
    for share in part.shares:
        member = share.member
        member = member.columns[0] if isinstance(member, EffectiveSphere) else member
        noise = np.array([[sigma / share.norm]])
        total += share.weight * member.law("error", coupling.for_norm(share.norm), noise)[0, 0]
    return total


class _Search:
    """Minimises the error of a population over c, one load and noise level at a time."""

    def __init__(self, population: Population, solver: Solver) -> None:
        self._population = population
        self._solver = solver
        # Sampled errors jitter with c, and the jitter on a plateau must not pass for a minimum.
        self._tie = 1 + (population.sampling.rtol / 4 if population.is_sampled else _TIE)
        self.converged = True

    def minimise(self, alpha: float, sigma: float, canonical: float) -> float:
        """Return the best c, for centres of norm 1."""
        from scipy.optimize import minimize_scalar  # Slow to import.

        origin = math.log(canonical if math.isfinite(canonical) else 1 / alpha)
        origin = min(max(origin, -_LOG_RANGE), _LOG_RANGE)
        solve = self._solver_at(alpha, math.exp(origin))

        @cache
        def error(offset: float) -> float:
            part = solve(math.exp(origin + offset))
            self.converged &= bool(part.converged[0])
            return _error(part, sigma)

        # Without noise, start from the top: the error may have underflowed long before.
        if math.isinf(canonical) and error(math.inf) == 0:
            return math.inf
        low, high = -_SCAN, _SCAN
        while True:
            steps = sorted(range(low, high + 1), key=abs)
            least = min(error(step * _STEP) for step in steps)
            best = next(step for step in steps if error(step * _STEP) <= least * self._tie)
            if best not in (low, high) or abs(origin + best * _STEP) > _LOG_RANGE:
                break
            low, high = low - (best == low), high + (best == high)
        if max(error(step * _STEP) for step in steps) <= least * self._tie or least == 0:
            return canonical * 10.0**best
        found = minimize_scalar(
            lambda offset: math.log(max(error(offset), 1e-320)),
            bounds=((best - 1) * _STEP, (best + 1) * _STEP),
            method="bounded",
            options={"xatol": 1e-2 if self._population.is_sampled else 1e-4},
        )
        offset = min(float(found.x), best * _STEP, key=error)
        if error(math.inf) <= error(offset) * self._tie:
            return math.inf
        return math.exp(origin + offset)

    def _solver_at(self, alpha: float, first_c: float) -> Callable[[float], Part]:
        if not self._population.is_sampled:
            shares = self._population.shares(FIRST_PAIRS)
            return lambda c: by_quadrature(shares, np.array([alpha]), np.array([c]), 1)
        first = self._solver.state(alpha, first_c)
        self.converged &= bool(first.converged[0])
        last = [first]

        def solve(c: float) -> Part:
            last[0] = self._solver.state_on(first.n_pairs, alpha, c, last[0])
            return last[0]

        return solve
