"""Simulations over a grid of models, beside their predictions."""

from __future__ import annotations

import hashlib
import itertools
import math
import operator
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.overparameterized import _arguments
from softmanifold.overparameterized._draw import draw_compact, stored_numbers
from softmanifold.overparameterized._estimators import interpolator, svm, tall_fit
from softmanifold.overparameterized._gram import Gram, workspace_bytes
from softmanifold.overparameterized._model import Model, Spectrum, Teacher, as_spectrum
from softmanifold.overparameterized._observables import OBSERVABLES, predictions
from softmanifold.overparameterized._risks import risks
from softmanifold.runner import (
    _axis,
    _byte_limit,
    _check_instance,
    _check_rows,
    _Job,
    _Runner,
    _Study,
    _summarize,
    _Tables,
)
from softmanifold.svm import solve

_NOT_CONVERGED, _NOT_SEPARABLE = "not_converged", "not_separable"
_SHOWN = ("support_fraction", "real_regression", "binary_classification", "svm_classification")
# A store keeps a teacher or a spectrum of up to this many numbers, for the predictions.
_MAX_NOTED = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(_Tables):
    """The result of `sweep`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per training set: the `parameters`, repeat, seed, status and message; d_2 and d_inf;
        support_fraction; proliferated, which is 1 if that is 1 and else 0; and each of the `Risks`
        of the estimators real, binary and svm, as in binary_classification. A prediction has the
        same name with ``_theory``, and is NaN where none applies. The interpolators are NaN where
        d < n. A set with the status "not_separable" has the SVM's limit of large c.
    summary : pandas.DataFrame
        A row per grid point, with each mean, its ``_stderr`` and its prediction.
    parameters : tuple of str
        The columns that make up the grid.
    seed : int
    """

    table: pd.DataFrame
    summary: pd.DataFrame
    parameters: tuple[str, ...]
    seed: int

    def __repr__(self) -> str:
        varied = [name for name in self.parameters if self.summary[name].nunique() > 1]
        shown = self.summary[[*varied, *_SHOWN]].dropna(axis=1, how="all")
        return f"Sweep of {len(self.table)} rows, with the summary\n{shown}"


def sweep(
    n: ArrayLike,
    d: ArrayLike | None = None,
    *,
    spikes: ArrayLike | None = None,
    ratio: ArrayLike | None = None,
    exponent: ArrayLike | None = None,
    spectrum: Spectrum | ArrayLike | None = None,
    teacher: Teacher = 0,
    label_noise: ArrayLike = 0.0,
    c: ArrayLike = np.inf,
    repeats: int = 10,
    seed: int = 0,
    store: str | os.PathLike[str] | None = None,
    cluster: object = None,
    n_threads: int | None = None,
    memory_limit: float | None = None,
    progress: bool = True,
) -> Sweep:
    """Fit both interpolators and the SVM to many training sets. A list is an axis of the grid.

    The features are isotropic unless one of the three ways to give a spectrum is used. Isotropic
    and bilevel models take the same time at any d. A long run of equal variances matters only
    through its Gram matrix, so its n × n Wishart factor is drawn instead, which is exact in
    distribution.

    Parameters
    ----------
    n, d : int or list of int
        Samples and features. Where d < n, only the SVM is fitted.
    spikes, ratio : number or list, optional
        Together they give `Spectrum.bilevel`.
    exponent : float or list of float, optional
        Gives `Spectrum.power_law`.
    spectrum : Spectrum or array_like of shape (d,), optional
        One spectrum, in place of `d`.
    teacher : int, mapping, or array_like of shape (d,)
        One teacher, as for `Model`.
    label_noise : float or list of float
        As for `Model`.
    c : float or list of float
        The SVM's price of slack. Every c sees the same training sets. The tables have a column
        for it unless it is only ``np.inf``.
    repeats : int
        The training sets at each grid point.
    seed, store, cluster, n_threads, memory_limit, progress
        As for `softmanifold.sweep`.

    Returns
    -------
    Sweep
    """
    given = {"d": d, "spikes": spikes, "ratio": ratio, "exponent": exponent}
    shaping = {name: value for name, value in given.items() if value is not None}
    spectrum = None if spectrum is None else as_spectrum(spectrum)
    make_spectrum = _family(list(shaping), spectrum)
    settings = {}
    if spectrum is not None:
        shaping, settings["spectrum"] = {"d": spectrum.d}, _digest(spectrum.levels, spectrum.counts)
    axes = {
        name: _axis(name, values, _CHECKS[name])
        for name, values in {"n": n, **shaping, "label_noise": label_noise}.items()
    }
    repeats = _checks.integer("repeats", repeats)
    prices = _axis("c", c, _arguments.price)
    # The hard margin's rows are stored under no c, as they were before there was a choice.
    views = [{} if price == np.inf else {"c": price} for price in prices]
    _check_rows(repeats * len(views) * math.prod(map(len, axes.values())))
    limit = _byte_limit(memory_limit)

    jobs, known = [], []
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        # A worker builds its own model, as a long spectrum is quicker to make than to send.
        make_model = partial(_model, make_spectrum, teacher, point)
        model, size = make_model(), point["n"]
        stored = 8 * stored_numbers(model.spectrum, size)
        memory = stored + (workspace_bytes(size) if point["d"] >= size else 3 * stored)
        what = f"a training set of n={size} and d={point['d']}"
        _checks.fits_in_memory(what, memory)
        _check_instance(what, memory, limit)
        work = partial(_measure, make_model, size)
        jobs += [
            _Job({**point, "repeat": repeat}, work, memory, views, operator.call)
            for repeat in range(repeats)
        ]
        known += [_predictions(model, size, price) for price in prices] * repeats
    settings["teacher"] = _digest(model.teacher_features, model.teacher_weights)
    noted = {"teacher": [model.teacher_features, model.teacher_weights]}
    noted |= {} if spectrum is None else {"spectrum": [spectrum.levels, spectrum.counts]}
    notes = {k: [a.tolist(), b.tolist()] for k, (a, b) in noted.items() if len(a) <= _MAX_NOTED}
    study = _Study(
        "overparameterized", seed, settings, notes={"grid": axes | {"c": prices}, **notes}
    )
    with _Runner(study, store, cluster, n_threads, progress, limit) as runner:
        table = runner.run(jobs, [*OBSERVABLES]).join(pd.DataFrame(known))
    return _result(table, list(axes), study.seed)


