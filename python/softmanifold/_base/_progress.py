"""The progress bar."""

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm


def progress_bar(
    title: str, total: int, unit: str, shown: bool, done: int = 0, *, leave: bool = True
) -> "tqdm[Any]":
    """Return a bar on standard error. One that will `leave` a line waits to see if work is long."""
    from tqdm import tqdm

    # A log file would keep every redrawing of the bar. A terminal or a notebook keeps the last.
    shown = shown and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return tqdm(
        desc=title,
        total=total,
        initial=done,
        unit=f" {unit}",
        delay=0.5 * leave,
        leave=leave,
        miniters=1,
        disable=not shown,
    )
