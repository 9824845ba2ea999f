"""The options of every command that reads samples. They are the arguments of `read_samples`."""

import math
from typing import Any

import click

from softmanifold.cli._options import Decorator, together

_NAMES = (
    *("group", "ignore", "matrix", "axes", "entry", "sheet", "decimal", "encoding"),
    *("window", "event", "drop_missing", "max_expansion"),
)
_MOST_WINDOWS = 10_000


def _windows(text: str) -> list[tuple[float, float]]:
    """Turn START,STOP[,WIDTH[,STEP]] into the windows that fit between START and STOP."""
    try:
        start, stop, *rest = map(float, text.replace(":", ",").split(","))
    except ValueError:
        start, stop, rest = 0, 0, []
    width, step = (rest[0], rest[-1]) if rest else (stop - start,) * 2
    if len(rest) > 2 or not (0 < width <= stop - start + 1e-9 < math.inf and 0 < step < math.inf):
        raise click.BadParameter(
            f"{text!r} is not START,STOP in seconds, then perhaps a WIDTH that fits and a STEP"
        )
    if (n_steps := (stop - start - width + 1e-9) / step) >= _MOST_WINDOWS:
        raise click.BadParameter(f"{text!r} makes more than {_MOST_WINDOWS} windows")
    return [(start + k * step, start + k * step + width) for k in range(int(n_steps) + 1)]


def _series(context: object, option: click.Parameter, value: Any) -> Any:
    if option.multiple:
        return [window for text in value for window in _windows(text)] or None
    if value is not None and len(_windows(value)) > 1:
        raise click.BadParameter("this command takes one window, as START,STOP")
    return None if value is None else _windows(value)[0]


def reader_options(*, several: bool) -> Decorator:
    """Add the options to a command, which collects them with ``**``.

    With `several`, those that choose one data set of a file can be repeated.
    """
    repeat = " Repeat it to compare several." if several else ""
    series = " START,STOP,WIDTH[,STEP] gives a series in time, as does repeating it."
    return together(
        click.option(
            "--group",
            metavar="NAME",
            multiple=True,
            help="Column, array or .npy file that names each sample's manifold. Repeat it to "
            "combine several.  [default: group, groups or manifold]",
        ),
        click.option(
            "--ignore",
            metavar="NAME",
            multiple=True,
            help="Column that is not a feature; * stands for any text. Repeatable.",
        ),
        click.option(
            "--matrix",
            metavar="NAME",
            multiple=several,
            help=f"Array of samples; with a * in it, each match is a manifold.{repeat}"
            "  [default: X, or the only one]",
        ),
        click.option(
            "--axes",
            metavar="ORDER",
            help="What that array's axes are, such as feature,sample or manifold,sample,feature."
            "  [default: sample,feature for a single matrix]",
        ),
        click.option(
            "--entry",
            metavar="NUMBER",
            type=click.IntRange(min=1),
            multiple=several,
            help=f"Entry of a MATLAB struct array, counted from 1.{repeat}",
        ),
        click.option(
            "--sheet",
            metavar="NAME",
            multiple=several,
            help=f"Sheet of a workbook.{repeat}  [default: the only one with the wanted columns]",
        ),
        click.option(
            "--decimal",
            type=click.Choice([".", ","]),
            help="Decimal mark of a table.  [default: the one its numbers show]",
        ),
        click.option(
            "--encoding",
            metavar="NAME",
            default="utf-8-sig",
            show_default=False,
            help="Text encoding, such as cp1252 or utf-16.  [default: UTF-8]",
        ),
        click.option(
            "--window",
            metavar="START,STOP",
            multiple=several,
            callback=_series,
            help=f"When to count an NWB file's spikes, in seconds after --event.{series * several}"
            "  [default: until the trial ends]",
        ),
        click.option(
            "--event",
            metavar="NAME",
            help="Column of the NWB trials with the time to count from.  [default: start_time]",
        ),
        click.option(
            "--drop-missing",
            is_flag=True,
            help="Drop features that are missing throughout, and then incomplete samples.",
        ),
        click.option(
            "--max-expansion",
            metavar="RATIO",
            type=click.FloatRange(min=0, min_open=True),
            help="How many times its size a file may expand to, or inf.  [default: 300]",
        ),
    )


def reader_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Take those options out of `options`. What is left goes to the command's engine."""
    return {name: options.pop(name) for name in _NAMES}
