"""Turns named arrays into one row per sample, whatever kind of file they came from."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Data
from softmanifold._base._text import listing, show
from softmanifold.io._dataset import Records
from softmanifold.io._names import typed_names
from softmanifold.io._options import AXES, OptionError, Options
from softmanifold.io._variables import Contents, Variable


def read(variables: Iterable[Variable], options: Options, first: int = 0) -> Records:
    """Pick the samples, the groups and the labels. Places are counted from `first`."""
    options.allow("a set of arrays", "matrix", "axes", "entry")
    contents = Contents(variables, options.entry)
    matrix = _matrix(contents, options.matrix)
    groups = [_named(contents, "group", name, matrix) for name in options.group]
    label = _named(contents, "label", options.label_name, matrix) if options.label_name else None
    if not label and (options.label or options.features is not None):
        label = contents.usual("label", matrix)
    if options.label and not label:
        raise contents.error("it has no array 'label'", "label")
    stated = options.axes or matrix.dims
    if not options.axes and stated and not {"feature"} < set(stated) <= set(AXES):
        stated = _implied_axes(matrix, groups or [contents.usual("group", matrix) or label])
    axes = _axis_order(matrix, stated)
    for each in filter(None, [matrix, *groups, label]):
        options.check_size(f"array {each}", each.n_bytes)
    notes: list[str] = []
    if "manifold" in axes:
        X, counts, names = _stacked(matrix, axes, first)
        given = listing(show(v.name) for v in (*groups, label) if v and "*" not in v.name)
        stored = list(filter(set(matrix.parts).__contains__, contents.variables))
        if given and stored and stored != matrix.parts:
            orders = (listing((v.name for v in each), 6) for each in (matrix.parts, stored))
            both = "in the order of their names ({}), not in the order stored ({})".format(*orders)
            notes.append(f"{given} is matched to the arrays {both}; check which it follows")
        names = [_vector(v, options, manifold=len(counts)) for v in groups] or names
        vectors = [np.repeat(vector, counts) for vector in names]
        labels = np.repeat(_vector(label, options, manifold=len(counts)), counts) if label else None
        starts = np.repeat(np.cumsum(counts) - counts, counts) if max(counts) > 1 else 0
    else:
        groups = groups or _default_group(contents, matrix, label, options, notes)
        for each in groups:
            if len(axes) == 2 and _length(matrix, axes, "sample") != each.size in matrix.shape:
                cause = f"array {each} has an entry for each feature, not each sample, of {matrix}"
                raise OptionError(cause, "axes", f"with {','.join(axes[::-1])!r} to swap those")
        if not stated and matrix.shape[0] == matrix.shape[1]:
            notes.append(f"array {matrix} is square; its rows are samples unless axes are set")
        X, starts = _rows(matrix, axes), 0
        vectors = [_vector(variable, options, sample=len(X)) for variable in groups]
        # Manifolds named by several arrays have no order that the user could have followed.
        index = np.unique(vectors[0], return_inverse=True)[1] if len(groups) == 1 else None
        sizes = {"sample": len(X)} | ({} if index is None else {"manifold": index.max() + 1})
        labels = _vector(label, options, **sizes) if label else None
        labels = labels if labels is None or len(labels) == len(X) else labels[index]
    features, numbers = range(first, first + X.shape[1]), np.arange(len(X)) - starts + first
    return Records(X, vectors, labels, features, "sample", numbers, notes)


def _matrix(contents: Contents, name: str | None) -> Variable:
    everything = contents.variables
    matrix = contents.named("matrix", name) if name else contents.usual("matrix")
    if not (matrix := matrix or (everything[0].readable() if len(everything) == 1 else None)):
        found = [v for v in everything if v.parts or (v.kind == "numbers" and not v.is_vector)]
        if not found:
            raise contents.error("it has no matrix of numbers", "matrix")
        matrix = contents.only("matrix", found)
    if matrix.kind in ("text", "other"):
        raise contents.error(f"array {matrix} does not hold real numbers", "matrix")
    if matrix.size == 0:
        raise ValueError(f"array {matrix} is empty: it needs at least one sample and one feature")
    return matrix


def _named(contents: Contents, option: str, name: str, matrix: Variable) -> Variable:
    if name.lower().endswith(".npy") and not contents.ending([name]):
        from softmanifold.io._numpy import npy_variable

        return npy_variable(name, Path(name)).readable()
    return contents.named(option, name, matrix)


def _default_group(
    contents: Contents, matrix: Variable, label: Variable | None, options: Options, notes: list[str]
) -> list[Variable]:
    if usual := contents.usual("group", matrix):
        return [usual]
    # Either axis counts: a vector of neuron numbers must not pass for the groups.
    fitting = (v for v in contents.variables if v.is_vector and v.size in matrix.shape)
    found = [v for v in fitting if v.entry in (None, matrix.entry) and v not in (matrix, label)]
    if options.features is not None or (label and not found):
        faults = (v.fault for v in contents.variables if v.fault and options.label)
        notes += [f"each sample is a manifold, unless this hides the groups: {f}" for f in faults]
        return []
    if not found:
        raise contents.error(f"nothing groups the samples of {matrix}", "group")
    group = contents.only("group", found)
    notes.append(f"array {group} is the only vector that fits, so it gives the groups")
    return [group]


def _implied_axes(matrix: Variable, vectors: Iterable[Variable | None]) -> tuple[str, ...]:
    """Return what an xarray's dimensions are, if the one along which the groups lie shows it."""
    along = {dim for vector in vectors if vector for dim in vector.dims}
    others = [n for dim, n in zip(matrix.dims, matrix.shape, strict=True) if dim not in along]
    if len(others) == len(matrix.dims) - 1 and sum(n > 1 for n in others) <= 1:
        return tuple("sample" if dim in along else "feature" for dim in matrix.dims)
    return ()


