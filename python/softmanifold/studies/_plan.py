"""Turns the arguments of a sweep into a checked grid, its jobs and its theory."""

import inspect
import itertools
import math
import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from softmanifold._base import _checks
from softmanifold._model._ensemble import Ensemble
from softmanifold._model._problem import c_values
from softmanifold.runner import _axis, _check_rows, _Job, _progress_bar
from softmanifold.runner._job import encode
from softmanifold.studies import _ensembles, _observables
from softmanifold.studies._ensembles import Population
from softmanifold.studies._grid import AXES
from softmanifold.studies._observables import DEFAULTS, Instance, unusual
from softmanifold.theory import NoOptimumWarning

# Below this, a lazy solve that needs hundreds of products is slower than a dense one.
_MAX_DENSE_ENTRIES = 2**24
# The theory does not depend on N.
THEORY_AXES = [name for name in AXES if name != "n_features"]
# A rule chooses one c for each combination of these.
RULE_AXES = [name for name in THEORY_AXES if name != "c"]

Rule = Callable[[Population, float, float, str], Any]
Repeats = int | Mapping[int, int] | Callable[[int], int]
Grid = Mapping[str, list[Any]]
Shapes = Mapping[str, Population]
# A point of the grid up to c, with the noise levels at which it is measured.
GridPoint = tuple[dict[str, Any], list[float]]


def _c_value(name: str, value: Any) -> float:
    if np.ndim(value) or isinstance(value, bool | str):
        raise ValueError(f"{name} must be a number or a flat list of numbers, got {value!r}")
    return float(c_values(value))


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "slack": partial(_checks.choice, options=["manifold", "center", "point"]),
    "penalty": partial(_checks.choice, options=["l2", "l1"]),
    "fit_intercept": _checks.flag,
    "positive_fraction": _checks.fraction,
    "n_features": _checks.integer,
    "alpha": _checks.number,
    "c": _c_value,
    "sigma": lambda *given: _checks.number(*given, allow_zero=True) + 0,
}


def grid(*arguments: object) -> dict[str, list[Any]]:
    """Return the values of each axis after the shape, given in the order of `AXES`."""
    return {
        name: [given] if name == "c" and callable(given) else _axis(name, given, _CHECKS[name])
        for name, given in zip(AXES[1:], arguments, strict=True)
    }


def repeats_by_size(repeats: Repeats, sizes: Sequence[int], minimum: int = 1) -> dict[int, int]:
    """Return the number of instances at each N."""
    if isinstance(repeats, Mapping):
        if missing := [size for size in sizes if size not in repeats]:
            raise ValueError(f"repeats has no entry for n_features={missing[0]}")
        repeats = repeats.__getitem__
    if not callable(repeats):
        return dict.fromkeys(sizes, _checks.integer("repeats", repeats, minimum))
    return {N: _checks.integer(f"repeats at n_features={N}", repeats(N), minimum) for N in sizes}


def check_size(grid: Grid, n_shapes: int, repeats: Mapping[int, int]) -> None:
    """Refuse a grid with too many rows."""
    lengths = [len(values) for name, values in grid.items() if name != "n_features"]
    _check_rows(n_shapes * sum(repeats.values()) * math.prod(lengths))


def check(grid: Grid, shapes: Shapes, lazy: bool | None, memory_limit: float | None) -> None:
    """Refuse a grid whose instances cannot be made."""
    if lazy not in (None, True, False):
        raise ValueError(f"lazy must be True, False or None, got {lazy!r}")
    alpha, n_features = min(grid["alpha"]), min(grid["n_features"])
    if alpha * n_features <= 0.5:
        raise ValueError(f"alpha={alpha:g} with n_features={n_features} gives no manifold")
    if max(grid["n_features"]) >= 2**62 / max(1.0, *grid["alpha"]):
        raise ValueError(
            f"alpha={max(grid['alpha']):g} with n_features={max(grid['n_features'])} "
            "is more than any machine can hold"
        )
    if "point" in grid["slack"] and lazy:
        raise ValueError("slack='point' needs dense instances, so lazy cannot be True")
    if grid["slack"] == ["point"] and not any(map(_ensembles.may_have_points, shapes.values())):
        raise ValueError(
            f"slack='point' has no meaning for {', '.join(shapes)}: it needs finitely many "
            "points; use slack='manifold' or 'center', or a Cloud"
        )
    if memory_limit is not None:
        for shape, slack, n_features, alpha in itertools.product(
            shapes.values(), grid["slack"], grid["n_features"], grid["alpha"]
        ):
            size = (shape, round(alpha * n_features), n_features)
            _ensembles.check_memory(*size, _is_lazy(size, slack, lazy), memory_limit)


def _is_lazy(size: tuple[Population, int, int], slack: str, lazy: bool | None) -> bool:
    if isinstance(size[0], Ensemble):
        return False
    if lazy is None:
        return slack != "point" and _ensembles.n_entries(*size) > _MAX_DENSE_ENTRIES
    return bool(lazy)


