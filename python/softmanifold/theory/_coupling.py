"""The problem that is posed, its order parameters, and how one manifold feels them.

The formulas are in coupling.hpp.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._native import core

# Stands in for a drive or a ck of 0, at which the laws take their limits.
_TINY = 1e-100
_RAREST = 1e-6


@dataclass(frozen=True)
class Formulation:
    """What is minimised. Without an intercept the labels do not matter, and count as balanced."""

    slack: str = "manifold"
    penalty: str = "l2"
    positive_fraction: float = 0.5

    @classmethod
    def checked(
        cls, slack: object, penalty: object, fit_intercept: object, positive_fraction: object
    ) -> Self:
        """Check the four arguments that every prediction takes."""
        fraction = _checks.fraction("positive_fraction", positive_fraction)
        if not _checks.flag("fit_intercept", fit_intercept):
            fraction = 0.5
        if not _RAREST <= fraction <= 1 - _RAREST:
            raise ValueError(
                f"positive_fraction must leave each class a share of 1e-6 in the theory, got "
                f"{fraction!r}"
            )
        return cls(
            _checks.choice("slack", slack, ["manifold", "center", "point"]),
            _checks.choice("penalty", penalty, ["l2", "l1"]),
            fraction,
        )

    @property
    def is_balanced(self) -> bool:
        """Whether the two classes are alike, which leaves the intercept at 0."""
        return self.positive_fraction == 0.5

    @property
    def classes(self) -> dict[int, float]:
        """The share of each label; a single label 0 stands for both if they are alike."""
        fraction = self.positive_fraction
        return {0: 1.0} if self.is_balanced else {1: fraction, -1: 1 - fraction}

    @property
    def trivial_intercept(self) -> float:
        """The intercept at w = 0: the mean of the labels, or under the L1 penalty their median."""
        mean = 2 * self.positive_fraction - 1
        return mean if self.penalty == "l2" else float(np.sign(mean))

    @property
    def loss(self) -> core.Loss:
        """The penalty as the core names it."""
        return core.Loss.l2 if self.penalty == "l2" else core.Loss.l1

    def side(self, label: int) -> core.Side:
        """Return the class as the core names it."""
        if label == 0:
            return core.Side.either
        return core.Side.common if label * self.trivial_intercept > 0 else core.Side.rare


@dataclass(frozen=True)
class Coupling:
    """The order parameters as the core takes them, finite in every limit.

    Attributes
    ----------
    drive, ck, common : ndarray, shape (n, 1) or (n, 1 + N_REPLICATES)
        γ/√q, where γ = ck/(1 + ck); ck; and the drive that the intercept leaves the commoner
        class, which is NaN without one.
    """

    drive: Floats
    ck: Floats
    common: Floats

    @classmethod
    def at(cls, drive: float, ck: float, common: float = math.nan) -> Self:
        """Make a single coupling with no replicates."""
        return cls(*np.reshape([drive, ck, common], (3, 1, 1)).astype(np.float64))

    def __getitem__(self, index: Any) -> "Coupling":
        return Coupling(self.drive[index], self.ck[index], self.common[index])

    @property
    def kappa(self) -> Floats:
        """1/√q, kept finite and positive."""
        return np.maximum(self.drive, _TINY) / _gamma(self.ck)

    @property
    def q(self) -> Floats:
        """‖w‖²/N."""
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            return np.where(self.ck > 0, (_gamma(self.ck) / self.drive) ** 2, 0.0)

    def floored(self) -> "Coupling":
        """Return it with a positive drive and ck."""
        return Coupling(np.maximum(self.drive, _TINY), np.maximum(self.ck, _TINY), self.common)

    def felt(self, formulation: Formulation, label: int, norm: float) -> "Felt":
        """Return what a manifold feels that has this label, and a centre of this norm."""
        flat = self.drive.ravel(), self.ck.ravel(), self.common.ravel()
        fields = core.feel(*flat, formulation.loss, formulation.side(label), norm)
        return Felt(*fields.reshape(-1, *self.ck.shape))


@dataclass(frozen=True)
class Felt:
    """One manifold's hinge, in units of √q times its centre's norm. See coupling.hpp."""

    drive: Floats
    ck: Floats
    cap: Floats
    shift: Floats
    unit: Floats

    def __getitem__(self, index: Any) -> "Felt":
        return Felt(*(field[index] for field in vars(self).values()))

    def columns(self, shape: tuple[int, ...]) -> Floats:
        """Return the five fields, each broadcast to `shape`, along a first axis."""
        fields = np.empty((len(vars(self)), *shape))
        for place, field in enumerate(vars(self).values()):
            fields[place] = field
        return fields

    @property
    def kappa(self) -> Floats:
        """The margin, on fields that leave out the intercept."""
        return self.drive / _gamma(self.ck)

    def level(self, field: Floats) -> Floats:
        """Convert a field of the classifier. Rounding never moves it across the margin."""
        level, kappa = field * self.unit - self.shift, self.kappa
        return np.select(
            [field < 1, field > 1], [np.minimum(level, kappa), np.maximum(level, kappa)], kappa
        )


def _gamma(ck: Floats) -> Floats:
    return 1 / (1 + 1 / np.maximum(ck, _TINY))
