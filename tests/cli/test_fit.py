import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import softmanifold as sm
from softmanifold.cli import main
from softmanifold.sklearn import ManifoldSVC, ManifoldSVCCV
from support.recordings import cell, save

# The nearest samples are ±1, so w minimises w² + 2c(1 − w)²: w = 2c/(1 + 2c), as is the objective.
LINE = "group,label,a\ncat,bête,-1\ncat,bête,-3\ncup,thing,1\ncup,thing,2\ncup,thing,4\n"
CLASH = "group,label,a\ng,no,1\nh,yes,1\n"


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("line.csv", LINE)


@pytest.fixture
def clouds():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(12), 6)
    X = rng.normal(size=(12, 10))[groups] + 0.3 * rng.normal(size=(72, 10))
    np.savez("clouds.npz", X=X, groups=groups, y=groups % 2 == 1)
    return sm.Samples(X, groups), np.tile([-1, 1], 6)


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def run(arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def run_json(arguments, code=0):
    return json.loads(run(f"{arguments} --json", code).stdout, parse_constant=pytest.fail)


def test_the_summary_and_the_saved_classifier():
    write("line.csv", LINE + "cup,thing,NaN\n")
    result = run("fit line.csv")
    lines = {line[:14].strip(): line[16:] for line in result.stdout.splitlines()}
    assert lines.pop("Status").startswith("optimal")
    assert float(lines.pop("Duality gap")) < 1e-8
    assert lines == {
        "Manifolds": "P = 2",
        "Features": "N = 1 ('a')",
        "Samples": "5 (2 to 3 per manifold)",
        "Dropped": "1 row with every feature missing",
        "Negative class": "'bête' (1 manifold, 2 samples)",
        "Positive class": "'thing' (1 manifold, 3 samples)",
        "Problem": "c = 10, manifold slack, l2 penalty, no intercept",
        "Objective": "0.95238095",
        "q": "0.90703",
        "Training error": "0.00% of samples, 0.00% of manifolds",
        "Regimes": "0 interior, 2 touching, 0 embedded",
        "Saved": "line.classifier.json",
    }
    assert result.stderr == ""
    classifier = sm.Classifier.load("line.classifier.json")
    assert classifier.weights == pytest.approx([20 / 21])
    assert classifier.predict([[-5], [5]]).tolist() == ["bête", "thing"]
    assert classifier.feature_names == ("a",)


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {}),
        ("-c 0.5 --penalty l1", {"c": 0.5, "penalty": "l1"}),
        ("--slack point --intercept", {"slack": "point", "fit_intercept": True}),
        ("--c 3 --slack center", {"c": 3, "slack": "center"}),
        ("--method cutting-plane --tol 0.1", {"method": "cutting-plane", "tol": 0.1}),
    ],
)
def test_json_mirrors_the_library(clouds, flags, settings):
    report = run_json(f"fit clouds.npz --threads 1 -o saved.json {flags}")
    solution = sm.solve(*clouds, n_threads=1, **settings)
    assert solution.q > 0
    for name in ("status", "converged", "method", "n_iter", "c"):
        assert report[name] == getattr(solution, name)
    for name in ("objective", "gap", "q", "intercept", "weights", "slacks", "dual_weights"):
        assert report[name] == pytest.approx(getattr(solution, name), rel=1e-9)
    assert report["regimes"] == solution.regimes.tolist()
    assert report["sample_error"] == solution.sample_error()
    assert report["manifold_error"] == solution.manifold_error()
    assert (report["n_manifolds"], report["n_features"], report["counts"]) == (12, 10, [6] * 12)
    assert sm.Classifier.load(report["output"]).weights.tolist() == report["weights"]


@pytest.mark.parametrize(
    ("cells", "typed", "classes"),
    [
        (("NA", "ok"), "na", ("NA", "ok")),
        (("007", "7"), "007", ("007", "7")),
        (("9", "10"), "9.0", (9, 10)),
        (("-1", "1"), "-1", (-1, 1)),
        (("FALSE", "TRUE"), "false", (False, True)),
    ],
)
def test_either_class_can_be_positive(cells, typed, classes):
    write("line.csv", LINE.replace("bête", cells[0]).replace("thing", cells[1]))
    for flags, sign in [("", 1), (f"--positive {typed}", -1)]:
        run(f"fit line.csv {flags}")
        classifier = sm.Classifier.load("line.classifier.json")
        assert repr(classifier.classes) == repr(classes[::sign])
        assert classifier.weights == pytest.approx([sign * 20 / 21])


