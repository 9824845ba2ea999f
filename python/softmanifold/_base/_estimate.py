"""A Monte Carlo estimate, and the loop that adds draws until it is good enough."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from softmanifold._base._checks import Floats

_Result = TypeVar("_Result")


class Estimate(NamedTuple):
    """Values and their standard errors."""

    value: Floats
    stderr: Floats

    @classmethod
    def of(cls, terms: Floats) -> "Estimate":
        """Average independent terms along the last axis. Fewer than two have an infinite error."""
        count = terms.shape[-1]
        if count < 2:
            return cls(terms.sum(axis=-1), np.full(terms.shape[:-1], np.inf))
        return cls(terms.mean(axis=-1), terms.std(axis=-1, ddof=1) / np.sqrt(count))

    def mean(self) -> "Estimate":
        """Average independent estimates."""
        return Estimate(self.value.mean(), np.sqrt(np.mean(self.stderr**2) / len(self.stderr)))

    def reciprocal(self) -> "Estimate":
        """Return 1/value, which is exactly infinite at 0."""
        positive = self.value > 0
        inverse = 1 / np.where(positive, self.value, 1.0)
        return Estimate(
            np.where(positive, inverse, np.inf), np.where(positive, self.stderr * inverse**2, 0.0)
        )

    def root(self) -> "Estimate":
        """Return the square root, which is exact at 0."""
        root, zero = np.sqrt(self.value), self.value == 0
        return Estimate(root, np.where(zero, 0.0, self.stderr) / np.where(zero, 1.0, 2 * root))

    def relative_stderr(self) -> float:
        """Return the largest relative standard error; 0 for an exact result."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.max(np.where(self.stderr == 0, 0.0, self.stderr / self.value)))


def refine(
    attempt: Callable[[int, _Result | None], tuple[_Result, float]],
    count: int,
    grow: Callable[[int, float], int],
) -> tuple[_Result, bool]:
    """Repeat a computation on ever more draws. Returns its result, and whether that is accurate.

    `attempt` takes a count of draws and its previous result. It returns a result and its excess:
    the standard error over the one wanted. From the count and the excess `grow` gives the next
    count, which is no larger once the draws have run out.
    """
    result, excess = attempt(count, None)
    while not excess <= 1 and (larger := grow(count, excess)) > count:
        count = larger
        result, excess = attempt(count, result)
    return result, excess <= 1