def _axis_order(matrix: Variable, axes: tuple[str, ...]) -> tuple[str, ...]:
    """Return the meaning of each axis; for a list, "manifold" and then the axes of its parts."""
    if not (parts := matrix.parts):
        if (n_axes := len(matrix.shape)) < 2:
            raise OptionError(f"array {matrix} is not a matrix", "matrix", "to name another")
        if len(axes or AXES[1:]) != n_axes:
            example = ",".join(AXES if n_axes == 3 else ["sample", *["feature"] * (n_axes - 1)])
            advice = f"to say what each is, in the array's order, such as {example!r}"
            raise OptionError(f"array {matrix} has {n_axes} axes", "axes", advice)
        return axes or AXES[1:]
    inner = axes[1:] if axes[:1] == ("manifold",) else axes
    for part in parts:
        if part.readable().size == 0:
            raise ValueError(f"{show(part.name)} is empty: every manifold needs a sample")
        if part.kind != "numbers":
            raise ValueError(f"{part} is not an array of real numbers, so it is no manifold")
    for part in parts:
        if "manifold" in inner or len(part.shape) != len(inner):
            shapes = listing((str(part.shape) for part in parts), limit=6)
            cause = f"{show(matrix.name)} holds one array per manifold, with shapes {shapes}"
            examples = "'sample,feature' or, as in mftma, 'feature,sample'"
            raise OptionError(cause, "axes", f"to say what the axes of each are: {examples}")
        if _length(part, inner, "feature") != _length(parts[0], inner, "feature"):
            cause = f"{parts[0]} and {part} differ in their number of features"
            raise OptionError(cause, "axes", f"if their axes are not {','.join(inner)!r}")
    return ("manifold", *inner)


def _stacked(
    matrix: Variable, axes: tuple[str, ...], first: int
) -> tuple[Data, list[int], list[NDArray[Any]]]:
    """Return the samples, each manifold's count, and its name along each axis of manifolds."""
    if parts := matrix.parts:
        _checks.fits_in_memory(f"array {matrix}", 16 * sum(part.size for part in parts))
        blocks = [_rows(part, axes[1:]) for part in parts]
        grid = [length for length in matrix.shape if length > 1] or [1]
        names = [at + first for at in np.unravel_index(np.arange(len(parts)), grid, order="F")]
        names = [np.array([part.name for part in parts])] if "*" in matrix.name else names
        return np.concatenate(blocks), list(map(len, blocks)), names
    X, along = _rows(matrix, axes), [axis for axis, word in enumerate(axes) if word == "manifold"]
    places = np.indices([matrix.shape[axis] for axis in along]).reshape(len(along), -1)
    return X, [_length(matrix, axes, "sample")] * places.shape[1], list(places + first)


def _rows(matrix: Variable, axes: tuple[str, ...]) -> Data:
    """Return the samples, shape (n, N), manifold by manifold."""
    _checks.fits_in_memory(f"array {matrix}", matrix.n_bytes + 8 * matrix.size)
    order = sorted(range(len(axes)), key=lambda axis: AXES.index(axes[axis]))
    values = matrix.load().transpose(order).reshape(-1, _length(matrix, axes, "feature"))
    return _checks.data_array(f"array {show(matrix.name)}", values, AXES[1:])


def _length(array: Variable, axes: tuple[str, ...], meaning: str) -> int:
    return math.prod(n for n, axis in zip(array.shape, axes, strict=True) if axis == meaning)


def _vector(variable: Variable, options: Options, **sizes: int) -> NDArray[Any]:
    """Load names, of which there must be one per sample or per manifold, as `sizes` says."""
    if not variable.is_vector or variable.kind in ("list", "other"):
        raise ValueError(f"array {variable} must be a vector of real numbers or text")
    if variable.size not in sizes.values():
        wanted = " or ".join(f"{unit} ({size})" for unit, size in sizes.items())
        raise ValueError(f"array {variable} must have one entry per {wanted}")
    vector = variable.load().ravel()
    if vector.dtype.kind == "S":
        try:
            return np.char.decode(vector, options.encoding)
        except UnicodeError:
            cause = f"array {variable} is not {options.encoding} text"
            raise OptionError(cause, "encoding", "to name its encoding") from None
    if vector.dtype.kind == "M":
        return np.where(np.isnat(vector), "", vector.astype(str))
    if vector.dtype.kind in "OT":
        return typed_names(vector.astype(object))
    return vector.astype(np.float64) if vector.dtype.kind == "f" else vector
