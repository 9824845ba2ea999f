"""Checks on sizes and noise levels. The scalar ones return Python numbers."""

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base._checks import Floats
from softmanifold.theory._arguments import broadcast, in_range, penalty

# float64 holds every whole number up to this.
MAX_SIZE = 1e15
_MAX_RATIO = 1e30


def sizes(name: str, value: ArrayLike) -> Floats:
    """Check positive whole numbers, which may be written as floats such as ``1e6``."""
    rule = "a whole number from 1 to 1e15"
    array = in_range(name, value, 1, MAX_SIZE, rule)
    if (fractional := array[array % 1 != 0]).size:
        raise ValueError(f"{name} must be {rule}, got {fractional[0]}")
    return array


def size(name: str, value: ArrayLike) -> int:
    """Check one positive whole number."""
    return int(single(name, sizes(name, value)))


def single(name: str, array: Floats) -> float:
    """Refuse an array where one number is meant."""
    if array.ndim:
        raise ValueError(f"{name} must be a single number, got shape {array.shape}")
    return float(array)


def price(name: str, c: ArrayLike) -> float:
    """Check one price of slack."""
    return single(name, penalty(c))


def dimensions(d: ArrayLike) -> Floats:
    """Check d for a formula, where it may be fractional, as 2n ln n is."""
    return in_range("d", d, 1, MAX_SIZE, "from 1 to 1e15")


def noise(label_noise: ArrayLike) -> Floats:
    """Check the probability ν that a label is flipped."""
    return in_range("label_noise", label_noise, 0, 0.5, "a probability from 0 to 0.5")


def ratios(ratio: ArrayLike) -> Floats:
    """Check the ratio R of the bilevel spectrum."""
    rule = "from 1 to 1e30 (the large eigenvalue over the small one, both positive)"
    return in_range("ratio", ratio, 1, _MAX_RATIO, rule)


def chance(probability: ArrayLike) -> Floats:
    """Check a probability to be reached."""
    lowest, highest = np.nextafter(0, 1), np.nextafter(1, 0)
    return in_range("probability", probability, lowest, highest, "above 0 and below 1")


def overparameterized(n: ArrayLike, d: ArrayLike, *, strictly: bool = False) -> None:
    """Refuse fewer features than samples, and as many if `strictly`."""
    samples, features = broadcast(n=np.asarray(n), d=np.asarray(d))
    wrong = features <= samples if strictly else features < samples
    if wrong.any():
        rule = (
            "exceed n, as the risk diverges at d = n and nothing interpolates below"
            if strictly
            else "be at least n, as fewer features cannot interpolate n labels"
        )
        raise ValueError(
            f"d must {rule}; got d={features[wrong][0]:.15g} with n={samples[wrong][0]:.15g}"
        )


def spikes_fit(spikes: ArrayLike, d: ArrayLike) -> None:
    """Refuse more large eigenvalues than features."""
    large, features = broadcast(spikes=np.asarray(spikes), d=np.asarray(d))
    if (wrong := large > features).any():
        raise ValueError(
            f"spikes must be at most d, got spikes={large[wrong][0]:.15g} "
            f"with d={features[wrong][0]:.15g}"
        )
