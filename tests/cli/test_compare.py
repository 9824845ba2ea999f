"""``softmanifold compare``, and the parts of ``analyze`` that it shares."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import softmanifold as sm
from softmanifold.cli import main
from support import areas

GENERATOR = np.random.default_rng(0)
AREAS = [areas.gaussian(GENERATOR, 6, 24, noise, 3) for noise in (0.4, 0.5, 1.4, 1.5)]
QUICK = "--repeats 4 --draws 16 --threads 1 --measure capacity --measure few_shot_error"


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = np.array(["=cat", "<b>dog", "$x^$"])[AREAS[0].groups]
    for i, each in enumerate(AREAS):
        np.savez(f"{i}.npz", X=each.X, other=AREAS[(i + 2) % 4].X, groups=names)


def run(arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_runs_of_files_or_any_other_repeated_option_are_the_recordings():
    names = f"--name V4 --name V1 {QUICK} --json"
    by_file = json.loads(run(f"compare 0.npz 1.npz 2.npz 3.npz --matrix X {names}").stdout)
    by_matrix = json.loads(run(f"compare 0.npz 1.npz --matrix X --matrix other {names}").stdout)
    assert by_file == by_matrix
    assert by_file["over"] == "recordings"
    assert by_file["differences"][0]["difference"] > 0.1
    swapped = run(f"compare 0.npz 1.npz --matrix X --matrix other --sets file {QUICK}").stdout
    assert "no difference in joint capacity between 0.npz and 1.npz" in swapped


def test_every_file_is_written_and_the_report_leads_with_the_answer():
    files = "-o t.csv --differences d.csv --save c.json --report r.html --plot p.svg --store s.db"
    printed = run(f"compare 0.npz 3.npz --matrix X --name =A --name '<i>' {QUICK} {files}").stdout
    saved = sm.load("c.json")
    assert str(saved) in printed
    assert sm.load("s.db").table.equals(saved.table)
    assert pd.read_csv("t.csv")["set"].tolist() == ["'=A", "'=A", "<i>", "<i>"]
    assert pd.read_csv("d.csv")["low"].tolist() == pytest.approx(saved.differences["low"].tolist())
    page = Path("r.html").read_text("utf-8")
    assert re.search(r'</h1>\s*<p class="answer">=A has a higher joint capacity than &lt;i', page)
    assert "<i>" not in page
    assert page.partition("<details>")[0].count("<img") == 1
    assert Path("p.svg").stat().st_size


def test_too_few_sets_or_names_are_refused():
    assert "needs two sets" in run("compare 0.npz", 2).stderr
    assert "share the 3 data sets" in run("compare 0.npz 1.npz 2.npz --name a --name b", 2).stderr


def test_pairs_intervals_and_controls_reach_the_summary_and_the_report():
    parts = "--pairwise --few-shot --intervals --curve --shuffle --no-predict --no-soft --threads 1"
    files = "--relative-stderr 0.05 --pairs p.csv --save a.json --report r.html --summary s.csv"
    printed = run(f"analyze 3.npz --matrix X {parts} {files}").stdout
    for words in ["Lowest pair", "5-shot error", "intervals cover", "Against shuffled", "alone"]:
        assert words in printed
    assert "They are for" not in printed
    saved, pairs = sm.load("a.json"), pd.read_csv("p.csv")
    assert pairs["few_shot.error"].tolist() == pytest.approx(saved.few_shot.table["error"].tolist())
    assert pairs["capacity"].min() == pytest.approx(np.nanmin(saved.pairwise.capacity))
    assert pd.read_csv("s.csv")["intervals.capacity.low"][0] < saved.joint.hard
    assert Path("r.html").read_text("utf-8").partition("<details>")[0].count("<img") == 4


def test_intervals_of_fewer_samples_say_so():
    flags = "--intervals --subsample 4 --no-joint --no-predict --no-soft --draws 8 --threads 1"
    printed = run(f"analyze 3.npz --matrix X {flags}").stdout
    assert "They are for 4 samples of each manifold." in " ".join(printed.split())
