"""Saved results come back whole, and a damaged file gives one line."""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import softmanifold as sm
from support import areas
from support.processes import run_python

GENERATOR = np.random.default_rng(0)
A, B = (areas.gaussian(GENERATOR, 6, 20, n_objects=3) for _ in range(2))


@pytest.fixture(scope="module")
def results():
    named = sm.Samples(A.X, np.array(["=a", "é\n", "c"])[A.groups])
    parts = {"shuffle": True, "subsample": 6, "curve": True, "pairwise": True, "shots": 2}
    full = sm.analyze(named, intervals=True, relative_stderr=0.05, n_threads=1, **parts)
    points = sm.analyze(sm.Samples(B.X[:4], [0.5, 1, 2, 3]), joint=False, predict=False)
    sets = {"a": [A, B], (1, "b"): [B, A]}
    return {
        "analysis": full,
        "analyses": sm.analysis.Analyses({3: points, ("x", 1.5): points, "3": points}),
        "comparison": sm.compare(sets, repeats=4, n_draws=8, n_threads=1),
        "pairwise": full.pairwise,
        "few_shot": sm.few_shot(A),
    }


def assert_same(found, expected):
    assert isinstance(expected, type(found) | np.generic)
    if dataclasses.is_dataclass(expected):
        assert_same(vars(found), vars(expected))
    elif isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_same(tuple(found.values()), tuple(expected.values()))
    elif isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("kind", ["analysis", "analyses", "comparison", "pairwise", "few_shot"])
def test_a_result_comes_back_whole(results, kind, tmp_path):
    results[kind].save(path := tmp_path / "result.json")
    document = json.loads(path.read_text(), parse_constant=pytest.fail)
    assert (document["format"], document["version"]) == ("softmanifold-result", 1)
    assert document["kind"] == kind
    found = sm.load(path)
    assert type(found) is type(results[kind])
    assert_same(found, results[kind])


def test_the_files_of_version_1_open():
    folder = Path(__file__).parent / "data"
    analysis = sm.load(folder / "version-1.analysis.json")
    assert analysis.table["name"].tolist() == [0, 1, 2]
    assert analysis.shuffled.hard < analysis.capacity.hard
    assert sm.load(folder / "version-1.comparison.json").names == ("a", "b")


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are those of Linux")
def test_any_damage_gives_a_usable_result_or_one_line():
    run = run_python("from support import fuzz_results; fuzz_results.main(200)")
    assert run.returncode == 0, run.stderr
    assert min(int(word) for word in run.stdout.split() if word.isdigit()) > 20


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2.*upgrade"),
        ('"few_shot"', '"pickle"', "kind must be one of"),
        ('"shots": 5', '"shots": "5"', "result.shots must be an integer, got '5'"),
        ("[0, 1, 2]", "[0, 1]", r"result.error has shape \(3, 3\)"),
        ("[0, 1, 2]", "[" * 500 + "]" * 500, "result.names must be a name"),
    ],
    ids=range(5),
)
def test_the_fault_is_named(results, tmp_path, old, new, message):
    results["few_shot"].save(path := tmp_path / "result.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        sm.load(path)


def test_a_name_that_is_not_unicode_is_escaped(tmp_path):
    """Such names come from files whose own names are not UTF-8."""
    result = sm.analyze({"a\udcff": A}, n_draws=4, joint=False, predict=False)
    result.to_csv(tmp_path / "table.csv")
    assert r'"a\udcff"' in (tmp_path / "table.csv").read_text("utf-8")
    result.save(tmp_path / "result.json")
    assert list(sm.load(tmp_path / "result.json")) == [r"a\udcff"]
