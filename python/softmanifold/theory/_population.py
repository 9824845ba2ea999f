"""A shape or a mixture as the theory sees it: exact members, and sampled ones with their draws."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from softmanifold._base import _checks, _estimate
from softmanifold._base._checks import Floats
from softmanifold._base._native import core
from softmanifold.shapes import Cloud, Point, Shape, _n_axes
from softmanifold.theory import _arguments
from softmanifold.theory._arguments import Sampling
from softmanifold.theory._coupling import Formulation
from softmanifold.theory._draws import N_REPLICATES, gaussian_draws
from softmanifold.theory._members import CenterMember, Member, Share, SphereMember
from softmanifold.theory._sampled import SampledMember

FIRST_PAIRS = 32
# The draws stop growing at this many numbers (256 MB), whatever `max_draws`.
_MAX_NUMBERS = 2**25

_Result = TypeVar("_Result")


class Population:
    """The members of a mixture, with norms measured against their root mean square, `scale`."""

    def __init__(self, shape: object, formulation: Formulation, sampling: Sampling) -> None:
        self.mixture = _arguments.mixture(shape)
        self.formulation = formulation
        self.sampling = sampling
        self.scale = math.sqrt(np.dot(self.mixture.weights, np.square(self.mixture.norms)))
        self._forms = [_trained_form(shape, formulation.slack) for shape in self.mixture.shapes]
        self._exact = [self._exact_member(i, form) for i, (form, _) in enumerate(self._forms)]
        pairs = zip(self._forms, self._exact, strict=True)
        self._widths = [1 + _n_axes(form) for (form, _), exact in pairs if exact is None]
        self._shares: dict[int, tuple[Share, ...]] = {}

    @property
    def is_sampled(self) -> bool:
        """Whether the order parameters depend on draws."""
        return bool(self._widths)

    def n_draws(self, n_pairs: int) -> int:
        """Return how many draws each sampled member has, at `n_pairs` per replicate."""
        return 2 * N_REPLICATES * n_pairs if self.is_sampled else 0

    def shares(self, n_pairs: int) -> tuple[Share, ...]:
        """Return the members; the sampled ones have `n_pairs` draws per replicate."""
        if n_pairs not in self._shares:
            seed, n_threads = self.sampling.seed, self.sampling.n_threads
            n_bytes = 8 * N_REPLICATES * n_pairs * sum(self._widths)
            _checks.fits_in_memory(f"the draws for shape, in {sum(self._widths)} axes,", n_bytes)
            draws = iter(gaussian_draws(self._widths, n_pairs, seed))
            mixture, formulation = self.mixture, self.formulation
            shares = []
            for i, (form, length) in enumerate(self._forms):
                loose = formulation.slack == "point" and isinstance(form, Cloud)
                member = self._exact[i] or SampledMember(
                    form, next(draws), mixture.shapes[i], seed, n_threads, loose
                )
                norm = mixture.norms[i] * length / self.scale
                n_slacks = len(form.points) if loose and isinstance(form, Cloud) else 1
                shares += [
                    Share(mixture.weights[i] * share, norm, member, formulation, label, n_slacks)
                    for label, share in formulation.classes.items()
                ]
            self._shares[n_pairs] = tuple(shares)
        return self._shares[n_pairs]

    def refine(
        self, attempt: Callable[[int, _Result | None], tuple[_Result, float]]
    ) -> tuple[_Result, bool]:
        """Call `_estimate.refine`, counting in pairs per replicate."""
        most = min(
            self.sampling.max_draws // (2 * N_REPLICATES),
            _MAX_NUMBERS // (N_REPLICATES * max(1, sum(self._widths))),
        )

        def grow(n_pairs: int, excess: float) -> int:
            # The error of Sobol points falls a little faster than that of random ones.
            doublings = math.ceil(1.6 * math.log2(excess)) if excess < 6 else 4
            return n_pairs << min(doublings, 4, max(1, most // n_pairs).bit_length() - 1)

        return _estimate.refine(attempt, FIRST_PAIRS, grow)

    def _exact_member(self, index: int, shape: Shape) -> Member | None:
        n_threads = self.sampling.n_threads
        if self.formulation.slack == "center":
            squares = shape._sample_squares(lambda: _directions(shape, self.sampling.seed + index))
            return CenterMember(
                SphereMember(0.0, shape.dim, n_threads), shape._mean_square(), squares
            )
        radius = shape._ball_radius()
        return None if radius is None else SphereMember(radius, shape.dim, n_threads)


def compiled(shares: Sequence[Share]) -> core.Population:
    """Return the core's view of some members, none of them an `EffectiveSphere`."""
    sampled = any(isinstance(share.member, SampledMember) for share in shares)
    population = core.Population(N_REPLICATES if sampled else 1, shares[0].formulation.loss)
    for share in shares:
        member = share.member.center if isinstance(share.member, CenterMember) else share.member
        place = share.weight, share.norm, share.formulation.side(share.label)
        if isinstance(member, SampledMember):
            population.add_sampled(*place, member.compiled(), member.draws)
        else:
            assert isinstance(member, SphereMember)
            population.add_sphere(*place, member.radius, member.dim)
    return population


def _trained_form(shape: Shape, slack: str) -> tuple[Shape, float]:
    """Return the shape that the theory solves for, and the norm of its centre."""
    if slack == "center":
        # Every shape trains as a point, and needs no draws.
        return shape, 1.0
    if slack == "manifold" or isinstance(shape, Point):
        return shape._principal_form()
    if (points := shape._vertices()) is None:
        raise ValueError(
            f"slack='point' has no theory for {shape!r}, which has no list of points; "
            "use slack='manifold' or 'center', or a Cloud"
        )
    form, length = Cloud(points)._principal_form()
    if isinstance(form, Point) and len(points) > 1:
        # Copies of a point each have a slack.
        return Cloud(np.zeros((len(points), 1))), length
    return form, length


def _directions(shape: Shape, seed: int) -> Floats:
    dim = _n_axes(shape)
    n_samples = 512 if dim <= 512 else FIRST_PAIRS
    _checks.fits_in_memory(f"sampling {dim} radii", 16 * N_REPLICATES * n_samples * dim)
    return gaussian_draws([dim], n_samples, seed)[0]
