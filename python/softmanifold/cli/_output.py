"""Where a command's results go: checked paths, aligned summaries and strict JSON."""

import json
import os
from collections.abc import Callable, Mapping, Sequence

import click

from softmanifold._base import _atomic, _json
from softmanifold._base._text import columns


def destinations(paths: Mapping[str, str | None], sources: Sequence[str] = ()) -> dict[str, str]:
    """Return the paths that were given, by option. A bad one is refused before any work is done."""
    given = {option: path for option, path in paths.items() if path is not None}
    taken: dict[str, str] = {}
    for option, path in given.items():
        if path in ("", "-"):
            raise ValueError(f"{option} must name a file, got {path!r}")
        if os.path.exists(path) and any(
            os.path.exists(source) and os.path.samefile(path, source) for source in sources
        ):
            raise ValueError(f"{option} {path!r} is the input file; choose another name")
        if (other := taken.setdefault(os.path.realpath(path), option)) != option:
            raise ValueError(f"{option} and {other} both name {path!r}; choose another file")
        _attempt(_atomic.check_writable, path, option)
    if "--plot" in given:
        from softmanifold._base import _canvas

        _canvas.image_format("--plot", given["--plot"])
    return given


def write(paths: Mapping[str, str], **writers: Callable[[str], None]) -> None:
    """Call the writer of each option that has a path."""
    for name, writer in writers.items():
        if path := paths.get(f"--{name}"):
            _attempt(writer, path, f"--{name}")


def _attempt(writer: Callable[[str], None], path: str, option: str) -> None:
    """Word a failure to write so that it cannot be taken for a fault of the input."""
    try:
        writer(path)
    except OSError as error:
        cause = "its directory does not exist" if isinstance(error, FileNotFoundError) else None
        raise ValueError(
            f"cannot write {path!r}: {cause or error.strerror}; use {option} to choose another path"
        ) from None


def print_summary(lines: Mapping[str, str]) -> None:
    """Print headings and their values in two columns."""
    width = max(map(len, lines))
    click.echo("\n".join(f"{heading:<{width}}  {text}" for heading, text in lines.items()))


def print_table(rows: Sequence[Sequence[str]], align: Callable[[str, int], str]) -> None:
    """Print rows of cells in columns."""
    click.echo(columns(rows, align))


def print_json(result: Mapping[str, object]) -> None:
    """Print one object. JSON has no token for NaN or infinity: they become null and "inf"."""
    click.echo(json.dumps(_json.strict(result), allow_nan=False))
