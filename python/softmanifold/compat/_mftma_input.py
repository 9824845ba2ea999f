"""Checks of mftma's arguments, which mftma itself takes on trust."""

import math
import numbers
import warnings
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.analysis._population import Block
from softmanifold.analysis._results import AnalysisWarning

_LAYOUT = "one array of shape (features, samples) for each manifold"
_ADVICE = "If the rows are samples, pass [x.T for x in XtotT]."
# The layout is judged on this many arrays, and on at most this many of their rows and columns.
_N_JUDGED, _MOST_JUDGED = 8, 128


def blocks_from(XtotT: Iterable[ArrayLike], fewest: int, stacklevel: int = 3) -> list[Block]:
    """Return each manifold's samples as rows, in place, less any that are all NaN.

    Other NaNs are left to `require_finite`, as looking for them takes a pass over the data.
    """
    if not isinstance(XtotT, Iterable):
        raise ValueError(f"XtotT must hold {_LAYOUT}, got {type(XtotT).__name__}")
    blocks: list[Block] = []
    n_dropped = 0
    for mu, given in enumerate(XtotT):
        array = _checks.real_array(f"XtotT[{mu}]", given)
        if array.ndim != 2 or (blocks and len(array) != blocks[0][0].shape[1]):
            first = f" and XtotT[0] has {blocks[0][0].shape[1]} features" if blocks else ""
            if array.ndim == 2 and all(len(other) == array.shape[1] for other, _ in blocks):
                first += f". Their columns agree in number. {_ADVICE}"
            raise ValueError(
                f"XtotT must hold {_LAYOUT}, but XtotT[{mu}] has shape {array.shape}{first}"
            )
        if array.dtype not in (np.float32, np.float64) or not array.flags.aligned:
            array = array.astype(np.float64)
        padding = np.isnan(array[:1]).all(axis=0)
        padding[padding] = np.isnan(array[:, padding]).all(axis=0)
        if padding.all():
            raise ValueError(f"XtotT[{mu}], of shape {array.shape}, is empty or all NaN")
        n_dropped += int(padding.sum())
        blocks.append((array.T, np.flatnonzero(~padding)))
    if len(blocks) < fewest:
        raise ValueError(
            f"XtotT must hold at least {fewest} manifolds, got {len(blocks)}; "
            "softmanifold.analyze measures a single one from an origin of your choice"
        )
    if n_dropped:
        text = f"Dropped {n_dropped} samples of XtotT that are all NaN."
        warnings.warn(text, AnalysisWarning, stacklevel=stacklevel)
    if reason := _looks_transposed(blocks):
        text = f"XtotT looks transposed: {reason}. It must hold {_LAYOUT}. {_ADVICE}"
        warnings.warn(text, AnalysisWarning, stacklevel=stacklevel)
    return blocks


def _looks_transposed(blocks: list[Block]) -> str:
    """Return the evidence, if any. Features differ in their means, and samples far less."""
    sizes = {(array.shape[1], len(rows)) for array, rows in blocks}
    n_rows, n_columns = min(sizes)
    if len(sizes) > 1 or min(n_rows, n_columns) < 3:
        return ""
    steps = [-(-size // _MOST_JUDGED) for size in (n_rows, n_columns)]
    some = np.array([x[:, :: steps[0]][rows[:: steps[1]]].T for x, rows in blocks[:_N_JUDGED]])
    with np.errstate(all="ignore"):
        by_row, by_column = some.mean(axis=2, keepdims=True), some.mean(axis=1, keepdims=True)
        noise = np.var(some - by_row - by_column, axis=(1, 2)).mean()
        of_rows, of_columns = by_row.var(axis=1).mean(), by_column.var(axis=2).mean()
        if of_columns > 4 * max(of_rows, noise / some.shape[1]):
            return "the means of its columns differ far more than those of its rows"
        if n_columns >= max(100, 4 * n_rows) and of_rows < 2 * noise / some.shape[2]:
            return f"its arrays have {n_columns} columns, and only {n_rows} rows with equal means"
    return ""


def require_finite(blocks: list[Block]) -> None:
    """Name the first NaN or infinity."""
    for mu, (array, rows) in enumerate(blocks):
        for row, feature in np.argwhere(~np.isfinite(array[rows]))[:1]:
            raise ValueError(
                f"XtotT must be finite, but holds {array[rows[row], feature]} at manifold {mu}, "
                f"sample {rows[row]}, feature {feature}"
            )


def margin(kappa: object) -> float:
    """Return a finite number, which may be negative."""
    value = kappa.item() if isinstance(kappa, np.ndarray) and kappa.size == 1 else kappa
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ValueError(f"kappa must be a finite number, got {kappa!r}")
    return float(value)


def draws(name: str, value: ArrayLike, dim: int, n_t: int) -> Floats:
    """Return the caller's Gaussian vectors, with the sign that the core's v·S ≥ κ gives them."""
    array = _checks.frozen_copy(name, value, ["coordinate", "vector"])
    if array.shape != (dim + 1, n_t):
        raise ValueError(
            f"{name} must have shape ({dim + 1}, {n_t}): {dim} coordinates and then the centre's, "
            f"for n_t vectors; got {array.shape}"
        )
    return -array
