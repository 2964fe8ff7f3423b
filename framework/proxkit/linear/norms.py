"""Spectral norms, from products alone."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from proxkit.arrays import Array, dot, epsilon, namespace, noise_like, norm, to_numpy
from proxkit.linear.base import HasColumns, HasNormBound
from proxkit.protocols import supports

_LANCZOS_STEPS = 300


def squared_norm(operator: Any, weights: Array | float = 1.0) -> float:
    """The largest eigenvalue of Aᵀ diag(weights) A, or the operator's own bound on it."""
    if supports(operator, HasNormBound):
        return operator.norm_bound() ** 2 * float(namespace(weights).max(weights))
    template = getattr(operator, "template", None)
    probe = noise_like(operator.input_shape, np.zeros(0) if template is None else template)
    return largest_eigenvalue(lambda x: operator.adjoint(weights * operator.apply(x)), probe)


def largest_eigenvalue(multiply: Callable[[Array], Array], probe: Array) -> float:
    """The top eigenvalue of a symmetric map, by Lanczos iteration from `probe`.

    Lost orthogonality only repeats eigenvalues, so no basis needs to be kept.
    """
    precision = 10 * epsilon(probe)
    vector, previous, coupling = probe / norm(probe), 0 * probe, 0.0
    tridiagonal = np.zeros((_LANCZOS_STEPS + 1,) * 2)
    for k in range(_LANCZOS_STEPS):
        image = multiply(vector) - coupling * previous
        tridiagonal[k, k] = diagonal = float(dot(vector, image))
        image = image - diagonal * vector
        tridiagonal[k + 1, k] = coupling = norm(image)
        if k < 30 or k % 10 == 9 or coupling == 0:
            values, vectors = np.linalg.eigh(tridiagonal[: k + 1, : k + 1])
            error = coupling * abs(vectors[-1, -1])
            if error <= math.sqrt(precision) * 1e-2 * np.abs(values).max():
                return float(values[-1])
        vector, previous = image / coupling, vector
    return float(values[-1] + error)


class ColumnNorms:
    """The lengths of an operator's columns, each computed when it is first asked for."""

    def __init__(self, operator: Any, template: Array) -> None:
        self._operator = operator
        self._template = template
        self._known = np.full(math.prod(operator.input_shape), np.nan)

    def of(self, columns: Array) -> Array:
        """The norms at these sorted indices, which may repeat."""
        missing = np.unique(columns[np.isnan(self._known[columns])])
        operator = self._operator
        if len(missing) == 0:
            pass
        elif not supports(operator, HasColumns):
            # A column's product with white noise has the column's length as its deviation.
            probes = (noise_like(operator.output_shape, self._template, k) for k in range(8))
            squares = [to_numpy(operator.adjoint(probe)).ravel() ** 2 for probe in probes]
            self._known = np.sqrt(np.mean(squares, axis=0))
        elif len(missing) > len(self._known) / 8:  # a whole pass needs no copy
            self._known = np.sqrt(to_numpy(operator.squared_column_norms()))
        else:
            squares = operator.take_columns(missing).squared_column_norms()
            self._known[missing] = np.sqrt(to_numpy(squares))
        return self._known[columns]
