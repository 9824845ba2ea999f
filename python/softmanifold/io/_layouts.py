"""Rearranges arrays, whose axes the user names, into one row per sample."""

import math

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Data, Integers
from softmanifold.io._names import listing, show
from softmanifold.io._options import OptionError
from softmanifold.io._variables import Variable

AXES = ("manifold", "sample", "feature")


def axis_order(matrix: Variable, axes: tuple[str, ...]) -> tuple[str, ...]:
    """Return the meaning of each axis; for a list, "manifold" and then the axes of its parts."""
    if matrix.size == 0:
        raise ValueError(f"array {matrix} is empty: it needs at least one sample and one feature")
    if matrix.kind == "list":
        return _list_order(matrix, axes)
    n_axes = len(matrix.shape)
    if n_axes < 2:
        raise OptionError(f"array {matrix} is not a matrix", "matrix", "to name another")
    if not axes and n_axes == 2:
        return AXES[1:]
    if len(axes) != n_axes:
        example = ",".join(AXES if n_axes == 3 else ["sample", *["feature"] * (n_axes - 1)])
        advice = f"to say what each is, in the array's order, such as {example!r}"
        raise OptionError(f"array {matrix} has {n_axes} axes", "axes", advice)
    return axes


def _list_order(matrix: Variable, axes: tuple[str, ...]) -> tuple[str, ...]:
    parts = matrix.parts()
    for part in parts:
        if part.readable().size == 0:
            raise ValueError(f"{show(part.name)} is empty: every manifold needs a sample")
        if part.kind != "numbers":
            raise ValueError(f"{part} is not an array of real numbers, so it is no manifold")
    inner = axes[1:] if axes[:1] == ("manifold",) else axes
    if "manifold" in inner or any(len(part.shape) != len(inner) for part in parts):
        shapes = listing((str(part.shape) for part in parts), limit=6)
        raise OptionError(
            f"{show(matrix.name)} holds one array per manifold, with shapes {shapes}",
            "axes",
            "to say what the axes of each are: 'sample,feature' or, as in mftma, 'feature,sample'",
        )
    for part in parts:
        if _length(part, inner, "feature") != _length(parts[0], inner, "feature"):
            cause = f"{parts[0]} and {part} differ in their number of features"
            raise OptionError(cause, "axes", f"if their axes are not {','.join(inner)!r}")
    return ("manifold", *inner)


def check_length(matrix: Variable, axes: tuple[str, ...], group: Variable) -> None:
    """Require one entry of `group` per sample."""
    n_samples = _length(matrix, axes, "sample")
    if group.size == n_samples:
        return
    lines = "samples" if len(axes) > 2 else ["rows", "columns"][axes.index("sample")]
    cause = f"array {group} must have an entry for each of the {n_samples} {lines} of {matrix}"
    if len(axes) > 2 or group.size not in matrix.shape:
        raise ValueError(cause)
    other = ["columns", "rows"][axes.index("sample")]
    raise OptionError(cause, "axes", f"with {','.join(axes[::-1])!r} if its {other} are samples")


def rows(matrix: Variable, axes: tuple[str, ...]) -> Data:
    """Return the samples, shape (n, N), manifold by manifold."""
    name = f"array {show(matrix.name)}"
    _checks.fits_in_memory(f"{name}, shape {matrix.shape},", matrix.n_bytes + 8 * matrix.size)
    order = sorted(range(len(axes)), key=lambda axis: AXES.index(axes[axis]))
    values = matrix.load().transpose(order).reshape(-1, _length(matrix, axes, "feature"))
    return _checks.data_array(name, values, AXES[1:])


def stacked(matrix: Variable, axes: tuple[str, ...]) -> tuple[Data, Integers, list[Integers]]:
    """Return the samples, each manifold's count, and its index along each axis of manifolds."""
    if matrix.kind == "list":
        parts = matrix.parts()
        _checks.fits_in_memory(f"array {matrix}", 16 * sum(part.size for part in parts))
        blocks = [rows(part, axes[1:]) for part in parts]
        grid = [length for length in matrix.shape if length > 1] or [1]
        positions = np.unravel_index(np.arange(len(blocks)), grid, order="F")
        return np.concatenate(blocks), np.array(list(map(len, blocks))), list(positions)
    X = rows(matrix, axes)
    grid = [length for length, axis in zip(matrix.shape, axes, strict=True) if axis == "manifold"]
    counts = np.full(math.prod(grid), _length(matrix, axes, "sample"))
    return X, counts, list(np.unravel_index(np.arange(len(counts)), grid))


def _length(array: Variable, axes: tuple[str, ...], meaning: str) -> int:
    return math.prod(n for n, axis in zip(array.shape, axes, strict=True) if axis == meaning)
