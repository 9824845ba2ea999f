"""The solver on dense spheres and ellipsoids."""

from functools import partial

import numpy as np
import pytest

import softmanifold as sm
from conic_peers import CLARABEL, SCS
from primal_peer import LBFGS
from problems import CERTIFIED, Problem, relative_gap
from softmanifold._benchmark.pairs import SAME_WEIGHTS, SPHERE

SHAPES = {
    "Sphere(0.25, 10)": SPHERE,
    "Sphere(0.25, 5)": sm.Sphere(0.25, 5),
    "Sphere(0.2, 20)": sm.Sphere(0.2, 20),
    "Sphere(0.2, 50)": sm.Sphere(0.2, 50),
    "Sphere(1, 5)": sm.Sphere(1, 5),
    "Sphere(1, 10)": sm.Sphere(1, 10),
    "Ellipsoid of 10 axes": sm.Ellipsoid.power_law(1, 10, 0.5),
    "Ellipsoid of 50 axes": sm.Ellipsoid.power_law(1, 50, 0.25),
}
# The shape, the load as a share of its soft capacity, and c.
GRID = [
    ("Sphere(0.25, 10)", 0.15, 1),
    ("Sphere(0.25, 10)", 0.15, 100),
    ("Sphere(0.25, 10)", 0.45, 10),
    ("Sphere(0.25, 10)", 0.45, 100),
    ("Sphere(0.25, 10)", 0.45, 1e4),
    ("Sphere(0.25, 10)", 0.9, 10),
    ("Sphere(0.25, 10)", 0.97, 10),
    ("Sphere(0.25, 5)", 0.3, 1),
    ("Sphere(0.25, 5)", 0.8, 1000),
    ("Sphere(0.2, 20)", 0.6, 100),
    ("Sphere(0.2, 50)", 0.3, 10),
    ("Sphere(0.2, 50)", 0.8, 1),
    ("Ellipsoid of 10 axes", 0.7, 100),
    ("Ellipsoid of 50 axes", 0.45, 10),
]


def draw(shape, alpha, n_features, c):
    return Problem(*sm.draw(shape, round(alpha * n_features), n_features, seed=0), c)


@pytest.mark.parametrize(("name", "share", "c"), GRID)
def test_grid(race_solvers, name, share, c):
    alpha = share * sm.theory.capacity(SHAPES[name], n_threads=1).soft
    work = f"{name}, N = 1000, {share} of the soft capacity, c = {c:g}"
    race_solvers(work, draw(SHAPES[name], alpha, 1000, c), [LBFGS], at_least=1, group="shapes")


# With R = 1 some manifolds are embedded, where the primal has a kink that stops L-BFGS-B.
@pytest.mark.parametrize(
    ("name", "alpha", "c", "target"),
    [
        ("Sphere(0.25, 10)", 0.8, 10, 25),
        ("Sphere(1, 5)", 0.3, 10, 110),
        ("Sphere(1, 10)", 0.15, 100, 165),
        ("Sphere(1, 10)", 0.19, 10, 225),
    ],
)
def test_passes(race, name, alpha, c, target):
    problem = draw(SHAPES[name], alpha, 2000, c)
    centers, axes, w = problem.data.centers, problem.data.axes.reshape(-1, 2000), np.ones(2000)
    race(
        f"{name}, N = 2000, α = {alpha}, c = {c:g}",
        problem.solve,
        yardsticks={"one pass": lambda: (centers @ w, axes @ w)},
        agreement=CERTIFIED,
        error=relative_gap,
        at_most=target,
    )


def test_cone_solvers(race_solvers):
    """They take minutes at N = 1000, where they are far from the strongest peer."""
    work = "Sphere(0.25, 10), N = 200, α = 0.8, c = 10, with cone solvers"
    race_solvers(work, draw(SPHERE, 0.8, 200, 10), [SCS, CLARABEL, LBFGS], at_least=1)


def test_two_threads(race):
    problem = draw(SPHERE, 0.8, 2000, 10)
    race(
        "Two threads on Sphere(0.25, 10), N = 2000, α = 0.8, c = 10",
        partial(problem.solve, n_threads=2),
        {"one thread": problem.solve},
        agreement=SAME_WEIGHTS,
        error=relative_gap,
        at_least=1.6,
    )
