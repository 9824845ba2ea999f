"""What one shape of a population predicts once the order parameters are known.

Members work in units of √q times their centre's norm, and return estimates (see `_draws`).
"""

import warnings
from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np

from softmanifold._base._checks import Floats, Integers
from softmanifold._base._native import core
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.theory._draws import pooled

Law = Literal[
    "error",  # On samples, at noise level `argument`.
    "manifold_error",
    "regime",  # The weight of regime 0, 1 or 2: interior, touching, embedded.
    "dual",  # ⟨λ⟩ or ⟨λ²⟩, for 1 or 2.
    "geometry",  # R_M² or D_M, for 0 or 1.
    "cdf",  # P(field < argument).
    "pdf",
]
LOWEST = core.Field.field
# Stands in for a drive or a ck of 0, at which the laws take their limits.
_TINY = 1e-100


@dataclass(frozen=True)
class Coupling:
    """The order parameters as the core takes them, finite in every limit: see coupling.hpp.

    Attributes
    ----------
    drive, ck : ndarray, shape (n, 1) or (n, 1 + N_REPLICATES)
        γ/√q, where γ = ck/(1 + ck); and ck.
    """

    drive: Floats
    ck: Floats

    @classmethod
    def at(cls, drive: float, ck: float) -> Self:
        """Make a single coupling with no replicates."""
        return cls(np.array([[drive]]), np.array([[ck]]))

    @property
    def gamma(self) -> Floats:
        """The ratio ck/(1 + ck)."""
        return 1 / (1 + 1 / np.maximum(self.ck, _TINY))

    @property
    def kappa(self) -> Floats:
        """The margin 1/√q, kept finite and positive."""
        return np.maximum(self.drive, _TINY) / self.gamma

    @property
    def x(self) -> Floats:
        """The ratio ck/√q: the dual weight at which the slack is 1."""
        with np.errstate(over="ignore"):
            return np.maximum(self.drive, _TINY) * (1 + self.ck)

    def for_norm(self, norm: float) -> "Coupling":
        """Return the coupling that a manifold feels if its centre has this norm."""
        if norm == 1:
            return self
        with np.errstate(over="ignore"):
            ck = self.ck * norm**2
        return Coupling(self.drive * norm / (1 / (1 + self.ck) + self.gamma * norm**2), ck)

    def rows(self, index: Integers) -> "Coupling":
        """Select rows; a single row is kept as it is, and broadcasts."""
        return self if len(self.ck) == 1 else Coupling(self.drive[index], self.ck[index])


class Member(Protocol):
    """One shape of a population."""

    def law(
        self, name: Law, coupling: Coupling, argument: Floats, field: core.Field = LOWEST
    ) -> Floats:
        """Return an estimate of n rows, for an `argument` of n rows and 1 or more columns."""


@dataclass(frozen=True)
class SphereMember:
    """A point or a sphere, by quadrature."""

    radius: float
    dim: float
    n_threads: int

    def law(
        self, name: Law, coupling: Coupling, argument: Floats, field: core.Field = LOWEST
    ) -> Floats:
        """See `Member`."""
        if name == "geometry":
            return np.where(argument == 0, self.radius**2, float(self.dim))
        if name == "manifold_error":
            name, argument = "cdf", np.zeros_like(argument)
        if field == core.Field.axis_field and self.dim == 0:
            return np.where((argument > 0) & (name == "cdf"), 1.0, 0.0)
        floored = np.maximum(coupling.drive, _TINY), np.maximum(coupling.ck, _TINY)
        columns = np.broadcast_arrays(*floored, argument)
        drive, ck, at = map(np.ravel, columns)
        law = getattr(core.Law, name)
        found = core.sphere_law(self.radius, self.dim, law, field, drive, ck, at, self.n_threads)
        if not found.converged:
            warnings.warn(
                f"the quadrature for the {name} of a sphere with radius {self.radius:g} and dim "
                f"{self.dim:g} did not reach a relative error of 1e-6",
                ConvergenceWarning,
                stacklevel=2,
            )
        return found.values.reshape(columns[0].shape)


@dataclass(frozen=True)
class EffectiveSphere:
    """A sphere whose radius and dimension are estimates: one sphere for each column."""

    columns: tuple[SphereMember, ...]

    def law(
        self, name: Law, coupling: Coupling, argument: Floats, field: core.Field = LOWEST
    ) -> Floats:
        """See `Member`."""
        shape = (len(argument), len(self.columns))
        drive, ck, argument = (
            np.broadcast_to(array, shape) for array in (coupling.drive, coupling.ck, argument)
        )
        return np.hstack(
            [
                sphere.law(name, Coupling(drive[:, [j]], ck[:, [j]]), argument[:, [j]], field)
                for j, sphere in enumerate(self.columns)
            ]
        )


@dataclass(frozen=True, eq=False)
class CenterMember:
    """Any shape under centre slack: a point in training, whose samples act as noise (eq 50).

    Attributes
    ----------
    center : SphereMember
        Of radius 0, with the shape's dimension.
    mean_square : float
        R̂² of eq 51.
    squares : ndarray, shape (1, m) or (N_REPLICATES, m)
        The squared distance of each sample from the centre; or of replicates of random samples.
    """

    center: SphereMember
    mean_square: float
    squares: Floats

    def law(
        self, name: Law, coupling: Coupling, argument: Floats, field: core.Field = LOWEST
    ) -> Floats:
        """See `Member`."""
        if name == "geometry":
            return np.where(argument == 0, self.mean_square, float(self.center.dim))
        if name != "error":
            return self.center.law(name, coupling, argument, field)
        errors = np.empty((len(argument), len(self.squares)))
        step = max(1, 2**18 // self.squares.size)
        for start in range(0, len(argument), step):
            rows = np.arange(start, min(start + step, len(argument)))
            noise = np.sqrt(argument[rows] ** 2 + self.squares.ravel())
            each = self.center.law(name, coupling.rows(rows), noise)
            errors[rows] = each.reshape(len(rows), *self.squares.shape).mean(axis=-1)
        return errors if len(self.squares) == 1 else pooled(errors)


@dataclass(frozen=True)
class Share:
    """A member's place in its population; norms are relative to their root mean square."""

    weight: float
    norm: float
    member: Member
