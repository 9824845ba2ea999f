"""Draws projected on the joint cones, of all the manifolds or of random subsets of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._base._native import core
from softmanifold.analysis import _task
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.analysis._population import Runtime

_FIRST_DRAWS = 32
# A subset gets at least this many, so that a manifold seen once still has an anchor centre.
_SUBSET_DRAWS = 4
# A Gram matrix of n samples in N features pays if n(N + _FILLING) ≤ N·_PER_DRAW·(its draws).
_PER_DRAW, _FILLING = 250, 120
# The intercept's feature, beside others of at most 1: so large that its weight costs nothing.
_BIAS = 1e5
_RIDGE = 0.3
_MOST_GUIDED = 500
_FOLDS = 4
# The numbers kept of the first draws, for the geometry.
_KEPT = 1 << 24
# A relative standard error below this is the rounding of identical draws.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Selection:
    """Some manifolds, read into one array with a row for each of their samples."""

    coordinates: _task.Coordinates
    manifolds: Integers
    fit_intercept: bool
    n_threads: int
    n_draws: int
    """How many to plan for."""

    @cached_property
    def rows(self) -> Integers:
        """The samples' rows in the data."""
        return np.concatenate([self.coordinates.members[mu] for mu in self.manifolds])

    @cached_property
    def owners(self) -> Integers:
        """The place of each sample's manifold."""
        counts = [len(self.coordinates.members[mu]) for mu in self.manifolds]
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def _padded(self) -> Floats:
        padded = self.coordinates.read(self.rows, self.fit_intercept)
        padded[:, self.coordinates.width :] = _BIAS
        return padded

    @property
    def points(self) -> Floats:
        """The samples."""
        return self._padded[:, : self.coordinates.width]

    @property
    def has_gram(self) -> bool:
        """Whether the cones work on a Gram matrix, which also lets a draw prove separability."""
        count, width = len(self.rows), self.coordinates.width
        fits = 32 * count**2 <= _checks.memory_limit()
        return fits and count * (width + _FILLING) <= _PER_DRAW * self.n_draws * width

    @cached_property
    def cones(self) -> core.JointCones:
        """The core's cones."""
        options = self.fit_intercept, self.has_gram, self.n_threads
        return core.JointCones(self._padded, self.owners.tolist(), *options)

    def threads_for(self, n_draws: int) -> int:
        """Return the number of threads, or 1 if starting them would take longer than the work."""
        return self.n_threads if n_draws * len(self.rows) * self.coordinates.width >> 17 else 1

    def is_separated(self, labels: Floats, draw: Floats) -> bool:
        """Return whether this draw leads to a proof that the labels are separable."""
        task = labels[np.newaxis], draw[np.newaxis]
        return self.has_gram and bool(self.cones.project(*task, False, True, 1).separated[0])

    @cached_property
    def _ridge(self) -> tuple[Floats, Floats]:
        """The centres' directions, and the matrix from labels to their weights in a ridge fit."""
        count = len(self.manifolds)
        parts = np.split(self.points, np.searchsorted(self.owners, np.arange(1, count)))
        centers = _unit_rows(np.array([part.sum(axis=0) for part in parts]))
        centering = np.eye(count) - self.fit_intercept / count
        inverse = np.linalg.solve(centers @ centers.T + _RIDGE * np.eye(count), centering)
        return centers, centering @ inverse

    def guides(self, labels: Floats, draws: Floats, is_random: bool) -> Floats:
        """Return two control variates of mean 0 for each draw.

        A ridge regression of the labels on the centres stands in for the classifier. Its cost says
        how hard the labels are, and its overlap with the draw how little the draw must move.
        """
        guides, count = np.zeros((len(labels), 2)), len(self.manifolds)
        if count <= _MOST_GUIDED:
            centers, inverse = self._ridge
            weights = labels @ inverse
            guides[:, 0] = np.vecdot(_unit_rows(weights @ centers), draws)
            if is_random:
                excluded = 2.0 ** (1 - count)  # The share of labellings that have one sign.
                mean = (inverse.trace() - excluded * inverse.sum()) / (1 - excluded)
                guides[:, 1] = np.vecdot(weights, labels) / mean - 1
        return guides


def _unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1.0))


