"""A quadratic programme that stays solved while constraints are added one at a time.

    minimise over u = (x, f):   ½‖x‖² + cost·u     subject to   normal_i·u ≥ level_i

This is the dual method of Goldfarb & Idnani (1983), extended to variables f with no curvature.
The active constraints hold with equality, their normals are independent, and their multipliers
a ≥ 0 balance the gradient: Σ a_i normal_i = (x, 0) + cost.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, lstsq, qr_delete, solve_triangular

from softmanifold._base._checks import Floats

_EPSILON = float(np.finfo(np.float64).eps)
# A normal this close to the span of the others, relative to the terms that cancel, lies in it.
_DEPENDENT = 64 * _EPSILON


@dataclass(frozen=True, eq=False)
class Cut:
    """The constraint ``normal @ u >= level``, from the point `anchor` of manifold `owner`."""

    normal: Floats
    level: float
    owner: int
    anchor: Floats | None = None


class ActiveSet:
    """The active cuts, their multipliers, and the thin QR factors of their normals."""

    def __init__(self, n_quadratic: int, cost: Floats) -> None:
        self.cost = cost
        self.linear = slice(n_quadratic, None)
        self.u = np.append(-cost[:n_quadratic], np.zeros(len(cost) - n_quadratic))
        self.cuts: list[Cut] = []
        self.multipliers: Floats = np.empty(0)
        self.Q: Floats = np.empty((len(self.u), 0))
        self.R: Floats = np.empty((0, 0))
        self.infeasible = False
        """If set, the multipliers are a ray instead: Σ a_i normal_i = 0."""

    def violation(self, cut: Cut) -> float:
        """Return how far u falls short of the cut, or 0 if rounding could explain it."""
        terms = cut.normal * self.u
        shortfall = float(cut.level - terms.sum())
        return shortfall if shortfall > 2 * _EPSILON * np.abs(terms).sum() else 0.0

    def enforce(self, cut: Cut) -> None:
        """Move to the optimum under the active cuts and this one, dropping those that go idle."""
        violation = self.violation(cut)
        if not violation or self.infeasible:
            return
        inside, outside = self._split(cut.normal)
        shares = solve_triangular(self.R, inside, check_finite=False)
        noise = _DEPENDENT * (1 + np.abs(shares).sum())
        if np.linalg.norm(outside) > noise * np.linalg.norm(cut.normal):
            self._append(cut, 0.0, inside, outside)
        else:
            # The cut combines active ones, so it takes over their multipliers until one is spent.
            step, spent = self._longest_step(np.where(shares > noise, -shares, 0.0))
            if step == np.inf:
                self.cuts.append(cut)
                self.multipliers, self.infeasible = np.append(np.maximum(-shares, 0), 1), True
                return
            self.multipliers = np.maximum(self.multipliers - step * shares, 0)
            self._drop(spent)
            self.activate(cut, step)
        self._move(np.zeros_like(self.u), np.append(np.zeros(len(self.cuts) - 1), violation))

    def activate(self, cut: Cut, multiplier: float) -> None:
        """Add an independent cut without moving u."""
        self._append(cut, multiplier, *self._split(cut.normal))

    def refine(self) -> None:
        """Remove the rounding error that the steps so far have left in u and the multipliers."""
        if self.cuts and not self.infeasible:
            normals = np.array([cut.normal for cut in self.cuts])
            levels = np.array([cut.level for cut in self.cuts])
            gradient = self.u + self.cost
            gradient[self.linear] = self.cost[self.linear]
            self._move(self.multipliers @ normals - gradient, levels - normals @ self.u)

    def _move(self, force: Floats, shift: Floats) -> None:
        """Add `force` to the gradient's balance and `shift` to the active cuts' values."""
        while True:
            t = solve_triangular(self.R, shift, trans="T", check_finite=False) - force @ self.Q
            # The cost of f is constant, so f moves as it must to keep that part of the balance.
            rows, df = self.Q[self.linear], np.empty(0)
            if len(rows):
                df = _solve_semidefinite(rows @ rows.T, force[self.linear] + rows @ t)
                t, before = t - df @ rows, t
                if np.linalg.norm(t) <= _DEPENDENT * len(t) * np.linalg.norm(before):
                    # Only f moves. Rounding must not drop the cuts whose multiplier is 0.
                    t[:] = 0
            du = force + self.Q @ t
            du[self.linear] = df
            da = solve_triangular(self.R, t, check_finite=False)
            step, spent = self._longest_step(da)
            self.u += min(step, 1) * du
            self.multipliers = np.maximum(self.multipliers + min(step, 1) * da, 0)
            if step >= 1:
                return
            self._drop(spent)
            force, shift = (1 - step) * force, (1 - step) * np.delete(shift, spent)

    def _longest_step(self, da: Floats) -> tuple[float, int]:
        """Return how far the multipliers can go along `da`, and which one reaches 0 there."""
        falling = np.flatnonzero(da < 0)
        if not len(falling):
            return np.inf, -1
        steps = self.multipliers[falling] / -da[falling]
        return float(steps.min()), int(falling[steps.argmin()])

    def _split(self, normal: Floats) -> tuple[Floats, Floats]:
        """Return the coordinates in Q and the remainder; a second pass keeps Q orthogonal."""
        inside = normal @ self.Q
        outside = normal - self.Q @ inside
        again = outside @ self.Q
        return inside + again, outside - self.Q @ again

    def _append(self, cut: Cut, multiplier: float, inside: Floats, outside: Floats) -> None:
        length = np.linalg.norm(outside)
        R = np.zeros((len(inside) + 1,) * 2, order="F")
        R[:-1, :-1], R[:, -1] = self.R, np.append(inside, length)
        self.Q, self.R = np.vstack([self.Q.T, outside / length]).T, R
        self.cuts.append(cut)
        self.multipliers = np.append(self.multipliers, multiplier)

    def _drop(self, index: int) -> None:
        Q, R = qr_delete(self.Q, self.R, index, which="col", overwrite_qr=True, check_finite=False)
        del self.cuts[index]
        self.multipliers = np.delete(self.multipliers, index)
        self.Q = np.asarray(Q[:, : len(self.cuts)], dtype=np.float64)
        self.R = np.asfortranarray(R[: len(self.cuts)], dtype=np.float64)


def _solve_semidefinite(gram: Floats, target: Floats) -> Floats:
    with suppress(LinAlgError):
        factor = cho_factor(gram, check_finite=False)
        if factor[0].diagonal().min() ** 2 > _DEPENDENT:
            return cho_solve(factor, target, check_finite=False)
    # Balanced classes can leave the intercept undetermined under the L1 penalty.
    return lstsq(gram, target, cond=_DEPENDENT)[0]
