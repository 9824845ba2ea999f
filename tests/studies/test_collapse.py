import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import softmanifold as sm

LOADS = np.linspace(0.7, 1.3, 13)


@pytest.fixture(scope="module")
def planted():
    """Return the maker of a sweep whose q is `law(N, δ, noise)`, with α_c = 1.2."""
    blank = sm.sweep(sm.Point(), 1, 1, 4, 1, theory=False, n_threads=1)

    def make(law, seed=0, repeats=30, sizes=(100, 400, 1600), loads=LOADS):
        N, load, _ = (each.ravel() for each in np.meshgrid(sizes, loads, range(repeats)))
        P = np.rint(1.2 * load * N)
        q = law(N, 1 - P / N / 1.2, np.random.default_rng(seed).normal(size=len(N)))
        columns = {"n_features": N, "n_manifolds": P, "q": q, "sigma": 0.0, "status": "optimal"}
        return dataclasses.replace(blank, table=pd.DataFrame(columns))

    return make


def vanishing(N, delta, noise):
    return np.maximum(delta + noise * N**-0.4, 0) ** 1.5 * np.exp(delta)


def scores(law, exponent, beta):
    truth = {"alpha_c": 1.2, "exponent": exponent, "beta": beta}
    return [(getattr(law, k) - v) / getattr(law, f"{k}_stderr") for k, v in truth.items()]


def test_the_errors_match_the_misses_over_seeds(planted):
    laws = [sm.collapse(planted(vanishing, seed), repeats=20) for seed in range(10)]
    assert 0.6 < np.sqrt(np.mean(np.square([scores(law, 0.4, 1.5) for law in laws]))) < 1.4
    assert all(law.uses_zeros and law.exponent_stderr < 0.08 for law in laws)
    assert 0.2 < np.mean([law.p_value for law in laws]) < 0.8


@pytest.mark.parametrize(
    ("law", "exponent", "beta"),
    [
        (lambda N, d, noise: N**0.3 * (1 + 0.05 * noise) / np.hypot(1, d * N**0.3), 0.3, -1),
        (lambda N, d, noise: np.tanh(d * N**0.35) + 0.05 * noise, 0.35, 0),
        (lambda N, d, noise: 1.0 * (d * N**0.3 > noise), 0.3, 0),
    ],
    ids=["diverging", "changing sign", "yes or no"],
)
def test_other_observables_give_their_exponents(planted, law, exponent, beta):
    found = sm.collapse(planted(law), repeats=20)
    assert np.abs(scores(found, exponent, beta)).max() < 3.5
    assert found.exponent_stderr < 0.07


def test_exact_values_give_the_exact_law_and_its_curve(planted):
    exact = planted(lambda N, d, _: np.logaddexp(0, d * N**0.5) ** 2 / N, repeats=2)
    law = pickle.loads(pickle.dumps(sm.collapse(exact, repeats=10)))
    assert (law.alpha_c, law.exponent, law.beta) == pytest.approx((1.2, 0.5, 2), rel=3e-3)
    assert law.curve([0, 3]) == pytest.approx(np.logaddexp(0, [0, 3]) ** 2, rel=0.03)
    assert np.isnan(law.curve(1e6))


@pytest.mark.parametrize(
    ("law", "loads"),
    [
        (lambda N, d, e: ndtr((d + (N == 400) / 9) * N**0.4) + e / 50, LOADS),
        (vanishing, LOADS / 4),
    ],
    ids=["no collapse", "no transition"],
)
def test_a_doubtful_collapse_says_so(planted, law, loads):
    with pytest.warns(sm.ConvergenceWarning, match="cannot be trusted"):
        assert not sm.collapse(planted(law, loads=loads), repeats=10).converged


def test_sweeps_that_cannot_collapse_are_refused(planted):
    for sweep, message in [
        (None, "must be what sweep returns"),
        (planted(vanishing, sizes=[100]), "13 points at 1 sizes"),
        (planted(vanishing, repeats=1), "two repeats"),
        (planted(lambda N, *_: 0 * N), "same for every instance"),
        (sm.sweep(sm.Point(), 1, [1, 2], 4, 1, n_threads=1), r"select\(c="),
    ]:
        with pytest.raises(ValueError, match=message):
            sm.collapse(sweep)
    with pytest.raises(ValueError, match="observable must be one of"):
        sm.collapse(planted(vanishing), "peak")
