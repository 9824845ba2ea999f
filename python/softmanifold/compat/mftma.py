"""The functions of the mftma package, so that its users change only the import.

Manifolds are arrays of shape (N, M), with **features in rows**, and ``numpy.random.seed`` makes a
run repeatable. The classifier has a hard margin and no bias.

Arrays that look transposed get a warning: those whose columns differ in their means far more than
their rows do, or that have a hundred or more columns and far fewer rows, all with the same mean.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._native import core
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis._averages import Sampler
from softmanifold.analysis._population import Block, Population, Runtime, prepare
from softmanifold.analysis._results import AnalysisWarning
from softmanifold.analysis._simulated import simulated_capacity
from softmanifold.compat import _mftma_input as _input
from softmanifold.manifolds import Samples

__all__ = [
    "alldata_dimension_analysis",
    "each_manifold_analysis_D1",
    "manifold_analysis",
    "manifold_analysis_corr",
    "manifold_simcap_analysis",
]

_Measures = tuple[Floats, Floats, Floats]


def manifold_analysis_corr(
    XtotT: Iterable[ArrayLike],
    kappa: float,
    n_t: int,
    t_vecs: Iterable[ArrayLike] | None = None,
    n_reps: int = 10,
    *,
    rank: int | None = None,
    n_threads: int | None = None,
) -> tuple[Floats, Floats, Floats, float, int]:
    """Measure each manifold, after removing the directions that the centres share.

    Parameters
    ----------
    XtotT : P arrays of shape (N, M_mu)
        At least two. Samples that are all NaN are dropped, with a warning.
    kappa : float
        The margin, in units of each centre's length.
    n_t : int
        The Gaussian vectors for each manifold.
    t_vecs : P arrays of shape (min(N, M_mu) + 1, n_t), optional
        Vectors to use instead; the last row is the centre's coordinate.
    n_reps : int
        Has no effect: the removal is deterministic, and needs no restarts.
    rank : int, optional
        How many directions to remove. By default those that stand out, which may be none. mftma
        removes at least one, so pass its K to come close to its figures.
    n_threads : int, optional
        Every available core by default. The result does not depend on it.

    Returns
    -------
    capacity, radius, dimension : ndarray, shape (P,)
        The overall capacity is the harmonic mean, ``1 / np.mean(1 / capacity)``.
    correlation : float
        The mean absolute cosine between centres, about their own mean, before the removal.
    K : int
        The number of directions removed, which may be 0.
    """
    _checks.integer("n_reps", n_reps)
    rank = None if rank is None else _checks.integer("rank", rank, minimum=0)
    population, measures = _analyze(XtotT, kappa, n_t, t_vecs, rank, n_threads)
    return *measures, population.centers.correlation_before, population.centers.rank


def manifold_analysis(
    XtotT: Iterable[ArrayLike],
    kappa: float,
    n_t: int,
    t_vecs: Iterable[ArrayLike] | None = None,
    *,
    n_threads: int | None = None,
) -> _Measures:
    """Measure each manifold, with nothing removed but the mean of all samples.

    Parameters
    ----------
    XtotT, kappa, n_t, t_vecs, n_threads
        As for `manifold_analysis_corr`.

    Returns
    -------
    capacity, radius, dimension : ndarray, shape (P,)
    """
    return _analyze(XtotT, kappa, n_t, t_vecs, 0, n_threads)[1]


def each_manifold_analysis_D1(
    sD1: ArrayLike,
    kappa: float,
    n_t: int,
    eps: float = 1e-8,
    t_vec: ArrayLike | None = None,
    *,
    n_threads: int | None = None,
) -> tuple[float, float, float]:
    """Measure one manifold in its own coordinates.

    Parameters
    ----------
    sD1 : array_like, shape (D + 1, M)
        Offsets from the centre in units of its length, above a last row of ones.
    kappa, n_t, n_threads
        As for `manifold_analysis_corr`.
    eps : float
        Has no effect: anchors are exact, however short the step to them.
    t_vec : array_like, shape (D + 1, n_t), optional
        The Gaussian vectors.

    Returns
    -------
    capacity, radius, dimension : float
    """
    points = _checks.frozen_copy("sD1", sD1, ["coordinate", "sample"])
    if not np.allclose(points[-1], 1, rtol=1e-6, atol=0):
        raise ValueError(
            f"sD1 must have shape (D + 1, M) with a last row of ones; its shape is {points.shape} "
            f"and that row lies between {points[-1].min():g} and {points[-1].max():g}"
        )
    _checks.number("eps", eps, allow_zero=True)
    margin, n_t = _input.margin(kappa), _checks.integer("n_t", n_t)
    draws = [] if t_vec is None else [_input.draws("t_vec", t_vec, len(points) - 1, n_t)]
    runtime = Runtime(_checks.thread_count(n_threads))
    capacity, radius, dimension = _measure([_hull(points[:-1])], margin, n_t, draws, runtime)
    return float(capacity[0]), float(radius[0]), float(dimension[0])


def alldata_dimension_analysis(
    XtotT: Iterable[ArrayLike], perc: float = 0.90
) -> tuple[float, int, int]:
    """Measure the dimension of all the samples together.

    Parameters
    ----------
    XtotT : P arrays of shape (N, M_mu)
    perc : float
        A share of the variance.

    Returns
    -------
    participation_ratio : float
        (Σσ²)² / Σσ⁴ over the singular values of the centred samples, without the smallest.
    n_components : int
        How many leading components explain at most `perc`, once each sample is also centred across
        its features.
    N : int
    """
    if _checks.number("perc", perc) > 1:
        raise ValueError(f"perc must be a share of at most 1, got {perc!r}")
    X = _pooled(_input.blocks_from(XtotT, 1)).X.astype(np.float64, copy=False)
    X -= X.mean(axis=0)
    if not X.any():
        raise ValueError("every sample of XtotT is the same, so the samples have no dimension")
    X /= max(X.max(), -X.min())
    variances = _spectrum(X)[: max(1, min(X.shape) - 1)]
    X -= X.mean(axis=1, keepdims=True)
    explained = np.cumsum(_spectrum(X))
    n_components = int(np.sum(explained <= perc * explained[-1]))
    return float(variances.sum() ** 2 / np.sum(variances**2)), n_components, X.shape[1]


def manifold_simcap_analysis(
    XtotT: Iterable[ArrayLike], n_rep: int, seed: int = 0, *, n_threads: int | None = None
) -> tuple[float, int, float, list[int] | float, list[float] | float]:
    """Find how many random features separate half of the balanced dichotomies, with a bias.

    Parameters
    ----------
    XtotT : P arrays of shape (N, M_mu)
    n_rep : int
        The number of trials.
    seed : int
        Seeds them.
    n_threads : int, optional
        Every available core by default. The result does not depend on it.

    Returns
    -------
    capacity : float
        P / N_c. If most dichotomies cannot be separated at all, this warns, and every result but P
        is NaN.
    P : int
    N_c : float
    dims, fractions : list
        Numbers of features, rising, and the share of trials that each separates. Each trial finds
        its own threshold, so unlike mftma's these lists cover every number in their range.
    """
    samples = _pooled(_input.blocks_from(XtotT, 2))
    count, n_rep = samples.n_manifolds, _checks.integer("n_rep", n_rep)
    _checks.fits_in_memory(f"n_rep={n_rep}", 32 * n_rep * count)
    balanced = np.tile(np.where(np.arange(count) < count // 2, 1.0, -1.0), (n_rep, 1))
    generator = np.random.default_rng([_checks.integer("seed", seed, minimum=0), 1])
    result = simulated_capacity(
        samples,
        seed,
        dichotomies=generator.permuted(balanced, axis=1),
        fit_intercept=True,
        n_trials=n_rep,
        n_threads=n_threads,
    )
    if result.status != "found":
        warnings.warn(result.warnings[0], AnalysisWarning, stacklevel=2)
        return math.nan, count, math.nan, math.nan, math.nan
    return result.capacity, count, result.features, result.dims.tolist(), result.fractions.tolist()


def _analyze(
    XtotT: Iterable[ArrayLike],
    kappa: float,
    n_t: int,
    t_vecs: Iterable[ArrayLike] | None,
    rank: int | None,
    n_threads: int | None,
) -> tuple[Population, _Measures]:
    margin, n_t = _input.margin(kappa), _checks.integer("n_t", n_t)
    runtime = Runtime(_checks.thread_count(n_threads))
    blocks = _input.blocks_from(XtotT, 2, stacklevel=4)
    population = prepare(blocks, None, rank, runtime, lambda: _input.require_finite(blocks))
    for text in population.warnings(str):
        warnings.warn(text, AnalysisWarning, stacklevel=3)
    if t_vecs is None:
        return population, _measure(population.detached(), margin, n_t, [], runtime)
    given = list(t_vecs)
    if len(given) != len(blocks):
        raise ValueError(f"t_vecs must hold {len(blocks)} arrays, as XtotT does; got {len(given)}")
    draws = [
        _input.draws(f"t_vecs[{mu}]", vectors, dim, n_t)
        for mu, (vectors, dim) in enumerate(zip(given, population.dims.tolist(), strict=True))
    ]
    lengths = population.yardsticks * population.unit
    hulls = [
        _hull(_coordinates(block, population.directions) / length)
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return population, _measure(hulls, margin, n_t, draws, runtime)


def _coordinates(block: Block, directions: Floats) -> Floats:
    """Return the offsets as columns, in the very basis that a caller's t_vecs refer to."""
    offsets = block[0][block[1]].astype(np.float64)
    offsets -= offsets[0]
    offsets -= offsets.mean(axis=0)
    offsets -= offsets @ directions.T @ directions
    is_wide = len(offsets) < offsets.shape[1]
    return np.asarray(np.linalg.qr(offsets.T, mode="r") if is_wide else offsets.T)


