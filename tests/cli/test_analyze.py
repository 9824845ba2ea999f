import base64
import dataclasses
import json
import os
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import softmanifold as sm
from softmanifold.analysis._report import estimate
from softmanifold.cli import _analyze_sets, main
from support.recordings import save, struct_array

NAMES = ["<script>alert(1)</script>", "=1+1", "$x^$ &amp;", "-2", "bête 猫", "a\x1b[2Jb"]
RNG = np.random.default_rng(0)
INDEX = np.repeat(np.arange(6), [3, 3, 4, 4, 5, 5])
GROUPS = np.array(NAMES)[INDEX]
X = RNG.normal(size=(6, 30))[INDEX] + 0.5 * RNG.normal(size=(24, 30))
QUICK = "--draws 32 --no-predict --no-joint"


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X).assign(object=GROUPS).to_csv("data.csv", index=False)


def run(arguments, code=0):
    result = CliRunner().invoke(main, f"analyze {arguments}", catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def run_json(arguments):
    return json.loads(run(f"{arguments} --json").stdout, parse_constant=pytest.fail)


def quick(X, groups):
    return sm.analyze(sm.Samples(X, groups), n_draws=32, predict=False, joint=False)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.drawn = set(), [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if source := dict(attributes).get("src"):
            image = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
            self.drawn.append(set(ElementTree.fromstring(image).itertext()))

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {}),
        (
            "--seed 3 --rank 1 --origin 0 --convention mftma --alpha 0.5 --sigma 2 --draws 32 "
            "--no-joint --shuffle --subsample min --repeats 2",
            {"seed": 3, "rank": 1, "origin": 0, "convention": "mftma", "alpha": 0.5, "sigma": 2}
            | {"n_draws": 32, "joint": False, "shuffle": True, "subsample": 3, "n_repeats": 2},
        ),
    ],
)
def test_json_mirrors_the_library(flags, settings):
    report = run_json(f"data.csv --group object {flags}")
    result = sm.analyze(sm.Samples(X, GROUPS), **settings)
    assert {field.name for field in dataclasses.fields(result)} < set(report)
    for name in ("capacity", "centers", "shuffled", "subsampled"):
        part = getattr(result, name)
        # JSON has null for NaN, which a control has for the joint capacity under --no-joint.
        assert report[name] == (part and {k: v if v == v else None for k, v in vars(part).items()})
    assert (report["radius"], report["dimension"]) == (result.radius, result.dimension)
    assert report["recommendation"]["options"] == result.recommendation.options
    assert report["table"] == result.table.to_dict("records")
    assert report["group_names"] == sorted(NAMES)


def test_the_summary_echoes_the_layout():
    padded = np.full((7, 5, 30), np.nan)
    padded[:6, :3] = X[:18].reshape(6, 3, 30)
    padded[6] = X[19:]
    np.save("padded.npy", padded.T)
    text = run(f"padded.npy --axes feature,sample,manifold {QUICK}").stdout
    lines = {line[:19].strip(): line[21:] for line in text.splitlines()}
    assert [lines[name] for name in ("Manifolds", "Features", "Samples", "Dropped")] == [
        *("P = 7", "N = 30", "23 (3 to 5 per manifold)", "12 rows with every feature missing")
    ]
    result = quick(np.delete(X, 18, axis=0), np.repeat(np.arange(7), [3] * 6 + [5]))
    value, error = map(float, lines["Hard capacity"].split("±"))
    assert value == pytest.approx(result.capacity.hard, abs=error / 10)
    assert "paper convention" in lines["Radius"]
    assert "assumes many manifolds" in text


