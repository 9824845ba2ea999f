"""The checked statement of a classification problem, shared by the core and the reference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._model._labels import Labels, manifold_labels
from softmanifold._model._lazy import LazyManifolds
from softmanifold.manifolds import (
    Oracle,
    Samples,
    _AnyManifolds,
    _as_manifolds,
    _points,
    _ShapedManifolds,
)

DEFAULT_TOL = 2e-9
"""With gap ≤ tol·‖w‖² and ‖w − w*‖² ≤ gap, q is right to 2√tol, which is under 1e-4."""

# Beyond this range the squares that make up the gap could underflow or overflow.
_C_RANGE = (1e-30, 1e30)


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything but c.

    Centre and point slack are manifold slack on points, so the solvers only ever see
    `constrained` and `constrained_y`: one manifold per slack variable.
    """

    manifolds: _AnyManifolds
    y: Floats
    slack: str
    penalty: str
    fit_intercept: bool
    on_inseparable: str
    constrained: _AnyManifolds
    owners: Integers
    """The manifold that each slack variable belongs to."""

    @property
    def constrained_y(self) -> Floats:
        """The label of each slack variable."""
        return self.y[self.owners]


def pose(
    manifolds: _AnyManifolds | ArrayLike,
    y: Labels,
    slack: str,
    penalty: str,
    fit_intercept: bool,
    on_inseparable: str,
) -> Problem:
    """Check the arguments of `solve` that define the problem."""
    _checks.choice("slack", slack, ["manifold", "center", "point"])
    _checks.choice("penalty", penalty, ["l2", "l1"])
    _checks.choice("on_inseparable", on_inseparable, ["certificate", "least_slack"])
    fit_intercept = _checks.flag("fit_intercept", fit_intercept)
    given = _as_manifolds(manifolds)
    labels = manifold_labels(given, y)
    constrained, owners = given, np.arange(given.n_manifolds)
    if slack != "manifold":
        if isinstance(given, Oracle):
            raise ValueError(
                f"slack={slack!r} has no meaning for an Oracle, which has no centres or samples"
            )
        if slack == "center":
            constrained = _centers(given)
        else:
            constrained, owners = _every_point(given)
    return Problem(
        given, labels, slack, penalty, fit_intercept, on_inseparable, constrained, owners
    )


def c_values(c: ArrayLike) -> Floats:
    """Check c, and return it with no axis for one value or one axis for a path."""
    if c is None or isinstance(c, str):
        raise ValueError(f"c must be a number or a non-empty sequence, got {c!r}")
    values = _checks.real_array("c", c).astype(np.float64)
    if values.ndim > 1 or values.size == 0:
        raise ValueError(f"c must be a number or a non-empty sequence, got shape {values.shape}")
    for value in values.flat:
        if not value > 0:
            raise ValueError(f"c must be positive, got {value}")
        if value != np.inf and not _C_RANGE[0] <= value <= _C_RANGE[1]:
            raise ValueError(f"c must lie in [{_C_RANGE[0]}, {_C_RANGE[1]}] or be inf, got {value}")
    return values


def _centers(manifolds: _ShapedManifolds | Samples) -> _ShapedManifolds:
    if isinstance(manifolds, LazyManifolds):
        return manifolds._shrunk()
    if isinstance(manifolds, _ShapedManifolds):
        return _points(manifolds._dense().centers)
    means = [manifolds.X[rows].mean(axis=0, dtype=np.float64) for rows in manifolds._members()]
    return _points(np.array(means))


def _every_point(manifolds: _ShapedManifolds | Samples) -> tuple[_ShapedManifolds, Integers]:
    if isinstance(manifolds, Samples):
        return _points(manifolds.X), manifolds._index
    vertices = []
    for mu, shape in enumerate(manifolds.shapes):
        coordinates = shape._vertices()
        if coordinates is None:
            raise ValueError(
                f"slack='point' has no meaning for manifold {mu}, {shape!r}: it has infinitely "
                "many extreme points, or no list of them; use slack='manifold' or 'center', or a "
                "Cloud"
            )
        vertices.append(coordinates)
    counts = [len(coordinates) for coordinates in vertices]
    owners = np.repeat(np.arange(manifolds.n_manifolds), counts)
    if not any(shape.dim for shape in manifolds.shapes):
        return manifolds, owners
    _checks.fits_in_memory(
        f"slack='point' on {len(owners)} points", 8 * len(owners) * manifolds.n_features
    )
    points = np.empty((len(owners), manifolds.n_features))
    for mu, block in enumerate(np.split(points, np.cumsum(counts)[:-1])):
        block[:] = manifolds._dense()._embed(mu, vertices[mu])
    return _points(points), owners
