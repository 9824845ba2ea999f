"""Lays manifolds out as the core's blocks of rows, and reads anchors back from coefficients."""

import math
from typing import Any

import numpy as np

from softmanifold._base import _memory
from softmanifold._base._checks import Floats, Integers
from softmanifold._base._native import core
from softmanifold._model._lazy import LazyManifolds
from softmanifold._model._problem import Problem
from softmanifold._model._solution import CONVERGED
from softmanifold.manifolds import Manifolds, Oracle, Samples, _ShapedManifolds

Result = dict[str, Any]
# Arrays, the order of their rows, the distinct shapes, and which of them each manifold has.
_Layout = tuple[list[Any], Integers, list[core.Shape], Integers]

_METHODS_ON_ROWS = core.Method.cutting_plane, core.Method.newton
# A lazy instance of more entries than this is never stored.
_MOST_ENTRIES_TO_COMPLETE = 1 << 26
# The vectors of one entry per row that a lazy solve keeps beside the matrix, with each result.
_WORKING_VECTORS = 16
# Asking the system what is free takes longer than copying fewer bytes than this is worth.
_SMALL_DATA = 1 << 24


def run_core(problem: Problem, c: Floats, settings: dict[str, Any]) -> list[Result]:
    """Solve for each of the ascending values of c."""
    manifolds = problem.constrained
    options = {
        "y": problem.constrained_y,
        "c": c,
        "penalty": getattr(core.Penalty, problem.penalty),
        "fit_intercept": problem.fit_intercept,
        "least_slack": problem.on_inseparable == "least_slack",
        "copy_limit": 0.0,
        **settings,
    }
    if isinstance(manifolds, LazyManifolds):
        results = _run_lazy(manifolds, options)
    elif isinstance(manifolds, Oracle):
        sizes = manifolds.n_manifolds, manifolds.n_features
        results = core.solve_oracle(manifolds._ask, *sizes, **options)
    elif isinstance(manifolds, Samples):
        results = _run_stored(_samples(manifolds), manifolds.n_features, options)
    else:
        results = _run_stored(_shapes(manifolds._dense()), manifolds.n_features, options)
    for result in results:
        result.update(status=result["status"].name, method=result["method"].name.replace("_", "-"))
    return results


def read_anchors(
    problem: Problem, weights: Floats, totals: Floats, coefficients: Floats
) -> Floats | list[Floats]:
    """Return each manifold's anchor, or its worst point where it has no dual weight."""
    manifolds, y = problem.constrained, problem.constrained_y
    if isinstance(manifolds, _ShapedManifolds):
        dims = manifolds._dims
        coordinates = np.delete(coefficients, manifolds._center_rows())
        coordinates /= np.repeat(np.where(totals > 0, totals, 1.0), dims)
        _, along_axes = manifolds._products(weights)
        for shape, members, places in manifolds._batches():
            idle = totals[members] == 0
            v = y[members[idle], np.newaxis] * along_axes[places[idle]]
            coordinates[places[idle]] = shape._worst_point(v)
        if dims.min() == dims.max():
            return coordinates.reshape(len(dims), dims[0])
        return np.split(coordinates, np.cumsum(dims)[:-1])
    points = manifolds._worst_points(lambda mu: y[mu] * weights)
    if isinstance(manifolds, Oracle):
        sums = coefficients.reshape(points.shape)
    else:
        blocks = np.split(coefficients, np.cumsum(manifolds.counts)[:-1])
        pairs = zip(blocks, manifolds._members(), strict=True)
        sums = np.array([z[z > 0] @ manifolds.X[rows[z > 0]] for z, rows in pairs])
    points[totals > 0] = sums[totals > 0] / totals[totals > 0, np.newaxis]
    return points


def _run_stored(layout: _Layout, n_features: int, options: dict[str, Any]) -> list[Result]:
    copy_limit, n_bytes = options["memory_limit"], sum(array.nbytes for array in layout[0])
    if n_bytes > _SMALL_DATA:
        copy_limit = min(copy_limit, _memory.memory_limit() - n_bytes, _memory.available())
    return list(core.solve_stored(*layout, n_features, **options | {"copy_limit": copy_limit}))


def _sweeps_worth_completing(n_rows: int, n_features: int) -> int:
    """Return the lazy sweeps after which it is cheaper to store the instance and start again.

    T lazy sweeps take about 1.7 T² ns for each row and feature. Storing replays them, and with a
    dense solve as long takes a further 15 + T/2 ns for each entry. At this T, the whole of that is
    less than running half as long again.
    """
    return 60 + n_rows * n_features // (n_rows + n_features)


def _run_lazy(manifolds: LazyManifolds, options: dict[str, Any]) -> list[Result]:
    matrix, (shapes, kinds) = manifolds._matrix, manifolds._kinds

    def run_dense(**changes: Any) -> list[Result]:
        return _run_stored(_shapes(manifolds.to_dense()), manifolds.n_features, options | changes)

    with matrix.lock:
        if matrix.dense is not None or options["method"] in _METHODS_ON_ROWS:
            return run_dense()
        budget, limit = min(options["memory_limit"], matrix.budget()), options["max_iter"]
        patience = _sweeps_worth_completing(*matrix.shape)
        may_complete = (
            options["method"] == core.Method.auto
            and limit > patience
            and math.prod(matrix.shape) <= min(_MOST_ENTRIES_TO_COMPLETE, budget / 64)
        )
        changes = {
            "memory_limit": budget - 8 * sum(matrix.shape) * (_WORKING_VECTORS + len(options["c"])),
            "max_iter": patience if may_complete else limit,
        }
        twins = [shape._core() for shape in shapes]
        results: list[Result] = core.solve_lazy(
            matrix.lazy, twins, kinds, manifolds._norms, **options | changes
        )
        failed = [i for i, result in enumerate(results) if result["status"].name not in CONVERGED]
        if may_complete and failed:
            retried = run_dense(c=options["c"][failed], max_iter=limit - changes["max_iter"])
            for i, result in zip(failed, retried, strict=True):
                results[i] = result | {"n_iter": result["n_iter"] + results[i]["n_iter"]}
        return results


def _samples(samples: Samples) -> _Layout:
    sizes, kinds = np.unique(samples.counts, return_inverse=True)
    return [samples.X], samples._order(), [core.simplex(size) for size in sizes], kinds


def _shapes(manifolds: Manifolds) -> _Layout:
    (shapes, kinds), dims, count = manifolds._kinds, manifolds._dims, manifolds.n_manifolds
    order = np.arange(count)
    if dims.any():
        # The core lists all the centres and then all the axes; put each centre before its own axes.
        order = np.insert(count + np.arange(dims.sum()), np.cumsum(dims) - dims, order)
    axes = manifolds.axes if isinstance(manifolds.axes, tuple) else (manifolds.axes,)
    return [manifolds.centers, *axes], order, [shape._core() for shape in shapes], kinds
