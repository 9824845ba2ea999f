"""The fields y(w·x + b) of a classifier on manifolds, and the error rates that follow."""

import numpy as np
from scipy.special import ndtr

from softmanifold._base._checks import Floats
from softmanifold.manifolds import Oracle, Samples, _AnyManifolds, _project, _ShapedManifolds

REGIMES = ("interior", "touching", "embedded")
"""How a manifold's fields lie against its margin: clear of it, meeting it, or all on it."""

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)
# Where the quadrature breaks, in standard deviations from the middle of each Gaussian-like factor.
_BREAKS = np.array([-9.0, -3.0, 0.0, 3.0, 9.0])


def worst_fields(manifolds: _AnyManifolds, y: Floats, weights: Floats, intercept: float) -> Floats:
    """Return each manifold's lowest field (eq 24), shape (P,)."""
    if isinstance(manifolds, Samples):
        lowest = np.full(manifolds.n_manifolds, np.inf)
        np.minimum.at(lowest, manifolds._index, _sample_fields(manifolds, y, weights, intercept))
        return lowest
    if isinstance(manifolds, Oracle):
        return y * (manifolds._worst_points(lambda mu: y[mu] * weights) @ weights + intercept)
    middles, along_axes = manifolds._products(weights)
    fields = y * (middles + intercept)
    for shape, members, places in manifolds._batches():
        v = y[members, np.newaxis] * along_axes[places]
        fields[members] += np.vecdot(shape._worst_point(v), v)
    return fields


def error_rate(fields: Floats, noise: float) -> Floats:
    """Return P(field + noise·η < 0) for standard Gaussian η (eq 15). A tie counts a half."""
    return np.asarray(ndtr(-fields / noise) if noise > 0 else (1 - np.sign(fields)) / 2)


def sample_error(
    manifolds: _AnyManifolds, y: Floats, weights: Floats, intercept: float, noise: float
) -> float:
    """Return the exact error rate on samples, when their fields get Gaussian noise (eq 46)."""
    if isinstance(manifolds, Oracle):
        raise ValueError("an Oracle has no samples, so no sample error; use manifold_error")
    if isinstance(manifolds, Samples):
        return float(error_rate(_sample_fields(manifolds, y, weights, intercept), noise).mean())
    return float(_shape_errors(manifolds, y, weights, intercept, noise).mean())


def sample_fields(points: Floats, middles: Floats, v: Floats) -> Floats:
    """Return the fields of m points, shape (n, m), for n fields on a shape's centre and axes."""
    return middles[:, np.newaxis] + v @ points.T


def _sample_fields(samples: Samples, y: Floats, weights: Floats, intercept: float) -> Floats:
    return y[samples._index] * (_project(samples.X, weights) + intercept)


def _shape_errors(
    manifolds: _ShapedManifolds, y: Floats, weights: Floats, intercept: float, noise: float
) -> Floats:
    middles, along_axes = manifolds._products(weights)
    middles = y * (middles + intercept)
    errors = error_rate(middles, noise)
    for shape, members, places in manifolds._batches():
        v = y[members, np.newaxis] * along_axes[places]
        if (points := shape._samples()) is not None:
            fields = sample_fields(points, middles[members], v)
            errors[members] = error_rate(fields, noise).mean(axis=1)
        else:
            reaches = -np.vecdot(shape._worst_point(v), v)
            errors[members] = _surface_error(middles[members], reaches, shape.dim, noise)
    return errors


def _surface_error(middles: Floats, reaches: Floats, dim: float, noise: float) -> Floats:
    """Average the error of the field middle + reach·cos θ, with density sin^(dim−2) θ (eq 45)."""
    errors, extended = error_rate(middles, noise), reaches > 0
    middle, reach = middles[extended, np.newaxis], reaches[extended, np.newaxis]
    levels = _BREAKS * noise if noise > 0 else np.zeros(1)
    crossings = np.arccos(np.clip(levels - middle, -reach, reach) / reach)
    bell = np.unique([0, np.pi, *np.clip(np.pi / 2 + _BREAKS / np.sqrt(dim), 0, np.pi)])
    edges = np.sort(np.hstack([crossings, np.tile(bell, (len(middle), 1))]))
    owners, panels = np.nonzero(np.diff(edges))
    half_widths = np.diff(edges)[owners, panels, np.newaxis] / 2
    angles = edges[owners, panels, np.newaxis] + half_widths * (1 + _NODES)
    mass = half_widths * _WEIGHTS * np.sin(angles) ** (dim - 2)
    wrong = mass * error_rate(middle[owners] + reach[owners] * np.cos(angles), noise)
    errors[extended] = np.bincount(owners, wrong.sum(axis=1)) / np.bincount(
        owners, mass.sum(axis=1)
    )
    return errors
