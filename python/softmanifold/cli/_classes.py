"""Decides which of a file's two classes is the positive one."""

from collections.abc import Iterable

from softmanifold._model._classifier import ClassName
from softmanifold.io import _cells
from softmanifold.io._names import clean, fold, listing, show


def negative_and_positive(
    labels: Iterable[ClassName], positive: str | None
) -> tuple[ClassName, ClassName]:
    """Order the classes. Unless the user names it, the one that sorts last is positive."""
    classes = sorted(set(labels))
    shown = listing(map(show, classes))
    if len(classes) != 2:
        raise ValueError(
            f"fit needs exactly two classes, but the labels have {len(classes)}: {shown}; "
            "use --label to name another column or array"
        )
    first, last = classes
    if positive is None:
        return first, last
    matches = [name for name in classes if str(name) == clean(positive)] or [
        name for name in classes if _resembles(name, positive)
    ]
    if len(matches) != 1:
        raise ValueError(f"--positive must be one of the classes {shown}; got {positive!r}")
    return (first, last) if matches[0] == last else (last, first)


def _resembles(name: ClassName, typed: str) -> bool:
    if isinstance(name, str):
        return fold(name) == fold(typed)
    return name in (_cells.number(typed, "."), _cells.number(typed, ","))
