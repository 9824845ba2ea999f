"""The bilevel model as n grows: the limiting risks and the three regimes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold.overparameterized._prediction import bilevel_arguments, label_gain
from softmanifold.overparameterized._risks import sign_error
from softmanifold.theory._arguments import Values, values

# Exponents such as (1.2 − 1)/2 and 0.1 are meant to be equal.
_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class AsymptoticRisks:
    """The limiting forms of `bilevel_risks`, for s ≪ n ≪ d.

    Attributes
    ----------
    regression : float or ndarray
        ((d − s)/(d − s + nR))². This is (1 − SU)² alone, without the contamination.
    classification : float or ndarray
        1/2 − arctan(√(2/π)(1 − 2ν) R √(n/(d − s)))/π. It also needs R ≪ d/n and sR² ≪ d.
    regime : str or ndarray
        The `regime` of the power laws in n that pass through these sizes.
    """

    regression: Values
    classification: Values
    regime: Values


def asymptotic_risks(
    n: ArrayLike, d: ArrayLike, spikes: ArrayLike, ratio: ArrayLike, label_noise: ArrayLike = 0.0
) -> AsymptoticRisks:
    """Evaluate the slides' asymptotic risks, corrected. `bilevel_risks` is far more accurate.

    Parameters
    ----------
    n, d, spikes, ratio, label_noise : number or array_like
        As for `bilevel_risks`.

    Returns
    -------
    AsymptoticRisks
    """
    n, d, spikes, ratio, noise = bilevel_arguments(n, d, spikes, ratio, label_noise)
    tail = d - spikes
    return AsymptoticRisks(
        values((tail / (tail + n * ratio)) ** 2),
        values(sign_error(label_gain(noise) * ratio, np.sqrt(tail / n))),
        values(_regime(np.log(d / n), np.log(ratio), np.log(spikes / n))),
    )


def regime(d_exponent: float, ratio_exponent: float, spikes_exponent: float = 0.0) -> str:
    """Tell which interpolators' risks vanish as n grows, when d, R and s are powers of n.

    Parameters
    ----------
    d_exponent : float
        Above 1.
    ratio_exponent : float
        At least 0.
    spikes_exponent : float
        From 0 to `d_exponent`.

    Returns
    -------
    str
        "both" if R ≫ d/n; "classification-only" if √(d/n) ≪ R ≪ d/n; "neither" if R ≪ √(d/n).
        The first two need s ≪ n, and s ≫ n gives "neither". On a threshold, where the constant
        factors decide the risk, it is "boundary".
    """
    features = _checks.number("d_exponent", d_exponent)
    ratio = _checks.number("ratio_exponent", ratio_exponent, allow_zero=True)
    spikes = _checks.number("spikes_exponent", spikes_exponent, allow_zero=True)
    if features <= 1:
        raise ValueError(f"d_exponent must exceed 1, so that d ≫ n; got {features:g}")
    if spikes > features:
        raise ValueError(f"spikes_exponent must be at most d_exponent={features:g}, got {spikes:g}")
    return str(_regime(features - 1, ratio, spikes - 1))


def _regime(excess: Values, ratio: Values, crowding: Values) -> Values:
    """Classify by the logarithms of d/n, R and s/n."""
    classifies = np.minimum(ratio - excess / 2, -crowding)
    return np.select(
        [classifies < -_TIE, classifies <= _TIE, ratio < excess - _TIE, ratio <= excess + _TIE],
        ["neither", "boundary", "classification-only", "boundary"],
        "both",
    )
