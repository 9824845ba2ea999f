"""Lazy draws of Sphere(0.25, 10), against limits on their iterations, time and memory."""

from functools import partial

import pytest

import growth_jobs as jobs
import softmanifold as sm


def share(fraction):
    return f"{fraction} of the soft capacity", fraction * sm.theory.capacity(jobs.SPHERE).soft


# The limit in seconds is for the machine that docs/performance.md names.
CASES = {
    "small-0.45": (10**5, share(0.45), 10, {"n_iter": 32}),
    "small-0.9": (10**5, share(0.9), 10, {"n_iter": 32}),
    "small-0.97": (10**5, share(0.97), 10, {"n_iter": 45}),
    "small-stiff": (10**5, share(0.45), 1000, {"n_iter": 70}),
    "million": (10**6, ("α = 0.8", 0.8), 10, {"seconds": 21, "extra": 4e9}),
    "huge-0.97": (10**6, share(0.97), 10, {"extra": 24e9}),
    "huge-five-million": (5 * 10**6, ("α = 0.8", 0.8), 10, {"extra": 24e9}),
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.huge] if "huge" in name else []) for name in CASES],
)
def test_lazy(benchmark, name):
    N, (load, alpha), c, limits = CASES[name]
    job, work = partial(jobs.lazy_spheres, alpha=alpha, c=c), f"Lazy spheres, {load}, c = {c}"
    run = benchmark.pedantic(jobs.measure_apart, (job, {"N": N}))
    benchmark.extra_info.update(work=work, runs=[run], limits=limits)
    print("", work, run, sep="\n")
    assert run["converged"]
