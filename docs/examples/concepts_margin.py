"""Concepts: a solved problem in the plane, with its anchors, slacks and regimes."""

import numpy as np
from matplotlib import pyplot
from scipy.spatial import ConvexHull

import softmanifold as sm

QUICK = {}
COLORS = {1: "C0", -1: "C1"}


def draw():
    """Solve for a few blobs and one long rod, and draw what the solver found."""
    angles = np.linspace(0, 2 * np.pi, 11, endpoint=False) + 0.2
    blob = np.column_stack([0.55 * np.cos(angles), 0.36 * np.sin(angles)])
    rod = np.outer(np.linspace(-1.1, 1.1, 6), [1, 0])
    centers = [(-2.6, 2.1), (0.3, 1.95), (-1.9, 0.75), (2.3, 0.85), (-1.4, -1.75), (1.7, -2.1)]
    clouds = [center + blob for center in centers] + [np.add((0.3, -0.6), rod)]
    groups = np.repeat(range(len(clouds)), list(map(len, clouds)))
    y = np.array([1, 1, 1, 1, -1, -1, -1])
    solution = sm.solve(sm.Samples(np.vstack(clouds), groups), y, c=1.5)

    figure, ax = pyplot.subplots(figsize=(7.5, 4.4))
    normal = solution.weights / (solution.weights @ solution.weights)
    for field, style, name in [(1, "--", "margin"), (0, "-", "w·x = 0"), (-1, "--", "margin")]:
        x = np.array([-3.6, 3.6])
        line = (field - solution.weights[0] * x) / solution.weights[1]
        ax.plot(x, line, style, color="0.4", linewidth=1)
        ax.annotate(name, (x[1], line[1]), (4, 0), textcoords="offset points", va="center")
    for mu, (cloud, label) in enumerate(zip(clouds, y, strict=True)):
        outline = cloud[ConvexHull(cloud, qhull_options="QJ").vertices]
        ax.fill(*outline.T, color=COLORS[label], alpha=0.3, linewidth=3)
        ax.plot(*cloud.T, ".", color=COLORS[label])
        heights = label * cloud @ solution.weights
        regime = "interior"
        if solution.slacks[mu] > 0:
            regime = "embedded" if np.ptp(heights) < 1e-3 else "touching"
            anchor = solution.anchor_points[mu]
            arrow = {"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", anchor + label * solution.slacks[mu] * normal, anchor, arrowprops=arrow)
            ax.plot(*anchor, "k*", markersize=10, label="anchor; the arrow is its slack")
        ax.text(cloud[:, 0].mean(), cloud[:, 1].max() + 0.12, regime, ha="center")
    ax.set(aspect="equal", xlim=(-3.6, 4.4))
    ax.axis("off")
    ax.legend(loc="lower left")
    return figure
