"""The SVM's risk and support vectors on both sides of n = d, with 10% of the labels flipped."""

import numpy as np
from matplotlib import pyplot

import softmanifold as sm

QUICK = {"n_sizes": 7, "repeats": 8}


def draw(n_sizes=15, repeats=40):
    """Sweep the number of samples."""
    n = np.geomspace(20, 1000, n_sizes).round()
    result = sm.overparameterized.sweep(n, d=100, label_noise=0.1, repeats=repeats)
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(8, 3.4))
    sm.plot.risks(result, left).set_ylim(0, 1)
    sm.plot.support_vectors(result, right)
    figure.suptitle("d = 100, isotropic, ν = 0.1, c = ∞")
    return figure
