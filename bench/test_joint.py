"""The joint capacity against SciPy's `nnls`. The words need PyTorch and a download."""

import math
import runpy
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

import softmanifold as sm
from test_analysis import JUDGE, flat, joint, joint_with_nnls, population, relative_stderr


@cache
def layers():
    pytest.importorskip("transformers")
    script = Path(__file__).parents[1] / "docs/examples/distilgpt2_words.py"
    return runpy.run_path(str(script))["word_manifolds"]()


def centered(X, groups):
    return X - X.mean(axis=0, dtype=np.float64), np.unique(groups, return_inverse=True)[1]


def words(layer, n_contexts=40):
    samples, step = layers()[layer], 40 // n_contexts
    return centered(samples.X[::step], samples.groups[::step])


def digits():
    X, groups = load_digits(return_X_y=True)
    return centered(*flat(np.array([X[groups == digit][:30] for digit in range(10)])))


def draws_for(relative_error, X, groups, n_pilot):
    """Return how many squared lengths reach this error."""
    reached = relative_stderr(joint_with_nnls(X, groups, n_pilot))
    return math.ceil(n_pilot * (reached / relative_error) ** 2)


@pytest.mark.parametrize("n_contexts", [20, 40])
@pytest.mark.parametrize("layer", ["embedding", "block 1", "block 6"])
def test_words(race, layer, n_contexts):
    """Our time includes the Gram matrix, the geometry and the test for a bound."""
    task = *words(layer, n_contexts), 64
    race(
        f"Joint hard capacity, 50 words, {n_contexts} contexts, {layer}, 64 draws",
        partial(joint, *task),
        {"nnls": partial(joint_with_nnls, *task)},
        **JUDGE,
        at_least=25,
    )


@pytest.mark.parametrize("name", ["digits", "words"])
def test_variance_reduction(race, name):
    X, groups = digits() if name == "digits" else words("block 6", 20)
    many = sm.joint_capacity(sm.Samples(X, groups), soft=False, n_draws=500)
    ours = math.ceil(500 * (many.hard_stderr / many.hard / 0.01) ** 2)
    plain = draws_for(0.01, X, groups, 500 if name == "digits" else 100)
    race(
        f"Joint hard capacity of {name} to 1%: {ours} draws, against {plain} squared lengths",
        partial(joint, X, groups, ours),
        {"nnls": partial(joint_with_nnls, X, groups, plain)},
        **JUDGE,
        at_least=25,
    )
    assert 2 * ours <= plain


def analyze(X, groups, n_threads=1):
    result = sm.analyze(sm.Samples(X, groups), n_threads=n_threads)
    assert result.converged
    assert result.joint.radius > 0
    return result.joint.hard, result.joint.hard_stderr


def test_defaults(race):
    """All that `sm.analyze` does unasked, though the peer gives only the joint hard capacity."""
    task = centered(*flat(population()))
    n_draws = draws_for(0.01, *task, 20)
    race(
        "`sm.analyze` at its defaults, P = 50, 50 samples, N = 2000, to a joint error of 1%",
        partial(analyze, *task),
        {"nnls, joint hard capacity only": partial(joint_with_nnls, *task, n_draws)},
        **JUDGE,
        at_least=25,
    )


def at_defaults(samples, n_threads=1, **options):
    result = sm.joint_capacity(samples, n_threads=n_threads, **options)
    return result.hard, result.hard_stderr


def test_two_threads(race):
    run = partial(at_defaults, sm.Samples(*centered(*flat(population()))))
    race(
        "Two threads on `sm.joint_capacity`, P = 50, 50 samples, N = 2000",
        partial(run, n_threads=2),
        {"one thread": run},
        **JUDGE,
        at_least=1.7,
    )


def test_a_thousand_manifolds(race):
    many, fewer = (sm.Samples(*flat(population(count, 20, 1000))) for count in (1000, 200))
    race(
        'Joint capacities of 1,000 manifolds with `subset="auto"`, 20 samples, N = 1000',
        partial(at_defaults, many, subset="auto"),
        yardsticks={"200 manifolds": partial(at_defaults, fewer, subset="auto")},
        **JUDGE,
        at_most=2,
    )
