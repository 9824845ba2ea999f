"""Samples with any number of classes, solved as one class against the rest."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softmanifold._base._checks import Floats, Integers
from softmanifold._model._classifier import Classifier, ClassName
from softmanifold._model._labels import _from_samples
from softmanifold._model._problem import _C_RANGE
from softmanifold._model._solution import Solution
from softmanifold.manifolds import Samples
from softmanifold.svm._solve import solve

# Below this c‖x‖² the weights are so short that the intercept alone may decide.
_WEAK = 1e-3
_ROWS_FOR_SCALE = 2000


@dataclass(frozen=True)
class Task:
    """Samples, and the place of each one's class in `classes`. Of two, the second is positive."""

    samples: Samples
    codes: Integers
    classes: tuple[ClassName, ...]

    def __post_init__(self) -> None:
        if not self.is_points:
            # Refuses a class that varies within a manifold.
            _from_samples(self.samples, self.codes.astype(np.float64))

    @property
    def is_points(self) -> bool:
        """Whether each manifold is one sample, so that all kinds of slack are the same."""
        return self.samples.n_manifolds == len(self.codes)

    @property
    def positives(self) -> tuple[ClassName, ...]:
        """The positive class of each problem."""
        return self.classes[1:] if len(self.classes) == 2 else self.classes

    def rows(self, rows: Integers) -> "Task":
        """Return the task on some of its samples."""
        samples = Samples(self.samples.X[rows], self.samples._index[rows])
        return Task(samples, self.codes[rows], self.classes)

    def paths(self, c: Floats, **options: Any) -> Iterator[list[Solution]]:
        """Yield each problem's solutions, one for each c."""
        for positive in self.positives:
            y: Any = np.where(self.codes == self.classes.index(positive), 1, -1)
            if self.is_points:
                # Signs per sample could then be read in two ways.
                y = dict(zip(self.samples.groups.tolist(), y, strict=True))
            yield solve(self.samples, y, c, **options)

    def train(self, c: float, **options: Any) -> list[Solution]:
        """Return the solution of each problem, and warn if c is too small for the data's units."""
        solutions = [each for (each,) in self.paths(np.array([float(c)]), **options)]
        square = self.mean_square(options["fit_intercept"])
        if square and c * square < _WEAK and any(each.q > 0 for each in solutions):
            count = len(np.unique(self.predict(solutions, self.samples.X)))
            if count < len(self.classes):
                warnings.warn(
                    f"the classifier predicts only {count} of the {len(self.classes)} classes, "
                    f"and c = {c:g} is tiny for data in these units (c‖x‖² = {c * square:.0e}); "
                    f"try c = {float(in_range(10 / square)):.0e}, or rescale the features",
                    stacklevel=3,
                )
        return solutions

    def predict(self, solutions: Sequence[Solution | Classifier], X: Any) -> Any:
        """Return the place in `classes` of each sample's predicted class."""
        return joined(solutions, tuple(range(len(self.classes)))).predict(X)

    def mean_square(self, centered: bool) -> float:
        """Estimate the mean of ‖x‖², whose inverse is the unit of c."""
        X = self.samples.X[:: 1 + len(self.codes) // _ROWS_FOR_SCALE]
        origin = X.mean(axis=0, dtype=np.float64) if centered else np.zeros(X.shape[1])
        blocks = np.array_split(X, 1 + X.size // 2**20)
        return sum(float(np.square(block - origin).sum()) for block in blocks) / len(X)


def joined(
    solutions: Sequence[Solution | Classifier], classes: tuple[ClassName, ...]
) -> Classifier:
    """Return the classifier that the solutions of a task's problems make together."""
    if len(solutions) == 1:
        return Classifier(solutions[0].weights, solutions[0].intercept, classes)
    weights, intercepts = zip(*((each.weights, each.intercept) for each in solutions), strict=True)
    return Classifier(np.array(weights), np.array(intercepts), classes)


def in_range(c: float | Floats) -> Floats:
    """Return the nearest c that `solve` takes."""
    return np.asarray(np.clip(c, *_C_RANGE))
