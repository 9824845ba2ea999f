"""Finds columns by name, and gives a column of names its type."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softmanifold._base._text import clean, fold, listing, show
from softmanifold.io._options import OptionError, Options

# In order of preference: beside a column "label", a column "y" is likely to be a coordinate.
USUAL: dict[str, list[tuple[str, ...]]] = {
    "group": [("group", "groups", "manifold")],
    "label": [("label", "labels", "class"), ("y",)],
    "matrix": [("X",)],
}
PURPOSE = {
    "group": "that says which manifold each sample belongs to",
    "label": "that holds the classes",
    "matrix": "that holds the samples",
    "ignore": "to leave out",
    "event": "that holds a time for each trial",
}
FORMATS = (
    "what can be read is text tables, .xlsx, .xls, .ods, .parquet, .npy, .npz, .safetensors, .h5, "
    ".nc, .nwb and .mat, each also with .gz, .bz2 or .xz after it"
)


def typed_names(values: Any) -> NDArray[Any]:
    """Return numbers with NaN for a missing one, or else text with an empty one."""
    import pandas as pd

    column = pd.Series(values, dtype=object)
    is_missing = column.isna().to_numpy()
    if (present := column[~is_missing].infer_objects()).dtype.kind in "biuf":
        return np.array(column.where(~is_missing), float) if is_missing.any() else np.array(present)
    texts = (os.fsdecode(name) if isinstance(name, bytes) else str(name) for name in column)
    return np.where(is_missing, "", np.array(list(map(clean, texts)), dtype=object))


@dataclass(frozen=True)
class Catalogue:
    """The names of a table's columns. In a message, `where` introduces their list."""

    names: Sequence[str]
    where: str

    def __str__(self) -> str:
        return f"{self.where} {listing(map(show, self.names))}"

    def matches(self, names: Iterable[str]) -> list[int]:
        """Return the positions of any of these names, whatever their letter case."""
        wanted = set(map(fold, names))
        return [index for index, name in enumerate(self.names) if fold(name) in wanted]

    def every(self, option: str, name: str) -> list[int]:
        """Return the positions of a name or a pattern, of which there is at least one."""
        exact = [index for index, other in enumerate(self.names) if other == clean(name)]
        pattern = re.compile(".*".join(map(re.escape, fold(name).split("*"))))
        fitting = (index for index, text in enumerate(self.names) if pattern.fullmatch(fold(text)))
        if found := exact or self.matches([name]) or list(fitting):
            return found
        hint = ", giving each name separately" if "," in name else ""
        raise self.error(f"it has no column {show(name)}", option, hint)

    def one(self, option: str, name: str | None, required: bool = True) -> list[int]:
        """Return the position of a name or, without one, of any usual name for this option."""
        usual = filter(None, map(self.matches, USUAL.get(option, [])))
        found = self.every(option, name) if name else next(usual, [])
        if required and not found:
            raise self.error(f"it has no column {USUAL[option][0][0]!r}", option)
        if len(distinct := dict.fromkeys(show(self.names[index]) for index in found)) > 1:
            raise self.error(f"it has both {' and '.join([*distinct][:6])}", option)
        if len(found) > 1:
            places = listing(str(index + 1) for index in found)
            raise ValueError(f"columns {places} share the name {listing(distinct)}; rename one")
        return found

    def naming(self, options: Options) -> tuple[list[int], list[int]]:
        """Return the positions of the groups, and of the label if it is wanted."""
        groups = [column for name in options.group for column in self.one("group", name)]
        # Labelled samples can do without groups: each is then a manifold.
        groups = groups or self.one("group", None, not options.label and options.features is None)
        return groups, self.one("label", options.label_name) if options.label else []

    def error(self, cause: str, option: str, hint: str = "") -> OptionError:
        advice = f"to name the column {PURPOSE[option]}{hint}"
        return OptionError(f"{cause} ({self})", option, advice)
