import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

import softmanifold as sm

SPHERE = sm.Sphere(0.8, 3)
QUIET = {"n_threads": 1, "progress": False}


@pytest.fixture(scope="module")
def simulated():
    grid = {"alpha": [0.15, 0.3, 0.45], "c": [1, 10], "n_features": [40, 160], "sigma": [0, 0.6]}
    return sm.sweep(SPHERE, **grid, repeats=10, **QUIET)


def planted(simulated, sizes, means, stderrs):
    summary = simulated.summary.iloc[[0] * len(sizes)].reset_index(drop=True)
    summary = summary.assign(n_features=sizes, q=means, q_stderr=stderrs)
    return dataclasses.replace(simulated, summary=summary)


def curves(sphere, observable="q"):
    penalties = [30] if observable == "error" else [1, 30]
    alpha, c = (each.ravel() for each in np.meshgrid([0.1, 0.3, 0.5, 0.7], penalties))
    alpha = alpha * sm.theory.capacity(sphere).soft
    state = sm.theory.predict(sphere, alpha, c)
    values = state.error(0.5) if observable == "error" else state.q
    return pd.DataFrame({"alpha": alpha, "c": c, "sigma": 0.5, observable: values})


def test_extrapolation_removes_a_real_finite_size_bias():
    # So few points are nearly all support vectors, so E q is near P/(N − P − 1): 1/6 at N = 8.
    sweep = sm.sweep(sm.Point(), 0.125, np.inf, [8, 16, 64], 400, **QUIET)
    row = sm.extrapolate(sweep).table.iloc[0]
    smallest = sweep.summary.iloc[0]
    assert smallest["q"] - smallest["q_theory"] > 3 * smallest["q_stderr"]
    assert abs(row["q"] - row["q_theory"]) < 3 * row["q_stderr"] < 0.06 * row["q"]
    assert row["slope"] > 0


@pytest.mark.parametrize("exponent", [1.0, 0.5])
def test_a_planted_line_is_recovered_with_errors_that_match_the_scatter(simulated, exponent):
    sizes, stderrs = np.array([50, 100, 200, 800]), np.array([0.03, 0.01, 0.02, 0.004])
    line = 2 + 7 * sizes**-exponent

    def fit(means):
        return sm.extrapolate(planted(simulated, sizes, means, stderrs), exponent=exponent).table

    exact = fit(line).iloc[0]
    assert exact[["q", "slope", "chi_square"]].tolist() == pytest.approx([2, 7, 0])
    noise = np.random.default_rng(0).normal(size=(60, 4)) * stderrs
    fits = pd.concat([fit(line + each) for each in noise])
    assert fits["q"].std() == pytest.approx(exact["q_stderr"], rel=0.25)
    assert fits["slope"].std() == pytest.approx(exact["slope_stderr"], rel=0.25)
    assert fits["chi_square"].mean() == pytest.approx(2, rel=0.35)


def test_extrapolation_handles_constant_and_missing_means(simulated):
    constant = sm.extrapolate(planted(simulated, [10, 20, 40], 0.0, 0.0)).table.iloc[0]
    assert constant[["q", "q_stderr", "chi_square"]].tolist() == [0, 0, 0]
    missing = sm.extrapolate(planted(simulated, [10, 20], [1, np.nan], [0.1, np.nan])).table
    assert np.isnan(missing["q"][0])
    assert missing["n_sizes"][0] == 1


@pytest.mark.parametrize(("observable", "n_rows"), [("q", 6), ("error", 12), ("k", 6)])
def test_any_observable_extrapolates(simulated, observable, n_rows):
    result = pickle.loads(pickle.dumps(sm.extrapolate(simulated, observable)))
    assert len(result.table) == n_rows
    assert f"{observable}_stderr" in repr(result)


def test_extrapolation_refuses_what_it_cannot_do(simulated):
    with pytest.raises(ValueError, match="at least two values of n_features"):
        sm.extrapolate(planted(simulated, [10], 1.0, 0.1))
    with pytest.raises(ValueError, match="observable must be one of"):
        sm.extrapolate(simulated, "weights")
    with pytest.raises(ValueError, match="result must be what sweep returns"):
        sm.extrapolate(simulated.table)


@pytest.mark.parametrize(
    ("radius", "dim", "observable"),
    [(0.25, 10, "q"), (2.0, 3.5, "q"), (0.05, 200, "q"), (0.7, 8, "q"), (0.6, 5, "error")],
)
def test_exact_curves_give_back_their_sphere(radius, dim, observable):
    fit = sm.fit_sphere(curves(sm.Sphere(radius, dim), observable), observable)
    assert (fit.radius, fit.dimension) == pytest.approx((radius, dim), rel=1e-3)
    assert fit.converged
    assert fit.table["residual"].abs().max() < 1e-5
    assert np.isnan(fit.chi_square)


