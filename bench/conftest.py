"""The fixtures that time the core beside its peers, and fail unless all give the same answer."""

import pytest
from threadpoolctl import threadpool_limits

import records
import tuning
from softmanifold._benchmark import timing
from tables import OURS, race_row

# A contender runs this often, or until it has used up the seconds.
ROUNDS, SECONDS = 5, 1.0


def pytest_configure(config):
    config.addinivalue_line("markers", "huge: takes minutes and up to 24 GB; runs only with -m")


def pytest_collection_modifyitems(config, items):
    if not config.option.markexpr:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("huge")])
        items[:] = [item for item in items if not item.get_closest_marker("huge")]


@pytest.fixture(autouse=True)
def keep_record(request, benchmark):
    # A benchmark that breaks loses its row, or its old figures would pass for new ones.
    records.keep(request.node.nodeid, {})
    yield
    records.keep(request.node.nodeid, benchmark.extra_info)


@pytest.fixture(autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def race(benchmark):
    def run(
        work,
        ours,
        peers=None,
        *,
        agreement,
        error=None,
        yardsticks=None,
        tuned=None,
        at_least=None,
        at_most=None,
        group=None,
    ):
        """Record each contender's best time and its error.

        `peers` and `yardsticks` map names to functions, and `tuned` to entries of `tuning`. All
        but the yardsticks must meet `agreement`, whose difference is the error shown unless there
        is a function `error`. The target is for the fastest other time over ours, to be `at_least`
        a number; or for ours over it, to be `at_most` one. Rows of a `group` share a mean.
        """
        tuned = tuned or {}
        finished = {name: entry for name, entry in tuned.items() if entry.run.result is not None}
        functions = {name: entry.function for name, entry in finished.items()}
        result = benchmark.pedantic(
            timing.race,
            ({OURS: ours, **(peers or {}), **functions}, agreement),
            {
                "rounds": ROUNDS,
                "seconds": SECONDS,
                "yardsticks": yardsticks,
                "earlier": {name: entry.run for name, entry in finished.items()},
            },
        )
        errors = result.differences
        if error:
            errors = {name: error(result.results[name]) for name in errors}
        record = {
            "work": work,
            "seconds": result.seconds,
            "errors": errors,
            "cut_off": {n: e.run.seconds for n, e in tuned.items() if e.outcome == "cut off"},
            "failing": [name for name, entry in tuned.items() if entry.outcome == "fails"],
            "settings": {name: entry.settings for name, entry in tuned.items() if entry.settings},
            "faults": result.faults,
            "at_least": at_least,
            "at_most": at_most,
            "group": group,
        }
        benchmark.extra_info.update(record)
        print("", " | ".join(race_row(record)), sep="\n")
        for name, settings in record["settings"].items():
            print(f"  {name}: {settings}")
        assert not result.faults, "; ".join(result.faults)

    return run


@pytest.fixture
def race_solvers(race):
    def run(work, problem, peers, cap=tuning.CAP_SECONDS, **target):
        """Race `sm.solve` at its defaults against peers, each tuned to the promised accuracy."""
        tuned = tuning.tune(peers, problem, cap)
        judge = {"agreement": problem.agreement, "error": problem.error}
        race(work, problem.solve, tuned=tuned, **judge, **target)

    return run
