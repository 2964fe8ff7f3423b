"""Compiled loops over sparse matrices."""

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import in_place_kernel


@in_place_kernel
def add_row_products(
    starts: Array, columns: Array, values: Array, weights: Array, gram: Array
) -> None:
    """Fill a zero matrix with Σ weights[i] · aᵢ aᵢᵀ over the rows aᵢ of a sorted CSR matrix."""
    for i in range(len(weights)):
        # Unsigned indices spare the compiled loop a test for negative ones.
        first, end = np.uint64(starts[i]), np.uint64(starts[i + 1])
        for a in range(first, end):
            target = gram[np.uint64(columns[a])]
            weighted = weights[i] * values[a]
            for b in range(first, np.uint64(a + 1)):
                target[np.uint64(columns[b])] += weighted * values[b]
    for j in range(len(gram)):
        for k in range(j):
            gram[k, j] = gram[j, k]
