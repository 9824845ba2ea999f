"""The error of learning from a few examples (Sorscher, Ganguli & Sompolinsky 2022)."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from softmanifold._base import _checks
from softmanifold._base._checks import Data, Floats
from softmanifold.analysis import _pairs
from softmanifold.analysis._population import listed
from softmanifold.analysis._results import AnalysisWarning
from softmanifold.manifolds import Samples

SHOTS = 5
FEWEST_SAMPLES = 3


@dataclass(frozen=True, eq=False, repr=False)
class FewShot(_pairs.Pairs):
    """The predicted errors of nearest prototypes, and their terms.

    Each matrix has shape (P, P), for samples of the row's manifold tested against the column's.
    These have covariances A and B, and centres Δ apart. The diagonal is NaN.

    Attributes
    ----------
    names : ndarray, shape (P,)
    error, snr : ndarray
        The share of the row's samples that lie nearer the column's prototype: H(snr).
    signal : ndarray
        ‖Δ‖² / tr A. Being unbiased, it can be negative for centres that coincide.
    bias : ndarray
        tr B / tr A − 1. The smaller manifold of a pair is favoured.
    dimension : ndarray
        (tr A)² / tr A², the same along a row.
    signal_noise_overlap : ndarray
        (ΔᵀAΔ + ΔᵀBΔ / shots) / (tr A)². It too can be negative, if samples are few.
    noise_noise_overlap : ndarray
        tr AB / (tr A)².
    shots : int
    warnings : tuple of str
    """

    error: Floats
    snr: Floats
    signal: Floats
    bias: Floats
    dimension: Floats
    signal_noise_overlap: Floats
    noise_noise_overlap: Floats
    shots: int

    _kind = "few_shot"

    def __repr__(self) -> str:
        return f"FewShot(P={len(self.names)}, shots={self.shots}, mean_error={self.mean_error:.4g})"

    @property
    def mean_error(self) -> float:
        """The mean of `error` over the pairs that have one."""
        return mean_error(self.error)


def few_shot(samples: Samples, shots: int = SHOTS) -> FewShot:
    """Predict the error of telling two manifolds apart by the means of a few examples of each.

    The error is that on new samples. Its terms are corrected for the number of samples measured,
    which need not exceed `shots`.

    Parameters
    ----------
    samples : Samples
    shots : int
        The examples of each manifold that a prototype is the mean of.

    Returns
    -------
    FewShot

    Warns
    -----
    AnalysisWarning
        For manifolds with fewer than three samples, whose rows and columns are NaN.

    Notes
    -----
    After Sorscher, Ganguli & Sompolinsky (2022). For m shots, covariances A and B, and centres Δ
    apart, the error on the first manifold is the Gaussian tail H(SNR)::

        SNR = ½[‖Δ‖² + (tr B − tr A)/m] / √V
        V = ΔᵀAΔ + (ΔᵀBΔ + tr A² + tr AB)/m + (tr A² + tr B²)/2m²

    The last term is the variance of the prototypes' own lengths, which matters for one or two
    shots. In V, an estimate of ΔᵀAΔ or ΔᵀBΔ that is negative counts as 0.
    """
    result = measure(_pairs.checked(samples), _checks.integer("shots", shots))
    for text in result.warnings:
        warnings.warn(text, AnalysisWarning, stacklevel=2)
    return result


def measure(samples: Samples, shots: int) -> FewShot:
    """Return the result of `few_shot` for checked arguments."""
    found = terms([samples.X[rows] for rows in samples._members()], shots)
    faults = []
    if few := np.flatnonzero(samples.counts < FEWEST_SAMPLES).tolist():
        faults.append(
            f"The few-shot error needs {FEWEST_SAMPLES} samples of a manifold, so it is NaN for "
            f"{listed([samples._name(mu) for mu in few])}."
        )
    return FewShot(samples.group_names, tuple(faults), **found, shots=shots)


def mean_error(error: Floats) -> float:
    """Average the errors that are known."""
    known = error[~np.isnan(error)]
    return float(known.mean()) if known.size else math.nan


def terms(manifolds: Sequence[Data], m: int) -> dict[str, Floats]:
    """Return the matrices of `FewShot`, from each manifold's samples, for m shots."""
    m = min(m, 2**200)  # More would change nothing, and might not fit in a float.
    centers = np.array([points.mean(axis=0, dtype=np.float64) for points in manifolds])
    origin = centers.mean(axis=0)
    unit = max(np.abs(points - origin).max() for points in manifolds) or 1.0
    parts = [_moments((x - center) / unit) for x, center in zip(manifolds, centers, strict=True)]
    factors, traces, squares = zip(*parts, strict=True)
    centers = (centers - origin) / unit
    stacked, starts = np.vstack(factors), np.cumsum([0, *map(len, factors)])
    distance, along, shared = np.zeros((3, len(centers), len(centers)))
    for a, factor in enumerate(factors):
        delta = centers - centers[a]
        distance[a] = np.einsum("ij,ij->i", delta, delta)
        along[a] = np.sum((factor @ delta.T) ** 2, axis=0)
        products = np.sum((factor @ stacked[starts[a] :].T) ** 2, axis=0)
        shared[a, a:] = shared[a:, a] = np.add.reduceat(products, starts[a:-1] - starts[a])

    # A column holds what belongs to A, and its transpose what belongs to B.
    n, trace, square = (np.c_[list(each)] for each in (map(len, manifolds), traces, squares))
    distance -= trace / n + (trace / n).T
    along = along - square / n - shared / n.T
    # A variance must not be negative, but the same floor would bias the overlap that is reported.
    floored = np.maximum(along, 0)
    # The last term is the variance of the prototypes' own lengths.
    variance = floored + floored.T / m + (square + shared) / m + (square + square.T) / (2 * m * m)
    with np.errstate(divide="ignore", invalid="ignore"):
        snr = (distance + (trace.T - trace) / m) / (2 * np.sqrt(variance))
        snr[(variance == 0) & np.isnan(snr)] = 0  # Two copies of one point are a toss-up.
        found = {
            "error": ndtr(-snr),
            "snr": snr,
            "signal": distance / trace,
            "bias": trace.T / trace - 1,
            "dimension": np.tile(trace**2 / square, len(n)),
            "signal_noise_overlap": (along + along.T / m) / trace**2,
            "noise_noise_overlap": shared / trace**2,
        }
    known = (np.minimum(n, n.T) >= FEWEST_SAMPLES) & ~np.eye(len(n), dtype=bool)
    return {name: np.where(known, matrix, np.nan) for name, matrix in found.items()}


def _moments(offsets: Floats) -> tuple[Floats, float, float]:
    """Return a factor F of the covariance A = FᵀF, and unbiased estimates of tr A and tr A²."""
    n, width = offsets.shape
    factor = offsets / math.sqrt(max(n - 1, 1))
    lengths = np.einsum("ij,ij->i", factor, factor)
    if n > width:
        factor = np.asarray(np.linalg.qr(factor, mode="r"))
    trace, plain = float(lengths.sum()), np.sum((factor @ factor.T) ** 2)
    if n > 3:
        # The mean over all sets of four different samples, which needs no Gaussian.
        total = (n - 1) * ((n - 2) * plain - n * lengths @ lengths) + trace**2
        square = (n - 1) * total / (n * (n - 2) * (n - 3))
    else:
        square = plain - trace**2 / 2  # Unbiased for three Gaussian samples.
    return factor, trace, max(float(square), 0.0)
