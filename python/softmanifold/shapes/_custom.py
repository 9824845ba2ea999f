"""A shape that its user gives as a function."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._native import core
from softmanifold.shapes._built_in import Cloud, _is_pointlike, _Shape
from softmanifold.shapes._survey import Survey, WorstPoint, ask, confirm, survey

if TYPE_CHECKING:
    from softmanifold.shapes import Shape


@dataclass(frozen=True, repr=False)
class CustomShape(_Shape):
    """Any bounded convex shape, given by its worst point along a direction (eq 54).

    Its samples, on which errors are measured, are its worst points along 1024 fixed random
    directions. So a ball's lie on its surface, and a box's are its corners: all of them equally
    often in up to 10 dimensions.

    Parameters
    ----------
    worst_point : callable
        ``worst_point(U)`` takes unit directions of shape (n, dim), with no entry exactly 0. For
        each row ``u`` it returns a point ``s`` of the shape that minimises ``u @ s``, again as
        shape (n, dim). Results are only as exact as these answers. A solve or a prediction may
        call it from any of its threads, but from one at a time.
    dim : int
        D. The shape need not surround the centre, nor extend along every axis.
    name : str, optional
        What tables, plots and messages call it.

    Raises
    ------
    ValueError
        If the function returns the wrong shape, a NaN or an infinity, here or at any later call;
        if it does not minimise, or its answer for a row depends on the other rows; or if it has
        changed by the time that the shape is used. The last three are checked on 128 directions.
        An exception of the function's own passes through, with a note that names the shape.

    Notes
    -----
    The paper alternates eqs 54 and 58, which cannot settle where the anchor lies between vertices.
    Here eq 58 takes the best mixture of the worst points found so far (Wolfe 1976). That ends after
    finitely many turns on a polytope, and gives about eight digits on a curved shape. Up to 512
    manifolds or draws take their turns together, in one call. Manifolds share a call when they are
    consecutive and have the same shape object.

    Message passing needs the trace of the projection's Jacobian. A polytope's is that of the face
    found, and a curved shape's is estimated from one more projection (Hutchinson 1989). Where
    message passing does not apply, a curved shape goes to the cutting plane, whose cost is cubic in
    N. Newton's method asks for its Jacobians one manifold at a time. It is slow on a curved shape,
    and there at large c may not converge.

    Examples
    --------
    >>> box = CustomShape(lambda U: -0.05 * np.sign(U), dim=50, name="box")
    """

    worst_point: WorstPoint
    dim: int
    name: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.worst_point):
            raise ValueError(f"worst_point must be callable, got {reprlib.repr(self.worst_point)}")
        if self.name is not None:
            _checks.text("name", self.name)
        object.__setattr__(self, "dim", _checks.integer("dim", self.dim))
        self._survey  # noqa: B018 - a faulty function is refused at once.

    def __hash__(self) -> int:
        return hash((self.dim, self.name))

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.worst_point, self.dim, self.name)

    def __repr__(self) -> str:
        return f"CustomShape({'' if self.name is None else f'{self.name!r}, '}dim={self.dim})"

    @cached_property
    def _caller(self) -> str:
        return f"worst_point(U) of {self!r}"

    @cached_property
    def _survey(self) -> Survey:
        return survey(self.worst_point, self.dim, self._caller)

    def _confirmed(self) -> Survey:
        confirm(self.worst_point, self._survey, self._caller)
        return self._survey

    def _lengths(self) -> dict[str, ArrayLike]:
        return {f"the points of {self!r}": self._survey.reaches}

    def _core(self) -> core.Shape:
        known = self._confirmed()
        return core.custom(self._worst_point, known.reaches, known.is_curved)

    def _worst_point(self, v: Floats) -> Floats:
        return ask(self.worst_point, v, self._caller)

    def _vertices(self) -> Floats | None:
        return None

    @cached_property
    def _cloud(self) -> Cloud:
        """Its samples, with no more repeats than it takes to keep their shares."""
        points, counts = np.unique(self._survey.samples + 0, axis=0, return_counts=True)
        return Cloud(np.repeat(points, counts // np.gcd.reduce(counts), axis=0))

    def _samples(self) -> Floats | None:
        return self._cloud.points

    def _mean_square(self) -> float:
        return self._cloud._mean_square()

    def _sample_squares(self, directions: Callable[[], Floats]) -> Floats:
        return self._cloud._sample_squares(directions)

    def _principal_form(self) -> tuple[Shape, float]:
        is_point = _is_pointlike(self._confirmed().samples)
        return self._cloud._principal_form() if is_point else (self, 1.0)
