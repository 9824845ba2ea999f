import numpy as np
import pytest
from matplotlib.figure import Figure

import softmanifold as sm
from softmanifold import theory

SPHERE, ALPHA, SIGMA = sm.Sphere(0.7, 3), [0.2, 0.7, 3], [0, 0.8, 1.5]
RARE = {"fit_intercept": True, "positive_fraction": 0.1}


@pytest.fixture(scope="module")
def diagram():
    return theory.phase_diagram(SPHERE, ALPHA, SIGMA)


def test_a_diagram_holds_the_best_c_its_error_and_where_c_matters(diagram):
    assert diagram.c_matters.tolist() == [[True] * 3, [True] * 3, [False] * 3]
    assert np.isnan(diagram.c[2]).all()
    assert diagram.error[2].tolist() == [0.5] * 3
    assert ALPHA[1] < diagram.soft_capacity == theory.capacity(SPHERE).soft < ALPHA[2]
    assert diagram.c[0, 0] == np.inf
    assert diagram.c[0, 2] == theory.optimal_c(SPHERE, ALPHA[0], SIGMA[2])
    state = theory.predict(SPHERE, np.c_[ALPHA[:2]], diagram.c[:2])
    np.testing.assert_allclose(diagram.error[:2], state.error(SIGMA), rtol=1e-6)
    assert not diagram.error_stderr.any()


def test_a_sampled_diagram_agrees_with_quadrature(diagram):
    found = theory.phase_diagram(sm.Ellipsoid([0.7] * 3), ALPHA, SIGMA)
    # The minimum is so flat that c itself is much less sure than the error that it gives.
    np.testing.assert_allclose(found.c[0], diagram.c[0], rtol=0.2)
    errors = theory.predict(SPHERE, np.c_[ALPHA[:2]], found.c[:2]).error(SIGMA)
    np.testing.assert_allclose(errors, diagram.error[:2], rtol=1.25e-3)
    np.testing.assert_array_less(np.abs(found.error - diagram.error), 5 * found.error_stderr + 1e-9)
    assert 0 < found.error_stderr[0, 1] < 0.03 * found.error[0, 1]
    assert found.converged


def test_the_scatter_of_very_rare_errors_is_not_a_phase():
    found = theory.phase_diagram(sm.Ellipsoid.power_law(1, 10, 1), 0.1, [0.02, 0.1, 0.2])
    assert found.error[0, 0] == 0 < found.error[0, 1] < 1e-100
    assert found.c.tolist() == [[np.inf] * 3]


def test_points_have_a_diagram_too():
    found = theory.phase_diagram(sm.Mixture([sm.Point()], norms=[2]), 1.5, [0.5, 1])
    best = theory.optimal_c(sm.Point(), 1.5, [0.25, 0.5])
    np.testing.assert_allclose(found.c, [best / 4])
    np.testing.assert_allclose(
        found.error, [theory.predict(sm.Point(), 1.5, best).error([0.25, 0.5])]
    )


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (SPHERE, {"penalty": "l1"}),
        (SPHERE, RARE),
        (sm.Point(), RARE | {"penalty": "l1"}),
        (sm.Sphere(0.5, 1), {"slack": "point", "rtol": 0.02}),
    ],
)
def test_no_other_c_beats_the_optimal_one(shape, options):
    best = theory.optimal_c(shape, 0.4, 0.8, **options)
    factors = np.array([1, 1e-3, 0.1, 0.6, 1.6, 10, np.inf])
    errors = theory.predict(shape, 0.4, best * factors, **options).error(0.8)
    assert 0 < errors[0] < errors[1:].min()


def test_the_plot_sets_the_infinite_and_the_indifferent_phases_apart(diagram):
    ax = sm.plot.phase_diagram(diagram, Figure().subplots())
    finite, infinite, indifferent = (~np.ma.getmaskarray(m.get_array()).T for m in ax.collections)
    np.testing.assert_array_equal(finite, np.isfinite(diagram.c))
    np.testing.assert_array_equal(infinite, np.isinf(diagram.c))
    np.testing.assert_array_equal(indifferent, ~diagram.c_matters)
    assert [line.get_xdata()[0] for line in ax.lines] == [
        diagram.hard_capacity,
        diagram.soft_capacity,
    ]
    ax = sm.plot.phase_diagram(diagram, Figure().subplots(), color="error")
    np.testing.assert_array_equal(ax.collections[0].get_array().T, diagram.error)
    with pytest.raises(ValueError, match=r"result must be what theory\.phase_diagram returns"):
        sm.plot.phase_diagram(diagram.c)
