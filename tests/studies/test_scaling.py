import dataclasses
import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import ndtr
from scipy.stats import binom

import softmanifold as sm
from softmanifold.studies import _observables, _scaling, _scaling_law, _trials
from softmanifold.studies._scaling_law import Tally


def scale(shape=None, n_features=(10, 20), transition="hard", **options):
    options = {"n_threads": 1, "progress": False} | options
    return sm.finite_size_scaling(shape or sm.Point(), n_features, transition, **options)


def cover(n_manifolds, n_features):
    """The exact probability that random points are separable (Cover 1965)."""
    return binom.cdf(n_features - 1, n_manifolds - 1, 0.5)


@pytest.fixture
def answer_with(monkeypatch):
    """Replace the direct test by a coin whose chance is a function of P and N."""

    def install(chance):
        def decide(transition, shape, n_manifolds, n_features, lazy, *, seed, n_threads):
            return {
                "status": "decided",
                "solvable": float(seed < 2**63 * chance(n_manifolds, n_features)),
            }

        monkeypatch.setattr(_trials, "decide", decide)

    return install


@pytest.fixture(autouse=True)
def _short_bootstrap(monkeypatch):
    monkeypatch.setattr(_scaling_law, "_N_RESAMPLES", 60)


def test_points_follow_covers_formula_to_a_capacity_of_two():
    result = scale(n_features=[8, 16, 32], repeats=50)
    exact = cover(result.summary["n_manifolds"], result.summary["n_features"])
    scores = (result.summary["probability"] - exact) / np.sqrt(exact * (1 - exact) / 50)
    assert np.mean(scores**2) < 2
    assert abs(result.alpha_c - 2) < 3 * result.alpha_c_stderr < 0.1
    assert result.alpha_c_theory == pytest.approx(2)
    assert pickle.loads(pickle.dumps(result)).alpha_c == result.alpha_c


def test_spheres_give_their_soft_capacity_from_dense_and_lazy_instances():
    result = scale(sm.Sphere(0.25, 10), [20, 160], "soft", repeats=25)
    assert set(result.table["lazy"]) == {False, True}
    assert abs(result.alpha_c - 1.7870) < 3 * result.alpha_c_stderr < 0.15
    for row in result.table.iloc[:225:20].itertuples():
        solution = sm.solve(*sm.draw(result.shape, row.n_manifolds, 20, row.seed), c=1)
        assert row.solvable == (solution.status == "optimal")


@pytest.mark.parametrize(
    ("alpha_c", "shift", "width", "exponent"), [(0.05, 2.0, 2.0, 0.4), (40.0, -300.0, 3.0, 0.8)]
)
def test_a_planted_law_is_found_whatever_the_theory_says(
    answer_with, alpha_c, shift, width, exponent
):
    answer_with(lambda P, N: ndtr(-np.log(P / N / (alpha_c + shift / N)) * N**exponent / width))
    result = scale(n_features=[500, 2000, 8000], rtol=0.01, repeats=150)
    planted = {"alpha_c": alpha_c, "shift": shift, "width": width, "exponent": exponent}
    for name, value in planted.items():
        assert (
            abs(getattr(result, name) - value) < 3 * getattr(result, f"{name}_stderr") < abs(value)
        )
    ends = result.summary.groupby("n_features")["probability"]
    assert (ends.first() > 0.75).all()
    assert (ends.last() < 0.25).all()


def test_the_law_has_no_bias_on_covers_formula_and_its_errors_match_the_scatter():
    sizes = np.repeat([25.0, 50, 100, 200], 7)
    counts = np.rint(2 * sizes + np.sqrt(sizes) * np.tile(np.linspace(-2, 3, 7), 4))
    chances, many, few = cover(counts, sizes), np.full(28, 10**8), np.full(28, 100)
    law = _scaling_law.fit(Tally(sizes, counts / sizes, many, np.rint(many * chances)))
    assert (law.alpha_c, law.exponent) == pytest.approx((2, 0.5), abs=0.01)
    assert law.alpha_c == pytest.approx(2, abs=3e-4)
    draws = np.random.default_rng(0).binomial(few, chances, (100, 28))
    tallies = [Tally(sizes, counts / sizes, few, draw) for draw in draws]
    scatter = np.std([dataclasses.astuple(_scaling_law.fit(tally)) for tally in tallies], axis=0)
    errors = np.std([dataclasses.astuple(law) for law in _scaling_law.bootstrap(tallies[0], 0)], 0)
    np.testing.assert_allclose(errors[[0, 1, 3]], scatter[[0, 1, 3]], rtol=0.3)


def test_instances_are_added_until_the_goal_or_the_limit(answer_with, monkeypatch):
    answer_with(lambda P, N: ndtr((2 * N - P) / np.sqrt(P)))
    result = scale(n_features=[25, 200], rtol=0.01)
    assert result.converged
    assert result.repeats > 60
    assert 0.005 < 3 * result.alpha_c_stderr / result.alpha_c <= 0.01
    monkeypatch.setattr(_scaling, "_MAX_REPEATS", 40)
    with pytest.warns(sm.ConvergenceWarning, match="falls short of rtol after 40 repeats"):
        assert not scale(n_features=[25, 200], rtol=0.01).converged


