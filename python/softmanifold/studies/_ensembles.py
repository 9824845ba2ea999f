"""What a study knows of a shape: its name in tables and stores, and the size of a draw."""

import hashlib
import json
from dataclasses import fields
from typing import Any, cast

import numpy as np

from softmanifold.shapes import Mixture, Shape, _as_mixture, _n_axes

Population = Shape | Mixture
as_mixture = _as_mixture

# A lazy solve keeps two vectors for each of its products, and this many products is typical.
_TYPICAL_PRODUCTS = 300


def checked(name: str, shape: object) -> Population:
    """Return a shape or mixture that can be drawn."""
    for member in as_mixture(shape, name).shapes:
        _n_axes(member)
    return cast(Population, shape)


def describe(shape: Population) -> dict[str, Any]:
    """Return the class and the arguments that make the shape, as JSON values."""
    arguments = {field.name: getattr(shape, field.name) for field in fields(shape)}
    if isinstance(shape, Mixture):
        arguments["shapes"] = [describe(member) for member in shape.shapes]
    else:
        # Adding 0 turns -0.0 into 0.0, so that equal shapes have equal text.
        arguments = {name: np.asarray(value + 0).tolist() for name, value in arguments.items()}
    return {"kind": type(shape).__name__, **arguments}


def label(shape: Population) -> str:
    """Return a short name that only equal shapes share. Seeds depend on it."""
    description = describe(shape)
    kind, *arguments = description.values()
    if all(map(np.isscalar, arguments)):
        return f"{kind}({', '.join(map(repr, arguments))})"
    return f"{kind}({hashlib.sha256(json.dumps(description).encode()).hexdigest()[:12]})"


def rows_per_manifold(shape: Population) -> float:
    """Return the mean number of Gaussian vectors in a manifold: its centre and its axes."""
    mixture = as_mixture(shape)
    return 1 + float(np.dot(mixture.weights, [member.dim for member in mixture.shapes]))


def n_entries(shape: Population, n_manifolds: int, n_features: int) -> float:
    """Return the numbers in a dense draw.

    This alone decides whether an instance is lazy, never the machine: dense and lazy draws from
    one seed are different instances.
    """
    return n_manifolds * rows_per_manifold(shape) * n_features


def memory(shape: Population, n_manifolds: int, n_features: int, lazy: bool) -> float:
    """Estimate the bytes that drawing and solving an instance takes."""
    n_rows = n_manifolds * rows_per_manifold(shape)
    if lazy:
        return 8 * _TYPICAL_PRODUCTS * (n_rows + n_features)
    return 2 * 8 * n_rows * n_features
