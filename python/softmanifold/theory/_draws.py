"""The Gaussian draws (t₀, t) of the sampled theory, and standard errors from their replicates.

Draws come in independent replicates, each a scrambled Sobol sequence that is used with both signs.
That integrates linear terms exactly and quadratic ones nearly so, and those are most of eq 52.

An *estimate* is an array whose last axis holds the value from all the draws, then the value from
each replicate. An exact result has only the first.
"""

import numpy as np
from scipy.special import ndtri

from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate

N_REPLICATES = 16
_BITS = 30
# Later coordinates belong to a shape's shortest axes, where Sobol points gain nothing.
_SOBOL_COLUMNS = 256


def gaussian_draws(widths: list[int], n_pairs: int, seed: int) -> list[Floats]:
    """Return one array of shape (N_REPLICATES, n_pairs, width) for each width.

    `n_pairs` is a power of 2. A longer sequence extends a shorter one, apart from the scaling.
    """
    if not widths:
        return []
    from scipy.stats import qmc  # Slow to import, and spheres do not need it.

    draws = [np.empty((N_REPLICATES, n_pairs, width)) for width in widths]
    for replicate in range(N_REPLICATES):
        generator = np.random.default_rng([seed, replicate])
        sobol = qmc.Sobol(min(max(widths), _SOBOL_COLUMNS), bits=_BITS, seed=generator)
        shared = np.ldexp(sobol.random(n_pairs), _BITS).astype(np.uint32)
        for member, array in enumerate(draws):
            # A digital shift of its own makes each member's error uncorrelated with the others'.
            generator = np.random.default_rng([seed, replicate, member + 1])
            digits = shared[:, : array.shape[-1]]
            digits = digits ^ generator.integers(1 << _BITS, size=digits.shape[1], dtype=np.uint32)
            block = array[replicate]
            block[:, : digits.shape[1]] = ndtri(np.ldexp(digits + 0.5, -_BITS))
            rest = block[:, digits.shape[1] :]
            rest[:] = generator.standard_normal(rest.shape)
            block /= np.sqrt(np.einsum("ij,ij->j", block, block) / n_pairs)
    return draws


def pooled(replicates: Floats) -> Floats:
    """Return the estimate that averages replicates along the last axis."""
    return np.concatenate([replicates.mean(axis=-1, keepdims=True), replicates], axis=-1)


def stderr(estimate: Floats) -> Floats:
    """Return an estimate's standard error; 0 if it is exact, or infinite in every replicate."""
    if estimate.shape[-1] == 1:
        return np.zeros(estimate.shape[:-1])
    replicates = estimate[..., 1:]
    with np.errstate(invalid="ignore", over="ignore"):
        # The squares of an error rate below 1e-154 would underflow.
        exponents = np.frexp(np.abs(replicates).max(axis=-1))[1]
        scaled = np.ldexp(replicates, -exponents[..., np.newaxis])
        spread = np.ldexp(Estimate.of(scaled).stderr, exponents)
    constant = (replicates == replicates[..., :1]).all(axis=-1)
    return np.where(constant, 0.0, np.where(np.isnan(spread), np.inf, spread))