def test_a_fits_errors_match_the_scatter_of_noisy_curves():
    exact, generator = curves(SPHERE), np.random.default_rng(0)
    exact["q_stderr"] = 0.01 * exact["q"]
    fits = [
        sm.fit_sphere(exact.assign(q=generator.normal(exact["q"], exact["q_stderr"])), n_threads=1)
        for _ in range(20)
    ]
    for name, value in [("radius", 0.8), ("dimension", 3)]:
        scores = [(getattr(fit, name) - value) / getattr(fit, f"{name}_stderr") for fit in fits]
        assert 0.55 < np.sqrt(np.mean(np.square(scores))) < 1.4


@pytest.mark.parametrize("observable", ["q", "error"])
def test_simulated_spheres_are_recognised(simulated, observable):
    rows = simulated.table.query("n_features == 160" + " and c == 10" * (observable == "error"))
    fit = pickle.loads(pickle.dumps(sm.fit_sphere(rows, observable)))
    assert abs(fit.radius - 0.8) < 3 * fit.radius_stderr < 0.8
    assert abs(fit.dimension - 3) < 3 * fit.dimension_stderr < 3
    state = sm.theory.predict(fit.sphere, fit.table["alpha"], fit.table["c"])
    predicted = state.q if observable == "q" else state.error(fit.table["sigma"])
    np.testing.assert_allclose(fit.table[observable] - fit.table["residual"], predicted, atol=1e-12)


def test_a_sweep_and_its_summary_give_one_fit(simulated):
    whole, summary = sm.fit_sphere(simulated), sm.fit_sphere(simulated.summary)
    assert (whole.radius, whole.radius_stderr) == pytest.approx(
        (summary.radius, summary.radius_stderr), rel=1e-4
    )
    assert len(sm.fit_sphere(sm.extrapolate(simulated)).table) == 6


def test_flagged_limits_stay_out_of_a_fit(simulated):
    table = curves(SPHERE).assign(in_window=False, unphysical=False)
    table.loc[3, ["q", "in_window"]] = 1.0, True
    table.loc[7, ["q", "unphysical"]] = -1.0, True
    fit = sm.fit_sphere(dataclasses.replace(sm.extrapolate(simulated), table=table))
    assert (fit.radius, fit.dimension, len(fit.table)) == pytest.approx((0.8, 3, 6), rel=1e-3)


def test_curves_of_points_do_not_fix_a_sphere():
    alpha = np.array([0.5, 1, 2, 4])
    with pytest.warns(sm.ConvergenceWarning, match="do not fix a sphere"):
        fit = sm.fit_sphere(
            {"alpha": alpha, "c": 1, "q": sm.theory.predict(sm.Point(), alpha, 1).q}
        )
    assert not fit.converged


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="c"), r"lacks the columns \['c'\]"),
        (lambda table: table[:2], "at least three"),
        (lambda table: table.assign(trivial=0.1), "at which w is never 0"),
        (lambda table: table.assign(q=np.nan), "column 'q' must be finite"),
        (lambda table: table.assign(q_stderr=-1.0), "q_stderr must not be negative"),
        (lambda table: table.assign(c=-1.0), "c must be positive"),
        (lambda table: table.assign(slack="center"), "slack='manifold' throughout"),
        (lambda table: table.assign(shape=list("aaaabbbb")), "mixes the shapes a, b"),
        (lambda table: table.to_numpy(), "data must be a Sweep"),
    ],
)
def test_bad_curves_are_refused(spoil, message):
    with pytest.raises(ValueError, match=message):
        sm.fit_sphere(spoil(curves(SPHERE)))


def test_limits_from_inside_a_window_are_flagged():
    soft = sm.theory.capacity(SPHERE).soft
    sweep = sm.sweep(SPHERE, [0.2 * soft, 1.1 * soft, 5 * soft], 1, [20, 80], 12, **QUIET)
    with pytest.warns(sm.ConvergenceWarning, match="1 of 3 limits of q cannot be trusted"):
        result = sm.extrapolate(sweep)
    assert result.table["in_window"].tolist() == [False, True, False]
    assert result.table["unphysical"].tolist() == (result.table["q"] < 0).tolist()
    assert "in_window" in repr(result)
    with pytest.warns(sm.ConvergenceWarning, match="1 are from inside"):
        sm.extrapolate(sm.sweep(sm.Point(), 2, np.inf, [10, 20], 10, **QUIET), "k")


def test_a_negative_limit_is_flagged(simulated):
    with pytest.warns(sm.ConvergenceWarning, match="1 are negative"):
        result = sm.extrapolate(planted(simulated, [10, 20], [1, 0.4], 0.01))
    assert result.table["unphysical"].all()


def test_rounding_makes_no_limit_negative(simulated):
    table = sm.extrapolate(planted(simulated, [10, 20], [1.3e-16, 4e-17], 2e-17)).table
    assert table["q"].item() < 0
    assert not table["unphysical"].item()