def test_a_law_that_does_not_fit_is_reported(answer_with):
    answer_with(lambda P, N: ndtr(((2.5 if N == 50 else 2) * N - P) / np.sqrt(P)))
    with pytest.warns(sm.ConvergenceWarning, match="does not fit"):
        assert scale(n_features=[25, 50, 100], repeats=20).p_value < 1e-6


def test_undecided_instances_are_counted_and_left_out(monkeypatch):
    test = _observables.is_separable
    monkeypatch.setattr(
        _observables, "is_separable", lambda m, y, **k: test(m, y, **k) if m.seed % 9 else None
    )
    with pytest.warns(sm.ConvergenceWarning, match="were not decided"):
        result = scale(repeats=8)
    assert result.summary["n_excluded"].sum() == (result.table["seed"] % 9 == 0).sum() > 0
    monkeypatch.setattr(_observables, "is_separable", lambda *_, **__: None)
    with pytest.raises(ValueError, match="no instance could be decided"):
        scale(repeats=8)


@pytest.mark.filterwarnings("ignore::softmanifold.ConvergenceWarning")
def test_a_store_resumes_and_a_new_size_leaves_the_others_alone(tmp_path, monkeypatch):
    store, sizes = tmp_path / "scaling.sqlite", set()
    first = scale(repeats=4, store=store, n_threads=2)
    monkeypatch.setattr(_observables, "draw", lambda *a: sizes.add(a[2]) or sm.draw(*a))
    assert scale(repeats=4, store=store).alpha_c_stderr == first.alpha_c_stderr
    assert not sizes
    table = scale(n_features=[20, 5, 10], repeats=4, store=store).table
    assert sizes == {5}
    assert_frame_equal(table[table["n_features"] > 5].reset_index(drop=True), first.table)
    with pytest.raises(ValueError, match="different study"):
        sm.sweep(sm.Point(), 1, store=store)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transition": "soft"}, "no soft transition"),
        ({"shape": sm.Cloud([[1.0], [1.0]]), "transition": "soft"}, "no soft transition"),
        ({"transition": "both"}, "transition must be one of"),
        ({"n_features": [50, 50]}, "at least two different sizes"),
        ({"n_features": [50, 10**7]}, "a dense instance with n_features=10000000 would need"),
        ({"shape": sm.Sphere(5, 50), "n_features": [2, 3]}, "too small for this shape"),
        ({"shape": [sm.Point()]}, "shape must be"),
        ({"repeats": 1}, "repeats must be"),
        ({"repeats": {10: 5}}, "repeats has no entry for n_features=20"),
        ({"memory_limit": 1000}, "but memory_limit is"),
        ({"positive_fraction": 1}, "positive_fraction must"),
        ({"rtol": 0}, "rtol must be"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        scale(**options)


def test_a_search_that_finds_no_transition_ends(answer_with):
    answer_with(lambda P, N: 1)
    with pytest.raises(ValueError, match="no transition up to alpha=4096"):
        scale()


def test_default_sizes_rise_only_if_they_give_too_few_manifolds(answer_with):
    options = {"repeats": 30, "n_threads": 1, "progress": False}
    for alpha_c, sizes in [(0.5, [25, 50, 100, 200]), (0.042, [200, 400, 800, 1600])]:
        answer_with(lambda P, N, alpha_c=alpha_c: ndtr(-np.log(P / N / alpha_c) * N**0.5 / 1.4))
        result = sm.finite_size_scaling(sm.Sphere(1, 50), **options)
        assert result.summary["n_features"].unique().tolist() == sizes
        assert result.converged
        assert abs(result.exponent - 0.5) < 3 * result.exponent_stderr < 0.35


def test_a_window_with_too_few_loads_has_not_converged():
    with pytest.warns(sm.ConvergenceWarning, match="n_features=25 holds too few loads"):
        assert not scale(sm.Sphere(1, 50), [25, 50], "soft", repeats=20).converged


def test_a_window_that_widens_with_n_is_unphysical(answer_with):
    answer_with(lambda P, N: ndtr(-np.log(P / N / 2) * N**-0.5 / 0.01))
    with pytest.warns(sm.ConvergenceWarning, match="unphysical"):
        assert not scale(n_features=[50, 400], repeats=20).converged


@pytest.mark.parametrize("transition", ["soft", "hard"])
def test_an_intercept_and_sparse_labels_raise_the_capacity_as_predicted(transition):
    sphere, options = sm.Sphere(1, 3), {"fit_intercept": True, "positive_fraction": 0.15}
    repeats = {12: 20, 48: 10}
    result = scale({"ball": sphere}, [12, 48], transition, repeats=repeats, **options)
    plain = getattr(sm.theory.capacity(sphere), transition)
    assert abs(result.alpha_c - result.alpha_c_theory) < 3 * result.alpha_c_stderr
    assert result.alpha_c - plain > 3 * result.alpha_c_stderr
    assert (result.repeats, set(result.table["shape"])) == (repeats, {"ball"})


def test_an_ensemble_of_ones_own_has_its_capacity_and_no_theory():
    def mirrored(n_manifolds, n_features, seed):
        # Half of the features repeat the others, which halves Cover's capacity.
        X, y = sm.draw(sm.Point(), n_manifolds, n_features // 2, seed)
        return np.hstack([X.centers, -X.centers]), y

    result = scale(sm.Ensemble(mirrored, "mirrored"), [12, 48], repeats=20)
    assert abs(result.alpha_c - 1) < 3 * result.alpha_c_stderr < 0.25
    assert np.isnan(result.alpha_c_theory)