@dataclass(frozen=True, eq=False)
class Task:
    """What is classified: `size` manifolds at a time, under a family of dichotomies."""

    coordinates: _task.Coordinates
    family: _task.Family
    fit_intercept: bool
    size: int
    accuracy: Accuracy
    runtime: Runtime

    @property
    def is_whole(self) -> bool:
        """Whether every draw has all the manifolds."""
        return self.size == len(self.coordinates.members)

    @property
    def is_random(self) -> bool:
        """Whether the labels are."""
        return isinstance(self.family, str) and self.family == _task.RANDOM

    @property
    def n_strata(self) -> int:
        """The number of dichotomies that get equally many draws."""
        return _task.n_listed(self.family, self.size) if self.is_whole else 1

    @cached_property
    def whole(self) -> Selection:
        """All the manifolds."""
        return self._selection(np.arange(self.size))

    def select(self, manifolds: Integers) -> Selection:
        """Return these manifolds."""
        return self.whole if self.is_whole else self._selection(manifolds)

    def _selection(self, manifolds: Integers) -> Selection:
        # Planning for more than the first draws would let the matrix grow past half a gigabyte.
        n_draws = min(self.accuracy.n_draws or _FIRST_DRAWS, _FIRST_DRAWS)
        options = self.fit_intercept, self.runtime.n_threads, n_draws
        return Selection(self.coordinates, manifolds, *options)

    def pose(self, trials: Integers, generator: np.random.Generator) -> tuple[Selection, Floats]:
        """Return the manifolds that some trials share, and each trial's labels."""
        family = self.family
        if self.is_whole:
            return self.whole, _task.labellings(family, self.size, trials, generator)
        order = generator.permutation(len(self.coordinates.members))
        if not isinstance(family, str):
            # One manifold of each sign comes first, or the subset might pose no task.
            y = family[generator.integers(len(family))]
            firsts = np.unique(y[order], return_index=True)[1]
            order = np.concatenate([order[firsts], np.delete(order, firsts)])
            family = y[np.newaxis, order[: self.size]]
        labels = _task.labellings(family, self.size, trials, generator)
        return self.select(order[: self.size]), labels


class Batch(NamedTuple):
    """Draws on the same manifolds, and each sample's share of its manifold's anchor in them."""

    manifolds: Integers
    rows: Integers
    draws: Floats
    shares: Floats


