"""What a sweep measures on a training set, and the prediction for each measurement."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from softmanifold.overparameterized._estimators import SVMFit
from softmanifold.overparameterized._model import Model
from softmanifold.overparameterized._prediction import PredictedRisks
from softmanifold.overparameterized._risks import Risks
from softmanifold.overparameterized._support import predicted_support_fraction
from softmanifold.overparameterized._thresholds import proliferation_probability


class Observable(NamedTuple):
    """One quantity: measured from the SVM and each estimator's risks, predicted for n samples."""

    label: str
    measure: Callable[[SVMFit, Mapping[str, Risks]], Any]
    theory: Callable[[Model, int, PredictedRisks | None], Any] | None


def _support_theory(model: Model, n: int, _: object) -> Any:
    return predicted_support_fraction(model.spectrum, n) if model.label_noise == 0.5 else math.nan


def _proliferation_theory(model: Model, n: int, _: object) -> Any:
    applies = model.label_noise == 0.5 and len(model.spectrum.levels) == 1
    return proliferation_probability(n, model.spectrum.d) if applies else math.nan


def _risk(estimator: str, risk: str) -> Observable:
    def theory(model: Model, n: int, predicted: PredictedRisks | None) -> Any:
        return getattr(getattr(predicted, estimator), risk) if predicted else math.nan

    return Observable(
        f"{risk}: {'SVM' if estimator == 'svm' else 'interpolator'}",
        lambda _, risks: getattr(risks[estimator], risk),
        None if estimator == "svm" else theory,
    )


OBSERVABLES = {
    "support_fraction": Observable(
        "fraction of support vectors", lambda svm, _: svm.support_fraction, _support_theory
    ),
    "proliferated": Observable(
        "probability that all are", lambda svm, _: int(svm.support.all()), _proliferation_theory
    ),
} | {
    f"{estimator}_{risk.name}": _risk(estimator, risk.name)
    for estimator in ("real", "binary", "svm")
    for risk in fields(Risks)
}
