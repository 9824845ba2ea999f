"""Draws the gallery in its quick mode, and reads the paper's claims off the figures."""

import runpy
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from matplotlib import image

from softmanifold._base import _checks

DOCS = Path(__file__).parents[1] / "docs"
GALLERY = runpy.run_path(str(DOCS / "examples" / "draw.py"))
NAMES = list(GALLERY["SCRIPTS"])
WITHOUT_DOTS = ["concepts_capacity", "concepts_margin", "equivalence_of_losses", "slack_histograms"]


@pytest.fixture(scope="module")
def panels(tmp_path_factory):
    """Return the axes of a figure, which is drawn once."""
    folder = tmp_path_factory.mktemp("gallery") / "new"

    @cache
    def draw(name):
        # Starting workers would take longer than these instances do.
        token = _checks.JOB_THREADS.set(1)
        try:
            with mock.patch("softmanifold.studies._scaling_law._N_RESAMPLES", 20):
                figure = GALLERY["main"]([str(folder), name, "--quick"])[name]
        finally:
            _checks.JOB_THREADS.reset(token)
        assert image.imread(folder / f"{name}.png").std() > 0.05
        return figure.axes

    return draw


def is_curve(line):
    return line.get_marker() == "None" and len(line.get_xdata()) > 1 and np.ptp(line.get_xdata())


def curves(ax, style="-"):
    return [
        line.get_xydata().T for line in ax.lines if is_curve(line) and line.get_linestyle() == style
    ]


def dots(ax):
    return [each.lines[0].get_xydata().T for each in ax.containers]


def dashed_less_solid(ax):
    pairs = zip(curves(ax, "--"), curves(ax), strict=True)
    return np.array([np.interp(x, *dashed) - y for dashed, (x, y) in pairs])


def misses(ax):
    """Yield each dot's distance from the curve of its colour, as a share of the panel's height."""
    to_panel = (ax.transData + ax.transAxes.inverted()).transform
    for series in (each.lines[0] for each in ax.containers if hasattr(each, "has_yerr")):
        place = ax.lines[:].index(series)
        # A sweep draws its curve right after its dots, and the scripts draw theirs first.
        earlier = ax.lines[:place][::-1] if series.get_marker() == "o" else []
        nearby = [*ax.lines[place + 1 : place + 2], *earlier]
        own = [line for line in nearby if is_curve(line) and line.get_color() == series.get_color()]
        if own:
            x, y = to_panel(series.get_xydata()).T
            yield from np.abs(y - np.interp(x, *to_panel(own[0].get_xydata()).T))


@pytest.mark.parametrize("name", sorted(set(NAMES) - set(WITHOUT_DOTS)))
def test_simulation_follows_the_theory(name, panels):
    distances = [distance for ax in panels(name) for distance in misses(ax)]
    assert len(distances) >= 2
    assert np.nanmean(distances) < 0.06


def test_the_norm_of_points_peaks_while_k_falls_and_the_slack_grows(panels):
    norm, k, slack = map(curves, panels("fig01_points"))
    assert all(0 < y.argmax() < len(y) - 1 for _, y in norm[1:])
    alpha, hard = norm[-1]
    assert alpha[hard.argmax()] == pytest.approx(2, abs=0.02)
    assert all(np.diff(y).max() <= 0 for _, y in k)
    assert all(np.diff(y).min() >= 0 for _, y in slack)


def test_the_fields_of_points_have_the_theorys_density(panels):
    for ax in panels("fig02_point_errors")[:3]:
        below = sum(bar.get_height() * bar.get_width() for bar in ax.patches if bar.get_x() < 0.99)
        (h, touching), (far, interior) = curves(ax)
        assert np.trapezoid(touching, h) == pytest.approx(below, abs=0.06)
        assert np.trapezoid(interior, far) == pytest.approx(1 - below, abs=0.06)


def test_noise_makes_a_finite_c_best(panels):
    ax = panels("fig02_point_errors")[-1]
    assert all(np.diff(y).max() < 1e-9 for _, y in curves(ax))
    assert [y.min() < min(y[0], y[-1]) - 0.003 for _, y in curves(ax, "--")] == [True] * 3


@pytest.mark.parametrize(("name", "panel"), [("fig03_optimal_c", 2), ("fig05_center_slack", 0)])
def test_the_canonical_c_is_nearly_as_good_as_the_best(name, panel, panels):
    loss = dashed_less_solid(panels(name)[panel])
    assert loss.min() > -1e-6
    assert 0.001 < loss.max() < 0.02


def test_the_weights_of_spheres_vanish_at_one_load_for_every_c(panels):
    ends = [alpha[norm > 0].max() for alpha, norm in curves(panels("fig06_spheres")[0])]
    assert ends == pytest.approx([1.787] * 3, abs=0.06)


def test_the_soft_capacity_exceeds_the_hard_one_and_tends_to_eq_43(panels):
    over_hard, over_eq_43 = (np.array(curves(ax))[:, 1] for ax in panels("fig07_capacities"))
    assert over_hard.min() > 1
    assert np.diff(over_eq_43, axis=0).max() < 0
    assert over_eq_43[-1] == pytest.approx(1, abs=0.01)


