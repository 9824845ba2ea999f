"""The options of every command that reads samples. They are the arguments of `read_samples`."""

from typing import Any

import click

from softmanifold.cli._options import Decorator, together


def reader_options(*, several: bool) -> Decorator:
    """Add the options to a command, which collects them with ``**``.

    With `several`, those that choose one data set of a file can be repeated.
    """
    repeat = " Repeat it to compare several." if several else ""
    return together(
        click.option(
            "--group",
            metavar="NAME",
            multiple=True,
            help="Column or array that names each sample's manifold. Repeat it to combine several."
            "  [default: group, groups or manifold]",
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
            help=f"Array of samples.{repeat}  [default: X, or the only one]",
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
            "--sheet", metavar="NAME", multiple=several, help=f"Sheet of a workbook.{repeat}"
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
    )


def reader_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Take those options out of `options`. What is left goes to the command's engine."""
    names = ("group", "ignore", "matrix", "axes", "entry", "sheet", "decimal", "encoding")
    return {name: options.pop(name) for name in names}
