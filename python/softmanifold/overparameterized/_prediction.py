"""The interpolators' mean risks at finite size, from one fixed point of random matrix theory.

Interpolating n samples acts as ridge regression on infinitely many: a feature of variance λ keeps
the share a = λ/(λ + ρ) of its signal, where ρ makes the shares sum to n. Whatever is left
unexplained, of variance E, returns as noise of variance E·a²/n on each whitened feature.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from softmanifold._base._checks import Floats
from softmanifold.overparameterized import _arguments
from softmanifold.overparameterized._model import Model, as_model
from softmanifold.overparameterized._risks import Risks, sign_error
from softmanifold.theory._arguments import Values, broadcast, values


@dataclass(frozen=True, eq=False)
class PredictedRisks:
    """The mean risks of the two minimum-norm interpolators.

    Attributes
    ----------
    regression : float or ndarray
        The excess regression risk of the real labels' interpolator: ``real.regression``.
    classification : float or ndarray
        The classification risk of the binary labels' interpolator: ``binary.classification``.
        It is the SVM's too, once support vectors proliferate.
    real, binary : Risks
        All four figures for each. `contamination` is the root of the mean of CN², and
        `regression` includes the variance of SU.
    """

    regression: Values
    classification: Values
    real: Risks
    binary: Risks


def predicted_risks(model: Model, n: ArrayLike) -> PredictedRisks:
    """Predict the interpolators' mean risks, for any spectrum and teacher.

    Parameters
    ----------
    model : Model
    n : int or array_like
        The number of samples, below d. The results have its shape.

    Returns
    -------
    PredictedRisks

    Notes
    -----
    Find ρ such that the shares a = λ/(λ + ρ) sum to n, and put m = Σa²/n. Let ⟨·⟩ average over the
    features, each weighted by its part of the signal S. Real labels have gain β = √S and noise
    τ² = 0. Binary ones have β = √(2/π)(1 − 2ν) and τ² = 1 − β². Then, for large n::

        E   = (β² ⟨(1 − a)²⟩ + τ²) / (1 − m)
        SU  = β ⟨a⟩ / √S
        CN² = β² (⟨a²⟩ − ⟨a⟩²) + E (m − ⟨a²⟩/n)

    The mean regression risk also includes E⟨a²⟩/n, from the variance of SU.
    """
    model, samples = as_model(model), _arguments.sizes("n", n)
    spectrum = model.spectrum
    _arguments.overparameterized(samples, spectrum.d, strictly=True)
    counts = spectrum.counts.astype(np.float64)
    rows = [
        _predict(spectrum.levels, counts, model._signal_by_level, each, model.label_noise)
        for each in samples.flat
    ]
    return _gather(rows, samples.shape)


def bilevel_risks(
    n: ArrayLike, d: ArrayLike, spikes: ArrayLike, ratio: ArrayLike, label_noise: ArrayLike = 0.0
) -> PredictedRisks:
    """Predict the interpolators' mean risks in the bilevel model. All arguments broadcast.

    The teacher is one of the spikes, with coefficient 1, so w = 0 has a regression risk of 1.

    Parameters
    ----------
    n, d : number or array_like
        Samples and features, with d > n.
    spikes : int or array_like
        s, the number of features of variance 1.
    ratio : float or array_like
        R, at least 1. The other d − s features have variance 1/R.
    label_noise : float or array_like
        The probability ν that a binary label is flipped, from 0 to 0.5.

    Returns
    -------
    PredictedRisks
    """
    arrays = bilevel_arguments(n, d, spikes, ratio, label_noise)
    signal = np.array([1.0, 0.0])
    rows = [
        _predict(np.array([1, 1 / r]), np.array([s, features - s]), signal, samples, noise)
        for samples, features, s, r, noise in zip(*(array.flat for array in arrays), strict=True)
    ]
    return _gather(rows, arrays[0].shape)


def bilevel_arguments(
    n: ArrayLike, d: ArrayLike, spikes: ArrayLike, ratio: ArrayLike, label_noise: ArrayLike
) -> tuple[Floats, ...]:
    """Check and broadcast the parameters of the bilevel model."""
    arrays = broadcast(
        n=_arguments.sizes("n", n),
        d=_arguments.dimensions(d),
        spikes=_arguments.sizes("spikes", spikes),
        ratio=_arguments.ratios(ratio),
        label_noise=_arguments.noise(label_noise),
    )
    _arguments.overparameterized(arrays[0], arrays[1], strictly=True)
    _arguments.spikes_fit(arrays[2], arrays[1])
    return arrays


def label_gain(label_noise: Values) -> Values:
    """Return β = E[y·g], the linear part of a noisy sign of the standard normal g."""
    return math.sqrt(2 / math.pi) * (1 - 2 * label_noise)


def effective_ridge(levels: Floats, counts: Floats, total: float) -> float:
    """Return the ρ at which the shares λ/(λ + ρ) sum to `total`, which is below d."""

    def excess(log_ridge: float) -> float:
        # Shares near 1 enter through their complements, which keeps the root when s = n.
        ridge = math.exp(log_ridge)
        large = levels > ridge
        small_parts = np.where(large, -ridge, levels) / (levels + ridge)
        return float(counts @ large - total + counts @ small_parts)

    # Every share is on one side of total/d at these two ends.
    odds = (counts.sum() - total) / total
    ends = math.log(levels.min() * odds / 2), math.log(levels.max() * odds * 2)
    return math.exp(brentq(excess, *ends, xtol=1e-13))


class Shrinkage(NamedTuple):
    """Sums of the shares a at one ridge. ⟨·⟩ weights each feature by its part of the signal."""

    total: float  # Σa
    squares: float  # Σa²
    across: float  # Σa² − ⟨a²⟩: the part of it across the teacher.
    kept: float  # ⟨a⟩
    lost: float  # ⟨1 − a⟩
    turned: float  # The variance of a: unequal shrinking also turns the teacher.

    @classmethod
    def of(cls, levels: Floats, counts: Floats, shares: Floats, ridge: float) -> Self:
        """Sum over runs of `counts` features, which have these `shares` of the signal."""
        a = levels / (levels + ridge)
        rest, squares = ridge / (levels + ridge), a * a
        kept, lost = shares @ a, shares @ rest
        # Whichever of a and 1 − a is small has the digits.
        turned = shares @ (rest - lost if lost < 0.5 else a - kept) ** 2
        sums = counts @ a, counts @ squares, (counts - shares) @ squares, kept, lost, turned
        return cls(*map(np.float64, sums))

    def risks(self, amplitude: float, gain: float, noise: float) -> tuple[float, ...]:
        """Return the fields of `Risks` for `gain` times the unit teacher plus noise, shrunk."""
        turned, along = gain**2 * self.turned, gain * self.kept
        contamination = math.sqrt(turned + noise * self.across)
        bias = amplitude - gain + gain * self.lost if self.lost < 0.5 else amplitude - along
        regression = bias**2 + turned + noise * self.squares
        return along / amplitude, contamination, regression, sign_error(along, contamination)


def _predict(
    levels: Floats, counts: Floats, signal: Floats, n: float, label_noise: float
) -> list[tuple[float, ...]]:
    """Return the fields of `Risks` for the real labels and for the binary ones."""
    ridge, amplitude = effective_ridge(levels, counts, n), math.sqrt(signal.sum())
    a = Shrinkage.of(levels, counts, signal / signal.sum(), ridge)
    # n − Σa², without cancellation.
    spare = np.float64(counts @ (levels / (levels + ridge) * (ridge / (levels + ridge))))
    binary = label_gain(label_noise)
    return [
        a.risks(amplitude, gain, (gain**2 * (a.lost**2 + a.turned) + variance) / spare)
        for gain, variance in ((amplitude, 0.0), (binary, 1 - binary**2))
    ]


def _gather(rows: Sequence[list[tuple[float, ...]]], shape: tuple[int, ...]) -> PredictedRisks:
    table = np.moveaxis(np.reshape(rows, (*shape, 2, 4)), (-2, -1), (0, 1))
    real, binary = (Risks(*map(values, columns)) for columns in table)
    return PredictedRisks(real.regression, binary.classification, real, binary)
