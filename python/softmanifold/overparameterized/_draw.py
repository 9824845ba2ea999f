"""Training sets of a `Model`."""

from __future__ import annotations

import secrets
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold.overparameterized import _arguments
from softmanifold.overparameterized._model import Model, Spectrum, as_model

# The entries in a block of columns. Changing it changes every draw.
_BLOCK = 1 << 21
# Each thread holds a block, so this bounds the memory on machines with many cores.
_MAX_THREADS = 8
# A study stores features up to this many blocks, and beyond that draws them lazily.
_STORED_BLOCKS = 8
_FEATURE_STREAM, _NOISE_STREAM, _WISHART_STREAM = range(3)


def block_width(n: int) -> int:
    """Return the columns in a block of n rows. At least n, so that products stay efficient."""
    return max(n, _BLOCK // n)


@dataclass(frozen=True)
class LazyFeatures:
    """An (n, d) Gaussian matrix that is drawn again from its seed, in blocks, on every use.

    `draw` makes it. ``np.asarray`` gives the whole matrix, if that fits in memory.
    """

    spectrum: Spectrum
    n: int
    seed: int

    @property
    def shape(self) -> tuple[int, int]:
        """(n, d)."""
        return self.n, self.spectrum.d

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Floats:
        return self._whole(n_threads=1)

    def _whole(self, n_threads: int) -> Floats:
        n, d = self.shape
        _checks.fits_in_memory(f"storing n={n} by d={d} features, without lazy=True,", 8 * n * d)
        X = np.empty(self.shape)
        for start, block in self._blocks(range(0, d, block_width(n)), n_threads):
            X[:, start : start + block.shape[1]] = block
        return X

    def _block(self, start: int) -> Floats:
        columns = np.arange(start, min(start + block_width(self.n), self.spectrum.d))
        generator = _generator(self.seed, _FEATURE_STREAM, start)
        block = generator.standard_normal((self.n, len(columns)))
        block *= np.sqrt(self.spectrum.levels[self.spectrum._runs_of(columns)])
        return block

    def _blocks(self, starts: Sequence[int], n_threads: int) -> Iterator[tuple[int, Floats]]:
        """Yield blocks in order, while threads draw the next few."""
        n_threads = min(n_threads, _MAX_THREADS, len(starts))
        if n_threads <= 1:
            yield from ((start, self._block(start)) for start in starts)
            return
        with ThreadPoolExecutor(n_threads) as pool:
            ahead: deque[Future[Floats]] = deque(
                pool.submit(self._block, start) for start in starts[:n_threads]
            )
            for index, start in enumerate(starts):
                if index + n_threads < len(starts):
                    ahead.append(pool.submit(self._block, starts[index + n_threads]))
                yield start, ahead.popleft().result()


@dataclass(frozen=True, eq=False, repr=False)
class TrainingSet:
    """Samples of a model.

    Attributes
    ----------
    X : ndarray or LazyFeatures, shape (n, d)
    z : ndarray, shape (n,)
        The real labels.
    y : ndarray, shape (n,)
        The binary labels, +1 or -1, after noise.
    model : Model
    seed : int
    """

    X: Floats | LazyFeatures
    z: Floats
    y: Floats
    model: Model
    seed: int

    def __repr__(self) -> str:
        return f"TrainingSet(n={len(self.y)}, {self.model!r}, seed={self.seed})"


def draw(
    model: Model,
    n: int,
    seed: int | None = None,
    lazy: bool = False,
    *,
    n_threads: int | None = None,
) -> TrainingSet:
    """Draw a training set.

    Parameters
    ----------
    model : Model
    n : int
        The number of samples, on either side of d.
    seed : int, optional
        By default a fresh one, which the result records.
    lazy : bool
        Whether to keep only the seed of the features. They are the same either way.
    n_threads : int, optional
        Every core by default. The result does not depend on it.

    Returns
    -------
    TrainingSet
    """
    model, n = as_model(model), _arguments.size("n", n)
    seed = secrets.randbits(63) if seed is None else _checks.integer("seed", seed, minimum=0)
    n_threads = _checks.thread_count(n_threads)
    width = block_width(n)
    held = min(width * (_MAX_THREADS + 2), 2 * model.spectrum.d + 4)
    _checks.fits_in_memory(f"drawing n={n} samples", 8 * n * held)
    features = LazyFeatures(model.spectrum, n, seed)
    X = features if lazy else features._whole(n_threads)

    starts = (np.unique(model.teacher_features // width) * width).tolist()
    blocks = (
        X._blocks(starts, n_threads)
        if isinstance(X, LazyFeatures)
        else ((start, X[:, start : start + width]) for start in starts)
    )
    z = np.zeros(n)
    for start, block in blocks:
        within = slice(*np.searchsorted(model.teacher_features, [start, start + width]))
        z += block[:, model.teacher_features[within] - start] @ model.teacher_weights[within]
    flipped = _generator(seed, _NOISE_STREAM).random(n) < model.label_noise
    return TrainingSet(X, z, np.where((z < 0) != flipped, -1.0, 1.0), model, seed)


def draw_compact(model: Model, n: int, seed: int, n_threads: int) -> TrainingSet:
    """Draw a set with fewer features, whose risks and support vectors have exactly the same law.

    Rotating within a run of equal variances changes no risk. So the teacher may lie on the run's
    first feature, and the other m features matter only through their Gram matrix. That is Wishart,
    with an n × n triangular factor of known law (Bartlett's decomposition), whatever m is.
    """
    spectrum = model.spectrum
    counts = np.minimum(spectrum.counts, n + 1)
    lazy = counts.sum() > _STORED_BLOCKS * block_width(n)
    if lazy or counts.sum() == spectrum.d:
        return draw(model, n, seed, lazy, n_threads=n_threads)
    compact = Spectrum._from_runs(spectrum.levels, counts)
    teacher = np.zeros(compact.d)
    teacher[compact._edges[:-1]] = np.sqrt(model._signal_by_level / spectrum.levels)
    data = draw(Model(compact, teacher, model.label_noise), n, seed, n_threads=n_threads)
    generator = _generator(seed, _WISHART_STREAM)
    for run in np.flatnonzero(counts < spectrum.counts):
        factor = np.asarray(data.X)[:, compact._edges[run] + 1 : compact._edges[run + 1]]
        factor[:] = np.tril(factor)
        squares = generator.chisquare(spectrum.counts[run] - 1 - np.arange(n))
        np.fill_diagonal(factor, np.sqrt(spectrum.levels[run] * squares))
    return data


def stored_numbers(spectrum: Spectrum, n: int) -> int:
    """Bound the numbers in `draw_compact`'s features, and in a few vectors of weights for them."""
    d, most = int(np.minimum(spectrum.counts, n + 1).sum()), _STORED_BLOCKS * block_width(n)
    return n * min(d, most) + 12 * (d if d <= most else spectrum.d)


def _generator(seed: int, *stream: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))
