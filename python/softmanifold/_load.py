"""Opens whatever the package has saved."""

from __future__ import annotations

import os
import pkgutil
from typing import Any

from softmanifold._base import _json
from softmanifold._base._text import printable
from softmanifold._model import _classifier_file
from softmanifold._model._classifier import Classifier
from softmanifold.analysis import _saved
from softmanifold.runner import _read_store

_SQLITE = b"SQLite format 3\0"
# For each kind of study, the function that makes its result from the contents of its store.
_STORES = {
    "sweep": "softmanifold.studies._sweep:from_store",
    "scaling": "softmanifold.studies._scaling:from_store",
    "overparameterized": "softmanifold.overparameterized._stored:from_store",
    "comparison": "softmanifold.analysis._compare:from_store",
    "analysis": "softmanifold.analysis._layers:from_store",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a store or a saved result, whatever its kind.

    A store gives all the rows that it holds, from every call that used it, even while its study
    is running. No instance is solved and the file is not changed. A store keeps no function, so
    an `Ensemble` or a `CustomShape` comes back as an ensemble that cannot be drawn. A scaling
    study is fitted to what it has measured; with fewer than two sizes its parameters are NaN.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    Sweep, Scaling, overparameterized.Sweep, Classifier, or a result of `analysis`
        What the call that wrote the file returns.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is damaged, of another kind, or of a later format.

    Warns
    -----
    UserWarning
        If the rows lack an observable or their theory, or a scaling study is unfinished.
    """
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must name a file, got {path!r}")
    name, location = os.fspath(path), os.path.expanduser(path)
    if os.path.exists(location) and not os.path.isfile(location):
        raise ValueError(f"cannot load {name!r}: it is a directory or a device")
    with open(location, "rb") as file:
        start = file.read(len(_SQLITE))
    return _store(name) if _SQLITE.startswith(start) else _document(location)


def _store(name: str) -> Any:
    if (contents := _read_store(name)) is None:
        raise ValueError(f"cannot load {name!r}: it is empty")
    if (kind := contents.study.kind) not in _STORES:
        raise ValueError(
            f"cannot load {name!r}: this release has no study of the kind {printable(kind, 40)!r}"
        )
    try:
        return pkgutil.resolve_name(_STORES[kind])(contents)
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
        # An edited file may hold any JSON value in any place.
        cause = str(error) if type(error) is ValueError else repr(error)
        raise ValueError(f"cannot load the {kind} in {name!r}: {printable(cause, 300)}") from error


def _document(path: str) -> Any:
    """Open a JSON file, whose entry "format" gives its kind."""
    try:
        document = _json.read(path)
        if not isinstance(document, dict) or document.get("format") != _classifier_file.FORMAT:
            return _saved.result(document)
    except ValueError as error:
        raise ValueError(f"cannot load {path!r}: {printable(error, 300)}") from None
    with _classifier_file.loading(path):
        return Classifier(**_classifier_file.arguments(document))
