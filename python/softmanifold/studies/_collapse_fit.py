"""Fits ``mean = N**-decay * F(δ * N**exponent)``, with δ = 1 − α/α_c and F a cubic spline.

The spline is linear in its coefficients, so only three parameters are searched. The misfit is in
the observable's own units, where no rescaling can shrink it.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import least_squares

from softmanifold._base._checks import Floats

EXPONENTS, DECAYS = (0.05, 3.0), (-6.0, 6.0)
# No point counts for more than one at the transition with this share of its variance. Past it
# nearly every instance may give 0, and the scatter says nothing.
_FLOOR = 0.1
# The share of a mean to which a spline can be expected to follow it.
_PRECISION = 1e-3


@dataclass(frozen=True)
class Points:
    """The mean of `count` instances at each size and load, and the weights of their misfits."""

    n_features: Floats
    alpha: Floats
    count: Floats
    mean: Floats
    variance: Floats  # Of one instance.
    weights: Floats

    @property
    def n_coefficients(self) -> int:
        """The spline's freedom, which grows with the data that can fix it."""
        return min(max(4, round(1.5 * math.sqrt(len(self.mean)))), 20)

    def x(self, law: Floats) -> Floats:
        """Return the scaling variable, for a law of α_c, the exponent and the decay."""
        return np.asarray((1 - self.alpha / law[0]) * self.n_features ** law[1])

    def curve(self, law: Floats) -> BSpline[np.float64]:
        """Return the best F. Its knots are as dense as the points."""
        x = self.x(law)
        knots = _knots(np.sort(x), self.n_coefficients)
        scales = self.weights * self.n_features ** -law[2]
        design = scales[:, np.newaxis] * _basis(knots)(x)
        return BSpline.construct_fast(
            knots, np.linalg.lstsq(design, self.weights * self.mean)[0], 3
        )

    def fitted(self, law: Floats) -> Floats:
        """Return the law's value at each point."""
        return np.asarray(self.curve(law)(self.x(law)) * self.n_features ** -law[2])

    def misfits(self, law: Floats) -> Floats:
        """Return the weighted residuals."""
        return self.weights * (self.mean - self.fitted(law))

    def reweighted(self, law: Floats) -> Self:
        """Weigh by a smooth model of the variances.

        A point's own variance is noisy, and rises with its mean, which would bias the fit.
        """
        x, scales = self.x(law), self.n_features ** law[2]
        scaled = self.variance * scales**2
        central = np.argsort(np.abs(x))[: max(3, len(x) // 4)]
        typical = np.abs(self.mean * scales)[central].mean() or np.abs(self.mean * scales).mean()
        rounding = self.count * (_PRECISION * (np.abs(self.mean * scales) + typical)) ** 2
        logarithms = np.log(scaled + _FLOOR * scaled[central].mean() + rounding)
        ranks = np.argsort(np.argsort(x)).astype(float)
        smooth = _basis(_knots(np.sort(ranks), max(4, self.n_coefficients // 2)))(ranks)
        design = np.column_stack([smooth, np.log(self.n_features)])
        variances = np.exp(design @ np.linalg.lstsq(design, logarithms)[0])
        return replace(self, weights=scales * np.sqrt(self.count / variances))

    @property
    def bounds(self) -> Floats:
        """The lowest and the highest law, shape (2, 3)."""
        reach = np.ptp(self.alpha)
        loads = max(self.alpha.min() - reach, self.alpha.min() / 2), self.alpha.max() + reach
        return np.array([loads, EXPONENTS, DECAYS]).T

    def improved(self, law: Floats) -> Floats:
        """Return the best law near this one."""
        units = [np.ptp(self.alpha), 1, 1]
        found = least_squares(
            self.misfits, law, bounds=tuple(self.bounds), x_scale=units, ftol=1e-5
        )
        return np.asarray(found.x)


def fit(points: Points) -> tuple[Points, Floats]:
    """Return the points with their final weights, and the best law."""
    # Until the law is known, each size has the same say, and small values a little more.
    sizes = np.unique(points.n_features, return_inverse=True)[1]
    squares = np.bincount(sizes, points.mean**2 + points.variance) / np.bincount(sizes)
    spreads = np.sqrt(points.mean**2 + np.where(squares > 0, squares, squares.max())[sizes] / 10)
    points = replace(points, weights=1 / spreads)
    loads = np.quantile(points.alpha, np.linspace(0, 1, 9))
    trials = np.array([*itertools.product(loads, [0.25, 0.5, 1], [-1, 0, 0.5, 1, 2])])

    def loss(law: Floats) -> float:
        return float(np.sum(points.misfits(law) ** 2))

    law = min(map(points.improved, sorted(trials, key=loss)[:5]), key=loss)
    for _ in range(3):
        points = points.reweighted(law)
        law = points.improved(law)
    return points, law


def _knots(ascending: Floats, n_coefficients: int) -> Floats:
    places = np.linspace(0, len(ascending) - 1, n_coefficients - 2)
    return np.pad(np.interp(places, np.arange(len(ascending)), ascending), 3, mode="edge")


def _basis(knots: Floats) -> BSpline[np.float64]:
    return BSpline.construct_fast(knots, np.eye(len(knots) - 4), 3)
