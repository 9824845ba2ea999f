"""How many draws a Monte Carlo estimate gets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

from softmanifold._base import _checks, _estimate

# Aiming this far past the goal makes a third round rare.
_MARGIN = 1.2
_MOST_GROWTH = 64

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Accuracy:
    """Either a fixed number of draws, or a relative standard error to reach."""

    relative_stderr: float
    n_draws: int | None
    max_draws: int

    @classmethod
    def checked(cls, relative_stderr: object, n_draws: object, max_draws: object) -> Self:
        """Check a public function's arguments. Fewer than four draws give no standard error."""
        return cls(
            _checks.number("relative_stderr", relative_stderr),
            None if n_draws is None else _checks.integer("n_draws", n_draws, minimum=4),
            _checks.integer("max_draws", max_draws, minimum=4),
        )

    def first(self, usual: int, rounded: Callable[[int], int]) -> int:
        """Return the number of draws to start with."""
        return rounded(self.n_draws or min(usual, self.max_draws))

    def refine(
        self,
        attempt: Callable[[int, _Result | None], tuple[_Result, float]],
        usual: int,
        rounded: Callable[[int], int],
    ) -> tuple[_Result, bool]:
        """Call `_estimate.refine`, for an `attempt` that gives its relative standard error."""

        def judged(n_draws: int, previous: _Result | None) -> tuple[_Result, float]:
            result, reached = attempt(n_draws, previous)
            return result, 0.0 if self.n_draws else reached / self.relative_stderr

        def grow(n_draws: int, excess: float) -> int:
            growth = _MARGIN * min(excess, math.sqrt(_MOST_GROWTH)) ** 2
            return rounded(min(math.ceil(n_draws * growth), self.max_draws))

        return _estimate.refine(judged, self.first(usual, rounded), grow)
