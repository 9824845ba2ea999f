"""The finite-size scaling law, and its fit by maximum likelihood.

    P(solvable) = Φ(−z),    z = N^exponent ln(α / α_N) / width,    α_N = α_c + shift/N

Why the logarithm: P manifolds need a random number of features, whose mean and variance both grow
like P. That makes z proportional to (α − α_N)/√α, which agrees with ln(α/α_N) to second order. A
law that is linear in α would mistake this skew for a shift.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr, xlogy

from softmanifold._base._checks import Floats, Integers
from softmanifold.runner import _Tables
from softmanifold.studies._ensembles import Population

_N_RESAMPLES = 400
# How far the fit may move from the search's estimates, in the logarithm of a centre or a width.
_REACH = 4.0


@dataclass(frozen=True)
class Tally:
    """At each size and load, how many instances were decided and how many were solvable."""

    n_features: Floats
    alpha: Floats
    n_decided: Integers
    n_solvable: Integers

    def log_likelihood(self, z: Floats) -> Floats:
        """Sum over the last axis of `z`, which has an entry for each size and load."""
        n_other = self.n_decided - self.n_solvable
        return np.asarray((self.n_solvable * log_ndtr(-z) + n_other * log_ndtr(z)).sum(axis=-1))

    def deviance(self, z: Floats) -> float:
        """Return twice the log-likelihood that is lost against fitting each load by itself."""
        counts = np.array([self.n_solvable, self.n_decided - self.n_solvable])
        return float(2 * (xlogy(counts, counts / self.n_decided).sum() - self.log_likelihood(z)))


@dataclass(frozen=True)
class Law:
    """The four parameters."""

    alpha_c: float
    shift: float
    width: float
    exponent: float

    def z(self, n_features: ArrayLike, alpha: ArrayLike) -> Floats:
        """Return the scaling variable."""
        sizes = np.asarray(n_features, dtype=np.float64)
        centers = self.alpha_c + self.shift / sizes
        return np.asarray(np.log(np.asarray(alpha) / centers) * sizes**self.exponent / self.width)

    def probability(self, n_features: ArrayLike, alpha: ArrayLike) -> Floats:
        """Return the probability that an instance is solvable."""
        return np.asarray(ndtr(-self.z(n_features, alpha)))

    @classmethod
    def through(cls, sizes: Floats, centers: Floats, widths: Floats) -> Self:
        """Return the law with these values of α_N, and these widths in ln α, at two sizes."""
        shift = (centers[0] - centers[1]) / (1 / sizes[0] - 1 / sizes[1])
        exponent = np.log(widths[0] / widths[1]) / np.log(sizes[1] / sizes[0])
        alpha_c, width = centers[0] - shift / sizes[0], widths[0] * sizes[0] ** exponent
        return cls(float(alpha_c), float(shift), float(width), float(exponent))


@dataclass(frozen=True, eq=False, repr=False)
class ScalingRecord(_Tables):
    """The fields of a `Scaling`, which its plots read."""

    alpha_c: float
    exponent: float
    shift: float
    width: float
    alpha_c_stderr: float
    exponent_stderr: float
    shift_stderr: float
    width_stderr: float
    alpha_c_theory: float
    alpha_c_theory_stderr: float
    deviance: float
    p_value: float
    converged: bool
    repeats: int | dict[int, int]
    transition: str
    shape: Population
    seed: int
    table: pd.DataFrame
    summary: pd.DataFrame
    # The reasons to distrust it.
    _doubts: tuple[str, ...] = ()

    def probability(self, n_features: ArrayLike, alpha: ArrayLike) -> Floats:
        """Return the fitted probability that an instance is solvable. The arguments broadcast."""
        law = Law(self.alpha_c, self.shift, self.width, self.exponent)
        return law.probability(n_features, alpha)


def fit(tally: Tally) -> Law:
    """Return the most likely law.

    The unknowns are the logarithms of α_N and of the width at the smallest and the largest size.
    They are almost independent, where the law's own parameters are strongly correlated.
    """
    ends = np.array([tally.n_features.min(), tally.n_features.max()])
    center_mix = _between(1 / tally.n_features, 1 / ends)
    width_mix = _between(np.log(tally.n_features), np.log(ends))
    log_alpha = np.log(tally.alpha)
    # The loads were placed around the transition, so their mean and spread are a fair start.
    loads = [log_alpha[tally.n_features == end] for end in ends]
    spreads = np.array([each.std() for each in loads])
    start = np.array([*(each.mean() for each in loads), *np.log(spreads)])
    units = np.array([*spreads, 1.0, 1.0])
    total = tally.n_decided.sum()

    def loss(steps: Floats) -> tuple[float, Floats]:
        centers, widths = np.exp(start + units * steps).reshape(2, 2)
        center, width = center_mix @ centers, np.exp(width_mix @ np.log(widths))
        z = (log_alpha - np.log(center)) / width
        slope = (tally.n_decided - tally.n_solvable) * _hazard(-z) - tally.n_solvable * _hazard(z)
        gradient = [centers * ((slope / (center * width)) @ center_mix), (slope * z) @ width_mix]
        return -float(tally.log_likelihood(z)) / total, units * np.concatenate(gradient) / total

    best = minimize(
        loss,
        np.zeros(4),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_REACH, _REACH)] * 4,
        options={"gtol": 1e-7, "ftol": 1e-14},
    )
    return Law.through(ends, *np.exp(start + units * best.x).reshape(2, 2))


def bootstrap(tally: Tally, seed: int) -> list[Law]:
    """Refit to instances resampled within each size and load."""
    # Half a count each way, so that a few unanimous instances do not pass for certainty.
    chances = (tally.n_solvable + 0.5) / (tally.n_decided + 1)
    draws = np.random.default_rng(seed).binomial(
        tally.n_decided, chances, (_N_RESAMPLES, len(chances))
    )
    return [fit(Tally(tally.n_features, tally.alpha, tally.n_decided, draw)) for draw in draws]


def _between(x: Floats, ends: Floats) -> Floats:
    """Return the weights, shape (len(x), 2), that interpolate linearly between two ends."""
    share = (x - ends[0]) / (ends[1] - ends[0])
    return np.column_stack([1 - share, share])


def _hazard(z: Floats) -> Floats:
    return np.asarray(np.exp(-(z**2) / 2 - log_ndtr(-z)) / np.sqrt(2 * np.pi))
