"""Orders the classes of a file, and finds the one that some text names."""

from collections.abc import Iterable, Sequence

from softmanifold._base._text import clean, fold, listing, show
from softmanifold._model._classifier import ClassName
from softmanifold.io import _cells

# Up to this many classes may well have one sample each.
_FEW = 20


def ordered(
    labels: Iterable[ClassName], n_samples: int, positive: str | None
) -> tuple[ClassName, ...]:
    """Sort the classes. Of two, the last is positive unless the user names the other."""
    classes = tuple(sorted(set(labels)))
    shown = listing(map(show, classes))
    found = f"but the labels have {len(classes)}: {shown}"
    advice = "use --label to name another column or array"
    if len(classes) < 2:
        raise ValueError(f"fit needs at least two classes, {found}; {advice}")
    if len(classes) > max(_FEW, n_samples / 2):
        raise ValueError(
            f"{n_samples} samples allow {max(_FEW, n_samples // 2)} classes, {found}; {advice}"
        )
    if positive is None:
        return classes
    if len(classes) > 2:
        raise ValueError(f"--positive needs two classes, {found}")
    if len(matches := matching(classes, positive)) != 1:
        raise ValueError(f"--positive must be one of the classes {shown}; got {positive!r}")
    return classes if matches[0] == classes[1] else classes[::-1]


def matching(classes: Sequence[ClassName], typed: str) -> list[ClassName]:
    """Return the class that is spelled so or, failing that, those that could be meant."""
    text = clean(typed)
    if exact := [name for name in classes if str(name) == text]:
        return exact
    numbers = _cells.number(typed, "."), _cells.number(typed, ",")
    return [
        name
        for name in classes
        if (fold(name) == fold(typed) if isinstance(name, str) else name in numbers)
    ]
