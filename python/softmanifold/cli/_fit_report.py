"""What ``softmanifold fit`` prints."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from softmanifold._model._classifier import ClassName
from softmanifold._model._fields import REGIMES
from softmanifold._model._solution import Solution
from softmanifold.analysis._report import count
from softmanifold.cli import _data_report
from softmanifold.io import Dataset
from softmanifold.io._names import show

_SOLUTION_FIELDS = (
    *("status", "converged", "objective", "gap", "q", "c", "method", "n_iter"),
    *("intercept", "weights", "slacks", "dual_weights"),
)


def result(
    dataset: Dataset,
    classes: tuple[ClassName, ClassName],
    settings: Mapping[str, Any],
    solution: Solution,
    output: str | None,
) -> dict[str, Any]:
    """Return the object that ``--json`` prints, named as the Python results are."""
    report = {name: getattr(solution, name) for name in _SOLUTION_FIELDS}
    report |= dict.fromkeys(
        ["sample_error", "manifold_error", "regimes", "regime_counts", "certificate"]
    )
    if solution.status == "not_separable":
        fields = ("dual_weights", "anchor_points", "y")
        report["certificate"] = {name: getattr(solution.certificate, name) for name in fields}
    else:
        report["sample_error"] = solution.sample_error()
        report["manifold_error"] = solution.manifold_error()
        report["regimes"] = solution.regimes
        report["regime_counts"] = {name: np.sum(solution.regimes == name) for name in REGIMES}
    return report | {
        "slack": settings["slack"],
        "penalty": settings["penalty"],
        "fit_intercept": settings["fit_intercept"],
        **_data_report.fields(dataset),
        "labels": list((dataset.labels or {}).values()),
        "classes": classes,
        "output": output,
    }


def summary(dataset: Dataset, report: Mapping[str, Any]) -> dict[str, str]:
    """Return the lines of the readable summary, by heading."""
    lines = _data_report.lines(dataset)
    for heading, name in zip(["Negative class", "Positive class"], report["classes"], strict=True):
        members = report["counts"][[label == name for label in report["labels"]]]
        lines[heading] = (
            f"{show(name)} ({count(len(members), 'manifold')}, {count(members.sum(), 'sample')})"
        )
    intercept = "with an intercept" if report["fit_intercept"] else "no intercept"
    lines["Problem"] = (
        f"c = {report['c']:g}, {report['slack']} slack, {report['penalty']} penalty, {intercept}"
    )
    iterations = count(report["n_iter"], "iteration")
    lines["Status"] = f"{report['status']} ({report['method']}, {iterations})"
    if report["status"] != "not_separable":
        lines |= _solution_lines(report)
    lines["Saved"] = report["output"] or "nothing"
    return lines


def _solution_lines(report: Mapping[str, Any]) -> dict[str, str]:
    lines = {
        "Objective": f"{report['objective']:.8g}",
        "Duality gap": f"{report['gap']:.2g}",
        "q": f"{report['q']:.5g}",
    }
    if report["fit_intercept"]:
        lines["Intercept"] = f"{report['intercept']:.5g}"
    lines["Training error"] = (
        f"{report['sample_error']:.2%} of samples, {report['manifold_error']:.2%} of manifolds"
    )
    lines["Regimes"] = ", ".join(f"{n} {name}" for name, n in report["regime_counts"].items())
    return lines
