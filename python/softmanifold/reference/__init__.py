"""Plain NumPy and SciPy twins of the compiled solvers, to read beside the paper."""

from softmanifold.reference._anchors import anchors
from softmanifold.reference._lazy import LazyResult, solve_lazy_spheres
from softmanifold.reference._solve import solve
from softmanifold.reference._spheres import capacity, predict

__all__ = ["LazyResult", "anchors", "capacity", "predict", "solve", "solve_lazy_spheres"]
