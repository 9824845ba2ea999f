"""Soft-margin classification of object manifolds (Cohen & Sompolinsky 2022)."""

import importlib as _importlib
import sys as _sys
import typing as _typing

from softmanifold import theory
from softmanifold._base._native import available_instruction_sets, instruction_set
from softmanifold._base._version import __version__ as __version__
from softmanifold._model._classifier import Classifier
from softmanifold._model._ensemble import Ensemble, draw
from softmanifold._model._lazy import LazyManifolds
from softmanifold._model._solution import Certificate, ConvergenceWarning, Solution
from softmanifold.analysis import (
    analyze,
    compare,
    few_shot,
    joint_capacity,
    pairwise,
    simulated_capacity,
)
from softmanifold.manifolds import Manifolds, Oracle, Samples
from softmanifold.shapes import Cloud, CustomShape, Ellipsoid, Mixture, Point, Shape, Sphere
from softmanifold.svm import solve

if _typing.TYPE_CHECKING:
    from softmanifold._load import load
    from softmanifold.studies import collapse, extrapolate, finite_size_scaling, fit_sphere, sweep

__all__ = [
    "Certificate",
    "Classifier",
    "Cloud",
    "ConvergenceWarning",
    "CustomShape",
    "Ellipsoid",
    "Ensemble",
    "LazyManifolds",
    "Manifolds",
    "Mixture",
    "Oracle",
    "Point",
    "Samples",
    "Shape",
    "Solution",
    "Sphere",
    "analyze",
    "available_instruction_sets",
    "collapse",
    "compare",
    "draw",
    "extrapolate",
    "few_shot",
    "finite_size_scaling",
    "fit_sphere",
    "instruction_set",
    "joint_capacity",
    "load",
    "pairwise",
    "simulated_capacity",
    "solve",
    "sweep",
    "theory",
]

# Imported on first use, so that `import softmanifold` loads only NumPy, SciPy and the core.
_LAZY_SUBMODULES = (
    "cli",
    "compat",
    "ensembles",
    "io",
    "overparameterized",
    "plot",
    "reference",
    "studies",
)
# These need packages that may be absent, so tools that walk `dir` must not meet them.
_OPTIONAL_SUBMODULES = ("sklearn", "torch")
_STUDIES = ("collapse", "extrapolate", "finite_size_scaling", "fit_sphere", "sweep")

# Pickles from the first release name these modules without their package.
for _name in ("_anchor_samples", "_classifier", "_lazy", "_problem", "_solution"):
    _sys.modules[f"{__name__}.{_name}"] = _sys.modules[f"{__name__}._model.{_name}"]


def __getattr__(name: str) -> _typing.Any:
    if name in _STUDIES:
        return getattr(__getattr__("studies"), name)
    if name == "load":
        return _importlib.import_module(f"{__name__}._load").load
    if name in _LAZY_SUBMODULES or name in _OPTIONAL_SUBMODULES:
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_SUBMODULES, *_STUDIES, "load"})