def test_labels_stay_text_everywhere():
    os.rename("data.csv", "=<b>.csv")
    result = run("=<b>.csv --group object --draws 32 -o m.csv --summary s.csv --report r.html")
    assert "\x1b" not in result.output
    shown = [name.replace("\x1b", r"\x1b") for name in sorted(NAMES)]
    table = pd.read_csv("m.csv")
    assert table["name"].tolist() == [f"'{name}" if name[0] in "=-" else name for name in shown]
    expected = quick(X, GROUPS)
    assert table["hard"].tolist() == pytest.approx(expected.manifolds.hard, rel=1e-14)
    (row,) = pd.read_csv("s.csv").to_dict("records")
    assert (row["data"], row["capacity.hard"]) == (
        "'=<b>.csv",
        pytest.approx(expected.capacity.hard),
    )
    page = Page("r.html")
    assert page.tags.isdisjoint({"script", "b", "a", "link"})
    assert {*shown, "=<b>.csv"} < set(page.texts)
    assert len(page.drawn) == 5
    assert {"$x^$ &amp;", "bête 猫"} < page.drawn[0]


def test_a_result_writes_the_files_that_the_command_writes():
    np.savez("data.npz", X=X, **{"=<b>": X**2}, group=GROUPS)
    results = sm.analyze(
        {"X": sm.Samples(X, GROUPS), "=<b>": sm.Samples(X**2, GROUPS)},
        **{"n_draws": 32, "predict": False, "joint": False},
    )
    about = {name: {"Data": f"data.npz, {name}"} for name in results}
    for more, result, options, page_options in [
        ("--matrix =<b>", results, {}, {"about": about}),
        ("", results["X"], {"name": "data.npz, X"}, {"name": "data.npz, X"}),
    ]:
        run(f"data.npz --matrix X {more} {QUICK} -o table --summary summary --report page")
        result.to_csv("own table", **options)
        result.to_csv("own summary", summary=True, **options)
        result.to_html("own page", **page_options)
        for name in ("table", "summary", "page"):
            assert Path(f"own {name}").read_bytes() == Path(name).read_bytes()


def test_any_key_and_any_line_stay_text():
    result = quick(X, GROUPS)
    results = sm.analysis.Analyses({-1: result, ("<b>", 2): result})
    results.to_html("r.html", about={-1: {"<i>": "<script>"}})
    assert {"-1", "('<b>', 2)", "<i>", "<script>"} < set(Page("r.html").texts)
    results.to_csv("m.csv")
    assert pd.read_csv("m.csv")["data"].unique().tolist() == ["'-1", "('<b>', 2)"]
    with pytest.raises(ValueError, match="about must map names among"):
        results.to_html("r.html", about={"V1": {}})
    with pytest.raises(ValueError, match="at least one name"):
        sm.analysis.Analyses().to_csv("m.csv")


