"""The low-rank structure that the centres share, which the mean-field theory assumes away."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from softmanifold._base._checks import Floats
from softmanifold._base._factors import Spectrum, inner_products

# A centre has collapsed if less than this is left of both its own length and the typical one.
_COLLAPSE = 0.3
# Two centres are the same if their distance is below this share of their length.
_SAME = 0.02
# Noise passes this many Tracy-Widom units about once in a thousand.
_OUTLIER = 3.3
# Along a shared direction, centres vary at least this many times as much as sampling makes them.
_ABOVE_NOISE = 2
_UNLIKE = 3
# Candidate ranks are compared on at most this many centres, and up to this far beyond twice the
# best so far.
_MOST_COMPARED = 1024
_PATIENCE = 10
_CHUNK = 1 << 22
_AXES_AT_ONCE = 256


class CollapseError(ValueError):
    """Removing as many directions as were asked for would leave nothing of a centre."""

    def __init__(self, rank: int, manifold: int, largest_rank: int) -> None:
        super().__init__(rank, manifold, largest_rank)
        self.rank, self.manifold, self.largest_rank = rank, manifold, largest_rank

    def __str__(self) -> str:
        return self.naming(str(self.manifold))

    def naming(self, manifold: str) -> str:
        """Return the message, for a caller who knows the manifold's name."""
        return (
            f"rank={self.rank} would leave almost nothing of the centre of manifold {manifold}; "
            f"the largest rank below it that does not is {self.largest_rank}"
        )


def shared_directions(
    centers: Floats, rank: int | None, noise_along: Callable[[Floats], Floats]
) -> Floats:
    """Return leading principal axes of the centres, as orthonormal rows.

    With `rank` None, their number is the one that leaves the centres least correlated, among those
    that stand out from the spectrum of independent centres and from the sampling noise, and that
    collapse none. `noise_along` gives the variance of that noise along each of some axes, and then
    in all. The axes of the centres themselves are the sharper, and those of their directions
    withstand a few long ones, so both are tried.
    """
    if rank == 0 or (rank is None and len(centers) < 3):
        return centers[:0]
    squares = np.einsum("ij,ij->i", centers, centers)
    best, lowest, failure = centers[:0], math.inf, (0, 0)
    units = centers * _inverses(np.sqrt(squares))[:, np.newaxis]
    families = [_leading_axes(rows, rank) for rows in (centers, units)]
    if rank is None and any(map(len, families)):
        *noises, (whole,) = np.split(noise_along(np.vstack(families)), [len(families[0]), -1])
        families = [
            axes[: _n_above_noise(squares.sum(), inner_products(centers, axes), noise, whole)]
            for axes, noise in zip(families, noises, strict=True)
        ]
    for axes in families:
        loadings = inner_products(centers, axes)
        collapsed = _collapsed(squares, loadings)
        allowed = np.asarray(~collapsed.any(axis=0))
        failure = max(failure, (int(np.flatnonzero(allowed)[-1]), int(collapsed[:, -1].argmax())))
        if rank is not None:
            allowed &= np.arange(len(allowed)) == rank
        for candidate, correlation in _correlations(centers, loadings, allowed, rank is None):
            if correlation < lowest:
                best, lowest = axes[:candidate], correlation
    if rank is not None and len(best) != rank:
        raise CollapseError(rank, failure[1], failure[0])
    return np.ascontiguousarray(best)


def compare(centers: Floats) -> tuple[float, list[tuple[int, int]]]:
    """Return the mean absolute cosine between centres, and each repeated centre with its first."""
    count = len(centers)
    norms = lengths(centers)
    total, twins = 0.0, []
    for start, cosines in _earlier_cosines(centers, _inverses(norms)):
        total += float(np.abs(cosines).sum())
        for row in np.flatnonzero(cosines.max(axis=1) > 1 - _SAME**2):
            own = norms[start + row]
            others = norms[: cosines.shape[1]]
            close = own**2 + others**2 - 2 * own * others * cosines[row] < (_SAME * own) ** 2
            twins += [(int(np.argmax(close)), int(start + row))] if close.any() else []
    return (2 * total / (count * (count - 1)) if count > 1 else math.nan), twins


