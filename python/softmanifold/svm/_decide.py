"""The two transitions as yes-or-no questions, answered as soon as there is a proof either way."""

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base._native import core
from softmanifold._model._labels import Labels
from softmanifold._model._problem import Problem, pose
from softmanifold.manifolds import _AnyManifolds
from softmanifold.svm._layout import run_core
from softmanifold.svm._solve import core_settings

_ANSWERS = {"optimal": True, "trivial": False, "not_separable": False}


def has_nonzero_solution(
    manifolds: _AnyManifolds | ArrayLike,
    y: Labels,
    n_threads: int | None = None,
    memory_limit: float | None = None,
    fit_intercept: bool = False,
) -> bool | None:
    """Return whether the optimum is not w = 0, which no c changes; None if undecided."""
    problem = pose(manifolds, y, "manifold", "l2", fit_intercept, "certificate")
    return _decide(core.Question.nonzero, 1.0, problem, n_threads, memory_limit)


def is_separable(
    manifolds: _AnyManifolds | ArrayLike,
    y: Labels,
    n_threads: int | None = None,
    memory_limit: float | None = None,
    fit_intercept: bool = False,
) -> bool | None:
    """Return whether some classifier gives every point a positive field; None if undecided."""
    problem = pose(manifolds, y, "manifold", "l2", fit_intercept, "certificate")
    if fit_intercept and np.ptp(problem.y) == 0:
        # The intercept alone separates one class, with w = 0.
        return True
    return _decide(core.Question.separable, np.inf, problem, n_threads, memory_limit)


def _decide(
    question: core.Question,
    c: float,
    problem: Problem,
    n_threads: int | None,
    memory_limit: float | None,
) -> bool | None:
    settings = core_settings(n_threads=n_threads, memory_limit=memory_limit)
    (result,) = run_core(problem, np.array([c]), settings | {"question": question})
    return _ANSWERS.get(result["status"])
