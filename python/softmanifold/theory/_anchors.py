"""Samples of the anchor points, from which the paper defines a manifold's radius and dimension."""

from __future__ import annotations

import math
import warnings

from softmanifold._base import _checks
from softmanifold._model._anchor_samples import Anchors, Request, independent_draws
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.shapes import Shape
from softmanifold.theory import _arguments
from softmanifold.theory._sampled import solve_draws


def anchors(
    shape: Shape,
    q: float,
    ck: float,
    n_draws: int = 1000,
    seed: int = 0,
    method: str = "least-squares",
    *,
    n_threads: int | None = None,
) -> Anchors:
    """Sample the anchor points of a shape at given order parameters.

    Parameters
    ----------
    shape : Shape
        With a whole number of dimensions.
    q, ck : float
        As `predict` gives them below the soft capacity: both positive, and either may be ``inf``.
    n_draws : int
    seed : int
        Seeds the draws, which are the same for both methods.
    method : {"least-squares", "iteration"}
        Solve eq 52 directly and read off eq 55; or alternate eqs 54 and 58, which needs only the
        shape's worst points. The iteration mixes the worst points that it has found, since the
        plain one does not converge.
    n_threads : int, optional
        By default every core. The result does not depend on it.

    Returns
    -------
    Anchors

    Notes
    -----
    The draws are plain independent ones. The iteration is a fully corrective Frank-Wolfe method on
    the dual of eq 52. Each turn lowers that convex dual at least as much as a plain Frank-Wolfe
    step, so it converges to the least-squares anchors of any convex shape. On a cloud no set of
    vertices recurs, so it ends after finitely many turns. On an ellipsoid it gives about seven
    digits, and least squares all of them.
    """
    request = Request.checked(shape, q, ck, n_draws, seed, method)
    _arguments.mixture(shape)
    n_threads = _checks.thread_count(n_threads)
    draws = independent_draws(request.n_draws, request.dim, request.seed, n_threads)
    drive = request.gamma / math.sqrt(request.q)
    solved = solve_draws(
        shape._core(), draws, (drive, request.ck, math.inf), n_threads, request.iterate
    )
    if solved.n_unconverged:
        warnings.warn(
            f"the iteration did not converge for {solved.n_unconverged} of {n_draws} draws; "
            "use method='least-squares'",
            ConvergenceWarning,
            stacklevel=2,
        )
    return Anchors._of(solved)
