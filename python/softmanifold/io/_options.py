"""What the user asked a reader for, the limits on size, and the errors of reading."""

import contextlib
import importlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from softmanifold._base import _checks

AXES = ("manifold", "sample", "feature")
# Measurements shrink by a factor of 2 to 100, and a run of one value by 1000 or more.
EXPANSION = 300
_ALWAYS_ALLOWED = 256_000_000
# The options that only some kinds of file have a use for.
_PARTICULAR = ("ignore", "matrix", "axes", "entry", "sheet", "decimal", "window", "event")


@dataclass(frozen=True)
class Options:
    """The checked arguments of `read_samples`, `read_windows` and `read_rows`."""

    group: tuple[str, ...] = ()
    label: str | bool = False
    ignore: tuple[str, ...] = ()
    matrix: str | None = None
    axes: tuple[str, ...] = ()
    entry: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    window: tuple[tuple[float, float], ...] = ()
    event: str | None = None
    drop_missing: bool = False
    max_expansion: float = EXPANSION
    features: tuple[str, ...] | None = None
    """None unless plain rows are wanted, for which groups and labels are optional."""
    file_size: float = math.inf

    @property
    def label_name(self) -> str | None:
        return self.label if isinstance(self.label, str) else None

    @property
    def allowance(self) -> float:
        return max(_ALWAYS_ALLOWED, self.max_expansion * self.file_size)

    def allow(self, kind: str, *names: str) -> None:
        """Reject the other options, which this kind of file would ignore without a word."""
        for name in _PARTICULAR:
            if name not in names and getattr(self, name):
                raise OptionError(f"it is {kind}", name, "only with other kinds of file")

    def check_size(self, what: str, n_bytes: int) -> None:
        """Refuse contents that would not fit in memory, or are out of proportion to their file."""
        _checks.fits_in_memory(f"it is too large: {what}", n_bytes)
        if n_bytes > self.allowance:
            cause = f"it is too large: {what} would expand to {n_bytes / 1e9:.3g} GB, over"
            limit = f"{self.max_expansion:g} times the file's {self.file_size} bytes"
            raise OptionError(f"{cause} {limit}", "max_expansion", "to raise that ratio")


class ReadError(ValueError):
    """A fault that a reader has already put into words, unlike a format library's ValueError."""

    def __str__(self) -> str:
        return ("{}; use {}= {}" if self.args[1:] else "{}").format(*self.args)


class OptionError(ReadError):
    """A cause, the option that mends it, and how. The command spells the option as a flag."""


class MissingLibraryError(ReadError, ImportError):
    """A format needs a package that is not installed."""


def need(module: str, purpose: str) -> Any:
    """Import a module of an optional package."""
    package = module.split(".")[0]
    try:
        return importlib.import_module(package) and importlib.import_module(module)
    except ImportError as error:
        message = f"{purpose} needs {package} ({error}); run: pip install {package}"
        raise MissingLibraryError(message) from None


@contextlib.contextmanager
def decoding(what: str) -> Iterator[None]:
    """Pass on whatever a format's library raises, in its own words."""
    try:
        yield
    except (MemoryError, ReadError):
        raise
    # Bad bytes surface as a dozen types, from the parsers and the decompressors.
    except Exception as error:
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise ReadError(f"reading {what} failed ({detail})") from None
