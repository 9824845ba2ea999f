"""Makes a sweep of what its store holds."""

import json
import math
import warnings
from typing import Any

import numpy as np
import pandas as pd

from softmanifold.overparameterized._model import Spectrum
from softmanifold.overparameterized._observables import OBSERVABLES
from softmanifold.overparameterized._sweep import (
    Sweep,
    _digest,
    _family,
    _model,
    _predictions,
    _result,
)
from softmanifold.runner import _Contents, _in_order, _Study

_AXES = {"n": int, "d": int, "spikes": int, "ratio": float, "exponent": float, "label_noise": float}


def from_store(contents: _Contents) -> Sweep:
    """Return every row. Calls with different kinds of spectrum leave NaN in each other's axes."""
    study, grid = contents.study, contents.study.notes.get("grid", {})
    named = {name for row in contents.rows for name in json.loads(row.key)}
    axes = [name for name in _AXES if name in (named or grid or ("n", "d", "label_noise"))]
    parameters: dict[str, Any] = {name: _AXES[name] for name in axes}
    for name in {"spikes", "ratio", "exponent"} & named:
        if not all(f'"{name}"' in row.key for row in contents.rows):
            parameters[name] = math.nan if _AXES[name] is float else 0
    table = contents.table(parameters | {"repeat": int}, [*OBSERVABLES], {"c": math.inf})
    if "spikes" in table:
        table["spikes"] = table["spikes"].where(table["spikes"] > 0)
    table = _in_order(table, [*axes, "repeat", "c"], grid)
    points = table[[*axes, "c"]].drop_duplicates()
    columns = ["d_2", "d_inf", *(f"{name}_theory" for name in OBSERVABLES)]
    known = pd.DataFrame(_known(study, points), points.index, columns, dtype=float)
    table = table.merge(points.join(known), how="left", on=[*axes, "c"])
    return _result(table if "c" in named else table.drop(columns="c"), axes, study.seed)


def _known(study: _Study, points: pd.DataFrame) -> list[dict[str, float]]:
    """Return the predictions, as far as the store tells what the model was."""
    # A store has a digest of the teacher, and may have its numbers too.
    features, weights = study.notes.get("teacher", ([0], [1.0]))
    has_teacher = _digest(np.array(features), np.array(weights)) == study.settings["teacher"]
    has_spectrum = "spectrum" in study.notes or "spectrum" not in study.settings
    if not (has_teacher and has_spectrum):
        warnings.warn(
            f"the store does not hold its {'spectrum' if has_teacher else 'teacher'}, so the "
            "predictions are NaN; repeating the call with this store gives them",
            stacklevel=5,
        )
        return [{}] * len(points)
    spectrum = Spectrum._from_runs(*study.notes["spectrum"]) if "spectrum" in study.notes else None
    known = []
    for values in points.to_dict("records"):
        point = {k: _AXES[k](values[k]) for k in _AXES if not pd.isna(values.get(k))}
        shaping = [name for name in point if name not in ("n", "label_noise")]
        make_spectrum = _family([] if spectrum else shaping, spectrum)
        model = _model(make_spectrum, dict(zip(features, weights, strict=True)), point)
        known.append(_predictions(model, point["n"], values["c"]))
    return known
