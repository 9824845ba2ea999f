"""Reads and analyses each data set that the options of ``softmanifold analyze`` select."""

import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import Analyses, AnalysisWarning, analyze
from softmanifold.cli._program import warn
from softmanifold.io import Dataset, read_samples, read_windows
from softmanifold.manifolds import Samples

_REPEATABLE = ("entry", "sheet", "matrix")


def analyze_all(
    files: tuple[str, ...], options: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[dict[str, str], dict[str, Dataset], Analyses[str]]:
    """Return the source, data and analysis under each name, and print the warnings.

    Every data set is read before any is analysed. The reader's warnings join the analysis's.
    """
    sources, datasets, doubts = read_all(files, options)
    analyses = _analyses({name: each.samples for name, each in datasets.items()}, settings)
    for name, analysis in analyses.items():
        _announce(name if len(sources) > 1 else "", analysis.warnings)
        analyses[name] = replace(analysis, warnings=(*doubts[name], *analysis.warnings))
    return sources, datasets, analyses


def read_all(
    files: tuple[str, ...], options: Mapping[str, Any]
) -> tuple[dict[str, str], dict[str, Dataset], dict[str, list[str]]]:
    """Return the source, the data and the reader's warnings under each name, and print those."""
    selections = list(_selections(files, options))
    if len({name for name, _, _ in selections}) < len(selections):
        raise ValueError("two data sets would have the same name; rename a file")
    sources, datasets, doubts = {}, {}, {}
    for name, source, selection in selections:
        arguments = {**options, **selection}
        path, windows = arguments.pop("source"), arguments.pop("window")
        with warnings.catch_warnings(record=True) as caught:
            if windows:
                found = read_windows(path, windows, **arguments)
            else:
                found = {"": read_samples(path, **arguments)}
        texts = [str(warning.message) for warning in caught]
        _announce(name if len(selections) > 1 else "", texts)
        for window, dataset in found.items():
            key = name if len(found) == 1 else f"{name}, {window}" if selections[1:] else window
            sources[key], datasets[key] = ", ".join(filter(None, [source, window])), dataset
            doubts[key] = [text for text in texts if text.split(": ")[0] not in {*found} - {window}]
    return sources, datasets, doubts


def _announce(name: str, texts: Sequence[str]) -> None:
    for text in texts:
        warn(f"{name}: {text}" if name else text)


def _analyses(samples: dict[str, Samples], settings: Mapping[str, Any]) -> Analyses[str]:
    with warnings.catch_warnings():
        # A result keeps these, along with others that are not raised.
        for category in (AnalysisWarning, ConvergenceWarning):
            warnings.simplefilter("ignore", category)
        if len(samples) > 1:
            return analyze(samples, **settings)
        return Analyses({name: analyze(only, **settings) for name, only in samples.items()})


def choices_of(files: tuple[str, ...], options: Mapping[str, Any]) -> dict[str, dict[Any, str]]:
    """Return the different values of each option that selects data, and the word for each."""
    given = {"source": files} | {option: options[option] or (None,) for option in _REPEATABLE}
    choices = {option: {value: str(value) for value in values} for option, values in given.items()}
    choices["entry"] = {value: f"entry {value}" for value in choices["entry"]}
    if len({Path(file).name for file in files}) == len(choices["source"]):
        choices["source"] = {file: Path(file).name for file in files}
    return choices


def _selections(
    files: tuple[str, ...], options: Mapping[str, Any]
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield each data set's short name, its full one, and the arguments that select it."""
    choices = choices_of(files, options)
    for values in itertools.product(*choices.values()):
        selection = dict(zip(choices, values, strict=True))
        words = {key: choices[key][value] for key, value in selection.items() if value is not None}
        source = ", ".join(words.values())
        name = ", ".join(word for option, word in words.items() if len(choices[option]) > 1)
        yield name or source, source, selection
