"""The optimal c of an ellipsoid over load and noise, and sparse labels with an intercept."""

import numpy as np
from matplotlib import pyplot

import softmanifold as sm

QUICK = {"size": 3, "n_loads": 3, "n_features": 80, "repeats": 2, "rtol": 0.05}


def draw(size=20, n_loads=8, n_features=200, repeats=6, rtol=5e-3):
    """Map the best c, then let the share of positive labels fall."""
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.8))
    ellipsoid = sm.Ellipsoid.power_law(radius=1, dim=10, exponent=1)
    alpha, sigma = np.geomspace(0.05, 2.5, size), np.geomspace(0.1, 3, size)
    sm.plot.phase_diagram(sm.theory.phase_diagram(ellipsoid, alpha, sigma, rtol=rtol), left)

    labels = {"fit_intercept": True, "positive_fraction": [0.5, 0.25, 0.1]}
    alpha = np.geomspace(0.2, 3.5, n_loads)
    sparse = sm.sweep(sm.Sphere(0.5, 5), alpha, 3, n_features, repeats, **labels)
    sm.plot.sweep(sparse, right, y="norm", x="alpha")
    return figure
