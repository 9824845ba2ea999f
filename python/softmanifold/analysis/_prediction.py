"""Predicted errors on a grid of loads, penalties and noise levels, and the best classifier."""

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate
from softmanifold._base._native import core
from softmanifold.analysis._population import Population
from softmanifold.analysis._results import Prediction, Recommendation

# The grids: loads over the hard capacity; c times a squared length; noise over the centres' length.
_LOADS = np.array([0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0])
_PENALTIES = 10.0 ** np.arange(-2, 4.25, 0.5)
_NOISES = np.array([0.0, 0.25, 0.5, 1.0])
_N_REPLICATES = 8
# Pairs of draws in a replicate. Large manifolds cost more and fluctuate less, so they get fewer.
_MOST_PAIRS, _FEWEST_PAIRS = 256, 16
_WORK = 2e8


def predict_errors(
    population: Population,
    capacity: float,
    alpha: float,
    sigma: float,
    generator: np.random.Generator,
    n_threads: int,
) -> tuple[Prediction, bool]:
    """Return errors on grids that include `alpha` and `sigma`, and whether every solve settled."""
    unit, hulls = population.unit, population.hulls
    loads, noises = _with(_LOADS * capacity, alpha), _with(_NOISES * unit, sigma)
    work = np.mean([hull.offsets.size * hull.offsets.shape[1] + 1 for hull in hulls])
    n_pairs = int(np.clip(_WORK / work, _FEWEST_PAIRS, _MOST_PAIRS))
    # Every manifold gets as nearly the same share as can be, in each replicate and in all.
    turns = np.resize(generator.permutation(len(hulls)), (_N_REPLICATES, n_pairs))
    streams = generator.integers(2**64, size=_N_REPLICATES, dtype=np.uint64).tolist()
    replicates = [
        core.predict_errors(
            [hulls[mu] for mu in np.sort(own)], stream, loads, _PENALTIES, noises / unit, n_threads
        )
        for own, stream in zip(turns, streams, strict=True)
    ]
    errors = np.array([(each.center, each.manifold) for each in replicates])
    errors = errors.reshape(_N_REPLICATES, 2, len(loads), len(_PENALTIES), len(noises))
    means, spreads = Estimate.of(np.moveaxis(errors, 0, -1))
    with np.errstate(over="ignore"):
        c = _PENALTIES / unit / unit
    prediction = Prediction(loads, c, noises, means[0], spreads[0], means[1], spreads[1])
    return prediction, all(each.converged for each in replicates)


def recommend(
    prediction: Prediction, alpha: float, sigma: float, center_only: bool
) -> Recommendation:
    """Pick the lowest error. Among those that tie with it, prefer what best stands more noise."""
    load = int(np.searchsorted(prediction.alpha, alpha))
    noise = int(np.searchsorted(prediction.sigma, sigma))
    errors = np.concatenate([prediction.center[load], prediction.manifold[load]])
    spreads = np.concatenate([prediction.center_stderr[load], prediction.manifold_stderr[load]])
    tied = np.arange(len(prediction.c) if center_only else len(errors))
    for level in range(noise, len(prediction.sigma)):
        best = tied[np.argmin(errors[tied, level])]
        tied = tied[errors[tied, level] <= errors[best, level] + spreads[best, level] / 2]
    if errors[best, -1] == 0:
        best = tied[-len(tied) // 4]
    method, penalty = divmod(int(best), len(prediction.c))
    return Recommendation(
        slack=("center", "manifold")[method],
        c=float(prediction.c[penalty]),
        error=float(errors[best, noise]),
        error_stderr=float(spreads[best, noise]),
        alpha=alpha,
        sigma=sigma,
    )


def _with(grid: Floats, value: ArrayLike) -> Floats:
    return np.sort(np.append(grid[~np.isclose(grid, value, rtol=0.01, atol=0)], value))
