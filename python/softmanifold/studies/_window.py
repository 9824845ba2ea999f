"""Finds, from simulations alone, the numbers of manifolds at which the transition happens."""

import math
from collections import Counter
from collections.abc import Generator, Mapping

import numpy as np
from scipy.special import ndtri, softmax

from softmanifold._base._checks import Floats
from softmanifold.studies._scaling_law import Tally

Counts = Mapping[int, tuple[int, int]]
"""For each P, the instances decided so far and how many of them were solvable."""
Search = Generator[Mapping[int, int], Counts, list[int]]
"""Yields the instances wanted at each P, is sent their counts, and returns the window's P."""

_MAX_LOAD = 4096
_MIN_MANIFOLDS = 4
_BISECTION_REPEATS = 5
_PROBE_ROUNDS, _PROBE_REPEATS = 3, 10
# In widths from the centre. Probes tell most about the width near ±1.5, and about the centre at 0.
_PROBES = np.array([-1.6, -0.6, 0.6, 1.6])
_LOADS = 1.15 * ndtri((np.arange(9) + 0.5) / 9)


def search(n_features: int, rows_per_manifold: float) -> Search:
    """Bracket the transition at one size, and estimate its centre and width.

    The window is empty if even one manifold is past the transition. No other size has a say,
    so adding one to a study leaves this one's instances as they were.
    """
    wanted: Counter[int] = Counter()
    # Fewer vectors than features can always be separated.
    low, high = 0, 0
    n_manifolds = max(1, int(n_features / rows_per_manifold))
    # Only a first guess of the width in ln α: the probes measure it.
    width = n_features**-0.5
    while not (low and high) or (high - low > 1 and math.log(high / low) > width):
        wanted[n_manifolds] = _BISECTION_REPEATS
        n_decided, n_solvable = (yield wanted)[n_manifolds]
        low, high = (n_manifolds, high) if 2 * n_solvable > n_decided else (low, n_manifolds)
        if high == 1:
            return []
        if low > _MAX_LOAD * n_features:
            raise ValueError(f"no transition up to alpha={_MAX_LOAD} at n_features={n_features}")
        middle = max(low + 1, int(math.sqrt(low * high))) if low else high // 2
        n_manifolds = middle if high else 2 * low
    center = math.log(low * high) / 2
    for _ in range(_PROBE_ROUNDS):
        wanted.update(dict.fromkeys(_around(center, width, _PROBES), _PROBE_REPEATS))
        center, width = _estimate((yield wanted), center, width)
    return _around(center, width, _LOADS)


def is_resolved(window: list[int], n_features: int) -> bool:
    """Return whether there are enough manifolds for whole numbers of them to trace the transition.

    Its width is about P/√N of them, and the law holds to first order in 1/P.
    """
    return bool(window) and float(np.median(window)) >= max(_MIN_MANIFOLDS, n_features**0.5 / 2)


def _around(center: float, width: float, offsets: Floats) -> list[int]:
    """Return whole numbers of manifolds, spread over at least three values."""
    middle = round(math.exp(center))
    counts = set(np.rint(np.exp(center + width * offsets)).astype(int).tolist())
    if len(counts) < 3:
        counts |= {middle - 1, middle, middle + 1}
    return sorted(count for count in counts if count > 0)


def _estimate(counts: Counts, center: float, width: float) -> tuple[float, float]:
    """Return the posterior means of ln P at the transition and of its width, near the last ones.

    Unlike the most likely values, these exist when so few instances happen to form a clean step.
    """
    n_manifolds = np.array(list(counts), dtype=np.float64)
    tally = Tally(np.ones_like(n_manifolds), n_manifolds, *np.array(list(counts.values())).T)
    centers, widths = np.meshgrid(
        center + width * np.linspace(-4, 4, 81), width * np.geomspace(1 / 4, 4, 41)
    )
    z = (np.log(n_manifolds) - centers[..., np.newaxis]) / widths[..., np.newaxis]
    posterior = softmax(tally.log_likelihood(z))
    return float((posterior * centers).sum()), math.exp((posterior * np.log(widths)).sum())
