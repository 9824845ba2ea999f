"""What the results for pairs of manifolds share: matrices with a row and a column for each."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from softmanifold._base import _atomic, _checks
from softmanifold._base._checks import Floats
from softmanifold._base._text import printable
from softmanifold.analysis import _saving
from softmanifold.analysis._task import require_samples
from softmanifold.manifolds import Samples

if TYPE_CHECKING:
    import pandas as pd

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """Every further field that is an array has shape (P, P), and nothing on its diagonal."""

    names: NDArray[Any]
    warnings: tuple[str, ...]

    _kind: ClassVar[str]
    _axes: ClassVar = {"names": "P", "": "PP"}

    @property
    def table(self) -> pd.DataFrame:
        """The matrices as columns, with a row for each pair `first`, `second`."""
        import pandas as pd

        first, second = self._places()
        columns = {name: matrix[first, second] for name, matrix in self._matrices().items()}
        return pd.DataFrame({"first": self.names[first], "second": self.names[second], **columns})

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `table`, in which names stay text."""
        from softmanifold.analysis import _csv

        _atomic.write_text(path, _csv.text(self.table))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file, which `softmanifold.load` reads back whole."""
        _saving.write(path, self._kind, self)

    def _worst(self, matrix: Floats, sign: int = 1, link: str = "and") -> str:
        """Name the pairs in which `sign` times the matrix is largest, with their values."""
        first, second = self._places()
        names, values = short_names(self.names, 40), matrix[first, second]
        return "; ".join(
            f"{names[first[i]]} {link} {names[second[i]]} ({values[i]:.3g})"
            for i in np.argsort(-sign * values, kind="stable")[:_MOST_NAMED]
            if not np.isnan(values[i])
        )

    def _places(self) -> tuple[NDArray[Any], ...]:
        return np.nonzero(~np.eye(len(self.names), dtype=bool))

    def _matrices(self) -> dict[str, NDArray[Any]]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if np.ndim(value) == 2}


def short_names(names: Iterable[object], longest: int) -> list[str]:
    """Return names to show. Floats are rounded, unless two would then look the same."""
    names = list(names)
    rounded = [float(f"{it:.4g}") if isinstance(it, float) and it % 1 else it for it in names]
    return [printable(it, longest) for it in (rounded if len({*rounded}) == len(names) else names)]


def checked(samples: object) -> Samples:
    """Return `samples`, if they have pairs and the matrices fit in memory."""
    samples = require_samples("samples", samples)
    if (count := samples.n_manifolds) < 2:
        raise ValueError("samples must have at least two manifolds to form a pair, got one")
    _checks.fits_in_memory(f"the pairs of {count} manifolds", 160 * count**2 + 8 * samples.X.size)
    return samples
