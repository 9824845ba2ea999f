"""What ``softmanifold analyze`` prints."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from softmanifold._base._text import printable
from softmanifold.analysis import Analysis, Control
from softmanifold.cli import _data_report, _output
from softmanifold.cli._analyze_sets import Finding

_WIDTH = 100
_ROUNDING = 1e-12
_MOST_DECIMALS = 6


def result(findings: Sequence[Finding]) -> dict[str, Any]:
    """Return the object that ``--json`` prints. Several results are keyed by name, as in Python."""
    results = {finding.name: _result(finding) for finding in findings}
    return results if len(findings) > 1 else results[findings[0].name]


def _result(finding: Finding) -> dict[str, Any]:
    analysis = finding.analysis
    report = asdict(analysis) | _data_report.fields(finding.dataset)
    if analysis.recommendation:
        report["recommendation"]["options"] = analysis.recommendation.options
    return report | {"table": analysis.table.to_dict("records"), "warnings": finding.warnings}


def print_summary(findings: Sequence[Finding]) -> None:
    """Print each data set's figures and, if there are several, a table that compares them."""
    for finding in findings:
        _output.print_summary({"Data": printable(finding.source)} | lines(finding))
        click.echo()
    if len(findings) > 1:
        rows = comparison(findings)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
        click.echo()
    for note in notes(findings):
        click.echo(textwrap.fill(f"Note: {note}", _WIDTH, subsequent_indent="      "))


def notes(findings: Sequence[Finding]) -> list[str]:
    """Return each note once, with the names of its data sets unless it holds for all."""
    owners: dict[str, list[str]] = {}
    for finding in findings:
        for note in finding.analysis.notes:
            owners.setdefault(note, []).append(printable(finding.name))
    return [
        note if len(names) == len(findings) else f"{note} ({'; '.join(names)})"
        for note, names in owners.items()
    ]


def comparison(findings: Sequence[Finding]) -> list[list[str]]:
    """Return a header, and the main figures of each data set."""
    rows = [["Data", "P", "N", "Hard capacity", "Soft capacity", "Radius", "Dimension"]]
    for finding in findings:
        analysis = finding.analysis
        sizes = [str(analysis.n_manifolds), str(analysis.n_features)]
        rows.append([printable(finding.name), *sizes, *_main_figures(analysis)])
    return rows


def lines(finding: Finding) -> dict[str, str]:
    """Return the figures of one data set, by heading."""
    analysis, centers = finding.analysis, finding.analysis.centers
    found = _data_report.lines(_data_report.fields(finding.dataset))
    hard, soft, radius, dimension = _main_figures(analysis)
    found |= {
        "Hard capacity": hard,
        "Soft capacity": soft,
        "Radius": f"{radius} ({analysis.convention} convention)",
        "Dimension": f"{dimension} ({analysis.convention} convention)",
    }
    if analysis.n_manifolds > 1:
        found["Centre correlation"] = (
            f"{centers.correlation_before:.3f} before, {centers.correlation_after:.3f} after "
            f"removing {_data_report.count(centers.rank, 'shared direction')}"
        )
    found["Participation ratio"] = f"{analysis.participation_ratio:.4g}"
    if joint := analysis.joint:
        found["Joint capacity"] = _several(joint, ["hard", "soft"], "stderr")
    if control := analysis.shuffled:
        found["Shuffled labels"] = _control(control)
    if control := analysis.subsampled:
        found[f"{_data_report.count(control.n_samples or 0, 'sample')} each"] = _control(control)
    if best := analysis.recommendation:
        found["Recommended"] = f"{best.slack} slack, c = {best.c:.3g}, with an intercept"
        found["Predicted error"] = (
            f"{estimate(100 * best.error, 100 * best.error_stderr)} % of samples, "
            f"at load {best.alpha:.3g} and noise {best.sigma:.3g}"
        )
    draws = f"{analysis.n_draws} per manifold, seed {analysis.seed}"
    return found | {"Draws": draws + ("" if analysis.converged else "; NOT CONVERGED")}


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


def _main_figures(analysis: Analysis) -> list[str]:
    capacity = analysis.capacity
    owners = {"hard": capacity, "soft": capacity, "radius": analysis, "dimension": analysis}
    return [_figure(owner, name, "stderr") for name, owner in owners.items()]


def _figure(owner: object, name: str, error: str) -> str:
    if getattr(owner, f"{name}_is_bound", False):
        return f"at most {getattr(owner, name):.3g}"
    return estimate(getattr(owner, name), getattr(owner, f"{name}_{error}"))


def _several(owner: object, names: list[str], error: str) -> str:
    known = [name for name in names if not math.isnan(getattr(owner, name))]
    return ", ".join(f"{name} {_figure(owner, name, error)}" for name in known)


def _control(control: Control) -> str:
    figures = _several(control, ["hard", "soft", "radius", "dimension"], "spread")
    return f"{figures} (spread of {control.n_repeats} repeats)"
