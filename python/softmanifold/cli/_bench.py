"""The command ``softmanifold bench``."""

import dataclasses
from typing import TYPE_CHECKING

import click

from softmanifold._base._native import instruction_set
from softmanifold._base._version import __version__
from softmanifold.cli import _options, _output
from softmanifold.cli._program import ExitCode

if TYPE_CHECKING:
    from softmanifold._benchmark.kernels import Row

_KERNELS = ("cutting-plane", "message-passing", "anchor-iteration", "quadrature")
_LINE = "{:<16}  {:<38}  {:>9}  {:>9}  {:>6}  {:>10}  {}"


@click.command(
    short_help="Race the compiled kernels against their NumPy twins.",
    epilog="Exit codes: 0 every pair agrees, 1 bad input, 2 bad command line, 4 some pair does "
    "not agree (everything is still printed and saved), 130 interrupted.",
)
@click.option(
    "--kernel",
    "chosen",
    type=click.Choice(_KERNELS),
    multiple=True,
    help="Race only this kernel; may be repeated.  [default: all]",
)
@_options.numbers(
    "--size",
    "sizes",
    kind=int,
    default=["100,200,400"],
    help="Sizes n of the problems: n manifolds of samples in N = n, 4n spheres in N = 5n, 20n "
    "draws of anchors, and 2n loads.",
)
@_options.plot
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not the table.")
def bench(chosen: tuple[str, ...], sizes: list[int], plot: str | None, as_json: bool) -> None:
    """Time each compiled kernel beside the same algorithm in NumPy, and compare their answers.

    Both run on one thread, on the same seeded input. The default sizes take about a minute.
    """
    from softmanifold._benchmark import kernels

    names, sizes = list(dict.fromkeys(chosen or _KERNELS)), sorted(set(sizes))
    kernels.check_sizes("--size", sizes, names)
    paths = _output.destinations({"--plot": plot})
    if not as_json:
        click.echo(f"softmanifold {__version__}, instruction set {instruction_set}, one thread\n")
        click.echo(_LINE.format("Kernel", "Work", "Core", "Twin", "Ratio", "Difference", "Agree"))
    rows = []
    for name in names:
        for size in sizes:
            rows.append(kernels.measure(name, size))
            if not as_json:
                click.echo(_line(rows[-1]))
    if as_json:
        races = [dataclasses.asdict(row) | {"agree": row.fault is None} for row in rows]
        _output.print_json(
            {"version": __version__, "instruction_set": instruction_set, "races": races}
        )
    if plot is not None:
        from softmanifold._benchmark import figure

        _output.write(paths, plot=lambda path: figure.save(rows, path))
    failed = [row for row in rows if row.fault]
    for row in failed:
        click.echo(f"Error: {row.kernel} at size {row.size}: {row.fault}", err=True)
    if failed:
        raise click.exceptions.Exit(ExitCode.NOT_CONVERGED)


def _line(row: "Row") -> str:
    times = map(_duration, (row.core_seconds, row.twin_seconds))
    ratio, verdict = ("-", "NO") if row.fault else (f"{row.ratio:.1f}", "yes")
    return _LINE.format(row.kernel, row.work, *times, ratio, f"{row.difference:.0e}", verdict)


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1e3 * seconds:.1f} ms"
