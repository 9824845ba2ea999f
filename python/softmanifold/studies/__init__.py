"""Studies of random ensembles: sweeps, finite-size scaling, and fits to their results."""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from softmanifold.studies._collapse import Collapse, collapse
    from softmanifold.studies._extrapolation import Extrapolation, extrapolate
    from softmanifold.studies._scaling import Scaling, finite_size_scaling
    from softmanifold.studies._sphere_fit import SphereFit, fit_sphere
    from softmanifold.studies._sweep import Sweep, sweep

__all__ = [
    "Collapse",
    "Extrapolation",
    "Scaling",
    "SphereFit",
    "Sweep",
    "collapse",
    "extrapolate",
    "finite_size_scaling",
    "fit_sphere",
    "sweep",
]

# Imported on first use: a worker only solves, and starts twice as fast without pandas.
_MODULES = ("_sweep", "_scaling", "_extrapolation", "_sphere_fit", "_collapse")


def __getattr__(name: str) -> _typing.Any:
    for module in _MODULES if name in __all__ else ():
        if found := getattr(_importlib.import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
