"""Simulations over a grid of models, beside their predictions."""

from __future__ import annotations

import hashlib
import itertools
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
from softmanifold.overparameterized._estimators import interpolator, svm
from softmanifold.overparameterized._gram import Gram, workspace_bytes
from softmanifold.overparameterized._model import Model, Spectrum, Teacher, as_spectrum
from softmanifold.overparameterized._observables import OBSERVABLES
from softmanifold.overparameterized._prediction import predicted_risks
from softmanifold.overparameterized._risks import risks
from softmanifold.runner import _axis, _Job, _Runner, _Study, _summarize, _Tables

_NOT_CONVERGED = "not_converged"
_BYTES_PER_ROW = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(_Tables):
    """The result of `sweep`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per training set: the `parameters`, repeat, seed, status and message; d_2 and d_inf;
        support_fraction; proliferated, which is 1 if that is 1 and else 0; and each of the `Risks`
        of the estimators real, binary and svm, as in binary_classification. A prediction has the
        same name with ``_theory``, and is NaN where none applies.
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
        shown = [*varied, "support_fraction", "real_regression", "binary_classification"]
        return f"Sweep of {len(self.table)} rows, with the summary\n{self.summary[shown]}"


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
    repeats: int = 10,
    seed: int = 0,
    store: str | os.PathLike[str] | None = None,
    cluster: object = None,
    n_threads: int | None = None,
    progress: bool = True,
) -> Sweep:
    """Fit both interpolators and the SVM to many training sets. A list is an axis of the grid.

    The features are isotropic unless one of the three ways to give a spectrum is used. Isotropic
    and bilevel models take the same time at any d.

    Parameters
    ----------
    n, d : int or list of int
        Samples and features, with d ≥ n throughout.
    spikes, ratio : number or list, optional
        Together they give `Spectrum.bilevel`.
    exponent : float or list of float, optional
        Gives `Spectrum.power_law`.
    spectrum : Spectrum or array_like of shape (d,), optional
        One spectrum, in place of `d`.
    teacher : int, mapping, or array_like of shape (d,)
        One teacher, as for `Model`.
    label_noise : float or list of float
        Support vectors are predicted only at 0.5, where the labels are random.
    repeats : int
        The training sets at each grid point.
    seed, store, cluster, n_threads, progress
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
    n_rows = repeats * np.prod([float(len(axis)) for axis in axes.values()])
    _checks.fits_in_memory(f"a table of {n_rows:.3g} rows", n_rows * _BYTES_PER_ROW)
    _arguments.overparameterized(max(axes["n"]), min(axes["d"]))

    jobs, known = [], []
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        # A worker builds its own model, as a long spectrum is quicker to make than to send.
        make_model = partial(_model, make_spectrum, teacher, point)
        model, size = make_model(), point["n"]
        memory = workspace_bytes(size) + 8 * stored_numbers(model.spectrum, size)
        _checks.fits_in_memory(f"a training set of n={size} and d={point['d']}", memory)
        work = partial(_measure, make_model, size)
        jobs += [_Job({**point, "repeat": repeat}, work, memory) for repeat in range(repeats)]
        known += [_predictions(model, size)] * repeats
    settings["teacher"] = _digest(model.teacher_features, model.teacher_weights)
    study = _Study("overparameterized", seed, settings)
    with _Runner(study, store, cluster, n_threads, progress) as runner:
        table = runner.run(jobs, [*OBSERVABLES]).join(pd.DataFrame(known))
    summary = _summarize(
        table, [*axes, "d_2", "d_inf"], [*OBSERVABLES], usable=table["status"] == "ok"
    )
    if count := (table["status"] == _NOT_CONVERGED).sum():
        warnings.warn(
            f"the SVM did not converge on {count} of {len(table)} training sets; their rows have "
            "the gap, and the summary leaves them out",
            ConvergenceWarning,
            stacklevel=2,
        )
    return Sweep(table, summary, tuple(axes), study.seed)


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


def _measure(make_model: Callable[[], Model], n: int, seed: int, n_threads: int) -> dict[str, Any]:
    data = draw_compact(make_model(), n, seed, n_threads)
    gram = Gram(data.X, n_threads=n_threads)
    classifier = svm(gram, data.y)
    fits = {"real": interpolator(gram, data.z), "binary": interpolator(gram, data.y)}
    found = {name: risks(data.model, fit) for name, fit in {**fits, "svm": classifier}.items()}
    row = {name: it.measure(classifier, found) for name, it in OBSERVABLES.items()}
    if not classifier.converged:
        row |= {"status": _NOT_CONVERGED, "message": f"the SVM's gap is {classifier.gap:.3g}"}
    return row


def _predictions(model: Model, n: int) -> dict[str, float]:
    predicted = predicted_risks(model, n) if model.spectrum.d > n else None
    return {"d_2": model.spectrum.d_2, "d_inf": model.spectrum.d_inf} | {
        f"{name}_theory": it.theory(model, n, predicted)
        for name, it in OBSERVABLES.items()
        if it.theory
    }
