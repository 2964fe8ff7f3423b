"""Projection onto the solutions of A x = b, in double precision."""

from typing import Any

import numpy as np

from proxkit.arrays import Array, epsilon, is_sparse, like, to_numpy
from proxkit.errors import InputError
from proxkit.validate import as_array, as_floats
from proxkit_plugins.prox.vectors import DOUBLE_EPSILON, double, length

# A projection is refined until its residual is this small beside its own length.
_SETTLED = 1e-13


def as_matrix(name: str, value: Any) -> Any:
    """`value` as a finite dense matrix, or as a sparse one of its own."""
    if not is_sparse(value):
        return as_array(name, value, ndim=(2,))
    import scipy.sparse

    if value.ndim != 2 or 0 in value.shape:
        raise InputError(f"{name} must be a nonempty matrix, but its shape is {value.shape}.")
    matrix = scipy.sparse.coo_array(value, copy=True)
    matrix.data = as_floats(name, matrix.data)
    for bad in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
        where = f"{name}[{matrix.row[bad]}, {matrix.col[bad]}]"
        raise InputError(f"{where} is {matrix.data[bad]}, but must be finite.")
    return matrix.tocsr()


def _is_solution(rows: Any, x: Array, targets: Array, eps: float) -> bool:
    """Whether equations of unit size hold as well as data of this precision can."""
    return length(rows @ x - targets) <= max(1e-10, 100 * eps) * max(length(x), length(targets))


def _per_row(scales: Array, b: Array) -> Array:
    return (to_numpy(double(b)).T * scales).T


def _reciprocals(sizes: Array) -> Array:
    return 1 / np.where(sizes > 0, sizes, 1.0)


class DenseEquations:
    """Holds the equations as orthonormal rows, so that a projection is two products."""

    def __init__(self, A: Array, b: Array) -> None:
        rows = to_numpy(double(A))
        scales = _reciprocals(np.abs(rows).max(axis=1))  # so that no row's units decide the rank
        rows, targets = rows * scales[:, None], _per_row(scales, b)
        right, values, left = np.linalg.svd(rows.T, full_matrices=False)
        noise = max(4 * epsilon(A), DOUBLE_EPSILON * max(rows.shape) ** 0.5 * 8)
        rank = np.count_nonzero(values > noise * values[0])
        self._rows = np.ascontiguousarray(right[:, :rank].T)
        self._targets = _per_row(1 / values[:rank], left[:rank] @ targets)
        self.nearest = self._rows.T @ self._targets
        self.consistent = _is_solution(rows, self.nearest, targets, max(epsilon(A), epsilon(b)))

    def violation(self, x: Array) -> float:
        return length(like(self._rows, x) @ x - like(self._targets, x))

    def project(self, x: Array, homogeneous: bool = False) -> Array:
        """The nearest solution; of A x = 0 if `homogeneous`."""
        rows, targets = like(self._rows, x), 0.0 if homogeneous else like(self._targets, x)
        for _ in range(64):
            residual = targets - rows @ x
            moved = rows.T @ residual
            moved += x
            x = moved
            # A result much shorter than the move is off the set by the move's round-off.
            if not DOUBLE_EPSILON * length(residual) > _SETTLED * length(x):
                break
        return x


class SparseEquations:
    """Holds a sparse factorisation of A Aᵀ, shifted a little in case rows are dependent.

    Refinement removes the shift's effect, for condition numbers of A up to about a million.
    """

    def __init__(self, A: Any, b: Array) -> None:
        import scipy.sparse
        from scipy.sparse.linalg import splu

        scales = _reciprocals(abs(A).max(axis=1).toarray().ravel().astype(np.float64))
        scales *= _reciprocals(np.sqrt((scipy.sparse.diags_array(scales) @ A).power(2).sum(axis=1)))
        self._rows, self._targets = scipy.sparse.diags_array(scales) @ A, _per_row(scales, b)
        gram = self._rows @ self._rows.T + 1e-13 * scipy.sparse.eye_array(A.shape[0])
        self._solve = splu(gram.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0).solve
        probe = np.random.default_rng(0).standard_normal(A.shape[1])
        if length(self._rows @ self.project(probe, homogeneous=True)) > _SETTLED * length(probe):
            raise InputError("A is too ill-conditioned for a sparse projection. Pass it dense.")
        self.nearest = self.project(np.zeros((A.shape[1], *b.shape[1:])))
        eps = max(epsilon(A.data), epsilon(b))
        self.consistent = _is_solution(self._rows, self.nearest, self._targets, eps)
        self._targets = self._rows @ self.nearest  # now consistent to double precision

    def violation(self, x: Array) -> float:
        return length(self._rows @ to_numpy(x) - self._targets)

    def project(self, x: Array, homogeneous: bool = False) -> Array:
        """The nearest solution; of A x = 0 if `homogeneous`."""
        point, targets = to_numpy(x), 0.0 if homogeneous else self._targets
        residual = self._rows @ point - targets
        for _ in range(100):
            point = point - self._rows.T @ self._solve(residual)
            before, residual = length(residual), self._rows @ point - targets
            if not 0.01 * _SETTLED * length(point) < length(residual) < 0.9 * before:
                break
        return like(point, x)
