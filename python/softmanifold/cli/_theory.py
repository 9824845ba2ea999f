"""The command ``softmanifold theory``."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import click
import numpy as np

from softmanifold import theory as engine
from softmanifold.cli import _options, _output
from softmanifold.cli._program import ExitCode
from softmanifold.cli._shapes import shapes_from, variant_options
from softmanifold.shapes import Ellipsoid, Point, Shape
from softmanifold.theory import _arguments

# The first draws of a wider ellipsoid alone take 4 GB.
_MAX_SIZE = 1_000_000
_ESTIMATES = ("q", "k", "ck", "intercept", "manifold_error", "mean_slack", "radius", "dimension")
_COLUMNS = ("alpha", "c", "sigma", "q", "k", "ck", "error", "manifold_error")
_BY_CLASS = {"positive_error": 1, "negative_error": -1}


@click.command(
    short_help="Predict capacities, weights and errors from the mean-field theory.",
    epilog="Exit codes: 0 done, 1 a value out of range, 2 bad command line, 4 not converged (the "
    "result is still printed).",
)
@click.option("--radius", type=float, help="Radius R of a sphere, in units of the centre's norm.")
@click.option("--dim", type=float, help="Its dimension D, which may be fractional.")
@variant_options
@_options.numbers("--radii", help="An ellipsoid's semi-axes, in place of the four above.")
@_options.numbers("--alpha", help="Load P/N. Without it, only capacities are printed.")
@_options.numbers("-c", "--c", help="Weight of the slack penalty, or inf.  [default: 10]")
@click.option("--optimal-c", is_flag=True, help="Use the c that gives the fewest errors.")
@_options.numbers("--sigma", help="Noise on the test samples.  [default: 0]")
@click.option(
    "--slack",
    type=click.Choice(["manifold", "center", "point"]),
    default="manifold",
    help="Whether a slack constrains a manifold's worst point, its centre, or each point.",
)
@click.option(
    "--penalty", type=click.Choice(["l2", "l1"]), default="l2", help="Squared or plain slacks."
)
@click.option(
    "--intercept/--no-intercept",
    "--fit-intercept",
    "fit_intercept",
    default=False,
    help="Fit an unpenalised bias, and print it and the error of each class.",
)
@click.option(
    "--positive-fraction", default=0.5, help="Share of positive labels; matters with --intercept."
)
@click.option(
    "--margin", default=0.0, help="Margin 1/sqrt(q) of the hard capacity; may be negative."
)
@click.option(
    "--method",
    type=click.Choice(["exact", "effective-sphere", "fixed-sphere"]),
    default="exact",
    help="For ellipsoids and clouds: their own equations, or the paper's spheres.",
)
@_options.seed
@click.option("--rtol", default=5e-3, help="Relative accuracy of sampled results.")
@click.option("--max-draws", default=2**20, help="Limit on the draws.")
@_options.threads
@_options.as_json
def theory(
    alpha: list[float],
    c: list[float],
    optimal_c: bool,
    sigma: list[float],
    margin: float,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict how randomly oriented, randomly labelled manifolds are classified.

    With no shape options the manifolds are points. A LIST is values such as 0.5,1,2, or
    FIRST:LAST:COUNT for evenly spaced ones; there is a row for each combination of alpha, c and
    sigma. The limit is a million rows, and a million axes or points in an ellipsoid or a cloud.
    Centre slack has the capacities of points.

    The JSON object has the fields of sm.theory.State, with sigma and error (and with --intercept,
    positive_error and negative_error), and those of sm.theory.Capacity under "capacity". Several
    rows give lists. Infinity is "inf".
    """
    if optimal_c and c:
        raise click.UsageError("give either -c or --optimal-c")
    if not alpha and (c or sigma or optimal_c):
        raise click.UsageError("-c, --optimal-c and --sigma need --alpha")
    axes = [alpha, c or [10.0], sigma or [0.0]]
    _arguments.check_grid("--alpha, -c and --sigma", math.prod(map(len, axes)))
    _arguments.margin(margin)
    shape = _shape(options)
    result: dict[str, Any] = {"shape": _describe(shape)}
    for name in ("slack", "penalty", "fit_intercept", "positive_fraction", "method", "seed"):
        result[name] = options[name]
    if alpha:
        result |= _predictions(shape, axes, optimal_c, options)
    # Centre slack trains on points.
    trained = Point() if options["slack"] == "center" else shape
    result |= {
        "margin": margin,
        "capacity": dataclasses.asdict(engine.capacity(trained, margin, **options)),
    }
    if as_json:
        _output.print_json(result)
    else:
        _print(result)
    if not (result["capacity"]["converged"] and np.all(result.get("converged", True))):
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)


