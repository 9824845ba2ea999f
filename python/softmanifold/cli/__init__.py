"""The ``softmanifold`` command. Each subcommand has a module, and imports its engine when run."""

import click as _click

from softmanifold._base._version import __version__
from softmanifold.cli import (
    _analyze,
    _bench,
    _compare,
    _fit,
    _predict,
    _program,
    _scaling,
    _sweep,
    _theory,
)

__all__ = ["main"]

_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}


@_click.group(
    "softmanifold",
    cls=_program.Program,
    commands=[
        _fit.fit,
        _predict.predict,
        _theory.theory,
        _sweep.sweep,
        _scaling.scaling,
        _analyze.analyze,
        _compare.compare,
        _bench.bench,
    ],
    context_settings=_SETTINGS,
)
@_click.version_option(__version__, message="softmanifold %(version)s")
def main() -> None:
    """Soft-margin classification of object manifolds."""
