"""SciPy's L-BFGS-B on the primal ‖w‖² + cΣ[1 − h]₊², for points, spheres and ellipsoids."""

import numpy as np
from scipy.optimize import minimize

import softmanifold as sm
from problems import DEFAULT_TOL, radii
from tuning import Peer


class _Certified(Exception):
    """Carries the weights out of SciPy's loop, which has no such rule for stopping."""


def with_lbfgs(problem, memory):
    """Stop by our own certificate, as ‖gradient/2‖² is the gap. Return None if it never holds.

    An evaluation reads the data twice, in place: once for the fields and once for the gradient.
    """
    data, y, c = problem.data, problem.y, problem.c
    has_axes = isinstance(data, sm.Manifolds)
    centers = data.centers if has_axes else data
    if has_axes:
        axes, squares = data.axes.reshape(-1, data.n_features), radii(data.shapes[0]) ** 2

    def evaluate(w):
        fields = y * (centers @ w)
        if has_axes:
            along = (axes @ w).reshape(len(y), -1)
            pull = squares * along
            reach = np.sqrt(np.vecdot(pull, along))
            fields -= reach
        fields = np.minimum(fields, 1)
        beta = c * (1 - fields)
        half = w - (beta * y) @ centers
        if has_axes:
            half += (pull * (beta / np.where(reach > 0, reach, 1))[:, None]).ravel() @ axes
        if half @ half <= DEFAULT_TOL * (w @ w):
            raise _Certified(w.copy())
        # Less the constant cP, whose rounding would end the line search early.
        return w @ w + c * fields @ (fields - 2), 2 * half

    start = np.zeros(centers.shape[1])
    if has_axes:
        # At 0 every manifold has a kink, on which the first line search fails near the capacity.
        start = y @ centers
        start /= np.linalg.norm(start)
    options = {"maxcor": memory, "ftol": 0, "gtol": 0, "maxiter": 10**6, "maxfun": 10**6}
    try:
        minimize(evaluate, start, jac=True, method="L-BFGS-B", options=options)
    except _Certified as certified:
        return certified.args[0]
    return None


LBFGS = Peer("L-BFGS-B", with_lbfgs, variants=({"memory": 10}, {"memory": 30}))