def test_reader_options_reach_the_readers():
    text = "objet;côté;note;sorte;a\nx;g;?;non;-1,000\nx;d;?;oui;1,000\n"
    Path("fr.csv").write_text(text, encoding="cp1252")
    flags = "--group objet --group côté --label sorte --ignore note --decimal , --encoding cp1252"
    assert run_json(f"fit fr.csv {flags}")["weights"] == pytest.approx([20 / 21])
    np.savez("wide.npz", rates=[[-1, 1]], group=[0, 1], label=[0, 1])
    report = run_json("fit wide.npz --matrix rates --axes feature,sample")
    assert report["weights"] == pytest.approx([20 / 21])


def test_a_matlab_cell_array():
    save(
        Path(), "mat-v7.3", data=cell([np.array([[-1.0, -3]]), np.array([[1.0, 2]])]), y=["a", "b"]
    )
    assert run_json("fit data.mat --axes feature,sample")["weights"] == pytest.approx([20 / 21])


def test_warnings_leave_standard_output_to_the_json():
    write("indexed.csv", ",group,label,a\n0,g,no,-1\n1,h,yes,1\n")
    result = run("fit indexed.csv --json")
    assert json.loads(result.stdout)["feature_names"] == ["a"]
    assert result.stderr.startswith("Warning: column 1 has no name")


def test_the_hard_margin():
    report = run_json("fit line.csv -c inf")
    assert report["c"] == "inf"
    assert report["weights"] == pytest.approx([1])


def test_inseparable_data_give_a_certificate_and_no_file():
    write("clash.csv", CLASH)
    report = run_json("fit clash.csv -c inf", code=3)
    assert report["status"] == "not_separable"
    assert (report["weights"], report["output"]) == ([None], None)
    assert report["certificate"]["dual_weights"] == pytest.approx([0.5, 0.5])
    assert "not separable" in run("fit clash.csv -c inf", code=3).stderr
    assert not Path("clash.classifier.json").exists()
    report = run_json("fit clash.csv -c inf --on-inseparable least_slack")
    assert report["objective"] == pytest.approx(2)


def test_zero_weights_come_with_a_warning():
    write("clash.csv", CLASH)
    result = run("fit clash.csv")
    assert "trivial" in result.stdout
    assert "weights are zero" in result.stderr


def test_an_unconverged_classifier_is_saved_and_flagged(clouds):
    result = run("fit clouds.npz --max-iter 1 --method cutting-plane", code=4)
    assert result.stderr.startswith("Warning: solve did not converge")
    assert sm.Classifier.load("clouds.classifier.json").weights.shape == (10,)


def test_each_row_of_a_table_with_no_groups_is_a_manifold():
    write("points.csv", "kind,a\nyes,1\nno,-1\nyes,4\n")
    report = run_json("fit points.csv --label kind")
    assert report["n_manifolds"] == 3
    assert report["weights"] == pytest.approx([20 / 21])


def test_measurements_are_not_taken_for_classes():
    write("rates.csv", "label,a\n" + "".join(f"{row / 7},{row % 5}\n" for row in range(50)))
    assert "50 samples allow 25 classes" in run("fit rates.csv", code=1).stderr


