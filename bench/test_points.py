"""The solver on points: the paper's, tall and wide tables, and features far from the origin."""

from functools import partial

import numpy as np
import pytest

import softmanifold as sm
from linear_peers import CYANURE, GRAM, LINEAR_SVC, LINEAR_SVC_DUAL, REHLINE
from primal_peer import LBFGS
from problems import OBJECTIVE_ACCURACY, Problem, relative_gap, solve
from softmanifold._benchmark.timing import Agreement


def features(n_points, n_features, correlated=False):
    """Rows of norm about 1. Correlated features share ten factors, and span a decade in scale."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((n_points, n_features))
    if correlated:
        X += generator.standard_normal((n_points, 10)) @ generator.normal(0, 0.5, (10, n_features))
        X *= np.logspace(0, -1, n_features)
    return X / np.sqrt(np.mean(np.vecdot(X, X)))


def labels(X, teacher=True):
    """The sign of a teacher's field plus noise of half its size, or of noise alone."""
    generator = np.random.default_rng(1)
    fields = X @ generator.standard_normal(X.shape[1])
    return np.sign(teacher * fields / fields.std() + generator.normal(0, 0.5, len(X)))


@pytest.mark.parametrize("c", [1, 100, 1e4])
@pytest.mark.parametrize("alpha", [0.5, 1.8, 4])
def test_random(race_solvers, alpha, c):
    points, y = sm.draw(sm.Point(), round(1000 * alpha), 1000, seed=0)
    # Dual coordinate descent is quick only while the points are separable.
    leaders = [REHLINE, CYANURE] if alpha < 2 else [CYANURE, REHLINE]
    race_solvers(
        f"Points, N = 1000, α = {alpha}, c = {c:g}",
        Problem(points.centers, y, c),
        [*leaders, LINEAR_SVC, LBFGS],
        at_least=1,
        group="points",
    )


# Whether the features are correlated, and whether a teacher gives the labels.
TALL = {
    "random labels": (False, False),
    "a noisy teacher": (False, True),
    "correlated features": (True, True),
}
SLACKS = {
    "squared slack": ("l2", [LBFGS, LINEAR_SVC, CYANURE, REHLINE]),
    "hinge": ("l1", [REHLINE, LINEAR_SVC_DUAL]),
}


@pytest.mark.parametrize("name", TALL)
@pytest.mark.parametrize("slack", SLACKS)
def test_tall(race_solvers, slack, name):
    (correlated, teacher), (penalty, peers) = TALL[name], SLACKS[slack]
    X = features(40_000, 60, correlated)
    problem = Problem(X, labels(X, teacher), 10, penalty)
    race_solvers(f"40,000 × 60, {slack}, {name}, c = 10", problem, peers, at_least=1)


@pytest.mark.parametrize("name", ["independent", "correlated"])
def test_wide(race_solvers, name):
    X = features(160, 80_000, name == "correlated")
    problem = Problem(X, labels(X, teacher=False), 10)
    race_solvers(f"160 × 80,000, {name} features, c = 10", problem, [GRAM], at_most=2.5)


def objective_difference(solution, first):
    certified = solution.status == first.status == "optimal"
    return abs(solution.objective / first.objective - 1) if certified else np.nan


SAME_OBJECTIVE = Agreement(
    "relative difference in the objective", OBJECTIVE_ACCURACY, objective_difference
)
SHIFTS = {
    "an offset of 1e5": lambda X: X + 1e5,
    # Seconds since 1970, with a row each second.
    "a raw timestamp column": lambda X: np.column_stack([X, 1.7e9 + np.arange(len(X))]),
}


@pytest.mark.parametrize("name", SHIFTS)
@pytest.mark.parametrize("n_points", [3000, 50_000])
def test_intercept(race, n_points, name):
    X = features(n_points, 60)
    raw, fit = SHIFTS[name](X), partial(solve, y=labels(X), c=10, fit_intercept=True)
    race(
        f"{n_points:,} × {raw.shape[1]}, an intercept and {name}, c = 10",
        partial(fit, raw),
        {"centred": partial(fit, raw - raw.mean(axis=0))},
        agreement=SAME_OBJECTIVE,
        error=relative_gap,
        at_most=3,
    )
