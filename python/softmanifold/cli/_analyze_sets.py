"""Reads and analyses each data set that the options of ``softmanifold analyze`` select."""

import itertools
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import Analysis, AnalysisWarning, analyze
from softmanifold.cli._program import warn
from softmanifold.io import Dataset, read_samples

_REPEATABLE = ("entry", "sheet", "matrix")


@dataclass(frozen=True)
class Finding:
    """One data set with its analysis.

    Attributes
    ----------
    name : str
        What tells it from the others.
    source : str
        The file, and the part of it.
    warnings : tuple of str
        The reader's and the analysis's.
    """

    name: str
    source: str
    dataset: Dataset
    analysis: Analysis
    warnings: tuple[str, ...]


def analyze_all(
    files: tuple[str, ...], options: Mapping[str, Any], settings: Mapping[str, Any]
) -> list[Finding]:
    """Read every data set before analysing any, and print the warnings."""
    selections = list(_selections(files, options))
    prefixes = {name: f"{name}: " * (len(selections) > 1) for name, _, _ in selections}
    if len(prefixes) < len(selections):
        raise ValueError("two data sets would have the same name; rename a file")
    datasets, doubts = {}, {}
    for name, _, selection in selections:
        with warnings.catch_warnings(record=True) as caught:
            datasets[name] = read_samples(**{**options, **selection})
        doubts[name] = [str(warning.message) for warning in caught]
        for text in doubts[name]:
            warn(prefixes[name] + text)
    findings = []
    analyses = _analyses(datasets, settings)
    for name, source, _ in selections:
        analysis = analyses[name]
        for text in analysis.warnings:
            warn(prefixes[name] + text)
        texts = (*doubts[name], *analysis.warnings)
        findings.append(Finding(name, source, datasets[name], analysis, texts))
    return findings


def _analyses(datasets: dict[str, Dataset], settings: Mapping[str, Any]) -> dict[str, Analysis]:
    samples = {name: dataset.samples for name, dataset in datasets.items()}
    with warnings.catch_warnings():
        # A result keeps these, along with others that are not raised.
        for category in (AnalysisWarning, ConvergenceWarning):
            warnings.simplefilter("ignore", category)
        if len(samples) > 1:
            return analyze(samples, **settings)
        return {name: analyze(only, **settings) for name, only in samples.items()}


def _selections(
    files: tuple[str, ...], options: Mapping[str, Any]
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield each data set's short name, its full one, and the arguments that select it."""
    given = {"source": files} | {option: options[option] or (None,) for option in _REPEATABLE}
    choices = {option: list(dict.fromkeys(values)) for option, values in given.items()}
    names_differ = len({Path(file).name for file in files}) == len(choices["source"])
    for values in itertools.product(*choices.values()):
        selection = dict(zip(choices, values, strict=True))
        words = {option: str(value) for option, value in selection.items() if value is not None}
        if "entry" in words:
            words["entry"] = f"entry {words['entry']}"
        if names_differ:
            words["source"] = Path(words["source"]).name
        source = ", ".join(words.values())
        name = ", ".join(word for option, word in words.items() if len(choices[option]) > 1)
        yield name or source, source, selection
