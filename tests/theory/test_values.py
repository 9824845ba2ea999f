"""Points and spheres against values from independent quadratures, closed forms and SciPy."""

import json

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ndtr
from scipy.stats import chi, norm

import softmanifold as sm
from softmanifold import theory
from support import sphere_values
from support.scan import faults, random_case

SPHERE = sm.Sphere(0.25, 10)
STORED = json.loads(sphere_values.PATH.read_text())


def records(kind):
    return [
        {name: float(value) for name, value in record.items() if name != "kind"}
        for record in STORED
        if record["kind"] == kind
    ]


def close(expected, rel):
    return pytest.approx(expected, rel=rel, abs=0)


def order_parameters(record):
    return close([record["q"], record["k"], record["ck"]], 1e-8)


@pytest.mark.parametrize("record", STORED[7::8])
def test_the_stored_values_are_those_of_their_generator(record):
    for name, value in sphere_values.recompute(record).items():
        assert name == "kind" or float(value) == close(float(record[name]), 1e-9)


@pytest.mark.parametrize("record", records("point"))
def test_points(record):
    alpha, sigma = record["alpha"], record["sigma"]
    state = theory.predict(sm.Point(), alpha, record["c"])
    assert [state.q, state.k, state.ck] == order_parameters(record)
    assert state.manifold_error == close(record["train_error"], 1e-6)
    assert state.error(sigma) == close(record["test_error"], 1e-6)
    best = theory.optimal_c(sm.Point(), alpha, sigma)
    assert best == close(record["c_opt_exact"], 1e-8)
    least = theory.predict(sm.Point(), alpha, best).error(sigma)
    assert least == close(record["test_error_at_c_opt_exact"], 1e-6)
    assert theory.optimal_c(sm.Point(), alpha, sigma, rule="snr") == close(
        record["c_opt_snr"], 1e-8
    )


@pytest.mark.parametrize("record", records("sphere"))
def test_spheres(record):
    state = theory.predict(sm.Sphere(record["R"], record["D"]), record["alpha"], record["c"])
    assert [state.q, state.k, state.ck] == order_parameters(record)
    assert state.manifold_error == close(record["manifold_error"], 1e-6)
    assert state.error(record["sigma"]) == close(record["sample_error"], 1e-6)
    assert [state.radius, state.dimension] == close([record["R"], record["D"]], 1e-14)


@pytest.mark.parametrize("engine", [theory, sm.reference])
@pytest.mark.parametrize("record", records("capacity"))
def test_capacities(engine, record):
    found = engine.capacity(sm.Sphere(record["R"], record["D"]))
    expected = [record["alpha_soft"], record["alpha_hard"], record["x"]]
    assert [found.soft, found.hard, found.x] == close(expected, 1e-8)


@pytest.mark.parametrize("record", records("point") + records("sphere"))
def test_the_twin_meets_the_same_values(record):
    shape = sm.Sphere(record["R"], record["D"]) if "R" in record else sm.Point()
    state = sm.reference.predict(shape, record["alpha"], record["c"])
    assert [state.q, state.k, state.ck] == order_parameters(record)
    if record.get("D") in (None, 1, 10):
        expected = record.get("sample_error", record.get("test_error"))
        assert state.error(record["sigma"]) == close(expected, 1e-6)


def test_a_grid_agrees_with_the_twin_in_every_phase():
    alpha, c = np.linspace(0.05, 2, 12)[:, np.newaxis], [0.01, 10, np.inf]
    state, twin = theory.predict(SPHERE, alpha, c), sm.reference.predict(SPHERE, alpha, c)
    assert (state.q == 0).any()
    assert np.isinf(state.ck).any()
    for name in ("q", "k", "ck"):
        np.testing.assert_allclose(getattr(state, name), getattr(twin, name), rtol=1e-8)


def test_random_parameter_sets():
    # Seed 5460 has a thin layer beside t = 0. bench/scan_theory.py runs 10,000.
    cases = [random_case(seed) for seed in [*range(300), 5460]]
    assert [(case, found) for case in cases if (found := faults(case))] == []


@pytest.mark.parametrize("dim", [1, 2.5, 40, 1e4])
def test_unit_spheres_have_a_closed_form_hard_capacity(dim):
    assert theory.capacity(sm.Sphere(1, dim)).hard == close(2 / (dim + 1), 1e-10)


def test_the_capacity_at_a_margin_inverts_the_max_margin_norm():
    gardner = 1 / quad(lambda t: norm.pdf(t) * (0.7 - t) ** 2, -np.inf, 0.7)[0]
    assert theory.capacity(sm.Point(), margin=0.7).hard == close(gardner, 1e-9)
    load = theory.capacity(SPHERE, margin=0.7).hard
    assert theory.predict(SPHERE, load, np.inf).q == close(0.7**-2, 1e-9)


def test_the_transitions():
    limits = theory.capacity(SPHERE)
    state = theory.predict(SPHERE, limits.soft * np.array([1 - 1e-3, 1 - 1e-4, 1, 5]), 10)
    assert state.q[0] / state.q[1] == close(100, 1e-2)
    assert state.ck[1] / np.sqrt(state.q[1]) == close(limits.x, 1e-3)
    assert state.q[2:].tolist() == [0, 0]
    assert state.converged.all()
    assert state.error(0.3)[2:].tolist() == [0.5, 0.5]
    assert state.mean_slack[3] == 1
    assert theory.predict(sm.Point(), 2, np.inf).q == np.inf
    assert theory.capacity(sm.Point()).soft == np.inf


