"""The paper's approximation: each shape becomes a sphere of radius R_M and dimension D_M.

The anchors behind R_M and D_M (eqs 56-57) depend on the order parameters, and those come from the
theory of spheres, so the two are iterated until they agree: the loops that Cohen & Sompolinsky
(2022) call Algorithms 7 and 8.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from softmanifold._base._checks import Floats
from softmanifold.theory._coupling import Coupling
from softmanifold.theory._draws import N_REPLICATES, stderr
from softmanifold.theory._members import EffectiveSphere, Share, SphereMember
from softmanifold.theory._population import FIRST_PAIRS, Population
from softmanifold.theory._sampled import SampledMember
from softmanifold.theory._solvers import Limit, Part, Solver, by_quadrature, quadrature_limit

_MAX_TURNS = 40
# An anchor jumps when its draw changes regime, so the loop settles only to a share of the noise.
_SETTLED = 0.2
_COLUMNS = range(1 + N_REPLICATES)

_Shares = tuple[Share, ...]


class EffectiveSolver(Solver):
    """Measures R_M and D_M anew at each α and c."""

    def __init__(self, population: Population, margin: float = 0.0) -> None:
        super().__init__(population, margin)
        formulation = population.formulation
        if formulation.slack == "point" or not formulation.is_balanced:
            what = "slack='point'" if formulation.is_balanced else "an intercept on unequal classes"
            raise ValueError(
                f"method='effective-sphere' and 'fixed-sphere' have no theory for {what}; "
                "use method='exact'"
            )
        self._limits: dict[int, Limit] = {}

    def limit_on(self, n_pairs: int) -> Limit:
        """See `Solver`."""
        if n_pairs not in self._limits:
            start = 0.0 if n_pairs == FIRST_PAIRS else self.limit_on(FIRST_PAIRS).drive[0]
            spheres, settled = self._settle(
                n_pairs,
                Coupling.at(start, 0.0),
                lambda shares: Coupling.at(quadrature_limit(shares, 0.0).drive[0], 0.0),
            )
            hard_spheres = self._hard_spheres(n_pairs, spheres)
            soft = [quadrature_limit(column(spheres, j), 0.0) for j in _COLUMNS]
            hard = [quadrature_limit(column(hard_spheres, j), self.margin) for j in _COLUMNS]
            self._limits[n_pairs] = Limit(
                spheres,
                np.concatenate([limit.soft for limit in soft]),
                np.concatenate([limit.hard for limit in hard]),
                np.concatenate([limit.drive for limit in soft]),
                n_pairs,
                settled and soft[0].converged,
            )
        return self._limits[n_pairs]

    def state_on(self, n_pairs: int, alpha: float, c: float, previous: Part | None) -> Part:
        """See `Solver`."""
        limit = self.limit_on(n_pairs)
        if alpha >= limit.soft[0]:
            return _solve(limit.shares, alpha, c, n_pairs, limit.converged)

        def respond(shares: _Shares) -> Coupling:
            return by_quadrature(shares, np.array([alpha]), np.array([c]), 1).coupling

        start = respond(column((previous or limit).shares, 0))
        spheres, settled = self._settle(n_pairs, start, respond)
        return _solve(spheres, alpha, c, n_pairs, settled)

    def _hard_spheres(self, n_pairs: int, soft_spheres: _Shares) -> _Shares:
        return self._spheres(n_pairs, self._geometry(n_pairs, Coupling.at(self.margin, math.inf)))

    def _settle(
        self, n_pairs: int, start: Coupling, respond: Callable[[_Shares], Coupling]
    ) -> tuple[_Shares, bool]:
        """Iterate between the anchors' geometry and the order parameters that `respond` gives."""
        geometry = self._geometry(n_pairs, start)
        damping, last_change = 1.0, np.zeros_like(geometry[..., 0])
        for _ in range(_MAX_TURNS):
            coupling = respond(column(self._spheres(n_pairs, geometry), 0))
            measured = self._geometry(n_pairs, coupling)
            noise = stderr(measured) + 1e-9 * measured[..., 0] + 1e-300
            change = (measured - geometry)[..., 0] / noise
            if damping * np.abs(change).max() <= _SETTLED:
                return self._spheres(n_pairs, geometry + damping * (measured - geometry)), True
            # Halving the step at each overshoot closes in on a fixed point, or on a jump across it.
            damping *= 0.5 if np.sum(change * last_change) < -0.25 * np.sum(last_change**2) else 1
            geometry, last_change = geometry + damping * (measured - geometry), change
        return self._spheres(n_pairs, geometry), False

    def _geometry(self, n_pairs: int, coupling: Coupling) -> Floats:
        """Return R_M² and D_M of the sampled members, shape (members, 2, 1 + N_REPLICATES)."""
        both = np.array([[0.0], [1.0]])
        return np.array(
            [
                share.member.law("geometry", share.felt(coupling), both)
                for share in self.population.shares(n_pairs)
                if isinstance(share.member, SampledMember)
            ]
        )

    def _spheres(self, n_pairs: int, geometry: Floats) -> _Shares:
        """Replace each sampled member by its sphere."""
        measured = iter(geometry)
        shares = []
        for share in self.population.shares(n_pairs):
            if isinstance(share.member, SampledMember):
                columns = tuple(
                    SphereMember(math.sqrt(square), max(dim, 1e-3), self.n_threads)
                    for square, dim in next(measured).T
                )
                share = replace(share, member=EffectiveSphere(columns))
            shares.append(share)
        return tuple(shares)


class FixedSphereSolver(EffectiveSolver):
    """Measures R_M and D_M once, at the soft capacity."""

    def state(self, alpha: float, c: float) -> Part:
        """See `Solver`."""
        return self.state_on(self.limit.n_pairs, alpha, c, None)

    def state_on(self, n_pairs: int, alpha: float, c: float, previous: Part | None) -> Part:
        """See `Solver`. The draws are always those of the capacity."""
        return _solve(self.limit.shares, alpha, c, self.limit.n_pairs, self.limit.converged)

    def _hard_spheres(self, n_pairs: int, soft_spheres: _Shares) -> _Shares:
        return soft_spheres


def column(shares: _Shares, index: int) -> _Shares:
    """Replace each `EffectiveSphere` by one of its spheres."""
    return tuple(
        replace(share, member=share.member.columns[index])
        if isinstance(share.member, EffectiveSphere)
        else share
        for share in shares
    )


def _solve(spheres: _Shares, alpha: float, c: float, n_pairs: int, settled: bool) -> Part:
    """Solve the spheres of the estimate, and those of each replicate."""
    parts = [
        by_quadrature(column(spheres, j), np.array([alpha]), np.array([c]), 1) for j in _COLUMNS
    ]
    coupling = Coupling(
        np.hstack([part.coupling.drive for part in parts]),
        np.hstack([part.coupling.ck for part in parts]),
        np.hstack([part.coupling.common for part in parts]),
    )
    k = np.hstack([part.k for part in parts])
    return Part(spheres, coupling, k, parts[0].converged & settled, n_pairs)
