"""Random instances: the ensemble of Cohen & Sompolinsky (2022), or the user's own."""

from __future__ import annotations

import reprlib
import secrets
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._model._labels import manifold_labels
from softmanifold._model._lazy import LazyManifolds
from softmanifold.manifolds import Manifolds, Samples, _as_manifolds
from softmanifold.shapes import Mixture, Shape, _as_mixture, _n_axes

# Drawing this many numbers at a time lets Ctrl-C through.
_CHUNK = 1 << 20
# Python objects and solver state kept for each manifold, beside its rows.
_BYTES_PER_MANIFOLD = 400
# A lazy solve needs this much for each row and feature before it has stored a few products.
_BYTES_TO_START_LAZY = 200


@dataclass(frozen=True, repr=False)
class Ensemble:
    """Random instances of your own, which `draw` and the studies take in place of a shape.

    Parameters
    ----------
    draw : callable
        ``draw(n_manifolds, n_features, seed)`` returns ``(manifolds, y)``, as `solve` takes them.
        All its randomness must come from `seed`, an integer below 2**63. The theory's scale is
        that of centres with norm 1.
    name : str
        It stands for the ensemble in tables, seeds and stores. A store cannot tell that the
        function has changed, so change the name with it.
    shape : Shape or Mixture, optional
        The shape of the manifolds. From it a study estimates their memory, which it otherwise
        takes to be that of points.
    has_theory : bool
        Whether the theory of `shape` describes these instances. A study then puts it beside them,
        and measures the theory's k, R_M and D_M, which are otherwise NaN.
    """

    draw: Callable[[int, int, int], tuple[Any, Any]] = field(hash=False)
    name: str
    _: KW_ONLY
    shape: Shape | Mixture | None = None
    has_theory: bool = False

    def __post_init__(self) -> None:
        if not callable(self.draw):
            raise ValueError(f"draw must be callable, got {reprlib.repr(self.draw)}")
        _checks.text("name", self.name)
        if _checks.flag("has_theory", self.has_theory) or self.shape is not None:
            _as_mixture(self.shape)

    def __repr__(self) -> str:
        return f"Ensemble({self.name!r})"

    def _drawn(self, n_manifolds: int, n_features: int, seed: int) -> tuple[Any, Any]:
        call = f"draw({n_manifolds}, {n_features}, seed) of the ensemble {self.name!r}"
        try:
            pair = self.draw(n_manifolds, n_features, seed)
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise ValueError(f"the result must be (manifolds, y), got a {type(pair).__name__}")
            manifolds = _as_manifolds(pair[0])
            if (manifolds.n_manifolds, manifolds.n_features) != (n_manifolds, n_features):
                raise ValueError(
                    f"the result has {manifolds.n_manifolds} manifolds and "
                    f"{manifolds.n_features} features"
                )
            return manifolds, manifold_labels(manifolds, pair[1])
        except Exception as error:
            error.add_note(f"in {call}")
            raise


