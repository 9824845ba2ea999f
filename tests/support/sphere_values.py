"""Rewrites tests/theory/data/spheres.json from the parameters in it, without the package.

python tests/support/sphere_values.py
"""

import json
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, roots_jacobi
from scipy.stats import chi

PATH = Path(__file__).parents[1] / "theory" / "data" / "spheres.json"
NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)


def root(function, low=1e-9, high=1e9):
    return np.exp(brentq(lambda x: function(np.exp(x)), np.log(low), np.log(high), xtol=1e-14))


def normal(x):
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


def panels(edges):
    edges = np.unique(edges)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + NODES)).ravel(), (half * WEIGHTS).ravel()


def lengths(R, D, kink, width=0.0):
    """Nodes and masses of t ~ χ_D, with a break where draws stop being embedded."""
    if R == 0:
        return np.zeros(1), np.ones(1)
    layer = np.clip(kink + width * np.arange(-8, 9, 2), 0, 32)
    t, weights = panels([0, *np.geomspace(1e-8, 1, 14), *range(33), *layer])
    return t, weights * chi.pdf(t, D)


def below(edge, a):
    """⟨(a − t₀)ⁿ⟩ over t₀ < edge, for n = 0, 1, 2."""
    mass, density = ndtr(edge), normal(edge)
    return np.array([mass, a * mass + density, (a**2 + 1) * mass + (2 * a - edge) * density])


def averages(R, D, kappa, gamma):
    """⟨‖v − t‖² + λ²⟩ and ⟨λh⟩ (eqs 95-98), with h = κ − λ/ck."""
    t, mass = lengths(R, D, gamma * R * kappa, gamma * R)
    top, edge = kappa + R * t, kappa - t / (gamma * R) if R else t - 1e3
    touching, embedded = below(top, top) - below(edge, top), below(edge, kappa) * (R > 0)
    slope = gamma / (1 + gamma * R**2)
    first = slope * touching[1] + gamma * embedded[1]
    second = slope**2 * touching[2] + gamma**2 * embedded[2]
    moved = (R * slope) ** 2 * touching[2] + t**2 * embedded[0]
    return mass @ (moved + second), mass @ (kappa * first - (1 / gamma - 1) * second)


def solve(R, D, alpha, c):
    """Return κ, k and ck."""

    def at(ck):
        gamma = 1 / (1 + 1 / ck)
        excess = lambda kappa: alpha * averages(R, D, kappa, gamma)[0] - 1  # noqa: E731
        kappa = root(excess, high=1e12) if excess(1e-9) < 0 else 0.0
        return kappa, alpha * averages(R, D, kappa, gamma)[1]

    if c == np.inf and at(c)[0] > 0:
        return *at(c), c
    ck = root(lambda ck: ck / c - at(ck)[1], 1e-4, 1e4)
    return at(ck)[0], ck / c, ck


def errors(R, D, kappa, ck, sigma):
    """P(s > 1) and eq 46."""
    gamma, x = 1 / (1 + 1 / ck), min(ck * kappa, 1e9)
    t, mass = lengths(R, D, x * R)
    manifold = mass @ ndtr(R * np.maximum(t - x * R, 0) - x)
    z, shares = roots_jacobi(16, (D - 3) / 2, (D - 3) / 2) if D > 1 else ([-1, 1], np.ones(2))
    sample = 0.0
    for t, mass in zip(*lengths(R, D, gamma * R * kappa, gamma * R), strict=True):
        joints = [kappa + R * t, kappa - t / (gamma * R) if R else 0]
        t0, weights = panels([*np.linspace(-9, 9, 19 if R else 181), *np.clip(joints, -9, 9)])
        dual = np.maximum(gamma * (kappa + R * t - t0) / (1 + gamma * R**2), 0)
        dual = np.where(dual * R > t, gamma * (kappa - t0), dual)
        fields = t0 + dual + np.outer(z, R * np.maximum(t - dual * R, 0))
        sample += mass * shares @ ndtr(-fields / sigma) @ (weights * normal(t0))
    return manifold, sample / shares.sum()


def sphere(alpha, c, sigma, R=0.0, D=1.0, **_):
    kappa, k, ck = solve(R, D, alpha, c)
    names = ("manifold_error", "sample_error") if R else ("train_error", "test_error")
    rates = dict(zip(names, errors(R, D, kappa, ck, sigma), strict=True))
    return {"q": kappa**-2, "k": k, "ck": ck, **rates}


def point(alpha, c, sigma, **_):
    def slope(c):
        # Of the error, along eq 7: only a touching field moves, and only noise brings it to 0.
        kappa, _, ck = solve(0, 1, alpha, c)
        _, first, second = below(kappa, kappa)
        t0, weights = panels(np.linspace(-9, min(kappa, 9), 181))
        fields = (ck * kappa + t0) / (1 + ck)
        return weights * normal(t0) * normal(fields / sigma) @ (second - (kappa - t0) * first)

    canonical = 1 / (alpha * sigma**2)
    bounds = canonical / 2, 4 * canonical
    best = root(slope, *bounds)
    return sphere(alpha, c, sigma) | {
        "c_opt_snr": root(lambda c: c * ndtr(solve(0, 1, alpha, c)[0]) - canonical, *bounds),
        "c_opt_exact": best,
        "test_error_at_c_opt_exact": sphere(alpha, best, sigma)["test_error"],
    }


def capacity(R, D, **_):
    """Eqs 41-42."""

    def moments(x):
        t, mass = lengths(R, D, x * R)
        v = np.maximum(t - x * R, 0)
        return x - R * mass @ v, mass @ np.minimum(t, x * R) ** 2 + x**2

    x = root(lambda x: moments(x)[0])
    return {"alpha_soft": 1 / moments(x)[1], "alpha_hard": 1 / averages(R, D, 0, 1)[0], "x": x}


def recompute(record):
    make = {"point": point, "sphere": sphere, "capacity": capacity}[record["kind"]]
    found = make(**{name: float(value) for name, value in record.items() if name != "kind"})
    return record | {k: float(f"{v:.12g}") if v < np.inf else "inf" for k, v in found.items()}


if __name__ == "__main__":
    lines = [json.dumps(recompute(record)) for record in json.loads(PATH.read_text())]
    PATH.write_text("[\n" + ",\n".join(lines) + "\n]\n")