def points(grid: Grid, shapes: Shapes) -> list[GridPoint]:
    """List the points of the grid, in its order."""

    @cache
    def by_rule(name: str, alpha: float, sigma: float, slack: str, **options: Any) -> float:
        shape, rule = _ensembles.theory_shape(shapes[name]) or shapes[name], grid["c"][0]
        # Where every c is as good as any other, any will do.
        with warnings.catch_warnings(action="ignore", category=NoOptimumWarning):
            c = rule(shape, alpha, sigma, slack, **options)
        # Seeds and stores depend on c, and the last digits of a search differ between processors.
        return float(f"{_c_value('what the rule for c returns', c):.3g}")

    found = []
    for values in itertools.product(*(grid[name] for name in AXES[:-2])):
        point = dict(zip(AXES, values, strict=False))
        levels: dict[float, list[float]] = {}
        for c, sigma in itertools.product(grid["c"], grid["sigma"]):
            if callable(c):
                taken = _open_keywords(c)
                options = {name: point[name] for name in ("penalty", *DEFAULTS) if name in taken}
                c = by_rule(point["shape"], point["alpha"], sigma, point["slack"], **options)
            levels.setdefault(c, []).append(sigma)
        found += [({**point, "c": c}, sigmas) for c, sigmas in levels.items()]
    return found


def _open_keywords(rule: Rule) -> set[str]:
    """Return a rule's keyword-only arguments, less those that the user has fixed."""
    parameters = inspect.signature(rule).parameters.values()
    fixed = rule.keywords if isinstance(rule, partial) else {}
    if fixed.get("rule") in ("snr", "canonical"):
        # These rules of `optimal_c` are formulas of the squared penalty, which any sweep may try.
        return set()
    return {each.name for each in parameters if each.kind == each.KEYWORD_ONLY} - set(fixed)


def warn_of_another_c(points: list[GridPoint], stored: Iterable[Mapping[str, Any]]) -> None:
    """Say so if a rule chooses a c that makes a store's rows at that point of no use."""
    place = operator.itemgetter(*RULE_AXES)
    held: dict[object, set[float]] = {}
    for row in stored:
        held.setdefault(place({**DEFAULTS, **row}), set()).add(row["c"])
    for point, sigmas in points:
        for sigma in sigmas:
            if (old := held.get(place(point | {"sigma": sigma}))) and point["c"] not in old:
                warnings.warn(
                    f"the rule chooses c={point['c']:g} at alpha={point['alpha']:g} and "
                    f"sigma={sigma:g}, where the store has c={min(old):g}; such points are "
                    "computed anew, and sm.load will return the rows of both values of c",
                    stacklevel=3,
                )
                return


def jobs(
    points: list[GridPoint],
    shapes: Shapes,
    repeats: Mapping[int, int],
    lazy: bool | None,
    memory_limit: float | None,
    observables: Mapping[str, Callable[..., Any]],
) -> Iterator[_Job]:
    """Yield a job for each instance."""
    for point, sigmas in points:
        views = [{"sigma": sigma} for sigma in sigmas]
        n_manifolds = round(point["alpha"] * point["n_features"])
        size = (shapes[point["shape"]], n_manifolds, point["n_features"])
        is_lazy = _is_lazy(size, point["slack"], lazy)
        problem = {name: point[name] for name in ("c", "slack", "penalty", *DEFAULTS)}
        work = Instance(
            *size, is_lazy, **problem, memory_limit=memory_limit, observables=observables
        ).solve
        each = unusual(point) | {"n_manifolds": n_manifolds, "lazy": is_lazy}
        memory = _ensembles.memory(*size, is_lazy)
        for repeat in range(repeats[point["n_features"]]):
            yield _Job({**each, "repeat": repeat}, work, memory, views, _observables.read)


def predictions(
    points: list[GridPoint],
    shapes: Shapes,
    wanted: bool,
    n_threads: int | None,
    progress: bool,
    notes: dict[str, Any],
) -> pd.DataFrame:
    """Tabulate the theory, a point at a time so that none depends on the rest of the grid.

    What `notes` has is not computed again, and what is computed is added to them.
    """
    records, blank = [], _observables.theory_columns(None, 0)
    with _progress_bar("theory", len(points), "points", progress) as bar:
        for point, sigmas in points:
            rows = [{**point, "sigma": sigma} for sigma in sigmas]
            rows = [{name: row[name] for name in THEORY_AXES} for row in rows]
            keys = [f"theory at {encode(row)}" for row in rows]
            if wanted and not all(key in notes for key in keys):
                state = _observables.predict(shapes[point["shape"]], point, n_threads=n_threads)
                for key, sigma in zip(keys, sigmas, strict=True) if state else ():
                    notes[key] = _observables.theory_columns(state, sigma)
            records += [
                row | {name: float(notes.get(key, blank).get(name, math.nan)) for name in blank}
                for row, key in zip(rows, keys, strict=True)
            ]
            bar.update()
    return pd.DataFrame(records)
