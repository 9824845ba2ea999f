"""Plots. Each is ``sm.plot.NAME(result, ax=None)``, and returns the Matplotlib axes it drew on."""

# A plot that a result's method writes to a file is defined beside that result.
from softmanifold.analysis._comparison_plot import comparison
from softmanifold.analysis._pair_plots import few_shot, pairwise
from softmanifold.analysis._plots import geometry, layers, manifolds, predicted_error, sample_curve
from softmanifold.plot._fits import collapse, extrapolation, sphere_fit
from softmanifold.plot._overparameterized import descent, risks, support_vectors
from softmanifold.plot._phases import phase_diagram
from softmanifold.studies._scaling_plots import scaling, transition
from softmanifold.studies._sweep_plot import sweep

__all__ = [
    "collapse",
    "comparison",
    "descent",
    "extrapolation",
    "few_shot",
    "geometry",
    "layers",
    "manifolds",
    "pairwise",
    "phase_diagram",
    "predicted_error",
    "risks",
    "sample_curve",
    "scaling",
    "sphere_fit",
    "support_vectors",
    "sweep",
    "transition",
]
