"""Message passing on spheres, with its calibration and Anderson's mixing.

Each sweep multiplies by the rows A and by their transpose, and projects the cavity fields (eq 52):

    p = A w − k z,    z ← (v − p)/k,    w ∝ k Aᵀz + w Σ trace/N.

The core's has damping, a rough copy of the data and other methods to fall back on besides.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from softmanifold._base._checks import Floats

_N_SAMPLED = 256
_DIFFERENCE, _LONGEST_STEP, _LINEAR, _REACH = 0.02, 1.5, 0.1, 2.0
_DEPTH, _SETTLED, _SLOW, _DISTRUST = 10, 0.15, 0.3, 0.7


@dataclass(frozen=True)
class Spheres:
    """P spheres of radius R on rows of norm about 1, known by products with the signed rows."""

    R: float
    D: int
    P: int
    N: int
    multiply: Callable[[Floats], Floats]
    """From (N,) to (P, 1 + D)."""
    multiply_transposed: Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Sweep:
    """A primal point w with its slacks, a dual point z of shape (P, 1 + D), and their gap."""

    w: Floats
    slacks: Floats
    z: Floats
    k: float
    gap: float


def sweeps(spheres: Spheres, c: float) -> Iterator[Sweep]:
    """Yield each sweep, for as long as the iteration stays finite and away from w = 0."""
    calibration, history = _Calibration(spheres, c), list[tuple[Floats, Floats]]()
    w, k = np.zeros(spheres.N), 0.5
    onsager: Floats = np.zeros((spheres.P, 1 + spheres.D))
    last_change, slow, trust = np.inf, False, 1.0
    while True:
        v = spheres.multiply(w)
        step, trace = _project(v - onsager, spheres.R, c * k)
        pull = spheres.multiply_transposed(step / k)
        yield _certify(spheres.R, c, w, v, step / k, pull, k)

        direction, total = k * pull + trace / spheres.N * w, k + trace / spheres.N
        norm, length = float(np.linalg.norm(w)), float(np.linalg.norm(direction))
        if not (1e-100 < length < 1e100 and k > 1e-100):
            return
        # The logarithms of ‖w‖ and k: first as the plain iteration has them.
        numbers = np.log([length / total, k / total])
        start = np.log([norm, k]) if norm else numbers
        # Late jumps of the trace go into k alone, as they do in the plain iteration.
        most = 0.02 * np.sqrt(last_change) if last_change < 1e-2 else np.inf
        jump = np.log(total) - np.clip(np.log(total), -most, most)
        target = calibration.solve(start, np.log([total, length / norm]) - jump if norm else None)
        if target is not None:
            numbers += trust * (target - [0, jump] - numbers)
        scale = np.exp(numbers[0]) / length
        state = np.concatenate([scale * direction, numbers[1:], scale * step.ravel()])
        residual = np.append(scale * direction - w, 0.3 * norm * (numbers[1] - np.log(k)))

        change = np.sum(residual[:-1] ** 2) + np.sum((scale * step - onsager) ** 2)
        change /= (scale * length) ** 2
        settled = norm > 0 and np.abs(numbers - start).max() < _SETTLED
        slow = slow or bool(settled and change > _SLOW * last_change)
        trust *= _DISTRUST if slow and change > last_change else 1
        last_change = change
        history = [*history[-_DEPTH:], (residual, state)] if slow and settled else []
        if len(history) > 1:
            state = _mix(history)
        w, k, onsager = state[: len(w)], np.exp(state[len(w)]), state[len(w) + 1 :].reshape(v.shape)


def _project(p: Floats, R: float, ck: float) -> tuple[Floats, float]:
    """Return v − p for each row's anchor projection (eq 52), and the trace of −∂(v − p)/∂p."""
    D, t, shortfall = p.shape[1] - 1, np.linalg.norm(p[:, 1:], axis=1), 1 - p[:, 0]
    gamma = ck / (1 + ck)
    embedded = gamma * shortfall * R > t
    touching = np.maximum(shortfall + R * t, 0) / (1 / gamma + R**2)
    total = np.where(embedded, gamma * shortfall, touching)
    shrink = np.where(embedded, 1, total * R / np.maximum(t, total * R + 1e-300))
    traces = np.where(embedded, D + gamma, (D - 1) * shrink + (1 + R**2) / (1 / gamma + R**2))
    step = np.column_stack([total, -shrink[:, np.newaxis] * p[:, 1:]])
    return step, float(traces[total > 0].sum())


