"""The reference `solve`: when to stop the cutting planes, and the limits w = 0 and c = ∞."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._model._labels import Labels
from softmanifold._model._problem import DEFAULT_TOL, Problem, c_values, pose
from softmanifold._model._solution import Solution, warn_unless_converged
from softmanifold.manifolds import _AnyManifolds, _ShapedManifolds
from softmanifold.reference._cutting_plane import assess, intercept_at_zero, rounds, worst_points
from softmanifold.reference._dense_spheres import solve_by_message_passing

_METHODS = ("cutting-plane", "message-passing")
# A sum has cancelled when it is this small a share of its terms.
_CANCELLED = 1e-13
# Rounding has won after this many rounds that improve neither the gap nor the dual bound.
_PATIENCE = 30
# The values of c‖x‖² that stand in for infinity. Larger ones bias w less, but round it more.
_LARGE_C = (1e10, 1e12, 1e14)

_Input = _AnyManifolds | ArrayLike


@overload
def solve(manifolds: _Input, y: Labels, c: float = ..., *args: Any, **options: Any) -> Solution: ...
@overload
def solve(
    manifolds: _Input, y: Labels, c: Sequence[float] | NDArray[Any], *args: Any, **options: Any
) -> list[Solution]: ...
def solve(
    manifolds: _Input,
    y: Labels,
    c: ArrayLike = 10.0,
    slack: str = "manifold",
    penalty: str = "l2",
    fit_intercept: bool = False,
    on_inseparable: str = "certificate",
    *,
    method: str = "cutting-plane",
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
) -> Solution | list[Solution]:
    """Minimise ‖w‖² + cΣs² (eq 25) in plain NumPy and SciPy.

    Parameters
    ----------
    manifolds : Manifolds, Samples, Oracle, or array_like of shape (P, N)
    y : array_like, shape (P,)
        Labels +1 or -1. For `Samples`, also one per sample or a ``{group: label}`` mapping.
    c : float or sequence of float
        The price of slack; ``np.inf`` asks for the max margin (eq 39). Each value of a sequence
        is solved from scratch.
    slack : {"manifold", "center", "point"}
        What has a slack variable.
    penalty : {"l2", "l1"}
        cΣs² or cΣs.
    fit_intercept : bool
        Whether to add an unpenalised bias.
    on_inseparable : {"certificate", "least_slack"}
        What inseparable data give at ``c=np.inf``: status "not_separable", or the least Σs² or
        Σs (eq 40) as the limit of large c. The gap of that limit holds against every classifier
        whose weights are at most √3 times as long as the solution's.
    method : {"cutting-plane", "message-passing"}
        Message passing takes manifolds of one `Sphere`, with the squared penalty, a finite c and
        no intercept. It relies on independent entries, and cannot prove that w = 0.
    tol : float
        "optimal" means ``gap <= tol * ‖w‖²``; for least slack, ``gap <= tol * objective``.
    max_iter : int, optional
        The most rounds of cuts, or sweeps, for each c; by default ``1000 + 20 * N``.

    Returns
    -------
    Solution, or a list of them for a sequence of c
        "trivial" and "not_separable" mean that the signed anchors cancel to about 1e-13 of their
        total length.

    Warns
    -----
    ConvergenceWarning
        If the status is "max_iter", "precision_limit" or "stalled". The gap is still true.
    """
    if isinstance(manifolds, _ShapedManifolds):
        manifolds = manifolds._dense()
    problem = pose(manifolds, y, slack, penalty, fit_intercept, on_inseparable)
    values, tol = c_values(c), _checks.number("tol", tol)
    N = problem.constrained.n_features
    max_iter = 1000 + 20 * N if max_iter is None else _checks.integer("max_iter", max_iter)
    passing = _checks.choice("method", method, _METHODS) == "message-passing"
    run = solve_by_message_passing if passing else _solve_by_cutting_planes
    solutions = [run(problem, float(value), tol, max_iter) for value in values.flat]
    for solution in solutions:
        warn_unless_converged(solution)
    return solutions if values.ndim else solutions[0]


def _solve_by_cutting_planes(problem: Problem, c: float, tol: float, max_iter: int) -> Solution:
    P, N = problem.constrained.n_manifolds, problem.constrained.n_features
    _checks.fits_in_memory(f"the reference solver with {P} slack variables", 48 * P * (N + P))
    ends = [worst_points(problem.constrained, np.ones(P), np.full(N, end))[1] for end in (-1, 1)]
    scale = float(np.sqrt(N * np.mean(np.square(ends)))) or 1.0
    return _Run(problem, scale, tol, max_iter).solve(c)


@dataclass
class _Run:
    """The solves behind one value of c, which share a budget of rounds."""

    problem: Problem
    scale: float
    """The norm of a typical point."""
    tol: float
    max_iter: int
    n_iter: int = 0

    def solve(self, c: float) -> Solution:
        solution = self._iterate(c, lambda it: it.gap <= self.tol * float(it.weights @ it.weights))
        if solution.status == "not_separable" and self.problem.on_inseparable == "least_slack":
            solution = self._least_slack()
        elif solution.status != "not_separable":
            solution = self._or_trivial(solution)
        if c == np.inf and self.problem.on_inseparable == "least_slack":
            solution = self._bounded_by_zero(solution)
        return replace(solution, n_iter=self.n_iter)

    def _bounded_by_zero(self, solution: Solution) -> Solution:
        """Fall back on the dual point 0 if the gap exceeds the objective."""
        if solution.gap <= solution.objective:
            return solution
        loss = float(np.sum(solution.slacks ** (2 if self.problem.penalty == "l2" else 1)))
        objective = loss or solution.objective
        worst, _ = worst_points(
            self.problem.constrained, self.problem.constrained_y, solution.weights
        )
        return replace(
            solution,
            objective=objective,
            gap=objective,
            dual_weights=0 * solution.dual_weights,
            _anchors=worst.copy,
        )

    def _iterate(self, c: float, is_done: Callable[[Solution], bool]) -> Solution:
        """Return the first round that is done, or else the one with the least gap."""
        best, bound, idle = None, -np.inf, 0
        for solution in rounds(self.problem, c, self.scale):
            if solution.status == "not_separable":
                return solution
            if is_done(solution):
                return replace(solution, status="optimal")
            idle += 1
            if best is None or solution.gap < best.gap or best.gap == np.inf:
                best, idle = solution, 0
            if solution.objective - solution.gap > bound:
                bound, idle = solution.objective - solution.gap, 0
            if self.n_iter == self.max_iter:
                return best
            if idle == _PATIENCE:
                break
            self.n_iter += 1
        assert best is not None
        return replace(best, status="precision_limit")

    def _least_slack(self) -> Solution:
        """Solve eq 40 as eq 25 divided by a c so large that ‖w‖²/c is within the tolerance."""
        for c in (large / self.scale**2 for large in _LARGE_C):
            found = self._iterate(c, lambda it: it.gap <= self.tol * it.objective / 2)
            found = self._or_trivial(found)
            ridge = float(found.weights @ found.weights) / c
            objective, gap = found.objective / c - ridge, found.gap / c + 2 * ridge
            if found.status != "optimal" or gap <= self.tol * objective:
                break
        else:
            found = replace(found, status="precision_limit")
        beta = found.dual_weights / c
        return replace(found, c=np.inf, objective=objective, gap=gap, dual_weights=beta)

    def _or_trivial(self, solution: Solution) -> Solution:
        """Return w = 0 if that is the optimum, and otherwise the solution.

        No gap is small beside ‖w‖² = 0; the proof is that the signed anchors cancel. That does
        not depend on c, so it is sought at the c that rounds least.
        """
        zero = self._at_zero(solution, solution.c)
        if solution.objective < (1 - 1e-9) * zero.objective or solution.status == "max_iter":
            return solution
        if solution.c == np.inf:
            # Only an intercept and a single class give a margin with no weights.
            return solution if zero.slacks.any() else zero

        def cancels(it: Solution) -> bool:
            zero = self._at_zero(it, it.c)
            length = self.scale * zero.dual_weights.sum()
            residual = np.linalg.norm(zero.certificate.residual)
            return bool(residual <= _CANCELLED * length and zero.gap <= _CANCELLED * zero.objective)

        proof = self._iterate(self.scale**-2, cancels)
        return self._at_zero(proof, solution.c) if proof.status == "optimal" else solution

    def _at_zero(self, dual: Solution, c: float) -> Solution:
        """Return w = 0 with its best intercept, against another solution's dual rescaled to c."""
        w, b = np.zeros_like(dual.weights), intercept_at_zero(self.problem)
        beta = dual.dual_weights if c == dual.c else dual.dual_weights / dual.c * c
        zero = assess(self.problem, c, w, b, dual.anchor_points, beta, list(dual._anchors()))
        return replace(zero, status="trivial")
