"""Gives every subcommand one-line errors and warnings, and the same exit codes."""

import enum
import functools
import glob
import io
import itertools
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import click

_TAKE_PATTERNS = ("--group", "--ignore", "--label", "--matrix")


class ExitCode(enum.IntEnum):
    """The exit codes of docs/command.md. Click itself exits with 2 on a bad command line."""

    ERROR = 1
    NOT_SEPARABLE = 3
    NOT_CONVERGED = 4
    INTERRUPTED = 130


class Program(click.Group):
    """A group of commands that reports what the user can mend without a traceback."""

    def main(self, args: Sequence[str] | None = None, *rest: Any, **settings: Any) -> Any:
        """Run the program. No Windows shell expands *, and Click would do so in patterns too."""
        if args is None and sys.platform == "win32":
            args = []
            for option, word in itertools.pairwise(sys.argv):
                path = os.path.expandvars(os.path.expanduser(word))
                is_pattern = option in _TAKE_PATTERNS
                args += [word] if is_pattern else glob.glob(path, recursive=True) or [path]
        settings["windows_expand_args"] = False
        return super().main(args, *rest, **settings)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the group's own options."""
        try:
            return super().parse_args(ctx, args)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise _without_usage(error) from None

    def invoke(self, ctx: click.Context) -> Any:
        """Run the subcommand."""
        # A class name that the terminal cannot show must not cost the user their summary.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", UserWarning)
                # These are for a library's programmers, and some are UserWarnings as well.
                for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
                    warnings.simplefilter("ignore", category)
                warn_once = functools.cache(warn)
                warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
                return super().invoke(ctx)
        except click.UsageError as error:
            raise _without_usage(error) from None
        except BrokenPipeError:
            # Click ends quietly when the reader of a pipe, such as `head`, has had enough.
            raise
        except (ValueError, OSError, MemoryError) as error:
            click.echo(f"Error: {_one_line(_describe(error))}", err=True)
            ctx.exit(ExitCode.ERROR)
        except KeyboardInterrupt:
            click.echo("Interrupted", err=True)
            ctx.exit(ExitCode.INTERRUPTED)


def warn(message: str) -> None:
    """Print a warning on standard error."""
    click.echo(f"Warning: {_one_line(message)}", err=True)


def _without_usage(error: click.UsageError) -> click.UsageError:
    # Click prints the usage only for an error that knows its context.
    hint = f" (see '{error.ctx.command_path} --help')" if error.ctx else ""
    return click.UsageError(_one_line(error.format_message()) + hint)


def _describe(error: Exception) -> str:
    from softmanifold.io._options import OptionError

    if isinstance(error, OptionError):
        cause, option, advice = error.args
        return f"{cause}; use --{option.replace('_', '-')} {advice}"
    if isinstance(error, OSError) and error.filename is not None:
        return f"cannot open {str(error.filename)!r}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory: {str(error) or 'the data are too large for this machine'}"
    return str(error)


def _one_line(message: str) -> str:
    return " ".join(message.splitlines())
