"""The options that describe shapes."""

import itertools
from typing import Any

import click

from softmanifold._base import _checks
from softmanifold.cli._options import numbers, together
from softmanifold.shapes import Cloud, Ellipsoid, Point, Shape, Sphere

_MAX_SHAPES = 100_000
# A study also keeps each number of a shape as a Python float and as text.
_BYTES_PER_NUMBER = 100
variant_options = together(
    click.option("--exponent", type=float, help="Make it an ellipsoid, with radii that decay so."),
    click.option("--points", type=int, help="Make it a cloud of this many points of that surface."),
)
shape_options = together(
    numbers("--radius", help="Radius R of a sphere, in units of the centre's norm."),
    numbers("--dim", kind=int, help="Its dimension D."),
    variant_options,
)


def shapes_from(options: dict[str, Any]) -> list[Shape]:
    """Take the options out of `options`, and return a shape for each radius and dimension."""
    radii, dims, exponent, points = map(options.pop, ("radius", "dim", "exponent", "points"))
    if not (radii or dims) and exponent is None and points is None:
        return [Point()]
    if not (radii and dims):
        raise click.UsageError("a shape needs both --radius and --dim")
    if (n_shapes := len(radii) * len(dims)) > _MAX_SHAPES:
        raise ValueError(
            f"--radius and --dim give {n_shapes:,} shapes; the limit is {_MAX_SHAPES:,}"
        )
    if exponent is not None or points is not None:
        n_numbers = len(radii) * sum(dims) * (points or 1)
        _checks.fits_in_memory(f"shapes of {n_numbers:,} numbers", _BYTES_PER_NUMBER * n_numbers)
    sizes = list(itertools.product(radii, dims))
    if points is not None:
        return [Cloud.power_law(points, *size, exponent or 0.0) for size in sizes]
    if exponent is not None:
        return [Ellipsoid.power_law(*size, exponent) for size in sizes]
    return [Sphere(*size) for size in sizes]
