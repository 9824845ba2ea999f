"""What a study knows of a shape or ensemble: its names, its description, and the size of a draw."""

import hashlib
import json
import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, NoReturn, get_args

import numpy as np

from softmanifold._base import _checks
from softmanifold._model._ensemble import _BYTES_TO_START_LAZY, Ensemble
from softmanifold.runner import _axis, _check_instance
from softmanifold.shapes import CustomShape, Mixture, Point, Shape, _as_mixture, _listed, _n_axes

Population = Shape | Mixture | Ensemble
as_mixture = _as_mixture

# A lazy solve keeps two vectors for each of its products, and this many products is typical.
_TYPICAL_PRODUCTS = 300
_KINDS = {kind.__name__: kind for kind in get_args(Shape | Mixture)}


def checked(name: str, shape: object) -> Population:
    """Return something that can be drawn."""
    if not isinstance(shape, Population):
        raise ValueError(f"{name} must be a {_listed(Population)}, got {reprlib.repr(shape)}")
    for member in _members(shape):
        _n_axes(member)
    return shape


def _members(shape: Population) -> tuple[Shape, ...]:
    """Return the shapes of the manifolds; a point where they are unknown."""
    known = (shape.shape or Point()) if isinstance(shape, Ensemble) else shape
    return known.shapes if isinstance(known, Mixture) else (known,)


def named(given: object) -> dict[Population, str | None]:
    """Read one population, a list, or a mapping from names."""
    if not isinstance(given, Mapping):
        return dict.fromkeys(_axis("shape", given, checked))
    shapes = _axis("shape", given.values(), checked)
    if len(shapes) < len(given):
        raise ValueError(f"shape gives two names to one shape, among {reprlib.repr(list(given))}")
    return {
        shape: _checks.text("the name of a shape", name)
        for shape, name in zip(shapes, given, strict=True)
    }


def identified(
    given: Mapping[Population, str | None],
) -> tuple[dict[str, Population], dict[str, Any], dict[str, str]]:
    """Return each population and its description by its label, and the notes that name them."""
    shapes: dict[str, Population] = {}
    for shape in given:
        if shapes.setdefault(label(shape), shape) is not shape:
            raise ValueError(f"shape has two different entries called {label(shape)!r}")
    called = {key: given[shape] or getattr(shape, "name", None) for key, shape in shapes.items()}
    notes = {f"name of {key}": name for key, name in called.items() if name}
    return shapes, {key: describe(shape) for key, shape in shapes.items()}, notes


def names(labels: Iterable[str], notes: Mapping[str, Any]) -> dict[str, str]:
    """Return what tables call each label. Calls that share a store may have used a name twice."""
    given = {key: str(notes.get(f"name of {key}", key)) for key in labels}
    counts = Counter(given.values())
    return {key: name if counts[name] == 1 else key for key, name in given.items()}


def theory_shape(shape: Population) -> Shape | Mixture | None:
    """Return the shape whose theory describes the instances, if any does."""
    if isinstance(shape, Ensemble):
        return shape.shape if shape.has_theory else None
    return shape


def may_have_points(shape: Population) -> bool:
    """Return whether point slack may apply."""
    return all(member._vertices() is not None for member in _members(shape))


def describe(shape: Population) -> dict[str, Any]:
    """Return the class and the arguments that make the shape, as JSON values, less functions."""
    if isinstance(shape, Ensemble):
        known = theory_shape(shape)
        return {"kind": "Ensemble", "name": shape.name, "theory": known and describe(known)}
    if isinstance(shape, CustomShape):
        return {"kind": "CustomShape", "dim": shape.dim, "digest": shape._confirmed().digest}
    arguments = {field.name: getattr(shape, field.name) for field in fields(shape)}
    if isinstance(shape, Mixture):
        arguments["shapes"] = [describe(member) for member in shape.shapes]
    else:
        # Adding 0 turns -0.0 into 0.0, so that equal shapes have equal text.
        arguments = {name: np.asarray(value + 0).tolist() for name, value in arguments.items()}
    return {"kind": type(shape).__name__, **arguments}


def rebuilt(label: str, description: Mapping[str, Any]) -> Population:
    """Invert `describe`. What was made of a function becomes an ensemble that cannot be drawn."""
    is_ensemble = description["kind"] == "Ensemble"
    known = _rebuilt(description["theory"] if is_ensemble else description)
    if known and not is_ensemble:
        return known
    return Ensemble(_not_stored, label, shape=known, has_theory=bool(known))


def _rebuilt(description: Mapping[str, Any] | None) -> Any:
    if description is None or description["kind"] == "CustomShape":
        return None
    arguments = dict(description)
    kind = _KINDS[arguments.pop("kind")]
    if kind is Mixture:
        if not all(members := [*map(_rebuilt, arguments["shapes"])]):
            return None
        mixture = Mixture(**arguments | {"shapes": members})
        # Scaling the shares to a sum of 1 again may have moved their last bit.
        if np.allclose(mixture.weights, arguments["weights"], 1e-12, 0):
            object.__setattr__(mixture, "weights", tuple(arguments["weights"]))
        return mixture
    return kind(**arguments)


def _not_stored(n_manifolds: int, n_features: int, seed: int) -> NoReturn:
    raise ValueError("a store keeps no function; pass the original to draw from it")


def label(shape: Population) -> str:
    """Return a short name that only equal shapes share. Seeds depend on it."""
    if isinstance(shape, Ensemble):
        return shape.name
    description = describe(shape)
    kind, *arguments = description.values()
    if isinstance(shape, CustomShape):
        return f"{kind}({description['digest']})"
    if all(map(np.isscalar, arguments)):
        return f"{kind}({', '.join(map(repr, arguments))})"
    return f"{kind}({hashlib.sha256(json.dumps(description).encode()).hexdigest()[:12]})"


def rows_per_manifold(shape: Population) -> float:
    """Return the mean number of random vectors in a manifold: its centre and its axes."""
    mixture = as_mixture((shape.shape or Point()) if isinstance(shape, Ensemble) else shape)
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


def check_memory(
    shape: Population, n_manifolds: int, n_features: int, lazy: bool, limit: float | None
) -> None:
    """Refuse an instance whose draw alone is past the study's limit."""
    n_rows = n_manifolds * rows_per_manifold(shape)
    n_bytes = _BYTES_TO_START_LAZY * (n_rows + n_features) if lazy else 8 * n_rows * n_features
    # An ensemble of unknown shape may well be lazy.
    if not isinstance(shape, Ensemble) or shape.shape is not None:
        what = f"an instance of {n_manifolds} manifolds with n_features={n_features}"
        _check_instance(what, n_bytes, limit)
