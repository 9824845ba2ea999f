"""From the resampled values of one measure to intervals and p-values.

Over recordings, these are Student's paired ones. Within a recording the variance comes from
quarters: trials and neurons are each split into two halves that share nothing. If f and g are the
shares of a set's trials and neurons that a quarter has, and a², b² and e² the variance of a quarter
that is due to its trials, to its neurons, and to the two together, then the whole set has variance

    f·a² + g·b² + f·g·e².

The contrasts of the four quarters have mean squares a²/2 + e²/4, b²/2 + e²/4 and e²/4. Resampling
trials and neurons one after the other would count e² twice. The second contrast is usually the
largest, and is taken between halves of the neurons that keep all the trials: with fewer trials a
capacity responds less to its neurons, and quarters give only half to two thirds of its variance.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from softmanifold._base._checks import Floats
from softmanifold.analysis._intervals import LEVEL, LINEAR, PROBIT, Measure, Scale

# One repeat measures the matched data, those shuffled, two halves and four quarters.
WHOLE, SHUFFLED, HALVES = 0, 1, slice(2, 4)
N_PARTS = 8
_CONTRASTS = np.array([[0, 0, 1, 1, -1, -1], [2, -2, 0, 0, 0, 0], [0, 0, 1, -1, -1, 1]]) / 4
# Beyond this many standard errors, a p-value is no longer resolved.
_FARTHEST = 1e3


class Inferred(NamedTuple):
    """The numbers of one measure's rows in the three tables."""

    intervals: Floats  # (sets, 7)
    differences: Floats  # (pairs, 4)
    points: Floats  # (recordings, sets, 2)


def infer(found: Floats, shares: Floats, measure: Measure) -> Inferred:
    """Infer from `found`, shape (sets, recordings, repeats, parts), and each set's (f, g)."""
    with np.errstate(all="ignore"):
        scaled = measure.scale.forward(found)
        points = measure.scale.backward(scaled[..., :2].mean(axis=2))
        if paired := found.shape[1] > 1:
            scale, units = LINEAR, points
        else:
            scale, units = measure.scale, scaled[:, 0]
        value, null = units[..., WHOLE], units[..., SHUFFLED]
        terms = np.zeros((6, *value.shape))
        terms[0] = (value - value.mean(axis=1, keepdims=True)) / math.sqrt(value.shape[1] - 1)
        if not paired:
            growth = _growth(value.mean(axis=1), units[..., HALVES].mean(axis=(1, 2)), scale)
            terms[1:] = growth[:, np.newaxis] * _contrasts(units[..., HALVES.start :], shares)
        degrees, center = value.shape[1] - 1, value.mean(axis=1)
        reach = quantile(degrees) * np.array([[0], [-1], [1]])
        if paired:
            null_error = null.std(axis=1, ddof=1) / math.sqrt(degrees + 1)
            gain = value - null
            p_value = _p_value(gain.mean(axis=1), gain.std(axis=1) / math.sqrt(degrees), degrees)
        else:
            null_error, p_value = against_shuffles(center, null)
        limits = [center + reach * _stderr(terms), null.mean(axis=1) + reach * null_error]
        limits_inside = np.clip(scale.backward(np.vstack(limits)), 0, measure.largest)
        return Inferred(
            np.vstack([limits_inside, p_value]).T,
            _differences(center, terms, scale),
            points.swapaxes(0, 1),
        )


def against_shuffles(value: Floats, shuffles: Floats) -> tuple[Floats, Floats]:
    """Return the error of predicting one more shuffle, and the p-value of `value` being that one.

    A count of more extreme shuffles could not go below one over their number.
    """
    count = shuffles.shape[-1]
    error = shuffles.std(axis=-1, ddof=1) * math.sqrt(1 + 1 / count)
    return error, _p_value(value - shuffles.mean(axis=-1), error, count - 1)


def quantile(degrees: int, n_tests: int = 1) -> float:
    """Return the standard errors on each side of an interval."""
    return float(-stdtrit(degrees, (1 - LEVEL) / (2 * n_tests)))


def _p_value(difference: Floats, error: Floats, degrees: int) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(difference == 0, 1.0, 2 * stdtr(degrees, -np.abs(difference / error)))


def _growth(whole: Floats, half: Floats, scale: Scale) -> Floats:
    """Return how much more the whole responds to its data than a half does.

    These factors are measured on simulated data, not derived, and err on the large side.
    """
    if scale is PROBIT:
        # A signal-to-noise ratio grows up to √2 times. Its error grows with it, and about as much
        # again, since ever fewer pairs make up the mean error.
        return np.clip(np.nan_to_num(whole / half) ** 2, 1, 2)
    if scale is LINEAR:
        return np.ones(len(whole))
    # Half the trials have a higher capacity, which responds less.
    return np.asarray(np.exp(np.fmax(half - whole, 0) / 2))


def _contrasts(parts: Floats, shares: Floats) -> Floats:
    """Return the terms of `_stderr` that come from the data, shape (5, sets, repeats)."""
    trials, neurons, both = np.moveaxis(parts @ _CONTRASTS.T, -1, 0)
    f, g = np.sqrt(2 * shares.T[..., np.newaxis])
    return np.array([f * trials, f * both, g * neurons, g * both, f * g * both])


def _stderr(terms: Floats) -> Floats:
    """Add the variance of the draws, of the trials, of the neurons, and of the two together."""
    draws, trials, in_trials, neurons, in_neurons, both = np.mean(terms**2, axis=-1)
    data = trials - in_trials + neurons - in_neurons + both
    # That is at least `both` but for the noise of few repeats, which this limits.
    return np.asarray(np.sqrt(draws + np.maximum(data, 0.75 * both)))


def _differences(center: Floats, terms: Floats, scale: Scale) -> Floats:
    """Return each pair's difference, interval and p-value, in the measure's own units.

    The limits combine those of the two values (Zou & Donner 2008), and the p-value is the level at
    which one of them reaches zero. Sets that share trials or neurons have correlated terms.
    """
    if len(center) < 2:
        return np.empty((0, 4))
    first, second = np.array(list(itertools.combinations(range(len(center)), 2))).T
    errors, degrees = _stderr(terms), terms.shape[-1] - 1
    a, b = errors[first], errors[second]
    apart = _stderr(terms[:, first] - terms[:, second])
    correlation = np.clip(np.where(a * b > 0, (a * a + b * b - apart**2) / (2 * a * b), 0), -1, 1)
    values = scale.backward(center)
    difference = values[first] - values[second]

    def margin(t: Floats | float) -> Floats:
        """Return the distance to the upper limit at t standard errors, or at −t to the lower."""
        x = scale.backward(center[first] + t * a) - values[first]
        y = values[second] - scale.backward(center[second] - t * b)
        return np.asarray(np.sqrt((x - y) ** 2 + 2 * (1 - correlation) * x * y))

    low, high = np.zeros(len(first)), np.full(len(first), _FARTHEST)
    for _ in range(60):
        middle = (low + high) / 2
        short = margin(-np.sign(difference) * middle) < np.abs(difference)
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    p_value = np.minimum(len(first) * 2 * stdtr(degrees, -low), 1)
    reach = quantile(degrees, len(first))
    limits = difference - margin(-reach), difference + margin(reach)
    return np.column_stack([difference, *limits, np.where(np.isnan(limits[0]), np.nan, p_value)])
