"""The stand-ins for mftma, against figures from mftma itself (commit d56eda1)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from softmanifold.analysis import AnalysisWarning
from softmanifold.compat.mftma import (
    alldata_dimension_analysis,
    each_manifold_analysis_D1,
    manifold_analysis,
    manifold_analysis_corr,
    manifold_simcap_analysis,
)
from support import populations

# mftma's habit is what is under test.
seed = np.random.seed


def layout(manifolds):
    return [np.ascontiguousarray(points.T) for points in manifolds]


def overall(capacity, radius, dimension, *_):
    return 1 / np.mean(1 / capacity), radius.mean(), dimension.mean()


@pytest.mark.parametrize(
    ("kappa", "expected"),
    [
        (0, (0.5013550360794423, 0.8486408063527541, 2.947935768986452)),
        (0.5, (0.3258191309538923, 0.7920253982833083, 3.194849435708813)),
    ],
)
def test_one_manifold_with_given_vectors(kappa, expected):
    normal = np.random.default_rng(4).standard_normal
    offsets, t = 0.4 * normal((5, 12)), normal((6, 200))
    sD1 = np.pad(offsets - offsets.mean(axis=1)[:, None], [(0, 1), (0, 0)], constant_values=1)
    assert_allclose(each_manifold_analysis_D1(sD1, kappa, 200, t_vec=t), expected, rtol=1e-9)
    seed(0)
    assert_allclose(each_manifold_analysis_D1(sD1, kappa, 2001), expected, rtol=0.15)


@pytest.mark.parametrize(
    ("make", "function", "expected"),
    [
        (populations.noise, manifold_analysis, (0.0993, 1.4967, 14.0928)),
        (populations.noise, manifold_analysis_corr, (0.0972, 1.5274, 14.2449)),
        (populations.planted, manifold_analysis, (1.1845, 0.2413, 2.7489)),
        (populations.planted, manifold_analysis_corr, (0.8367, 0.4156, 2.9261)),
    ],
)
def test_overall_figures(make, function, expected):
    seed(0)
    # mftma's figures are good to about 2%.
    assert_allclose(overall(*function(layout(make()), 0, 2000)), expected, rtol=0.025)


@pytest.mark.parametrize(("make", "rank"), [(populations.noise, 0), (populations.planted, 3)])
def test_the_rank_and_the_correlation_with_unequal_counts(make, rank):
    manifolds = [points[: 20 - mu % 7] for mu, points in enumerate(make())]
    *_, correlation, found = manifold_analysis_corr(layout(manifolds), 0, 1)
    centers = np.array([points.mean(axis=0) for points in manifolds])
    centers -= centers.mean(axis=0)
    centers /= np.linalg.norm(centers, axis=1, keepdims=True)
    cosines = np.abs(centers @ centers.T)[np.triu_indices(len(centers), 1)]
    assert (correlation, found) == (pytest.approx(cosines.mean()), rank)


@pytest.mark.parametrize("width", [6, 40])
def test_given_vectors_refer_to_the_coordinates_of_a_qr_factorisation(width):
    XtotT = layout(populations.noise(3, 10, width))
    t_vecs = np.random.default_rng(0).standard_normal((3, min(width, 10) + 1, 30))
    points = XtotT[1] - np.hstack(XtotT).mean(axis=1, keepdims=True)
    center = points.mean(axis=1, keepdims=True)
    offsets = (points - center) / np.linalg.norm(center)
    sD1 = np.vstack([np.linalg.qr(offsets).R if width > 10 else offsets, np.ones(10)])
    expected = each_manifold_analysis_D1(sD1, 0.2, 30, t_vec=t_vecs[1])
    assert_allclose(np.array(manifold_analysis(XtotT, 0.2, 30, t_vecs))[:, 1], expected)
    with pytest.raises(ValueError, match=r"t_vecs\[0\] must have shape"):
        manifold_analysis(XtotT, 0.2, 30, t_vecs[:, 1:])


def test_given_vectors_meet_the_samples_after_removal():
    t_vecs = np.random.default_rng(0).standard_normal((40, 21, 300))
    found = manifold_analysis_corr(layout(populations.planted()), 0, 300, t_vecs)
    assert_allclose(overall(*found), (0.8367, 0.4156, 2.9261), rtol=0.05)


def test_the_global_seed_fixes_the_result_in_any_type_and_layout():
    XtotT = np.array(layout(1000 * populations.digits(8)))

    def run(data, number=5):
        seed(number)
        return manifold_analysis(data, 0, 25)

    for other in (XtotT.astype(np.uint16), XtotT.astype(np.float32), np.asfortranarray(XtotT)):
        assert_array_equal(run(other), run(XtotT))
    assert_allclose(run(XtotT[:, ::-1]), run(XtotT))
    assert not np.allclose(run(XtotT, 6), run(XtotT))


@pytest.mark.parametrize("count", [2, 3, 6])
def test_few_manifolds_work(count):
    seed(0)
    found = manifold_analysis_corr(layout(populations.noise(count, 10, 100)), 0, 200)
    assert 0.15 < overall(*found)[0] < 0.22
    assert found[4] == 0


def test_copies_and_centres_at_the_origin_are_named():
    XtotT = layout(populations.noise(8))
    with pytest.warns(AnalysisWarning, match="0 and 8"):
        assert manifold_analysis_corr([*XtotT, XtotT[0]], 0, 50)[1].max() < 2
    middle = (
        XtotT[0] - XtotT[0].mean(axis=1, keepdims=True) + np.hstack(XtotT).mean(axis=1)[:, None]
    )
    with pytest.warns(AnalysisWarning, match="manifold 8 lies at"):
        assert 0.045 < manifold_analysis_corr([*XtotT, middle], 0, 200)[0][8] < 0.06


def test_padding_is_dropped_and_counted_and_other_nans_are_located():
    XtotT = np.array(layout(populations.noise(3, 6, 20)))
    padded = np.pad(XtotT, [(0, 0), (0, 0), (1, 1)], constant_values=np.nan)
    seed(0)
    expected = manifold_analysis(XtotT, 0, 10)
    seed(0)
    with pytest.warns(AnalysisWarning, match="Dropped 6 samples"):
        assert_array_equal(manifold_analysis(padded, 0, 10), expected)
    XtotT[2, 0, 4] = np.nan
    with pytest.raises(ValueError, match="nan at manifold 2, sample 4, feature 0"):
        manifold_analysis(XtotT, 0, 10)


@pytest.mark.parametrize(
    ("XtotT", "cause"),
    [
        ([np.eye(3)], "at least 2 manifolds"),
        ([np.eye(3), np.empty((3, 0))], r"XtotT\[1\].* is empty"),
        ([np.ones((5, 3)), np.ones((6, 3))], r"\(features, samples\)"),
        (np.zeros((3, 4, 5)), "every sample is zero"),
        (np.ones((3, 4, 5)), "every sample is the same"),
        (None, "XtotT must hold"),
    ],
)
def test_bad_data_are_refused(XtotT, cause):
    with pytest.raises(ValueError, match=cause):
        manifold_analysis_corr(XtotT, 0, 10)


def test_the_dimension_of_all_the_data():
    XtotT = layout(populations.digits(20))
    pooled = np.hstack(XtotT) - np.hstack(XtotT).mean(axis=1, keepdims=True)
    variances = np.linalg.svd(pooled, compute_uv=False)[:-1] ** 2
    count = np.sum(np.cumsum(PCA().fit(pooled).explained_variance_ratio_) <= 0.9)
    ratio = variances.sum() ** 2 / np.sum(variances**2)
    assert alldata_dimension_analysis(XtotT) == (pytest.approx(ratio), count, 64)


@pytest.mark.parametrize(
    ("make", "n_rep", "expected"),
    [(populations.noise, 20, 0.0989), (populations.planted, 150, 0.8702)],
)
def test_simulated_capacity(make, n_rep, expected):
    capacity, count, features, dims, fractions = manifold_simcap_analysis(layout(make()), n_rep)
    assert capacity == pytest.approx(expected, rel=0.05)
    assert capacity == count / features
    assert np.interp(features, dims, fractions) == pytest.approx(0.5)


def test_simulation_of_inseparable_data_warns_and_gives_nan():
    with pytest.warns(AnalysisWarning, match="even with all 3 features"):
        capacity, count, *rest = manifold_simcap_analysis(layout(populations.noise(4, 30, 3)), 10)
    assert count == 4
    assert np.isnan([capacity, *rest]).all()


def test_a_given_rank_is_removed():
    XtotT = layout(populations.digits(50))
    seed(0)
    chosen, given = (manifold_analysis_corr(XtotT, 0, 300, rank=rank) for rank in (None, 2))
    assert (chosen[4], given[4]) == (0, 2)
    centers = np.mean(XtotT, axis=2)
    axes = np.linalg.svd(centers - centers.mean(axis=0)).Vh[:2]
    by_hand = manifold_analysis([x - axes.T @ axes @ x for x in XtotT], 0, 300)
    assert_allclose(overall(*given), overall(*by_hand), rtol=0.03)
    assert overall(*given)[0] < 0.8 * overall(*chosen)[0]
    with pytest.raises(ValueError, match=r"rank=9 would leave almost nothing .* manifold \d"):
        manifold_analysis_corr(XtotT, 0, 10, rank=9)


@pytest.mark.parametrize("make", [populations.noise, populations.planted, populations.digits])
def test_samples_in_rows_are_noticed(make):
    manifolds = make()
    with pytest.warns(AnalysisWarning, match="looks transposed"):
        alldata_dimension_analysis(manifolds)
    with pytest.raises(ValueError, match="If the rows are samples"):
        manifold_analysis([manifolds[0], manifolds[1][1:]], 0, 5)


def test_more_samples_than_features_are_not_taken_for_a_transpose():
    assert alldata_dimension_analysis(layout(populations.digits(170)))[2] == 64
