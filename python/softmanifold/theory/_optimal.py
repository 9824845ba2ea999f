"""The penalty c that gives the fewest errors on noisy samples, and its phase diagram."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._progress import progress_bar
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.shapes import Mixture, Shape
from softmanifold.theory import _arguments
from softmanifold.theory._arguments import Sampling, Values, values
from softmanifold.theory._coupling import Coupling, Formulation
from softmanifold.theory._laws import Laws
from softmanifold.theory._members import CenterMember, Share, SphereMember
from softmanifold.theory._population import FIRST_PAIRS, Population
from softmanifold.theory._predict import solver_for
from softmanifold.theory._search import Search
from softmanifold.theory._solvers import Solver, by_quadrature


class NoOptimumWarning(UserWarning):
    """Every c is equally bad, because the load is above the soft capacity."""


@dataclass(frozen=True, eq=False)
class PhaseDiagram:
    """The best c at each of A loads and S noise levels. `sm.plot.phase_diagram` draws it.

    Attributes
    ----------
    alpha : ndarray, shape (A,)
    sigma : ndarray, shape (S,)
    c : ndarray, shape (A, S)
        ``inf`` where no finite c is measurably better, and NaN where c does not matter.
    error, error_stderr : ndarray, shape (A, S)
        The error on noisy samples at that c. The standard error covers the draws, and is 0 where
        nothing was sampled.
    c_matters : ndarray of bool, shape (A, S)
        False where every c gives the same error: from the soft capacity on, and wherever the
        differences are too small to resolve.
    soft_capacity, hard_capacity : float
        As `capacity` gives them.
    converged : bool
        Whether every state that was tried converged.
    """

    alpha: Floats
    sigma: Floats
    c: Floats
    error: Floats
    error_stderr: Floats
    c_matters: NDArray[np.bool_]
    soft_capacity: float
    hard_capacity: float
    converged: bool


def optimal_c(
    shape: Shape | Mixture,
    alpha: ArrayLike,
    sigma: ArrayLike,
    slack: str = "manifold",
    *,
    penalty: str = "l2",
    fit_intercept: bool = False,
    positive_fraction: float = 0.5,
    rule: str = "exact",
    method: str = "exact",
    seed: int = 0,
    rtol: float = 5e-3,
    max_draws: int = 2**20,
    n_threads: int | None = None,
    progress: bool = False,
) -> Values:
    """Return the c that minimises ``predict(shape, alpha, c, slack).error(sigma)``.

    The minimum is flat, so a c within a factor of two is usually as good. Where every c gives the
    same error the canonical 1/(ασ²) is returned; `phase_diagram` tells those places apart.

    Parameters
    ----------
    shape : Shape or Mixture
    alpha, sigma : float or array_like
        The load and the noise level. They broadcast, and entries of one load share their work.
    slack, penalty, fit_intercept, positive_fraction
        As for `predict`.
    rule : {"exact", "snr", "canonical"}
        Minimise the error itself; maximise the signal-to-noise ratio (eq 18); or take 1/(ασ²),
        which is eq 19 with its missing 1/α. The last two are for points and for centre slack, where
        σ² + R̂² replaces σ² (eq 29). They need centres of one norm, the squared penalty, and no
        intercept on unequal classes.
    method, seed, rtol, max_draws, n_threads
        As for `predict`. Every c is tried on the same draws: those that q needs at c = 1/α.
    progress : bool
        Whether to show a progress bar on standard error.

    Returns
    -------
    float or ndarray
        ``inf`` where the error keeps falling as c grows. Where it keeps falling as c shrinks, a c
        so small that the limit is reached.

    Warns
    -----
    NoOptimumWarning
        If a load is at or above the soft capacity.
    ConvergenceWarning
        If a state that was tried did not converge.

    Notes
    -----
    On a sampled shape, errors within ``rtol / 4`` of each other count as equal, and if all are, c
    does not matter. The search prefers c = ∞ unless a finite c gains more than that, and more than
    a third of the error's standard error. It reads errors off a histogram of the fields, which puts
    an error of 1e-5 within 0.1%, and interpolates between values of c a quarter of a decade apart.
    A search takes at most a million entries.
    """
    rule = _checks.choice("rule", rule, ["exact", "snr", "canonical"])
    formulation = Formulation.checked(slack, penalty, fit_intercept, positive_fraction)
    loads, noises = _arguments.broadcast(
        alpha=_arguments.load(alpha, penalty), sigma=_arguments.non_negative("sigma", sigma)
    )
    population = Population(shape, formulation, Sampling.checked(seed, rtol, max_draws, n_threads))
    grid = _Grid(solver_for(population, method), loads, noises)
    grid.optimise(rule, progress, with_errors=False)
    if grid.trivial.any():
        warnings.warn(
            f"every c gives w = 0 at {grid.trivial.sum()} of {loads.size} entries, from "
            f"alpha={grid.loads[grid.trivial].min():g} on, which is above the soft capacity; the c "
            "returned there is no optimum, and sm.theory.phase_diagram marks such places",
            NoOptimumWarning,
            stacklevel=2,
        )
    return values(grid.c.reshape(loads.shape))


def phase_diagram(
    shape: Shape | Mixture,
    alpha: ArrayLike,
    sigma: ArrayLike,
    slack: str = "manifold",
    *,
    penalty: str = "l2",
    fit_intercept: bool = False,
    positive_fraction: float = 0.5,
    method: str = "exact",
    seed: int = 0,
    rtol: float = 5e-3,
    max_draws: int = 2**20,
    n_threads: int | None = None,
    progress: bool = True,
) -> PhaseDiagram:
    """Find the best c, and the error there, for every combination of load and noise level.

    The noise levels of one load share its draws and solutions, so a sampled shape's diagram costs a
    few times what `predict` does on as many points. Spheres need about 15 quadratures at each.

    Parameters
    ----------
    shape : Shape or Mixture
    alpha, sigma : array_like, shapes (A,) and (S,)
        The two axes, with at most a million combinations.
    slack, penalty, fit_intercept, positive_fraction, method, seed, rtol, max_draws, n_threads
        As for `optimal_c`.
    progress : bool
        Whether to show a progress bar on standard error.

    Returns
    -------
    PhaseDiagram

    Warns
    -----
    ConvergenceWarning
        If ``PhaseDiagram.converged`` is False.
    """
    formulation = Formulation.checked(slack, penalty, fit_intercept, positive_fraction)
    loads = _axis("alpha", _arguments.load(alpha, penalty))
    noises = _axis("sigma", _arguments.non_negative("sigma", sigma))
    size = len(loads), len(noises)
    _arguments.check_grid("alpha and sigma", math.prod(size))
    population = Population(shape, formulation, Sampling.checked(seed, rtol, max_draws, n_threads))
    solver = solver_for(population, method)
    grid = _Grid(solver, *np.broadcast_arrays(loads[:, np.newaxis], noises))
    grid.optimise("exact", progress, with_errors=True)
    return PhaseDiagram(
        alpha=values(loads),
        sigma=values(noises),
        c=values(np.where(grid.matters, grid.c, np.nan).reshape(size)),
        error=values(grid.error.reshape(size)),
        error_stderr=values(grid.error_stderr.reshape(size)),
        c_matters=values(grid.matters.reshape(size)),
        soft_capacity=float(solver.limit.soft[0]),
        hard_capacity=float(solver.limit.hard[0]),
        converged=grid.converged,
    )


def _axis(name: str, array: Floats) -> Floats:
    if array.size == 0 or np.squeeze(array).ndim > 1:
        raise ValueError(f"{name} must be a non-empty list of values, got shape {array.shape}")
    return array.ravel()


class _Grid:
    """Pairs of a load and a noise level, in flat arrays that `optimise` fills."""

    def __init__(self, solver: Solver, loads: Floats, noises: Floats) -> None:
        self._solver = solver
        self._population = population = solver.population
        self._shares = population.shares(FIRST_PAIRS)
        self.loads, self._noises = loads.ravel(), noises.ravel() / population.scale
        self._variances = self._noises**2 + sum(
            share.weight * share.norm**2 * (_spread(share) or 0.0) for share in self._shares
        )
        with np.errstate(divide="ignore", over="ignore"):
            self.c = 1 / (self.loads * self._variances)
        self.error, self.error_stderr = np.zeros((2, loads.size))
        self.matters, self.trivial = np.ones(loads.size, bool), np.zeros(loads.size, bool)
        self.converged = True

    def optimise(self, rule: str, progress: object, with_errors: bool) -> None:
        """Replace the canonical c by that of the rule."""
        shares, formulation = self._shares, self._population.formulation
        progress = _checks.flag("progress", progress)
        like_points = (
            all(_spread(share) is not None and share.norm == shares[0].norm for share in shares)
            and formulation.penalty == "l2"
            and formulation.is_balanced
        )
        if rule != "exact" and not like_points:
            raise ValueError(
                f"rule={rule!r} needs points, or slack='center', and centres of one norm, with "
                "penalty='l2' and no intercept on unequal classes; use rule='exact'"
            )
        if rule == "exact" and not (like_points and _has_one_noise_level(shares)):
            self._search(progress, with_errors)
        elif rule != "canonical":
            area, sampling = shares[0].norm ** 2, self._population.sampling
            self.c = _for_points(self.loads, self._variances / area, rule, sampling) / area
            if with_errors:
                part = by_quadrature(shares, self.loads, self.c, sampling.n_threads)
                self.error = Laws([part], self.c.shape, 1.0).error(self._noises).value
        self.c /= self._population.scale**2
        if not self.converged:
            warnings.warn(
                "the optimal c rests on states that did not converge; raise max_draws or rtol",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _search(self, progress: bool, with_errors: bool) -> None:
        _arguments.check_grid("alpha and sigma", len(self.loads))
        order = np.argsort(self.loads, kind="stable")
        loads, starts = np.unique(self.loads[order], return_index=True)
        with progress_bar("optimal c", len(order), "points", progress) as bar:
            for load, places in zip(loads.tolist(), np.split(order, starts[1:]), strict=False):
                search = Search(self._solver, load, self._noises[places])
                for level, place in enumerate(places.tolist()):
                    optimum = search.minimise(level, float(self.c[place]))
                    self.c[place], self.error[place], self.matters[place], _ = optimum
                    if with_errors:
                        self.error_stderr[place] = search.stderr(level, optimum)
                    bar.update()
                self.trivial[places] = search.is_trivial
                self.converged &= search.converged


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
    point = (Share(1.0, 1.0, SphereMember(0.0, 0, 1), Formulation()),)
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
