"""The HTML report of a comparison."""

import math
from collections.abc import Iterator
from functools import partial

from softmanifold.analysis import _html, _verdict
from softmanifold.analysis._comparison_plot import comparison
from softmanifold.analysis._html import figures, folded, grid, paragraph, tag
from softmanifold.analysis._intervals import COMPARED, Intervals

_MOST_LISTED = 2000


def page(result: Intervals) -> str:
    """Return the report: the answer, its terms and controls, and then the detail, folded."""
    first, *others = result.measures
    grey = " Grey marks are for shuffled labels." * (not math.isnan(result._table[0].shuffled))
    drawings = {
        name: {f"The {COMPARED[name].label}.{grey}": partial(comparison, result, y=name)}
        for name in result.measures
    }
    values = grid(_verdict.values([row for row in result._table if row.measure == first]))
    shown, count = _verdict.leading(result), len(result._differences)
    parts = [
        paragraph(_verdict.answer(result), "answer"),
        *(paragraph(text, "warning") for text in result.warnings),
        *(tag("p", text) for text in _verdict.terms(result)),
        f'<div class="plots">{figures(drawings[first])}{values}</div>',
        tag("h2", "Differences" + f" ({len(shown)} of {count})" * (len(shown) < count)),
        grid(_verdict.differences(shown)),
        paragraph("The p-values are not adjusted for the number of measures.", "small"),
        *(tag("p", note) for note in result.notes),
        tag("h2", "Detail"),
    ]
    if others:
        plots = {caption: draw for name in others for caption, draw in drawings[name].items()}
        parts.append(folded("The other measures", [figures(plots)]))
    if len(shown) < count <= _MOST_LISTED:
        parts.append(folded("Every difference", [grid(_verdict.differences(result._differences))]))
    parts += (folded(str(name), _one_set(result, name)) for name in result.names)
    settings = (
        f"{result.repeats} resamplings, {result.n_draws} draws, {result.shots} shots for the "
        f"few-shot error, seed {result.seed}."
    )
    return _html.document("Comparison of manifolds", [*parts, paragraph(settings, "small")])


def _one_set(result: Intervals, name: object) -> Iterator[str]:
    yield grid(_verdict.values([row for row in result._table if row.set == name]))
    if (count := len(result.matched.n_manifolds)) > 1:
        points = [row for row in result._recordings if row.set == name]
        rows = (
            [
                COMPARED[measure].label,
                *(f"{it.value:.4g}" for it in points if it.measure == measure),
            ]
            for measure in result.measures
        )
        yield grid([["Recording", *map(str, range(1, count + 1))], *rows])
