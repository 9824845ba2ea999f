import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.image import imread

import softmanifold as sm
from softmanifold.cli import main
from support import jobs as J

SWEEP = "sweep --radius 0.25 --dim 3 -n 20 --repeats 2 --threads 1"
SCALING = "scaling --transition hard -n 6,18 --repeats 10 --threads 1"
QUIET = {"n_threads": 1, "progress": False}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_sweep_prints_and_saves_what_the_library_returns():
    printed = run(f"{SWEEP} --alpha 0.1:0.4:4 -c 1 -c inf --json -o table.csv --summary means.csv")
    result = json.loads(printed.stdout, parse_constant=pytest.fail)
    expected = sm.sweep(sm.Sphere(0.25, 3), [0.1, 0.2, 0.3, 0.4], [1, float("inf")], 20, 2, **QUIET)
    assert [row["q"] for row in result["table"]] == expected.table["q"].tolist()
    assert [row["c"] for row in result["summary"]] == [1, "inf"] * 4
    assert result["shapes"] == {"Sphere(0.25, 3)": {"kind": "Sphere", "radius": 0.25, "dim": 3}}
    assert pd.read_csv("table.csv")["seed"].equals(expected.table["seed"])
    assert pd.read_csv("means.csv")["q"].tolist() == pytest.approx(expected.summary["q"].tolist())
    with pytest.raises(ValueError, match="path must end in"):
        expected.save_figure("figure.doc")


def test_seeds_survive_a_reader_that_has_only_floats():
    seed = 2**62 + 1
    printed = run(f"{SWEEP} --alpha 1 --json --seed {seed} --intercept --positive-fraction 0.2")
    result = json.loads(printed.stdout, parse_int=float)
    row = result["table"][0]
    assert int(result["seed_text"]) == seed != int(result["seed"])
    drawn = sm.draw(sm.Sphere(0.25, 3), 20, 20, int(row["seed_text"]), positive_fraction=0.2)
    assert sm.solve(*drawn, fit_intercept=True).q == row["q"] > 0


def test_sweep_summarises_and_draws():
    lines = run(f"{SWEEP} --alpha 0.5 --sigma 0,1 --plot figure.PNG").stdout.splitlines()
    assert "2 optimal" in lines[6]
    assert lines[-3].split()[:4] == ["sigma", "q", "q_stderr", "q_theory"]
    assert lines[-1].split()[3] == f"{sm.theory.predict(sm.Sphere(0.25, 3), 0.5, 10).q:.4g}"
    assert imread("figure.PNG").std() > 0.05


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ("", ["Point"]),
        ("--radius 0.1,0.2 --dim 2", ["Sphere", "Sphere"]),
        ("--radius 0.1 --dim 2 --exponent 1", ["Ellipsoid"]),
        ("--radius 0.1 --dim 2 --points 4", ["Cloud"]),
    ],
)
def test_shapes(options, kinds):
    printed = run(f"sweep --alpha 1 -n 5 --repeats 1 --threads 1 --no-theory --json {options}")
    assert [shape["kind"] for shape in json.loads(printed.stdout)["shapes"].values()] == kinds


def test_a_failed_instance_sets_the_exit_code_and_loses_nothing():
    printed = run(f"{SWEEP} -n 1e12 --alpha 1 -o table.csv --plot figure.svg", code=4)
    assert "Warning: 2 of 4 instances failed" in printed.stderr
    assert len(pd.read_csv("table.csv")) == 4


def test_scaling_mirrors_the_library(monkeypatch):
    monkeypatch.setattr("softmanifold.studies._scaling_law._N_RESAMPLES", 20)
    result = json.loads(run(f"{SCALING} --json --store s.db").stdout, parse_constant=pytest.fail)
    expected = sm.finite_size_scaling(sm.Point(), [6, 18], "hard", repeats=10, **QUIET)
    for name in ("alpha_c", "alpha_c_stderr", "exponent", "alpha_c_theory", "converged"):
        assert result[name] == getattr(expected, name)
    assert f"{expected.alpha_c:.5g}" in run(f"{SCALING} --store s.db --plot figure.pdf").stdout
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (SWEEP, 2, "Missing option '--alpha'"),
        (f"{SWEEP} --alpha 1;2", 2, "not a list"),
        (f"{SWEEP} --alpha 1:2", 2, "not a list"),
        (f"{SWEEP} --alpha 1:2:1000000000", 2, "not a list"),
        (f"{SWEEP} --alpha 1 -n 2.5", 2, "whole numbers"),
        ("sweep --alpha 1 --radius 1", 2, "both --radius and --dim"),
        (f"{SWEEP} --alpha -1", 1, "alpha must be"),
        (f"{SWEEP} --alpha 1 --plot figure.doc", 1, "--plot must end in"),
        (f"{SWEEP} --alpha 1 --plot no/figure.png --store s.db", 1, "use --plot to choose"),
        (f"{SWEEP} --alpha 1 --store a -o ./a", 1, "--output and --store both name"),
        ("scaling --radius 1,2 --dim 3", 2, "takes one shape"),
        ("sweep --radius 0.1:1:1000 --dim 1:1000:1000 --alpha 1", 1, "the limit is 100,000"),
        ("sweep --radius 1:2:999 --dim 1e8 --exponent 1 --alpha 1", 1, "numbers would need"),
        (f"{SWEEP} --alpha 1:2:9999 -c 1:2:999 --sigma 0:1:999", 1, "rows would need"),
        (f"{SWEEP} --alpha 1 --memory-limit 1e3 --store s.db", 1, "but memory_limit is"),
        ("scaling", 1, "no soft transition"),
    ],
)
def test_mistakes_get_one_line_before_any_work(arguments, code, message):
    printed = run(arguments, code)
    assert message in printed.stderr
    assert (printed.stdout, printed.stderr.count("\n"), os.listdir()) == ("", 1, [])


def test_a_sweep_resumes_after_ctrl_c_and_after_a_kill():
    psutil = pytest.importorskip("psutil")
    study = "sweep --radius 0.25 --dim 3 --alpha 0.5 -n 60 --no-progress"
    stored = f"{study} --store s.db --threads 2 -o resumed.csv"
    # So many that they cannot end before the signal, however late the disk shows the first rows.
    command = [sys.executable, "-m", "softmanifold", *stored.split(), "--repeats", "20000"]
    for stop, code, message in [
        # A terminal sends Ctrl-C to the workers as well; a kill reaches the parent alone.
        (lambda pid: os.killpg(pid, signal.SIGINT), 130, "Interrupted\n"),
        (lambda pid: os.kill(pid, signal.SIGKILL), -signal.SIGKILL, None),
    ]:
        goal = J.n_stored("s.db") + 20
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen(command, **options) as process:
            J.wait_until(lambda goal=goal: J.n_stored("s.db") >= goal)
            workers = psutil.Process(process.pid).children()
            stop(process.pid)
            # The pipe closes only once every worker has gone as well.
            errors = process.communicate(timeout=30)[1]
        assert process.returncode == code
        assert message in (None, errors)
        assert len(workers) >= 2
        assert goal <= J.n_stored("s.db") < 20000
    repeats = f"--repeats {J.n_stored('s.db') + 100}"
    run(f"{stored} {repeats}")
    run(f"{study} {repeats} --threads 1 -o straight.csv")
    assert Path("resumed.csv").read_text() == Path("straight.csv").read_text()
