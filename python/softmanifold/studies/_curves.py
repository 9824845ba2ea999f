"""Reads measured curves, from a sweep or from the user's own table, for a fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.runner import _summarize
from softmanifold.studies._extrapolation import FLAGS, Extrapolation
from softmanifold.studies._grid import without_copies
from softmanifold.studies._observables import DEFAULTS, OBSERVABLES
from softmanifold.studies._sweep import CERTIFIED, Sweep

_KEYS = ("n_features", "alpha", "c", "sigma")
_REQUIRED = {"slack": "manifold", "penalty": "l2", **DEFAULTS}


@dataclass(frozen=True)
class Curves:
    """Measurements of one observable.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each point, with "alpha", "c", "sigma", the observable and its standard error,
        which is NaN if unknown.
    noise : ndarray, shape (points, any), or None
        ``noise @ noise.T`` is the covariance of the points, if it is known.
    """

    table: pd.DataFrame
    noise: Floats | None


def read(data: object, observable: str) -> Curves:
    """Average repeated measurements, and keep what the data say about their errors."""
    table = _checked(data, observable)
    stderr = f"{observable}_stderr"
    keys = [name for name in _KEYS if name in table]
    table = _usable(table, keys, observable)
    if stderr in table and table[stderr].notna().all():
        errors = _checks.finite_array(stderr, table[stderr], ["row"])
        if errors.min() < 0:
            raise ValueError(f"{stderr} must not be negative, got {errors.min()}")
        return Curves(table[[*keys, observable, stderr]].reset_index(drop=True), np.diag(errors))
    everything = pd.Series(True, index=table.index)
    means = _summarize(table[[*keys, observable]], keys, [observable], usable=everything)
    known = means["n_instances"].min() > 1
    noise = _scatter(table, keys, observable) if known else None
    return Curves(means[[*keys, observable, stderr]], noise)


def _checked(data: object, observable: str) -> pd.DataFrame:
    given = data.table if isinstance(data, Sweep | Extrapolation) else data
    if not isinstance(given, pd.DataFrame | dict):
        raise ValueError(
            "data must be a Sweep, an Extrapolation, a DataFrame or a dict of columns, "
            f"got {type(data).__name__}"
        )
    table = pd.DataFrame(given).reset_index(drop=True)
    if missing := [name for name in ("alpha", "c", observable) if name not in table]:
        raise ValueError(f"data lacks the columns {missing}; it has {list(table.columns)}")
    if "shape" in table and table["shape"].nunique() > 1:
        raise ValueError(
            f"data mixes the shapes {', '.join(map(str, table['shape'].unique()))}; "
            "pass the rows of one"
        )
    for name, value in _REQUIRED.items():
        if name in table and (table[name] != value).any():
            raise ValueError(
                f"data must have {name}={value!r} throughout, but has "
                f"{', '.join(map(repr, table[name].unique().tolist()))}; pass only those rows"
            )
    return table if "sigma" in table else table.assign(sigma=0.0)


def _usable(table: pd.DataFrame, keys: list[str], observable: str) -> pd.DataFrame:
    """Keep the rows that the theory should describe."""
    if "status" in table:
        table = table[table["status"].isin(CERTIFIED)]
    if "shape" in table:
        table = without_copies(table, observable)
    if "trivial" in table:
        # Within the transition's window a mean over both phases is far from the theory.
        table = table[table.groupby(keys)["trivial"].transform("max") == 0]
    table = table[~table.filter(FLAGS).any(axis=1)]
    for name in ("alpha", "sigma", observable):
        _checks.finite_array(f"column {name!r}", table[name], ["row"])
    varied = ["alpha", "c", "sigma"] if OBSERVABLES[observable].is_noisy else ["alpha", "c"]
    if (n_points := len(table.drop_duplicates(varied))) < 3:
        raise ValueError(
            "data must have at least three different points at which w is never 0 and no limit is "
            f"flagged, got {n_points}"
        )
    return table


def _scatter(table: pd.DataFrame, keys: list[str], observable: str) -> Floats:
    """Return each instance's share in the error of each mean, shape (points, instances).

    The noise levels of a sweep share their instances, so their errors are not independent.
    """
    points = table.groupby(keys, sort=False, dropna=False)
    count = points[observable].transform("count")
    deviations = table[observable] - points[observable].transform("mean")
    shared = "seed" in table and "repeat" in table
    instances = pd.factorize(table["seed"])[0] if shared else np.arange(len(table))
    noise = np.zeros((points.ngroups, instances.max() + 1))
    noise[points.ngroup(), instances] = deviations / np.sqrt(count * (count - 1))
    return noise
