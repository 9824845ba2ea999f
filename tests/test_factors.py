"""The factorisations that go in short steps, against LAPACK's in one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from softmanifold._base import _factors

normal = np.random.default_rng(0).standard_normal
ROWS = {
    "full": normal((150, 200)),
    "low rank": normal((150, 5)) @ normal((5, 200)),
    "diagonal": np.eye(129, 200) * np.arange(200) * (np.arange(200) > 20),
}


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(_factors, "_STEP", 1e5)
    monkeypatch.setattr(_factors, "_LARGEST_WHOLE", 10)


@pytest.mark.parametrize("kind", ROWS)
def test_own_coordinates_keep_the_inner_products(kind):
    rows = ROWS[kind]
    found = _factors.own_coordinates(rows.copy())
    assert found.shape == (len(rows),) * 2
    assert_allclose(_factors.inner_products(found, found), rows @ rows.T, atol=1e-9)


@pytest.mark.parametrize("kind", ROWS)
def test_the_spectrum_is_that_of_eigh(kind):
    matrix = ROWS[kind] @ ROWS[kind].T
    spectrum = _factors.Spectrum(matrix)
    assert_allclose(spectrum.values, np.linalg.eigvalsh(matrix)[::-1], atol=1e-9)
    vectors = spectrum.vectors(20)
    assert_allclose(matrix @ vectors, vectors * spectrum.values[:20], atol=1e-9)
    assert_allclose(vectors.T @ vectors, np.eye(20), atol=1e-12)
    assert spectrum.vectors(0).shape == (len(matrix), 0)
