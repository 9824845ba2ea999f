# The compiled core, as bound in cpp/bindings. Every instruction set has this interface.
# A class with a leading underscore lists the fields of a result.
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Block: TypeAlias = tuple[NDArray[Any], NDArray[Any]]

# Shapes

class _Projection:
    step: _Floats
    total: float
    trace: float
    stiffness: float
    root: _Floats
    normal: _Floats
    columns: _Floats

class Shape:
    def project(
        self, p: _Floats, margin: float, softness: float, cap: float, saturated: bool, /
    ) -> _Projection: ...

def sphere(radius: float, dim: int, /) -> Shape: ...
def ellipsoid(radii: _Floats, /) -> Shape: ...
def cloud(points: _Floats, /) -> Shape: ...
def custom(
    worst_point: Callable[[_Floats], _Floats], reaches: _Floats, curved: bool, /
) -> Shape: ...
def loose_cloud(points: _Floats, /) -> Shape: ...
def simplex(n_points: int, /) -> Shape: ...

# The solver. Each function returns one result for each value of c in the options.

class Method(Enum):
    auto = 0
    message_passing = 1
    newton = 2
    cutting_plane = 3
    gradient = 4
    interpolation = 5

class Penalty(Enum):
    l2 = 0
    l1 = 1

class Question(Enum):
    optimum = 0
    nonzero = 1
    separable = 2

class Status(Enum):
    optimal = 0
    trivial = 1
    not_separable = 2
    max_iter = 3
    precision_limit = 4
    memory_limit = 5
    stalled = 6

class LazyGaussian:
    def __init__(self, n_rows: int, n_columns: int, seed: int, /) -> None: ...
    def multiply(
        self, x: _Floats, transposed: bool, budget: float, n_threads: int, /
    ) -> _Floats: ...
    def history(self) -> list[tuple[bool, _Floats]]: ...
    def n_bytes(self) -> float: ...

def solve_stored(
    arrays: Sequence[NDArray[Any]],
    order: ArrayLike,
    shapes: Sequence[Shape],
    kinds: ArrayLike,
    n_features: int,
    /,
    **options: Any,
) -> list[dict[str, Any]]: ...
def solve_oracle(
    worst_point: Callable[[int, _Floats], _Floats],
    n_manifolds: int,
    n_features: int,
    /,
    **options: Any,
) -> list[dict[str, Any]]: ...
def solve_lazy(
    matrix: LazyGaussian,
    shapes: Sequence[Shape],
    kinds: ArrayLike,
    norms: _Floats,
    /,
    **options: Any,
) -> list[dict[str, Any]]: ...

# The theory

class Law(Enum):
    error = 0
    regime = 1
    slack = 2
    cdf = 3
    pdf = 4

class Field(Enum):
    field = 0
    center_field = 1
    axis_field = 2

class Loss(Enum):
    l2 = 0
    l1 = 1

class Side(Enum):
    either = 0
    common = 1
    rare = 2

class Slopes(Enum):
    none = 0
    rough = 1

class Capacities:
    soft: Final[float]
    hard: Final[float]
    drive: Final[float]
    common: Final[float]
    converged: Final[bool]

class _Measurement:
    displacements: _Floats
    overlaps: _Floats
    commons: _Floats
    soft_loads: _Floats
    displacement_by_drive: float
    displacement_by_gamma: float
    overlap_by_drive: float
    overlap_by_gamma: float
    common_by_drive: float
    common_by_gamma: float

class _Limits:
    capacities: Capacities
    last: _Measurement

class _Saddle:
    drive: float
    ck: float
    common: float
    k: float
    converged: bool
    last: _Measurement

class _Saddles:
    drive: _Floats
    ck: _Floats
    common: _Floats
    k: _Floats
    converged: NDArray[np.bool_]

class _Integrals:
    values: _Floats
    converged: bool

class _Anchors:
    steps: _Floats
    anchors: _Floats
    lowest_fields: _Floats
    regimes: NDArray[np.int8]
    n_unconverged: int
    terms: _Floats

