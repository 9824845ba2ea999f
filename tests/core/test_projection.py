"""The anchor projection of every shape, against its optimality conditions."""

import numpy as np
import pytest

import softmanifold as sm
from softmanifold._base._native import core

POINTS = np.random.default_rng(0).normal(size=(12, 4))
SHAPES = {
    "point": sm.Point(),
    "segment": sm.Sphere(0.7, 1),
    "sphere": sm.Sphere(0.8, 4),
    "sphere of radius 0": sm.Sphere(0.0, 3),
    "ellipsoid": sm.Ellipsoid([2.0, 0.5, 0.0, 1.0]),
    "steep ellipsoid": sm.Ellipsoid([30.0, 1.0, 1e-3, 1e-7]),
    "cloud": sm.Cloud(POINTS),
    "flat cloud with repeats": sm.Cloud(np.tile(POINTS[:, :2] @ POINTS[:2], (2, 1))),
    "tiny off-centre cloud": sm.Cloud(1e-6 * (POINTS + 2)),
    "samples": None,
}
HINGES = {
    "squared": (1.0, 0.4, np.inf, False),
    "hard": (0.5, 0.0, np.inf, False),
    "l1": (1.0, 0.0, 0.8, False),
    "saturated": (0.0, 0.0, 0.9, True),
}


def lowest_field(shape, v):
    if shape is None:
        return v.min()
    if isinstance(shape, sm.Cloud):
        return v[0] + (shape.points @ v[1:]).min()
    radii = getattr(shape, "radii", getattr(shape, "radius", 0.0))
    return v[0] - np.linalg.norm(radii * v[1:])


def draws(shape):
    generator = np.random.default_rng(1)
    size = 6 if shape is None else shape.dim + 1
    twin = core.simplex(size) if shape is None else shape._core()
    return twin, generator.normal(size=(200, size)) * generator.choice([0.2, 1.0, 3.0], (200, 1))


@pytest.mark.parametrize("hinge", HINGES.values(), ids=HINGES)
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_projection_is_optimal(shape, hinge):
    margin, softness, cap, saturated = hinge
    twin, starts = draws(shape)
    n_moved = 0
    for p in starts:
        found = twin.project(p, *hinge)
        step, total = found.step, found.total
        v = p + step
        lowest = lowest_field(shape, v)
        assert 0 <= total <= cap * (1 + 1e-12)
        # The anchor step/total is a worst point of v, and no worse than the shape along any u.
        assert step @ v == pytest.approx(total * lowest, abs=1e-11)
        assert all(step @ u >= total * lowest_field(shape, u) - 1e-11 for u in starts[:10])
        if saturated:
            assert total == pytest.approx(cap)
        elif total == 0:
            assert lowest >= margin
        elif total < cap * (1 - 1e-12):
            assert lowest == pytest.approx(margin - softness * total, abs=1e-11)
        else:
            assert lowest <= margin + 1e-11
        n_moved += total > 0
    assert n_moved > 100


@pytest.mark.parametrize("hinge", HINGES.values(), ids=HINGES)
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_jacobian_matches_finite_differences(shape, hinge):
    twin, starts = draws(shape)
    identity = np.eye(starts.shape[1])
    shift = identity.sum(axis=0) if shape is None else identity[0]
    for p in starts[:40]:
        found = twin.project(p, *hinge)
        root, normal, columns = found.root, found.normal, found.columns
        jacobian = 0 * identity
        if root.size:
            sliding = identity - np.outer(normal, normal) if normal.size else identity
            jacobian += root[:, None] * sliding * root
        if columns.size:
            jacobian += columns @ columns.T
        differences = [
            (twin.project(p - e, *hinge).step - twin.project(p + e, *hinge).step) / 2e-7
            for e in 1e-7 * identity
        ]
        np.testing.assert_allclose(jacobian, differences, atol=1e-6)
        assert found.trace == pytest.approx(np.trace(jacobian), abs=1e-10)
        assert found.stiffness == pytest.approx(shift @ jacobian @ shift, abs=1e-10)
