"""Linear models with more features than samples (Narang 2024).

Minimum-norm interpolators, the hard-margin SVM, the proliferation of support vectors that makes
them one, and their risks in regression and classification. There are n samples and d features.
Sizes go up to 1e15, and may be written as floats such as ``1e6``.
"""

from softmanifold.overparameterized._asymptotics import AsymptoticRisks, asymptotic_risks, regime
from softmanifold.overparameterized._descent import Descent, gradient_descent
from softmanifold.overparameterized._draw import LazyFeatures, TrainingSet, draw
from softmanifold.overparameterized._estimators import Fit, SVMFit, interpolator, svm
from softmanifold.overparameterized._gram import Gram
from softmanifold.overparameterized._model import Model, Spectrum
from softmanifold.overparameterized._prediction import (
    PredictedRisks,
    bilevel_risks,
    predicted_risks,
)
from softmanifold.overparameterized._proliferation import Proliferation, proliferation
from softmanifold.overparameterized._risks import Risks, risks
from softmanifold.overparameterized._support import (
    ManifoldSupport,
    manifold_proliferation,
    manifold_support,
    predicted_support_fraction,
)
from softmanifold.overparameterized._svm_prediction import PredictedSVMRisks, predicted_svm_risks
from softmanifold.overparameterized._sweep import Sweep, sweep
from softmanifold.overparameterized._thresholds import (
    Condition,
    SufficientConditions,
    proliferation_dimension,
    proliferation_probability,
    sufficient_conditions,
)

__all__ = [
    "AsymptoticRisks",
    "Condition",
    "Descent",
    "Fit",
    "Gram",
    "LazyFeatures",
    "ManifoldSupport",
    "Model",
    "PredictedRisks",
    "PredictedSVMRisks",
    "Proliferation",
    "Risks",
    "SVMFit",
    "Spectrum",
    "SufficientConditions",
    "Sweep",
    "TrainingSet",
    "asymptotic_risks",
    "bilevel_risks",
    "draw",
    "gradient_descent",
    "interpolator",
    "manifold_proliferation",
    "manifold_support",
    "predicted_risks",
    "predicted_support_fraction",
    "predicted_svm_risks",
    "proliferation",
    "proliferation_dimension",
    "proliferation_probability",
    "regime",
    "risks",
    "sufficient_conditions",
    "svm",
    "sweep",
]
