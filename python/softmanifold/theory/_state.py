"""The result of `predict`."""

from __future__ import annotations

import numbers
import reprlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate
from softmanifold.theory import _arguments
from softmanifold.theory._arguments import Values, values
from softmanifold.theory._laws import Laws

_VARIABLES = ("slack", "field", "center_field", "axis_field")


@dataclass(frozen=True, eq=False)
class Regimes:
    """The share of slack variables in each regime, with standard errors. The three sum to 1.

    Where w = 0 all count as embedded.

    Attributes
    ----------
    interior, interior_stderr : float or ndarray
        Beyond the margin, with no dual weight.
    touching, touching_stderr : float or ndarray
        Resting on the plane of field 1 − s with a point or a face. Points are never embedded.
    embedded, embedded_stderr : float or ndarray
        Wholly within that plane.
    """

    interior: Values
    touching: Values
    embedded: Values
    interior_stderr: Values
    touching_stderr: Values
    embedded_stderr: Values


@dataclass(frozen=True, eq=False, repr=False)
class State:
    """The classifier that the theory predicts, as N and P grow at fixed α.

    Every quantity is a float, or an array with the broadcast shape of `alpha` and `c`. Each has a
    standard error under the same name with ``_stderr``, which is 0 where nothing was sampled.
    Those not listed here are computed on first use, from the same draws.

    Fields include the intercept. Slacks, fields and regimes are those of the slack variables: one
    for each manifold, or with ``slack="point"`` one for each point.

    Attributes
    ----------
    alpha, c : float or ndarray
    q, q_stderr : float or ndarray
        ‖w‖²/N. It is 0 from the soft capacity on, and infinite at the hard capacity if c is.
    k, k_stderr : float or ndarray
        The second order parameter, which falls from 1 to 0 as the load grows.
    ck, ck_stderr : float or ndarray
        The product. For ``c=inf`` it is infinite up to the hard capacity and finite above.
    converged : bool or ndarray
        Whether the equations were solved, and q reached the accuracy asked for.
    n_draws : int or ndarray
        The Gaussian draws used for each sampled shape; 0 for quadrature.
    """

    alpha: Values
    c: Values
    q: Values
    k: Values
    ck: Values
    q_stderr: Values
    k_stderr: Values
    ck_stderr: Values
    converged: Values
    n_draws: Values
    _laws: Laws = field(repr=False)

    def __repr__(self) -> str:
        names = ["alpha", "c", "q", *(["q_stderr"] if np.any(self.n_draws) else []), "k", "ck"]
        with np.printoptions(precision=6, threshold=6, edgeitems=2, linewidth=200):
            shown = [
                f"{name}={value:.6g}" if np.ndim(value) == 0 else f"{name}={value}"
                for name, value in ((name, getattr(self, name)) for name in names)
            ]
        return f"State({', '.join(shown)}, converged={bool(np.all(self.converged))})"

    @property
    def intercept(self) -> Values:
        """The intercept b. It is 0 unless it is fitted and the classes are unequal.

        Where w = 0 it is the mean of the labels, or under the L1 penalty the commoner label.
        """
        return values(self._laws.intercept[0])

    @property
    def intercept_stderr(self) -> Values:
        """The standard error of `intercept`."""
        return values(self._laws.intercept[1])

    def error(self, sigma: ArrayLike = 0.0, *, label: int | None = None) -> Values:
        """Return the share of samples misclassified (eq 15, 27, 46 or 50, as fits the shape).

        Samples are those that the shape defines, and every manifold counts once. Where w = 0 the
        error is 1/2; with an intercept, the rarer class is then wholly wrong and the other right.

        Parameters
        ----------
        sigma : float or array_like
            Each feature gets Gaussian noise of variance ``sigma**2 / N``. It broadcasts against
            `alpha` and `c`.
        label : {+1, -1}, optional
            Count only the samples of this class.

        Notes
        -----
        Sampled shapes stratify t₀, and so resolve rates far below one draw. They do not stratify
        t: in tens of dimensions, a rate below about 1e-10 can be low by several standard errors.
        Below D = 1, where eq 45 has no meaning, a sphere's samples are its two ends, as at D = 1.
        """
        return values(self._error(sigma, label)[0])

    def error_stderr(self, sigma: ArrayLike = 0.0, *, label: int | None = None) -> Values:
        """Return the standard error of `error`."""
        return values(self._error(sigma, label)[1])

    def _error(self, sigma: ArrayLike, label: int | None) -> Estimate:
        if label is not None and not (isinstance(label, numbers.Real) and label in (1, -1)):
            raise ValueError(f"label must be +1, -1 or None, got {reprlib.repr(label)}")
        return self._laws.error(_arguments.non_negative("sigma", sigma), int(label or 0))

    def cdf(self, variable: str, x: ArrayLike) -> Values:
        """Return the share of manifolds for which a variable is at most `x` (eqs 13 and 109-111).

        Parameters
        ----------
        variable : {"slack", "field", "center_field", "axis_field"}
            s; the field that s constrains, which is the lowest on the manifold under manifold
            slack; the centre's field v₀; or the norm v of the axes' fields, which is not available
            for sampled shapes.
        x : float or array_like
            It broadcasts against `alpha` and `c`.
        """
        return values(self._laws.cdf(*_checked(variable, x))[0])

    def cdf_stderr(self, variable: str, x: ArrayLike) -> Values:
        """Return the standard error of `cdf`."""
        return values(self._laws.cdf(*_checked(variable, x))[1])

    def pdf(self, variable: str, x: ArrayLike) -> Values:
        """Return the derivative of `cdf`, for points and spheres.

        It leaves out the jumps: interior manifolds at s = 0, embedded ones at v = 0, and under a
        hard margin or the L1 penalty those at a field of 1. `regimes` gives their weights.
        For other shapes take differences of `cdf`, or a histogram of `anchors`.
        """
        return values(self._laws.pdf(*_checked(variable, x))[0])

    @cached_property
    def regimes(self) -> Regimes:
        """The weights of the interior, touching and embedded regimes."""
        weights, errors = self._laws.regimes()
        return Regimes(*map(values, weights), *map(values, errors))

    @property
    def manifold_error(self) -> Values:
        """P(s > 1), the share of manifolds whose constrained point is misclassified (eq 14).

        Under point slack it is the share of points. A field of 0, as where w = 0 with no intercept,
        counts as half an error.
        """
        return values(self._laws.manifold_error[0])

    @property
    def manifold_error_stderr(self) -> Values:
        """The standard error of `manifold_error`."""
        return values(self._laws.manifold_error[1])

    @property
    def mean_slack(self) -> Values:
        """⟨s⟩. Under the squared penalty, the objective over P is c times this (eq 60)."""
        return values(self._laws.slack_moments[0][0])

    @property
    def mean_slack_stderr(self) -> Values:
        """The standard error of `mean_slack`."""
        return values(self._laws.slack_moments[1][0])

    @property
    def mean_square_slack(self) -> Values:
        """⟨s²⟩."""
        return values(self._laws.slack_moments[0][1])

    @property
    def mean_square_slack_stderr(self) -> Values:
        """The standard error of `mean_square_slack`."""
        return values(self._laws.slack_moments[1][1])

    @property
    def radius(self) -> Values:
        """R_M (eq 56); where w = 0, its value at the soft capacity.

        A mixture gives the root mean square over its members, each in units of its own centre.
        Under centre or point slack there are no anchors, and this is R̂ of eq 51.
        """
        return values(self._laws.geometry[0][0])

    @property
    def radius_stderr(self) -> Values:
        """The standard error of `radius`."""
        return values(self._laws.geometry[1][0])

    @property
    def dimension(self) -> Values:
        """D_M (eq 57), averaged over a mixture. Without anchors, the number of axes."""
        return values(self._laws.geometry[0][1])

    @property
    def dimension_stderr(self) -> Values:
        """The standard error of `dimension`."""
        return values(self._laws.geometry[1][1])


def _checked(variable: str, x: ArrayLike) -> tuple[str, Floats]:
    points = _arguments.in_range("x", x, -np.inf, np.inf, "a number")
    return _checks.choice("variable", variable, _VARIABLES), np.clip(points, -1e50, 1e50)
