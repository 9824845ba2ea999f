"""How many features it takes for support vectors to proliferate among Gaussian samples."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.overparameterized import _arguments
from softmanifold.overparameterized._model import Spectrum, as_spectrum
from softmanifold.theory._arguments import Values, broadcast, values

_METHODS = ("estimate", "lower-bound")
# With this factor on n ln n, the lower bound below is at least 1 − 2/n.
_ISOTROPIC_FACTOR = 10


def proliferation_probability(n: ArrayLike, d: ArrayLike, method: str = "estimate") -> Values:
    """Return the probability that all n isotropic Gaussian samples are support vectors.

    The labels must not depend on the features. Each sample then fails its condition with
    probability exactly p = P(T > √(f/(n−1))), for Student's T with f = d − n + 2.

    Parameters
    ----------
    n, d : number or array_like
        Samples and features, with d ≥ n. They broadcast, and d may be fractional.
    method : {"estimate", "lower-bound"}
        (1 − p)ⁿ, which treats the conditions as independent, or the rigorous 1 − np.

    Returns
    -------
    float or ndarray

    Notes
    -----
    A sample fails when it lies beyond the margin of the others' interpolator, whose squared norm is
    (n − 1)/χ² with f degrees of freedom. The estimate is within 0.02 of simulation at n = 32 (4000
    trials at each of seven d), but 0.07 too high at n = d = 4.
    """
    _checks.choice("method", method, _METHODS)
    samples, features = broadcast(n=_arguments.sizes("n", n), d=_arguments.dimensions(d))
    _arguments.overparameterized(samples, features)
    return values(_probability(samples, features, method))


def proliferation_dimension(
    n: ArrayLike, probability: ArrayLike = 0.5, method: str = "estimate"
) -> Values:
    """Return the smallest whole d at which `proliferation_probability` reaches `probability`.

    Parameters
    ----------
    n, probability : number or array_like
        They broadcast. The probability lies strictly between 0 and 1.
    method : {"estimate", "lower-bound"}
        As for `proliferation_probability`. "lower-bound" gives a d that is sure to suffice.

    Returns
    -------
    int or ndarray
    """
    _checks.choice("method", method, _METHODS)
    samples, goal = broadcast(
        n=_arguments.sizes("n", n), probability=_arguments.chance(probability)
    )
    low, high = samples - 1, np.full(samples.shape, _arguments.MAX_SIZE)
    if (short := _probability(samples, high, method) < goal).any():
        raise ValueError(f"n={samples[short][0]:g} needs d above the limit of 1e15")
    while (high - low > 1).any():
        middle = np.ceil((low + high) / 2)
        enough = _probability(samples, middle, method) >= goal
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return values(high.astype(np.int64))


def _probability(n: Floats, d: Floats, method: str) -> Floats:
    freedom = d - n + 2
    # A single sample is always a support vector: its threshold is infinite.
    with np.errstate(divide="ignore"):
        p = stdtr(freedom, -np.sqrt(freedom / (n - 1)))
    return np.asarray(
        np.exp(n * np.log1p(-p)) if method == "estimate" else np.maximum(1 - n * p, 0)
    )


@dataclass(frozen=True)
class Condition:
    """An inequality between a size of the model and a threshold. It is true when it holds.

    Attributes
    ----------
    holds : bool
    value, threshold : float
    """

    holds: bool
    value: float
    threshold: float

    def __bool__(self) -> bool:
        return self.holds


@dataclass(frozen=True)
class SufficientConditions:
    """The conditions that Narang (2024) states as sufficient for proliferation.

    They claim probability 1 − 2/n. None is necessary: proliferation begins far earlier.

    Attributes
    ----------
    isotropic_as_printed : Condition or None
        d > n ln n + n − 1, for one labelling. This is not in fact sufficient. None unless the
        spectrum is isotropic.
    isotropic : Condition or None
        d > 10 n ln n + n − 1, which is.
    d_2, d_inf : Condition
        d₂ ≥ n² ln n and d_∞ ≥ n^(3/2) ln n, the two halves of `anisotropic`.
    anisotropic : bool
        Both, for all labellings at once. With these constants it is a guide, not a guarantee.
    """

    isotropic_as_printed: Condition | None
    isotropic: Condition | None
    d_2: Condition
    d_inf: Condition
    anisotropic: bool


def sufficient_conditions(spectrum: Spectrum | ArrayLike, n: int) -> SufficientConditions:
    """Evaluate the slides' sufficient conditions for proliferation.

    Parameters
    ----------
    spectrum : Spectrum or array_like of shape (d,)
    n : int
        The number of samples, at most d.

    Returns
    -------
    SufficientConditions
    """
    spectrum, n = as_spectrum(spectrum), _arguments.size("n", n)
    _arguments.overparameterized(n, spectrum.d)
    log = math.log(n)

    def isotropic(factor: float) -> Condition | None:
        threshold = factor * n * log + n - 1
        condition = Condition(spectrum.d > threshold, spectrum.d, threshold)
        return condition if len(spectrum.levels) == 1 else None

    d_2, d_inf = (
        Condition(value >= threshold, value, threshold)
        for value, threshold in ((spectrum.d_2, n**2 * log), (spectrum.d_inf, n**1.5 * log))
    )
    return SufficientConditions(
        isotropic(1), isotropic(_ISOTROPIC_FACTOR), d_2, d_inf, d_2.holds and d_inf.holds
    )
