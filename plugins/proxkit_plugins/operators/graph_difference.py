"""Differences across the edges of a graph."""

import copy
import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, like, to_numpy
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.linear.solve import Solver, cholesky_solver
from proxkit.linear.threads import serial_scipy
from proxkit.validate import as_array, as_count, as_weights, checked, refuse_entries
from proxkit_plugins.operators.base import NamedOperator, as_coefficients

# Up to this many nodes products with the inverted factor are quicker than triangular solves.
_INVERTED_NODES = 400
# A Laplacian with this share of its entries nonzero fills in, and is factored as a dense matrix.
_DENSE_SHARE = 0.05
# Up to this many columns are multiplied one at a time and stored so: short rows make slow loops.
_NARROW = 4
# Unless the matrix has so few entries that the calls would cost more than the loops.
_FEW_ENTRIES = 3000


def _as_edges(name: str, value: Any) -> Array:
    edges = to_numpy(as_array(name, value, ndim=(2,)))
    if edges.shape[1] != 2:
        raise InputError(f"{name} must have two nodes a row, but its shape is {edges.shape}.")
    bad = (edges < 0) | (edges >= 2.0**53) | (edges != np.floor(edges))
    refuse_entries(name, edges, bad, "a node's index")
    return edges.astype(np.intp)


@attrs.frozen(eq=False)
class GraphDifference(NamedOperator):
    """x → wₑ · (x[i] − x[j]) for each edge e = (i, j), on the first axis of x.

    `nodes` is the length of that axis: by default, one more than the largest index.
    """

    edges: Array = checked(_as_edges)
    nodes: int = checked(as_count, None)
    weights: Array | None = checked(as_weights, None)

    first_axis = True

    def __attrs_post_init__(self) -> None:
        edges, weights, last = self.edges, self.weights, int(self.edges.max())
        object.__setattr__(self, "nodes", self.nodes or last + 1)
        if last >= self.nodes:
            refuse_entries("edges", edges, edges >= self.nodes, f"below nodes = {self.nodes}")
        if weights is not None and tuple(weights.shape) != self.output_shape:
            shape = tuple(weights.shape)
            raise InputError(f"There are {len(edges)} edges, but weights has shape {shape}.")

    @property
    def input_shape(self) -> Shape:
        return (self.nodes,)

    @property
    def output_shape(self) -> Shape:
        return (len(self.edges),)

    @cached
    def _weights(self) -> Array:
        """A weight for each edge. An edge from a node to itself gives zero, whatever its weight."""
        given = 1.0 if self.weights is None else to_numpy(self.weights).astype(np.float64)
        return np.where(self.edges[:, 0] == self.edges[:, 1], 0.0, given)

    @cached
    def _incidence(self) -> Any:
        from scipy.sparse import csr_array

        entries = np.stack([self._weights, -self._weights], axis=1).ravel()
        starts = np.arange(0, len(entries) + 1, 2)
        return csr_array((entries, self.edges.ravel(), starts), (len(self.edges), self.nodes))

    @cached
    def _transposed(self) -> Any:
        return self._incidence.T.tocsr()

    def _apply(self, x: Array) -> Array:
        return _times(self._incidence, x)

    def _adjoint(self, u: Array) -> Array:
        return _times(self._transposed, u)

    def scaled_rows(self, factors: Array) -> "GraphDifference":
        """The operator with each edge's weight times its nonnegative factor."""
        scaled = copy.copy(self)  # without the cached products, and with no second validation
        object.__setattr__(scaled, "weights", self._weights * factors)
        return scaled

    def _laplacian(self) -> Any:
        """AᵀA, as a NumPy array or a sparse one."""
        if not self._is_dense:
            return self._transposed @ self._incidence
        nodes, (first, second) = self.nodes, self.edges.T
        links = np.bincount(first * nodes + second, self._weights**2, nodes**2)
        laplacian = -links.reshape(nodes, nodes)
        laplacian = laplacian + laplacian.T
        np.fill_diagonal(laplacian, -laplacian.sum(axis=1))
        return laplacian

    @property
    def _is_dense(self) -> bool:
        return self.nodes <= _INVERTED_NODES or 2 * len(self.edges) >= _DENSE_SHARE * self.nodes**2

    def norm_bound(self) -> float:
        """The lesser of two bounds: by the degrees at an edge's ends, and by the complete graph."""
        laplacian = self._laplacian()
        degrees = laplacian.diagonal()
        by_degrees = (degrees[self.edges[:, 0]] + degrees[self.edges[:, 1]]).max()
        return math.sqrt(min(by_degrees, self.nodes * abs(laplacian.min())))

    def normal_solver(self, shift: float, weight: float) -> Solver:
        """By a dense or a sparse factor of the shifted Laplacian, as the graph is."""
        shift, weight = as_coefficients(shift, weight)
        nodes, laplacian = self.nodes, weight * self._laplacian()
        if not self._is_dense:
            from scipy.sparse import eye_array
            from scipy.sparse.linalg import splu

            factor = splu(
                (laplacian + shift * eye_array(nodes)).tocsc(),
                permc_spec="MMD_AT_PLUS_A",
                diag_pivot_thresh=0.0,
                options={"SymmetricMode": True},
            )
            return lambda b: _by_columns(factor.solve, b)
        laplacian.flat[:: nodes + 1] += shift
        if nodes > _INVERTED_NODES:
            return cholesky_solver(laplacian)
        from scipy.linalg import cholesky, lapack

        with serial_scipy(nodes):
            root = lapack.dtrtri(cholesky(laplacian.T, check_finite=False), overwrite_c=True)[0]
        return lambda b: _by_columns(lambda columns: root @ (root.T @ columns), b)


def _by_columns(multiply: Solver, x: Array) -> Array:
    """A map of NumPy matrices, applied on the first axis of any array."""
    image = multiply(to_numpy(x).reshape(x.shape[0], -1))
    return like(image.reshape(-1, *x.shape[1:]), x)


def _times(matrix: Any, x: Array) -> Array:
    def multiply(columns: Array) -> Array:
        if 1 < columns.shape[1] <= _NARROW and matrix.nnz > _FEW_ENTRIES:
            return np.array([matrix @ column for column in columns.T]).T
        return matrix @ columns

    return _by_columns(multiply, x)
