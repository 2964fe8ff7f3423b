"""From whatever a caller holds to an operator."""

from typing import Any

from proxkit.arrays import is_sparse
from proxkit.linear.base import Operator
from proxkit.linear.dense import DenseMatrix
from proxkit.protocols import supports
from proxkit.validate import as_array


def as_operator(name: str, value: Any) -> Any:
    """A validated operator from a dense, sparse or matrix-free matrix; an operator is kept."""
    if supports(value, Operator):
        return value
    if is_sparse(value):
        from proxkit.linear.sparse import SparseMatrix

        return SparseMatrix.checked(name, value)
    if hasattr(value, "matvec"):
        from proxkit.linear.matrix_free import MatrixFree

        return MatrixFree.checked(name, value)
    return DenseMatrix(as_array(name, value, ndim=(2,)))
