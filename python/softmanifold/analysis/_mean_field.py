"""The mean-field capacities and geometry of a population, to the accuracy asked for."""

from dataclasses import dataclass

import numpy as np

from softmanifold._base._estimate import Estimate
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.analysis._averages import Hard, Sampler, Soft, first_totals
from softmanifold.analysis._population import Population, Runtime
from softmanifold.analysis._results import Capacity

_FIRST_DRAWS = 200
# Enough to bring Newton's method close before it runs on every draw.
_PILOT_DRAWS = 24
# mftma's radius needs every anchor at once.
_MOST_ANCHORS = 4096

_Round = tuple[int, Hard, Soft | None]


@dataclass(frozen=True, eq=False)
class MeanField:
    """Estimates for each manifold, shape (P,), and overall."""

    capacity: Capacity
    hard: Estimate
    soft: Estimate
    radius: Estimate
    dimension: Estimate
    mean_radius: Estimate
    mean_dimension: Estimate
    n_draws: int
    solved: bool
    accurate: bool


def measure(
    population: Population,
    convention: str,
    with_soft: bool,
    accuracy: Accuracy,
    generator: np.random.Generator,
    runtime: Runtime,
) -> MeanField:
    """Add draws until both capacities are accurate enough."""
    count = len(population.hulls)
    streams = generator.integers(2**64, size=count, dtype=np.uint64)
    sampler = Sampler(population.hulls, streams, runtime)

    def attempt(n_draws: int, previous: _Round | None) -> tuple[_Round, float]:
        hard = sampler.hard(n_draws, "paper")
        reached = hard.load.mean().reciprocal().relative_stderr()
        if not with_soft:
            return (n_draws, hard, None), reached
        soft = previous[2] if previous else None
        if soft is None:
            soft = sampler.soft(_PILOT_DRAWS, first_totals(hard, population.norms), np.zeros(count))
        soft = sampler.soft(n_draws, soft.totals, hard.load.value)
        overall = _soft_capacity(soft.overall, hard.load.mean())
        return (n_draws, hard, soft), max(reached, overall.relative_stderr())

    (n_draws, hard, soft), accurate = accuracy.refine(attempt, _FIRST_DRAWS, lambda n: n + n % 2)
    own_soft = Estimate(np.full(count, np.nan), np.full(count, np.nan))
    overall_hard, overall_soft = hard.load.mean().reciprocal(), own_soft.mean()
    if soft:
        own_soft = _soft_capacity(soft.own, hard.load)
        overall_soft = _soft_capacity(soft.overall, hard.load.mean())
    if convention == "mftma":
        detached = Sampler(population.detached(), streams, runtime)
        geometry = detached.hard(min(n_draws, _MOST_ANCHORS), convention)
        radius = geometry.radius
    else:
        geometry = hard
        norms = population.yardsticks
        radius = Estimate(hard.radius.value / norms, hard.radius.stderr / norms)
    regular = ~population.at_origin | population.at_origin.all()
    (hard_value, hard_stderr), (soft_value, soft_stderr) = overall_hard, overall_soft
    return MeanField(
        Capacity(*map(float, (hard_value, soft_value, hard_stderr, soft_stderr))),
        hard.load.reciprocal(),
        own_soft,
        radius,
        geometry.dimension,
        Estimate(radius.value[regular], radius.stderr[regular]).mean(),
        geometry.dimension.mean(),
        n_draws,
        (soft is None or soft.converged) and hard.converged and geometry.converged,
        accurate,
    )


def _soft_capacity(load: Estimate, hard_load: Estimate) -> Estimate:
    # On the same draws the soft capacity is never the lower, but for Newton's last step.
    soft = load.reciprocal()
    return Estimate(np.maximum(soft.value, hard_load.reciprocal().value), soft.stderr)