def _shape(options: dict[str, Any]) -> Shape:
    """Take the shape's options out of `options`."""
    radii = options.pop("radii")
    given = {name: options.pop(name) for name in ("radius", "dim", "exponent", "points")}
    if radii:
        if any(value is not None for value in given.values()):
            raise click.UsageError("--radii takes no --radius, --dim, --exponent or --points")
        return Ellipsoid(radii)
    radius, dim = given["radius"], given["dim"]
    if given["exponent"] is not None or given["points"] is not None:
        for name in ("dim", "points"):
            if (given[name] or 0) > _MAX_SIZE:
                raise ValueError(
                    f"--{name} is {given[name]:.0f}; for an ellipsoid or a cloud the limit is "
                    f"{_MAX_SIZE}"
                )
    given["radius"] = [] if radius is None else [radius]
    given["dim"] = [] if dim is None else [int(dim) if dim.is_integer() else dim]
    return shapes_from(given)[0]


def _describe(shape: Shape) -> str:
    if isinstance(shape, Ellipsoid):
        return f"Ellipsoid({shape.dim} radii from {shape.radii.max():g} to {shape.radii.min():g})"
    return repr(shape)


def _predictions(
    shape: Shape, axes: list[list[float]], optimal_c: bool, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Return numbers for a single combination, and otherwise lists with an entry for each."""
    # Checked here, so that a message gives the place in the user's list, not in the grid.
    _arguments.load(np.squeeze(axes[0]), options["penalty"])
    _arguments.penalty(np.squeeze(axes[1]))
    _arguments.non_negative("sigma", np.squeeze(axes[2]))
    alpha, c, sigma = np.meshgrid(*axes, indexing="ij", sparse=True)
    if optimal_c:
        c = engine.optimal_c(shape, alpha, sigma, **options)
    state = engine.predict(shape, alpha, c, **options)
    columns = {"alpha": alpha, "c": c, "sigma": sigma}
    for name, label in ({"error": None} | (_BY_CLASS if options["fit_intercept"] else {})).items():
        columns[name] = state.error(sigma, label=label)
        columns[f"{name}_stderr"] = state.error_stderr(sigma, label=label)
    names = [name + end for name in _ESTIMATES for end in ("", "_stderr")]
    columns |= {name: getattr(state, name) for name in [*names, "converged", "n_draws"]}
    flat = (each.ravel() for each in np.broadcast_arrays(*columns.values()))
    return {
        name: each[0] if len(each) == 1 else each for name, each in zip(columns, flat, strict=True)
    }


def _print(result: Mapping[str, Any]) -> None:
    capacity = result["capacity"]
    lines = {"Shape": f"{result['shape']}, {result['slack']} slack"}
    lines["Shape"] += ", l1 penalty" if result["penalty"] == "l1" else ""
    if result["fit_intercept"]:
        lines["Labels"] = f"{result['positive_fraction']:g} positive, with an intercept"
    at_margin = f" at margin {result['margin']:g}" if result["margin"] else ""
    lines["Soft capacity"] = _cells(capacity, "soft")[0]
    lines["Hard capacity"] = _cells(capacity, "hard")[0] + at_margin
    if capacity["n_draws"]:
        lines["Radius R_M"] = _cells(capacity, "radius")[0]
        lines["Dimension D_M"] = _cells(capacity, "dimension")[0]
        lines["Method"] = f"{result['method']}, seed {result['seed']}"
    _output.print_summary(lines)
    if "q" in result:
        names = [*_COLUMNS, *(["intercept", *_BY_CLASS] if result["fit_intercept"] else [])]
        columns = [[name, *_cells(result, name)] for name in names]
        click.echo()
        _output.print_table(list(zip(*columns, strict=True)), str.rjust)


def _cells(result: Mapping[str, Any], name: str) -> list[str]:
    """Format a quantity, with its standard error where it has one."""
    pairs = np.broadcast(result[name], result.get(f"{name}_stderr", 0.0))
    return [f"{value:.4g} +- {error:.1g}" if error else f"{value:.6g}" for value, error in pairs]
