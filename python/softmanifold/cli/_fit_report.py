"""What ``softmanifold fit`` prints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from softmanifold._base._text import listing, show
from softmanifold._model._fields import REGIMES
from softmanifold._model._solution import Solution
from softmanifold.analysis._report import count, estimate
from softmanifold.cli import _data_report
from softmanifold.io import Dataset
from softmanifold.svm._cross_validation import Choice
from softmanifold.svm._task import Task

_SOLUTION_FIELDS = (
    *("status", "converged", "objective", "gap", "q", "c", "method", "n_iter"),
    *("intercept", "weights", "slacks", "dual_weights"),
)


def result(
    dataset: Dataset,
    task: Task,
    settings: Mapping[str, Any],
    solutions: Sequence[Solution],
    choice: Choice | None,
) -> dict[str, Any]:
    """Return the object that ``--json`` prints, named as the Python results are."""
    return (_problem(solutions[0]) if len(solutions) == 1 else _problems(task, solutions)) | {
        "slack": settings["slack"],
        "penalty": settings["penalty"],
        "fit_intercept": settings["fit_intercept"],
        "cv": asdict(choice) if choice else None,
        **_data_report.fields(dataset),
        "labels": list((dataset.labels or {}).values()),
        "classes": task.classes,
        "output": None,
    }


def _problem(solution: Solution) -> dict[str, Any]:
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
    return report


def _problems(task: Task, solutions: Sequence[Solution]) -> dict[str, Any]:
    """Return an entry per class for what each has of its own, and one for what they share."""
    each = list(map(_problem, solutions))
    report: dict[str, Any] = {key: [problem[key] for problem in each] for key in each[0]}
    worst = max(
        solutions,
        key=lambda one: (one.status == "not_separable", not one.converged, one.status == "trivial"),
    )
    errors: tuple[float | None, float | None] = None, None
    if worst.status != "not_separable":
        samples = task.samples
        is_wrong = task.predict(solutions, samples.X) != task.codes
        errors = is_wrong.mean(), len(np.unique(samples._index[is_wrong])) / samples.n_manifolds
    return report | {
        "statuses": report["status"],
        "status": worst.status,
        "converged": all(report["converged"]),
        "c": worst.c,
        "sample_error": errors[0],
        "manifold_error": errors[1],
    }


def summary(dataset: Dataset, report: Mapping[str, Any]) -> dict[str, str]:
    """Return the lines of the readable summary, by heading."""
    lines, classes = _data_report.lines(dataset), report["classes"]
    if len(classes) == 2:
        for heading, name in zip(["Negative class", "Positive class"], classes, strict=True):
            members = report["counts"][[label == name for label in report["labels"]]]
            sizes = f"{count(len(members), 'manifold')}, {count(members.sum(), 'sample')}"
            lines[heading] = f"{show(name)} ({sizes})"
    else:
        lines["Classes"] = f"{len(classes)}, each against the rest ({_names(classes)})"
    intercept = "with an intercept" if report["fit_intercept"] else "no intercept"
    lines["Problem"] = (
        f"c = {report['c']:g}, {report['slack']} slack, {report['penalty']} penalty, {intercept}"
    )
    lines["Status"] = f"{report['status']} ({_status_details(report)})"
    if report["status"] != "not_separable":
        lines |= _solution_lines(report)
    if cv := report["cv"]:
        lines |= _held_out_lines(cv)
    lines["Saved"] = report["output"] or "nothing"
    return lines


def _names(classes: Iterable[object]) -> str:
    return listing(map(show, classes), limit=10)


def _status_details(report: Mapping[str, Any]) -> str:
    if "statuses" not in report:
        return f"{report['method']}, {count(report['n_iter'], 'iteration')}"
    pairs = zip(report["classes"], report["statuses"], strict=True)
    names = [name for name, status in pairs if status == report["status"]]
    return "every class" if len(names) == len(report["classes"]) else _names(names)


def _solution_lines(report: Mapping[str, Any]) -> dict[str, str]:
    error = f"{report['sample_error']:.2%} of samples, {report['manifold_error']:.2%} of manifolds"
    if "statuses" in report:
        return {"Duality gap": f"at most {max(report['gap']):.2g}", "Training error": error}
    lines = {
        "Objective": f"{report['objective']:.8g}",
        "Duality gap": f"{report['gap']:.2g}",
        "q": f"{report['q']:.5g}",
    }
    if report["fit_intercept"]:
        lines["Intercept"] = f"{report['intercept']:.5g}"
    lines["Training error"] = error
    lines["Regimes"] = ", ".join(f"{n} {name}" for name, n in report["regime_counts"].items())
    return lines


def _held_out_lines(cv: Mapping[str, Any]) -> dict[str, str]:
    kinds, errors = cv["candidates"]["slack"], cv["candidates"]["error"]
    lines = {
        "Held-out error": f"{estimate(100 * cv['error'], 100 * cv['error_stderr'])} % of "
        f"{cv['scoring']}s ({cv['n_folds']} folds; the lowest of {count(len(errors), 'candidate')})"
    }
    best = [f"{kind} {errors[kinds == kind].min():.2%}" for kind in dict.fromkeys(kinds)]
    return lines | ({"Best by slack": ", ".join(best)} if len(best) > 1 else {})
