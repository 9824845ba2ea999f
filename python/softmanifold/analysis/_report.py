"""Analyses in words and figures, for a terminal or a page."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from softmanifold._base._checks import Integers
from softmanifold._base._text import printable
from softmanifold.analysis._anchors import ALIGNMENTS
from softmanifold.analysis._joint import JointCapacity
from softmanifold.analysis._record import CAPACITIES, MEASURES, QUANTITIES, AnalysisRecord
from softmanifold.analysis._results import Control
from softmanifold.analysis._verdict import p_text

Named = Mapping[Any, AnalysisRecord]

HEADINGS = [QUANTITIES[name].heading for name in MEASURES]
DRAWS_ALONE = "± is the standard error of the random draws alone, not of new trials or neurons"
NO_TEST = f"{DRAWS_ALONE}, and these sets are not matched. To test a difference, use compare."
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


def headline(analysis: AnalysisRecord) -> str:
    """Return the capacities in a sentence."""
    mean_field, joint = _figure(analysis.capacity, "hard"), analysis.joint
    if joint is None:
        return f"The mean-field capacity is {mean_field} manifolds per feature."
    among = f", {joint.subset} at a time" * (joint.subset < analysis.n_manifolds)
    return (
        f"The joint capacity is {_figure(joint, 'hard')} manifolds per feature, for "
        f"{analysis.n_manifolds} manifolds{among}. The mean-field one is {mean_field}."
    )


def coverage(analysis: AnalysisRecord) -> str:
    """Say what the intervals cover, and that they are not for all the samples if that is so."""
    text = analysis.intervals.covers if analysis.intervals else ""
    if kept := analysis.subsampled:
        text += f" They are for {count(kept.n_samples or 0, 'sample')} of each manifold."
    return text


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
    found["Errors"] = DRAWS_ALONE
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
    ratio = estimate(analysis.participation_ratio, analysis.participation_ratio_stderr)
    if not math.isnan(analysis.corrected_participation_ratio):
        corrected = _figure(analysis, "corrected_participation_ratio")
        ratio += f"; {corrected} corrected for the numbers of samples and features"
    found[QUANTITIES["participation_ratio"].heading] = ratio
    found |= _control_lines(analysis) | _pair_lines(analysis)
    if best := analysis.recommendation:
        found["Recommended"] = f"{best.slack} slack, c = {best.c:.3g}, with an intercept"
        found["Predicted error"] = (
            f"{estimate(100 * best.error, 100 * best.error_stderr)} % of samples under random "
            f"labels, at load {best.alpha:.3g} and noise {best.sigma:.3g}"
        )
    draws = f"{analysis.n_draws} per manifold, seed {analysis.seed}"
    return found | {"Draws": draws + ("" if analysis.converged else "; NOT CONVERGED")}


def _control_lines(analysis: AnalysisRecord) -> dict[str, str]:
    found = {}
    if kept := analysis.subsampled:
        found[f"{count(kept.n_samples or 0, 'sample')} each"] = _control(kept)
    if null := analysis.shuffled:
        each = f"; {count(null.n_samples, 'sample')} each" if null.n_samples else ""
        found["Shuffled labels"] = _control(null) + each
        found["Against shuffled"] = ", ".join(
            f"{row[0]}: p {row[3]}" for row in _tests(analysis, "= ")
        )
    if curve := analysis.curve:
        for name, values in {"Joint": curve.joint, "Hard": curve.mean_field}.items():
            steps = (f"{n}: {value:.3g}" for n, value in zip(curve.n_samples, values, strict=True))
            if not math.isnan(values[-1]):
                found[f"{name} capacity by samples"] = ", ".join(steps)
    return found


def _control(control: Control) -> str:
    figures = _several(control, MEASURES, "spread")
    if not math.isnan(control.joint_hard):
        figures += f", joint {_figure(control, 'joint_hard', 'spread')}"
    return f"{figures} (spread of {control.n_repeats} repeats)"


def controls(analyses: Named) -> list[list[str]]:
    """Return a header and each capacity beside its shuffled control; nothing without any."""
    rows = [[printable(name), *row] for name, each in analyses.items() for row in _tests(each)]
    return [["Data", "Capacity", "As labelled", "Shuffled", "p"], *rows] if rows else []


def _tests(analysis: AnalysisRecord, equals: str = "") -> list[list[str]]:
    null, kept, rows = analysis.shuffled, analysis.subsampled, []
    if null is None:
        return []
    if analysis.joint:
        value = _figure(kept, "joint_hard") if kept else _figure(analysis.joint, "hard")
        rows.append(
            ["joint", value, _figure(null, "joint_hard"), p_text(null.joint_p_value, equals)]
        )
    value = _figure(kept or analysis.capacity, "hard")
    rows.append(["mean-field", value, _figure(null, "hard"), p_text(null.p_value, equals)])
    each = f", {count(null.n_samples, 'sample')} each" if null.n_samples else ""
    return [[row[0] + each, *row[1:]] for row in rows]


def _pair_lines(analysis: AnalysisRecord) -> dict[str, str]:
    found = {}
    if pairs := analysis.pairwise:
        found["Lowest pair capacities"] = pairs._worst(pairs.capacity, -1)
    if learned := analysis.few_shot:
        found[f"{learned.shots}-shot error"] = estimate(learned.mean_error, 0) + " on average"
        found["Most often mistaken"] = learned._worst(learned.error, link="for") or "unknown"
    return found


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