def lengths(centers: Floats) -> Floats:
    """Return the norm of each row, with no temporary of their size."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", centers, centers)))


def _earlier_cosines(centers: Floats, inverses: Floats) -> Iterator[tuple[int, Floats]]:
    """Yield strips of the cosine matrix, with zeros from the diagonal on."""
    step = max(1, _CHUNK // len(centers))
    for start in range(0, len(centers), step):
        stop = start + step
        products = centers[start:stop] @ centers[:stop].T
        yield start, np.tril(products * np.outer(inverses[start:stop], inverses[:stop]), start - 1)


def _inverses(norms: Floats) -> Floats:
    # The direction of a centre at the origin is rounding error, and counts for nothing.
    return np.asarray(1 / np.where(norms > 1e-9 * norms.max(), norms, np.inf))


def _leading_axes(rows: Floats, count: int | None) -> Floats:
    """Return up to `count` principal axes about the origin; by default, those that stand out."""
    is_wide = len(rows) <= rows.shape[1]
    short = rows if is_wide else rows.T
    spectrum = Spectrum(inner_products(short, short))
    variances = spectrum.values[spectrum.values > 1e-13 * spectrum.values[0]]
    count = _n_outliers(variances, *rows.shape) if count is None else min(count, len(variances))
    axes = spectrum.vectors(count).T
    if not is_wide:
        return axes
    # These are orthogonal but for rounding, which grows as their variance falls.
    axes = inner_products(axes, rows.T)
    for start in range(0, count, _AXES_AT_ONCE):
        earlier, run = axes[:start], axes[start : start + _AXES_AT_ONCE]
        run[:] = np.linalg.qr((run - run @ earlier.T @ earlier).T).Q.T
    return axes


def _n_outliers(variances: Floats, n_centers: int, n_features: int) -> int:
    """Return the place of the last eigenvalue that is too large for the noise that follows it."""
    removed = np.arange(len(variances) // 2)
    rows, columns = np.sqrt(n_centers - 1 - removed), np.sqrt(n_features - removed)
    noise = np.cumsum(variances[::-1])[::-1][removed] / (rows * columns) ** 2
    edge = (rows + columns) * (rows + columns + _OUTLIER * np.cbrt(1 / rows + 1 / columns))
    return int(np.max(1 + removed[variances[removed] > noise * edge], initial=0))


def _n_above_noise(total: float, loadings: Floats, noise: Floats, total_noise: float) -> int:
    """Return the place of the last axis that the samples' own covariance does not explain.

    Correlated noise gives even the means of shuffled samples leading axes. So does a spectrum that
    centres and samples have in common, which is a change of basis and leaves separability alone.
    Removing such axes would only shorten the centres. By chance, a singular value is at most that
    of the scaled noise along its axis, allowed to fluctuate, plus that of the rest.
    """
    squares = np.sum(loadings**2, axis=0)
    rows = np.sqrt(len(loadings) - 1 - np.arange(len(squares)))
    rest = np.maximum(total - np.cumsum(squares), 0) / rows**2
    # The variance of the centres along each axis, were it to the noise as it is in the rest.
    alike = noise * rest / np.maximum(total_noise - np.cumsum(noise), 1e-12 * total_noise + 1e-300)
    edge = (rows + 2) * np.sqrt(np.maximum(_ABOVE_NOISE * noise, alike)) + np.sqrt(rest)
    # Far less than that marks an axis that the samples share, which a classifier would ignore.
    unexplained = (squares > edge**2) | (_UNLIKE * squares < rows**2 * alike)
    return int(np.max(1 + np.flatnonzero(unexplained), initial=0))


def _collapsed(squares: Floats, loadings: Floats) -> NDArray[np.bool_]:
    """Return whether each centre has collapsed at each rank from 0 on."""
    whole = squares[:, np.newaxis]
    left = np.hstack([whole, whole - np.cumsum(loadings**2, axis=1)])
    shrunk = left < _COLLAPSE**2 * np.minimum(whole, np.median(left, axis=0))
    return np.asarray((shrunk | (left < 1e-10 * whole)) & (whole > 1e-18 * whole.max()))


def _correlations(
    centers: Floats, loadings: Floats, allowed: NDArray[np.bool_], impatient: bool
) -> Iterator[tuple[int, float]]:
    """Yield each allowed rank, with the sum of the absolute cosines that it leaves."""
    step = -(-len(centers) // _MOST_COMPARED)
    gram = centers[::step] @ centers[::step].T
    best, lowest = 0, math.inf
    for rank in range(len(allowed)):
        if rank:
            gram -= np.outer(loadings[::step, rank - 1], loadings[::step, rank - 1])
        if allowed[rank]:
            squares = gram.diagonal()
            weights = 1 / np.sqrt(np.where(squares > 1e-18 * abs(squares.max()), squares, np.inf))
            correlation = float(weights @ np.abs(gram) @ weights)
            lowest, best = min((lowest, best), (correlation, rank))
            yield rank, correlation
        if impatient and rank > 2 * best + _PATIENCE:
            return