def _certify(R: float, c: float, w: Floats, v: Floats, z: Floats, pull: Floats, k: float) -> Sweep:
    beta, h = z[:, 0], v[:, 0] - R * np.linalg.norm(v[:, 1:], axis=1)
    s = np.maximum(1 - h, 0)
    complementarity = beta * np.maximum(h - 1, 0) + np.maximum(np.vecdot(z, v) - beta * h, 0)
    gap = np.sum((w - pull) ** 2) + np.sum((c * s - beta) ** 2) / c + 2 * complementarity.sum()
    return Sweep(w, s, z, float(k), float(gap))


def _mix(history: list[tuple[Floats, Floats]]) -> Floats:
    """Return the mixture of the states whose residuals cancel best (Anderson 1965)."""
    differences = np.diff([residual for residual, _ in history], axis=0)
    weights = np.linalg.lstsq(differences.T, history[-1][0], rcond=1e-4)[0]
    shares = np.diff(weights, prepend=0, append=1)
    return np.asarray(shares @ np.array([state for _, state in history]))


class _Calibration:
    """Solves k + Σ trace/N = 1 and "‖w‖ does not grow" on a sample of Gaussian cavity fields."""

    def __init__(self, spheres: Spheres, c: float) -> None:
        self.spheres, self.c = spheres, c
        half = np.random.default_rng(0).standard_normal((_N_SAMPLED // 2, 1 + spheres.D))
        self.fields = np.vstack([half, -half]) / np.sqrt(spheres.N * np.mean(half**2, axis=0))

    def model(self, numbers: Floats) -> Floats:
        """Return the sample's two residuals, as logarithms, at the logarithms of ‖w‖ and k."""
        norm, k = np.exp(numbers)
        step, _ = _project(norm * self.fields, self.spheres.R, self.c * k)
        share = self.spheres.P / _N_SAMPLED
        # By Stein's lemma. The trace itself jumps where a manifold changes regime.
        trace = -share * np.sum(self.fields * step) / norm
        return np.log([k + trace, np.sqrt(share) * np.linalg.norm(step) / norm])

    def solve(self, start: Floats, measured: Floats | None) -> Floats | None:
        """Return the root by Newton's method, with the model shifted to what a sweep measured."""
        bias = 0 if measured is None else measured - self.model(start)
        numbers = start
        for _ in range(16):
            values = self.model(numbers)
            shifted = [self.model(numbers + _DIFFERENCE * unit) for unit in np.eye(2)]
            by_norm, by_k = (np.array(shifted) - values) / _DIFFERENCE
            # k follows ‖w‖, so that it suits it even where ‖w‖ cannot go as far as it should.
            residuals = values + bias
            offset, per_norm = -residuals[0] / by_k[0], -by_norm[0] / by_k[0]
            slope = min(by_norm[1] + by_k[1] * per_norm, -1e-4)
            wanted = numbers[0] - (residuals[1] + by_k[1] * offset) / slope
            length = np.clip(wanted, start[0] - _REACH, start[0] + _REACH) - numbers[0]
            length *= abs(offset) <= _LONGEST_STEP
            step = np.array([length, offset + per_norm * length])
            numbers = numbers + step / max(1, np.abs(step).max() / _LONGEST_STEP)
            if np.abs(step).max() < _LINEAR:
                return np.asarray(numbers)
        return None
