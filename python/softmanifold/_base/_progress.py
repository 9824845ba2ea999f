"""The progress bar."""

import sys
from typing import Any

from tqdm import tqdm

# A log file keeps every redrawing of the bar, where a terminal keeps the last.
_SECONDS_BETWEEN_UPDATES = {True: 0.1, False: 2.0}


def progress_bar(title: str, total: int, unit: str, shown: bool, done: int = 0) -> "tqdm[Any]":
    """Return a bar on standard error, which appears only if the work takes a while."""
    return tqdm(
        desc=title,
        total=total,
        initial=done,
        unit=f" {unit}",
        delay=0.5,
        mininterval=_SECONDS_BETWEEN_UPDATES[sys.stderr.isatty()] if shown else 0,
        miniters=1,
        disable=not shown,
    )
