"""Simulations over a grid of parameters, with the theory beside them."""

from __future__ import annotations

import math
import os
import reprlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._model._solution import ConvergenceWarning, Solution
from softmanifold.runner import (
    _axis,
    _byte_limit,
    _Contents,
    _in_order,
    _Runner,
    _Study,
    _summarize,
)
from softmanifold.studies import _ensembles, _plan
from softmanifold.studies._ensembles import Population
from softmanifold.studies._grid import AXES, SweepRecord, varied_axes
from softmanifold.studies._observables import DEFAULTS, OBSERVABLES
from softmanifold.studies._plan import RULE_AXES, THEORY_AXES, Repeats, Rule

CERTIFIED = ("optimal", "trivial")
_SUFFIXES = ("", "_theory", "_theory_stderr")
_INSTANCE = (*AXES, "repeat", "n_manifolds", "lazy", "seed", "status", "gap")
# The columns of a sweep's tables, of its extrapolation, and of the table behind its plot.
_RESERVED = (
    *(*_INSTANCE, *OBSERVABLES, "message", "n_instances", "n_excluded"),
    *("slope", "n_sizes", "chi_square", "in_window", "unphysical", "sweep"),
)
_PARAMETERS = {
    **dict.fromkeys(["shape", "slack", "penalty"], str),
    **dict.fromkeys(["n_features", "n_manifolds", "repeat"], int),
    **{"alpha": float, "c": float, "lazy": bool, **DEFAULTS},
}


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(SweepRecord):
    """The result of `sweep`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each instance and noise level, in the order of the grid.
    summary : pandas.DataFrame
        A row for each point of the grid: each observable's mean, ``NAME_stderr`` and the theory.
        Only certified instances enter it: "n_instances" counts them, and "n_excluded" the rest.
    shapes : mapping
        The shape or ensemble behind each name in the column "shape".
    seed : int

    Notes
    -----
    The columns of `table` are the axes of the grid, "repeat", "n_manifolds", and these:

    lazy, seed
        ``draw(shape, n_manifolds, n_features, seed, lazy)``, with the row's `positive_fraction`,
        draws the instance again. The rows of an ensemble are never marked lazy.
    status, gap, message
        As in `Solution`. The status is "failed", with the reason in "message", if the instance
        raised an error or killed its worker.
    q, norm
        ‖w‖²/N and its root.
    k
        The second order parameter, measured as √(q / α⟨β²(1 + ‖anchor‖²)⟩) from the dual weights
        β. NaN for point slack.
    error
        The share of samples that are misclassified at the noise `sigma`.
    manifold_error
        The share of slacks above 1, without noise. Under centre slack it counts centres.
    mean_slack, mean_square_slack
        ⟨s⟩ and ⟨s²⟩.
    support
        The share of dual weights that are positive.
    radius, dimension
        R_M and D_M (eqs 56-57) of the instance's anchors, with t recovered from
        v = √q·t + kβ·anchor. NaN if w = 0, and for centre or point slack.
    trivial
        1 if w = 0, and otherwise 0. Without an intercept, both error rates are then ½.
    NAME_theory, NAME_theory_stderr
        `theory.predict` for each observable from "q" on. NaN where there is no theory, or with
        ``theory=False``.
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
        if isinstance(value, Population):
            label = _ensembles.label(value)
            value = next((key for key, each in self.shapes.items() if each == value), label)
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
    shape: Population | Sequence[Population] | Mapping[str, Population],
    alpha: ArrayLike,
    c: ArrayLike | Rule = 10.0,
    n_features: ArrayLike = 200,
    repeats: Repeats = 10,
    seed: int = 0,
    store: str | os.PathLike[str] | None = None,
    *,
    slack: str | Sequence[str] = "manifold",
    penalty: str | Sequence[str] = "l2",
    fit_intercept: bool | Sequence[bool] = False,
    positive_fraction: ArrayLike = 0.5,
    sigma: ArrayLike = 0.0,
    observables: Mapping[str, Callable[[Solution], float]] | None = None,
    lazy: bool | None = None,
    theory: bool = True,
    cluster: object = None,
    n_threads: int | None = None,
    memory_limit: float | None = None,
    progress: bool = True,
) -> Sweep:
    """Draw and solve random instances over a grid, and put the theory beside each.

    A list is an axis of the grid. An instance's seed follows from `seed` and its own parameters,
    so its row is the same in any grid, on any number of workers.

    Parameters
    ----------
    shape : Shape, Mixture or Ensemble; or a list, or a mapping from names
        A name given in a mapping is shown in tables and plots, and changes no seed.
    alpha : float or list
        The load. An instance has ``round(alpha * n_features)`` manifolds, while the theory
        takes `alpha` as given, so prefer loads that make the product whole.
    c : float, list or callable
        ``np.inf`` gives the max margin where there is one, and otherwise the least slack. A rule
        such as `theory.optimal_c` is called as ``c(shape, alpha, sigma, slack)`` at each point,
        and its answer is rounded to three digits. It also gets `penalty`, `fit_intercept` and
        `positive_fraction` if it has keyword-only arguments of those names, apart from any that
        ``functools.partial`` has fixed.
    n_features : int or list
        N.
    repeats : int, mapping or callable
        The instances at each point of the grid: one number, ``{N: number}``, or a function of N.
    seed : int
    store : path, optional
        A SQLite file that keeps each finished instance. A later call computes only what it lacks.
    slack, penalty : str or list
        As for `solve`.
    fit_intercept : bool or list
        As for `solve`.
    positive_fraction : float or list
        As for `draw`. Any share but 0.5 replaces the labels of an ensemble.
    sigma : float or list
        The noise at which "error" is measured. Levels with one c share their instances.
    observables : mapping, optional
        Further columns, each a name and a function that takes the `Solution` and returns a number.
        A store knows them by name. An exception in one fails its instance.
    lazy : bool, optional
        By default an instance is lazy if its centres and axes have over 2**24 entries, unless it
        has point slack. That is P(D + 1)N, so from N = 1,381 for D = 10 and α = 0.8, on every
        machine. An ensemble draws in its own way.
    theory : bool
        Whether to fill the theory's columns.
    cluster : distributed.Client or str, optional
        A Dask cluster, or its scheduler's address, to use instead of this machine.
    n_threads : int, optional
        The cores to use on this machine. By default all that the process may use, which respects a
        container's quota and, inside a worker of joblib or another pool, ``OMP_NUM_THREADS``.
        Each core gets a process, and spare ones are shared; with 1, no process is started. Idle
        workers exit after a minute.
    memory_limit : float, optional
        The bytes that instances may use. They run together only as far as their estimated needs
        fit, a grid with a draw that cannot fit is refused, and a solve that needs more ends with
        the status "memory_limit". By default 80% of what the process may use.
    progress : bool
        Whether to show the estimated time on standard error. Sizes not yet timed are scaled by
        their memory. A terminal or a notebook gets a bar. Elsewhere a long study prints a line
        after a second, and again each time that its age has tripled.

    Returns
    -------
    Sweep

    Warns
    -----
    UserWarning
        If an instance failed. Its row has the reason, and the sweep goes on. Also if a rule
        chooses another c than the store has at that point.
    ConvergenceWarning
        If an instance was not certified. Its row has the gap, and the summary leaves it out.
    """
    given = _ensembles.named(shape)
    grid = _plan.grid(slack, penalty, fit_intercept, positive_fraction, n_features, alpha, c, sigma)
    counts = _plan.repeats_by_size(repeats, grid["n_features"])
    _plan.check_size(grid, len(given), counts)
    shapes, subjects, names = _ensembles.identified(given)
    own = _checked_observables({} if observables is None else observables)
    limit = _byte_limit(memory_limit)
    grid = {"shape": list(shapes), **grid}
    _plan.check(grid, shapes, lazy, limit)
    order = grid | {"c": []} if callable(c) else grid
    notes = {"grid": order, "rule": callable(c), "theory": bool(theory), "observables": list(own)}
    study = _Study("sweep", seed, subjects=subjects, notes=notes | names)

    with _Runner(study, store, cluster, n_threads, progress, limit) as runner:
        # The theory comes first, so that whatever it refuses costs no simulation.
        points = _plan.points(grid, shapes)
        if callable(c):
            _plan.warn_of_another_c(points, runner.finished())
        one_size = [each for each in points if each[0]["n_features"] == grid["n_features"][0]]
        found: dict[str, Any] = {}
        predictions = _plan.predictions(one_size, shapes, theory, n_threads, progress, found)
        runner.note(found)
        jobs = list(_plan.jobs(points, shapes, counts, lazy, limit, own))
        table = runner.run(jobs, [*OBSERVABLES, *own, "gap"])

    for name, default in DEFAULTS.items():
        column = table.get(name, pd.Series(default, table.index))
        table[name] = column.where(column.notna(), default).astype(type(default))
    _warn_of_uncertified(table)
    return _result(table, predictions, shapes, study, list(own))


def from_store(contents: _Contents) -> Sweep:
    """Return every row of a sweep's store."""
    notes, subjects = contents.study.notes, contents.study.subjects
    stored = {name for row in contents.rows for name in row.results} - set(_RESERVED)
    own = sorted(stored, key=[*notes.get("observables", ()), *sorted(stored)].index)
    table = contents.table(_PARAMETERS, [*OBSERVABLES, *own, "gap"], {"sigma": float})
    grid = {"shape": list(subjects), **notes.get("grid", {})}
    table = _in_order(table, [*AXES[:-1], "lazy", "repeat", "sigma"], grid)
    labels = table["shape"].unique() if len(table) else subjects
    shapes = {label: _ensembles.rebuilt(label, subjects[label]) for label in labels}
    points = [
        (dict(zip(THEORY_AXES[:-1], values, strict=True)), list(rows["sigma"].unique()))
        for values, rows in table.groupby(THEORY_AXES[:-1], sort=False)
    ]
    predictions = _plan.predictions(
        points, shapes, bool(notes.get("theory", True)), None, False, dict(notes)
    )
    return _result(table, predictions, shapes, contents.study, own)