class Population:
    def __init__(self, n_replicates: int, loss: Loss, /) -> None: ...
    def add_sphere(
        self, weight: float, norm: float, side: Side, radius: float, dim: float, /
    ) -> None: ...
    def add_sampled(
        self, weight: float, norm: float, side: Side, shape: Shape, draws: _Floats
    ) -> None: ...
    def measure(
        self, drive: float, ck: float, slopes: Slopes, tolerance: float, n_threads: int, /
    ) -> _Measurement: ...
    def capacities(self, guess: float, tolerance: float, n_threads: int, /) -> _Limits: ...
    def solve_sampled(
        self,
        limits: Capacities,
        alpha: float,
        c: float,
        drive: float,
        ck: float,
        common: float,
        tolerance: float,
        n_threads: int,
        /,
    ) -> _Saddle: ...
    def solve_exact(
        self,
        limits: Capacities,
        alpha: _Floats,
        c: _Floats,
        tolerance: float,
        grain: int,
        n_threads: int,
        /,
    ) -> _Saddles: ...

def feel(
    drive: _Floats, ck: _Floats, common: _Floats, loss: Loss, side: Side, norm: float, /
) -> _Floats: ...
def sphere_law(
    radius: float,
    dim: float,
    law: Law,
    field: Field,
    felts: _Floats,
    argument: _Floats,
    n_threads: int,
    /,
) -> _Integrals: ...
def anchors(
    shape: Shape,
    draws: _Floats,
    drive: float,
    ck: float,
    cap: float,
    iterate: bool,
    n_threads: int,
    /,
) -> _Anchors: ...

# Measured data

class Hull:
    def __init__(self, offsets: _Floats, center: _Floats, /) -> None: ...
    def detached(self, dim: int, norm: float, /) -> Hull: ...
    offsets: Final[_Floats]
    center: Final[_Floats]
    spread: Final[float]

class _Summary:
    means: _Floats
    peaks: _Floats

class _Measurements:
    displacements: _Floats
    totals: _Floats
    radius_squares: _Floats
    dimensions: _Floats
    projections: _Floats
    lengths: _Floats
    anchors: _Floats
    soft_loads: _Floats
    levels: _Floats
    stiffnesses: _Floats
    n_unconverged: int

class _Errors:
    center: _Floats
    manifold: _Floats
    converged: bool

def summarize_samples(blocks: Sequence[_Block], n_threads: int, /) -> _Summary: ...
def scatter_samples(
    blocks: Sequence[_Block], means: _Floats, axes: _Floats, scale: float, n_threads: int, /
) -> _Floats: ...
def make_hulls(
    blocks: Sequence[_Block],
    means: _Floats,
    centers: _Floats,
    directions: _Floats,
    scale: float,
    n_threads: int,
    /,
) -> list[Hull]: ...
def measure_hulls(
    hulls: Sequence[Hull],
    streams: Sequence[int],
    draws: Sequence[_Floats],
    n_draws: int,
    margin: float | None,
    inner_anchors: bool,
    totals: _Floats,
    n_threads: int,
    /,
) -> _Measurements: ...
def predict_errors(
    hulls: Sequence[Hull],
    stream: int,
    alpha: _Floats,
    c: _Floats,
    sigma: _Floats,
    n_threads: int,
    /,
) -> _Errors: ...

class _Projections:
    dimensions: _Floats
    shares: _Floats
    separated: _Floats
    used_gram: _Floats

class JointCones:
    def __init__(
        self,
        points: _Floats,
        owners: Sequence[int],
        intercept: bool,
        with_gram: bool,
        n_threads: int,
    ) -> None: ...
    def project(
        self, labels: _Floats, draws: _Floats, soft: bool, separate: bool, n_threads: int, /
    ) -> _Projections: ...

class _AnchorTerms:
    n_active: _Floats
    b: _Floats
    c: _Floats
    centers: _Floats
    center_pairs: _Floats
    axes: _Floats
    axis_pairs: _Floats
    crossed: _Floats
    crossed_pairs: _Floats
    center_shift: _Floats

def describe_anchors(
    points: _Floats,
    owners: Sequence[int],
    mean_shares: _Floats,
    n_anchors: _Floats,
    shares: _Floats,
    draws: _Floats,
    n_threads: int,
    /,
) -> _AnchorTerms: ...
