"""How many draws a Monte Carlo estimate gets."""

import math
from dataclasses import dataclass
from typing import Self

from softmanifold._base import _checks

# Aiming this far past the goal makes a third round rare.
_MARGIN = 1.2
_MOST_GROWTH = 64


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

    def first(self, usual: int) -> int:
        """Return the number of draws to start with."""
        return self.n_draws or min(usual, self.max_draws)

    def is_met(self, reached: float) -> bool:
        """Return whether a relative standard error will do."""
        return self.n_draws is not None or reached <= self.relative_stderr

    def next(self, n_draws: int, reached: float) -> int | None:
        """Return the number of draws to go on to, or None to stop."""
        if self.is_met(reached) or n_draws >= self.max_draws:
            return None
        growth = _MARGIN * min(reached / self.relative_stderr, math.sqrt(_MOST_GROWTH)) ** 2
        return min(math.ceil(n_draws * growth), self.max_draws)
