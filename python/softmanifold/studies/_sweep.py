"""Simulations over a grid of parameters, with the theory beside them."""

from __future__ import annotations

import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._model._problem import c_values
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.runner import _axis, _Job, _progress_bar, _Runner, _Study, _summarize
from softmanifold.studies import _ensembles, _observables
from softmanifold.studies._ensembles import Population
from softmanifold.studies._grid import AXES, SweepRecord, varied_axes
from softmanifold.studies._observables import OBSERVABLES, Instance

CERTIFIED = ("optimal", "trivial")
# The theory does not depend on N.
_THEORY_AXES = ["shape", "slack", "penalty", "alpha", "c", "sigma"]
_SUFFIXES = ("", "_theory", "_theory_stderr")
# Below this, a lazy solve that needs hundreds of products is slower than a dense one.
_MAX_DENSE_ENTRIES = 2**24
# What is kept of each row while the study runs.
_BYTES_PER_ROW = 6000

Rule = Callable[[Population, float, float, str], Any]
# A point of the grid up to c, with the noise levels at which it is measured.
GridPoint = tuple[dict[str, Any], list[float]]


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(SweepRecord):
    """The result of `sweep`. docs/studies.md lists the columns.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each instance and noise level, in the order of the grid.
    summary : pandas.DataFrame
        A row for each point of the grid: means over its certified instances, their standard
        errors, and the theory.
    shapes : mapping
        The shape behind each name in the column "shape".
    seed : int
    """

    def __repr__(self) -> str:
        shown = self.summary[[*varied_axes(self.summary), "q", "q_stderr", "q_theory"]]
        return f"Sweep of {len(self.table)} rows, with the summary\n{shown}"

    def save_figure(self, path: str | os.PathLike[str]) -> None:
        """Write `plot.sweep` of √q, k and the sample error to one .png, .pdf or .svg file."""
        from softmanifold._base import _canvas
        from softmanifold.studies import _sweep_plot

        figure, axes = _canvas.panels(3)
        for ax, y in zip(axes, ["norm", "k", "error"], strict=True):
            _sweep_plot.sweep(self, ax, y=y)
        _canvas.save(figure, path)

    def select(self, **values: object) -> Self:
        """Return a part of the grid, as in ``result.select(sigma=0, c=[1, 10])``.

        Parameters
        ----------
        **values
            For any axis of the grid, the value or the list of values to keep.
        """
        table, summary = self.table, self.summary
        for name, given in values.items():
            _checks.choice("the axis to select", name, AXES)
            wanted = _axis(name, given, self._on_grid)
            table, summary = table[table[name].isin(wanted)], summary[summary[name].isin(wanted)]
        if summary.empty:
            raise ValueError(f"no point of the grid has all of {values}")
        return replace(
            self,
            table=table.reset_index(drop=True),
            summary=summary.reset_index(drop=True),
            shapes={name: self.shapes[name] for name in summary["shape"].unique()},
        )

    def _on_grid(self, name: str, value: Any) -> Any:
        """Return the value that the grid has, which may be 0.30000000000000004 for 0.3."""
        value = _ensembles.label(value) if isinstance(value, Population) else value
        present = self.summary[name].unique().tolist()
        for each in present:
            if isinstance(each, str):
                found = isinstance(value, str) and each == value
            else:
                found = isinstance(value, Real) and math.isclose(each, value, rel_tol=1e-14)
            if found:
                return each
        raise ValueError(f"{name}={value!r} is not in the sweep, which has {present}")


