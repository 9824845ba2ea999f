"""`solve`: checks its arguments, calls the core, and wraps what comes back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._base._native import core
from softmanifold._model._labels import Labels
from softmanifold._model._problem import DEFAULT_TOL, Problem, c_values, pose
from softmanifold._model._solution import Solution, warn_unless_converged
from softmanifold.manifolds import Oracle, _AnyManifolds, _as_manifolds
from softmanifold.svm._layout import read_anchors, run_core

METHODS = ("auto", "cutting-plane", "message-passing", "newton", "gradient")
_DEFAULT_MAX_ITER = 100_000


@overload
def solve(
    manifolds: _AnyManifolds | ArrayLike, y: Labels, c: float = ..., *args: Any, **options: Any
) -> Solution: ...
@overload
def solve(
    manifolds: _AnyManifolds | ArrayLike,
    y: Labels,
    c: Sequence[float] | NDArray[Any],
    *args: Any,
    **options: Any,
) -> list[Solution]: ...
def solve(
    manifolds: _AnyManifolds | ArrayLike,
    y: Labels,
    c: ArrayLike = 10.0,
    slack: str = "manifold",
    penalty: str = "l2",
    fit_intercept: bool = False,
    on_inseparable: str = "certificate",
    method: str = "auto",
    *,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    n_threads: int | None = None,
    memory_limit: float | None = None,
) -> Solution | list[Solution]:
    """Train a soft-margin classifier of manifolds (Cohen & Sompolinsky 2022, eq 25).

    Minimises ``‖w‖² + c Σ s²`` subject to ``y (w·x + b) ≥ 1 − s`` for every point of each manifold.

    Parameters
    ----------
    manifolds : Manifolds, LazyManifolds, Samples, Oracle, or array_like of shape (P, N)
        A plain array is P points. The largest entry must lie between 1e-30 and 1e30.
    y : array_like, shape (P,)
        Labels +1 or -1; a single class is allowed. For `Samples` they follow ``group_names``, and
        may also be given per sample or as a ``{group: label}`` mapping. An array or a pandas Series
        that could be read in two ways is refused.
    c : float or sequence of float
        The price of slack, from 1e-30 to 1e30. ``np.inf`` asks for the max margin (eq 39). A
        sequence is solved as a warm-started path. Scaling the data by a is as scaling c by a².
    slack : {"manifold", "center", "point"}
        One slack for each manifold's worst point, for its centre (the mean of `Samples`), or for
        each of its samples. The last has no meaning for a `CustomShape`, or a sphere or ellipsoid
        of more than one dimension. An `Oracle` takes only the first.
    penalty : {"l2", "l1"}
        ``c Σ s²`` or ``c Σ s``.
    fit_intercept : bool
        Whether to fit an unpenalised b.
    on_inseparable : {"certificate", "least_slack"}
        What to return at ``c=np.inf`` when no classifier separates the manifolds: a proof of that,
        or the limit c → ∞, which minimises the slacks alone (eq 40).
    method : {"auto", "cutting-plane", "message-passing", "newton", "gradient"}
        "auto" tries the fastest that suits the data, and moves on if it fails.
    tol : float
        Converged when ``gap ≤ tol * ‖w‖²``. The objective is then right to `tol` and q to
        ``2 * sqrt(tol)``, relative.
    max_iter : int, optional
        The most sweeps over the data for each c; 100,000 by default.
    n_threads : int, optional
        Every available core by default. The result does not depend on it.
    memory_limit : float, optional
        The most bytes for a factorisation, or for what a lazy draw remembers; by default 80% of
        the physical memory, or of the container's, SLURM job's or ``ulimit -v`` limit if that is
        lower. A lazy draw also leaves alone what other programs hold. Reaching it ends with status
        "memory_limit".

    Returns
    -------
    Solution, or a list of them in the order of `c`

    Warns
    -----
    ConvergenceWarning
        For each solution that is not certified, with its gap.

    Notes
    -----
    **Proofs.** The status is "trivial" when the weighted anchors cancel to 1e-11 of their size,
    both feature by feature and manifold by manifold. It is "not_separable" when a convex
    combination of signed points vanishes to the same 1e-11. Every certificate is in float64.

    **Least slack.** The solver raises c a hundredfold at a time, until w moves by less than
    ``2 * sqrt(tol)`` and the anchors cancel to 1e-7. The gap then holds against every classifier up
    to twice as long. If the anchors never cancel, as when the features' scales differ by more than
    about 1e9, the solve does not converge and the gap is the whole objective. It is never more.

    **Next to a capacity** only ‖w‖, k and b settle slowly. After each sweep, message passing solves
    the mean-field equations for these three on a small sample of Gaussian fields, shifted to agree
    with the sweep. Anderson (1965) mixing takes what is still slow. If the acceleration leads it
    astray, it starts again without.

    **The rough copy** has 16 bits an entry, and is read only for what has changed since the sweep
    before. It adds a quarter to float64 data, and up to half for under 64 features. float32 data
    serve as their own copy, unless an offset is subtracted. It is skipped if it would exceed
    `memory_limit` or the free memory.

    **With twice as many features as rows,** unless message passing or a few anchors are quicker,
    "auto" solves on the Cholesky factor of the rows' Gram matrix and certifies the result on the
    data. If rounding spoils that, it solves again in the features. At ``c=np.inf`` on up to 2,000
    points it first tries the shortest w that puts every point on the margin. If that is the
    optimum, `Solution.method` is "interpolation".

    **With an intercept,** a common offset is subtracted as the rows are read, so raw timestamps and
    uncentred features cost no more than centred ones. The gap is that of the intercept returned.
    """
    settings = core_settings(method, tol, max_iter, n_threads, memory_limit)
    values = c_values(c)
    # The core finds a NaN in its own first pass, and only then is it worth a pass to name it.
    given = _as_manifolds(manifolds, check=False)
    problem = pose(given, y, slack, penalty, fit_intercept, on_inseparable)
    if isinstance(problem.constrained, Oracle) and method not in ("auto", "cutting-plane"):
        raise ValueError(
            f"method={method!r} needs each manifold's shape, which an Oracle does not reveal; "
            "use 'auto' or 'cutting-plane'"
        )
    ascending, places = np.unique(values, return_inverse=True)
    try:
        results = run_core(problem, ascending, settings)
    except ValueError:
        _as_manifolds(manifolds)
        raise
    path = [_wrap(problem, *pair) for pair in zip(ascending, results, strict=True)]
    for solution in path:
        warn_unless_converged(solution)
    return [path[place] for place in places] if values.ndim else path[0]


def core_settings(
    method: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    n_threads: int | None = None,
    memory_limit: float | None = None,
) -> dict[str, Any]:
    """Check the arguments of `solve` that do not change the problem."""
    sweeps = _DEFAULT_MAX_ITER if max_iter is None else _checks.integer("max_iter", max_iter)
    n_bytes = _checks.memory_limit() if memory_limit is None else memory_limit
    is_unlimited = isinstance(n_bytes, float) and n_bytes == np.inf
    return {
        "method": getattr(core.Method, _checks.choice("method", method, METHODS).replace("-", "_")),
        "tol": _checks.number("tol", tol),
        "max_iter": min(sweeps, 2**62),
        "n_threads": _checks.thread_count(n_threads),
        "memory_limit": n_bytes if is_unlimited else _checks.number("memory_limit", n_bytes),
        "question": core.Question.optimum,
    }


def _wrap(problem: Problem, c: float, result: dict[str, Any]) -> Solution:
    coefficients = result.pop("coefficients")
    anchors = partial(
        read_anchors, problem, result["weights"], result["dual_weights"], coefficients
    )
    if result["status"] == "not_separable":
        result.update(
            weights=np.full_like(result["weights"], np.nan),
            slacks=np.full_like(result["slacks"], np.nan),
            dual_weights=result["dual_weights"] / result["dual_weights"].sum(),
            intercept=np.nan if problem.fit_intercept else 0.0,
            objective=np.inf,
            gap=0.0,
        )
    return Solution(**result, c=float(c), _problem=problem, _anchors=anchors)
