"""Products and factorisations in short steps, since Ctrl-C cannot stop a call into LAPACK."""

import numpy as np

from softmanifold._base._checks import Floats

# The multiplications of one call: about half a second.
_STEP = 5e9
_PANEL = 64
# `eigh` takes about a second at this size.
_LARGEST_WHOLE = 1500


def inner_products(first: Floats, second: Floats) -> Floats:
    """Return ``first @ second.T``."""
    step = max(1, int(_STEP / max(second.size, 1)))
    if step >= len(first):
        return first @ second.T
    return np.vstack([first[at : at + step] @ second.T for at in range(0, len(first), step)])


def own_coordinates(rows: Floats) -> Floats:
    """Return n long rows in n orthonormal coordinates, by Householder's QR. Overwrites them."""
    size = len(rows)
    if size * rows.size <= _STEP:
        return np.asarray(np.linalg.qr(rows.T, mode="r")).T
    columns = rows.T
    for start in range(0, size, _PANEL):
        stop = start + _PANEL
        packed, factors = np.linalg.qr(columns[start:, start:stop], mode="raw")
        columns[start:, start:stop] = np.tril(packed).T
        normals = np.triu(packed, 1) + np.eye(*packed.shape)
        _reflect(np.sqrt(factors)[:, np.newaxis] * normals, columns[start:, stop:])
    return rows[:, :size]


class Spectrum:
    """The eigenvalues of a symmetric matrix, falling, and its leading eigenvectors on request."""

    def __init__(self, matrix: Floats) -> None:
        self._panels: list[Floats] = []
        if len(matrix) <= _LARGEST_WHOLE:
            values, self._vectors = np.linalg.eigh(matrix)
        else:
            from scipy.linalg import eigvalsh_tridiagonal
            from threadpoolctl import threadpool_limits

            # SciPy's and NumPy's threads would take turns, and each spin while the other works.
            with threadpool_limits(1):
                self._bands = self._tridiagonalize(matrix)
            values = eigvalsh_tridiagonal(*self._bands, lapack_driver="sterf")
        self.values: Floats = values[::-1]

    def vectors(self, count: int) -> Floats:
        """Return the first `count` as columns."""
        size = len(self.values)
        if not self._panels:
            return np.asarray(self._vectors[:, ::-1][:, :count])
        if not count:
            return np.empty((size, 0))
        from scipy.linalg import eigh_tridiagonal

        places = size - count, size - 1
        found = eigh_tridiagonal(*self._bands, False, "i", places, lapack_driver="stemr")[1]
        found = np.array(found[:, ::-1], dtype=np.float64)
        for panel in reversed(self._panels):
            _reflect(panel[::-1], found[-panel.shape[1] :])
        return found

    def _tridiagonalize(self, rest: Floats) -> tuple[Floats, Floats]:
        """Return the two bands, and keep the reflections (Dongarra, Sorensen & Hammarling 1989)."""
        from scipy.linalg.blas import dsymv

        diagonal, beside = [], []
        while len(rest):
            width = min(_PANEL, len(rest))
            # The matrix so far is rest − normalsᵀ images − imagesᵀ normals.
            normals, images = np.zeros((2, width, len(rest)))
            for j in range(width):
                column = rest[j] - normals[:, j] @ images - images[:, j] @ normals
                diagonal.append(column[j])
                beside.append(_reflection(column[j + 1 :], normals[j, j + 1 :]))
                normal = normals[j]
                image = dsymv(1.0, rest.T, normal)
                image -= images @ normal @ normals + normals @ normal @ images
                images[j] = image - (image @ normal) / 2 * normal
            self._panels.append(normals)
            both = np.vstack([normals, images])[:, width:]
            change = inner_products(both.T, np.roll(both, width, axis=0).T)
            rest = np.subtract(rest[width:, width:], change, out=change)
        return np.array(diagonal), np.array(beside[:-1])


def _reflection(column: Floats, normal: Floats) -> float:
    """Set `normal`, for I − normal normalᵀ to turn `column` to its first axis; return its entry."""
    length = float(np.linalg.norm(column))
    if not length:
        return 0.0
    entry = -np.copysign(length, column[0])
    normal[:] = column
    normal[0] -= entry
    normal *= np.sqrt(2) / np.linalg.norm(normal)
    return float(entry)


def _reflect(normals: Floats, columns: Floats) -> None:
    """Apply each row's reflection in turn, in place."""
    coupling = np.tril(normals @ normals.T, -1) + np.eye(len(normals))
    loads = np.asarray(np.linalg.solve(coupling, inner_products(normals, columns.T)), np.float64)
    columns -= inner_products(loads.T, normals.T).T