def sweep(
    shape: Population | Sequence[Population],
    alpha: ArrayLike,
    c: ArrayLike | Rule = 10.0,
    n_features: ArrayLike = 200,
    repeats: int = 10,
    seed: int = 0,
    store: str | os.PathLike[str] | None = None,
    *,
    slack: str | Sequence[str] = "manifold",
    penalty: str | Sequence[str] = "l2",
    sigma: ArrayLike = 0.0,
    lazy: bool | None = None,
    theory: bool = True,
    cluster: object = None,
    n_threads: int | None = None,
    progress: bool = True,
) -> Sweep:
    """Draw and solve random instances over a grid, and put the theory beside each.

    A list is an axis of the grid. An instance's seed follows from `seed` and its own parameters,
    so its row is the same in any grid, on any number of workers.

    Parameters
    ----------
    shape : Shape or Mixture, or a list
    alpha : float or list
        The load. An instance has ``round(alpha * n_features)`` manifolds.
    c : float, list or callable
        ``np.inf`` gives the max margin where there is one, and otherwise the least slack. A rule
        such as `theory.optimal_c` is called as ``c(shape, alpha, sigma, slack)`` at each point,
        and its answer is rounded to three digits.
    n_features : int or list
        N.
    repeats : int
        The instances at each point of the grid.
    seed : int
    store : path, optional
        A SQLite file that keeps each finished instance. A later call computes only what it lacks.
    slack, penalty : str or list
        As for `solve`. There is no theory for point slack or the L1 penalty.
    sigma : float or list
        The noise at which "error" is measured. Levels with one c share their instances.
    lazy : bool, optional
        By default an instance is lazy if its centres and axes have over 2**24 entries, unless it
        has point slack.
    theory : bool
        Whether to fill the theory's columns.
    cluster : distributed.Client or str, optional
        A Dask cluster, or its scheduler's address, to use instead of this machine.
    n_threads : int, optional
        The cores to use on this machine; all by default.
    progress : bool
        Whether to show a bar on standard error.

    Returns
    -------
    Sweep

    Warns
    -----
    UserWarning
        If an instance failed. Its row has the reason, and the sweep goes on.
    ConvergenceWarning
        If an instance was not certified. Its row has the gap, and the summary leaves it out.
    """
    shapes = {_ensembles.label(each): each for each in _axis("shape", shape, _ensembles.checked)}
    grid: dict[str, list[Any]] = {
        "shape": list(shapes),
        "slack": _axis(
            "slack", slack, partial(_checks.choice, options=["manifold", "center", "point"])
        ),
        "penalty": _axis("penalty", penalty, partial(_checks.choice, options=["l2", "l1"])),
        "n_features": _axis("n_features", n_features, _checks.integer),
        "alpha": _axis("alpha", alpha, _checks.number),
        "c": [c] if callable(c) else _axis("c", c, _c_value),
        "sigma": _axis("sigma", sigma, lambda *given: _checks.number(*given, allow_zero=True) + 0),
    }
    repeats = _checks.integer("repeats", repeats)
    _check_grid(grid, shapes, repeats, lazy)
    subjects = {name: _ensembles.describe(each) for name, each in shapes.items()}
    study = _Study("sweep", seed, subjects=subjects)

    with _Runner(study, store, cluster, n_threads, progress) as runner:
        # The theory comes first, so that whatever it refuses costs no simulation.
        points = _points(grid, shapes)
        predictions = _predictions(points, shapes, theory, n_threads, progress)
        table = runner.run(list(_jobs(points, shapes, repeats, lazy)), [*OBSERVABLES, "gap"])

    measurements = [name + suffix for name in OBSERVABLES for suffix in _SUFFIXES]
    table = table.merge(predictions, on=_THEORY_AXES, how="left")[
        [*AXES, "repeat", "n_manifolds", "lazy", "seed", "status", "gap", *measurements, "message"]
    ]
    _warn_of_uncertified(table)
    summary = _summarize(table, AXES, [*OBSERVABLES], usable=table["status"].isin(CERTIFIED))
    return Sweep(table, summary, shapes, study.seed, not callable(c))


def _c_value(name: str, value: Any) -> float:
    if np.ndim(value) or isinstance(value, bool | str):
        raise ValueError(f"{name} must be a number or a flat list of numbers, got {value!r}")
    return float(c_values(value))


