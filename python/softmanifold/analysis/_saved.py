"""The kinds of result that a saved file may hold."""

from typing import Any

from softmanifold.analysis import _saving
from softmanifold.analysis._analyses import Analyses, Analysis, Entry
from softmanifold.analysis._compare import Comparison
from softmanifold.analysis._few_shot import FewShot
from softmanifold.analysis._pairwise import Pairwise

_KINDS = {
    "analysis": Analysis,
    "analyses": tuple[Entry, ...],
    "comparison": Comparison,
    "pairwise": Pairwise,
    "few_shot": FewShot,
}


def result(document: Any) -> Any:
    """Return what a parsed file holds."""
    kind, found = _saving.read(document, _KINDS)
    if kind != "analyses":
        return found
    if not 0 < len(analyses := Analyses(found)) == len(found):
        raise ValueError("result must list at least one analysis, each under its own name")
    return analyses
