"""The HTML report of analyses."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from softmanifold.analysis import _html, _pair_plots, _plots, _report, _verdict
from softmanifold.analysis._comparison_plot import comparison
from softmanifold.analysis._html import figures, folded, grid, paragraph, table, tag
from softmanifold.analysis._record import JOINT_ONLY, MEASURES, QUANTITIES, AnalysisRecord

_TERMS = {
    "Joint capacity": "The most manifolds per feature that a hyperplane separates, as they lie, "
    "with all their correlations. It cannot fall below P/N, so data that are not separable give "
    "only an upper bound, unless the manifolds are taken in smaller subsets.",
    "Joint geometry": "Of the anchors of that task: capacity = utility·(1 + 1/radius²)/dimension. "
    "The alignments are mean absolute cosines between the centres and axes of two manifolds.",
    "Hard capacity": "The mean-field one: under random labels, if each manifold were rotated at "
    "random. The overall value is a harmonic mean.",
    "Soft capacity": "The load from which the soft-margin classifier has zero weights, for any c.",
    "Radius, dimension": "Of the anchor points, which hold the hyperplane in place. The radius is "
    "in units of the centre's length.",
    "Recommended": "The classifier with the lowest predicted error under random labels; c is in "
    "the data's own units. For a task of your own, choose with softmanifold fit --cv.",
    "±": "One standard error of the random draws, unless a line says spread. So are the bars and "
    "bands of the plots. It does not say how much new trials would change a figure.",
}
_WHY = {
    "distance": "The distance between the means of each pair.",
    "axis_alignment": "How alike the directions are in which each pair's anchors move.",
    "center_axis_alignment": "How far each pair's anchors move towards each other's centres.",
}
_PREDICTED = {
    "c": "Predicted error under random labels, against c, in the data's units.",
    "alpha": "Predicted error under random labels, against the load.",
    "sigma": "Predicted error under random labels, against added noise, in the data's units.",
}


def page(analyses: _report.Named, about: Mapping[Any, Mapping[str, str]], ordered: bool) -> str:
    """Return the report. `about` has further lines on each data set."""
    parts = list(_side_by_side(analyses, ordered)) if len(analyses) > 1 else []
    for name, analysis in analyses.items():
        lines = {"Data": name, **about.get(name, {})}
        title = str(lines.pop("Data"))
        lead, detail = _lead(name, analysis), _detail(analysis, lines)
        if len(analyses) > 1:
            parts.append(folded(title, [*lead, *detail]))
        else:
            parts += [tag("h2", title), *lead, folded("Every figure and plot", detail)]
    notes = [tag("p", note) for note in _report.notes(analyses)]
    parts += [tag("h2", "How to read this"), *notes, folded("Terms", [table(_TERMS.items())])]
    return _html.document("Manifold analysis", parts)


def _side_by_side(analyses: _report.Named, ordered: bool) -> Iterator[str]:
    yield tag("h2", "Side by side")
    yield grid(_report.comparison(analyses))
    yield paragraph(_report.NO_TEST, "small")
    if doubtful := [str(name) for name, analysis in analyses.items() if analysis.warnings]:
        yield paragraph(f"See the warnings below for: {'; '.join(doubtful)}", "warning")
    has_joint = any(analysis.joint for analysis in analyses.values())
    first, *others = (
        (it.caption, partial(_plots.layers, analyses, y=y, ordered=ordered))
        for y, it in QUANTITIES.items()
        if has_joint or y not in JOINT_ONLY
    )
    yield figures(dict([first]))
    if controls := _report.controls(analyses):
        yield grid(controls)
    yield folded("The other measures", [figures(dict(others))])
    yield tag("h2", "Each data set")


def _lead(name: object, analysis: AnalysisRecord) -> Iterator[str]:
    """Yield the answer and its controls."""
    yield paragraph(_report.headline(analysis), "answer")
    yield from (paragraph(text, "warning") for text in analysis.warnings)
    if controls := _report.controls({name: analysis}):
        yield grid([row[1:] for row in controls])
    yield paragraph(f"{_report.DRAWS_ALONE}.", "small")
    drawings: dict[str, Any] = {}
    if found := analysis.intervals:
        yield grid(_verdict.values(found._table))
        yield paragraph(_report.coverage(analysis), "small")
        drawings["The capacity with its interval, and the shuffles."] = partial(comparison, found)
    if analysis.curve:
        drawings["Capacity against the number of samples."] = partial(_plots.sample_curve, analysis)
    if pairs := analysis.pairwise:
        drawings["Each pair's capacity. Dark pairs are confusable."] = partial(
            _pair_plots.pairwise, pairs
        )
    if learned := analysis.few_shot:
        drawings["The predicted error of prototypes."] = partial(_pair_plots.few_shot, learned)
    if drawings:
        yield figures(drawings)


def _detail(analysis: AnalysisRecord, about: Mapping[str, str]) -> Iterator[str]:
    sizes = _report.sizes(analysis.manifolds.n_samples, analysis.n_features)
    yield table({**sizes, **about, **_report.lines(analysis)}.items())
    predicted = _PREDICTED if analysis.prediction and analysis.recommendation else {}
    drawings: dict[str, Any] = {
        "Each manifold's capacity; the lines are the overall values.": _plots.manifolds,
        "Each manifold's radius and dimension.": _plots.geometry,
        **{caption: partial(_plots.predicted_error, x=x) for x, caption in predicted.items()},
    }
    drawings = {caption: partial(draw, analysis) for caption, draw in drawings.items()}
    if pairs := analysis.pairwise:
        drawings |= {text: partial(_pair_plots.pairwise, pairs, y=y) for y, text in _WHY.items()}
    yield figures(drawings)
    rows = (
        [row["name"], row["n_samples"]]
        + [_report.estimate(row[name], row[f"{name}_stderr"]) for name in MEASURES]
        for row in analysis.table.to_dict("records")
    )
    listing = table(rows, ["Manifold", "Samples", *_report.HEADINGS])
    yield folded("Table of manifolds", [paragraph(f"{_report.DRAWS_ALONE}.", "small"), listing])
