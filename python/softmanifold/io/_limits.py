"""Refuses what is too large before it is allocated, and words the faults of damaged bytes."""

import contextlib
from collections.abc import Iterator

from softmanifold._base import _checks
from softmanifold.io._options import ReadError

# Measurements shrink by a factor of 2 to 100, and a run of one value by 1000 or more.
_LARGEST_RATIO = 300
_ALWAYS_ALLOWED = 256_000_000


def allowance(file_size: int) -> int:
    """Return the most bytes that the contents of a file may expand to."""
    return max(_ALWAYS_ALLOWED, _LARGEST_RATIO * file_size)


def check_expansion(what: str, n_bytes: int, file_size: int) -> None:
    """Refuse contents that would not fit in memory, or are out of proportion to their file."""
    try:
        _checks.fits_in_memory(what, n_bytes)
    except ValueError as error:
        raise ReadError(f"it is too large: {error}") from None
    if n_bytes > allowance(file_size):
        raise ReadError(
            f"it is too large: {what} would expand to {n_bytes / 1e9:.3g} GB, and the limit is "
            f"{_LARGEST_RATIO} times the file's {file_size} bytes; if it is not damaged, save it "
            "dense and without compression"
        )


@contextlib.contextmanager
def damage(cause: str) -> Iterator[None]:
    """Report whatever a format's library raises as `cause`."""
    try:
        yield
    except (MemoryError, ReadError):
        raise
    # Bad bytes surface as a dozen types, from the parsers and the decompressors.
    except Exception as error:
        detail = " ".join(str(error).split())[:100] or type(error).__name__
        raise ReadError(f"{cause} ({detail})") from None