def test_the_fields_of_points_are_two_cut_gaussians():
    state = theory.predict(sm.Point(), 0.8, 3)
    root, h = np.sqrt(state.q), np.array([-0.5, 0.3, 0.99, 1.01, 2.0])
    below = norm(state.ck / (1 + state.ck), root / (1 + state.ck))
    for law in ("pdf", "cdf"):
        expected = np.where(h < 1, getattr(below, law)(h), getattr(norm(0, root), law)(h))
        np.testing.assert_allclose(getattr(state, law)("field", h), expected, rtol=1e-10)
    assert state.cdf("slack", 0) == close(ndtr(-1 / root), 1e-9)
    assert state.ck == close(np.sqrt(state.q / (0.8 * state.mean_square_slack)), 1e-10)


@pytest.mark.parametrize("variable", ["slack", "field", "center_field", "axis_field"])
def test_the_laws_of_spheres_are_those_of_eqs_109_to_111(variable):
    radius, state = 1.2, theory.predict(sm.Sphere(1.2, 2.5), 0.3, 4)
    rng, root, ck = np.random.default_rng(0), np.sqrt(state.q), state.ck
    t0, t = root * rng.standard_normal(400_000), root * chi.rvs(2.5, size=400_000, random_state=rng)
    embedded = t0 < 1 - (1 + ck) / ck * t / radius
    touching = np.maximum(0, 1 + radius * t - t0) / (1 + (1 + radius**2) * ck)
    slack = np.where(embedded, (1 - t0) / (1 + ck), touching)
    v0, v = t0 + ck * slack, np.maximum(0, t - radius * ck * slack)
    drawn = {"slack": slack, "field": v0 - radius * v, "center_field": v0, "axis_field": v}[
        variable
    ]
    x = np.array([0, 0.05, 0.2, 0.5, 0.8, 1.2])
    np.testing.assert_allclose(state.cdf(variable, x), (drawn[:, None] <= x).mean(0), atol=3e-3)
    slope = (state.cdf(variable, x[1:] + 1e-4) - state.cdf(variable, x[1:] - 1e-4)) / 2e-4
    np.testing.assert_allclose(state.pdf(variable, x[1:]), slope, rtol=1e-3, atol=1e-6)
    weights = [state.regimes.interior, state.regimes.embedded]
    np.testing.assert_allclose(weights, [np.mean(slack == 0), embedded.mean()], atol=3e-3)


def test_center_slack_turns_the_samples_into_noise():
    points, sigma = theory.predict(sm.Point(), 0.6, 2), 0.3
    state = theory.predict(SPHERE, 0.6, 2, slack="center")
    assert [state.q, state.error(sigma)] == close(
        [points.q, points.error(np.hypot(0.25, sigma))], 1e-12
    )
    cloud = sm.Cloud([[0.3, 0.4], [0, -0.1], [1.2, 0.5]])
    expected = points.error(np.hypot([0.5, 0.1, 1.3], sigma)).mean()
    assert theory.predict(cloud, 0.6, 2, slack="center").error(sigma) == close(expected, 1e-12)


@pytest.mark.parametrize(
    ("shape", "slack", "alpha", "sigma"),
    [
        (SPHERE, "manifold", 0.4, 0.5),
        (SPHERE, "center", 1.0, 0.0),
        (sm.Cloud([[0.1], [-0.9]]), "center", 0.5, 0.2),
        (sm.Mixture([sm.Point(), sm.Point()], norms=[3, 1]), "manifold", 0.5, 1.0),
    ],
)
def test_no_other_c_beats_the_optimal_one(shape, slack, alpha, sigma):
    best = theory.optimal_c(shape, alpha, sigma, slack)
    factors = np.array([1, 1e-3, 0.1, 0.95, 1.05, 10, np.inf])
    errors = theory.predict(shape, alpha, best * factors, slack).error(sigma)
    assert 0 < errors[0] < errors[1:].min()


def test_the_optimal_c_at_the_edges():
    assert theory.optimal_c(sm.Point(), 0.5, 0) == theory.optimal_c(SPHERE, 0.5, 0) == np.inf
    assert theory.optimal_c(SPHERE, 2, 0.5, "center", rule="canonical") == close(1.6, 1e-14)
    with pytest.warns(theory.NoOptimumWarning, match="alpha=5 on, which is above the soft"):
        assert theory.optimal_c(SPHERE, 5, 0.5) == close(0.8, 1e-14)


def test_a_common_norm_only_changes_the_units():
    scaled = sm.Mixture([SPHERE], norms=[3])
    state, unit = theory.predict(scaled, 0.5, 2), theory.predict(SPHERE, 0.5, 18)
    assert [9 * state.q, state.k, state.error(1.5)] == close(
        [unit.q, unit.k, unit.error(0.5)], 1e-9
    )
    assert theory.optimal_c(scaled, 0.5, 1.5) == close(theory.optimal_c(SPHERE, 0.5, 0.5) / 9, 1e-3)
