"""The sentences that accompany an analysis."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from softmanifold._base._text import printable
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
    "paper": "the paper (Cohen & Sompolinsky 2022, eqs 56-57)",
    "mftma": "mftma's definitions",
}


def notes(
    samples: Samples, population: Population, convention: str, joint: JointCapacity | None
) -> tuple[str, ...]:
    """Say what a reader should know about the figures."""
    count, fewest, most = samples.n_manifolds, samples.counts.min(), samples.counts.max()
    found = _joint_notes(joint, count) if joint else []
    found.append(
        f"The mean-field radius and dimension follow {_CONVENTIONS[convention]}, on the anchors of "
        "the hard margin."
    )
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
    return tuple(found)


def _joint_notes(joint: JointCapacity, n_manifolds: int) -> list[str]:
    found = []
    if joint.subset < n_manifolds:
        found.append(
            f"The joint figures are averages over random subsets of {joint.subset} manifolds. They "
            "depend on that size, so compare them only with others of the same size."
        )
    if joint.fit_intercept or joint.dichotomies != "random":
        found.append(
            "Only the joint figures are for the task asked for. The mean-field ones and the "
            "predicted errors are for random labels and no intercept."
        )
    return found


def ranks(by_name: Mapping[Any, int]) -> tuple[str, ...]:
    """Say if sets that are analysed together lost different numbers of directions."""
    if len(set(by_name.values())) < 2:
        return ()
    listed = "; ".join(f"{printable(name)}: {rank}" for name, rank in by_name.items())
    return (
        f"The ranks removed differ between the sets ({listed}), which alone can set their "
        "mean-field figures apart. Give one rank to compare those. The joint ones remove nothing.",
    )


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
                f"these data, taken {joint.subset} manifolds at a time."
            )
        elif value > other:
            found.append(
                f"{start}disagrees with the joint one, which is at most {other:.3g}. The manifolds "
                "are correlated or few, and the mean-field value is too high for these data."
            )
    return found


def optimism(
    capacity: Capacity, bounds: tuple[bool, bool], load: float, center_only: bool
) -> list[str]:
    """Warn of predicted errors if the data fail at their own `load`, where the theory does not."""
    if not ((bounds[0] and load < capacity.hard) or (bounds[1] and load < capacity.soft)):
        return []
    choice = " Centre slack is recommended, as manifold slack often gives w = 0." * center_only
    return [
        "These data are harder to classify than the theory expects, so the predicted errors are "
        f"too low.{choice}"
    ]


def failures(
    measured: Sequence[MeanField], predicted: bool, joint: JointCapacity | None
) -> list[str]:
    """Describe what did not converge, in an analysis and its controls."""
    found = [joint.warnings[-1]] if joint and not joint.converged else []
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
