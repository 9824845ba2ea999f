"""Fits ``mean = N**-decay * exp(correction * δ) * F(x)``, with δ = 1 − α/α_c and x = δ N**exponent.

F is a cubic spline, which is linear in its coefficients, so only a few parameters are searched.
The misfit is in the observable's own units, where no rescaling can shrink it.

Outside the window the means are one power of δ at every N, so they say little about the exponent,
and a higher α_c with a larger beta fits almost as well. The share of instances at which the
observable is not 0 says much more. It is fitted by ``Φ(offset + slope * x)``.

A law is an array: α_c, the exponent, the decay, the correction, and perhaps the offset and slope.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import least_squares
from scipy.special import ndtr

from softmanifold._base._checks import Floats

# The correction is taken to be 0 with this error, unless the data know better. Spheres have 1.5.
CORRECTION_STDERR = 2.0
# No mean counts for more than one at the transition with this share of its variance. Past it
# nearly every instance may give 0, and the scatter says nothing.
_FLOOR = 0.1
# The share of a mean to which a spline can be expected to follow it.
_PRECISION = 1e-3
# The fall in chi-square that one more coefficient must bring.
_PRICE = 4


@dataclass(frozen=True)
class Points:
    """What `count` instances gave at each size and load, and how the fit weighs it."""

    n_features: Floats
    alpha: Floats
    count: Floats
    # Each has a row for the means, and perhaps one for the shares that are not 0.
    values: Floats
    weights: Floats
    variance: Floats  # Of one instance.
    n_coefficients: int = 5
    prior: float = 0.0  # The correction that is expected.

    @property
    def bounds(self) -> Floats:
        """The lowest and the highest law, shape (2, parameters)."""
        low, high = self.alpha.min(), self.alpha.max()
        loads, free = (max(2 * low - high, low / 2), 2 * high - low), (-np.inf, np.inf)
        ranges = [loads, (0.05, 3), (-6, 6), (-20, 20), free, free]
        return np.array(ranges[: 2 + 2 * len(self.values)]).T

    def x(self, law: Floats) -> Floats:
        """Return the scaling variable."""
        return np.asarray((1 - self.alpha / law[0]) * self.n_features ** law[1])

    def scales(self, law: Floats) -> Floats:
        """Return what multiplies F at each point."""
        correction = np.clip(law[3] * (1 - self.alpha / law[0]), -30, 30)
        return np.asarray(self.n_features ** -law[2] * np.exp(correction))

    def curve(self, law: Floats) -> BSpline[np.float64]:
        """Return the best F. Its knots are as dense as the points."""
        x = self.x(law)
        basis = _basis(x, self.n_coefficients)
        design = (self.weights[0] * self.scales(law))[:, np.newaxis] * basis(x)
        coefficients = np.linalg.lstsq(design, self.weights[0] * self.values[0])[0]
        return BSpline.construct_fast(basis.t, coefficients, 3)

    def fitted(self, law: Floats) -> Floats:
        """Return the law's counterpart of `values`."""
        x = self.x(law)
        means = self.curve(law)(x) * self.scales(law)
        if len(self.values) == 1:
            return np.array([means])
        # The slope is per unit of x's own spread, so it need not move with the exponent.
        return np.array([means, ndtr(law[4] + law[5] * x / x.std())])

    def misfits(self, law: Floats) -> Floats:
        """Return the weighted residuals, and that of the correction."""
        residuals = self.weights * (self.values - self.fitted(law))
        return np.append(residuals, (law[3] - self.prior) / CORRECTION_STDERR)

    def chi_square(self, law: Floats) -> float:
        """Return the whole misfit."""
        return float(np.sum(self.misfits(law) ** 2))

    def best(self, starts: Sequence[Floats], n_tried: int = 1) -> list[Floats]:
        """Improve the most promising laws, and return the results, the best first."""
        bounds = self.bounds
        units = [np.ptp(self.alpha), 1, 1, 10, 10, 10][: bounds.shape[1]]
        found = [
            least_squares(
                self.misfits, start, bounds=tuple(bounds), x_scale=units, ftol=1e-4, max_nfev=40
            )
            for start in sorted(starts, key=self.chi_square)[:n_tried]
        ]
        return [each.x for each in sorted(found, key=lambda each: each.cost)]

    def reweighted(self, law: Floats) -> Self:
        """Weigh by a smooth model of the variances, and give the spline the freedom it needs.

        A point's own variance is rough, and rises with its mean, which would bias the fit.
        """
        x, scales = self.x(law), self.scales(law)
        sizes, variance = np.abs(self.values[0] / scales), self.variance / scales**2
        central = np.argsort(np.abs(x))[: max(3, len(x) // 4)]
        rounding = _PRECISION * (sizes + (sizes[central].mean() or sizes.mean() or 1))
        variance = variance + _FLOOR * variance[central].mean() + self.count * rounding**2
        ranks = np.argsort(np.argsort(x)).astype(float)
        design = np.column_stack([_basis(ranks, 5)(ranks), np.log(self.n_features)])
        smooth = np.exp(design @ np.linalg.lstsq(design, np.log(variance))[0])
        shares = self.fitted(law)[1:]
        variances = [
            smooth * np.mean(variance / smooth) * scales**2,
            *(shares * (1 - shares) + 0.5 / self.count),
        ]
        weighted = replace(self, weights=np.sqrt(self.count / np.array(variances)))
        counts = range(5, min(max(len(x) // 2, 5), 24) + 1)
        options = [replace(weighted, n_coefficients=count) for count in counts]
        return min(options, key=lambda it: it.chi_square(law) + _PRICE * it.n_coefficients)


def fit(points: Points) -> tuple[Points, list[Floats]]:
    """Return the points with their final weights, and the best law followed by its rivals."""
    # Until the law is known, each size has the same say, and small values a little more.
    means, sizes = points.values[0], np.unique(points.n_features, return_inverse=True)[1]
    squares = np.bincount(sizes, means**2 + points.variance) / np.bincount(sizes)
    variances = [means**2 + np.where(squares > 0, squares, squares.max())[sizes] / 10]
    variances += [np.full_like(means, 0.1)] * (len(points.values) - 1)
    points = replace(points, weights=np.sqrt(points.count / np.array(variances)))

    rest = [[0.25, 0.5, 1], [-1, 0, 0.5, 1, 2], [0], [0], [-3, 3]][: points.bounds.shape[1] - 1]
    loads = np.quantile(points.alpha, np.linspace(0.1, 0.9, 5))
    laws = [points.best([*np.array([*itertools.product([load], *rest)])])[0] for load in loads]
    for _ in range(3):
        points = points.reweighted(min(laws, key=points.chi_square))
        laws = points.best(laws, len(laws))
    return points, laws


def _basis(x: Floats, n_coefficients: int) -> BSpline[np.float64]:
    places = np.clip(np.arange(-3, n_coefficients + 1) / (n_coefficients - 3), 0, 1)
    knots = np.interp(places * (len(x) - 1), np.arange(len(x)), np.sort(x))
    return BSpline.construct_fast(knots, np.eye(n_coefficients), 3)
