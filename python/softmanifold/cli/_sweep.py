"""The command ``softmanifold sweep``."""

from typing import TYPE_CHECKING, Any

import click

from softmanifold.cli import _options, _output, _study
from softmanifold.cli._program import ExitCode
from softmanifold.cli._shapes import shape_options, shapes_from

if TYPE_CHECKING:
    from softmanifold.studies import Sweep

_PRINTED = ["q", "q_stderr", "q_theory", "error", "error_stderr", "error_theory"]


@click.command(
    short_help="Simulate random manifolds over a grid, beside the theory.",
    epilog=_study.EPILOG,
)
@shape_options
@_options.numbers("--alpha", required=True, help="Load P/N.")
@_options.numbers("-c", "--c", default=["10"], help="Weight of the slack penalty; inf is allowed.")
@_options.numbers("-n", "--n-features", kind=int, default=["200"], help="Number of features, N.")
@_options.numbers("--sigma", default=["0"], help="Noise at which the error is measured.")
@click.option(
    "--slack",
    type=click.Choice(["manifold", "center", "point"]),
    multiple=True,
    default=["manifold"],
    help="What each slack variable constrains. Repeatable.",
)
@click.option(
    "--penalty",
    type=click.Choice(["l2", "l1"]),
    multiple=True,
    default=["l2"],
    help="Squared or plain slacks. Repeatable.",
)
@_options.numbers("--positive-fraction", default=["0.5"], help="Share of positive labels.")
@click.option(
    "--repeats", type=click.IntRange(min=1), default=10, help="Instances at each grid point."
)
@click.option(
    "--lazy/--dense", default=None, help="How to draw the instances.  [default: by their size]"
)
@click.option("--theory/--no-theory", default=True, help="Put the theory beside the measurements.")
@_study.study_options
def sweep(as_json: bool, **options: Any) -> None:
    """Draw and solve random instances over a grid, and compare them with the theory.

    Each LIST is an axis of the grid: values such as 0.5,1,2, or FIRST:LAST:COUNT for evenly spaced
    ones. There is a shape for each pair of --radius and --dim; without them the manifolds are
    points.
    """
    from softmanifold import studies
    from softmanifold.studies._ensembles import describe
    from softmanifold.studies._sweep import CERTIFIED

    paths = _study.destinations(options)
    result = studies.sweep(shapes_from(options), **options)
    if as_json:
        shapes = {name: describe(shape) for name, shape in result.shapes.items()}
        _study.print_json(result, {"seed": result.seed, "shapes": shapes})
    else:
        _print(result)
    _study.write(result, paths)
    if not result.table["status"].isin(CERTIFIED).all():
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)


def _print(result: "Sweep") -> None:
    from softmanifold.studies._grid import AXES, varied_axes
    from softmanifold.studies._observables import unusual

    summary, varied = result.summary, varied_axes(result.summary)
    statuses = result.table.drop_duplicates("seed")["status"].value_counts()
    fixed = unusual({name: summary[name].iloc[0] for name in AXES if name not in varied})
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    _output.print_summary(
        {name: str(value) for name, value in fixed.items()} | {"instances": counts}
    )
    formats = {name: ("{:.2g}" if "stderr" in name else "{:.4g}").format for name in _PRINTED}
    formats |= dict.fromkeys(("alpha", "c", "sigma"), "{:g}".format)
    shown = summary[[*varied, *_PRINTED]].to_string(index=False, formatters=formats, na_rep="-")
    click.echo(f"\n{shown}")
