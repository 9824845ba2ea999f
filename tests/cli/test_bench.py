import dataclasses
import json

import numpy as np
import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_info

import softmanifold as sm
from softmanifold._base import _checks
from softmanifold._benchmark import kernels, pairs, timing
from softmanifold.cli import main
from support.processes import run_python

EQUAL = timing.Agreement("relative difference", 0, timing.relative_difference)


@pytest.fixture(autouse=True)
def one_round(monkeypatch):
    monkeypatch.setattr(kernels, "_ROUNDS", 1)


def run(arguments, code=0):
    result = CliRunner().invoke(main, f"bench {arguments}", catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_every_kernel_agrees_with_its_twin():
    result = json.loads(run("--size 20 --json").stdout)
    assert result["instruction_set"] == sm.instruction_set
    assert [race["kernel"] for race in result["races"]] == list(kernels.KERNELS)
    for race in result["races"]:
        assert race["agree"]
        # Two implementations round differently, so 0 would mean that one ran twice.
        assert 0 < race["difference"] <= race["tolerance"]
        assert race["ratio"] == race["twin_seconds"] / race["core_seconds"]


def test_the_table_and_the_plot_have_the_chosen_kernels_and_sizes(tmp_path):
    path = tmp_path / "races.svg"
    chosen = "--kernel quadrature --kernel cutting-plane --kernel quadrature"
    heading, _, _, *rows = run(f"{chosen} --size 30,20 --size 20 --plot {path}").stdout.splitlines()
    assert sm.instruction_set in heading
    assert [(*row.split()[:2], row.split()[-1]) for row in rows] == [
        ("quadrature", "40", "yes"),
        ("quadrature", "60", "yes"),
        ("cutting-plane", "20", "yes"),
        ("cutting-plane", "30", "yes"),
    ]
    assert "cutting-plane" in path.read_text("utf-8")
    assert "anchor-iteration" not in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("kernel", "function"),
    [
        ("cutting-plane", "solve"),
        ("message-passing", "solve"),
        ("anchor-iteration", "anchors"),
        ("quadrature", "predict"),
    ],
)
def test_a_twin_that_solves_another_problem_is_detected(monkeypatch, tmp_path, kernel, function):
    twin = getattr(sm.reference, function)

    def with_another_c(first, second, c, *others, **options):
        return twin(first, second, 1.1 * c, *others, **options)

    monkeypatch.setattr(sm.reference, function, with_another_c)
    result = run(f"--kernel {kernel} --size 20 --json --plot {tmp_path / 'races.png'}", code=4)
    (race,) = json.loads(result.stdout)["races"]
    assert (race["agree"], race["ratio"]) == (False, None)
    assert result.stderr.startswith(f"Error: {kernel} at size 20: the twin disagrees")
    assert (tmp_path / "races.png").exists()


def test_zero_weights_are_no_agreement(monkeypatch):
    samples = sm.Samples([[1.0], [-1.0], [2.0], [-2.0]], [0, 0, 1, 1])
    assert sm.solve(samples, [1, -1]).status == "trivial"
    monkeypatch.setattr(pairs, "gaussian_samples", lambda *_: (samples, [1, -1]))
    result = run("--kernel cutting-plane --size 20", code=4)
    assert result.stdout.split()[-3:] == ["-", "nan", "NO"]
    assert "nothing to compare" in result.stderr


def test_other_empty_results_are_no_agreement():
    beyond_capacity = sm.theory.predict(pairs.SPHERE, [1.0, 2.0], 10)
    uncertified = dataclasses.replace(sm.solve([[1.0]], [1]), status="max_iter")
    assert np.isnan(pairs.SAME_CURVE.difference(beyond_capacity, beyond_capacity))
    assert np.isnan(pairs.SAME_WEIGHTS.difference(uncertified, uncertified))
    assert np.isnan(timing.relative_difference([0.0], [0.0]))


def test_contenders_take_turns_on_one_thread():
    calls = []

    def contender(name, result):
        def call():
            calls.append(
                (name, max((pool["num_threads"] for pool in threadpool_info()), default=1))
            )
            return result

        return call

    race = timing.race(
        {"a": contender("a", 1.0), "b": contender("b", 2.0), "slow": contender("slow", 1.0)},
        EQUAL,
        rounds=2,
        seconds=1e6,
        yardsticks={"other": contender("other", 3.0)},
        earlier={"slow": timing.Timed(2e6, 1.0)},
    )
    assert calls == [("a", 1), ("b", 1), ("other", 1)] * 2
    assert race.differences == {"a": 0, "b": 1, "slow": 0}
    assert race.faults == ["b disagrees: the relative difference is 1, above 0"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("--size 20,1e9", 1, "--size must be at most 2000, got 1000000000"),
        ("--size 0", 1, "--size must be at least 20, got 0"),
        ("--size 20,1000", 1, "cutting-plane at --size 1000 would need 1.2 GB"),
        ("--size 20.5", 2, "must give whole numbers"),
        ("--kernel newton", 2, "'newton' is not one of"),
        ("--plot races.txt", 1, "--plot must end in .png, .pdf, .svg; got 'races.txt'"),
        ("--plot missing/races.png", 1, "its directory does not exist"),
    ],
)
def test_bad_input_is_refused_before_any_race(monkeypatch, tmp_path, arguments, code, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_checks, "memory_limit", lambda: 1e9)
    monkeypatch.setattr(kernels, "measure", lambda *_: pytest.fail("a race was started"))
    result = run(arguments, code)
    assert message in result.stderr
    assert not result.stdout


def test_it_needs_no_optional_package(tmp_path):
    process = run_python(f"""
# SciPy takes a None in sys.modules for a module, so the imports themselves must fail.
class Absent:
    def find_spec(self, name, *_):
        if name in ("sklearn", "torch", "dask", "distributed", "pytest", "cvxpy"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
from softmanifold.cli import main
main(["bench", "--size", "20", "--plot", {str(tmp_path / "races.png")!r}])
""")
    assert process.returncode == 0, process.stderr