def test_a_participation_ratio_that_cannot_fit_is_refused_first_and_can_be_skipped(monkeypatch):
    np.savez("data.npz", X=np.eye(600, dtype=np.float32), groups=np.arange(600) // 2)
    monkeypatch.setattr("softmanifold._base._checks.memory_limit", lambda: 16 * 600**2 - 1)
    arguments = f"data.npz --axes sample,feature --rank 0 {QUICK}"
    assert "Participation ratio  not computed" in run(f"{arguments} --no-participation").stdout
    monkeypatch.delattr("softmanifold.analysis._run.prepare")
    assert "--no-participation" in run(arguments, code=1).stderr


def test_areas_and_recordings_side_by_side():
    entries = [{"set": INDEX, "v4": X[:, :n], "v1": X[:, :n] ** 2} for n in (30, 20)]
    save(Path(), "mat-v7", data=struct_array(entries))
    report = run_json(f"data.mat --entry 2 --matrix v4 --matrix v1 --group set {QUICK} -o m.csv")
    assert list(report) == ["v4", "v1"]
    assert report["v1"]["capacity"]["hard"] == quick(X[:, :20] ** 2, INDEX).capacity.hard
    assert pd.read_csv("m.csv")["data"].tolist() == ["v4"] * 6 + ["v1"] * 6


def test_several_files_in_one_report_with_their_warnings():
    np.savez("early.npz", X=X, group=INDEX)
    np.savez("late.npz", X=np.vstack([X, X[:3]]), stimulus=[*INDEX, 6, 6, 6])
    result = run(f"early.npz late.npz {QUICK} --no-soft --report r.html")
    first, second = result.stderr.splitlines()
    assert first.startswith("Warning: late.npz: array 'stimulus'")
    assert second.startswith("Warning: late.npz: Manifolds 0 and 6")
    page = Page("r.html")
    assert {"early.npz", "late.npz", "hard capacity"} < page.drawn[0]
    assert second.removeprefix("Warning: late.npz: ") in page.texts


@pytest.mark.parametrize("groups", [np.arange(24), np.zeros(24)])
def test_points_and_a_single_manifold_get_a_report(groups):
    np.savez("data.npz", X=X + 1, groups=groups)
    report = run_json(f"data.npz --origin 0 --rank 0 {QUICK} --report r.html")
    assert (report["capacity"]["soft"] == "inf") == (report["n_manifolds"] == 24)
    assert len(Page("r.html").drawn) == 2


def test_more_manifolds_than_features():
    np.savez("data.npz", X=X[:, :2], groups=INDEX)
    report = run_json(f"data.npz {QUICK}")
    assert (report["n_manifolds"], report["n_features"], report["centers"]["rank"]) == (6, 2, 0)


def test_the_joint_capacity_comes_first_for_the_task_asked_for():
    flags = "data.csv --group object --draws 32 --dichotomies one-vs-rest --intercept --subset 4"
    task = {"dichotomies": "one-vs-rest", "fit_intercept": True, "subset": 4}
    expected = dataclasses.asdict(sm.joint_capacity(sm.Samples(X, GROUPS), **task))
    del expected["anchor_centers"]
    assert run_json(flags)["joint"] == expected | {"warnings": []}
    text = run(f"{flags} --report r.html --summary s.csv").stdout
    assert "one-vs-rest dichotomies of subsets of 4 manifolds, with an intercept" in text
    for shown in (text, "".join(Page("r.html").texts)):
        assert shown.index("Joint capacity") < shown.index("Mean-field") < shown.index("Hard cap")
    assert pd.read_csv("s.csv")["joint.utility"][0] == pytest.approx(expected["utility"])
    assert "'auto', 'all'" in run("data.csv --subset 1", code=2).stderr


def test_a_joint_capacity_at_its_floor_is_shown_as_a_bound():
    np.savez("data.npz", X=RNG.normal(size=(120, 5)), groups=np.arange(120) % 20)
    assert "hard at most 4, soft at most 4" in run("data.npz --draws 32 --no-predict").stdout


def test_a_result_that_did_not_converge_is_flagged(monkeypatch):
    def analyze(samples, **settings):
        return sm.analyze(samples, max_draws=32, **settings)

    monkeypatch.setattr(_analyze_sets, "analyze", analyze)
    result = run("data.csv --group object --no-predict --no-joint -o m.csv", code=4)
    assert "NOT CONVERGED" in result.stdout
    assert result.stderr.count("did not reach the accuracy") == 1
    assert len(pd.read_csv("m.csv")) == 6


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("data.csv", 1, "'object'); use --group"),
        ("data.csv absent.csv --group object -o data.csv", 1, "--output 'data.csv' is the input"),
        ("data.csv absent.csv --group object", 1, "cannot open 'absent.csv'"),
        ("data.csv --group object --entry 1", 1, "it is a table; use --entry only"),
        ("data.csv --report absent/r.html", 1, "use --report to choose another path"),
        ("data.csv -o a --report ./a", 1, "both name"),
        ("data.csv --subsample few", 2, "neither a positive integer nor 'min'"),
        ("data.csv --sigma -1", 2, "sigma must be"),
    ],
)
def test_an_error_is_one_line_and_comes_before_the_analysis(monkeypatch, arguments, code, message):
    monkeypatch.delattr(_analyze_sets, "analyze")
    result = run(arguments, code)
    (line,) = result.stderr.splitlines()
    assert message in line
    assert (result.stdout, os.listdir()) == ("", ["data.csv"])


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.29704, 0.00122, "0.2970 ± 0.0012"),
        (2.0, 1e-17, "2"),
        (np.inf, np.nan, "inf"),
        (3.1e-9, 4e-10, "3.1e-09 ± 4e-10"),
    ],
)
def test_an_estimate_has_the_digits_of_its_error(value, error, text):
    assert estimate(value, error) == text
