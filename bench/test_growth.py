"""How time and memory grow with a job. Each size runs in a process of its own, on Linux."""

import pytest

import growth_jobs as jobs

# The usual size, and the changes to it.
JOBS = {
    "Solve spheres": (jobs.spheres, {"N": 2000, "P": 160}, [{"N": 20_000}, {"P": 1600}]),
    "Solve points": (jobs.points, {"N": 2000, "P": 400}, [{"N": 20_000}, {"P": 4000}]),
    "Solve samples": (
        jobs.samples,
        {"N": 400, "P": 40, "M": 50},
        [{"N": 4000}, {"P": 400}, {"M": 500}],
    ),
    "Analyse samples, hard capacity only": (
        jobs.analysis,
        {"N": 2000, "P": 50, "M": 50},
        [{"N": 20_000}, {"P": 500}, {"M": 500}],
    ),
}


@pytest.mark.parametrize("name", JOBS)
def test_growth(benchmark, name):
    job, usual, changes = JOBS[name]
    runs = benchmark.pedantic(
        lambda: [jobs.measure_apart(job, usual | change) for change in [{}, *changes]]
    )
    benchmark.extra_info.update(work=name, runs=runs)
    print("", name, *runs, sep="\n")
    assert all(run["converged"] for run in runs)
