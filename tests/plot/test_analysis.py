import numpy as np
import pytest
from matplotlib.figure import Figure

import softmanifold as sm
from support import areas

NAMES = ["$x^$", "_b", "c\n", "d", "e", "f"]


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    index = np.repeat(np.arange(6), [3, 3, 4, 4, 5, 5])
    centers, noise = rng.normal(size=(6, 20))[index], rng.normal(size=(24, 20))
    layers = {
        name: sm.Samples(centers + size * noise, np.array(NAMES)[index])
        for name, size in {"$early^$": 1.0, "late": 0.3}.items()
    }
    return sm.analyze(layers, n_draws=32, shuffle=True, n_repeats=2, joint=False, sigma=4.0)


@pytest.fixture
def ax():
    return Figure().subplots()


def dots(ax):
    return {bars.get_label(): bars.lines[0].get_ydata().tolist() for bars in ax.containers}


def ticks(ax):
    ax.figure.draw_without_rendering()
    return [label.get_text() for label in ax.get_xticklabels()]


def test_layers_stand_side_by_side_with_their_controls(results, ax):
    assert sm.plot.layers(results, ax, y="soft") is ax
    assert dots(ax) == {
        "mean field": [result.capacity.soft for result in results.values()],
        "shuffled labels": [result.shuffled.soft for result in results.values()],
    }
    low, high = ax.containers[0].lines[2][0].get_segments()[1][:, 1]
    assert (high - low) / 2 == pytest.approx(results["late"].capacity.soft_stderr)
    assert ticks(ax) == ["$early^$", "late"]


def test_the_joint_figures_come_first(results, ax):
    X = np.random.default_rng(0).standard_normal((12, 20))
    layers = sm.analyze({"a": sm.Samples(X, np.arange(12) // 3)}, n_draws=8, predict=False)
    joint, capacity = layers["a"].joint, layers["a"].capacity
    sm.plot.layers(layers, ax)
    assert list(dots(ax).items()) == [("joint", [joint.hard]), ("mean field", [capacity.hard])]
    assert dots(sm.plot.layers(layers, Figure().subplots(), y="axis_alignment")) == {
        "joint": [joint.axis_alignment]
    }
    with pytest.raises(ValueError, match="no utility"):
        sm.plot.layers(results, y="utility")


def test_each_manifold_keeps_its_name(results, ax):
    each = results["late"].manifolds
    sm.plot.manifolds(results["late"], ax)
    shown = dict(zip(ticks(ax), dots(ax)["hard"], strict=True))
    assert shown == dict(zip(["$x^$", "_b", r"c\n", "d", "e", "f"], each.hard, strict=True))
    assert list(shown.values()) == sorted(each.hard)


def test_geometry_has_a_dot_per_manifold(results, ax):
    each = results["late"].manifolds
    scatter = sm.plot.geometry(results["late"], ax).collections[-1]
    assert np.array_equal(scatter.get_offsets(), np.column_stack([each.dimension, each.radius]))
    assert scatter.get_array().tolist() == [3, 3, 4, 4, 5, 5]


@pytest.mark.parametrize("x", ["c", "alpha", "sigma"])
def test_the_recommendation_lies_on_the_lower_curve(results, ax, x):
    result = results["$early^$"]
    best = result.recommendation
    center, manifold, star = sm.plot.predicted_error(result, ax, x=x).lines
    assert star.get_xydata().tolist() == [[getattr(best, x), best.error]]
    curve = dict((center if best.slack == "center" else manifold).get_xydata().tolist())
    assert best.error > 0.001
    assert curve[getattr(best, x)] == pytest.approx(best.error, abs=best.error_stderr)


def test_a_wrong_argument_is_named(results, ax):
    with pytest.raises(ValueError, match="must map at least one name"):
        sm.plot.layers(results["late"], ax)
    with pytest.raises(ValueError, match="what analyze returns, got Analyses"):
        sm.plot.geometry(results, ax)
    with pytest.raises(ValueError, match="y must be one of"):
        sm.plot.layers(results, ax, y="capacity")


def test_lines_join_only_ordered_sets(results, ax):
    for ordered, style in [(False, "None"), (True, "-")]:
        sm.plot.layers(results, ax, ordered=ordered)
        assert ax.containers[-1].lines[0].get_linestyle() == style
    assert "draws alone" in ax.get_title("right")


@pytest.mark.parametrize("plot", [sm.plot.manifolds, sm.plot.geometry])
def test_outliers_are_named(plot, ax):
    normal, sizes = np.random.default_rng(0).standard_normal, np.full((50, 1, 1), 0.5)
    sizes[7] = 2
    X = (normal((50, 1, 200)) + sizes * normal((50, 4, 200))).reshape(200, 200)
    samples = sm.Samples(X, np.repeat([f"${i}^$" for i in range(50)], 4))
    plot(sm.analyze(samples, n_draws=256, joint=False, predict=False, soft=False), ax)
    ax.figure.draw_without_rendering()
    assert ax.texts[0].get_text() == "$7^$"
    assert len(ax.texts) <= 2


def test_a_heat_map_has_the_tested_manifold_in_its_rows(ax):
    samples = areas.gaussian(np.random.default_rng(0), 5, 4, n_objects=6)
    result = sm.few_shot(sm.Samples(samples.X, np.array(NAMES)[samples.groups]))
    image = sm.plot.few_shot(result, ax).images[0].get_array()
    np.testing.assert_array_equal(image.filled(np.nan), result.error)
    assert ticks(ax) == [label.get_text() for label in ax.get_yticklabels()]
    assert ticks(ax)[:3] == ["$x^$", "_b", r"c\n"]
    with pytest.raises(ValueError, match="what pairwise returns, got FewShot"):
        sm.plot.pairwise(result, ax)


@pytest.mark.parametrize(("step", "second"), [(1 / 3, "1.333"), (2**-14, "1.00006103515625")])
def test_float_names_are_rounded_while_they_stay_apart(ax, step, second):
    samples = areas.gaussian(np.random.default_rng(0), 5, 4, n_objects=3)
    sm.plot.few_shot(sm.few_shot(sm.Samples(samples.X, 1 + step * samples.groups)), ax)
    assert ticks(ax)[:2] == ["1.0", second]


@pytest.mark.parametrize("ordered", [False, True])
def test_a_comparison_shows_its_points_intervals_and_nulls(ax, ordered):
    sets = dict(zip("AB", areas.new_recordings(np.random.default_rng(0)), strict=True))
    options = {"measures": "mean_field_capacity", "repeats": 4, "n_draws": 8, "n_threads": 1}
    result = sm.compare(sets, ordered=ordered, **options)
    sm.plot.comparison(result, ax)
    (intervals,) = ax.containers
    limits = np.array(intervals.lines[2][0].get_segments())[..., 1]
    np.testing.assert_allclose(limits, result.table[["low", "high"]])
    for first, column in enumerate(["value", "shuffled"]):
        points = [y for line in ax.lines[first:8:2] for y in line.get_ydata()]
        assert points == result.recordings[column].tolist()
    assert any(line.get_linestyle() == "-" for line in ax.lines) == ordered
