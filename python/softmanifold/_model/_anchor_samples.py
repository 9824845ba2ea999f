"""The arguments, draws and result of anchor sampling, which the core and its twin share."""

import reprlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._estimate import Estimate
from softmanifold._model._fields import REGIMES
from softmanifold.shapes import Shape, _listed, _n_axes

# Each run of this many numbers has its own generator, so that threads can share the drawing.
_RUN = 1 << 17


@dataclass(frozen=True)
class Request:
    """The checked arguments of `sm.theory.anchors`."""

    dim: int
    q: float
    ck: float
    n_draws: int
    seed: int
    iterate: bool

    @classmethod
    def checked(
        cls, shape: object, q: float, ck: float, n_draws: object, seed: object, method: object
    ) -> Self:
        """Check each, and that the result fits in memory."""
        if not isinstance(shape, Shape):
            raise ValueError(f"shape must be one {_listed(Shape)}, got {reprlib.repr(shape)}")
        dim, count = _n_axes(shape), _checks.integer("n_draws", n_draws)
        _checks.fits_in_memory(f"n_draws={count} in {dim} dimensions", count * (40 * dim + 150))
        return cls(
            dim,
            _order_parameter("q", q),
            _order_parameter("ck", ck),
            count,
            _checks.integer("seed", seed, minimum=0),
            _checks.choice("method", method, ["least-squares", "iteration"]) == "iteration",
        )

    @property
    def gamma(self) -> float:
        """The ratio ck/(1 + ck)."""
        return 1 / (1 + 1 / self.ck)


class Solved(NamedTuple):
    """The solution of eq 52 for each row of `draws`."""

    draws: Floats  # (t₀, t)
    steps: Floats  # (λ, v − t)
    anchors: Floats
    lowest_fields: Floats
    regimes: NDArray[np.int8]  # Places in REGIMES.
    n_unconverged: int
    terms: Floats  # Three rows, whose means are R_M² (eq 56), D_M (eq 57) and ⟨t²⟩.


def independent_draws(n_draws: int, dim: int, seed: int, n_threads: int = 1) -> Floats:
    """Return standard Gaussian rows (t₀, t). More draws from one seed extend the fewer."""
    draws = np.empty((n_draws, 1 + dim))

    def fill(start: int) -> None:
        generator = np.random.Generator(np.random.SFC64([seed, start // _RUN]))
        generator.standard_normal(out=draws.reshape(-1)[start : start + _RUN])

    starts = range(0, draws.size, _RUN)
    if min(n_threads, len(starts)) == 1:
        list(map(fill, starts))
    else:
        with ThreadPoolExecutor(n_threads) as pool:
            list(pool.map(fill, starts))
    return draws


@dataclass(frozen=True, eq=False, repr=False)
class Anchors:
    """The solution of eq 52 for n independent Gaussian draws, in the shape's own coordinates.

    Fields are in units of √q. With the dual weight λ, ``v0 = t0 + λ`` and the slack is λ√q/ck.

    Attributes
    ----------
    points : ndarray, shape (n, D)
        The anchors: eq 55 for a touching draw, and the worst point along `t` for the others, so
        that all lie on the boundary.
    t, t0 : ndarray, shapes (n, D) and (n,)
        The draws.
    dual_weights : ndarray, shape (n,)
    radius, radius_stderr : float
        R_M (eq 56).
    dimension, dimension_stderr : float
        D_M (eq 57), with the draws' mean squared length corrected to D. A sphere thus gives its own
        R and D exactly. A single draw has infinite standard errors.
    converged : bool
        Whether every draw was solved.
    """

    points: Floats
    t: Floats
    t0: Floats
    dual_weights: Floats
    radius: float
    dimension: float
    radius_stderr: float
    dimension_stderr: float
    converged: bool
    _solved: Solved

    @classmethod
    def _of(cls, solved: Solved) -> Self:
        squares, dimensions, lengths = solved.terms
        dim = solved.anchors.shape[1]
        radius = Estimate.of(squares).root()
        ratio = float(dimensions.sum() / lengths.sum()) if dim else 0.0
        return cls(
            points=solved.anchors,
            t=solved.draws[:, 1:],
            t0=solved.draws[:, 0],
            dual_weights=solved.steps[:, 0],
            radius=float(radius.value),
            dimension=ratio * dim,
            radius_stderr=float(radius.stderr),
            dimension_stderr=float(Estimate.of(dimensions - ratio * lengths).stderr),
            converged=not solved.n_unconverged,
            _solved=solved,
        )

    def __repr__(self) -> str:
        return (
            f"Anchors({len(self.points)} draws, radius={self.radius:.4g} ± "
            f"{self.radius_stderr:.2g}, dimension={self.dimension:.4g} ± "
            f"{self.dimension_stderr:.2g}, converged={self.converged})"
        )

    @cached_property
    def v(self) -> Floats:
        """The fields on the axes, shape (n, D)."""
        return self.t + self._solved.steps[:, 1:]

    @cached_property
    def v0(self) -> Floats:
        """The field on the centre, shape (n,)."""
        return self.t0 + self.dual_weights

    @cached_property
    def regimes(self) -> NDArray[np.str_]:
        """Each draw's regime, "interior", "touching" or "embedded"; shape (n,)."""
        return np.array(REGIMES)[self._solved.regimes]


def _order_parameter(name: str, value: float) -> float:
    array = _checks.real_array(name, value)
    if array.ndim or array.dtype == bool or not float(array) >= 1e-100:
        raise ValueError(
            f"{name} must be a single positive number, from 1e-100 to inf (it is 0 only where "
            f"w = 0), got {reprlib.repr(value)}"
        )
    return float(array)