def _check_grid(
    grid: Mapping[str, list[Any]], shapes: Mapping[str, Population], repeats: int, lazy: object
) -> None:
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
    if grid["slack"] == ["point"] and not any(
        all(member._vertices() is not None for member in _ensembles.as_mixture(shape).shapes)
        for shape in shapes.values()
    ):
        raise ValueError(
            f"slack='point' has no meaning for {', '.join(shapes)}: it needs finitely many "
            "points; use slack='manifold' or 'center', or a Cloud"
        )
    n_rows = repeats * math.prod(map(len, grid.values()))
    _checks.fits_in_memory(f"a sweep of {n_rows} rows", n_rows * _BYTES_PER_ROW)


def _points(grid: Mapping[str, list[Any]], shapes: Mapping[str, Population]) -> list[GridPoint]:
    """List the points of the grid, in its order."""

    @cache
    def by_rule(name: str, alpha: float, sigma: float, slack: str) -> float:
        c = grid["c"][0](shapes[name], alpha, sigma, slack)
        # Seeds and stores depend on c, and the last digits of a search differ between processors.
        return float(f"{_c_value('what the rule for c returns', c):.3g}")

    points = []
    for values in itertools.product(*(grid[name] for name in AXES[:-2])):
        point = dict(zip(AXES, values, strict=False))
        levels: dict[float, list[float]] = {}
        for c, sigma in itertools.product(grid["c"], grid["sigma"]):
            if callable(c):
                c = by_rule(point["shape"], point["alpha"], sigma, point["slack"])
            levels.setdefault(c, []).append(sigma)
        points += [({**point, "c": c}, sigmas) for c, sigmas in levels.items()]
    return points


def _jobs(
    points: list[GridPoint], shapes: Mapping[str, Population], repeats: int, lazy: bool | None
) -> Iterator[_Job]:
    for point, sigmas in points:
        views = [{"sigma": sigma} for sigma in sigmas]
        n_manifolds = round(point["alpha"] * point["n_features"])
        size = (shapes[point["shape"]], n_manifolds, point["n_features"])
        by_rule = point["slack"] != "point" and _ensembles.n_entries(*size) > _MAX_DENSE_ENTRIES
        is_lazy = by_rule if lazy is None else bool(lazy)
        instance = Instance(*size, is_lazy, point["c"], point["slack"], point["penalty"])
        each = point | {"n_manifolds": n_manifolds, "lazy": is_lazy}
        memory = _ensembles.memory(*size, is_lazy)
        for repeat in range(repeats):
            yield _Job({**each, "repeat": repeat}, instance.solve, memory, views, _observables.read)


def _predictions(
    points: list[GridPoint],
    shapes: Mapping[str, Population],
    wanted: bool,
    n_threads: int | None,
    progress: bool,
) -> pd.DataFrame:
    """Tabulate the theory, a point at a time so that none depends on the rest of the grid."""
    points = [each for each in points if each[0]["n_features"] == points[0][0]["n_features"]]
    records = []
    with _progress_bar("theory", len(points), "points", progress) as bar:
        for point, sigmas in points:
            shape = shapes[point["shape"]]
            problem = [point[name] for name in ("slack", "penalty", "alpha", "c")]
            state = _observables.predict(shape, *problem, n_threads=n_threads) if wanted else None
            records += [
                {**point, "sigma": sigma} | _observables.theory_columns(state, sigma)
                for sigma in sigmas
            ]
            bar.update()
    return pd.DataFrame(records).drop(columns="n_features")


def _warn_of_uncertified(table: pd.DataFrame) -> None:
    uncertified = table[~table["status"].isin([*CERTIFIED, "failed"])].drop_duplicates("seed")
    if len(uncertified):
        warnings.warn(
            f"{len(uncertified)} of {table['seed'].nunique()} instances were not certified, and "
            f"are left out of the summary: status {', '.join(uncertified['status'].unique())}, "
            f"with gaps up to {uncertified['gap'].max():.3g}",
            ConvergenceWarning,
            stacklevel=3,
        )
