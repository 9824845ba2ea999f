"""The joint capacity and geometry of every pair of manifolds."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._solution import ConvergenceWarning
from softmanifold.analysis import _anchors, _pairs
from softmanifold.analysis._accuracy import Accuracy
from softmanifold.analysis._joint import Joint, Settings
from softmanifold.analysis._population import Runtime, listed
from softmanifold.manifolds import Samples

ACCURACY = Accuracy(0.02, None, 1 << 16)
_GEOMETRY = ("radius", "dimension", *_anchors.ALIGNMENTS)


@dataclass(frozen=True, eq=False, repr=False)
class Pairwise(_pairs.Pairs):
    """How well each two manifolds can be told apart, measured from the mean of their own samples.

    The matrices are symmetric, of shape (P, P), and NaN on the diagonal. Each measure has a twin
    such as `capacity_stderr`: the error of the draws alone, not of the data. `table` has a row
    for each unordered pair.

    Attributes
    ----------
    names : ndarray, shape (P,)
    capacity : ndarray
        2 over the number of random features that separate the pair. Confusable pairs have low ones.
    radius, dimension, center_alignment, axis_alignment, center_axis_alignment : ndarray
        As in `JointCapacity`. About their own mean two centres are nearly opposite, so their
        alignment falls from 1 only as the anchors leave the line between them.
    distance : ndarray
        Between the two means, in the data's units.
    center_cosine : ndarray
        The cosine between the two means, seen from the mean of all samples.
    is_bound : ndarray of bool
        Whether the pair cannot be separated even with all the features, so that its capacity is
        only an upper bound.
    converged : bool
    warnings : tuple of str
    """

    capacity: Floats
    capacity_stderr: Floats
    radius: Floats
    radius_stderr: Floats
    dimension: Floats
    dimension_stderr: Floats
    center_alignment: Floats
    center_alignment_stderr: Floats
    axis_alignment: Floats
    axis_alignment_stderr: Floats
    center_axis_alignment: Floats
    center_axis_alignment_stderr: Floats
    distance: Floats
    center_cosine: Floats
    is_bound: NDArray[np.bool_]
    converged: bool

    _kind = "pairwise"

    def __repr__(self) -> str:
        return f"Pairwise(P={len(self.names)}, most confusable: {self._worst(self.capacity, -1)})"

    def _places(self) -> tuple[NDArray[Any], ...]:
        return np.triu_indices(len(self.names), 1)


def pairwise(
    samples: Samples,
    seed: int = 0,
    *,
    rtol: float = ACCURACY.relative_stderr,
    n_draws: int | None = None,
    progress: bool = False,
    n_threads: int | None = None,
) -> Pairwise:
    """Measure the joint capacity and geometry of each pair of manifolds, about its own mean.

    More samples lower a capacity, so give the manifolds equally many before comparing their pairs.

    Parameters
    ----------
    samples : Samples
    seed : int
        Seeds the draws, which all pairs share.
    rtol : float
        Draws are added until each capacity's standard error is this share of it.
    n_draws : int, optional
        Use this many draws for each pair instead.
    progress : bool
        Whether to show a progress bar on standard error.
    n_threads : int, optional
        Every available core by default. The result does not depend on it.

    Returns
    -------
    Pairwise

    Warns
    -----
    ConvergenceWarning
        If ``converged`` is False.
    """
    samples = _pairs.checked(samples)
    accuracy = Accuracy.checked(_checks.number("rtol", rtol), n_draws, ACCURACY.max_draws)
    runtime = Runtime(_checks.thread_count(n_threads), _checks.flag("progress", progress))
    result = measure(samples, _checks.integer("seed", seed, minimum=0), accuracy, runtime)
    if not result.converged:
        warnings.warn(result.warnings[-1], ConvergenceWarning, stacklevel=2)
    return result


def measure(samples: Samples, seed: int, accuracy: Accuracy, runtime: Runtime) -> Pairwise:
    """Return the result of `pairwise` for checked arguments."""
    count, members = samples.n_manifolds, samples._members()
    settings = Settings(seed, accuracy, replace(runtime, progress=False), [1, -1])
    sources = {"capacity": "hard"} | dict(zip(_GEOMETRY, _GEOMETRY, strict=True))
    sources |= {f"{name}_stderr": f"{source}_stderr" for name, source in sources.items()}
    found: dict[str, Any] = {name: np.full((count, count), math.nan) for name in sources}
    is_bound, failed = np.zeros((2, count, count), dtype=bool)
    for run in runtime.track("pairs", [slice(a, a + 1) for a in range(count)], "manifolds"):
        # From both ends in turn, so that the bar advances evenly.
        a = run.start // 2 if run.start % 2 else count - 1 - run.start // 2
        for b in range(a):
            X, places = samples.X[np.r_[members[b], members[a]]], ([a, b], [b, a])
            if (X[0] == X).all():
                found["capacity"][places], found["capacity_stderr"][places] = 0, 0
                continue
            pair = Samples(X, np.repeat([0, 1], samples.counts[[b, a]]))
            joint = Joint(pair, None, settings).measure()
            for name, source in sources.items():
                found[name][places] = getattr(joint, source)
            is_bound[places], failed[places] = joint.hard_is_bound, not joint.converged

    def named(flags: NDArray[np.bool_]) -> str:
        pairs = np.argwhere(np.triu(flags))
        return listed([f"{samples._name(a)} and {samples._name(b)}" for a, b in pairs])

    problems = []
    if is_bound.any():
        problems.append(
            f"Manifolds {named(is_bound)} cannot be separated even with all the features, so the "
            "capacity of such a pair is only an upper bound."
        )
    if failed.any():
        problems.append(f"The capacity of the pairs {named(failed)} did not converge.")
    return Pairwise(
        samples.group_names,
        tuple(problems),
        **found,
        **_centers(samples),
        is_bound=is_bound,
        converged=not failed.any(),
    )


def _centers(samples: Samples) -> dict[str, Floats]:
    means = np.array([samples.X[own].mean(axis=0, dtype=np.float64) for own in samples._members()])
    means -= samples.counts @ means / len(samples.X)
    unit = np.abs(means).max() or 1.0
    means /= unit
    distance = unit * np.array([np.linalg.norm(means - mean, axis=1) for mean in means])
    with np.errstate(invalid="ignore"):
        means /= np.linalg.norm(means, axis=1, keepdims=True)
    blank = np.diag(np.full(len(means), math.nan))
    return {"distance": distance + blank, "center_cosine": means @ means.T + blank}
