"""The participation ratio of all samples: the naive one, and that corrected for their number."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from softmanifold._base._checks import Data, Floats
from softmanifold._base._estimate import Estimate

# The Gram matrix is formed if that takes at most this many multiplications, or if it is so small
# that probing it would cost as much.
_EXACT_WORK, _EXACT_SIZE = 1e10, 384
_N_PROBES = 32
_RTOL = 0.005
_STRIP = 1 << 18


class Participation(NamedTuple):
    """The fields of an analysis that hold the two ratios."""

    participation_ratio: float = math.nan
    participation_ratio_stderr: float = math.nan
    corrected_participation_ratio: float = math.nan
    corrected_participation_ratio_stderr: float = math.nan


def memory(X: Data) -> float:
    """Return the bytes that `participation` needs."""
    size: int = min(X.shape)
    return 16 * size * (size if _is_exact(X) else 32 * _N_PROBES)


def participation(X: Data, unit: float) -> Participation:
    """Return (tr K)² / ‖K‖² for the Gram matrix K of the centred rows, and its corrected form.

    That is the estimator of Chun et al. (2025), for samples and features both drawn from larger
    populations: its sums leave out every term in which a sample or a feature meets itself.
    """
    mean, n = X.mean(axis=0, dtype=np.float64), len(X)
    exact = _is_exact(X)
    gram: Any = 0.0
    along, across, fourth = [], np.zeros(min(X.shape)), 0.0
    for strip in _strips(X, mean, unit, np.float64):
        if exact:
            gram += strip.T @ strip
        squares = np.square(strip, out=strip).ravel("K")
        along.append(strip.sum(axis=1))
        across += strip.sum(axis=0)
        fourth += squares @ squares
    if not (trace := across.sum()) > 0:
        return Participation(0.0, 0.0, 0.0, 0.0)
    if exact:
        norm, error = np.vdot(gram, gram), 0.0
    else:
        # In these units tr K is 1, far from the limits of float32.
        norm, error = (trace**2 * each for each in _probe(X, mean, unit * math.sqrt(trace)))
    naive = float(trace**2 / norm), float(trace**2 * error / norm**2)
    if n < 4 or X.shape[1] < 2:
        return Participation(*naive)
    rows, columns = (np.concatenate(along), across)[:: 1 if n >= X.shape[1] else -1]
    a, b, c = trace**2 - columns @ columns, norm - columns @ columns, rows @ rows - fourth
    above = (n * n - 3 * n + 1) * a + 2 * b - n * (n - 1) * c
    below = a + (n - 1) * (n - 2) * b - n * (n - 1) * c
    if not above > 1e-12 * (n * trace) ** 2:  # Only one feature varies, or one sample differs.
        return Participation(*naive)
    if below <= 0:  # The features are no more correlated than independent ones.
        return Participation(*naive, math.inf, 0.0)
    ratio = float(above / below)
    return Participation(*naive, ratio, float(abs(2 - ratio * (n - 1) * (n - 2)) * error / below))


def _is_exact(X: Data) -> bool:
    size: int = min(X.shape)
    return size <= _EXACT_SIZE or X.size * size <= _EXACT_WORK


def _strips(X: Data, mean: Floats, unit: float, dtype: Any) -> Iterator[Data]:
    """Yield the centred data or their transpose, whichever is tall, in runs of rows.

    Each run is short work, so that Ctrl-C is heard.
    """
    size = min(X.shape)
    step = max(1024 if _is_exact(X) else 256, _STRIP // size)
    for start in range(0, max(X.shape), step):
        run = slice(start, start + step)
        strip = X[run] - mean if size == X.shape[1] else (X[:, run] - mean[run]).T
        strip *= 1 / unit
        yield strip.astype(dtype, copy=False)


def _probe(X: Data, mean: Floats, unit: float) -> tuple[float, float]:
    """Return ‖K‖² and its standard error, as the mean of ‖Kg‖² over random signs g.

    The leading axes cause the noise. So where more probes would not soon be enough, their images
    are measured exactly, and new probes avoid them (Hutch++, Meyer et al. 2021).
    """
    generator, size = np.random.default_rng(0), min(X.shape)
    basis = fresh = np.empty((size, 0))
    known, count, terms = 0.0, _N_PROBES, np.empty(0)
    while True:
        probes = generator.choice([-1.0, 1.0], (size, count))
        vectors = np.hstack([fresh, probes - basis @ (basis.T @ probes)]).astype(np.float32)
        images = np.zeros_like(vectors)
        for strip in _strips(X, mean, unit, np.float32):
            images += strip.T @ (strip @ vectors)
        squares = np.einsum("ij,ij->j", images, images, dtype=np.float64)
        known, terms = known + squares[:-count].sum(), np.append(terms, squares[-count:])
        rest, error = Estimate.of(terms)
        excess = error / (_RTOL * (known + rest))
        if excess <= 1:
            return float(known + rest), float(error)
        if excess < 2.5:
            fresh, count = basis[:, :0], math.ceil(len(terms) * (1.2 * excess**2 - 1))
        else:
            fresh = np.linalg.qr(np.hstack([basis, images[:, -count:]])).Q[:, basis.shape[1] :]
            basis, terms = np.hstack([basis, fresh]), terms[:0]
            count = basis.shape[1]
