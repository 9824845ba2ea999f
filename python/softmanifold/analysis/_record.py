"""The quantities that an analysis reports, and the record that holds them."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from softmanifold.analysis import _results, _saving
from softmanifold.analysis._few_shot import FewShot
from softmanifold.analysis._intervals import Intervals
from softmanifold.analysis._joint import JointCapacity
from softmanifold.analysis._mean_field import MeanField
from softmanifold.analysis._pairwise import Pairwise

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class AnalysisRecord:
    """The fields of an `Analysis`, which its plots and reports read."""

    capacity: _results.Capacity
    radius: float
    radius_stderr: float
    dimension: float
    dimension_stderr: float
    convention: str
    manifolds: _results.PerManifold
    centers: _results.Centers
    participation_ratio: float
    prediction: _results.Prediction | None
    recommendation: _results.Recommendation | None
    joint: JointCapacity | None
    shuffled: _results.Control | None
    subsampled: _results.Control | None
    n_manifolds: int
    n_features: int
    n_samples: int
    n_draws: int
    seed: int
    converged: bool
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    participation_ratio_stderr: float = math.nan
    corrected_participation_ratio: float = math.nan
    corrected_participation_ratio_stderr: float = math.nan
    intervals: Intervals | None = None
    curve: _results.Curve | None = None
    pairwise: Pairwise | None = None
    few_shot: FewShot | None = None

    @property
    def table(self) -> "pd.DataFrame":
        """`manifolds` as a table, with a row for each."""
        import pandas as pd

        return pd.DataFrame(asdict(self.manifolds))

    def _fields(self) -> dict[str, Any]:
        """Return the fields as plain data, without the anchor centres, which are as wide as X."""
        fields = asdict(replace(self, intervals=None))
        fields["intervals"] = _saving.plain(self.intervals)
        if self.joint:
            del fields["joint"]["anchor_centers"]
        return fields

    def _holder(self, name: str) -> object:
        """Return the part that has a measure's overall value under its name."""
        return self.capacity if name in CAPACITIES else self


class Quantity(NamedTuple):
    """One quantity of an analysis. Its fields, controls, columns, lines and plots follow."""

    heading: str  # In a report.
    label: str  # On an axis.
    caption: str  # Under a plot.
    # The overall value and standard error of a measure: what each manifold has too, under the
    # same name in `MeanField`, and what the controls repeat.
    overall: Callable[[MeanField], tuple[float, float]] | None = None
    # Any other quantity's values, by the labels of their lines in a plot.
    values: Callable[[AnalysisRecord], dict[str, float]] | None = None
    # With neither, it is a field of `JointCapacity` alone.


QUANTITIES = {
    "hard": Quantity(
        "Hard capacity",
        "hard capacity",
        "Hard capacity.",
        lambda found: (found.capacity.hard, found.capacity.hard_stderr),
    ),
    "soft": Quantity(
        "Soft capacity",
        "soft capacity",
        "Soft capacity.",
        lambda found: (found.capacity.soft, found.capacity.soft_stderr),
    ),
    "correlation": Quantity(
        "Centre correlation",
        "correlation between centres",
        "Mean absolute cosine between two centres.",
        values=lambda result: {
            "before removal": result.centers.correlation_before,
            "after removal": result.centers.correlation_after,
        },
    ),
    "radius": Quantity(
        "Radius",
        "radius $R_M$",
        "Mean radius.",
        lambda found: (float(found.mean_radius.value), float(found.mean_radius.stderr)),
    ),
    "dimension": Quantity(
        "Dimension",
        "dimension $D_M$",
        "Mean dimension.",
        lambda found: (float(found.mean_dimension.value), float(found.mean_dimension.stderr)),
    ),
    "utility": Quantity("Utility", "utility", "Utility of the joint anchors."),
    "center_alignment": Quantity(
        "Centre alignment", "centre alignment", "Mean absolute cosine between two anchor centres."
    ),
    "axis_alignment": Quantity(
        "Axis alignment", "axis alignment", "Mean absolute cosine between two manifolds' axes."
    ),
    "center_axis_alignment": Quantity(
        "Centre-axis alignment",
        "centre-axis alignment",
        "Mean absolute cosine between one manifold's anchor centre and another's axis.",
    ),
    "participation_ratio": Quantity(
        "Participation ratio",
        "participation ratio",
        "Participation ratio of all samples, and that for unlimited samples and features.",
        values=lambda result: {
            "naive": result.participation_ratio,
            "corrected": result.corrected_participation_ratio,
        },
    ),
}
MEASURES = {name: it.overall for name, it in QUANTITIES.items() if it.overall}
JOINT_ONLY = [name for name, it in QUANTITIES.items() if not (it.overall or it.values)]
# The other measures depend on the convention.
CAPACITIES = [name for name in MEASURES if name in _results.Capacity.__dataclass_fields__]
