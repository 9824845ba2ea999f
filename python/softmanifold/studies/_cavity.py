"""The theory's k, R_M and D_M, measured on one solved instance with w ≠ 0.

In the theory a manifold's fields are v = √q (t + λS), where t is what they would be without it and
S is its anchor (eq 121). A solution gives v and S, and its dual weights β give λ = kβ/√q, so t can
be recovered. `norms`, shape (P,), is the scale at which each manifold was drawn.
"""

import math

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold._model._solution import Solution
from softmanifold.manifolds import _ShapedManifolds
from softmanifold.shapes import Shape

# A manifold is embedded if its fields span this share of what they would span without it.
# `Solution.regimes` is stricter, and misses some whose fields are flat to the solver's tolerance.
_FLAT = 1e-3


def response(solution: Solution, norms: Floats, anchored: bool) -> float:
    """Return k from the first self-consistent equation (eq 37), q = α k² ⟨β² (1 + ‖S‖²)⟩.

    Unless `anchored`, only centres are constrained. For least slack β is scaled by 1/c, so the
    result is ck.
    """
    squares = (norms * solution.dual_weights) ** 2
    if anchored:
        squares *= [1 + anchor @ anchor for anchor in solution.anchors]
    return math.sqrt(len(solution.weights) * solution.q / squares.sum())


def geometry(
    manifolds: _ShapedManifolds, y: Floats, solution: Solution, norms: Floats, response: float
) -> tuple[float, float]:
    """Return R_M and D_M (eqs 56-57), with the theory's rule for the anchors."""
    anchors = solution.anchors
    coordinates = np.concatenate(anchors) if isinstance(anchors, list) else anchors.ravel()
    fields = manifolds._products(solution.weights)[1]
    scales = y / (norms * math.sqrt(solution.q))
    steps = response * norms * solution.dual_weights / math.sqrt(solution.q)
    total_square = total_dimension = 0.0
    for shape, members, places in manifolds._batches():
        v, anchor = scales[members, np.newaxis] * fields[places], coordinates[places]
        t = v - steps[members, np.newaxis] * anchor
        embedded = _span(shape, v) <= _FLAT * _span(shape, t)
        anchor[embedded] = shape._worst_point(t[embedded])
        squares = np.vecdot(anchor, anchor)
        total_square += squares.sum()
        total_dimension += np.sum(np.vecdot(t, anchor) ** 2 / np.where(squares > 0, squares, 1.0))
    return math.sqrt(total_square / len(y)), total_dimension / len(y)


def _span(shape: Shape, v: Floats) -> Floats:
    """Return the highest field on the shape less the lowest, for each row of `v`."""
    return np.asarray(np.vecdot(shape._worst_point(-v) - shape._worst_point(v), v))
