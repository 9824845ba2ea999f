"""Errors, distributions and geometry of a solved population: its members' laws, averaged."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate
from softmanifold._base._native import core
from softmanifold.theory import _arguments
from softmanifold.theory._draws import stderr
from softmanifold.theory._members import Coupling, Law, Share
from softmanifold.theory._solvers import Part

# Takes a member, the coupling that it feels, and a column of arguments; returns an estimate.
_Term = Callable[[Share, Coupling, Floats], Floats]


class Laws:
    """Evaluates the laws of every element of a state.

    `parts` hold the elements of an array of the given `shape` in order: one part for all of them,
    or one each.
    """

    def __init__(self, parts: Sequence[Part], shape: tuple[int, ...], scale: float) -> None:
        self._parts = parts
        self._shape = shape
        self._scale = scale
        self._last_error: tuple[Floats, Estimate] | None = None

    def error(self, sigma: Floats) -> Estimate:
        """Return the error on samples. The last result is kept, as its two halves are asked for."""
        last = self._last_error
        if last is not None and np.array_equal(last[0], sigma):
            return last[1]
        error = self._average(
            lambda share, coupling, noise: share.member.law(
                "error", coupling, noise / (share.norm * self._scale)
            ),
            "sigma",
            sigma,
            trivial=0.5,
        )
        self._last_error = sigma, error
        return error

    @cached_property
    def manifold_error(self) -> Estimate:
        """P(s > 1)."""
        return self._average(_plain("manifold_error"), "", np.zeros(()), trivial=0.5)

    def regimes(self) -> Estimate:
        """Return the three weights along a first axis."""
        which = self._leading([0, 1, 2])
        return self._average(_plain("regime"), "", which, trivial=which == 2)

    @cached_property
    def slack_moments(self) -> Estimate:
        """⟨s⟩ and ⟨s²⟩ along a first axis."""

        def moment(share: Share, coupling: Coupling, power: Floats) -> Floats:
            return np.asarray(share.member.law("dual", coupling, power) * coupling.x**-power)

        return self._average(moment, "", self._leading([1, 2]), trivial=1.0)

    @cached_property
    def geometry(self) -> Estimate:
        """R_M and D_M along a first axis."""
        (square, dim), (square_error, dim_error) = self._average(
            _plain("geometry"), "", self._leading([0, 1]), trivial=None
        )
        radius, radius_error = Estimate(square, square_error).root()
        return Estimate(np.array([radius, dim]), np.array([radius_error, dim_error]))

    def cdf(self, variable: str, x: Floats) -> Estimate:
        """Return P(variable ≤ x)."""

        def below(share: Share, coupling: Coupling, x: Floats) -> Floats:
            if variable == "slack":
                misses = share.member.law("cdf", coupling, (1 - x) * coupling.kappa)
                return np.where(x >= 0, 1 - misses, 0.0)
            # The members leave out a jump at their argument.
            edge = np.nextafter(x * coupling.kappa, np.inf)
            return share.member.law("cdf", coupling, edge, getattr(core.Field, variable))

        share, spread = self._average(below, "x", x, trivial=x >= (variable == "slack"))
        return Estimate(np.clip(share, 0, 1), spread)

    def pdf(self, variable: str, x: Floats) -> Estimate:
        """Return the density of a variable."""

        def density(share: Share, coupling: Coupling, x: Floats) -> Floats:
            name, where = ("field", 1 - x) if variable == "slack" else (variable, x)
            law = share.member.law(
                "pdf", coupling, where * coupling.kappa, getattr(core.Field, name)
            )
            return np.where((x > 0) | (variable != "slack"), law * coupling.kappa, 0.0)

        return self._average(density, "x", x, trivial=0.0)

    def _leading(self, entries: list[int]) -> Floats:
        return np.reshape(entries, (-1,) + (1,) * len(self._shape)).astype(np.float64)

    def _average(self, term: _Term, name: str, argument: Floats, trivial: object) -> Estimate:
        """Average `term` over the members. Where w = 0 the result is `trivial`, unless None."""
        elements = np.arange(np.prod(self._shape, dtype=int)).reshape(self._shape)
        elements, argument = _arguments.broadcast(**{"alpha and c": elements, name: argument})
        shape = elements.shape
        result = np.full(shape, 0.0 if trivial is None else trivial, dtype=np.float64).ravel()
        spread = np.zeros_like(result)
        elements, argument = elements.ravel(), argument.ravel()
        # Every element appears equally often, so sorting deals the places out to the parts.
        places = np.argsort(elements, kind="stable")
        for part, own in zip(self._parts, np.split(places, len(self._parts) or 1), strict=False):
            rows = elements[own] if len(self._parts) == 1 else np.zeros_like(own)
            if trivial is not None:
                live = part.coupling.ck[rows, 0] > 0
                own, rows = own[live], rows[live]
            if len(own):
                coupling, column = part.coupling.rows(rows), argument[own, np.newaxis]
                estimate = np.zeros((len(own), 1))
                for share in part.shares:
                    own_term = term(share, coupling.for_norm(share.norm), column)
                    estimate = estimate + share.weight * own_term
                result[own], spread[own] = estimate[:, 0], stderr(estimate)
        return Estimate(result.reshape(shape), spread.reshape(shape))


def _plain(name: Law) -> _Term:
    return lambda share, coupling, argument: share.member.law(name, coupling, argument)
