"""The parts of a report: one HTML file, with no scripts and no links."""

import base64
import html
import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib

from softmanifold._base import _canvas
from softmanifold._base._text import printable
from softmanifold._base._version import __version__

_HEAD = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 70rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2rem; border-bottom: 1px solid #ccc }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .15rem 1.2rem .15rem 0 }
thead th { border-bottom: 1px solid #888; vertical-align: bottom }
tbody th { font-weight: 600 }
.answer { font-size: 1.2em; background: #eef5fb; border-left: 4px solid #0072b2;
          padding: .6rem .8rem }
.warning { background: #fff4e0; border-left: 4px solid #d55e00; padding: .4rem .8rem }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(21rem, 100%), 1fr));
         gap: 1rem }
figure { margin: 0; max-width: 36rem }
img { width: 100% }
figcaption, footer, .small { color: #555; font-size: 13px }
footer { margin-top: 2rem }
details { margin-top: .5rem; border-top: 1px solid #ddd }
summary { cursor: pointer; padding: .5rem 0; font-weight: 600 }
@media (min-width: 40rem) { thead + tbody td { white-space: nowrap } tbody th { min-width: 6em } }
@media (max-width: 40rem) { table { font-size: 13px } th, td { padding-right: .6rem } }
</style>"""
# Text stays text, so that the reader's fonts show any script; the salt makes the bytes repeat.
_SVG: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "softmanifold",
    "text.usetex": False,
}


def document(title: str, parts: Iterable[str]) -> str:
    """Return a whole page."""
    credit = tag("footer", f"softmanifold {__version__}, after Cohen & Sompolinsky (2022)")
    return "\n".join([_HEAD, tag("title", title), tag("h1", title), *parts, credit, "</html>\n"])


def folded(title: str, parts: Iterable[str]) -> str:
    """Hide parts behind their title."""
    return "\n".join(["<details>", tag("summary", title), *parts, "</details>"])


def grid(rows: Sequence[Sequence[str]]) -> str:
    """Return a table whose first row is its header."""
    return table(rows[1:], rows[0])


def tag(name: str, text: object, attributes: str = "") -> str:
    """Wrap text in an element. Every name of the user's enters the page here."""
    return f"<{name}{attributes}>{html.escape(printable(text))}</{name}>"


def paragraph(text: str, kind: str) -> str:
    """Return an "answer", a "warning" or a "small" remark."""
    return tag("p", text, f' class="{kind}"')


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    """Return a table, which scrolls by itself in a narrow window."""
    head = f"<thead><tr>{''.join(tag('th', name) for name in header)}</tr></thead>" * bool(header)
    body = "\n".join(
        f"<tr>{tag('th', first)}{''.join(tag('td', cell) for cell in rest)}</tr>"
        for first, *rest in rows
    )
    return f'<div class="table"><table>{head}<tbody>\n{body}\n</tbody></table></div>'


def figures(drawings: Mapping[str, Callable[[Any], object]]) -> str:
    """Return plots side by side, from their captions and the functions that draw them."""
    figures = "\n".join(
        f'<figure><img alt="{html.escape(caption)}" src="data:image/svg+xml;base64,{_svg(draw)}">'
        f"{tag('figcaption', caption)}</figure>"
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
