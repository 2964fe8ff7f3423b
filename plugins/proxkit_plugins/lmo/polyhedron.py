"""The set {A x ≤ b, E x = d, lb ≤ x ≤ ub}: its arguments, checked, and the form solvers take."""

from typing import Any

import attrs
import numpy as np
import scipy.sparse

from proxkit.arrays import Array, is_sparse, to_numpy
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.linear.sparse import SparseMatrix
from proxkit.validate import as_array, as_floats, refuse_entries

# Both solvers, and MPS files, read a bound of this size as infinite.
_INFINITE = 1e20


@attrs.frozen(eq=False)
class Polyhedron:
    """{x : row_lower ≤ rows · x ≤ row_upper, lower ≤ x ≤ upper}, in arrays of its own.

    Each row is an equation or has no lower side, and its largest entry is about 1.
    """

    rows: Any  # a CSR array
    row_lower: Array
    row_upper: Array
    lower: Array
    upper: Array

    @property
    def size(self) -> int:
        return len(self.lower)

    def _sides(self) -> tuple[Array, ...]:
        return self.row_lower, self.row_upper, self.lower, self.upper

    @cached
    def unit(self) -> float:
        """A power of two in which to measure x, since solvers' tolerances are absolute."""
        sizes = np.abs(np.concatenate(self._sides()))
        sizes = sizes[(sizes > 0) & (sizes < np.inf)]
        return float(power_of_two(np.clip(1.0, sizes.min(), sizes.max()))) if len(sizes) else 1.0

    @cached
    def _sizes(self) -> Any:
        return abs(self.rows)

    def in_units_of(self, unit: float) -> "Polyhedron":
        if unit == 1:
            return self
        return Polyhedron(self.rows, *(side / unit for side in self._sides()))

    def contains(self, x: Array, tol: float) -> bool:
        """Whether each constraint holds, to `tol` times the size of its terms."""
        if not np.isfinite(x).all():
            return False
        # Terms that should all be zero carry the round-off of the rest.
        floor = 1e-3 * max(float(np.abs(x).max()), self.unit)
        image, slack = self.rows @ x, tol * (self._sizes @ np.abs(x) + floor)
        if ((image > self.row_upper + slack) | (image < self.row_lower - slack)).any():
            return False
        slack = tol * (np.abs(x) + floor)
        return bool(((x >= self.lower - slack) & (x <= self.upper + slack)).all())


def power_of_two(sizes: Array) -> Array:
    """The largest power of two up to each size, by which to divide without rounding."""
    return np.ldexp(0.5, np.frexp(sizes)[1])


def polyhedron(A: Any, b: Any, E: Any, d: Any, lb: Any, ub: Any) -> Polyhedron | tuple[float, ...]:
    """The checked set; or just its two bounds, if no argument says how long x is."""
    inequalities, b = _block("A", A, "b", b)
    equations, d = _block("E", E, "d", d)
    refuse_entries("b", b, b == -np.inf, "above -inf")
    refuse_entries("d", d, np.isinf(d), "finite")
    lower, upper = _bound("lb", lb, -np.inf), _bound("ub", ub, np.inf)
    blocks = {"A": inequalities, "E": equations}
    claims = [
        (f"{k} has {v.shape[1]} columns", v.shape[1]) for k, v in blocks.items() if v.shape[1]
    ]
    bounds = {"lb": lower, "ub": upper}
    claims += [(f"{k} has {len(v)} entries", len(v)) for k, v in bounds.items() if v.ndim]
    if not claims:
        return float(lower), float(upper)
    first, size = claims[0]
    for claim, other in claims:
        if other != size:
            raise InputError(f"The shapes do not match: {first}, but {claim}.")
    stacked = [block for block in blocks.values() if block.shape[0]]
    rows = scipy.sparse.vstack(stacked, "csr") if stacked else scipy.sparse.csr_array((0, size))
    rows = scipy.sparse.csr_array(rows, dtype=np.float64, copy=True)
    owners, largest = (
        np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr)),
        np.zeros(len(b) + len(d)),
    )
    np.maximum.at(largest, owners, np.abs(rows.data))
    scales = power_of_two(largest)
    rows.data /= scales[owners]
    row_lower = np.concatenate([np.full(len(b), -np.inf), d]) / scales
    row_upper = np.concatenate([b, d]) / scales
    row_upper[: len(b)][row_upper[: len(b)] >= _INFINITE] = np.inf
    return Polyhedron(rows, row_lower, row_upper, np.full(size, lower), np.full(size, upper))


def _block(name: str, matrix: Any, side_name: str, side: Any) -> tuple[Any, Array]:
    """A matrix as CSR, with its right-hand side. An absent block has no rows and no columns."""
    if (matrix is None) != (side is None):
        given, missing = (side_name, name) if matrix is None else (name, side_name)
        raise InputError(f"{given} is given without {missing}. Pass both or neither.")
    if matrix is None:
        return scipy.sparse.csr_array((0, 0)), np.zeros(0)
    if not is_sparse(matrix):
        matrix = to_numpy(as_floats(name, matrix))
    if matrix.ndim in (1, 2) and matrix.shape[0] == 0:
        rows = scipy.sparse.csr_array((0, matrix.shape[1] if matrix.ndim == 2 else 0))
    elif is_sparse(matrix):
        rows = SparseMatrix.checked(name, matrix).matrix.tocsr()
    else:
        rows = scipy.sparse.csr_array(as_array(name, matrix, ndim=(2,)))
    values = np.atleast_1d(to_numpy(as_floats(side_name, side))).astype(np.float64)
    if values.shape not in ((rows.shape[0],), (rows.shape[0], 1)):
        shapes = f"{name} has {rows.shape[0]} rows, but {side_name} has shape {values.shape}"
        raise InputError(f"The shapes do not match: {shapes}.")
    refuse_entries(side_name, values, np.isnan(values), "a number")
    return rows, values.reshape(-1)


def _bound(name: str, value: Any, absent: float) -> Array:
    if value is None:
        return np.array(absent)
    if isinstance(value, list | tuple):
        value = [absent if entry is None else entry for entry in value]
    bound = to_numpy(as_array(name, value, ndim=(0, 1), infinite=True)).astype(np.float64)
    refuse_entries(name, bound, bound == -absent, f"finite or {absent}")
    return np.where(bound * np.sign(absent) >= _INFINITE, absent, bound)
