"""The SVM's mean risks under a teacher, from the cavity method."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtr

from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.overparameterized import _arguments
from softmanifold.overparameterized._model import Model, as_model
from softmanifold.overparameterized._prediction import Shrinkage, label_gain
from softmanifold.overparameterized._risks import Risks
from softmanifold.theory._arguments import Values, broadcast, penalty, values

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)
# Where the quadrature breaks, in standard deviations from the middle of each Gaussian factor.
_BREAKS = np.array([-9.0, -3.0, 0.0, 3.0, 9.0])
# The logarithms of tan θ and of κ are sought within these; beyond, nothing changes in float64.
_LOG_TANGENT, _LOG_MARGIN = 45.0, 260.0
_RESIDUAL = 1e-6


@dataclass(frozen=True, eq=False)
class PredictedSVMRisks(Risks):
    """The SVM's mean `Risks`, with the conventions of `PredictedRisks`, and its support vectors.

    Attributes
    ----------
    support_fraction : float or ndarray
        The share of the samples on or inside the margin.
    separable : bool or ndarray
        Whether a typical training set can be separated. Where it cannot, ``c=np.inf`` stands for
        the limit of large c, which minimises the slacks alone.
    converged : bool or ndarray
        Whether the equations hold to 1e-6.
    """

    support_fraction: Values
    separable: Values
    converged: Values


def predicted_svm_risks(model: Model, n: ArrayLike, c: ArrayLike = np.inf) -> PredictedSVMRisks:
    """Predict the SVM's mean risks and support fraction, for any spectrum, teacher and noise.

    Parameters
    ----------
    model : Model
    n : int or array_like
        The number of samples, on either side of d.
    c : float or array_like
        The price of slack in ``‖w‖² + c Σ s²``, as for `svm`. It broadcasts with `n`.

    Returns
    -------
    PredictedSVMRisks

    Warns
    -----
    ConvergenceWarning
        If any entry of ``converged`` is False.

    Notes
    -----
    Measure fields in units of their deviation, so that the margin is κ, and let θ be the angle to
    the teacher. A sample left out of training has the field u = s·cos θ + ξ·sin θ, where s is the
    teacher's field times the label, and ξ is standard normal. It becomes a support vector if u < κ,
    which has probability f. Those samples act as a ridge ρ. With the shares a and the average ⟨·⟩
    of `predicted_risks`, and E over s and ξ, the unknowns ρ, θ and κ solve::

        n f             = Σa + 1/(cρ)
        f ⟨1 − a⟩ cos θ = ⟨a⟩ E[s (κ − u)₊]
        1               = cos²θ ⟨a²⟩/⟨a⟩² + Σa² E[(κ − u)₊²] / (n f²)

    Then SU = cos θ/(κ√S), and CN is sin θ/κ once the variance of SU is taken out. At f = 1 these
    are the binary interpolator's equations, and at ν = 1/2 with equal variances those of points.
    Three nested bracketing searches solve them, on Gauss-Legendre quadrature.

    With label noise, many samples cannot be separated (Candès & Sur 2020). There `svm` refuses
    ``c=np.inf``, and the prediction is for the limit of large c. Close to that transition, the
    weights' length varies so much between training sets that SU and CN are unreliable.
    """
    model = as_model(model)
    samples, prices = broadcast(n=_arguments.sizes("n", n), c=penalty(c))
    rows = [_predict(model, *each) for each in zip(samples.flat, prices.flat, strict=True)]
    *figures, residual = np.moveaxis(np.reshape(rows, (*samples.shape, 6)), -1, 0)
    if not (converged := residual <= _RESIDUAL).all():
        warnings.warn(
            f"the SVM's equations hold only to {residual.max():.2g} for {model!r}",
            ConvergenceWarning,
            stacklevel=2,
        )
    separable = samples * _separable_dimension(model.label_noise) < model.spectrum.d
    return PredictedSVMRisks(*map(values, (*figures, separable, converged)))


class _Fields(NamedTuple):
    """Averages over the fields u of samples that were left out."""

    cos: float
    sin: float
    support: float  # P(u < κ)
    aligned: float  # ⟨s (κ − u)₊⟩
    squared: float  # ⟨(κ − u)₊²⟩


def _shortfall(t: Any) -> tuple[Any, Any, Any]:
    """Return P(ξ < t), ⟨(t − ξ)₊⟩ and ⟨(t − ξ)₊²⟩."""
    below = ndtr(t)
    mean = t * below + np.exp(-t * t / 2) / math.sqrt(2 * math.pi)
    return below, mean, below + t * mean


def _fields(kappa: float, log_tangent: float, label_noise: float) -> _Fields:
    # Owen's T gives these in closed form, but with no digits left when n ≫ d makes them tiny.
    cos = 1 / math.hypot(1, math.exp(log_tangent))
    sin = cos * math.exp(log_tangent)
    edges = np.sort(np.concatenate([_BREAKS, (kappa + sin * _BREAKS) / cos])).clip(-9, 9)
    half_widths = (edges[1:] - edges[:-1])[:, np.newaxis] / 2
    s: Floats = (edges[:-1, np.newaxis] + half_widths * (1 + _NODES)).ravel()
    mass = (half_widths * _WEIGHTS).ravel() * np.exp(-s * s / 2)
    mass *= np.where(s > 0, 1 - label_noise, label_noise)
    mass /= mass.sum()
    below, mean, square = _shortfall((kappa - cos * s) / sin)
    return _Fields(
        cos, sin, min(mass @ below, 1.0), sin * (mass * s) @ mean, sin**2 * mass @ square
    )


class _Search:
    """Finds where a function turns positive, or else the end of the range that is nearest to it.

    Each search starts from the last root, as an outer search moves it less and less.
    """

    def __init__(self, low: float, high: float, start: float = 0.0) -> None:
        self._low, self._high, self._root, self._step = low, high, start, 1.0

    def __call__(self, function: Callable[[float], float]) -> float:
        function = cache(function)
        near = far = self._root
        step = -self._step if function(near) > 0 else self._step
        while function(far) * step < 0 and far != (self._high if step > 0 else self._low):
            near, far, step = far, min(max(far + step, self._low), self._high), 8 * step
        if function(far) * step > 0:
            far = brentq(function, near, far, xtol=1e-12, disp=False)
        self._root, self._step = far, min(max(abs(far - self._root), 1e-6), 1.0)
        return far


def _separable_dimension(label_noise: float) -> float:
    """Return the d/n above which samples are separable (Candès & Sur 2020), for any spectrum."""
    if label_noise == 0:
        return 0.0
    angle = _Search(-_LOG_TANGENT, _LOG_TANGENT)(lambda x: _fields(0, x, label_noise).aligned)
    return _fields(0, angle, label_noise).support


def _predict(model: Model, n: float, c: float) -> tuple[float, ...]:
    """Return the fields of `Risks`, the support fraction, and the equations' relative residual."""
    levels, counts = model.spectrum.levels, model.spectrum.counts.astype(np.float64)
    noise, shares = model.label_noise, model._signal_by_level / model.signal
    # The lower end stands for ρ = 0, where no margin is left and only the slacks count.
    typical = math.log(counts @ levels / n + 1 / (c * n))
    ridges = _Search(math.log(levels.min()) - 120, typical + 80, typical)
    angles = _Search(-_LOG_TANGENT, _LOG_TANGENT)

    @cache
    def at_ridge(kappa: float, log_ridge: float) -> tuple[Shrinkage, _Fields, float]:
        a = Shrinkage.of(levels, counts, shares, math.exp(log_ridge))

        def misalignment(log_tangent: float) -> float:
            u = _fields(kappa, log_tangent, noise)
            return u.aligned * a.kept / u.support - u.cos * a.lost

        u = _fields(kappa, angles(misalignment), noise)
        return a, u, math.log(n * u.support / (a.total + math.exp(-log_ridge) / c))

    @cache
    def at_margin(log_kappa: float) -> tuple[Shrinkage, _Fields, float, float, float]:
        kappa = math.exp(log_kappa)
        a, u, surplus = at_ridge(kappa, ridges(lambda x: at_ridge(kappa, x)[2]))
        # The weights before they are shrunk, along the teacher; and the noise on each feature.
        gain = label_gain(noise) * u.sin * _shortfall(kappa / u.sin)[1] / u.support
        return a, u, gain, u.squared / (n * u.support**2), surplus

    def excess(log_kappa: float) -> float:
        a, u, gain, unexplained, _ = at_margin(log_kappa)
        return math.log((gain**2 * a.turned + unexplained * a.squares) / u.sin**2)

    log_kappa = _Search(-_LOG_MARGIN / 4, _LOG_MARGIN)(excess)
    a, u, gain, unexplained, surplus = at_margin(log_kappa)
    kappa = math.exp(log_kappa)
    residual = abs((gain * a.kept) ** 2 + gain**2 * a.turned + unexplained * a.squares - 1)
    figures = a.risks(math.sqrt(model.signal), gain / kappa, unexplained / kappa**2)
    return *figures, u.support, max(residual, -surplus)
