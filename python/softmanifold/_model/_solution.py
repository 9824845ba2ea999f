"""The result of `solve`."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model import _fields
from softmanifold._model._classifier import Classifier
from softmanifold._model._lazy import LazyManifolds
from softmanifold._model._problem import Problem
from softmanifold.manifolds import Samples, _ShapedManifolds

# A manifold is embedded when its fields agree to this share of the typical field.
_FLAT = 1e-6
CONVERGED = ("optimal", "trivial", "not_separable")
_ADVICE = {
    "max_iter": "raise max_iter",
    "precision_limit": "float64 cannot certify more on this problem",
    "memory_limit": "going on would need more than memory_limit",
    "stalled": "try method='auto', or else 'cutting-plane', whose cost is cubic in the manifolds",
}


class ConvergenceWarning(UserWarning):
    """A computation stopped before it could certify its result."""


@dataclass(frozen=True, eq=False)
class Certificate:
    """The dual solution, from which anyone can recompute the claim that a status makes.

    With n slack variables, let ``r = (dual_weights * y) @ anchor_points``. For finite c,
    ``2 * dual_weights.sum() - r @ r``, less ``dual_weights @ dual_weights / c`` under the squared
    penalty, is a lower bound on the objective. For status "not_separable", the weights sum to 1
    and ``r`` vanishes, so no classifier has a positive field on all these points.

    Attributes
    ----------
    dual_weights : ndarray, shape (n,)
        Non-negative; at most c/2 under the L1 penalty. With an intercept, ``dual_weights @ y``
        is 0.
    anchor_points : ndarray, shape (n, N)
        A point of each manifold's convex hull. For a lazy draw this stores the whole instance;
        `residual` does not.
    y : ndarray, shape (n,)
        Their labels.
    """

    dual_weights: Floats
    y: Floats
    _solution: Solution = field(repr=False)

    @property
    def anchor_points(self) -> Floats:
        """A point of each manifold's convex hull, shape (n, N)."""
        return self._solution.anchor_points

    @property
    def residual(self) -> Floats:
        """The vector ``r``, shape (N,): the weights at an optimum, and 0 if not separable."""
        manifolds = self._solution._problem.constrained
        if isinstance(manifolds, LazyManifolds):
            anchors = self._solution._anchors()
            coordinates = np.concatenate(anchors) if isinstance(anchors, list) else anchors.ravel()
            return manifolds._combine(self.dual_weights * self.y, coordinates)
        return (self.dual_weights * self.y) @ self.anchor_points


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A classifier with the evidence for its optimality.

    There are n slack variables: one per manifold, or one per point with ``slack="point"``.

    Attributes
    ----------
    weights : ndarray, shape (N,)
        NaN if the status is "not_separable".
    intercept : float
    slacks : ndarray, shape (n,)
    dual_weights : ndarray, shape (n,)
        β, with ``weights = (β * y) @ anchor_points``. For least slack that sum is 0 instead.
    objective : float
        ‖w‖² + cΣs², or ‖w‖² + cΣs; ‖w‖² for max margin; Σs² or Σs for least slack.
    gap : float
        The objective minus a lower bound on its minimum.
    status : str
        "optimal", "trivial" (w = 0) or "not_separable" when converged; otherwise "max_iter",
        "precision_limit", "memory_limit" or "stalled".
    c : float
    method : str
        The method that produced the result.
    n_iter : int
        The iterations of every method tried.
    """

    weights: Floats
    intercept: float
    slacks: Floats
    dual_weights: Floats
    objective: float
    gap: float
    status: str
    c: float
    method: str
    n_iter: int
    _problem: Problem
    # Returns each constrained manifold's anchor: coordinates for Manifolds, else a point of R^N.
    _anchors: Callable[[], Floats | list[Floats]]

    def __repr__(self) -> str:
        return (
            f"Solution(status={self.status!r}, c={self.c:g}, objective={self.objective:.10g}, "
            f"gap={self.gap:.2g}, q={self.q:.6g}, method={self.method!r}, n_iter={self.n_iter})"
        )

    @property
    def converged(self) -> bool:
        """Whether the status is "optimal", "trivial" or "not_separable"."""
        return self.status in CONVERGED

    @property
    def q(self) -> float:
        """‖w‖²/N."""
        return float(self.weights @ self.weights) / len(self.weights)

    @cached_property
    def anchors(self) -> Floats | list[Floats]:
        """Each manifold's anchor (eq 53); its worst point where the dual weight is 0.

        For shapes with axes these are the shape's own coordinates: shape (P, D), or a list if D
        varies. For points, `Samples`, an `Oracle`, and centre or point slack, they are
        `anchor_points`.
        """
        manifolds = self._problem.constrained
        if not isinstance(manifolds, _ShapedManifolds) or not manifolds._dims.any():
            return self.anchor_points
        return self._anchors() if np.ptp(manifolds._dims) else np.asarray(self._anchors())

    @cached_property
    def anchor_points(self) -> Floats:
        """The anchors as points of R^N, shape (n, N)."""
        manifolds = self._problem.constrained
        if isinstance(manifolds, _ShapedManifolds):
            dense = manifolds._dense()
            return np.array([dense._embed(*anchor) for anchor in enumerate(self._anchors())])
        return np.array(self._anchors())

    @property
    def certificate(self) -> Certificate:
        """The dual solution behind `gap` and `status`."""
        return Certificate(self.dual_weights, self._problem.constrained_y, self)

    @cached_property
    def regimes(self) -> NDArray[np.str_]:
        """The regime of each slack variable's manifold, shape (n,).

        "interior" has dual weight 0. "embedded" lies wholly in the plane of field 1 − s, to a
        millionth of the typical field. The rest, and single points, are "touching".
        """
        manifolds, y = self._problem.constrained, self._problem.constrained_y
        weights = self.classifier.weights
        lowest = _fields.worst_fields(manifolds, y, weights, 0.0)
        highest = -_fields.worst_fields(manifolds, -y, weights, 0.0)
        typical = min(1.0, float(np.abs([lowest, highest]).mean()))
        flat = highest - lowest <= _FLAT * typical
        if isinstance(manifolds, _ShapedManifolds):
            flat &= (manifolds._dims > 0) & (self._problem.slack == "manifold")
        elif isinstance(manifolds, Samples):
            flat &= manifolds.counts > 1
        return np.array(_fields.REGIMES)[np.where(self.dual_weights > 0, 1 + flat, 0)]

    @cached_property
    def classifier(self) -> Classifier:
        """The weights and intercept alone, to save or to test on other manifolds."""
        if self.status == "not_separable":
            raise ValueError(
                "there is no classifier: the manifolds are not separable at c=inf; "
                "use a finite c or on_inseparable='least_slack'"
            )
        return Classifier(self.weights, self.intercept)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return ``X @ weights + intercept``, shape (n,), for samples of shape (n, N)."""
        return self.classifier.decision_function(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return labels +1 or -1, shape (n,), for samples of shape (n, N)."""
        return self.classifier.predict(X)

    def sample_error(self, sigma: ArrayLike = 0.0) -> Any:
        """Return `Classifier.sample_error` on the training manifolds, at noise level `sigma`.

        Each feature has noise of variance ``sigma**2 / N``. The error is computed, not sampled, and
        a field of exactly 0 is half an error. An array of levels gives an array of its shape, and
        one level a float.
        """
        return self._at_levels(self.classifier.sample_error, sigma)

    def manifold_error(self, sigma: ArrayLike = 0.0) -> Any:
        """Return `Classifier.manifold_error` on the training manifolds; see `sample_error`."""
        return self._at_levels(self.classifier.manifold_error, sigma)

    def _at_levels(self, error: Callable[..., float], sigma: ArrayLike) -> Any:
        levels, y = _checks.real_array("sigma", sigma), self._labels()
        errors = [error(self._problem.manifolds, y, level) for level in levels.ravel().tolist()]
        return np.reshape(errors, levels.shape) if levels.ndim else errors[0]

    def _labels(self) -> Floats | dict[Any, float]:
        # A mapping is never ambiguous, as an array is when every group has one sample.
        manifolds, y = self._problem.manifolds, self._problem.y
        if isinstance(manifolds, Samples):
            return dict(zip(manifolds.group_names.tolist(), y.tolist(), strict=True))
        return y


def warn_unless_converged(solution: Solution) -> None:
    """Warn the caller of the public function that calls this."""
    if not solution.converged:
        warnings.warn(
            f"solve did not converge at c={solution.c:g}: status {solution.status!r} after "
            f"{solution.n_iter} iterations, with objective {solution.objective:.9g} and duality "
            f"gap {solution.gap:.3g}; {_ADVICE[solution.status]}",
            ConvergenceWarning,
            stacklevel=3,
        )
