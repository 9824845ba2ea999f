"""Eq 25 on points, for the programs that specialise in linear classifiers."""

import warnings

import numpy as np
from cyanure.estimators import Classifier
from rehline import ReHLine_solver
from scipy.linalg import solve_triangular
from sklearn.svm import LinearSVC

from problems import solve
from tuning import Peer

# The tolerance or the time cap stops a peer, never its count of iterations.
_ITERATIONS = 10**7


def with_linear_svc(problem, tolerance, dual):
    """It minimises ½‖w‖² + CΣℓ."""
    model = LinearSVC(
        C=problem.c / 2,
        loss="squared_hinge" if problem.penalty == "l2" else "hinge",
        fit_intercept=False,
        dual=dual,
        tol=tolerance,
        max_iter=_ITERATIONS,
        random_state=0,
    )
    return model.fit(problem.data, problem.y).coef_[0]


def with_rehline(problem, tolerance):
    """It minimises ½‖w‖² + Σ[U w·x + V]₊ + Σ½[S w·x + T]₊², when Tau is infinite."""
    y, ones = problem.y[None], np.ones((1, len(problem.y)))
    if problem.penalty == "l2":
        root = np.sqrt(problem.c)
        loss = {"U": None, "V": None, "S": -root * y, "T": root * ones, "Tau": np.inf * ones}
    else:
        loss = {"U": -problem.c / 2 * y, "V": problem.c / 2 * ones}
    result = ReHLine_solver(problem.data, **loss, tol=tolerance, max_iter=_ITERATIONS, verbose=0)
    return np.array(result.beta)


def with_cyanure(problem, tolerance, solver):
    """It minimises ½λ‖w‖² + the mean of ½s², and has no plain hinge."""
    model = Classifier(
        loss="sqhinge",
        lambda_1=1 / (problem.c * len(problem.y)),
        fit_intercept=False,
        solver=solver,
        tol=tolerance,
        # It allocates a log of this length.
        max_iter=20_000,
        verbose=False,
        n_threads=1,
        safe=False,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(problem.data, problem.y).coef_


def in_gram_coordinates(problem):
    """Solve on the Cholesky factor of the Gram matrix, whose rows have the points' geometry."""
    X = problem.data
    factor = np.linalg.cholesky(X @ X.T)
    coordinates = solve(factor, problem.y, problem.c, penalty=problem.penalty).weights
    return solve_triangular(factor, coordinates, lower=True, trans="T") @ X


LINEAR_SVC = Peer("LinearSVC", with_linear_svc, 2, ({"dual": False}, {"dual": True}))
# Its primal solver does not take the hinge.
LINEAR_SVC_DUAL = Peer("LinearSVC", with_linear_svc, 1, ({"dual": True},))
REHLINE = Peer("ReHLine", with_rehline, 4)
CYANURE = Peer(
    "cyanure",
    with_cyanure,
    5,
    tuple({"solver": name} for name in ("qning-ista", "qning-miso", "catalyst-miso")),
)
GRAM = Peer("Gram matrix", in_gram_coordinates)
