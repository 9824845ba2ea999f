"""Order parameters and capacities of any shape or mixture."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.shapes import Mixture, Shape
from softmanifold.theory import _arguments
from softmanifold.theory._arguments import Sampling, values
from softmanifold.theory._coupling import Formulation
from softmanifold.theory._draws import stderr
from softmanifold.theory._effective import EffectiveSolver, FixedSphereSolver
from softmanifold.theory._laws import Laws
from softmanifold.theory._population import FIRST_PAIRS, Population
from softmanifold.theory._solvers import Part, Solver, by_quadrature
from softmanifold.theory._state import State

_SOLVERS: dict[str, type[Solver]] = {
    "exact": Solver,
    "effective-sphere": EffectiveSolver,
    "fixed-sphere": FixedSphereSolver,
}
_ADVICE = "raise max_draws or rtol"
# The quadrature drops Gaussian tails that would count towards a larger capacity.
_LARGEST_CAPACITY = 1e12


@dataclass(frozen=True)
class Capacity:
    """The loads P/N at which classification fails. Standard errors are 0 if nothing was sampled.

    Attributes
    ----------
    soft, soft_stderr : float
        From this load on, w = 0 for every c (eq 41). Infinite for points and under point
        slack, unless the penalty is "l1" and there is an intercept on unequal classes.
    hard, hard_stderr : float
        The largest load that can be separated with the margin asked for.
    x, x_stderr : float
        The limit of ck/√q at the soft capacity (eq 42).
    radius, radius_stderr, dimension, dimension_stderr : float
        R_M and D_M at the soft capacity, as in `State`.
    converged : bool
        Whether both capacities reached the accuracy asked for.
    n_draws : int
        The Gaussian draws used for each sampled shape; 0 for quadrature.
    """

    soft: float
    hard: float
    x: float
    radius: float
    dimension: float
    soft_stderr: float
    hard_stderr: float
    x_stderr: float
    radius_stderr: float
    dimension_stderr: float
    converged: bool
    n_draws: int


def predict(
    shape: Shape | Mixture,
    alpha: ArrayLike,
    c: ArrayLike,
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
) -> State:
    """Predict the soft-margin classifier of randomly oriented, randomly labelled manifolds.

    Points and spheres are solved by quadrature, to about 1e-10. Other shapes, and all that have
    several points under point slack, are solved on Gaussian draws, which stay the same
    throughout each solve.

    Parameters
    ----------
    shape : Shape or Mixture
    alpha : float or array_like
        The load P/N.
    c : float or array_like
        The weight of the penalty; it broadcasts against `alpha`. ``inf`` gives the max-margin
        classifier below the hard capacity and the one of least slack above (eqs 39-40).
    slack : {"manifold", "center", "point"}
        Whether a slack variable constrains a manifold's worst point (eq 25), its centre (eq 23),
        or one of its points. The last is the ordinary SVM on all the points, which a shape must
        list: a `Cloud`, a `Point`, or a segment.
    penalty : {"l2", "l1"}
        cΣs² or cΣs.
    fit_intercept : bool
        Whether the classifier has an unpenalised intercept.
    positive_fraction : float
        The share of manifolds labelled +1. It matters only with an intercept, and must then leave
        each class at least 1e-6.
    method : {"exact", "effective-sphere", "fixed-sphere"}
        For shapes other than spheres: their own equations; or the paper's sphere of
        radius R_M and dimension D_M, measured at each α and c, or once at the soft capacity.
        The spheres take neither point slack nor an intercept on unequal classes.
    seed : int
        Seeds the draws.
    rtol : float
        Draws are added until this is four standard errors of q, relative. Above 0.7 of the soft
        capacity the goal loosens in proportion to 1/(1 − α/α_soft). For "fixed-sphere" it applies
        to the capacities instead.
    max_draws : int
        The most draws for each shape, at least 1024.
    n_threads : int, optional
        By default every core. The result does not depend on it.

    Returns
    -------
    State

    Raises
    ------
    ValueError
        For a combination that has no theory. Also for a radius above 1e6, a dimension outside
        1e-3 to 1e8, a load above 1e8 under the L1 penalty, or more than a million entries that
        need draws.

    Warns
    -----
    ConvergenceWarning
        If any entry of ``State.converged`` is False.

    Notes
    -----
    The draws are 16 independent, scrambled Sobol sequences, each used with both signs. Their
    scatter gives every standard error. They start at 1024, and stop at `max_draws` or 256 MB.
    """
    formulation = Formulation.checked(slack, penalty, fit_intercept, positive_fraction)
    alpha, c = _arguments.broadcast(alpha=_arguments.load(alpha, penalty), c=_arguments.penalty(c))
    population = Population(shape, formulation, Sampling.checked(seed, rtol, max_draws, n_threads))
    solver = solver_for(population, method)
    if population.is_sampled:
        _arguments.check_grid("alpha and c", alpha.size)
    loads, penalties = np.ravel(alpha), scaled_penalty(population, np.ravel(c))
    if population.is_sampled and len(loads):
        parts = list(map(solver.state, loads.tolist(), penalties.tolist()))
    else:
        shares = population.shares(FIRST_PAIRS)
        parts = [by_quadrature(shares, loads, penalties, population.sampling.n_threads)]
    state = _state(population, parts, alpha, c)
    if not np.all(state.converged):
        place = tuple(np.argwhere(~np.asarray(state.converged))[0])
        q, error = np.asarray(state.q)[place], np.asarray(state.q_stderr)[place]
        warnings.warn(
            f"predict did not converge for {np.size(alpha) - np.sum(state.converged)} of "
            f"{np.size(alpha)} entries, first at alpha={alpha[place]:g} and c={c[place]:g}, where "
            f"q = {q:.6g}" + (f" ± {error:.2g}; {_ADVICE}" if population.is_sampled else ""),
            ConvergenceWarning,
            stacklevel=2,
        )
    return state


def capacity(
    shape: Shape | Mixture,
    margin: float = 0.0,
    *,
    slack: str = "manifold",
    penalty: str = "l2",
    fit_intercept: bool = False,
    positive_fraction: float = 0.5,
    method: str = "exact",
    seed: int = 0,
    rtol: float = 5e-3,
    max_draws: int = 2**20,
    n_threads: int | None = None,
) -> Capacity:
    """Return the soft and hard capacities of randomly oriented, randomly labelled manifolds.

    Parameters
    ----------
    shape : Shape or Mixture
    margin : float
        The margin κ = 1/√q that the hard capacity must leave. The soft capacity ignores it.
        Below 0 the problem is not convex, and the replica-symmetric value is an upper bound.
        For points and spheres, a margin whose capacity exceeds 1e12 is refused.
    slack, penalty, fit_intercept, positive_fraction
        As for `predict`. Centre slack has the capacities of points.
    method, seed, max_draws, n_threads
        As for `predict`.
    rtol : float
        Draws are added until this is four standard errors of each capacity, relative.

    Returns
    -------
    Capacity

    Warns
    -----
    ConvergenceWarning
        If ``Capacity.converged`` is False.
    """
    margin = _arguments.margin(margin)
    formulation = Formulation.checked(slack, penalty, fit_intercept, positive_fraction)
    population = Population(shape, formulation, Sampling.checked(seed, rtol, max_draws, n_threads))
    scale = population.scale
    limit = solver_for(population, method, margin / scale).limit
    if not population.is_sampled and not limit.hard[0] <= _LARGEST_CAPACITY:
        raise ValueError(f"margin={margin:g} gives a hard capacity above the limit of 1e12")
    coupling = limit.coupling
    part = Part(limit.shares, coupling, coupling.ck, np.array([True]), limit.n_pairs)
    geometry, geometry_stderr = Laws([part], (), scale).geometry
    estimates = [limit.soft, limit.hard, limit.drive / scale]
    soft, hard, x, radius, dimension = [float(each[0]) for each in estimates] + geometry.tolist()
    errors = [float(stderr(each)) for each in estimates] + geometry_stderr.tolist()
    if not limit.converged:
        warnings.warn(
            f"capacity did not converge: soft = {soft:.6g} ± {errors[0]:.2g} and hard = "
            f"{hard:.6g} ± {errors[1]:.2g}; {_ADVICE}",
            ConvergenceWarning,
            stacklevel=2,
        )
    return Capacity(
        soft=soft,
        hard=hard,
        x=x,
        radius=radius,
        dimension=dimension,
        soft_stderr=errors[0],
        hard_stderr=errors[1],
        x_stderr=errors[2],
        radius_stderr=errors[3],
        dimension_stderr=errors[4],
        converged=bool(limit.converged),
        n_draws=population.n_draws(limit.n_pairs),
    )


def solver_for(population: Population, method: str, margin: float = 0.0) -> Solver:
    """Return the solver of that name. Quadrature needs no approximation."""
    solver = _SOLVERS[_checks.choice("method", method, list(_SOLVERS))]
    return (solver if population.is_sampled else Solver)(population, margin)


def scaled_penalty(population: Population, c: Floats) -> Floats:
    """Return c for centres of norm 1. A finite c stays finite, and is as good as any larger one."""
    return np.where(np.isinf(c), c, np.minimum(np.minimum(c, 1e200) * population.scale**2, 1e100))


def _state(population: Population, parts: Sequence[Part], alpha: Floats, c: Floats) -> State:
    def gathered(read: Callable[[Part], ArrayLike]) -> Floats:
        return np.concatenate([read(part) for part in parts]).reshape(alpha.shape)

    area = population.scale**2
    k = gathered(lambda part: part.k[:, 0])
    # The product is taken afresh, since a huge c was capped.
    ck = np.where(np.isinf(c), gathered(lambda part: part.coupling.ck[:, 0]) / area, 0.0)
    ck += np.where(np.isinf(c), 0.0, c) * k
    return State(
        alpha=values(alpha),
        c=values(c),
        q=values(gathered(lambda part: part.coupling.q[:, 0]) / area),
        k=values(k),
        ck=values(ck),
        q_stderr=values(gathered(lambda part: stderr(part.coupling.q)) / area),
        k_stderr=values(gathered(lambda part: stderr(part.k))),
        ck_stderr=values(gathered(lambda part: stderr(part.coupling.ck)) / area),
        converged=values(gathered(lambda part: part.converged)),
        n_draws=values(
            gathered(lambda part: np.full(len(part.k), population.n_draws(part.n_pairs)))
        ),
        _laws=Laws(parts, alpha.shape, population.scale),
    )
