"""A user's worst-point function: its checked calls, and what they reveal of the shape."""

import hashlib
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats

WorstPoint = Callable[[Floats], ArrayLike]

# There is one sample for each pattern of signs in this many leading coordinates.
_EVEN_AXES = 10
# The samples that are checked against one another, and asked for again before each use.
_CHECKED = 128
# Wide enough for a function that computes in float32.
_TOLERANCE = 1e-5
_NUDGE = 1e-5
# Lost in the rounding of a unit vector, while float32 still holds its square.
_NEARLY_ZERO = 1e-18


class Survey(NamedTuple):
    """The answers along some fixed directions."""

    directions: Floats  # (m, D)
    samples: Floats  # (m, D)
    reaches: Floats  # The largest magnitude of each coordinate, (D,).
    is_curved: bool

    @property
    def digest(self) -> str:
        """A name for the shape itself, whatever code computes it and however that rounds."""
        lowest = np.vecdot(self.directions, self.samples)
        return hashlib.sha256((lowest.astype("<f4") + 0).tobytes()).hexdigest()[:12]


def ask(function: WorstPoint, v: Floats, name: str) -> Floats:
    """Return the worst points along the last axis of `v`. `name` is the function's, for errors."""
    rows = v.reshape(-1, v.shape[-1])
    if not len(rows):
        return np.zeros(v.shape)
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.vecdot(rows, rows))
        directions = rows / lengths[:, np.newaxis]
    # Along 0 any point will do, and a function that normalises u would divide by zero.
    directions[~((lengths > 0) & (lengths < np.inf))] = rows.shape[1] ** -0.5
    # So would that of a flat shape, along an axis that it lacks.
    directions[directions == 0] = _NEARLY_ZERO
    try:
        answer = function(directions.copy())
    except Exception as error:
        error.add_note(f"raised by {name}, for U of shape {rows.shape}")
        raise
    points = _checks.real_array(f"the result of {name}", answer)
    if points.shape != rows.shape:
        raise ValueError(
            f"{name} must return one point for each row of U, shape {rows.shape}, "
            f"got shape {points.shape}"
        )
    if not np.isfinite(points).all():
        row, axis = np.argwhere(~np.isfinite(points))[0]
        raise ValueError(
            f"{name} must return finite points, got {points[row, axis]} in coordinate {axis} "
            f"for u = {_brief(directions[row])}"
        )
    return points.astype(np.float64).reshape(v.shape)


def survey(function: WorstPoint, dim: int, name: str) -> Survey:
    """Ask along random directions, and refuse answers that cannot be a convex shape's."""
    count = 1 << _EVEN_AXES
    _checks.fits_in_memory(f"a CustomShape of dim={dim}", 64 * dim * (count + dim))
    generator = np.random.default_rng(0)
    directions = generator.standard_normal((count, dim))
    # So that a small box has each corner equally often.
    signs = 1 - 2 * (np.arange(count)[:, np.newaxis] >> np.arange(min(dim, _EVEN_AXES)) & 1)
    directions[:, :_EVEN_AXES] = np.abs(directions[:, :_EVEN_AXES]) * signs
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    samples = ask(function, directions, name)

    first, size = directions[:_CHECKED], np.abs(samples).max()
    fields = first @ samples.T
    faults = fields.diagonal() - fields.min(axis=1)
    if faults.max() > _TOLERANCE * size * dim**0.5:
        u, own = first[faults.argmax()], samples[faults.argmax()]
        raise ValueError(
            f"{name} must return the point s that minimises u @ s, but for u = {_brief(u)} it "
            f"gave u @ s = {u @ own:.6g}, where its answer for another direction has "
            f"{(samples @ u).min():.6g}"
        )
    reaches = np.abs(ask(function, np.vstack([np.eye(dim), -np.eye(dim)]), name)).max(axis=0)
    known = Survey(directions, samples, reaches, False)
    if _has_changed(function, known, name):
        raise ValueError(
            f"{name} must give the same point for the same row of U, but its answers to "
            f"{_CHECKED} rows differ from those that it gave among {count}; if it takes a norm "
            "or a sum, check that it does so with axis=1"
        )
    # Only on a curved shape does the worst point move with every turn of the direction.
    nudged = ask(function, first + _NUDGE * directions[-_CHECKED:], name)
    moved = np.abs(nudged - samples[:_CHECKED]).max(axis=1) > _NUDGE**2 * size
    return known._replace(is_curved=bool(moved.mean() > 0.1))


def confirm(function: WorstPoint, known: Survey, name: str) -> None:
    """Refuse a function that has changed, as a lambda does with the variables that it reads."""
    if _has_changed(function, known, name):
        raise ValueError(
            f"{name} no longer gives the points that it gave when the shape was made; if it reads "
            "a variable that has changed since, make the shape again, or bind the value as in "
            "`lambda U, r=r: ...`"
        )


def _has_changed(function: WorstPoint, known: Survey, name: str) -> bool:
    directions, before = known.directions[:_CHECKED], known.samples[:_CHECKED]
    changes = np.abs(np.vecdot(directions, ask(function, directions, name) - before))
    return bool(changes.max() > _TOLERANCE * math.hypot(*known.reaches))


def _brief(u: Floats) -> str:
    return np.array2string(u, precision=3, threshold=8, separator=", ")
