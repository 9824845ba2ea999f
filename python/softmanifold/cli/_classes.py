"""Orders the classes of a file."""

from collections.abc import Iterable

from softmanifold._base._text import clean
from softmanifold._model._classifier import ClassName
from softmanifold.io import _cells
from softmanifold.io._names import fold, listing, show


def ordered(labels: Iterable[ClassName], positive: str | None) -> tuple[ClassName, ...]:
    """Sort the classes. Of two, the last is positive unless the user names the other."""
    classes = tuple(sorted(set(labels)))
    shown = listing(map(show, classes))
    if len(classes) < 2:
        raise ValueError(
            f"fit needs at least two classes, but the labels have 1: {shown}; "
            "use --label to name another column or array"
        )
    if positive is None:
        return classes
    if len(classes) > 2:
        raise ValueError(
            f"--positive needs two classes, but the labels have {len(classes)}: {shown}"
        )
    matches = [name for name in classes if str(name) == clean(positive)] or [
        name for name in classes if _resembles(name, positive)
    ]
    if len(matches) != 1:
        raise ValueError(f"--positive must be one of the classes {shown}; got {positive!r}")
    return classes if matches[0] == classes[1] else classes[::-1]


def _resembles(name: ClassName, typed: str) -> bool:
    if isinstance(name, str):
        return fold(name) == fold(typed)
    return name in (_cells.number(typed, "."), _cells.number(typed, ","))
