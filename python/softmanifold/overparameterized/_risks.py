"""The risks of a given estimator under a model, in closed form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import norm

from softmanifold._base import _checks
from softmanifold.overparameterized._estimators import Fit
from softmanifold.overparameterized._model import Model, as_model
from softmanifold.theory._arguments import Values, values


@dataclass(frozen=True, eq=False)
class Risks:
    """How well weights w recover the teacher w*, whose labels have variance S.

    On a fresh sample, w·x is SU times w*·x, plus independent Gaussian noise of deviation CN.

    Attributes
    ----------
    survival : float or ndarray
        SU. For a teacher on the one feature t, it is w_t / w*_t.
    contamination : float or ndarray
        CN. For that teacher, CN² is the sum of λ_j w_j² over the other features.
    regression : float or ndarray
        The excess risk E(w·x − w*·x)² = S(1 − SU)² + CN².
    classification : float or ndarray
        P(sign w·x ≠ sign w*·x) = 1/2 − arctan(√S·SU/CN)/π, against labels without noise.
        Against noisy ones a risk C becomes ν + (1 − 2ν)C.
    """

    survival: Values
    contamination: Values
    regression: Values
    classification: Values


def risks(model: Model, weights: Fit | ArrayLike) -> Risks:
    """Return the exact risks of an estimator, with no test set.

    Parameters
    ----------
    model : Model
    weights : Fit or array_like of shape (d,)
        Zero weights have a classification risk of 1/2.

    Returns
    -------
    Risks
    """
    model = as_model(model)
    given = weights.weights if isinstance(weights, Fit) else weights
    vector = _checks.finite_array("weights", given, ["feature"])
    if len(vector) != model.spectrum.d:
        raise ValueError(f"weights must have d={model.spectrum.d} entries, got {len(vector)}")
    deviations = np.sqrt(np.asarray(model.spectrum))
    whitened = deviations * vector
    teacher = deviations[model.teacher_features] * model.teacher_weights
    survival = whitened[model.teacher_features] @ teacher / model.signal
    whitened[model.teacher_features] -= survival * teacher
    contamination = norm(whitened)
    regression = model.signal * (1 - survival) ** 2 + contamination**2
    classification = sign_error(np.sqrt(model.signal) * survival, contamination)
    return Risks(*map(values, (survival, contamination, regression, classification)))


def sign_error(signal: Values, noise: Values) -> Values:
    """Return P(signal·g + noise·h and g differ in sign), for independent standard normals."""
    return np.where((signal == 0) & (noise == 0), 0.5, np.arctan2(noise, signal) / np.pi)