def _result(table: pd.DataFrame, axes: list[str], seed: int) -> Sweep:
    if "c" in table:
        table.insert(len(axes), "c", table.pop("c").fillna(np.inf))
        axes = [*axes, "c"]
    usable = table["status"].isin(["ok", _NOT_SEPARABLE])
    summary = _summarize(table, [*axes, "d_2", "d_inf"], [*OBSERVABLES], usable)
    if count := (table["status"] == _NOT_CONVERGED).sum():
        warnings.warn(
            f"the SVM did not converge on {count} of {len(table)} training sets; their rows have "
            "the gap, and the summary leaves them out",
            ConvergenceWarning,
            stacklevel=3,
        )
    return Sweep(table, summary, tuple(axes), seed)


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "n": _arguments.size,
    "d": _arguments.size,
    "spikes": _arguments.size,
    "ratio": lambda name, value: _arguments.single(name, _arguments.ratios(value)),
    "exponent": partial(_checks.number, allow_zero=True),
    "label_noise": lambda name, value: _arguments.single(name, _arguments.noise(value)),
}


def _family(names: list[str], spectrum: Spectrum | None) -> Callable[..., Spectrum]:
    """Return the function that makes a spectrum from the arguments that were given."""
    if spectrum is not None and not names:
        return lambda d: spectrum
    families: dict[tuple[str, ...], Callable[..., Spectrum]] = {
        ("d",): Spectrum.isotropic,
        ("d", "spikes", "ratio"): Spectrum.bilevel,
        ("d", "exponent"): Spectrum.power_law,
    }
    if spectrum is None and tuple(names) in families:
        return families[tuple(names)]
    got = ", ".join(names + ["spectrum"] * (spectrum is not None)) or "none of them"
    raise ValueError(
        f"give d alone, d with spikes and ratio, d with exponent, or spectrum alone; got {got}"
    )


def _model(
    make_spectrum: Callable[..., Spectrum], teacher: Teacher, point: Mapping[str, Any]
) -> Model:
    shaping = {name: value for name, value in point.items() if name not in ("n", "label_noise")}
    return Model(make_spectrum(**shaping), teacher, point["label_noise"])


def _digest(*arrays: NDArray[Any]) -> str:
    return hashlib.sha256(np.concatenate(arrays).astype("<f8").tobytes()).hexdigest()[:16]


def _measure(
    make_model: Callable[[], Model], n: int, seed: int, n_threads: int
) -> Callable[..., dict[str, Any]]:
    """Draw a training set, and return the function that gives its row for each c."""
    data, found = draw_compact(make_model(), n, seed, n_threads), {}
    X = Gram(data.X, n_threads=n_threads) if data.model.spectrum.d >= n else np.asarray(data.X)
    if isinstance(X, Gram):
        labels = {"real": data.z, "binary": data.y}
        found = {name: risks(data.model, interpolator(X, each)) for name, each in labels.items()}

    def row(c: float = np.inf) -> dict[str, Any]:
        outcome = {}
        if isinstance(X, Gram):
            fit = svm(X, data.y, c=c)
        else:
            solution = solve(X, data.y, c, n_threads=n_threads)
            if solution.status == _NOT_SEPARABLE:
                outcome = {"status": _NOT_SEPARABLE, "message": "the SVM is the limit of large c"}
                solution = solve(X, data.y, c, on_inseparable="least_slack", n_threads=n_threads)
            fit = tall_fit(X, data.y, solution)
        if not fit.converged:
            outcome = {"status": _NOT_CONVERGED, "message": f"the SVM's gap is {fit.gap:.3g}"}
        measured = {**found, "svm": risks(data.model, fit)}
        return {name: it.measure(fit, measured) for name, it in OBSERVABLES.items()} | outcome

    return row


def _predictions(model: Model, n: int, c: float) -> dict[str, float]:
    known = predictions(model, n, c)
    return {"d_2": model.spectrum.d_2, "d_inf": model.spectrum.d_inf} | {
        f"{name}_theory": it.theory(known) for name, it in OBSERVABLES.items()
    }
