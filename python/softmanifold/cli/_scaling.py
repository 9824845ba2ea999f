"""The command ``softmanifold scaling``."""

from typing import TYPE_CHECKING, Any

import click

from softmanifold.cli import _options, _output, _study
from softmanifold.cli._program import ExitCode
from softmanifold.cli._shapes import shape_options, shapes_from

if TYPE_CHECKING:
    from softmanifold.studies import Scaling


@click.command(
    short_help="Locate a capacity by finite-size scaling.",
    epilog=_study.EPILOG,
)
@shape_options
@_options.numbers(
    "-n",
    "--n-features",
    kind=int,
    help="At least two numbers of features, N.  [default: 25,50,100,200, doubled while they give "
    "too few manifolds]",
)
@click.option(
    "--transition",
    type=click.Choice(["soft", "hard"]),
    default="soft",
    help="Where the weights vanish, or where the manifolds stop being separable.",
)
@click.option(
    "--rtol", default=0.01, help="Goal for three standard errors of the capacity, relative."
)
@click.option(
    "--repeats",
    type=click.IntRange(min=2),
    help="Instances at each size and load.  [default: enough for --rtol]",
)
@click.option("--positive-fraction", default=0.5, help="Share of the labels that are positive.")
@_study.study_options
def scaling(as_json: bool, **options: Any) -> None:
    """Measure the soft or hard capacity of a shape from simulations alone.

    With no shape options the manifolds are points, which have only the hard transition.
    """
    from softmanifold import studies
    from softmanifold.studies._ensembles import describe

    paths = _study.destinations(options)
    shape, *others = shapes_from(options)
    if others:
        raise click.UsageError(f"scaling takes one shape, but the options give {1 + len(others)}")
    if not options["n_features"]:
        del options["n_features"]
    result = studies.finite_size_scaling(shape, **options)
    if as_json:
        fields = {name: value for name, value in vars(result).items() if name[0] != "_"}
        _study.print_json(result, fields | {"shape": describe(shape)})
    else:
        _output.print_summary(_summary(result))
    _study.write(result, paths)
    if result._doubts:
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)


def _summary(result: "Scaling") -> dict[str, str]:
    def estimate(name: str, digits: int) -> str:
        stderr = getattr(result, f"{name}_stderr")
        return f"{getattr(result, name):.{digits}g}" + (f" ± {stderr:.2g}" if stderr else "")

    return {
        "shape": result.table["shape"].iloc[0],
        "transition": result.transition,
        "n_features": ", ".join(map(str, result.summary["n_features"].unique())),
        "instances": f"{len(result.table)} ({result.repeats} at each size and load)",
        "alpha_c": estimate("alpha_c", 5),
        "theory": estimate("alpha_c_theory", 5),
        **{name: estimate(name, 3) for name in ("exponent", "shift", "width")},
        "fit": f"deviance {result.deviance:.1f} on {len(result.summary)} points, "
        f"p = {result.p_value:.2g}",
    }
