"""The arrays of a file, listed without being loaded, and how the user's names select them."""

import fnmatch
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from softmanifold._base._text import fold, listing, show
from softmanifold.io._names import PURPOSE, USUAL
from softmanifold.io._options import OptionError, ReadError, decoding

_MOST_VARIABLES = 100_000
_SUBSCRIPT = re.compile(r"[({]\d+[)}]")


@dataclass(frozen=True, eq=False)
class Variable:
    """An array in a file, under its full name, such as ``day/rates`` or ``data(3).rates``."""

    name: str
    shape: tuple[int, ...]
    kind: Literal["numbers", "text", "list", "other"]
    loader: Callable[[], Any] = list
    n_bytes: int = 0
    parts: Sequence["Variable"] = ()
    """The arrays that a list holds, in column-major order."""
    dims: tuple[str, ...] = ()
    entry: int | None = None
    """Which element of a MATLAB struct array it belongs to, counted from 1."""
    address: object = None
    """The same for all the names of one array."""
    fault: Exception | None = None
    """Why it cannot be loaded. It may stay in the file so long as nobody asks for it."""

    def __str__(self) -> str:
        kind = {"list": " of arrays", "text": " of text"}.get(self.kind, "")
        dims = f" along {', '.join(map(show, self.dims))}" if len(self.dims) > 1 else ""
        return f"{show(self.name)} {self.shape}{kind}{dims}"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        return sum(length != 1 for length in self.shape) <= 1

    def readable(self) -> Self:
        if self.fault:
            raise self.fault
        return self

    def load(self) -> NDArray[Any]:
        with decoding(f"array {show(self.name)}"):
            return np.asarray(self.readable().loader())


def stored(name: str, shape: Any, dtype: Any, loader: Callable[[], Any], **more: Any) -> Variable:
    """Describe an array of one NumPy type."""
    kind: Any = "numbers" if dtype.kind in "biuf" else "text" if dtype.kind in "SUTOM" else "other"
    n_bytes = math.prod(shape) * max(dtype.itemsize, 1)
    return Variable(name, tuple(shape), kind, loader, n_bytes, **more)


def unreadable(name: str, cause: str, shape: tuple[int, ...] = ()) -> Variable:
    return Variable(name, shape, "other", fault=ReadError(f"{show(name)} {cause}"))


def of_array(name: str, value: Any) -> Variable:
    if not bool(sparse.issparse(value)):
        array = np.asarray(value)
        return stored(name, array.shape, array.dtype, lambda: array)

    def dense() -> Any:
        # Indices out of range would crash the conversion.
        if hasattr(value, "check_format"):
            value.check_format(full_check=True)
        return value.toarray()

    return stored(name, value.shape, value.dtype, dense)


def of_xarray(prefix: str, dataset: Any) -> Iterator[Variable]:
    for name, each in dataset.variables.items():
        dims = tuple(map(str, each.dims))
        yield stored(f"{prefix}{name}", each.shape, each.dtype, each.to_numpy, dims=dims)


def of_parts(name: str, shape: tuple[int, ...], parts: Sequence[Variable]) -> Variable:
    """Describe a list of arrays; if each is one name or number, as an array of those."""
    n_bytes, fault = sum(v.n_bytes for v in parts), next((v.fault for v in parts if v.fault), None)
    if not parts or any(part.size > 1 for part in parts):
        return Variable(name, shape, "list", n_bytes=n_bytes, parts=parts)
    is_text = any(part.kind == "text" for part in parts)

    def load() -> Any:
        values = [part.load().item() if part.size else "" if is_text else np.nan for part in parts]
        return np.array(values).reshape(shape, order="F")

    return Variable(name, shape, "text" if is_text else "numbers", load, n_bytes, fault=fault)


class Contents:
    """Finds arrays by their full name, or by its last parts."""

    def __init__(self, variables: Iterable[Variable], entry: int | None) -> None:
        everything = list(islice(variables, _MOST_VARIABLES + 1))
        if len(everything) > _MOST_VARIABLES:
            raise ReadError(f"it is too large: the limit is {_MOST_VARIABLES} arrays")
        if not everything:
            raise ReadError("it holds no arrays")
        self.n_entries = max(variable.entry or 0 for variable in everything)
        if entry and entry > self.n_entries:
            cause = f"it has {self.n_entries or 'no'} entries of a struct array"
            raise OptionError(cause, "entry", "only to choose one of those, counted from 1")
        self.variables = [v for v in everything if not entry or v.entry in (None, entry)]
        shown = [v for v in everything if v.entry in (None, entry or 1)]
        self.description = f"it holds {listing(map(str, shown))}"
        if self.n_entries > 1 and not entry:
            self.description += f", in the first of {self.n_entries} entries"
        self.description += next((f"; {v.fault}" for v in shown if v.fault), "")

    def named(self, option: str, name: str, near: Variable | None = None) -> Variable:
        """Return the array of this name, or those that fit a pattern: by name, 2 before 10."""
        full = name.lstrip("/")
        if "*" in name:
            found = [v for v in self.variables if fnmatch.fnmatchcase(v.name, full)]
            padded = partial(re.sub, r"\d+", lambda digits: digits[0].zfill(20))
            if found:
                return of_parts(name, (len(found),), sorted(found, key=lambda v: padded(v.name)))
        elif found := [v for v in self.variables if v.name == full] or self.ending([name]):
            return self.only(option, found, near)
        raise self.error(f"it has no array {show(name)}", option)

    def usual(self, option: str, near: Variable | None = None) -> Variable | None:
        """Return the array that has a usual name for this option, if there is one."""
        found = next(filter(None, map(self.ending, USUAL[option])), None)
        return self.only(option, found, near) if found else None

    def only(self, option: str, found: list[Variable], near: Variable | None = None) -> Variable:
        """Return the one candidate, or the one stored closest to `near`, or ask the user."""
        if near:
            places = [near.name[: mark.end()] for mark in re.finditer(r"[./]", near.name)]
            inside = ([v for v in found if v.name.startswith(place)] for place in places[::-1])
            found = next(filter(None, inside), found)
        if len({v.address or v for v in found}) == 1:
            return found[0].readable()
        distinct = dict.fromkeys(show(_SUBSCRIPT.sub("", v.name)) for v in found)
        if len(distinct) == 1 and len({v.entry for v in found}) == len(found):
            cause = f"several entries match: {listing(map(str, found))}"
            raise OptionError(cause, "entry", f"to choose one, from 1 to {self.n_entries}")
        raise self.error(f"it could be any of {listing(distinct)}", option)

    def error(self, cause: str, option: str) -> OptionError:
        advice = f"to name the array {PURPOSE[option]}"
        return OptionError(f"{cause} ({self.description})", option, advice)

    def ending(self, names: Sequence[str]) -> list[Variable]:
        """Return the arrays whose names end so; in another letter case only if none does."""
        for form in (str, fold):
            ends = tuple(f"{mark}{form(name)}" for name in names for mark in "./")
            full = ((v, form(f"/{_SUBSCRIPT.sub('', v.name)}")) for v in self.variables)
            if found := [variable for variable, name in full if name.endswith(ends)]:
                break
        return found
