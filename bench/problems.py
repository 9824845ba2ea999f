"""An instance of eq 25, and the judge of anyone's weights for it."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from sklearn.datasets import load_digits

import softmanifold as sm
from softmanifold._benchmark.timing import Agreement
from softmanifold._model._problem import DEFAULT_TOL

# What `sm.solve` promises at its default tolerance, relative.
OBJECTIVE_ACCURACY, Q_ACCURACY = 1e-7, 1e-4

solve = partial(sm.solve, n_threads=1)


def relative_gap(result):
    """The gap over the objective of a solution, or the worst of a path."""
    return max(s.gap / s.objective for s in (result if isinstance(result, list) else [result]))


def _gap_over_weights(solution, _):
    return solution.gap / (solution.weights @ solution.weights) if solution.q else np.nan


# For a race against a yardstick, in which nobody else gives an answer.
CERTIFIED = Agreement("gap over ‖w‖²", DEFAULT_TOL, _gap_over_weights)


def radii(shape):
    return shape.radii if isinstance(shape, sm.Ellipsoid) else shape.radius


@dataclass(frozen=True)
class Problem:
    """`data` are an array of points, `Samples`, or `Manifolds` of one sphere or ellipsoid."""

    data: object
    y: np.ndarray
    c: float
    penalty: str = "l2"

    def solve(self, **options):
        """Solve it from the arrays, since checking them is part of our time."""
        data = self.data
        if isinstance(data, sm.Samples):
            data = sm.Samples(data.X, data.groups)
        elif isinstance(data, sm.Manifolds):
            data = sm.Manifolds(data.centers, data.axes, data.shapes[0])
        return solve(data, self.y, self.c, penalty=self.penalty, **options)

    def objective(self, w):
        data, y = self.data, self.y
        if isinstance(data, sm.Samples):
            fields = np.full(len(y), np.inf)
            np.minimum.at(fields, data.groups, y[data.groups] * (data.X @ w))
        elif isinstance(data, sm.Manifolds):
            reach = np.linalg.norm(radii(data.shapes[0]) * (data.axes @ w), axis=1)
            fields = y * (data.centers @ w) - reach
        else:
            fields = y * (data @ w)
        return w @ w + self.c * np.sum(np.maximum(1 - fields, 0) ** (1 + (self.penalty == "l2")))

    @cached_property
    def optimum(self):
        with warnings.catch_warnings():
            # Rounding may stop it between this tolerance and the default, which is close enough.
            warnings.simplefilter("ignore", sm.ConvergenceWarning)
            best = self.solve(tol=DEFAULT_TOL / 20)
        assert _gap_over_weights(best, None) <= DEFAULT_TOL, f"no certified optimum: {best}"
        return best

    def error(self, result):
        """The relative distance of the objective, recomputed from the weights, from the optimum."""
        return abs(self.objective(getattr(result, "weights", result)) / self.optimum.objective - 1)

    @property
    def agreement(self):
        def difference(result, _):
            if getattr(result, "status", "optimal") != "optimal":
                return np.nan
            q_error = abs(np.mean(getattr(result, "weights", result) ** 2) / self.optimum.q - 1)
            return float(np.max([self.error(result) / OBJECTIVE_ACCURACY, q_error / Q_ACCURACY]))

        return Agreement("error over the promised accuracy", 1, difference)


def digits():
    """Ten manifolds of random ReLU features, with their labels."""
    images, groups = load_digits(return_X_y=True)
    X = np.maximum(images @ np.random.default_rng(0).standard_normal((64, 1000)), 0)
    X /= np.sqrt(np.mean(np.sum(X**2, axis=1)))
    return sm.Samples(X, groups), np.resize([1.0, -1.0], 10)
