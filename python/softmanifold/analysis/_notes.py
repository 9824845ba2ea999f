"""The sentences that accompany an analysis."""

import math
from collections.abc import Sequence

from softmanifold.analysis._joint import JointCapacity
from softmanifold.analysis._mean_field import MeanField
from softmanifold.analysis._population import Population
from softmanifold.analysis._record import CAPACITIES
from softmanifold.analysis._results import Capacity
from softmanifold.manifolds import Samples

_FEW_MANIFOLDS = 20
_MANY_DIRECTIONS = 0.1  # Removed, for each manifold.
# Two capacities disagree if they differ by this share, and by this many standard errors.
_DISAGREEMENT, _CONFIDENCE = 0.15, 3
_CONVENTIONS = {
    "paper": "Radius and dimension follow the paper (Cohen & Sompolinsky 2022, eqs 56-57)",
    "mftma": "Radius and dimension follow mftma's definitions",
}


def notes(
    samples: Samples, population: Population, convention: str, joint_skipped: bool
) -> tuple[str, ...]:
    """Say what a reader should know about the figures."""
    count, fewest, most = samples.n_manifolds, samples.counts.min(), samples.counts.max()
    found = [f"{_CONVENTIONS[convention]}, on the anchors of the hard margin."]
    if count < _FEW_MANIFOLDS:
        found.append(
            f"The theory assumes many manifolds, and there {'are' if count > 1 else 'is'} only "
            f"{count}: its capacities describe a large population of manifolds like these."
        )
    if most > 1.25 * fewest:
        found.append(
            f"Manifolds have {fewest} to {most} samples. More samples lower a manifold's capacity, "
            "so subsample to equal counts before comparing them."
        )
    if population.centers.rank >= _MANY_DIRECTIONS * count:
        found.append(
            "Removing directions from so few centres also shortens them, which lowers the "
            "capacity. The shuffled control loses as many, and is the fair baseline."
        )
    if 0 < population.at_origin.sum() < count:
        found.append("The mean radius leaves out the manifolds whose centre lies at the origin.")
    if joint_skipped and count > 1:
        found.append(
            "The joint capacity, which would check the mean-field one, is slow at this size and is "
            "computed only on request."
        )
    return tuple(found)


def disagreements(capacity: Capacity, joint: JointCapacity | None) -> list[str]:
    """Compare the mean-field capacities with the joint ones."""
    if joint is None:
        return []
    found = []
    for kind in CAPACITIES:
        value, other = getattr(capacity, kind), getattr(joint, kind)
        error, other_error = (getattr(each, f"{kind}_stderr") for each in (capacity, joint))
        limit = max(_DISAGREEMENT * min(value, other), _CONFIDENCE * math.hypot(error, other_error))
        if not (math.isfinite(value) and abs(value - other) > limit):
            continue
        start = f"The mean-field {kind} capacity, {value:.3g}, "
        if not getattr(joint, f"{kind}_is_bound"):
            found.append(
                f"{start}disagrees with the joint one, {other:.3g} ± {other_error:.2g}. The "
                "manifolds are correlated or few, and the joint value is the one that holds for "
                "these data."
            )
        elif value > other:
            found.append(
                f"{start}disagrees with the joint one, which is at most {other:.3g}. The manifolds "
                "are correlated or few, and the mean-field value is too high for these data."
            )
    return [*found, *joint.warnings]


def optimism(
    capacity: Capacity, joint: JointCapacity | None, load: float, center_only: bool
) -> list[str]:
    """Warn of predicted errors if the data fail at their own `load`, where the theory does not."""
    if joint is None or not (
        (joint.hard_is_bound and load < capacity.hard)
        or (joint.soft_is_bound and load < capacity.soft)
    ):
        return []
    choice = " Centre slack is recommended, as manifold slack often gives w = 0." * center_only
    return [
        "These data are harder to classify than the theory expects, so the predicted errors are "
        f"too low.{choice}"
    ]


def failures(measured: Sequence[MeanField], predicted: bool) -> list[str]:
    """Describe what did not converge, in an analysis and its controls."""
    found = []
    if not (predicted and all(each.solved for each in measured)):
        found.append(
            "The analysis did not converge: its figures may be off by more than "
            "their standard errors."
        )
    if short := next((each for each in measured if not each.accurate), None):
        capacity = short.capacity
        found.append(
            f"The capacities did not reach the accuracy asked for in {short.n_draws} draws: hard = "
            f"{capacity.hard:.4g} ± {capacity.hard_stderr:.2g}, soft = {capacity.soft:.4g} ± "
            f"{capacity.soft_stderr:.2g}. Raise max_draws or relative_stderr."
        )
    return found
