"""Shapes with no quadrature: predictions as averages over Gaussian draws."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import betaincinv, log_ndtr, ndtr, ndtri_exp

from softmanifold._base._checks import Floats
from softmanifold._base._native import core
from softmanifold._model import _fields
from softmanifold._model._anchor_samples import Solved
from softmanifold.shapes import Cloud, Shape
from softmanifold.theory._coupling import Felt
from softmanifold.theory._draws import N_REPLICATES, pooled
from softmanifold.theory._members import LOWEST, Law

# Fields that tie in exact arithmetic, as they do under a hard margin, may differ by this much.
_TIE = 1e-9
# An ellipsoid's samples are an even grid in the normal score of z, reaching far towards the worst
# point. The draws take turns with this many shifts of it.
_SCORES, _N_SHIFTS = np.linspace(-14, 4.6, 32), 32
_CHUNK = 1 << 16
# Errors on samples are far less noisy than q, so beyond this many pairs they use a share of them.
_ERROR_PAIRS, _ERROR_SHARE = 256, 8
# Below this t₀ draws are too rare to come by chance, and below the second their density underflows.
_RARE, _UNDERFLOW = -2.0, -38.0
# With noise an edge only divides the strata, and below this t₀ a bound on it does as well.
_REMOTE = -12.0
# The draws that are left out of an error add at most this share to it.
_NEGLIGIBLE = 1e-12
# Bins are this far apart, relative, on fields larger than the second.
_BIN_WIDTH, _EVEN_BINS = 1 / 256, 0.01


def solve_draws(
    shape: core.Shape,
    draws: Floats,
    hinge: tuple[float, float, float],
    n_threads: int,
    iterate: bool = False,
) -> Solved:
    """Solve eq 52 for draws of shape (n, 1 + D). `hinge` is a drive, a ck and a cap."""
    return Solved(draws, **vars(core.anchors(shape, draws, *hinge, iterate, n_threads)))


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
    loose : bool
        Whether it is a cloud under point slack.
    binned : bool
        Whether errors come from a histogram of the fields, which makes further noise levels free.
    """

    shape: Shape
    draws: Floats
    given: Shape
    seed: int
    n_threads: int
    loose: bool = False
    binned: bool = False

    def compiled(self) -> core.Shape:
        """Return the shape that the core projects."""
        return core.loose_cloud(self._points) if self.loose else self.shape._core()

    def law(self, name: Law, felt: Felt, argument: Floats, field: core.Field = LOWEST) -> Floats:
        """See `Member`. `felt` has a single row."""
        if name == "pdf" or field == core.Field.axis_field:
            what = "pdf" if name == "pdf" else "variable='axis_field'"
            raise ValueError(
                f"{what} needs points or spheres, but the state is sampled from {self.shape!r}; "
                "use the cdf of another variable, or sm.theory.anchors"
            )
        if self.loose and name == "geometry":
            return np.where(argument == 0, self.given._mean_square(), float(self.given.dim))
        if self.loose and name == "manifold_error":
            name = "error"
        argument = np.broadcast_to(argument, (len(argument), 1 + N_REPLICATES))
        shape = self.compiled()

        def average(replicates: slice, column: int) -> Floats:
            own, at = felt[0, column], argument[:, column]
            if name == "error":
                return self._errors(shape, replicates, own, at)
            return self._average(shape, name, field, _signed(self.draws[replicates]), own, at)

        def each_replicate(columns: list[int]) -> Floats:
            results = [average(slice(j, j + 1), column) for j, column in enumerate(columns)]
            return np.stack(results, axis=-1)

        if felt.ck.shape[1] == 1 and not self.binned:
            return pooled(each_replicate([0] * N_REPLICATES))
        value = average(slice(None), 0) if self.binned else each_replicate([0] * N_REPLICATES)
        value = value.reshape(len(argument), -1).mean(axis=1, keepdims=True)
        if felt.ck.shape[1] == 1:
            return np.asarray(value)
        # At its own order parameters, a replicate carries their error as well as its own.
        return np.hstack([value, each_replicate(list(range(1, 1 + N_REPLICATES)))])

    @property
    def _points(self) -> Floats:
        assert isinstance(self.shape, Cloud)
        return self.shape.points

    def _solve(self, shape: core.Shape, draws: Floats, felt: Felt) -> Solved:
        hinge = float(felt.drive), float(felt.ck), float(felt.cap)
        return solve_draws(shape, draws, hinge, self.n_threads)

    def _average(
        self,
        shape: core.Shape,
        name: Law,
        field: core.Field,
        draws: Floats,
        felt: Felt,
        argument: Floats,
    ) -> Floats:
        if name == "manifold_error":
            return np.full(len(argument), ndtr(self._error_edges(shape, draws, felt)).mean())
        solved = self._solve(shape, draws, felt)
        if name == "geometry":
            return np.asarray(solved.terms.mean(axis=1)[argument.astype(int)])
        if name == "regime" and not self.loose:
            counts = np.bincount(solved.regimes, minlength=3)
            return np.asarray(counts[argument.astype(int)] / len(draws))
        if name == "slack" and not self.loose and np.isinf(felt.cap):
            # The dual weight keeps its digits where the slack is tiny.
            slacks = solved.steps[:, 0] / felt.ck / felt.unit
            return np.array([np.mean(slacks**power) for power in argument])
        totals, count = np.zeros(len(argument)), 0
        for fields in self._slack_fields(solved, field, felt):
            totals, count = totals + _tally(name, fields, felt, argument), count + len(fields)
        return totals / count

    def _slack_fields(self, solved: Solved, field: core.Field, felt: Felt) -> Iterator[Floats]:
        """Yield the fields that the slack variables constrain, or those of the centre."""
        v, kappa = solved.draws + solved.steps, felt.kappa
        for rows in _chunks(len(v), len(self._points) if self.loose else 1):
            if field != LOWEST:
                fields = v[rows, 0]
            elif self.loose:
                fields = _fields.sample_fields(self._points, v[rows, 0], v[rows, 1:]).ravel()
            else:
                fields = solved.lowest_fields[rows]
            if felt.ck > 1 / _TIE:
                fields = np.where(np.abs(fields - kappa) <= _TIE * (1 + abs(kappa)), kappa, fields)
            yield fields

    def _error_edges(
        self, hull: core.Shape, draws: Floats, felt: Felt, floor: float = _UNDERFLOW
    ) -> Floats:
        """Return, for each draw's t, the t₀ below which the manifold is misclassified.

        The slack is 1 at a known dual weight. That fixes v for each t, and so the t₀ at which the
        lowest field is 0. Averages over t₀ then resolve rates far below 1/n_draws. An edge that is
        sure to lie below `floor` is given as an upper bound.
        """
        if (x := _dual_at_error(felt)) > 1e15:
            return np.full(len(draws), -np.inf)

        def edges_at(weight: float, rows: Floats) -> Floats:
            solved = solve_draws(hull, rows, (weight, 0.0, math.inf), self.n_threads)
            return np.asarray(rows[:, 0] - solved.lowest_fields - felt.shift)

        if x < -floor:
            return edges_at(x, draws)
        # A large weight takes an iteration hundreds of turns, and raises the lowest field by at
        # least itself.
        edges = edges_at(1e-100, draws) - x
        edges[edges > floor] = edges_at(x, draws[edges > floor])
        return edges

    def _errors(self, shape: core.Shape, replicates: slice, felt: Felt, noises: Floats) -> Floats:
        """Return the error on the shape's own samples (eq 46), at each noise level."""
        n_pairs = max(_ERROR_PAIRS, self.draws.shape[1] // _ERROR_SHARE)
        draws = _signed(self.draws[replicates, :n_pairs])
        # Under point slack the hull's edges are only a guide, so every stratum counts.
        hull = self.shape._core() if self.loose else shape
        edges = self._error_edges(hull, draws, felt, _REMOTE if noises.all() else _UNDERFLOW)
        centers = -_dual_at_error(felt) - float(felt.shift)
        totals = np.zeros(len(noises))
        for rows, weights in _strata(draws, edges, centers, self.loose or bool(noises.any())):
            # The least likely draws come last, and are the dearest to solve.
            used = weights > _NEGLIGIBLE * totals.min(initial=np.inf) / len(draws)
            if not used.any():
                continue
            solved = self._solve(shape, rows[used], felt)
            samples = self._samples(solved, weights[used], felt, replicates)
            for fields, masses in [_binned(samples)] if self.binned else samples:
                totals += [masses @ _fields.error_rate(fields, noise) for noise in noises]
        return totals / len(draws)

    def _samples(
        self, solved: Solved, weights: Floats, felt: Felt, replicates: slice
    ) -> Iterator[tuple[Floats, Floats]]:
        """Yield the fields of the draws' samples with their masses, as flat arrays."""
        v = solved.draws + solved.steps
        middles, axes = v[:, 0] + felt.shift, v[:, 1:]
        if (points := self.shape._samples()) is not None and self.given._samples() is not None:
            for rows in _chunks(len(v), len(points)):
                fields = _fields.sample_fields(points, middles[rows], axes[rows])
                yield fields.ravel(), np.repeat(weights[rows] / len(points), len(points))
            return
        heights, masses = _heights(self.given.dim, self.seed)[:, replicates].reshape(
            2, -1, len(_SCORES)
        )
        reaches = (v[:, 0] - solved.lowest_fields)[:, np.newaxis]
        for rows in _chunks(len(v), len(_SCORES)):
            shifts = np.arange(rows.start, rows.stop) % len(heights)
            fields = middles[rows, np.newaxis] + reaches[rows] * heights[shifts]
            yield fields.ravel(), (weights[rows, np.newaxis] * masses[shifts]).ravel()


def _signed(replicates: Floats) -> Floats:
    pairs = replicates.reshape(-1, replicates.shape[-1])
    return np.concatenate([pairs, -pairs])


def _chunks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(1, _CHUNK // width)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def _dual_at_error(felt: Felt) -> float:
    """Return the dual weight of a slack of 1."""
    return min(float(felt.cap), float(felt.ck) * float(felt.unit))


def _tally(name: Law, fields: Floats, felt: Felt, argument: Floats) -> Floats:
    """Return the sum of a law over the fields of some slack variables."""
    if name == "slack":
        slacks = np.maximum(felt.kappa - fields, 0) / felt.unit
        return np.array([np.sum(slacks**power) for power in argument])
    if name == "regime":
        counts = np.bincount(fields <= felt.kappa, minlength=3)
        return np.asarray(counts[argument.astype(int)], dtype=np.float64)
    return np.asarray(np.searchsorted(np.sort(fields), argument), dtype=np.float64)


@lru_cache(maxsize=16)
def _heights(dim: float, seed: int) -> Floats:
    """Return samples of z (eq 45) and their masses, shape (2, N_REPLICATES, shifts, samples)."""
    generators = [np.random.default_rng([seed, each, 0, 1]) for each in range(N_REPLICATES)]
    # Shuffled, or a Sobol point's place in its sequence would tie its t to its samples.
    shifts = np.array([each.permutation(_N_SHIFTS) + each.random(_N_SHIFTS) for each in generators])
    scores = _SCORES + (_SCORES[1] - _SCORES[0]) * shifts[..., np.newaxis] / _N_SHIFTS
    masses, half = np.exp(-(scores**2) / 2), (dim - 1) / 2
    heights = 2 * betaincinv(half, half, ndtr(scores)) - 1
    return np.array([heights, masses / masses.sum(axis=-1, keepdims=True)])


def binning_error(error: float) -> float:
    """Return the most that the bins add to an error of H(z), relative: (z² · width)²/8."""
    return (2 * math.log(max(error, 1e-300)) * _BIN_WIDTH) ** 2 / 8


def _binned(samples: Iterator[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Share each field's mass between the two nearest of a fixed set of fields."""
    reach = math.ceil(math.asinh(1e12) / _BIN_WIDTH)
    totals, uppers = np.zeros((2, 2 * reach + 2))
    for fields, masses in samples:
        places = np.arcsinh(fields / _EVEN_BINS)
        places = np.clip(places / _BIN_WIDTH + reach, 0, 2 * reach, out=places)
        bins = places.astype(np.intp)
        totals += np.bincount(bins, masses, len(totals))
        uppers += np.bincount(bins, masses * (places - bins), len(totals))
    totals += np.roll(uppers, 1) - uppers
    used = np.flatnonzero(totals > 0)
    return _EVEN_BINS * np.sinh((used - reach) * _BIN_WIDTH), totals[used]


def _strata(
    draws: Floats, edges: Floats, centers: float, whole: bool
) -> Iterator[tuple[Floats, Floats]]:
    """Move each draw's t₀ into several ranges, highest first, and yield them with their weights.

    Below its edge a manifold has misclassified samples, and below `centers` its centre is one of
    them. Above the edge only noise causes errors, and that range is left out unless `whole`. Most
    errors may come from a t₀ too rare to be drawn, so the middle ranges are sampled evenly, and
    weighted by the density.
    """
    t0, edge = draws[:, 0], np.clip(edges, _UNDERFLOW, -_UNDERFLOW)
    bottom, top = np.clip(centers, _UNDERFLOW, edge), np.maximum(edge, _RARE)

    def even(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        moved = lower + (upper - lower) * ndtr(t0)
        return moved, (upper - lower) * np.exp(-(moved**2) / 2) / math.sqrt(2 * math.pi)

    tail = ndtri_exp(log_ndtr(t0) + log_ndtr(bottom))
    strata = [(tail, ndtr(np.minimum(bottom, edges))), even(bottom, edge)]
    if whole:
        strata += [even(edge, top), (-ndtri_exp(log_ndtr(-t0) + log_ndtr(-top)), ndtr(-top))]
    for moved, weights in reversed(strata):
        yield np.column_stack([moved, draws[:, 1:]]), weights
