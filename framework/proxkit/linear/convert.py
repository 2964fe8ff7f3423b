"""From whatever a caller holds to an operator."""

from typing import Any

import numpy as np

from proxkit.arrays import is_sparse
from proxkit.errors import InputError
from proxkit.linear.base import Operator
from proxkit.linear.dense import DenseMatrix
from proxkit.protocols import supports
from proxkit.validate import as_array

# A memory map that would have to be converted is streamed instead, from this size on.
_STREAMED_BYTES = 1 << 24


def is_dask(value: object) -> bool:
    """Whether `value` is a Dask collection, without importing Dask."""
    return hasattr(type(value), "__dask_graph__")


def as_dask_array(value: Any) -> Any:
    """A Dask data frame or series as an array. Anything else is left as it is."""
    is_frame = hasattr(type(value), "to_dask_array")
    # Counted on the array: `lengths=True` fails where the reader merges partitions.
    return value.to_dask_array().compute_chunk_sizes() if is_frame else value


def is_out_of_core(value: Any) -> bool:
    """Whether a matrix must be read a few rows at a time."""
    if not isinstance(value, np.memmap):
        return is_dask(value)
    if value.dtype not in (np.float32, np.float64):
        return value.nbytes > _STREAMED_BYTES
    import psutil

    return bool(value.nbytes > psutil.virtual_memory().total / 4)


def as_operator(name: str, value: Any) -> Any:
    """A validated operator from a dense, sparse or matrix-free matrix; an operator is kept."""
    if supports(value, Operator):
        return value
    if is_dask(value):
        losses = "a loss over rows, such as least_squares, logistic, multinomial or huber"
        raise InputError(f"{name} is a Dask array, which this term would gather. Use {losses}.")
    if is_sparse(value):
        from proxkit.linear.sparse import SparseMatrix

        return SparseMatrix.checked(name, value)
    if hasattr(value, "matvec"):
        from proxkit.linear.matrix_free import MatrixFree

        return MatrixFree.checked(name, value)
    return DenseMatrix(as_array(name, value, ndim=(2,)))
