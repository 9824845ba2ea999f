"""Concepts: the hard and the soft capacity, and the mean-field one against the joint one."""

import numpy as np
from matplotlib import pyplot

import softmanifold as sm

QUICK = {"n_correlations": 2}


def draw(n_correlations=8):
    """Draw the norm against the load, then the capacities as the axes of manifolds align."""
    figure, ax = pyplot.subplot_mosaic("ab", figsize=(8, 3.2))
    sphere = sm.Sphere(radius=0.25, dim=10)
    limits, alpha = sm.theory.capacity(sphere), np.linspace(0.02, 2.2, 300)
    for c in (1, 10, 100, np.inf):
        ax["a"].plot(
            alpha,
            np.sqrt(sm.theory.predict(sphere, alpha, c).q),
            label=f"c = {c:g}".replace("inf", "∞"),
        )
    for name, load in [("hard capacity", limits.hard), ("soft capacity", limits.soft)]:
        ax["a"].axvline(load, color="0.4", linestyle=":")
        ax["a"].text(load, 4.05, name, ha="center")
    ax["a"].set(xlabel="load α = P/N", ylabel="norm of the classifier, √q", ylim=(0, 4))
    ax["a"].legend(loc=(0.5, 0.6))

    normal = np.random.default_rng(0).standard_normal
    centers, own, common = normal((30, 1, 300)), normal((30, 12, 300)), normal((12, 300))
    correlations, capacities = np.linspace(0, 1, n_correlations), []
    for correlation in correlations:
        offsets = np.sqrt(1 - correlation) * own + np.sqrt(correlation) * common
        samples = sm.Samples(np.vstack(centers + offsets), np.repeat(range(30), 12))
        mean_field = sm.analyze(samples, rank=0, joint=False).capacity
        joint = sm.joint_capacity(samples, seed=0)
        capacities.append([joint.hard, joint.hard_stderr, mean_field.hard, mean_field.hard_stderr])
    values = np.transpose(capacities)
    ax["b"].errorbar(correlations, *values[:2], fmt="o-", markersize=4, label="joint")
    ax["b"].errorbar(correlations, *values[2:], fmt="o-", markersize=4, label="mean-field")
    ax["b"].set(xlabel="share of the variance along common axes", ylabel="hard capacity")
    ax["b"].legend()
    return figure
