"""Eq 25 for general cone and quadratic solvers, each through its own interface."""

import clarabel
import daqp
import numpy as np
import piqp
import scs
from scipy import sparse

from tuning import Peer


def _cone_problem(problem):
    """Return Q, A, b and the cone sizes for min ½uᵀQu with b − Au in the cones, u = (w, s)."""
    spheres, y, c = problem.data, problem.y, problem.c
    P, D, N = spheres.axes.shape
    rows = np.concatenate([spheres.centers[:, None], spheres.shapes[0].radius * spheres.axes], 1)
    firsts = np.arange(P) * (D + 1)
    slacks = sparse.csc_matrix((np.ones(P), (firsts, np.arange(P))), shape=(P * (D + 1), P))
    A = -sparse.hstack([sparse.csc_matrix((y[:, None, None] * rows).reshape(-1, N)), slacks], "csc")
    b = np.zeros(P * (D + 1))
    b[firsts] = -1
    return sparse.diags(np.repeat([2.0, 2 * c], [N, P]), format="csc"), A, b, [D + 1] * P


def with_scs(problem, tolerance):
    Q, A, b, sizes = _cone_problem(problem)
    data = {"P": Q, "A": A, "b": b, "c": np.zeros(Q.shape[0])}
    result = scs.solve(data, {"q": sizes}, eps_abs=tolerance, eps_rel=tolerance, verbose=False)
    return result["x"][: problem.data.n_features]


def with_clarabel(problem, tolerance):
    Q, A, b, sizes = _cone_problem(problem)
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.direct_solve_method = False, 1, "faer"
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    cones = [clarabel.SecondOrderConeT(size) for size in sizes]
    result = clarabel.DefaultSolver(Q, np.zeros(Q.shape[0]), A, b, cones, settings).solve()
    return np.array(result.x[: problem.data.n_features])


def _least_distance(problem):
    """Return A for min ‖u‖² with Au ≥ 1, u = (w, √c s)."""
    X, groups, y = problem.data.X, problem.data.groups, problem.y
    return np.hstack([y[groups, None] * X, np.eye(len(y))[groups] / np.sqrt(problem.c)])


def with_daqp(problem, tolerance):
    A = _least_distance(problem)
    n, size = A.shape
    upper, lower = np.full(n, 1e30), np.ones(n)
    u, *_ = daqp.solve(
        np.eye(size), np.zeros(size), A, upper, lower, iter_limit=10**6, primal_tol=tolerance
    )
    return u[: problem.data.n_features]


def with_piqp(problem, tolerance):
    A = np.asfortranarray(_least_distance(problem))
    solver = piqp.DenseSolver()
    for name in ("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"):
        setattr(solver.settings, name, tolerance)
    solver.setup(np.eye(A.shape[1], order="F"), np.zeros(A.shape[1]), G=A, h_l=np.ones(len(A)))
    solver.solve()
    return np.array(solver.result.x[: problem.data.n_features])


SCS = Peer("SCS", with_scs, 4)
CLARABEL = Peer("Clarabel", with_clarabel, 6)
DAQP = Peer("DAQP", with_daqp, 5)
PIQP = Peer("PIQP", with_piqp, 6)