def _result(
    table: pd.DataFrame,
    predictions: pd.DataFrame,
    shapes: Mapping[str, Population],
    study: _Study,
    own: Sequence[str],
) -> Sweep:
    measurements = [name + suffix for name in [*OBSERVABLES, *own] for suffix in _SUFFIXES]
    if len(table):
        table = table.merge(predictions, on=THEORY_AXES, how="left")
    table = table.reindex(columns=[*_INSTANCE, *measurements, "message"])
    names = _ensembles.names(shapes, study.notes)
    table["shape"] = table["shape"].map(names)
    usable = table["status"].isin(CERTIFIED)
    summary = _summarize(table, AXES, [*OBSERVABLES, *own], usable)
    named = {names[label]: shape for label, shape in shapes.items()}
    return Sweep(table, summary, named, study.seed, _c_is_axis(summary, study.notes), tuple(own))


def _c_is_axis(summary: pd.DataFrame, notes: Mapping[str, Any]) -> bool:
    """Return False if one rule chose c. A store may lack the note, or hold several calls' rows."""
    may_be_rule = notes.get("rule", summary["c"].nunique() > 1)
    return not may_be_rule or bool((summary.groupby(RULE_AXES)["c"].nunique() > 1).any())


def _checked_observables(observables: object) -> dict[str, Callable[[Solution], float]]:
    if not isinstance(observables, Mapping):
        raise ValueError(
            f"observables must map names to functions, got {reprlib.repr(observables)}"
        )
    for name, function in observables.items():
        _checks.text("the name of an observable", name)
        if name in _RESERVED or name.endswith(("_stderr", "_theory")):
            raise ValueError(
                f"observables cannot have the name {name!r}: the tables use it, and every name "
                "that ends in _stderr or _theory"
            )
        if not callable(function):
            raise ValueError(
                f"observables[{name!r}] must be callable, got {reprlib.repr(function)}"
            )
    return dict(observables)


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
