"""The options, and kinds of options, that several commands share."""

import itertools
from collections.abc import Callable
from typing import Any

import click
import numpy as np

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_MAX_COUNT = 100_000
FILE = click.Path(readable=False)
threads = click.option(
    "--threads", "n_threads", type=click.IntRange(min=1), help="Threads.  [default: every core]"
)
seed = click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the draws.")
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, not the summary."
)
plot = click.option("--plot", type=FILE, help="File for the figure: .png, .pdf or .svg.")


def together(*options: Decorator) -> Decorator:
    """Return one decorator that adds the options in order. A command collects them with ``**``."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


store_and_cluster = together(
    click.option(
        "--store",
        type=FILE,
        help="SQLite file that keeps each finished instance. The same command resumes from it.",
    ),
    click.option(
        "--cluster", metavar="ADDRESS", help="Run on this Dask scheduler, such as tcp://HOST:8786."
    ),
)


def checked_by(check: Callable[[float], object]) -> Callable[..., float | None]:
    """Apply one of an engine's own checks while parsing, before a large file is read."""

    def callback(context: object, parameter: object, value: float | None) -> float | None:
        try:
            if value is not None:
                check(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
        return value

    return callback


def numbers(*names: str, kind: type = float, **settings: Any) -> Decorator:
    """Return an option that takes lists of numbers, and joins them if it is given several times."""
    return click.option(
        *names,
        type=_Numbers(kind),
        multiple=True,
        callback=lambda context, parameter, lists: list(itertools.chain.from_iterable(lists)),
        **settings,
    )


class _Numbers(click.ParamType):  # type: ignore[type-arg]
    """Values such as ``0.5,1,2``, each of which may be a range ``FIRST:LAST:COUNT``."""

    name = "list"

    def __init__(self, kind: type) -> None:
        self._kind = kind

    def convert(self, value: Any, param: Any, ctx: Any) -> list[Any]:
        """Return the values."""
        try:
            numbers = [number for part in str(value).split(",") for number in _expanded(part)]
        except ValueError:
            self.fail(
                f"{value!r} is not a list such as 1,2,4 or a range such as 1:2:11", param, ctx
            )
        if self._kind is int and not all(number.is_integer() for number in numbers):
            self.fail(f"{value!r} must give whole numbers", param, ctx)
        return [self._kind(number) for number in numbers]


def _expanded(text: str) -> list[float]:
    if ":" not in text:
        return [float(text)]
    first, last, count = text.split(":")
    if not 2 <= int(count) <= _MAX_COUNT or not np.isfinite([float(first), float(last)]).all():
        raise ValueError(text)
    # Rounded, so that 0.3 in a range is the same instance as 0.3 typed by hand.
    return [
        float(f"{number:.12g}") for number in np.linspace(float(first), float(last), int(count))
    ]
