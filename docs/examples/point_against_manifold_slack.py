"""One slack for each point has no transition to w = 0; one for each manifold has."""

from functools import partial

import numpy as np
from matplotlib import pyplot

import softmanifold as sm

QUICK = {"n_loads": 2, "n_features": 40, "repeats": 2}


def draw(n_loads=8, n_features=60, repeats=6):
    """Compare the norms at c = 1, and the errors at each method's best c."""
    shapes = {
        "line segments, R = 1": sm.Sphere(radius=1, dim=1),
        "clouds of 10 points, R = 2, D = 5": sm.Cloud.power_law(10, radius=2, dim=5, exponent=0.5),
    }
    slacks = ["manifold", "point"]
    figure, panels = pyplot.subplots(2, 2, figsize=(8, 6))
    for (title, shape), (top, bottom) in zip(shapes.items(), panels.T, strict=True):
        soft = sm.theory.capacity(shape).soft
        alpha = np.linspace(0.1, 1.4, n_loads) * soft
        sweep = partial(sm.sweep, shape, alpha, n_features=n_features, repeats=repeats)
        sm.plot.sweep(sweep(1, slack=slacks), top, y="norm", x="alpha")
        best = sweep(sm.theory.optimal_c, slack=slacks, sigma=[0, 0.5])
        sm.plot.sweep(best, bottom, y="error", x="alpha")
        top.set_title(title)
        for ax in (top, bottom):
            ax.axvline(soft, color="gray", linestyle=":", linewidth=1)
    return figure
