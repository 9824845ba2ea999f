"""Ellipsoids and clouds under manifold slack: predictions as averages over Gaussian draws."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, log_ndtr, ndtr, ndtri_exp

from softmanifold._base._checks import Floats
from softmanifold._base._native import core
from softmanifold._model import _fields
from softmanifold._model._anchor_samples import Solved
from softmanifold.shapes import Shape
from softmanifold.theory._draws import N_REPLICATES, pooled
from softmanifold.theory._members import LOWEST, Coupling, Law

# Fields that tie in exact arithmetic, as they do under a hard margin, may differ by this much.
_TIE = 1e-9
# An ellipsoid's samples are an even grid in the normal score of z, reaching far towards the worst
# point. The draws take turns with this many shifts of it.
_SCORES, _N_SHIFTS = np.linspace(-14, 4.6, 32), 32
_CHUNK = 1 << 18
# Errors on samples are far less noisy than q, so beyond this many pairs they use a share of them.
_ERROR_PAIRS, _ERROR_SHARE = 256, 8
# Below this t₀ draws are too rare to come by chance, and below the second their density underflows.
_RARE, _UNDERFLOW = -2.0, -38.0


def solve_draws(
    shape: Shape, draws: Floats, drive: float, ck: float, n_threads: int, iterate: bool = False
) -> Solved:
    """Solve eq 52 for draws of shape (n, 1 + D)."""
    return Solved(draws, **vars(core.anchors(shape._core(), draws, drive, ck, iterate, n_threads)))


@dataclass(frozen=True, eq=False)
class SampledMember:
    """A shape in its principal form, with the draws on which its order parameters were solved.

    Attributes
    ----------
    shape : Shape
    draws : ndarray, shape (N_REPLICATES, n_pairs, 1 + shape.dim)
    given : Shape
        The shape as it was given, whose unused axes still spread an ellipsoid's samples.
    seed, n_threads : int
    """

    shape: Shape
    draws: Floats
    given: Shape
    seed: int
    n_threads: int

    def law(
        self, name: Law, coupling: Coupling, argument: Floats, field: core.Field = LOWEST
    ) -> Floats:
        """See `Member`. The coupling has a single row."""
        if name == "pdf" or field == core.Field.axis_field:
            what = "pdf" if name == "pdf" else "variable='axis_field'"
            raise ValueError(
                f"{what} needs points or spheres, but the state is sampled from {self.shape!r}; "
                "use the cdf of another variable, or sm.theory.anchors"
            )
        argument = np.broadcast_to(argument, (len(argument), 1 + N_REPLICATES))

        def each_replicate(columns: list[int]) -> Floats:
            results = [
                self._average(name, field, replicate, coupling, column, argument[:, column])
                for replicate, column in enumerate(columns)
            ]
            return np.stack(results, axis=-1)

        estimate = pooled(each_replicate([0] * N_REPLICATES))
        if coupling.ck.shape[1] > 1:
            # At its own order parameters, a replicate carries their error as well as its own.
            estimate[:, 1:] = each_replicate(list(range(1, 1 + N_REPLICATES)))
        return estimate

    def _average(
        self,
        name: Law,
        field: core.Field,
        replicate: int,
        coupling: Coupling,
        column: int,
        argument: Floats,
    ) -> Floats:
        pairs = self.draws[replicate]
        if name == "error":
            pairs = pairs[: max(_ERROR_PAIRS, len(pairs) // _ERROR_SHARE)]
        draws = np.concatenate([pairs, -pairs])
        drive, ck = coupling.drive[0, column], coupling.ck[0, column]
        if name in ("error", "manifold_error"):
            x = float(coupling.x[0, column])
            edges = self._error_edges(draws, x)
            if name == "manifold_error":
                return np.full(len(argument), ndtr(edges).mean())
            totals = np.zeros(len(argument))
            grid = self._heights(replicate) if self.given._vertices() is None else None
            for rows, weights in _strata(draws, edges, x, noisy=bool(argument.any())):
                solved = solve_draws(self.shape, rows, drive, ck, self.n_threads)
                totals += self._sample_errors(solved, weights, grid, argument)
            return np.asarray(totals / len(draws))
        solved = solve_draws(self.shape, draws, drive, ck, self.n_threads)
        if name == "regime":
            return np.asarray(
                np.bincount(solved.regimes, minlength=3)[argument.astype(int)] / len(draws)
            )
        if name == "dual":
            return np.array([np.mean(solved.steps[:, 0] ** power) for power in argument])
        if name == "geometry":
            return np.asarray(solved.terms.mean(axis=1)[argument.astype(int)])
        fields = solved.lowest_fields if field == LOWEST else draws[:, 0] + solved.steps[:, 0]
        if np.isinf(ck):
            fields = np.where(np.abs(fields - drive) <= _TIE * (1 + drive), drive, fields)
        return np.asarray(np.searchsorted(np.sort(fields), argument) / len(draws))

    def _error_edges(self, draws: Floats, x: float) -> Floats:
        """Return, for each draw's t, the t₀ below which the manifold is misclassified.

        The slack is 1 where the dual weight is x. That fixes v for each t, and so the t₀ at which
        the lowest field is 0. Averages over t₀ then resolve rates far below 1/n_draws.
        """
        if x > 1e15:
            return np.full(len(draws), -np.inf)
        solved = solve_draws(self.shape, draws, x, 0.0, self.n_threads)
        return np.asarray(draws[:, 0] - solved.lowest_fields)

    def _sample_errors(
        self, solved: Solved, weights: Floats, grid: tuple[Floats, Floats] | None, noises: Floats
    ) -> Floats:
        """Return the weighted sum of the errors on the shape's own samples (eq 46), by noise."""
        v = solved.draws + solved.steps
        vertices = self.given._vertices()
        totals = np.zeros(len(noises))
        step = max(1, _CHUNK // (64 if vertices is None else len(vertices)))
        for start in range(0, len(v), step):
            rows = slice(start, start + step)
            shifts = np.arange(len(v))[rows] % _N_SHIFTS
            heights = grid and (grid[0][shifts], grid[1][shifts])
            errors = _fields.shape_errors(self.shape, v[rows, 0], v[rows, 1:], heights)
            totals += [weights[rows] @ errors(noise) for noise in noises]
        return totals

    def _heights(self, replicate: int) -> tuple[Floats, Floats]:
        """Return samples of z (eq 45) and their masses, with a row for each shift."""
        generator = np.random.default_rng([self.seed, replicate, 0, 1])
        # Shuffled, or a Sobol point's place in its sequence would tie its t to its samples.
        shifts = (generator.permutation(_N_SHIFTS) + generator.random(_N_SHIFTS)) / _N_SHIFTS
        scores = _SCORES + (_SCORES[1] - _SCORES[0]) * shifts[:, np.newaxis]
        masses, half = np.exp(-(scores**2) / 2), (self.given.dim - 1) / 2
        return 2 * betaincinv(half, half, ndtr(scores)) - 1, masses / masses.sum(axis=1)[:, None]


def _strata(draws: Floats, edges: Floats, x: float, noisy: bool) -> Iterator[tuple[Floats, Floats]]:
    """Move each draw's t₀ into several ranges in turn, and yield the draws with their weights.

    Below its edge a manifold has misclassified samples, and below −x its centre is one of them.
    Above the edge only noise causes errors. Most may come from a t₀ too rare to be drawn, so the
    middle ranges are sampled evenly, and weighted by the density.
    """
    t0, edge = draws[:, 0], np.maximum(edges, _UNDERFLOW)
    bottom, top = np.clip(-x, _UNDERFLOW, edge), np.maximum(edge, _RARE)

    def even(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        moved = lower + (upper - lower) * ndtr(t0)
        return moved, (upper - lower) * np.exp(-(moved**2) / 2) / math.sqrt(2 * math.pi)

    tail = ndtri_exp(log_ndtr(t0) + log_ndtr(bottom))
    strata = [(tail, ndtr(np.minimum(bottom, edges))), even(bottom, edge)]
    if noisy:
        strata += [even(edge, top), (-ndtri_exp(log_ndtr(-t0) + log_ndtr(-top)), ndtr(-top))]
    for moved, weights in strata:
        used = weights > 0
        yield np.column_stack([moved[used], draws[used, 1:]]), weights[used]
