"""Argument checks. Each error names the argument, its value and the cause."""

import contextlib
import functools
import importlib
import io
import math
import multiprocessing
import numbers
import os
import reprlib
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base._memory import memory_limit as memory_limit

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Data = NDArray[np.floating[Any]]
"""The user's float32 or float64 array, not copied."""

JOB_THREADS: ContextVar[int | None] = ContextVar("JOB_THREADS", default=None)
"""Inside a job of a study, the cores that are its share."""

_MAX_THREADS = 1024


def integer(name: str, value: object, minimum: int = 1) -> int:
    """Return a whole number that is at least `minimum`."""
    value = _scalar(name, value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    return int(value)


def number(name: str, value: object, *, allow_zero: bool = False) -> float:
    """Return a finite positive number, or zero where that is allowed."""
    value = _scalar(name, value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        # A Python integer may be too large for a float.
        with contextlib.suppress(OverflowError):
            result = float(value)
            if math.isfinite(result) and (result > 0 or (allow_zero and result == 0)):
                return result
    kind = "non-negative" if allow_zero else "positive"
    raise ValueError(f"{name} must be a finite {kind} number, got {reprlib.repr(value)}")


def fraction(name: str, value: object) -> float:
    """Return a number strictly between 0 and 1."""
    value = _scalar(name, value)
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, got {reprlib.repr(value)}")
    return float(value)


def _scalar(name: str, value: object) -> object:
    value = without_tensors(name, value)
    return value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value


def flag(name: str, value: object) -> bool:
    """Return True or False, which 1 and 0 may stand for."""
    value = _scalar(name, value)
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (True, False):
        raise ValueError(f"{name} must be True or False, got {reprlib.repr(value)}")
    return bool(value)


def text(name: str, value: object) -> str:
    """Return a name that the user gave to something."""
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise ValueError(f"{name} must be printable text, not blank, got {reprlib.repr(value)}")
    return str(value)


def choice(name: str, value: object, options: Sequence[str]) -> str:
    """Return one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}")
    return value


def name(option: str, value: object) -> str:
    """Return the name of a column or an array."""
    if not isinstance(value, str):
        raise ValueError(f"{option} must be a name, got {value!r}")
    return value


def names(option: str, value: object) -> tuple[str, ...]:
    """Return one name or several, without repeats."""
    given = [value] if isinstance(value, str) else value
    if not isinstance(given, Sequence) or not all(isinstance(each, str) for each in given):
        raise ValueError(f"{option} must be a name or a sequence of names, got {value!r}")
    return tuple(dict.fromkeys(given))


def text_encoding(name: str, value: str) -> str:
    """Return the name of an encoding of text."""
    try:
        return io.TextIOWrapper(io.BytesIO(), encoding=value).encoding
    except (LookupError, TypeError):
        examples = "such as 'utf-8' or 'cp1252'"
        raise ValueError(f"{name} must name a text encoding, {examples}, got {value!r}") from None


def thread_count(n_threads: object) -> int:
    """Return the number of threads to use; None means every core this process may use."""
    n_threads = JOB_THREADS.get() if n_threads is None else n_threads
    if n_threads is not None:
        return min(integer("n_threads", n_threads), _MAX_THREADS)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    n_cores = _n_cores(allowed, os.environ.get("LOKY_MAX_CPU_COUNT"))
    # That is how joblib and Dask tell their workers of their share. Elsewhere it is commonly set
    # to 1 to make room for processes such as ours.
    share = os.environ.get("OMP_NUM_THREADS", "") if multiprocessing.parent_process() else ""
    return min(n_cores, int(share) or n_cores) if share.isdecimal() else n_cores


@functools.cache
def _n_cores(*until_these_change: object) -> int:
    # Both know a container's quota. Importing loky after joblib would take over joblib's workers.
    return int((sys.modules.get("joblib") or importlib.import_module("loky")).cpu_count())


def fits_in_memory(what: str, n_bytes: float, advice: str = "") -> None:
    """Refuse work that cannot fit, before anything is allocated."""
    if n_bytes > memory_limit():
        raise ValueError(
            f"{what} would need {n_bytes / 1e9:.3g} GB; "
            f"the limit on this machine is {memory_limit() / 1e9:.3g} GB{advice}"
        )


def without_tensors(name: str, value: Any) -> Any:
    """Turn a PyTorch tensor, or those in a list, into arrays that share their memory."""
    # Whoever has a tensor has imported PyTorch.
    if (torch := sys.modules.get("torch")) is None:
        return value
    if isinstance(value, list | tuple):
        return [without_tensors(name, item) for item in value]
    if not isinstance(value, torch.Tensor):
        return value
    if value.device.type != "cpu" or value.layout != torch.strided:
        raise ValueError(
            f"{name} must be a dense tensor on the CPU, got layout {value.layout} on device "
            f"{value.device}; use .cpu() or .to_dense()"
        )
    # NumPy has no bfloat16 or 8-bit floats, and float32 holds them exactly.
    is_narrow = value.is_floating_point() and value.element_size() < 4
    return (value.detach().float() if is_narrow else value).numpy(force=True)


def real_array(name: str, value: ArrayLike) -> NDArray[Any]:
    """Return an array of real numbers, in the type it came in."""
    value = without_tensors(name, value)
    if _has_mask(value):
        raise ValueError(f"{name} has masked entries; fill or remove them first")
    try:
        array = np.asarray(value)
        if array.dtype == object and (array.ndim > 0 or isinstance(value, numbers.Real)):
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a dense array of real numbers, got {type(value).__name__} "
            f"with dtype {array.dtype}"
        )
    return array


def _has_mask(value: object) -> bool:
    """Look inside lists too, whose items' masks NumPy would drop."""
    if isinstance(value, list | tuple):
        return any(_has_mask(item) for item in value if not isinstance(item, float | int))
    return bool(np.ma.is_masked(value))


def data_array(name: str, value: ArrayLike, axes: Sequence[str]) -> Data:
    """Return float32 or float64 data whose last axis is contiguous, copying only if it is not."""
    array = real_array(name, value)
    if array.ndim != len(axes):
        raise ValueError(
            f"{name} must have {len(axes)} axes ({', '.join(axes)}), got shape {array.shape}"
        )
    dtype = np.dtype(np.float32 if array.dtype == np.float32 else np.float64)
    contiguous = array.shape[-1] <= 1 or array.strides[-1] == dtype.itemsize
    if array.dtype == dtype and contiguous and array.flags.aligned:
        return array
    fits_in_memory(f"a {dtype} copy of {name}, shape {array.shape},", array.size * dtype.itemsize)
    return np.array(array, dtype=dtype, order="C")


def finite(
    name: str, array: Data, axes: Sequence[str], context: Callable[[int], str] = lambda _: ""
) -> None:
    """Name the first NaN or infinity; `context` describes its index along the first axis."""
    # A sum of squares finds them without a temporary as large as the data, and sooner than np.sum.
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(np.vecdot(array, array).sum()):
            return
    places = np.argwhere(~np.isfinite(array))
    if len(places):
        place = places[0]
        where = ", ".join(f"{axis} {index}" for axis, index in zip(axes, place, strict=True))
        raise ValueError(
            f"{name} must be finite, but holds {array[tuple(place)]} at {where}{context(place[0])}"
        )


def finite_array(name: str, value: ArrayLike, axes: Sequence[str]) -> Data:
    """Return `data_array`, checked to be finite."""
    array = data_array(name, value, axes)
    finite(name, array, axes)
    return array


def frozen_copy(name: str, value: ArrayLike, axes: Sequence[str]) -> Floats:
    """Return a read-only float64 copy of a small, finite, non-empty array."""
    array = np.array(finite_array(name, value, axes), dtype=np.float64, order="C")
    if array.size == 0:
        raise ValueError(f"{name} must not be empty, got shape {array.shape}")
    array.flags.writeable = False
    return array
