"""The soft-margin classifier of manifolds, as a scikit-learn estimator."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softmanifold._base import _checks
from softmanifold._base._checks import Floats, Integers
from softmanifold._model._classifier import Classifier
from softmanifold._model._problem import DEFAULT_TOL, c_values
from softmanifold.manifolds import Samples
from softmanifold.svm import _cross_validation
from softmanifold.svm._task import Task

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.model_selection import check_cv
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "softmanifold.sklearn needs scikit-learn: pip install 'scikit-learn>=1.6'"
    ) from error

__all__ = ["ManifoldSVC", "ManifoldSVCCV"]

_DTYPES = [np.float64, np.float32]


class _Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Everything but the choice of c and slack."""

    # Under metadata routing, ask for the groups without a call of `set_fit_request`.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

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
        given = _checks.without_tensors("X", X), _checks.without_tensors("y", y)
        rows, targets = validate_data(self, *given, dtype=_DTYPES)
        check_classification_targets(targets)
        classes, codes = np.unique(targets, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y must have at least two classes, got one class: {classes.tolist()}")
        samples = Samples(rows, np.arange(len(rows)) if groups is None else groups)
        task = Task(samples, codes, tuple(classes.tolist()))
        names = ("penalty", "fit_intercept", "tol", "max_iter", "n_threads")
        options = {name: getattr(self, name) for name in names}
        solutions = task.train(**self._choose(task, options), **options)
        for name, solution in zip(task.positives, solutions, strict=True):
            if solution.status == "not_separable":
                raise ValueError(f"class {name!r} is not separable at c=inf; use a finite c")
            if solution.status == "trivial":
                warnings.warn(
                    f"the optimal weights for class {name!r} are zero, as the classes overlap too "
                    "much; try slack='center' or slack='point'",
                    stacklevel=2,
                )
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

    def to_classifier(self) -> Classifier:
        """Return the weights, classes and feature names, apart from scikit-learn."""
        check_is_fitted(self)
        rows = 0 if len(self.coef_) == 1 else slice(None)
        names = tuple(getattr(self, "feature_names_in_", ())) or None
        classes = tuple(self.classes_.tolist())
        return Classifier(self.coef_[rows], self.intercept_[rows], classes, names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `Classifier.load` and ``softmanifold predict`` read.

        It has the column names of the table trained on, but not the earlier steps of a pipeline.
        """
        self.to_classifier().save(path)

    def _choose(self, task: Task, options: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError


class ManifoldSVC(_Estimator):
    """A linear classifier that pays for each manifold's worst sample (eq 25).

    Several classes are trained one against the rest. `GridSearchCV` and `cross_validate` pass
    `groups` on to `fit` only under ``sklearn.set_config(enable_metadata_routing=True)``;
    `ManifoldSVCCV` needs no such setting.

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

    Notes
    -----
    With no groups and no intercept, this is ``LinearSVC(C=c/2, fit_intercept=False)``. It passes
    `check_estimator`. Sparse input and sample weights are not supported.

    Zero weights, a lack of convergence, and a c too small for the data's units give a warning. A
    class that is not separable at ``c=np.inf`` is an error.
    """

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

    def _choose(self, task: Task, options: dict[str, Any]) -> dict[str, Any]:
        if c_values(self.c).ndim:
            raise ValueError(f"c must be a single number, got {self.c!r}")
        return {"c": self.c, "slack": self.slack}


class ManifoldSVCCV(_Estimator):
    """A `ManifoldSVC` whose c and kind of slack are chosen by cross-validation.

    Whole manifolds are held out. Each fold solves a warm-started path in c for each kind of slack,
    and the candidate with the fewest held-out errors is then trained on everything.

    Parameters
    ----------
    c : float or sequence of float, optional
        The candidates. By default 15, from 0.01 to 1e5 over the samples' mean squared norm, which
        is taken about their mean if there is an intercept.
    slack : str or sequence of str
        The candidates, of which the earlier wins a tie.
    cv : int, splitter, or iterable of (train, test) rows
        A number of folds, over which each class's manifolds are dealt at random. Any other must
        keep each manifold on one side, and every class in training.
    scoring : {"sample", "manifold"}
        Count the misclassified samples, or the manifolds with any.
    seed : int
        Of the folds.
    progress : bool
        Whether to show a progress bar in a terminal or a notebook.
    penalty, fit_intercept, tol, max_iter, n_threads
        As for `ManifoldSVC`.

    Attributes
    ----------
    c_ : float
    slack_ : str
    cv_error_, cv_error_stderr_ : float
        The held-out error of that choice; as the lowest of many, it is a little optimistic. The
        standard error covers the sampling of held-out manifolds, not of training sets.
    cv_results_ : dict of ndarray
        The "slack", "c", "error" and "error_stderr" of every candidate.
    classes_, coef_, intercept_, gap_, status_, n_iter_, n_features_in_, feature_names_in_
        As for `ManifoldSVC`.
    """

    def __init__(
        self,
        c: ArrayLike | None = None,
        *,
        slack: str | Sequence[str] = _cross_validation.SLACKS,
        cv: Any = 5,
        scoring: str = "sample",
        seed: int = 0,
        progress: bool = False,
        penalty: str = "l2",
        fit_intercept: bool = True,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.c = c
        self.slack = slack
        self.cv = cv
        self.scoring = scoring
        self.seed = seed
        self.progress = progress
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads

    def _choose(self, task: Task, options: dict[str, Any]) -> dict[str, Any]:
        splits: Iterator[tuple[Integers, Integers]]
        if self.cv is None or isinstance(self.cv, int | np.integer):
            splits = _cross_validation.folds(task, 5 if self.cv is None else self.cv, self.seed)
        else:
            splits = check_cv(self.cv).split(task.samples.X, task.codes, task.samples._index)
        best = _cross_validation.choose(
            task, splits, self.c, self.slack, self.scoring, self.progress, **options
        )
        self.c_, self.slack_, self.cv_results_ = best.c, best.slack, best.candidates
        self.cv_error_, self.cv_error_stderr_ = best.error, best.error_stderr
        return {"c": best.c, "slack": best.slack}
