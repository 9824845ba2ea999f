"""Errors, distributions and geometry of a solved population: its members' laws, averaged."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate
from softmanifold._base._native import core
from softmanifold._model._fields import error_rate
from softmanifold.theory import _arguments
from softmanifold.theory._coupling import Felt
from softmanifold.theory._draws import stderr
from softmanifold.theory._members import Law, Share
from softmanifold.theory._solvers import Part

# Takes a member, what it feels, and a column of arguments; returns an estimate.
_Term = Callable[[Share, Felt, Floats], Floats]
# The same where w = 0, from the field that every point of a class then has.
_Trivial = Callable[[Floats, Floats], ArrayLike]
# How much a member counts, in proportion.
_Weight = Callable[[Share], float]


def _by_manifold(share: Share) -> float:
    return share.weight


def _by_slack(share: Share) -> float:
    return share.weight * share.n_slacks


class Laws:
    """Evaluates the laws of every element of a state.

    `parts` hold the elements of an array of the given `shape` in order: one part for all of them,
    or one each.
    """

    def __init__(self, parts: Sequence[Part], shape: tuple[int, ...], scale: float) -> None:
        self._parts = parts
        self._shape = shape
        self._scale = scale
        self._last_error: tuple[Floats, int, Estimate] | None = None

    def error(self, sigma: Floats, label: int = 0) -> Estimate:
        """Return the error on the samples of one label, or with 0 on all.

        The last result is kept, as its two halves are asked for.
        """
        last = self._last_error
        if last is not None and np.array_equal(last[0], sigma) and last[1] == label:
            return last[2]
        error = self._average(
            lambda share, felt, noise: share.member.law(
                "error", felt, noise / (share.norm * self._scale)
            ),
            _misclassified,
            lambda share: share.weight * (share.label * label >= 0),
            sigma=sigma,
        )
        self._last_error = sigma, label, error
        return error

    @cached_property
    def intercept(self) -> Estimate:
        """The intercept b, from what it adds to the fields of one class."""
        values, errors = [], []
        for part in self._parts:
            share = part.shares[0]
            felt = share.felt(part.coupling.floored())
            live = share.label * felt.shift / felt.unit + 0.0
            estimate = np.where(part.coupling.ck > 0, live, share.formulation.trivial_intercept)
            values.append(estimate[:, 0])
            errors.append(stderr(estimate))
        return Estimate(*(np.concatenate(each).reshape(self._shape) for each in (values, errors)))

    @cached_property
    def manifold_error(self) -> Estimate:
        """P(s > 1)."""
        return self._average(_plain("manifold_error"), _misclassified, _by_slack, _=np.zeros(()))

    def regimes(self) -> Estimate:
        """Return the three weights along a first axis."""
        which = self._leading([0, 1, 2])
        return self._average(_plain("regime"), lambda _, regime: regime == 2, _by_slack, _=which)

    @cached_property
    def slack_moments(self) -> Estimate:
        """⟨s⟩ and ⟨s²⟩ along a first axis."""
        powers = self._leading([1, 2])
        return self._average(
            _plain("slack"), lambda field, power: (1 - field) ** power, _by_slack, _=powers
        )

    @cached_property
    def geometry(self) -> Estimate:
        """R_M and D_M along a first axis."""
        (square, dim), (square_error, dim_error) = self._average(
            _plain("geometry"), None, _by_manifold, _=self._leading([0, 1])
        )
        radius, radius_error = Estimate(square, square_error).root()
        return Estimate(np.array([radius, dim]), np.array([radius_error, dim_error]))

    def cdf(self, variable: str, x: Floats) -> Estimate:
        """Return P(variable ≤ x)."""

        def below(share: Share, felt: Felt, x: Floats) -> Floats:
            level, field = _located(variable, felt, x)
            if variable == "slack":
                return np.where(x >= 0, 1 - share.member.law("cdf", felt, level), 0.0)
            # The members leave out a jump at their argument.
            return share.member.law("cdf", felt, np.nextafter(level, np.inf), field)

        def trivial(field: Floats, x: Floats) -> ArrayLike:
            return x >= {"slack": 1 - field, "axis_field": 0 * field}.get(variable, field)

        share, spread = self._average(below, trivial, _weight_for(variable), x=x)
        return Estimate(np.clip(share, 0, 1), spread)

    def pdf(self, variable: str, x: Floats) -> Estimate:
        """Return the density of a variable."""

        def density(share: Share, felt: Felt, x: Floats) -> Floats:
            law = share.member.law("pdf", felt, *_located(variable, felt, x))
            return np.where((x > 0) | (variable != "slack"), law * felt.unit, 0.0)

        return self._average(density, lambda *_: 0.0, _weight_for(variable), x=x)

    def _leading(self, entries: list[int]) -> Floats:
        return np.reshape(entries, (-1,) + (1,) * len(self._shape)).astype(np.float64)

    def _average(
        self, term: _Term, trivial: _Trivial | None, weight: _Weight, **named: Floats
    ) -> Estimate:
        """Average `term` over the members, at the one named argument.

        Without `trivial`, `term` serves where w = 0 too.
        """
        elements = np.arange(np.prod(self._shape, dtype=int)).reshape(self._shape)
        elements, argument = _arguments.broadcast(**{"alpha and c": elements}, **named)
        shape = elements.shape
        elements, argument = elements.ravel(), argument.ravel()
        result, spread = np.zeros((2, len(elements)))
        # Every element appears equally often, so sorting deals the places out to the parts.
        places = np.argsort(elements, kind="stable")
        for part, own in zip(self._parts, np.split(places, len(self._parts) or 1), strict=False):
            rows = elements[own] if len(self._parts) == 1 else np.zeros_like(own)
            shares = [share for share in part.shares if weight(share) > 0]
            weights, coupling = [weight(share) for share in shares], part.coupling
            if trivial is not None:
                live = coupling.ck[rows, 0] > 0
                result[own[~live]] = _at_zero(trivial, shares, weights, argument[own[~live]])
                own, rows, coupling = own[live], rows[live], coupling.floored()
            if len(own):
                # A single row is kept as it is, and broadcasts.
                coupling = coupling if len(coupling.ck) == 1 else coupling[rows]
                estimate = np.zeros((len(own), 1))
                for share, mass in zip(shares, weights, strict=True):
                    own_term = term(share, share.felt(coupling), argument[own, np.newaxis])
                    estimate = estimate + mass / sum(weights) * own_term
                result[own], spread[own] = estimate[:, 0], stderr(estimate)
        return Estimate(result.reshape(shape), spread.reshape(shape))


def _at_zero(
    trivial: _Trivial, shares: list[Share], weights: list[float], argument: Floats
) -> Floats:
    """Average over the classes where w = 0. A value that they share comes out exactly."""
    intercept, total = shares[0].formulation.trivial_intercept, np.zeros(len(argument))
    for share, weight in zip(shares, weights, strict=True):
        total += weight * np.asarray(trivial(np.array(share.label * intercept), argument))
    return np.asarray(total / np.cumsum(weights)[-1])


def _misclassified(field: Floats, _: Floats) -> Floats:
    return error_rate(field, 0.0)


def _plain(name: Law) -> _Term:
    return lambda share, felt, argument: share.member.law(name, felt, argument)


def _located(variable: str, felt: Felt, x: Floats) -> tuple[Floats, core.Field]:
    """Return the value and the field, in a member's terms, at which a variable is `x`."""
    if variable == "slack":
        return felt.level(1 - x), core.Field.field
    level = x * felt.unit if variable == "axis_field" else felt.level(x)
    return level, getattr(core.Field, variable)


def _weight_for(variable: str) -> _Weight:
    return _by_slack if variable in ("slack", "field") else _by_manifold