def _hull(offsets: Floats) -> Any:
    return core.Hull(offsets.T, np.append(np.zeros(len(offsets)), 1.0))


def _measure(
    hulls: Sequence[Any],
    margin: float,
    n_t: int,
    draws: Sequence[Floats],
    runtime: Runtime,
) -> _Measures:
    streams = np.zeros(len(hulls), dtype=np.uint64)
    if not draws:
        # mftma's users seed the global generator.
        streams = np.random.randint(2**64, size=len(hulls), dtype=np.uint64)  # noqa: NPY002
    found = Sampler(hulls, streams, runtime).hard(n_t, "mftma", margin, draws)
    if not found.converged:
        warnings.warn("Some anchors did not converge.", ConvergenceWarning, stacklevel=2)
    return found.load.reciprocal().value, found.radius.value, found.dimension.value


def _pooled(blocks: list[Block]) -> Samples:
    _input.require_finite(blocks)
    groups = np.repeat(np.arange(len(blocks)), [len(rows) for _, rows in blocks])
    return Samples(np.concatenate([array[rows] for array, rows in blocks]), groups)


def _spectrum(X: Floats) -> Floats:
    """Return the squared singular values, falling."""
    gram = X.T @ X if len(X) > X.shape[1] else X @ X.T
    return np.asarray(np.maximum(np.linalg.eigvalsh(gram)[::-1], 0))
