import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import softmanifold as sm

SPHERE = sm.Sphere(0.8, 3)
QUIET = {"n_threads": 1, "progress": False}


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def sweep():
    return sm.sweep(SPHERE, [0.3, 0.1, 0.2], [1, 10], [40, 80], 4, sigma=[0, 1], **QUIET)


def dots(ax, series):
    return ax.containers[series].lines[0].get_xydata()


def curves(ax):
    return [line.get_xydata() for line in ax.lines if len(line.get_xdata()) > 30]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_sweep_shows_its_means_their_errors_and_the_theory(sweep, ax):
    assert sm.plot.sweep(sweep, ax) is ax
    rows = sweep.summary.query("n_features == 40 and c == 10 and sigma == 0").sort_values("alpha")
    assert legend(ax) == ["c = 1", "c = 10", "simulation", "theory", "N = 40", "N = 80"]
    np.testing.assert_allclose(dots(ax, 1), rows[["alpha", "q"]])
    bars = np.array(ax.containers[1].lines[2][0].get_segments())[..., 1]
    np.testing.assert_allclose(np.ptp(bars, axis=1), 2 * rows["q_stderr"])
    alpha, q = curves(ax)[1].T
    np.testing.assert_allclose(q, sm.theory.predict(SPHERE, alpha, 10).q)


def test_any_axis_can_be_horizontal(ax):
    result = sm.sweep(sm.Point(), 1.0, [0.1, 1, 10, np.inf], 20, 1, sigma=[0.5, 1], **QUIET)
    sm.plot.sweep(result, ax, y="error")
    c, error = curves(ax)[1].T
    assert (ax.get_xscale(), len(dots(ax, 0))) == ("log", 3)
    np.testing.assert_allclose(error, sm.theory.predict(sm.Point(), 1.0, c).error(1.0))
    for x in ("sigma", "n_features", "alpha"):
        assert curves(sm.plot.sweep(result, Figure().subplots(), x=x))


@pytest.mark.parametrize(
    ("alpha", "scale"),
    [(np.linspace(0.05, 4, 8), "linear"), (np.geomspace(0.05, 4, 8), "log"), ([1, 2, 4], "linear")],
)
def test_the_scale_follows_the_spacing_of_the_grid(alpha, scale, ax):
    sm.plot.sweep(sm.sweep(sm.Point(), alpha, 1, 20, 1, **QUIET), ax)
    assert ax.get_xscale() == scale


@pytest.mark.parametrize("y", ["norm", "error"])
def test_a_curve_follows_the_theory_through_its_peak_and_its_jump(y, ax):
    sm.plot.sweep(sm.sweep(SPHERE, [0.05, 2], 1000, 20, 1, **QUIET), ax, y=y)
    alpha = np.linspace(0.05, 2, 500)
    alpha = alpha[abs(alpha - sm.theory.capacity(SPHERE).soft) > 0.002]
    state = sm.theory.predict(SPHERE, alpha, 1000)
    exact = np.sqrt(state.q) if y == "norm" else state.error()
    np.testing.assert_allclose(np.interp(alpha, *curves(ax)[0].T), exact, atol=0.01 * exact.max())


def test_a_sampled_theory_is_joined_and_jumps_at_the_soft_capacity(ax):
    cloud = sm.Cloud([[-1], [1]])
    result = sm.sweep(cloud, [0.5, 2, 5], 1, 20, 1, slack=["manifold", "point"], **QUIET)
    lines = sm.plot.sweep(result, ax, y="error", x="alpha").lines
    drawn = [line.get_xydata() for line in lines if line.get_linestyle() == "-"]
    manifold, point = (curve for curve in drawn if len(curve))
    np.testing.assert_allclose(point[:, 1], result.summary["error_theory"][3:])
    np.testing.assert_allclose(manifold[[0, 1, 4], 1], result.summary["error_theory"][:3])
    np.testing.assert_allclose(manifold[2:4], [[2.964, 0.347], [2.964, 0.5]], rtol=0.02)


def test_an_extrapolation_shows_each_limit_at_zero(sweep, ax):
    result = sm.extrapolate(sweep)
    sm.plot.extrapolation(result, ax)
    limits = [dots(ax, series)[0] for series in range(1, 12, 2)]
    np.testing.assert_allclose(limits, [[0, q] for q in result.table["q"]])


def test_a_sphere_fit_shows_its_curves_or_its_residuals(ax):
    alpha = np.array([0.1, 0.2, 0.3, 0.5])
    q = sm.theory.predict(SPHERE, alpha, 10).q * [1, 1.002, 0.998, 1]
    fit = sm.fit_sphere({"alpha": alpha, "c": 10, "q": q})
    loads, drawn = curves(sm.plot.sphere_fit(fit, ax))[0].T
    np.testing.assert_allclose(drawn, sm.theory.predict(fit.sphere, loads, 10).q)
    residuals = sm.plot.sphere_fit(fit, Figure().subplots(), residuals=True)
    np.testing.assert_allclose(dots(residuals, 0)[:, 1], fit.table["residual"])


def test_the_collapse_and_the_transition_show_the_theorys_value(ax, monkeypatch):
    monkeypatch.setattr("softmanifold.studies._scaling_law._N_RESAMPLES", 20)
    result = sm.finite_size_scaling(sm.Point(), [6, 18], "hard", repeats=10, **QUIET)
    rows = result.summary.query("n_features == 18")
    x = 18**result.exponent * np.log(rows["alpha"] / (result.alpha_c + result.shift / 18))
    sm.plot.scaling(result, ax)
    np.testing.assert_allclose(dots(ax, 1), np.column_stack([x, rows["probability"]]))
    assert "(theory 2)" in ax.get_title()
    ax = sm.plot.transition(result, Figure().subplots())
    np.testing.assert_allclose(dots(ax, 1), rows[["alpha", "probability"]])
    assert ax.lines[-1].get_xdata() == pytest.approx([2, 2])


def test_without_axes_a_figure_is_made(sweep):
    matplotlib.use("agg")
    figure = sm.plot.sweep(sweep).figure
    assert pyplot.gcf() is figure
    pyplot.close(figure)


def test_wrong_arguments_are_named(sweep):
    with pytest.raises(ValueError, match="what finite_size_scaling returns, got Sweep"):
        sm.plot.scaling(sweep)
    with pytest.raises(ValueError, match="ax must be one Matplotlib Axes"):
        sm.plot.sweep(sweep, Figure())
    with pytest.raises(ValueError, match="y must be one of"):
        sm.plot.sweep(sweep, y="weights")
