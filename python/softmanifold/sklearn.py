"""The soft-margin classifier of manifolds, as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Floats
from softmanifold._model._problem import DEFAULT_TOL, c_values
from softmanifold._model._solution import Solution
from softmanifold.manifolds import Samples
from softmanifold.svm import solve

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "softmanifold.sklearn needs scikit-learn: pip install 'scikit-learn>=1.6'"
    ) from error

__all__ = ["ManifoldSVC"]

_DTYPES = [np.float64, np.float32]


class ManifoldSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear classifier that pays for each manifold's worst sample (eq 25).

    Several classes are trained one against the rest. `GridSearchCV` and `cross_validate` pass
    `groups` on to `fit` only under ``sklearn.set_config(enable_metadata_routing=True)``.

    Parameters
    ----------
    c : float
        The price of slack; twice the ``C`` of `LinearSVC`. ``np.inf`` gives the hard margin.
    slack : {"manifold", "center", "point"}
    penalty : {"l2", "l1"}
        Of the slacks. The weights always have a squared penalty.
    fit_intercept : bool
        Whether to fit an unpenalised bias.
    tol, max_iter, n_threads
        As for `softmanifold.solve`.

    Attributes
    ----------
    classes_ : ndarray, shape (K,)
    coef_ : ndarray, shape (K, N), or (1, N) for two classes
    intercept_, gap_, status_ : ndarray, shape (K,) or (1,)
        The bias, the duality gap and the status of each problem.
    n_iter_ : int
        The most iterations that a problem took.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    # Under metadata routing, ask for the groups without a call of `set_fit_request`.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        c: float = 10.0,
        *,
        slack: str = "manifold",
        penalty: str = "l2",
        fit_intercept: bool = True,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.c = c
        self.slack = slack
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on samples grouped into manifolds.

        Parameters
        ----------
        X : array_like, shape (n, N)
        y : array_like, shape (n,)
            The class of each sample. All samples of a manifold must share one.
        groups : array_like, shape (n,), optional
            The manifold of each sample. By default each is its own, as in an ordinary SVM.

        Returns
        -------
        self
        """
        if c_values(self.c).ndim:
            raise ValueError(f"c must be a single number, got {self.c!r}")
        given = _checks.without_tensors("X", X), _checks.without_tensors("y", y)
        rows, targets = validate_data(self, *given, dtype=_DTYPES)
        check_classification_targets(targets)
        classes, index = np.unique(targets, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y must have at least two classes, got one class: {classes.tolist()}")
        samples = Samples(rows, np.arange(len(rows)) if groups is None else groups)
        solutions = [
            self._solve(samples, np.where(index == positive, 1, -1), classes.item(positive))
            for positive in ([1] if len(classes) == 2 else range(len(classes)))
        ]
        self.classes_: NDArray[Any] = classes
        self.coef_ = np.array([solution.weights for solution in solutions])
        self.intercept_ = np.array([solution.intercept for solution in solutions])
        self.gap_ = np.array([solution.gap for solution in solutions])
        self.status_ = np.array([solution.status for solution in solutions])
        self.n_iter_ = max(solution.n_iter for solution in solutions)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the fields of samples (n, N): shape (n, K), or (n,) for two classes."""
        check_is_fitted(self)
        rows = validate_data(self, _checks.without_tensors("X", X), dtype=_DTYPES, reset=False)
        fields: Floats = rows @ self.coef_.T + self.intercept_
        return fields.ravel() if len(self.coef_) == 1 else fields

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the classes, shape (n,), of samples (n, N).

        Of two classes, a sample on the boundary goes to the second, as with `Classifier`.
        """
        fields = self.decision_function(X)
        return self.classes_.take(fields >= 0 if fields.ndim == 1 else fields.argmax(axis=1))

    def _solve(self, samples: Samples, signs: NDArray[Any], name: object) -> Solution:
        # With one sample in every group, signs per sample could be read in two ways.
        is_single = samples.n_manifolds == len(signs)
        labels = dict(zip(samples.groups.tolist(), signs, strict=True)) if is_single else signs
        solution = solve(
            samples,
            labels,
            self.c,
            slack=self.slack,
            penalty=self.penalty,
            fit_intercept=self.fit_intercept,
            tol=self.tol,
            max_iter=self.max_iter,
            n_threads=self.n_threads,
        )
        if solution.status == "not_separable":
            raise ValueError(f"class {name!r} is not separable at c=inf; use a finite c")
        if solution.status == "trivial":
            warnings.warn(
                f"the optimal weights for class {name!r} are zero, as the classes overlap too "
                "much; try slack='center' or slack='point'",
                stacklevel=2,
            )
        return solution
