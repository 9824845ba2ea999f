"""Where a command's results go: checked paths, aligned summaries and strict JSON."""

import contextlib
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import click
import numpy as np

from softmanifold._base import _atomic

_PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def check_destinations(paths: Mapping[str, str], sources: Sequence[str] = ()) -> None:
    """Refuse a bad output path before any work is done. `paths` maps options to their values."""
    taken: dict[str, str] = {}
    for option, path in paths.items():
        if path in ("", "-"):
            raise ValueError(f"{option} must name a file, got {path!r}")
        if os.path.exists(path) and any(
            os.path.exists(source) and os.path.samefile(path, source) for source in sources
        ):
            raise ValueError(f"{option} {path!r} is the input file; choose another name")
        if (other := taken.setdefault(os.path.realpath(path), option)) != option:
            raise ValueError(f"{option} and {other} both name {path!r}; choose another file")
        with writing(path, option):
            _atomic.check_writable(path)


def check_plot(path: str) -> None:
    """Refuse a name for a figure whose suffix gives no format."""
    if Path(path).suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError(f"--plot must end in {', '.join(_PLOT_SUFFIXES)}; got {path!r}")


@contextlib.contextmanager
def writing(path: str, option: str = "--output") -> Iterator[None]:
    """Word a failure to write so that it cannot be taken for a fault of the input."""
    try:
        yield
    except OSError as error:
        cause = "its directory does not exist" if isinstance(error, FileNotFoundError) else None
        raise ValueError(
            f"cannot write {path!r}: {cause or error.strerror}; use {option} to choose another path"
        ) from None


def print_summary(lines: Mapping[str, str]) -> None:
    """Print headings and their values in two columns."""
    width = max(map(len, lines))
    click.echo("\n".join(f"{heading:<{width}}  {text}" for heading, text in lines.items()))


def print_json(result: Mapping[str, object]) -> None:
    """Print one object. JSON has no token for NaN or infinity: they become null and "inf"."""
    click.echo(json.dumps(_strict(result), allow_nan=False))


def _strict(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
