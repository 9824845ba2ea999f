"""Shapes given by their worst point, each with the built-in shape that it equals."""

from itertools import product

import numpy as np

import softmanifold as sm


def box(half_width, dim):
    return sm.CustomShape(lambda U: -half_width * np.sign(U), dim, "box")


def corners(half_width, dim):
    return sm.Cloud(list(product([-half_width, half_width], repeat=dim)))


def ellipsoid(radii):
    radii = np.array(radii)
    return sm.CustomShape(
        lambda U: -(radii**2) * U / np.linalg.norm(radii * U, axis=1, keepdims=True), len(radii)
    )


def hull(points):
    return sm.CustomShape(lambda U: points[np.argmin(U @ points.T, axis=1)], points.shape[1])


_OFF_CENTRE = np.random.default_rng(0).normal(0.1, 0.2, (6, 3))
TWINS = {
    "box": (box(0.15, 4), corners(0.15, 4)),
    "ellipsoid": (ellipsoid([0.4, 0.2, 0.0, 0.1]), sm.Ellipsoid([0.4, 0.2, 0.0, 0.1])),
    "hull": (hull(_OFF_CENTRE), sm.Cloud(_OFF_CENTRE)),
}


class Counted:
    """A box's worst point, which keeps the size of each batch and fails from call `limit` on."""

    def __init__(self, half_width, failure=None):
        self.half_width, self.failure, self.sizes, self.limit = half_width, failure, [], np.inf

    def __call__(self, U):
        np.testing.assert_allclose(np.linalg.norm(U, axis=1), 1)
        self.sizes.append(len(U))
        points = -self.half_width * np.sign(U)
        return self.failure(points) if len(self.sizes) >= self.limit else points