class Sampler:
    """The draws of one cone.

    Each gives the dimension of the face that its projection lies in, whose mean is N_c (Amelunxen,
    Lotz, McCoy & Tropp 2014). It varies less than the projection's squared length.
    """

    def __init__(self, task: Task, soft: bool, seed: int, keep: bool) -> None:
        self.task, self._soft, self._accuracy = task, soft, task.accuracy
        self._labelling, self._drawing = np.random.default_rng(seed).spawn(2)
        self._room = _KEPT * keep
        self._guides = np.empty((0, 2))
        self._starts: list[int] = []
        self.dimensions = np.empty(0)
        """NaN where a projection failed."""
        self.terms = np.empty(0)
        """Each draw's estimate of N_c."""
        self.batches: list[Batch] = []
        """The first ones, if asked to keep them."""
        self._n_first = task.accuracy.first(_FIRST_DRAWS, self._rounded)

    def proves_separable(self) -> bool:
        """Make the first round of draws, for as long as they show their labels to be separable.

        On a Gram matrix that is a few steps beyond the projection, and far cheaper than the solver.
        """
        if self.task.is_whole and not self.task.whole.has_gram:
            return False
        return self._extend(_SUBSET_DRAWS, True) and self._extend(self._n_first, True)

    def finish(self) -> bool:
        """Add draws, and return whether they reached the accuracy asked for."""

        def attempt(n_draws: int, _: object) -> tuple[None, float]:
            self._extend(n_draws)
            return None, self.features()[1]

        return self._accuracy.refine(attempt, _FIRST_DRAWS, self._rounded)[1]

    def features(self) -> tuple[float, float]:
        """Return N_c and its relative standard error."""
        mean = max(float(self.terms.mean()), 0.0)
        error = self.stderr(self.terms) / mean if mean else 0.0
        return mean, error if error > _ROUNDING else 0.0

    def _adjusted(self) -> Floats:
        """Return each draw's dimension, less what the control variates explain.

        Their slopes are fitted to other draws, so they add no bias. A failed draw counts as usual.
        """
        settled = ~np.isnan(self.dimensions)
        usual = self.dimensions[settled].mean() if settled.any() else 0.0
        terms = np.where(settled, self.dimensions, usual)
        if 2 * len(terms) >= _FIRST_DRAWS:
            deviations, folds = self._deviations(terms), np.arange(len(terms)) % _FOLDS
            for fold in range(_FOLDS):
                own = folds == fold
                slopes = np.linalg.lstsq(self._guides[~own], deviations[~own], rcond=1e-8)[0]
                terms[own] -= self._guides[own] @ slopes
        return terms

    def stderr(self, terms: Floats) -> float:
        """Return that of the mean of a term from each of the first draws."""
        if self.task.is_whole:
            deviations = self._deviations(terms)
            return math.sqrt(max(deviations @ (terms - terms.mean()), 0.0)) / len(terms)
        # The draws on one subset are not independent, but the subsets are.
        starts = [start for start in self._starts if start < len(terms)]
        if len(starts) < 2:
            return math.inf
        sums = np.add.reduceat(terms - terms.mean(), starts)
        return math.sqrt(sums @ sums * len(sums) / (len(sums) - 1)) / len(terms)

    def _deviations(self, terms: Floats) -> Floats:
        """Return each term less the mean of the others that have its dichotomy."""
        n_strata = self.task.n_strata
        strata = np.arange(len(terms)) % (n_strata if len(terms) >= 2 * n_strata else 1)
        counts = np.bincount(strata)[strata]
        return np.asarray((counts * terms - np.bincount(strata, terms)[strata]) / (counts - 1))

    def _rounded(self, n_draws: int) -> int:
        unit = self.task.n_strata if self.task.is_whole else _SUBSET_DRAWS
        return unit * max(2, -(-n_draws // unit))

    def _runs(self, n_draws: int) -> Iterator[slice]:
        """Split the draws to come into calls to the core. With subsets, each call has its own."""
        task, done = self.task, len(self.dimensions)
        members, width = task.coordinates.members, task.coordinates.width
        n_samples = task.size * sum(map(len, members)) // len(members)
        most = (1 << 21) // (n_samples + width)
        step = max(16, min((1 << 28) // (n_samples * width), most))
        if not task.is_whole:
            # A large subset takes far longer to set up than a draw, and so does a tiny one. They
            # get more, as long as draws vary enough to need it and several subsets are left.
            setup = max(n_samples * (width + _FILLING) >> 13, (1 << 15) // (n_samples * width))
            wanted = 0.0
            if done >= self._n_first:
                within = self.terms[: self._n_first].reshape(-1, _SUBSET_DRAWS).var(axis=1, ddof=1)
                wanted = (
                    within.mean() / (4 * self._accuracy.relative_stderr * self.terms.mean()) ** 2
                )
            limits = wanted, (n_draws - done) // 8, setup, most
            step = max(_SUBSET_DRAWS, int(min(limits)))
        return (slice(at, min(at + step, n_draws)) for at in range(done, n_draws, step))

    def _extend(self, n_draws: int, prove: bool = False) -> bool:
        """Go on to `n_draws`. Returns whether the further ones proved their labels separable."""
        if n_draws <= len(self.dimensions):
            return True
        _checks.fits_in_memory(f"{n_draws} draws", 128 * n_draws)
        task = self.task
        dimensions, guides = [self.dimensions], [self._guides]
        title = f"joint {'soft' if self._soft else 'hard'} capacity"
        for run in task.runtime.track(title, list(self._runs(n_draws)), "draws"):
            chosen, labels = task.pose(np.arange(run.start, run.stop), self._labelling)
            draws = self._drawing.standard_normal((len(labels), task.coordinates.width))
            signs = _task.signed_slacks(labels) if self._soft and task.fit_intercept else labels
            n_threads = chosen.threads_for(len(draws))
            found = chosen.cones.project(signs, draws, self._soft, prove, n_threads)
            prove = bool(found.separated.all())
            dimensions.append(found.dimensions)
            guides.append(chosen.guides(labels, draws, task.is_random))
            self._starts.append(run.start)
            if self._room > 0:
                self.batches.append(Batch(chosen.manifolds, chosen.rows, draws, found.shares))
                self._room -= draws.size + found.shares.size
        self.dimensions, self._guides = np.concatenate(dimensions), np.concatenate(guides)
        self.terms = self._adjusted()
        return prove
