"""What a sweep measures on a training set, and the prediction for each measurement."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from softmanifold.overparameterized._estimators import SVMFit
from softmanifold.overparameterized._model import Model
from softmanifold.overparameterized._prediction import predicted_risks
from softmanifold.overparameterized._risks import Risks
from softmanifold.overparameterized._svm_prediction import predicted_svm_risks
from softmanifold.overparameterized._thresholds import proliferation_probability


class Observable(NamedTuple):
    """One quantity, from the SVM and each estimator's risks, or from `predictions`."""

    label: str
    measure: Callable[[SVMFit, Mapping[str, Risks]], Any]
    theory: Callable[[Mapping[str, Any]], Any]


def predictions(model: Model, n: int, c: float) -> dict[str, Any]:
    """Return the predicted risks of each estimator, and the chance of proliferation, if known."""
    d, known = model.spectrum.d, dict[str, Any](svm=predicted_svm_risks(model, n, c))
    if d > n:
        known |= vars(predicted_risks(model, n))
    if d >= n and c == math.inf and model.label_noise == 0.5 and len(model.spectrum.levels) == 1:
        known["proliferated"] = proliferation_probability(n, d)
    return known


def _risk(estimator: str, risk: str) -> Observable:
    def read(risks: Mapping[str, Any]) -> Any:
        return getattr(risks[estimator], risk) if estimator in risks else math.nan

    label = f"{risk}: {'SVM' if estimator == 'svm' else 'interpolator'}"
    return Observable(label, lambda _, risks: read(risks), read)


OBSERVABLES = {
    "support_fraction": Observable(
        "fraction of support vectors",
        lambda svm, _: svm.support_fraction,
        lambda known: known["svm"].support_fraction,
    ),
    "proliferated": Observable(
        "probability that all are",
        lambda svm, _: int(svm.support.all()),
        lambda known: known.get("proliferated", math.nan),
    ),
} | {
    f"{estimator}_{risk.name}": _risk(estimator, risk.name)
    for estimator in ("real", "binary", "svm")
    for risk in fields(Risks)
}
