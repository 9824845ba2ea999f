"""The solver's methods against the same algorithms in NumPy. An error is the relative gap."""

import numpy as np
import pytest

import softmanifold as sm
from problems import digits, relative_gap, solve
from softmanifold._benchmark import pairs
from softmanifold._benchmark.pairs import SPHERE
from softmanifold._benchmark.timing import Agreement

PAIRS = {
    "Cutting plane on samples, N = P = 200, 50 each": (
        lambda: pairs.cutting_plane(*pairs.gaussian_samples(200, 200)),
        15,
    ),
    "Cutting plane on digits": (lambda: pairs.cutting_plane(*digits()), 15),
    "Cutting plane on spheres, N = 100, α = 0.8": (
        lambda: pairs.cutting_plane(*sm.draw(SPHERE, 80, 100, seed=0)),
        15,
    ),
    "Message passing on spheres, N = 1000, α = 0.8": (lambda: pairs.message_passing(800, 1000), 2),
}


@pytest.mark.parametrize("name", PAIRS)
def test_method(race, name):
    make, target = PAIRS[name]
    pair = make()
    race(
        f"{name}, c = 10",
        pair.core,
        {"sm.reference": pair.twin},
        agreement=pair.agreement,
        error=relative_gap,
        at_least=target,
    )


def test_lazy_message_passing(race):
    P, N = 80_000, 10**5

    def difference(result, first):
        return abs(result.q - first.q) if result.converged and first.q else np.nan

    race(
        "Message passing on lazy spheres, N = 10⁵, α = 0.8, c = 10",
        lambda: solve(*sm.draw(SPHERE, P, N, seed=0, lazy=True), 10.0),
        {"sm.reference": lambda: sm.reference.solve_lazy_spheres(SPHERE, P, N, 10.0)},
        # The two draw different instances, whose q scatter by 1.6/√N each.
        agreement=Agreement("difference in q", 4 * 1.6 * np.sqrt(2 / N), difference),
        error=lambda result: result.gap / (result.q * N + 10 * np.sum(result.slacks**2)),
        at_least=2,
    )
