"""What a size means for each kernel, and the race at that size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from softmanifold._base import _checks
from softmanifold._benchmark import pairs
from softmanifold._benchmark.timing import race

# Message passing is a method for large N, and may stall below this.
_SMALLEST = 20
# The cutting plane's time grows like the cube of the size, and its twin needs hours beyond this.
_LARGEST = 2000
_ROUNDS, _SECONDS = 9, 4.0


@dataclass(frozen=True)
class _Kernel:
    """Each field is a function of the size."""

    work: Callable[[int], str]
    n_bytes: Callable[[int], float]
    pair: Callable[[int], pairs.Pair]


# The bytes allow for the data, and for the working copies of both contenders.
KERNELS = {
    "cutting-plane": _Kernel(
        lambda size: f"{size} manifolds of 50 samples, N = {size}",
        lambda size: 3 * 8 * 50 * size**2,
        lambda size: pairs.cutting_plane(*pairs.gaussian_samples(size, size)),
    ),
    "message-passing": _Kernel(
        lambda size: f"{4 * size} spheres, N = {5 * size}",
        lambda size: 3 * 8 * (1 + pairs.SPHERE.dim) * 20 * size**2,
        lambda size: pairs.message_passing(4 * size, 5 * size),
    ),
    "anchor-iteration": _Kernel(
        lambda size: f"{20 * size} draws on a cloud",
        lambda size: 4e3 * 20 * size,
        lambda size: pairs.anchor_iteration(20 * size),
    ),
    "quadrature": _Kernel(
        lambda size: f"{2 * size} loads of a sphere",
        lambda size: 1e5 * 2 * size,
        lambda size: pairs.quadrature(2 * size),
    ),
}


@dataclass(frozen=True)
class Row:
    """One kernel against its twin at one size.

    Attributes
    ----------
    kernel, work : str
    size : int
    core_seconds, twin_seconds : float
        The best time of each.
    ratio : float
        The twin's time over the core's; NaN unless they agree.
    measure : str
        What `difference` is.
    difference, tolerance : float
    fault : str or None
        Why they do not agree.
    """

    kernel: str
    size: int
    work: str
    core_seconds: float
    twin_seconds: float
    ratio: float
    measure: str
    difference: float
    tolerance: float
    fault: str | None


def check_sizes(name: str, sizes: Sequence[int], kernels: Sequence[str]) -> None:
    """Refuse, before anything runs, a size that some kernel cannot take. `name` is for messages."""
    for size in sizes:
        if size < _SMALLEST:
            raise ValueError(
                f"{name} must be at least {_SMALLEST}, got {size}: message passing needs large N"
            )
        if size > _LARGEST:
            raise ValueError(
                f"{name} must be at most {_LARGEST}, got {size}: the twins could take hours"
            )
        for kernel in kernels:
            _checks.fits_in_memory(f"{kernel} at {name} {size}", KERNELS[kernel].n_bytes(size))


def measure(kernel: str, size: int) -> Row:
    """Race a kernel against its twin."""
    pair = KERNELS[kernel].pair(size)
    contenders = {"the core": pair.core, "the twin": pair.twin}
    result = race(contenders, pair.agreement, rounds=_ROUNDS, seconds=_SECONDS)
    core_seconds, twin_seconds = result.seconds.values()
    return Row(
        kernel=kernel,
        size=size,
        work=KERNELS[kernel].work(size),
        core_seconds=core_seconds,
        twin_seconds=twin_seconds,
        ratio=float("nan") if result.faults else twin_seconds / core_seconds,
        measure=pair.agreement.measure,
        difference=result.differences["the twin"],
        tolerance=pair.agreement.tolerance,
        fault=next(iter(result.faults), None),
    )
