"""A shape or a mixture as the theory sees it: exact members, and sampled ones with their draws."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._base._native import core, core_shape
from softmanifold.shapes import Cloud, Ellipsoid, Point, Shape, Sphere
from softmanifold.theory import _arguments
from softmanifold.theory._arguments import Sampling
from softmanifold.theory._draws import N_REPLICATES, gaussian_draws
from softmanifold.theory._members import CenterMember, Member, Share, SphereMember
from softmanifold.theory._sampled import SampledMember, principal_form

FIRST_PAIRS = 32
# The draws stop growing at this many numbers (256 MB), whatever `max_draws`.
_MAX_NUMBERS = 2**25
# A smaller sphere has a soft capacity above any load that is accepted.
_SMALLEST_RADIUS = 1e-50

_Result = TypeVar("_Result")


class Population:
    """The members of a mixture, with norms measured against their root mean square, `scale`."""

    def __init__(self, shape: object, slack: str, sampling: Sampling) -> None:
        self.mixture = _arguments.mixture(shape)
        self.slack = _checks.choice("slack", slack, ["manifold", "center"])
        self.sampling = sampling
        self.scale = math.sqrt(np.dot(self.mixture.weights, np.square(self.mixture.norms)))
        self._forms = [self._form(i, member) for i, member in enumerate(self.mixture.shapes)]
        self._widths = [1 + form.dim for form in self._forms if isinstance(form, Ellipsoid | Cloud)]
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
            mixture = self.mixture
            shares = []
            for form, shape, weight, norm in zip(
                self._forms, mixture.shapes, mixture.weights, mixture.norms, strict=True
            ):
                if isinstance(form, Ellipsoid | Cloud):
                    form = SampledMember(form, next(draws), int(shape.dim), seed, n_threads)
                elif isinstance(shape, Cloud) and self.slack == "manifold":
                    # A single point off the centre is an ordinary point that lies further out.
                    norm *= math.hypot(1, *shape.points[0])
                shares.append(Share(weight, norm / self.scale, form))
            self._shares[n_pairs] = tuple(shares)
        return self._shares[n_pairs]

    def refine(
        self, attempt: Callable[[int, _Result | None], tuple[_Result, float]]
    ) -> tuple[_Result, bool]:
        """Repeat a computation on ever more draws until it is accurate enough.

        `attempt` takes the pairs per replicate and its previous result. It returns a result, and
        that result's standard error over the one wanted. Also returns whether that was reached.
        """
        most = min(
            self.sampling.max_draws // (2 * N_REPLICATES),
            _MAX_NUMBERS // (N_REPLICATES * max(1, sum(self._widths))),
        )
        n_pairs = FIRST_PAIRS
        result, excess = attempt(n_pairs, None)
        while not excess <= 1 and 2 * n_pairs <= most:
            # The error of Sobol points falls a little faster than that of random ones.
            doublings = math.ceil(1.6 * math.log2(excess)) if excess < 6 else 4
            n_pairs <<= min(doublings, 4, (most // n_pairs).bit_length() - 1)
            result, excess = attempt(n_pairs, result)
        return result, excess <= 1

    def _form(self, index: int, shape: Shape) -> Member | Ellipsoid | Cloud:
        n_threads = self.sampling.n_threads
        if self.slack == "center":
            center = SphereMember(0.0, shape.dim, n_threads)
            squares = _sample_squares(shape, self.sampling.seed + index)
            return CenterMember(center, mean_square(shape), squares)
        if isinstance(shape, Sphere):
            radius = shape.radius if shape.radius > _SMALLEST_RADIUS else 0.0
            return SphereMember(radius, shape.dim, n_threads)
        form = None if isinstance(shape, Point) else principal_form(shape)
        return SphereMember(0.0, 0, n_threads) if form is None else form


def compiled(shares: Sequence[Share]) -> Any:
    """Return the core's view of some members, none of them an `EffectiveSphere`."""
    sampled = any(isinstance(share.member, SampledMember) for share in shares)
    population = core.Population(N_REPLICATES if sampled else 1)
    for share in shares:
        member = share.member.center if isinstance(share.member, CenterMember) else share.member
        if isinstance(member, SampledMember):
            population.add_sampled(share.weight, share.norm, core_shape(member.shape), member.draws)
        else:
            assert isinstance(member, SphereMember)
            population.add_sphere(share.weight, share.norm, member.radius, member.dim)
    return population


def mean_square(shape: Shape) -> float:
    """Return R̂² (eq 51), the mean squared distance of a shape's samples from its centre."""
    if isinstance(shape, Cloud):
        return float(np.mean(np.sum(shape.points**2, axis=1)))
    if isinstance(shape, Ellipsoid):
        return float(np.mean(shape.radii**2))
    return shape.radius**2 if isinstance(shape, Sphere) else 0.0


def _sample_squares(shape: Shape, seed: int) -> Floats:
    """Return `CenterMember.squares`."""
    if isinstance(shape, Cloud):
        return np.asarray(np.sum(shape.points**2, axis=1)[np.newaxis])
    if not isinstance(shape, Ellipsoid) or np.ptp(shape.radii) == 0:
        return np.array([[mean_square(shape)]])
    n_samples = 512 if shape.dim <= 512 else FIRST_PAIRS
    _checks.fits_in_memory(f"sampling {shape.dim} radii", 16 * N_REPLICATES * n_samples * shape.dim)
    directions = gaussian_draws([shape.dim], n_samples, seed)[0] ** 2
    return np.asarray(directions @ np.sort(shape.radii)[::-1] ** 2 / directions.sum(axis=-1))
