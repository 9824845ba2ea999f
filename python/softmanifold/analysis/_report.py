"""Analyses in words and figures, for a terminal or a page."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from softmanifold._base._checks import Integers
from softmanifold._base._text import printable
from softmanifold.analysis._anchors import ALIGNMENTS
from softmanifold.analysis._joint import JointCapacity
from softmanifold.analysis._record import CAPACITIES, MEASURES, QUANTITIES, AnalysisRecord

Named = Mapping[Any, AnalysisRecord]

HEADINGS = [QUANTITIES[name].heading for name in MEASURES]
_ROUNDING = 1e-12
_MOST_DECIMALS = 6


def notes(analyses: Named) -> list[str]:
    """Return each note once, with the names of its data sets unless it holds for all."""
    owners: dict[str, list[str]] = {}
    for name, analysis in analyses.items():
        for note in analysis.notes:
            owners.setdefault(note, []).append(printable(name))
    return [
        note if len(names) == len(analyses) else f"{note} ({'; '.join(names)})"
        for note, names in owners.items()
    ]


def comparison(analyses: Named) -> list[list[str]]:
    """Return a header, and the main figures of each data set."""
    has_joint = any(each.joint for each in analyses.values())
    joint_headings = ["Joint capacity", "Subset"] * has_joint
    rows = [
        ["Data", "P", "N", *joint_headings, f"Mean-field: {HEADINGS[0].lower()}", *HEADINGS[1:]]
    ]
    for name, each in analyses.items():
        row = [printable(name), str(each.n_manifolds), str(each.n_features)]
        if has_joint:
            row += [_figure(each.joint, "hard"), str(each.joint.subset)] if each.joint else ["", ""]
        rows.append(row + [_figure(each._holder(measure), measure) for measure in MEASURES])
    return rows


def sizes(counts: Integers, n_features: int) -> dict[str, str]:
    """Return the size of a data set, by heading."""
    each = str(counts[0]) if counts.min() == counts.max() else f"{counts.min()} to {counts.max()}"
    return {
        "Manifolds": f"P = {len(counts)}",
        "Features": f"N = {n_features}",
        "Samples": f"{counts.sum()} ({each} per manifold)",
    }


def lines(analysis: AnalysisRecord) -> dict[str, str]:
    """Return the figures of one data set, by heading."""
    found = _joint_lines(analysis.joint, analysis.n_manifolds) if analysis.joint else {}
    found["Mean-field figures"] = "of independently rotated copies of the manifolds:"
    for name, heading in zip(MEASURES, HEADINGS, strict=True):
        convention = "" if name in CAPACITIES else f" ({analysis.convention} convention)"
        found[heading] = _figure(analysis._holder(name), name) + convention
    if analysis.n_manifolds > 1:
        centers = analysis.centers
        found[QUANTITIES["correlation"].heading] = (
            f"{centers.correlation_before:.3f} before, {centers.correlation_after:.3f} after "
            f"removing {count(centers.rank, 'shared direction')}"
        )
    found[QUANTITIES["participation_ratio"].heading] = estimate(analysis.participation_ratio, 0)
    for control in filter(None, [analysis.shuffled, analysis.subsampled]):
        n_kept, figures = control.n_samples, _several(control, MEASURES, "spread")
        heading = f"{count(n_kept, 'sample')} each" if n_kept else "Shuffled labels"
        found[heading] = f"{figures} (spread of {control.n_repeats} repeats)"
    if best := analysis.recommendation:
        found["Recommended"] = f"{best.slack} slack, c = {best.c:.3g}, with an intercept"
        found["Predicted error"] = (
            f"{estimate(100 * best.error, 100 * best.error_stderr)} % of samples under random "
            f"labels, at load {best.alpha:.3g} and noise {best.sigma:.3g}"
        )
    draws = f"{analysis.n_draws} per manifold, seed {analysis.seed}"
    return found | {"Draws": draws + ("" if analysis.converged else "; NOT CONVERGED")}


def _joint_lines(joint: JointCapacity, n_manifolds: int) -> dict[str, str]:
    among = f"all {n_manifolds}" if joint.subset == n_manifolds else f"subsets of {joint.subset}"
    found = {
        "Joint capacity": _several(joint, CAPACITIES, "stderr"),
        "Joint task": f"{joint.dichotomies} dichotomies of {among} manifolds, "
        f"{'with an' if joint.fit_intercept else 'no'} intercept, {joint.n_draws} draws",
    }
    # Where no weights classify the manifolds, many sets of anchors do equally well.
    if not joint.hard_is_bound:
        found["Joint geometry"] = _several(joint, ["radius", "dimension", "utility"], "stderr")
        found["Joint alignments"] = ", ".join(
            f"{QUANTITIES[name].label.split()[0]} {_figure(joint, name)}"
            for name in ALIGNMENTS
            if not math.isnan(getattr(joint, name))
        )
    return {heading: text for heading, text in found.items() if text}


def count(number: int, noun: str) -> str:
    """Return a number with its noun, in the plural if need be."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def estimate(value: float, error: float) -> str:
    """Write a value to the second digit of its error, unless that error is mere rounding."""
    if math.isnan(value):
        return "not computed"
    if not _ROUNDING * abs(value) < error < math.inf:
        return f"{value:.4g}"
    decimals = 1 - math.floor(math.log10(error))
    if not 0 <= decimals <= _MOST_DECIMALS:
        return f"{value:.4g} ± {error:.2g}"
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def _figure(owner: object, name: str, error: str = "stderr") -> str:
    if getattr(owner, f"{name}_is_bound", False):
        return f"at most {getattr(owner, name):.3g}"
    return estimate(getattr(owner, name), getattr(owner, f"{name}_{error}"))


def _several(owner: object, names: Iterable[str], error: str) -> str:
    known = [name for name in names if not math.isnan(getattr(owner, name))]
    return ", ".join(f"{name} {_figure(owner, name, error)}" for name in known)