@overload
def draw(
    shape: Ensemble,
    n_manifolds: int,
    n_features: int,
    seed: int | None = ...,
    lazy: bool = ...,
    *,
    positive_fraction: float = ...,
) -> tuple[Any, Any]: ...
@overload
def draw(
    shape: Shape | Mixture,
    n_manifolds: int,
    n_features: int,
    seed: int | None = ...,
    lazy: Literal[False] = ...,
    *,
    dtype: DTypeLike = ...,
    positive_fraction: float = ...,
) -> tuple[Manifolds, Floats]: ...
@overload
def draw(
    shape: Shape | Mixture,
    n_manifolds: int,
    n_features: int,
    seed: int | None = ...,
    lazy: bool = ...,
    *,
    dtype: DTypeLike = ...,
    positive_fraction: float = ...,
) -> tuple[Manifolds | LazyManifolds, Floats]: ...
def draw(
    shape: Shape | Mixture | Ensemble,
    n_manifolds: int,
    n_features: int,
    seed: int | None = None,
    lazy: bool = False,
    *,
    dtype: DTypeLike = np.float64,
    positive_fraction: float = 0.5,
) -> tuple[Manifolds | LazyManifolds, Floats]:
    """Draw randomly oriented manifolds with random labels.

    Every entry of the centres and axes is an independent N(0, 1/N).

    Parameters
    ----------
    shape : Shape, Mixture or Ensemble
        A mixture's members get their shares of the manifolds to the nearest whole number, in
        order, with centres and axes multiplied by their norms. An ensemble draws in its own way,
        and takes neither `lazy` nor `dtype`.
    n_manifolds, n_features : int
        P and N.
    seed : int, optional
        By default a fresh one, which is recorded as ``manifolds.seed``.
    lazy : bool
        Draw the entries only as far as the solver touches them, exactly in distribution. Memory
        then grows like N rather than N². The instance differs from the dense one of that seed.
    dtype : float64 or float32
        float32 gives the same draw, rounded, in half the memory. A lazy draw ignores it.
    positive_fraction : float
        At 0.5 each label is a fair coin, or an ensemble's own. Any other share of the manifolds,
        to the nearest whole number that leaves both classes, is chosen at random to be positive.
        The manifolds of a seed do not depend on it.

    Returns
    -------
    manifolds : Manifolds, or LazyManifolds
    y : ndarray, shape (P,)
        Labels, +1 or -1.
    """
    lazy = _checks.flag("lazy", lazy)
    positive_fraction = _checks.fraction("positive_fraction", positive_fraction)
    if dtype not in (np.float32, np.float64, float, "float32", "float64"):
        raise ValueError(f"dtype must be float32 or float64, got {dtype!r}")
    n_manifolds = _checks.integer("n_manifolds", n_manifolds)
    n_features = _checks.integer("n_features", n_features)
    seed = secrets.randbits(63) if seed is None else _checks.integer("seed", seed, minimum=0)
    if isinstance(shape, Ensemble):
        if lazy or np.dtype(dtype) != np.float64:
            raise ValueError(f"lazy and dtype do not apply to {shape!r}, which draws by itself")
        drawn, y = shape._drawn(n_manifolds, n_features, seed)
        y = _with_share(y, positive_fraction, seed)
        # An array is ambiguous for groups of one sample.
        by_name = isinstance(drawn, Samples) and len(drawn.X) == n_manifolds
        return drawn, dict(zip(drawn.group_names.tolist(), y, strict=True)) if by_name else y  # type: ignore[return-value]
    mixture = _as_mixture(shape)
    dims = [_n_axes(member) for member in mixture.shapes]
    n_rows = n_manifolds * (1 + float(np.dot(mixture.weights, dims)))
    entry_bytes = n_rows * n_features * np.dtype(dtype).itemsize
    _checks.fits_in_memory(
        f"drawing n_manifolds={n_manifolds} of {shape!r} with n_features={n_features}",
        n_manifolds * _BYTES_PER_MANIFOLD
        + ((n_rows + n_features) * _BYTES_TO_START_LAZY if lazy else entry_bytes),
        "" if lazy else "; pass lazy=True to draw the axes only as the solver needs them",
    )

    members = _members(mixture, n_manifolds)
    shapes = tuple(mixture.shapes[member] for member in members.tolist())
    sizes, norms = np.array(dims)[members], np.array(mixture.norms)[members]
    generator = np.random.default_rng(seed)
    y = _with_share(generator.choice([-1.0, 1.0], n_manifolds), positive_fraction, seed)
    if lazy:
        return LazyManifolds(shapes, norms, n_features, seed, int(generator.integers(2**63))), y
    rows = np.empty((n_manifolds + sizes.sum(), n_features), dtype=dtype)
    flat = rows.reshape(-1)
    for start in range(0, flat.size, _CHUNK):
        chunk = flat[start : start + _CHUNK]
        chunk[:] = generator.standard_normal(chunk.size) / np.sqrt(n_features)
    if any(norm != 1 for norm in mixture.norms):
        rows *= np.concatenate([norms, np.repeat(norms, sizes)])[:, np.newaxis]

    centers, stacked = rows[:n_manifolds], rows[n_manifolds:]
    axes = (
        stacked.reshape(n_manifolds, sizes[0], n_features)
        if sizes.min() == sizes.max()
        else np.split(stacked, np.cumsum(sizes)[:-1])
    )
    manifolds = Manifolds(centers, axes, shapes)
    manifolds.seed = seed
    return manifolds, y


def _with_share(y: Floats, positive_fraction: float, seed: int) -> Floats:
    """Return `y` at a half, and otherwise labels from a stream that the manifolds do not use."""
    if positive_fraction == 0.5:
        return y
    n_positive = min(max(round(positive_fraction * len(y)), 1), len(y) - 1)
    order = np.random.default_rng(seed).spawn(1)[0].permutation(len(y))
    return np.where(order < n_positive, 1.0, -1.0)


def _members(mixture: Mixture, n_manifolds: int) -> Integers:
    """Assign manifolds to members in proportion; random shares would only add variance."""
    ends = np.rint(np.cumsum(mixture.weights) * n_manifolds).astype(np.int64)
    return np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
