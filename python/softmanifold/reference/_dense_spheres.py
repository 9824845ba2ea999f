"""Poses stored spheres for message passing, and reads a solution back."""

from dataclasses import replace
from itertools import islice

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold._model._problem import Problem
from softmanifold._model._solution import Solution
from softmanifold.manifolds import Manifolds
from softmanifold.reference._cutting_plane import assess, worst_points
from softmanifold.reference._message_passing import Spheres, sweeps
from softmanifold.shapes import Sphere


def solve_by_message_passing(problem: Problem, c: float, tol: float, max_iter: int) -> Solution:
    """Return the first sweep that meets the tolerance, or else the one with the least gap."""
    manifolds, y = problem.constrained, problem.constrained_y
    if not (
        isinstance(manifolds, Manifolds)
        and isinstance(shape := manifolds.shapes[0], Sphere)
        and all(other == shape for other in manifolds._kinds[0])
    ):
        raise ValueError(
            f"the reference's method='message-passing' needs one Sphere for all, got {manifolds!r}"
        )
    if problem.penalty != "l2" or problem.fit_intercept or c == np.inf:
        raise ValueError(
            "the reference's method='message-passing' needs penalty='l2', no intercept and a "
            f"finite c, got penalty={problem.penalty!r}, fit_intercept={problem.fit_intercept} "
            f"and c={c}"
        )
    P, N = manifolds.n_manifolds, manifolds.n_features
    centers, axes = manifolds.centers, np.reshape(manifolds.axes, (-1, N))
    # In units where a typical centre has norm 1.
    scale = float(np.linalg.norm(centers)) / np.sqrt(P) or 1.0
    signs = y[:, np.newaxis] / scale

    def multiply(w: Floats) -> Floats:
        return np.asarray(signs * np.column_stack([centers @ w, (axes @ w).reshape(P, -1)]))

    def multiply_transposed(z: Floats) -> Floats:
        return np.asarray((signs * z)[:, 0] @ centers + (signs * z)[:, 1:].ravel() @ axes)

    spheres = Spheres(shape.radius, len(axes) // P, P, N, multiply, multiply_transposed)
    best, n_iter, status = None, 0, "stalled"
    for sweep in islice(sweeps(spheres, c * scale**2), max_iter):
        n_iter += 1
        if sweep.gap <= tol * (sweep.w @ sweep.w):
            best, status = sweep, "optimal"
            break
        best = sweep if best is None or sweep.gap < best.gap else best
        status = "max_iter" if n_iter == max_iter else "stalled"
    assert best is not None
    w, beta = best.w / scale, best.z[:, 0]
    worst, points = worst_points(manifolds, y, w)
    anchors = [z[1:] / z[0] if z[0] > 0 else idle for z, idle in zip(best.z, worst, strict=True)]
    solution = assess(problem, c, w, 0.0, points, beta / scale**2, anchors)
    return replace(solution, status=status, method="message-passing", n_iter=n_iter)