def test_the_sample_error_jumps_at_the_soft_capacity(panels):
    samples, manifolds = panels("fig08_sphere_errors")[:2]
    assert [np.diff(y).max() > 0.25 for _, y in curves(samples)] == [True] * 3
    assert [np.diff(y[x > 1.5]).max() < 0.03 for x, y in curves(manifolds)] == [True] * 3


def test_manifold_slack_beats_the_max_margin_and_centres_only_at_small_loads(panels):
    margin, center = map(dashed_less_solid, panels("fig09_methods")[:2])
    assert margin.min() > -1e-6
    assert margin.max() > 0.02
    assert center[:, 0].min() > 0 > center[:, -1].max()


def test_the_geometry_of_a_cloud_hardly_depends_on_the_load(panels):
    for ax in panels("fig10_clouds")[2:]:
        ((_, y),) = curves(ax)
        assert 0 < np.ptp(y) < 0.15 * y.mean()


def test_only_gaussian_clouds_gain_dimension_with_their_points(panels):
    slopes = [np.polyfit(*np.log(curves(ax)[0]), 1)[0] for ax in panels("fig11_cloud_size")]
    assert [slopes[1], slopes[2], slopes[4]] == pytest.approx([0, 1, -1], abs=0.2)


def test_the_slacks_have_the_theorys_density_and_crowd_towards_one(panels):
    peaks = []
    for ax in panels("slack_histograms"):
        (s, density), (heights, edges, _) = curves(ax)[0], ax.patches[0].get_data()
        expected = np.interp(edges[1:], s, np.cumsum(density) * s[1])
        np.testing.assert_allclose(np.cumsum(heights) * edges[1], expected, atol=0.15)
        peaks.append(s[density.argmax()])
    assert peaks == sorted(peaks)
    assert peaks[-1] == pytest.approx(1, abs=0.01)


def test_the_transition_sharpens_around_the_soft_capacity(panels):
    small, large = curves(panels("finite_size_transition")[0])
    assert np.diff(large[1]).min() < 1.3 * np.diff(small[1]).min() < 0
    assert np.interp(0.5, large[1][::-1], large[0][::-1]) == pytest.approx(1.787, rel=0.1)


def test_point_slack_has_no_transition(panels):
    for ax in panels("point_against_manifold_slack")[:2]:
        manifold, point = (norm[-1] for _, norm in dots(ax))
        assert point > 0.1 > 10 * manifold
        manifold, point = (norm[-1] for _, norm in curves(ax))
        assert point > 0.1 > manifold == 0


@pytest.mark.parametrize("name", ["fig09_methods", "point_against_manifold_slack"])
def test_the_error_at_the_best_c_jumps_too(name, panels):
    ending = [curve for curve in curves(panels(name)[2]) if curve[1, -1] == 0.5]
    assert ending
    for alpha, error in ending:
        step = np.argmax(error == 0.5)
        assert error[step] - error[step - 1] > 0.05
        assert alpha[step] < 1.002 * alpha[step - 1]


def test_the_l1_penalty_has_the_same_transition(panels):
    chances = np.array(dots(panels("l1_transition")[1]))[:, 1]
    assert chances[:, 0].max() < 0.3
    assert chances[:, -1].min() > 0.7


def test_support_vectors_proliferate(panels):
    _, (_, chance) = dots(*panels("support_vectors_against_dimension"))
    assert chance[[0, -1]].tolist() == [0, 1]
    (_, fraction), _ = dots(*panels("support_vectors_against_spectrum"))
    assert fraction[0] < 0.9 < fraction[1] < fraction[2] == 1


def test_the_losses_agree_only_under_proliferation(panels):
    narrow, wide = ([y[-1] for _, y in curves(ax)] for ax in panels("equivalence_of_losses"))
    assert narrow[0] < 1e-6 < 0.1 < narrow[1]
    assert max(wide) < 0.002


def test_classification_succeeds_where_regression_fails(panels):
    regression, interpolator, svm = dots(*panels("classification_against_regression"))
    between = np.flatnonzero((regression[0] > 2e3) & (regression[0] < 5e5))[0]
    assert regression[1, between] > 0.9
    assert svm[1, between] == pytest.approx(interpolator[1, between])
    assert svm[1, between] < 0.05


def test_the_concepts_show_each_regime_and_what_only_the_joint_capacity_sees(panels):
    words = {text.get_text() for text in panels("concepts_margin")[0].texts}
    assert {"interior", "touching", "embedded"} <= words
    (_, joint), (_, mean_field) = dots(panels("concepts_capacity")[1])
    assert joint[0] == pytest.approx(mean_field[0], rel=0.15)
    assert joint[-1] > 2 * mean_field[-1]


def test_the_pages_show_every_figure_and_each_is_small():
    pages = " ".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    for name in NAMES:
        assert f"(figures/{name}.png)" in pages
        assert (DOCS / "figures" / f"{name}.png").stat().st_size < 60_000


def test_an_unknown_name_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        GALLERY["main"]([str(tmp_path), "fig04"])
    assert "there is no example 'fig04'" in capsys.readouterr().err
