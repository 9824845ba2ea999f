import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import softmanifold as sm
from softmanifold.cli import main

# The field is a − 2b + 0.5.
MODEL = sm.Classifier([1, -2], 0.5, ("no", "yes"), ("a", "b"))


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.json")


def run(text, flags="", code=0, data="data.csv"):
    Path("data.csv").write_text(text, encoding="utf-8")
    arguments = f"predict model.json {data} {flags}"
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def printed(result):
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,0\n0,1\n",
        "b,a\n0,1\n1,0\n",
        "note;b;trial;a\nfine;0,0;1;1,0\n;1,0;2;0,0\n",
        "group,label,b,a\nz,,0,1\n,,1,0\n",
    ],
)
def test_columns_are_found_by_name_and_rows_keep_their_order(text):
    assert run(text, "-o out.csv").stderr == ""
    for table in pd.read_csv("out.csv"), printed(run(text)):
        assert table["prediction"].tolist() == ["yes", "no"]
        assert table["field"].tolist() == [1.5, -1.5]
        assert table["line"].tolist() == [2, 3]


def test_unknown_names_and_arrays_go_by_position():
    result = run("u,v\n1,0\n0,1\n")
    assert "taken by position" in result.stderr
    np.save("data.npy", np.eye(2)[[0, 1, 1]])
    assert printed(result)["field"].tolist() == [1.5, -1.5]
    assert printed(run("", data="data.npy"))["field"].tolist() == [1.5, -1.5, -1.5]


def test_errors_are_counted_on_the_labels_that_name_a_class():
    text = "group,kind,a,b\ng,yes,1,0\ng,YES,0,1\nh,no,0,1\nh,no,0,2\ni,,1,0\ni,maybe,1,0\n"
    result = run(text, "--label kind -o out.csv")
    assert "3 'no', 3 'yes'" in result.stdout
    assert "25.00% of 4 labelled samples, 50.00% of manifolds" in result.stdout
    assert result.stderr.endswith("no class of the classifier: 'maybe'\n")


@pytest.mark.parametrize("classes", [(0, 1, 2), ("0", "1", "other"), (0.0, 1.0, 2.5)])
def test_several_classes_whatever_type_the_labels_take(classes):
    sm.Classifier([[1, 0], [0, 1], [0, 0]], [0, 0, 1], classes).save("model.json")
    report = json.loads(run("label,a,b\n0,2,0\n1,0,3\n1,0,0\n", "--json").stdout)
    assert report["table"]["prediction"] == list(classes)
    assert report["table"]["field"] == [2, 3, 1]
    assert report["sample_error"] == pytest.approx(1 / 3)


def test_a_feature_may_have_a_name_with_another_use():
    sm.Classifier([1, -2], feature_names=("group", "y")).save("model.json")
    assert printed(run("y,group\n1,5\n"))["field"].tolist() == [3]


def test_a_column_of_lists_gives_its_features():
    sm.Classifier([1, 10, 100], feature_names=("a", "v[0]", "v[1]")).save("model.json")
    pd.DataFrame({"v": [[2, 3]], "a": [1]}).to_parquet("data.parquet")
    assert printed(run("", data="data.parquet"))["field"].tolist() == [321]


def test_rows_without_a_prediction_are_counted():
    result = run("a,b\n1,0\nNA,NA\n1,NA\n0,1\n", "--drop-missing")
    assert printed(result)["line"].tolist() == [2, 5]
    assert "no prediction for 2 rows" in result.stderr


@pytest.mark.parametrize("last", ["Total,20,8", "Mean,5,2"])
def test_a_row_of_totals_is_pointed_out(last):
    text = "name,a,b\np,2,1\nq,4,1\nr,6,3\ns,8,3\n"
    assert "line 6 looks like a row of totals or means" in run(text + last).stderr
    assert run(text + "t,20,7").stderr == ""


def test_names_in_another_letter_case_are_found_among_other_columns():
    result = run("NAME,B,TRIAL,A\np,0,7,1\nq,1,8,0\n")
    assert printed(result)["field"].tolist() == [1.5, -1.5]
    assert "regardless of letter case" in result.stderr


def test_a_faulty_feature_is_not_offered_another_use():
    assert run("a,b\n1,0\n1,high\n", code=1).stderr.endswith("'high' is not a number\n")


def test_names_are_not_run_as_formulas():
    sm.Classifier([1], classes=("=1+1", "@b")).save("model.json")
    table = printed(run("group,a\n+g,-1\n"))
    assert (table["group"][0], table["prediction"][0]) == ("'+g", "'=1+1")


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a,c\n1,0\n", "", "'data.csv' lacks 1 of the classifier's 2 features, ['b']"),
        ("u,v,w\n1,0,0\n", "", "has 3 features; the classifier has 2"),
        ("a,b,a\n1,0,2\n", "", "'a' is used more than once"),
        ("a,b\n1,0\n1,\n", "", "line 3, column 'b'"),
        ("a,b\n1,0\n", "--label kind", "no column 'kind'"),
        ("a,b\n1,0\n", "-o model.json", "is the input file"),
        ("a,b\n1,0\n", "-o data.csv", "is the input file"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(text, flags, message):
    result = run(text, f"-o out.csv {flags}", code=1)
    (line,) = result.stderr.splitlines()
    assert message in line
    assert not Path("out.csv").exists()
    assert sm.Classifier.load("model.json").classes == MODEL.classes
