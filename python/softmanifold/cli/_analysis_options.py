"""The options that ``analyze`` and ``compare`` share."""

import sys

import click

from softmanifold.cli import _options

EPILOG = (
    "Exit codes: 0 done, 1 bad input, 2 bad command line, 4 not converged (everything is still "
    "printed and saved), 130 interrupted."
)


def sample_count(context: object, parameter: object, value: str | None) -> bool | int:
    """Parse ``--subsample``."""
    if value in (None, "min"):
        return value is not None
    if not value.isdecimal() or int(value) < 1:
        raise click.BadParameter(f"{value!r} is neither a positive integer nor 'min'")
    return int(value)


def _subset_size(context: object, parameter: object, value: str) -> int | str | None:
    if value in ("auto", "all"):
        return None if value == "all" else value
    if not value.isdecimal() or int(value) < 2:
        raise click.BadParameter(f"{value!r} is not 'auto', 'all' or an integer of at least 2")
    return int(value)


task = _options.together(
    click.option(
        "--dichotomies",
        type=click.Choice(["random", "one-vs-rest"]),
        default="random",
        help="Labels of the joint capacity.",
    ),
    click.option(
        "--intercept/--no-intercept",
        "--fit-intercept",
        "fit_intercept",
        default=False,
        help="Give the joint capacity's classifier a bias.",
    ),
    click.option(
        "--subset",
        metavar="COUNT|auto|all",
        default="auto",
        callback=_subset_size,
        help="Manifolds that the joint capacity takes at a time; auto for as many as the features "
        "allow, up to 100.",
    ),
)
running = _options.together(
    _options.seed,
    _options.threads,
    click.option(
        "--progress/--no-progress",
        default=None,
        callback=lambda context, parameter, value: sys.stderr.isatty() if value is None else value,
        help="Show bars on standard error.  [default: on a terminal]",
    ),
    _options.store_and_cluster,
)
ordered = click.option(
    "--ordered", is_flag=True, help="The sets form a series, such as layers: join them by lines."
)
save = click.option("--save", type=_options.FILE, help="JSON file that softmanifold.load opens.")
