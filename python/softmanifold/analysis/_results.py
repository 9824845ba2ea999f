"""The parts of what `analyze` returns."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from softmanifold._base._checks import Floats, Integers


class AnalysisWarning(UserWarning):
    """Something in the data makes a figure misleading. Its text is also kept in the result."""


@dataclass(frozen=True)
class Capacity:
    """The loads P/N at which classification fails, for randomly oriented copies of the manifolds.

    Attributes
    ----------
    hard, hard_stderr : float
        The largest load that can be separated: the harmonic mean over manifolds.
    soft, soft_stderr : float
        From this load on, w = 0 for every c. It is not the harmonic mean of the manifolds' own.
        Infinite for points, and NaN if not asked for.
    """

    hard: float
    soft: float
    hard_stderr: float
    soft_stderr: float


@dataclass(frozen=True, eq=False)
class PerManifold:
    """Arrays of shape (P,), in the order of ``Samples.group_names``.

    Attributes
    ----------
    name, n_samples : ndarray
    hard, hard_stderr, soft, soft_stderr : ndarray
        The capacities of a population in which every manifold is like this one.
    radius, radius_stderr, dimension, dimension_stderr : ndarray
        R_M, in units of `center_norm`, and D_M.
    center_norm : ndarray
        The distance of the mean sample from the origin, after removal, in the data's units.
    """

    name: NDArray[Any]
    n_samples: Integers
    hard: Floats
    hard_stderr: Floats
    soft: Floats
    soft_stderr: Floats
    radius: Floats
    radius_stderr: Floats
    dimension: Floats
    dimension_stderr: Floats
    center_norm: Floats

    _axes: ClassVar = {"": "P"}


@dataclass(frozen=True)
class Centers:
    """The structure that the centres share.

    Attributes
    ----------
    rank : int
        The number of shared directions removed.
    correlation_before, correlation_after : float
        The mean absolute cosine between two centres. NaN for a single manifold.
    norm : float
        The root-mean-square length of the centres after removal, in the data's units.
    """

    rank: int
    correlation_before: float
    correlation_after: float
    norm: float


@dataclass(frozen=True, eq=False)
class Prediction:
    """The share of the samples that the theory expects `solve` to miss under random labels.

    Attributes
    ----------
    alpha : ndarray, shape (A,)
        Loads P/N, rising.
    c : ndarray, shape (C,)
        Penalties in the data's units, rising.
    sigma : ndarray, shape (S,)
        Noise levels in the data's units, rising: each feature gets variance ``sigma**2 / N``.
    center, center_stderr, manifold, manifold_stderr : ndarray, shape (A, C, S)
        The error under centre slack and under manifold slack (eqs 46 and 50).
    """

    alpha: Floats
    c: Floats
    sigma: Floats
    center: Floats
    center_stderr: Floats
    manifold: Floats
    manifold_stderr: Floats

    _axes: ClassVar = {"alpha": "A", "c": "C", "sigma": "S", "": "ACS"}


@dataclass(frozen=True)
class Recommendation:
    """The classifier with the lowest predicted error: ``sm.solve(samples, y, **options)``.

    That error is under random labels; for a task of your own, use `ManifoldSVCCV`.
    Ties go to what best stands more noise. Manifold slack is passed over, whatever the theory says,
    if the joint analysis finds that it often gives w = 0.

    Attributes
    ----------
    slack : {"manifold", "center"}
    c : float
        In the data's units.
    error, error_stderr : float
        What the theory predicts for it under random labels.
    alpha, sigma : float
        The load and noise level that it is for. Both are on the grid of `Prediction`.
    """

    slack: str
    c: float
    error: float
    error_stderr: float
    alpha: float
    sigma: float

    @property
    def options(self) -> dict[str, Any]:
        """Arguments for `solve`. The intercept stands in for the origin that was subtracted."""
        return {"c": self.c, "slack": self.slack, "fit_intercept": True}


@dataclass(frozen=True)
class Control:
    """The overall figures on altered data: means over repeats, and their spread.

    Attributes
    ----------
    hard, soft, radius, dimension : float
    hard_spread, soft_spread, radius_spread, dimension_spread : float
        Standard deviations between repeats.
    hard_stderr, soft_stderr, radius_stderr, dimension_stderr : float
        Standard errors of the means.
    n_repeats : int
    n_samples : int or None
        The samples kept in each manifold; None if all were.
    joint_hard, joint_hard_spread, joint_hard_stderr : float
        The same for the joint hard capacity, on subsets as large as the data's; NaN without it.
    joint_hard_is_bound : bool
        Whether that is only an upper bound, as it often is for shuffled labels.
    p_value, joint_p_value : float
        For shuffled labels: the two-sided chance that a shuffle has a hard capacity as far from
        the others as the data's, by Student's t. The data are subsampled if the shuffles are.
    """

    hard: float
    soft: float
    radius: float
    dimension: float
    hard_spread: float
    soft_spread: float
    radius_spread: float
    dimension_spread: float
    hard_stderr: float
    soft_stderr: float
    radius_stderr: float
    dimension_stderr: float
    n_repeats: int
    n_samples: int | None
    joint_hard: float = math.nan
    joint_hard_spread: float = math.nan
    joint_hard_stderr: float = math.nan
    joint_hard_is_bound: bool = False
    p_value: float = math.nan
    joint_p_value: float = math.nan


@dataclass(frozen=True, eq=False)
class Curve:
    """The hard capacities against the number of samples, as arrays of one length.

    Attributes
    ----------
    n_samples : ndarray
        The most samples kept in a manifold: 2, 4, 8 and so on, and then all.
    joint, joint_stderr, mean_field, mean_field_stderr : ndarray
        Means over random choices of these samples. Their errors are of the choices and the draws
        alone, not of new data. The rank and the subsets' size are those of all the samples.
    """

    n_samples: Integers
    joint: Floats
    joint_stderr: Floats
    mean_field: Floats
    mean_field_stderr: Floats

    _axes: ClassVar = {"": "M"}
