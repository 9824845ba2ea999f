"""The two transitions as yes-or-no questions, answered as soon as there is a proof either way."""

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base._native import core
from softmanifold._model._labels import Labels
from softmanifold._model._problem import pose
from softmanifold.manifolds import _AnyManifolds
from softmanifold.svm._layout import run_core
from softmanifold.svm._solve import core_settings

_ANSWERS = {"optimal": True, "trivial": False, "not_separable": False}


def has_nonzero_solution(
    manifolds: _AnyManifolds | ArrayLike,
    y: Labels,
    n_threads: int | None = None,
    memory_limit: float | None = None,
) -> bool | None:
    """Return whether the optimum is not w = 0, which no c changes; None if undecided."""
    return _decide(core.Question.nonzero, 1.0, manifolds, y, n_threads, memory_limit)


def is_separable(
    manifolds: _AnyManifolds | ArrayLike,
    y: Labels,
    n_threads: int | None = None,
    memory_limit: float | None = None,
) -> bool | None:
    """Return whether some w gives every point a positive field; None if undecided."""
    return _decide(core.Question.separable, np.inf, manifolds, y, n_threads, memory_limit)


def _decide(
    question: core.Question,
    c: float,
    manifolds: _AnyManifolds | ArrayLike,
    y: Labels,
    n_threads: int | None,
    memory_limit: float | None,
) -> bool | None:
    problem = pose(manifolds, y, "manifold", "l2", False, "certificate")
    settings = core_settings(n_threads=n_threads, memory_limit=memory_limit)
    (result,) = run_core(problem, np.array([c]), settings | {"question": question})
    return _ANSWERS.get(result["status"])
