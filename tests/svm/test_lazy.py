"""Lazy ensembles: one consistent instance, with the distribution of a dense one."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import softmanifold as sm
from softmanifold._model._lazy import _Gaussian
from softmanifold.svm._decide import has_nonzero_solution
from support import cases
from support.peers import assert_agree
from support.verify import verify

SPHERE = sm.Sphere(0.25, 3)
SHAPES = {**cases.SHAPES, "mixed": sm.Mixture([SPHERE, sm.Point()], norms=[2.0, 0.5])}


def test_adaptive_products_reveal_one_matrix_of_independent_gaussians():
    entries = []
    for seed in range(1500):
        matrix, x, seen = _Gaussian(4, 3, seed), np.ones(3), []
        for _ in range(2):
            image = matrix.multiply(x)
            back = matrix.multiply(np.tanh(image), transposed=True)
            seen.append((x, image, back))
            x = back**2
        # Half are revealed by further products, and half by completion.
        if seed % 2:
            dense = np.column_stack([matrix.multiply(unit) for unit in np.eye(3)])
        else:
            dense = matrix.complete(np.ones(4))
        for x, image, back in seen:
            assert_allclose(dense @ x, image, atol=1e-11)
            assert_allclose(np.tanh(image) @ dense, back, atol=1e-11)
        entries.append(dense.ravel())
    for half in (np.array(entries[::2]), np.array(entries[1::2])):
        assert stats.kstest(half.ravel(), "norm").pvalue > 0.01
        assert np.abs(half.T @ half / len(half) - np.eye(12)).max() < 5 / np.sqrt(len(half))


@pytest.mark.parametrize("options", cases.FORMULATIONS, ids=cases.formulation_id)
@pytest.mark.parametrize("kind", SHAPES)
def test_a_lazy_solution_is_the_optimum_of_the_completed_instance(kind, options):
    lazy, y = sm.draw(SHAPES[kind], 150, 250, seed=1, lazy=True)
    solution = sm.solve(lazy, y, 3.0, **options)
    measured = solution.sample_error(0.5), solution.manifold_error(0.5), solution.regimes
    residual = solution.certificate.residual
    assert solution.status == "optimal"
    assert lazy._matrix.dense is None
    dense = lazy.to_dense()
    verify(solution, dense, y, **options)
    assert_allclose(residual, (solution.dual_weights * y) @ solution.anchor_points, atol=1e-11)
    twin = sm.solve(dense, y, 3.0, method="newton", **options)
    assert_agree(solution, twin)
    assert measured[:2] == pytest.approx((twin.sample_error(0.5), twin.manifold_error(0.5)), 1e-4)
    assert_array_equal(measured[2] == "interior", twin.regimes == "interior")


@pytest.mark.parametrize(
    ("n_manifolds", "c", "options", "status"),
    [
        (100, 10.0, {"slack": "center"}, "optimal"),
        (100, 10.0, {"method": "gradient", "fit_intercept": True}, "optimal"),
        (100, np.inf, {}, "optimal"),
        (400, np.inf, {}, "not_separable"),
        (400, np.inf, {"on_inseparable": "least_slack"}, "optimal"),
        (2400, 10.0, {}, "trivial"),
    ],
)
def test_every_status_is_certified_without_the_matrix(n_manifolds, c, options, status, monkeypatch):
    monkeypatch.setattr("softmanifold.svm._layout._MOST_ENTRIES_TO_COMPLETE", 0)
    lazy, y = sm.draw(SPHERE, n_manifolds, 200, seed=2, lazy=True)
    solution = sm.solve(lazy, y, c, **options)
    assert solution.status == status
    assert lazy._matrix.dense is None
    formulation = {name: value for name, value in options.items() if name != "method"}
    verify(solution, lazy.to_dense(), y, **formulation)


@pytest.mark.parametrize("may_complete", [False, True])
def test_a_stall_is_taken_over(may_complete, monkeypatch):
    if not may_complete:
        monkeypatch.setattr("softmanifold.svm._layout._MOST_ENTRIES_TO_COMPLETE", 0)
    methods = set()
    for seed in range(25):
        lazy, y = sm.draw(SPHERE, 24, 20, seed=seed, lazy=True)
        solution = sm.solve(lazy, y, 100.0)
        verify(solution, lazy.to_dense(), y)
        methods.add(solution.method)
    assert methods & ({"newton", "cutting-plane"} if may_complete else {"gradient"})


def test_lazy_and_dense_instances_have_one_distribution():
    def sample(lazy):
        first = 1000 * lazy
        draws = (sm.draw(SPHERE, 40, 50, seed, lazy) for seed in range(first, first + 300))
        q = [sm.solve(*problem, 3.0).q for problem in draws]
        draws = (sm.draw(sm.Sphere(1, 3), 36, 50, s, lazy) for s in range(first, first + 300))
        return q, sum(has_nonzero_solution(*problem) for problem in draws)

    (dense_q, dense_count), (lazy_q, lazy_count) = sample(False), sample(True)
    assert stats.ks_2samp(dense_q, lazy_q).pvalue > 0.01
    assert stats.ks_2samp(dense_q, 1.05 * np.array(lazy_q)).pvalue < 0.01
    assert 60 < dense_count < 240
    table = [[dense_count, 300 - dense_count], [lazy_count, 300 - lazy_count]]
    assert stats.fisher_exact(table).pvalue > 0.01


def test_the_numpy_twin_agrees_within_sampling_error():
    core = [sm.solve(*sm.draw(SPHERE, 1600, 2000, seed, True), 3.0).q for seed in range(8)]
    twins = [sm.reference.solve_lazy_spheres(SPHERE, 1600, 2000, 3.0, seed=s) for s in range(8)]
    assert all(twin.converged for twin in twins)
    assert stats.sem(core) < 0.01 * np.mean(core)
    assert stats.ttest_ind(core, [twin.q for twin in twins]).pvalue > 0.01


def test_repeated_solves_threads_and_pickles_see_one_instance():
    lazy, y = sm.draw(SPHERE, 300, 400, seed=0, lazy=True)
    first = sm.solve(lazy, y, 3.0)
    with ThreadPoolExecutor(3) as pool:
        others = list(pool.map(lambda c: sm.solve(lazy, y, c), [1.0, 30.0, 3.0]))
    assert_agree(others[2], first)
    copy = pickle.loads(pickle.dumps(lazy))
    assert_agree(sm.solve(copy, y, 30.0), others[1])
    assert_agree(sm.solve(copy.to_dense(), y, 1.0), others[0])


def test_products_stay_exact_when_they_add_almost_nothing():
    matrix, generator = _Gaussian(300, 200, 1), np.random.default_rng(0)
    x = generator.standard_normal(200)
    seen = []
    for size in np.logspace(0, -17, 180):
        x = x + size * generator.standard_normal(200)
        z = np.maximum(image := matrix.multiply(x), 0)
        seen.append((x, image, z, matrix.multiply(z, transposed=True)))
    dense = matrix.complete(np.ones(300))
    assert dense.std() == pytest.approx(1, abs=0.02)
    for x, image, z, back in seen:
        assert np.linalg.norm(dense @ x - image) < 1e-13 * np.linalg.norm(image)
        assert np.linalg.norm(z @ dense - back) < 1e-13 * np.linalg.norm(back)


def test_the_seed_fixes_the_bits_for_any_number_of_threads():
    solutions = [
        sm.solve(*sm.draw(SPHERE, 20_000, 70_000, seed, lazy=True), 0.1, n_threads=n_threads)
        for seed, n_threads in [(0, 1), (0, 3), (1, 1)]
    ]
    assert_array_equal(solutions[0].weights, solutions[1].weights)
    assert solutions[0].q != solutions[2].q


def test_the_memory_budget_stops_a_solve_with_its_gap():
    lazy, y = sm.draw(SPHERE, 800, 1000, seed=0, lazy=True)
    with pytest.warns(sm.ConvergenceWarning, match="memory_limit.*gap"):
        stopped = sm.solve(lazy, y, memory_limit=1e6)
    assert stopped.status == "memory_limit"
    assert 0 < lazy.n_bytes <= 1e6
    assert 0 < stopped.objective - sm.solve(lazy, y).objective <= stopped.gap


def test_what_cannot_fit_is_refused():
    with pytest.raises(ValueError, match=r"would need.*lazy=True"):
        sm.draw(SPHERE, 10**6, 10**7)
    with pytest.raises(ValueError, match="would need"):
        sm.draw(SPHERE, 10**12, 10**12, lazy=True)
    lazy, _ = sm.draw(SPHERE, 10**5, 10**7, lazy=True)
    with pytest.raises(ValueError, match="storing the axes"):
        lazy.to_dense()
