"""The HTML report of analyses: one file, with no scripts and no links."""

import base64
import html
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib

from softmanifold._base import _canvas
from softmanifold._base._text import printable
from softmanifold._base._version import __version__
from softmanifold.analysis import _plots, _report
from softmanifold.analysis._record import JOINT_ONLY, MEASURES, QUANTITIES, AnalysisRecord

_HEAD = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 78rem; margin: 2rem auto; padding: 0 1.5rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1rem 0 }
th, td { text-align: left; vertical-align: top; padding: .15rem 1.5rem .15rem 0 }
thead th { border-bottom: 1px solid #888 }
tbody th, dt { font-weight: 600 }
.warning { background: #fff4e0; border-left: 4px solid #d55e00; padding: .4rem .8rem }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(22rem, 1fr)); gap: 1rem }
figure { margin: 0 }
img { width: 100% }
figcaption, footer { color: #555; font-size: 13px }
summary { cursor: pointer; margin-top: 1rem }
</style>"""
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
_PREDICTED = {
    "c": "Predicted error under random labels, against c, in the data's units.",
    "alpha": "Predicted error under random labels, against the load.",
    "sigma": "Predicted error under random labels, against added noise, in the data's units.",
}
# Text stays text, so that the reader's fonts show any script; the salt makes the bytes repeat.
_SVG: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "softmanifold",
    "text.usetex": False,
}


def page(analyses: _report.Named, about: Mapping[Any, Mapping[str, str]]) -> str:
    """Return the report. `about` has further lines on each data set."""
    parts = [_HEAD, _tag("title", "Manifold analysis"), _tag("h1", "Manifold analysis")]
    if len(analyses) > 1:
        parts += _comparison(analyses)
    for name, analysis in analyses.items():
        parts += _section(analysis, {"Data": name, **about.get(name, {})})
    parts.append(_tag("h2", "How to read this"))
    parts += [_tag("p", note) for note in _report.notes(analyses)]
    parts.append(_table(_TERMS.items()))
    credit = f"softmanifold {__version__}, after Cohen & Sompolinsky (2022)"
    return "\n".join([*parts, _tag("footer", credit), "</html>\n"])


def _comparison(analyses: _report.Named) -> Iterator[str]:
    header, *rows = _report.comparison(analyses)
    yield _tag("h2", "Side by side")
    yield _table(rows, header)
    if doubtful := [str(name) for name, analysis in analyses.items() if analysis.warnings]:
        yield _warning(f"See the warnings below for: {'; '.join(doubtful)}")
    has_joint = any(analysis.joint for analysis in analyses.values())
    shown = [y for y in QUANTITIES if has_joint or y not in JOINT_ONLY]
    yield _figures({QUANTITIES[y].caption: partial(_plots.layers, analyses, y=y) for y in shown})


def _section(analysis: AnalysisRecord, about: dict[str, str]) -> Iterator[str]:
    yield _tag("h2", about.pop("Data"))
    yield from map(_warning, analysis.warnings)
    sizes = _report.sizes(analysis.manifolds.n_samples, analysis.n_features)
    yield _table((sizes | about | _report.lines(analysis)).items())
    predicted = _PREDICTED if analysis.prediction else {}
    drawings: dict[str, Any] = {
        **{caption: partial(_plots.predicted_error, x=x) for x, caption in predicted.items()},
        "Each manifold's capacity; the lines are the overall values.": _plots.manifolds,
        "Each manifold's radius and dimension.": _plots.geometry,
    }
    yield _figures({caption: partial(draw, analysis) for caption, draw in drawings.items()})
    rows = (
        [row["name"], row["n_samples"]]
        + [_report.estimate(row[name], row[f"{name}_stderr"]) for name in MEASURES]
        for row in analysis.table.to_dict("records")
    )
    table = _table(rows, ["Manifold", "Samples", *_report.HEADINGS])
    yield f"<details><summary>Table of manifolds</summary>{table}</details>"


def _tag(name: str, text: object, attributes: str = "") -> str:
    """Wrap text in an element. Every name of the user's enters the page here."""
    return f"<{name}{attributes}>{html.escape(printable(text))}</{name}>"


def _warning(text: str) -> str:
    return _tag("p", text, ' class="warning"')


def _table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    head = f"<thead><tr>{''.join(_tag('th', name) for name in header)}</tr></thead>" * bool(header)
    body = "\n".join(
        f"<tr>{_tag('th', first)}{''.join(_tag('td', cell) for cell in rest)}</tr>"
        for first, *rest in rows
    )
    return f"<table>{head}<tbody>\n{body}\n</tbody></table>"


def _figures(drawings: dict[str, Callable[[Any], object]]) -> str:
    figures = "\n".join(
        f'<figure><img alt="{html.escape(caption)}" src="data:image/svg+xml;base64,{_svg(draw)}">'
        f"{_tag('figcaption', caption)}</figure>"
        for caption, draw in drawings.items()
    )
    return f'<div class="plots">\n{figures}\n</div>'


def _svg(draw: Callable[[Any], object]) -> str:
    image = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, (ax,) = _canvas.panels(1)
        draw(ax)
        figure.savefig(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()
