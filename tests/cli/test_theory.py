import json

import pytest
from click.testing import CliRunner

import softmanifold as sm
from softmanifold.cli import main

SPHERE = "--radius 0.25 --dim 10"


def run(arguments, code=0):
    result = CliRunner().invoke(main, f"theory {arguments}", catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_json(arguments, code=0):
    return json.loads(run(f"{arguments} --json", code).stdout)


def test_the_summary_has_the_capacities_and_a_row_for_each_combination():
    lines = run(f"{SPHERE} --alpha 0.893507,2 -c 0.1 --sigma 0.5").stdout.splitlines()
    assert lines[1:3] == ["Soft capacity  1.78701", "Hard capacity  0.710443"]
    assert lines[5].split()[3:] == ["0.000676298", "0.269047", "0.0269047", "0.179532", "0.373179"]
    assert lines[6].split() == ["2", "0.1", "0.5", "0", "0", "0", "0.5", "0.5"]


def test_json_mirrors_the_python_results():
    result = as_json("--radius 0.7 --dim 1.5 --alpha 0.2:0.6:3 -c 2,inf --sigma 0.5 --margin 1")
    shape = sm.Sphere(0.7, 1.5)
    state = sm.theory.predict(shape, [[0.2], [0.4], [0.6]], [2, float("inf")])
    assert result["c"] == [2, "inf"] * 3
    assert [result["q"], result["error"]] == [list(state.q.flat), list(state.error(0.5).flat)]
    assert result["capacity"]["hard"] == sm.theory.capacity(shape, margin=1).hard
    assert as_json("")["capacity"]["soft"] == "inf"


def test_the_optimal_c_of_one_combination_is_a_number():
    assert as_json("--alpha 1 --sigma 0.2 --optimal-c")["c"] == pytest.approx(41.4947686855)


def test_the_loss_and_the_labels_reach_the_theory():
    options = {"slack": "point", "penalty": "l1", "fit_intercept": True, "positive_fraction": 0.2}
    flags = "--slack point --penalty l1 --intercept --positive-fraction 0.2 --rtol 0.1"
    result = as_json(f"--radii 0.5 --alpha 1 -c 2 --sigma 0.3 --margin -0.5 {flags}")
    state = sm.theory.predict(sm.Ellipsoid([0.5]), 1, 2, rtol=0.1, **options)
    assert [result["q"], result["intercept"]] == [state.q, state.intercept]
    assert result["positive_error"] == state.error(0.3, label=1) > result["negative_error"]
    limits = sm.theory.capacity(sm.Ellipsoid([0.5]), -0.5, rtol=0.1, **options)
    assert [result["capacity"][name] for name in ("soft", "hard")] == [limits.soft, limits.hard]
    header = run(f"--alpha 1 {flags}").stdout.splitlines()[-2]
    assert header.split()[-3:] == ["intercept", "positive_error", "negative_error"]


def test_sampled_shapes_show_their_errors():
    cloud = "--radius 1 --dim 3 --points 8 --alpha 0.3"
    assert run(f"{cloud} --rtol 0.1").stdout.count("+-") == 9
    assert not as_json(f"{cloud} --rtol 1e-6 --max-draws 1024", code=4)["converged"]
    expected = sm.theory.capacity(sm.Ellipsoid([1, 0.5]), seed=2)
    assert as_json("--radii 1,0.5 --seed 2")["capacity"]["soft"] == expected.soft


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("--alpha -1", 1, "alpha must be positive, from 1e-30 to 1e30, got -1.0\n"),
        ("--alpha 1 -c 0", 1, "c must be positive"),
        ("--alpha 1 --sigma nan", 1, "sigma must"),
        ("--radius -1 --dim 2", 1, "radius must"),
        ("--alpha 1:2:9999 -c 1:2:9999", 1, "the limit is"),
        ("--radius 1 --dim 100000000 --exponent 1", 1, "--dim is 100000000; for an ellipsoid"),
        ("--radius 1 --dim 3 --slack point", 1, "slack='point' has no theory for Sphere"),
        ("--radius 1", 2, "both --radius and --dim"),
        ("--radii 1,2 --dim 2", 2, "--radii takes no"),
        ("--sigma 1", 2, "need --alpha"),
        ("--alpha 1 -c 1 --optimal-c", 2, "either"),
    ],
)
def test_bad_input_gets_one_line(arguments, code, message):
    result = run(arguments, code)
    assert message in result.stderr
    assert not result.stdout
