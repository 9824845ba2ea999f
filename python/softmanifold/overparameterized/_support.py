"""The mean-field theory of support vectors, for points of any spectrum and for manifolds."""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from softmanifold import theory
from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.overparameterized import _arguments
from softmanifold.overparameterized._model import Model, Spectrum
from softmanifold.overparameterized._svm_prediction import predicted_svm_risks
from softmanifold.shapes import Mixture, Shape, _n_axes
from softmanifold.theory._arguments import Values, mixture

_RTOL = 1e-2
_NEAR_CAPACITY = 0.95
# Keeps a load that equals the capacity, but for rounding, on the inseparable side.
_CLEAR = 1e-9
_DRAWS = 1 << 16
# The entries of the Gaussian draws, or of their products with a cloud, that are held at a time.
_CHUNK = 1 << 20


def predicted_support_fraction(spectrum: Spectrum | ArrayLike, n: ArrayLike) -> Values:
    """Predict the mean share of Gaussian samples that are support vectors, under random labels.

    This is `predicted_svm_risks` at a label noise of 1/2. For equal variances it is the max-margin
    theory of points.

    Parameters
    ----------
    spectrum : Spectrum or array_like of shape (d,)
    n : int or array_like
        The number of samples, at most d. The result has its shape.

    Returns
    -------
    float or ndarray
    """
    model = Model(spectrum, label_noise=0.5)
    _arguments.overparameterized(_arguments.sizes("n", n), model.spectrum.d)
    return predicted_svm_risks(model, n).support_fraction


@dataclass(frozen=True)
class ManifoldSupport:
    """The manifolds that support the max-margin classifier, as the theory predicts them.

    Standard errors are 0 for points and spheres, where nothing is sampled. They leave out the
    effects of finite size.

    Attributes
    ----------
    n_manifolds, n_features : int
        P and N.
    n_features_stderr : float
        0 where N was given.
    fraction, fraction_stderr : float
        The share of the manifolds that touch the margin or lie in it.
    probability, probability_stderr : float
        The probability that all do: `fraction` to the power P. It is unreliable close to the
        capacity, where many finite instances are not separable at all.
    converged : bool
        Whether the theory's equations were solved.
    """

    n_manifolds: int
    n_features: int
    n_features_stderr: float
    fraction: float
    fraction_stderr: float
    probability: float
    probability_stderr: float
    converged: bool


def manifold_support(
    shape: Shape | Mixture,
    n_manifolds: int,
    n_features: int,
    *,
    seed: int = 0,
    n_threads: int | None = None,
) -> ManifoldSupport:
    """Predict how many random manifolds support the max-margin classifier, and whether all do.

    Parameters
    ----------
    shape : Shape or Mixture
    n_manifolds, n_features : int
        P and N, with P/N below the hard capacity.
    seed, n_threads
        As for `softmanifold.theory.predict`.

    Returns
    -------
    ManifoldSupport
    """
    n_features = _arguments.size("n_features", n_features)
    ensemble = _Ensemble(shape, n_manifolds, seed, n_threads)
    if n_features < ensemble.fewest_features:
        raise ValueError(
            f"n_features must be at least {ensemble.fewest_features} for n_manifolds="
            f"{ensemble.count} of {shape!r}, got {n_features}: with fewer the load exceeds the "
            "hard capacity, and there is no max-margin classifier"
        )
    return ensemble.support(n_features)


def manifold_proliferation(
    shape: Shape | Mixture,
    n_manifolds: int,
    probability: float = 0.5,
    *,
    seed: int = 0,
    n_threads: int | None = None,
) -> ManifoldSupport:
    """Find the smallest N at which all manifolds support the max-margin classifier.

    For points this approaches 2P ln P. Large manifolds all support it as soon as they can be
    separated, and N is then that of the hard capacity.

    Parameters
    ----------
    shape : Shape or Mixture
    n_manifolds : int
        P.
    probability : float
        The probability to reach, strictly between 0 and 1.
    seed, n_threads
        As for `softmanifold.theory.predict`.

    Returns
    -------
    ManifoldSupport
        The prediction at that N, which is its ``n_features``.

    Notes
    -----
    At c = ∞ the theory leaves a fraction H(κ) of points beyond the margin, where H is the Gaussian
    tail and κ² ≈ N/P − 1 at small load. None is left once P·H(κ) < 1, which gives N ≈ 2P ln P. The
    limit is slow: the probability is one half at N/(P ln P) = 1.52, 1.62 and 1.76 for P = 10², 10³
    and 10⁶. For other shapes the weight of the interior regime takes the place of H(κ).
    """
    goal = _arguments.single("probability", _arguments.chance(probability))
    ensemble = _Ensemble(shape, n_manifolds, seed, n_threads)
    support = cache(ensemble.support)
    # The theory is slowest at the capacity, so the search comes there only if it must.
    low, high = ensemble.fewest_features, 2 * ensemble.fewest_features
    while support(high).probability < goal:
        low, high = high + 1, 2 * high
    sizes = range(low, high + 1)
    found = support(sizes[bisect.bisect_left(sizes, goal, key=lambda n: support(n).probability)])
    if found.n_features == ensemble.fewest_features:
        stderr = found.n_features * ensemble.capacity.hard_stderr / ensemble.capacity.hard
    else:
        step = 1 + found.n_features // 50
        rise = support(found.n_features + step).probability - found.probability
        stderr = found.probability_stderr * step / rise if rise > 0 else 0.0
    return replace(found, n_features_stderr=stderr)


