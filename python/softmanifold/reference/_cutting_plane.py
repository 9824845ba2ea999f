"""The cutting-plane method for eq 25 of Cohen & Sompolinsky (2022).

    minimise ‖w‖² + c Σ s_μ²   subject to   y_μ (w·x + b) ≥ 1 − s_μ  for every x in manifold μ

Of these infinitely many constraints only a working set is kept. Each round asks every manifold
for its worst point (eq 54), enforces the violated ones and drops the idle. The multipliers of a
manifold's cuts sum to its dual weight β, and average their points into its anchor (eq 53).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold._model._problem import Problem
from softmanifold._model._solution import Solution
from softmanifold.manifolds import Manifolds, _AnyManifolds
from softmanifold.reference._active_set import ActiveSet, Cut


def rounds(problem: Problem, c: float, scale: float) -> Iterator[Solution]:
    """Yield each round's solution, from w = 0 until no cut is violated beyond rounding."""
    manifolds, y = problem.constrained, problem.constrained_y
    P, N = manifolds.n_manifolds, manifolds.n_features
    # In units where a typical point has norm 1, the unknowns are u = (w, √c s, b) under the
    # squared penalty, (w, s, b) under L1, and (w, b) for max margin.
    unit_c, n_slacks = c * scale**2, P if c < np.inf else 0
    l1 = problem.penalty == "l1" and c < np.inf
    slack_block = np.eye(P, n_slacks) / (1 if l1 else np.sqrt(unit_c))
    intercept_block = y[:, np.newaxis][:, : int(problem.fit_intercept)]
    # At small c, s and b are measured from their values at w = 0, beside which w·x would be lost.
    b0 = intercept_at_zero(problem) if unit_c < 1 else 0.0
    s0, level = (1 - y * b0, 0.0) if unit_c < 1 else (np.zeros(n_slacks), 1.0)
    cost = np.zeros(N + n_slacks + problem.fit_intercept)
    cost[N : N + n_slacks] = unit_c / 2 if l1 else np.sqrt(unit_c) * s0 if n_slacks else 0
    active = ActiveSet(N if l1 else N + n_slacks, cost)
    # Only L1 needs s ≥ 0. With no cuts yet, these bounds carry the whole cost of the slacks.
    bounds = [Cut(row, -s0[mu], mu) for mu, row in enumerate(np.eye(P * l1, len(cost), N))]
    for bound in bounds:
        active.activate(bound, unit_c / 2)
    active.refine()

    while True:
        w, b = active.u[:N] / scale, b0 + active.u[-1] if problem.fit_intercept else 0.0
        worst, points = worst_points(manifolds, y, w)
        beta, anchors = _dual(active, worst)
        if active.infeasible:
            solution = assess(problem, c, w, b, points, beta / beta.sum(), anchors)
            if c == np.inf:
                yield _not_separable(solution)
            return
        beta = np.minimum(beta / scale**2, c / 2 if l1 else np.inf)
        yield assess(problem, c, w, b, points, beta, anchors)

        normals = np.hstack([y[:, np.newaxis] * points / scale, slack_block, intercept_block])
        cuts = [Cut(normals[mu].copy(), level, mu, worst[mu]) for mu in range(P)] + bounds
        violated = sorted(filter(active.violation, cuts), key=active.violation, reverse=True)
        if not violated:
            return
        for cut in violated:
            active.enforce(cut)
        active.refine()


def intercept_at_zero(problem: Problem) -> float:
    """Return the best intercept for w = 0: the mean label, or under L1 the median."""
    average = np.mean if problem.penalty == "l2" else np.median
    return float(average(problem.constrained_y)) if problem.fit_intercept else 0.0


def worst_points(manifolds: _AnyManifolds, y: Floats, w: Floats) -> tuple[list[Floats], Floats]:
    """Return the points of lowest field (eq 54): as anchors, and in R^N with shape (P, N)."""
    if not isinstance(manifolds, Manifolds):
        points = manifolds._worst_points(lambda mu: y[mu] * w)
        return list(points), points
    parts = zip(manifolds.shapes, manifolds.axes, y, strict=True)
    anchors = [shape._worst_point(label * (axes @ w)) for shape, axes, label in parts]
    return anchors, _embed(manifolds, anchors)


def assess(
    problem: Problem,
    c: float,
    w: Floats,
    b: float,
    worst: Floats,
    beta: Floats,
    anchors: list[Floats],
) -> Solution:
    """Return the objective of (w, b), whose worst points are given, and its gap to a dual point.

    Primal minus dual would drown in rounding at large c, so the gap is rearranged into a sum of
    non-negative terms, one for each optimality condition.
    """
    y, points = problem.constrained_y, _embed(problem.constrained, anchors)
    h = y * (worst @ w + b)
    if c == np.inf and h.min() > 0:
        # With no slack allowed, only the classifier stretched to margin 1 is feasible.
        w, b, h = w / h.min(), b / h.min(), h / h.min()
    s = np.maximum(1 - h, 0)
    if c == np.inf:
        loss, mismatch = 0.0, np.inf if s.any() else 0.0
    elif problem.penalty == "l2":
        loss, mismatch = c * float(s @ s), float(np.sum((c * s - beta) ** 2)) / c
    else:
        loss, mismatch = c * s.sum(), float((c - 2 * beta) @ s)
    stationarity = np.sum((w - (beta * y) @ points) ** 2)
    complementarity = np.maximum(h - 1, 0) + np.maximum(y * ((points - worst) @ w), 0)
    return Solution(
        weights=w,
        intercept=float(b),
        slacks=s,
        dual_weights=beta,
        objective=float(w @ w + loss),
        gap=float(stationarity + mismatch + 2 * beta @ complementarity),
        status="max_iter",
        c=c,
        method="cutting-plane",
        n_iter=0,
        _problem=problem,
        _anchors=anchors.copy,
    )


def _dual(active: ActiveSet, worst: list[Floats]) -> tuple[Floats, list[Floats]]:
    """Return each manifold's dual weight and anchor; with no weight, its worst point."""
    beta, anchors = np.zeros(len(worst)), list(worst)
    for cut, multiplier in zip(active.cuts, active.multipliers, strict=True):
        if cut.anchor is not None and multiplier > 0:
            beta[cut.owner] += multiplier
            share = multiplier / beta[cut.owner]
            anchors[cut.owner] = (1 - share) * anchors[cut.owner] + share * cut.anchor
    return beta, anchors


def _embed(manifolds: _AnyManifolds, anchors: list[Floats]) -> Floats:
    if isinstance(manifolds, Manifolds):
        return np.array([manifolds._embed(mu, anchor) for mu, anchor in enumerate(anchors)])
    return np.array(anchors)


def _not_separable(solution: Solution) -> Solution:
    return replace(
        solution,
        weights=np.full_like(solution.weights, np.nan),
        intercept=np.nan if solution._problem.fit_intercept else 0.0,
        slacks=np.full_like(solution.slacks, np.nan),
        objective=np.inf,
        gap=0.0,
        status="not_separable",
    )