def test_several_classes_are_each_trained_against_the_rest(clouds):
    samples, _ = clouds
    y = np.array(["cat", "cup", "oak"])[samples.groups % 3]
    np.savez("three.npz", X=samples.X, groups=samples.groups, y=y)
    report = run_json("fit three.npz --intercept -c 0.1")
    classifier = sm.Classifier.load("three.classifier.json")
    for name, weights in zip(classifier.classes, classifier.weights, strict=True):
        alone = sm.solve(samples, np.where(y == name, 1, -1), 0.1, fit_intercept=True)
        assert alone.q > 0
        assert weights == pytest.approx(alone.weights)
    score = ManifoldSVC(0.1).fit(samples.X, y, samples.groups).score(samples.X, y)
    assert 0 < report["sample_error"] == pytest.approx(1 - score)
    assert "3, each against the rest ('cat', 'cup', 'oak')" in run("fit three.npz").stdout
    write("middle.csv", "label,a\nleft,-1\nmiddle,0\nright,1\n")
    assert "not_separable ('middle')" in run("fit middle.csv --intercept -c inf", code=3).stdout


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {}),
        ("--slack center --folds 3 --seed 1", {"slack": "center", "cv": 3, "seed": 1}),
        ("-c 10 --scoring manifold", {"c": 10, "scoring": "manifold"}),
    ],
)
def test_cross_validation_chooses_what_is_not_given(clouds, flags, settings):
    samples, _ = clouds
    model = ManifoldSVCCV(**settings).fit(samples.X, samples.groups % 2, samples.groups)
    report = run_json(f"fit clouds.npz --intercept --cv {flags}")
    assert (report["c"], report["slack"]) == (model.c_, model.slack_)
    assert report["cv"]["candidates"]["error"] == model.cv_results_["error"].tolist()
    assert report["cv"]["error"] == model.cv_error_ > report["sample_error"]
    assert sm.Classifier.load(report["output"]).weights == pytest.approx(model.coef_[0])
    assert "Held-out error" in run(f"fit clouds.npz --cv {flags}").stdout


def test_the_null_device_saves_nothing():
    assert run_json(f"fit line.csv -o '{os.devnull}'")["output"] is None
    assert os.listdir() == ["line.csv"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("fit absent.csv", 1, "cannot open 'absent.csv': No such file"),
        ("fit .", 1, "not a file"),
        ("fit line.csv --group object", 1, "has 'group', 'label', 'a'); use --group to name"),
        ("fit line.csv --positive dog", 1, "one of the classes 'bête', 'thing'; got 'dog'"),
        ("fit one.csv", 1, "at least two classes, but the labels have 1: 'thing'"),
        ("fit three.csv --positive plant", 1, "needs two classes, but the labels have 3"),
        ("fit line.csv --cv", 1, "each class needs at least two; class 'bête' has one"),
        ("fit line.csv --folds 3", 2, "--folds needs --cv"),
        ("fit line.csv --encoding ascii", 1, "not ascii text; use --encoding"),
        ("fit line.csv -o ./line.csv", 1, "is the input file"),
        ("fit line.csv -o absent/saved.json", 1, "its directory does not exist"),
        ("fit line.csv -o .", 1, "is a directory"),
        ("fit line.csv -o new/", 1, "is a directory"),
        ("fit line.csv -o -", 1, "must name a file"),
        (f"fit line.csv -o {'x' * 300}", 1, "cannot write"),
        ("fit line.csv -c 0", 2, "c must be positive"),
        ("fit line.csv -c nan", 2, "c must be positive"),
        ("fit line.csv --tol -1", 2, "tol must be a finite positive number"),
        ("fit line.csv --slack all", 2, "'--slack'"),
        ("fit", 2, "Missing argument 'FILE'"),
        ("fitt", 2, "No such command"),
        ("--bogus", 2, "No such option"),
    ],
)
def test_an_error_is_one_line_and_comes_before_solving(monkeypatch, arguments, code, message):
    monkeypatch.delattr(sm.Solution, "__init__")
    write("one.csv", LINE.replace("bête", "thing"))
    write("three.csv", LINE + "oak,plant,1\n")
    result = run(arguments, code)
    (line,) = result.stderr.splitlines()
    assert line.startswith("Error: ")
    assert message in line
    assert result.stdout == ""
    assert sorted(os.listdir()) == ["line.csv", "one.csv", "three.csv"]
    assert Path("line.csv").read_text(encoding="utf-8") == LINE


def test_the_version():
    assert run("--version").stdout == f"softmanifold {sm.__version__}\n"


def test_the_module_runs_on_a_terminal_without_accents():
    environment = os.environ | {
        "PYTHONIOENCODING": "ascii",
        "PYTHONPATH": str(Path(sm.__file__).parents[1]),
    }
    command = [sys.executable, "-m", "softmanifold", "fit", "line.csv"]
    process = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert b"0.95238095" in process.stdout
