"""Chooses and imports the build of the compiled core that suits this processor."""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING

from softmanifold._cpu import instruction_sets

__all__ = ["available_instruction_sets", "core", "instruction_set"]

_VARIABLE = "SOFTMANIFOLD_INSTRUCTION_SET"


def available_instruction_sets() -> list[str]:
    """List the builds of the core that are installed and that this processor runs, fastest last."""
    return [
        name
        for name in instruction_sets()
        if importlib.util.find_spec(f"softmanifold._core_{name}")
    ]


def _choose() -> str:
    available = available_instruction_sets()
    name = os.environ.get(_VARIABLE) or available[-1]
    if name not in available:
        raise ImportError(
            f"{_VARIABLE}={name!r} cannot run here; this processor and installation offer "
            f"{', '.join(available)}"
        )
    return name


instruction_set = _choose()
if TYPE_CHECKING:
    from softmanifold import _core_generic as core
else:
    core = importlib.import_module(f"softmanifold._core_{instruction_set}")
