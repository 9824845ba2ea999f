"""What one shape of a population predicts once the order parameters are known.

Members work in units of √q times their centre's norm, and return estimates (see `_draws`).
"""

import math
import warnings
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold._base._native import core
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.theory._coupling import Coupling, Felt, Formulation
from softmanifold.theory._draws import pooled

Law = Literal[
    "error",  # On samples, at noise level `argument`.
    "manifold_error",
    "regime",  # The weight of regime 0, 1 or 2: interior, touching, embedded.
    "slack",  # ⟨s⟩ or ⟨s²⟩, for 1 or 2.
    "geometry",  # R_M² or D_M, for 0 or 1.
    "cdf",  # P(field < argument), for fields that leave out the intercept.
    "pdf",
]
LOWEST = core.Field.field


class Member(Protocol):
    """One shape of a population."""

    def law(self, name: Law, felt: Felt, argument: Floats, field: core.Field = LOWEST) -> Floats:
        """Return an estimate of n rows, for an `argument` of n rows and 1 or more columns."""


@dataclass(frozen=True)
class SphereMember:
    """A point or a sphere, by quadrature."""

    radius: float
    dim: float
    n_threads: int

    def law(self, name: Law, felt: Felt, argument: Floats, field: core.Field = LOWEST) -> Floats:
        """See `Member`."""
        if name == "geometry":
            return np.where(argument == 0, self.radius**2, float(self.dim))
        if name == "manifold_error":
            name, argument = "cdf", felt.level(np.zeros_like(argument))
        if field == core.Field.axis_field and self.dim == 0:
            return np.where((argument > 0) & (name == "cdf"), 1.0, 0.0)
        shape = np.broadcast_shapes(felt.ck.shape, argument.shape)
        felts, at = (
            felt.columns(shape).reshape(-1, math.prod(shape)),
            np.broadcast_to(argument, shape),
        )
        law = getattr(core.Law, name)
        found = core.sphere_law(
            self.radius, self.dim, law, field, felts, at.ravel(), self.n_threads
        )
        if not found.converged:
            warnings.warn(
                f"the quadrature for the {name} of a sphere with radius {self.radius:g} and dim "
                f"{self.dim:g} did not reach a relative error of 1e-6",
                ConvergenceWarning,
                stacklevel=2,
            )
        return found.values.reshape(shape)


@dataclass(frozen=True)
class EffectiveSphere:
    """A sphere whose radius and dimension are estimates: one sphere for each column."""

    columns: tuple[SphereMember, ...]

    def law(self, name: Law, felt: Felt, argument: Floats, field: core.Field = LOWEST) -> Floats:
        """See `Member`."""
        shape = (len(argument), len(self.columns))
        felt, argument = Felt(*felt.columns(shape)), np.broadcast_to(argument, shape)
        return np.hstack(
            [
                sphere.law(name, felt[:, [j]], argument[:, [j]], field)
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

    def law(self, name: Law, felt: Felt, argument: Floats, field: core.Field = LOWEST) -> Floats:
        """See `Member`."""
        if name == "geometry":
            return np.where(argument == 0, self.mean_square, float(self.center.dim))
        if name != "error":
            return self.center.law(name, felt, argument, field)
        errors = np.empty((len(argument), len(self.squares)))
        step = max(1, 2**18 // self.squares.size)
        for start in range(0, len(argument), step):
            rows = np.arange(start, min(start + step, len(argument)))
            noise = np.sqrt(argument[rows] ** 2 + self.squares.ravel())
            each = self.center.law(name, felt if len(felt.ck) == 1 else felt[rows], noise)
            errors[rows] = each.reshape(len(rows), *self.squares.shape).mean(axis=-1)
        return errors if len(self.squares) == 1 else pooled(errors)


@dataclass(frozen=True)
class Share:
    """One class of a member, and its place in the population.

    Norms are relative to their root mean square. The label is one of `Formulation.classes`, and
    `n_slacks` counts the slack variables of a manifold.
    """

    weight: float
    norm: float
    member: Member
    formulation: Formulation
    label: int = 0
    n_slacks: int = 1

    def felt(self, coupling: Coupling) -> Felt:
        """Return what its manifolds feel."""
        return coupling.felt(self.formulation, self.label, self.norm)