class _Ensemble:
    """P manifolds of one shape or mixture, at any N."""

    def __init__(
        self, shape: Shape | Mixture, n_manifolds: int, seed: int, n_threads: int | None
    ) -> None:
        self.count = _arguments.size("n_manifolds", n_manifolds)
        self._mixture = mixture(shape)
        self._seed = _checks.integer("seed", seed, minimum=0)
        self._n_threads = n_threads
        capacity = theory.capacity(shape, seed=seed, rtol=_RTOL, n_threads=n_threads)
        self.capacity = capacity
        self.fewest_features = math.floor(self.count / capacity.hard * (1 + _CLEAR)) + 1
        generator = np.random.default_rng(seed)
        members = self._mixture.shapes if capacity.n_draws else ()
        self._reaches = [_reaches(member, generator) for member in members]

    def support(self, n_features: int) -> ManifoldSupport:
        load = self.count / n_features
        if self._reaches:
            interior, stderr, converged = self._sampled(load)
        else:
            state = theory.predict(self._mixture, load, np.inf, n_threads=self._n_threads)
            interior, stderr, converged = state.regimes.interior, 0.0, state.converged
        probability = math.exp(self.count * math.log1p(-interior))
        return ManifoldSupport(
            self.count,
            n_features,
            n_features_stderr=0.0,
            fraction=1 - interior,
            fraction_stderr=stderr,
            probability=probability,
            probability_stderr=self.count * probability * stderr / (1 - interior),
            converged=converged and self.capacity.converged,
        )

    def _sampled(self, load: float) -> tuple[float, float, bool]:
        hard = self.capacity.hard
        # Draws cannot resolve q where it diverges, but κ = 1/√q falls to 0 there linearly in √N.
        solved = min(load, _NEAR_CAPACITY * hard)
        state = theory.predict(
            self._mixture,
            solved,
            np.inf,
            seed=self._seed,
            rtol=_RTOL / (1 - solved / hard),
            n_threads=self._n_threads,
        )
        kappa = (math.sqrt(hard / load) - 1) / (math.sqrt(hard / solved) - 1) / math.sqrt(state.q)
        interior, stderr = self._interior(kappa)
        shifted, _ = self._interior(kappa + state.q_stderr / (2 * state.q**1.5))
        return interior, math.hypot(stderr, shifted - interior), state.converged

    def _interior(self, kappa: float) -> tuple[float, float]:
        """Return the share of manifolds beyond the margin, and its standard error.

        A manifold is there when t₀ exceeds κ plus its reach along t. That matters when it happens
        once in P, too rarely to count among the theory's draws, so t₀ is integrated out.
        """
        members = zip(self._mixture.weights, self._mixture.norms, self._reaches, strict=True)
        shares = np.sum(
            [weight * ndtr(-kappa / norm - reach) for weight, norm, reach in members],
            axis=0,
        )
        return float(shares.mean()), float(shares.std() / math.sqrt(_DRAWS))


def _reaches(shape: Shape, generator: np.random.Generator) -> Floats:
    """Draw −min t·S over the shape, for standard Gaussian t."""
    if not shape.dim:
        return np.zeros(_DRAWS)
    if (radius := shape._ball_radius()) is not None:
        return radius * np.sqrt(generator.chisquare(shape.dim, _DRAWS))
    dim, vertices = _n_axes(shape), shape._vertices()
    step = max(1, _CHUNK // (dim if vertices is None else max(vertices.shape)))
    reaches = np.empty(_DRAWS)
    for start in range(0, _DRAWS, step):
        t = generator.standard_normal((min(step, _DRAWS - start), dim))
        reaches[start : start + step] = -np.einsum("ij,ij->i", t, shape._worst_point(t))
    return reaches
