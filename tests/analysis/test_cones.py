"""The joint cones, draw by draw, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls

from softmanifold._base._native import core
from softmanifold.analysis._task import signed_slacks
from support import populations


def project(manifolds, labels, draws, with_gram, soft=False, intercept=False):
    count, size, width = manifolds.shape
    points = np.c_[manifolds.reshape(-1, width), np.full((count * size, int(intercept)), 1e6)]
    owners = np.repeat(np.arange(count), size).tolist()
    cones = core.JointCones(np.ascontiguousarray(points), owners, intercept, with_gram, 2)
    return cones.project(labels, draws, soft, not soft, 2)


def assert_same_projection(found, row, manifolds, generators, t):
    """The projection must lie on the anchors, and in a face of the dimension found."""
    weights = nnls(generators.T, -t, maxiter=10**5)[0]
    projection, used = weights @ generators, generators[weights > 1e-9]
    assert found.dimensions[row] == (np.linalg.matrix_rank(used, tol=1e-7) if len(used) else 0)
    anchors = np.einsum("ij,ijk->ik", found.shares[row].reshape(len(manifolds), -1), manifolds)
    assert_allclose(np.linalg.lstsq(anchors.T, projection)[0] @ anchors, projection, atol=1e-3)


@pytest.mark.parametrize("with_gram", [True, False])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("width", [4, 12, 30])
def test_cones_are_those_of_nnls_on_all_their_generators(width, soft, intercept, with_gram):
    generator = np.random.default_rng(width)
    manifolds = generator.standard_normal((4, 5, width)) + generator.standard_normal((4, 1, width))
    labels = generator.permuted(np.resize([[1.0, 1, -1, -1], [1, -1, -1, -1]], (24, 4)), axis=1)
    draws = generator.standard_normal((24, width))
    signs = signed_slacks(labels) if soft and intercept else labels
    found = project(manifolds, signs, draws, with_gram, soft, intercept)
    assert found.dimensions.mean() > 1
    assert found.used_gram.mean() > 0.9 if with_gram else not found.used_gram.any()
    choices = np.indices((5,) * 4).reshape(4, -1)
    for row, (y, t) in enumerate(zip(signs, draws, strict=True)):
        signed = y[:, None, None] * manifolds
        if soft:
            signed = signed[np.arange(4)[:, None], choices].sum(axis=0)
        elif intercept:
            signed = signed[y > 0].reshape(-1, 1, width) + signed[y < 0].reshape(-1, width)
        assert_same_projection(found, row, manifolds, signed.reshape(-1, width), t)


@pytest.mark.parametrize("soft", [False, True])
def test_rare_features_derail_no_projection(soft):
    # The pixels at the edge are lit in a few images only.
    images = populations.digits(170)
    images = images[:, :, images.any(axis=(0, 1))]
    generator = np.random.default_rng(0)
    labels = generator.choice([-1.0, 1.0], (120, 10))
    draws = generator.standard_normal((120, images.shape[2]))
    # Heavy rows hold the manifolds' total weights equal, which makes the cone the soft one.
    balance = 1e6 * soft * np.repeat(np.diff(np.eye(10)), 170, axis=0)
    expected = []
    for y, t in zip(labels, draws, strict=True):
        signed = np.c_[np.concatenate(y[:, None, None] * images), balance]
        expected.append(np.count_nonzero(nnls(signed.T, np.r_[-t, [0] * 9], maxiter=10**5)[0]))
    assert np.median(expected) > 30
    for with_gram in (True, False):
        found = project(images, labels, draws, with_gram, soft)
        assert_array_equal(found.dimensions, np.maximum(np.array(expected) - 9 * soft, 0))


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_what_a_gram_matrix_cannot_resolve_goes_to_the_samples(scale):
    manifolds = populations.noise(4, 10, 60) * np.append(scale, np.ones(59))
    generator = np.random.default_rng(0)
    labels, draws = generator.choice([-1.0, 1.0], (20, 4)), generator.standard_normal((20, 60))
    found, precise = (project(manifolds, labels, draws, gram) for gram in (True, False))
    assert_array_equal(found.dimensions, precise.dimensions)
    assert 15 < found.dimensions.mean() < 25


@pytest.mark.parametrize("intercept", [False, True])
def test_only_separable_labels_are_proved_to_be(intercept):
    manifolds = populations.noise(6, 4, 40)
    manifolds[1, 0] = manifolds[0, :2].mean(axis=0)
    generator = np.random.default_rng(0)
    labels = np.c_[generator.choice([-1.0, 1.0], (30, 4)), np.tile([1.0, -1], (30, 1))]
    found = project(manifolds, labels, generator.standard_normal((30, 40)), True, False, intercept)
    separable = labels[:, 0] == labels[:, 1]
    assert not found.separated[~separable].any()
    assert found.separated[separable].mean() > 0.7
