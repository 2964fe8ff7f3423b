"""Penalties that are sums over entries, rows or groups, and their parts."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, to_numpy
from proxkit.protocols import HasGroups, HasUnpenalised, Restricts, supports


@attrs.frozen(eq=False)
class ScalarProx:
    """The prox of one entry as `function(v, step, a, b, c)`, in plain arithmetic on floats.

    `parameters` gives a, b and c, each a float or an array that broadcasts against x.
    """

    function: Callable[[float, float, float, float, float], float]
    parameters: tuple[Array | float, Array | float, Array | float]

    def table(self, shape: Shape) -> Array:
        """The parameters with a row for each entry of the flattened variable."""
        table = np.empty((*shape, 3))
        for place, parameter in enumerate(self.parameters):
            table[..., place] = to_numpy(parameter)
        return table.reshape(-1, 3)


def is_entrywise(term: object) -> bool:
    """Whether the term is a sum over single entries."""
    return getattr(term, "separable", False) is True


def separates(term: object) -> bool:
    """Whether the term is a sum over entries, rows or groups."""
    return bool(getattr(term, "separable", False)) or supports(term, HasGroups)


def group_labels(term: object, shape: Shape) -> Array:
    """The group of each flattened entry, for a term that `separates`."""
    if supports(term, HasGroups) and not is_entrywise(term):
        return term.group_labels(shape)
    entries = np.arange(math.prod(shape))
    return entries if is_entrywise(term) else entries // math.prod(shape[1:])


def unpenalised_entries(term: object, shape: Shape) -> Array:
    """The indices of the flattened entries that the term ignores."""
    return np.flatnonzero(term.unpenalised(shape) if supports(term, HasUnpenalised) else ())


@attrs.frozen(eq=False)
class Reshaped:
    """A term that treats all rows alike, on a flat vector that holds some whole rows."""

    inner: Any
    row_shape: Shape

    def value(self, x: Array) -> Scalar:
        return self.inner.value(x.reshape(-1, *self.row_shape))

    def prox(self, v: Array, step: float) -> Array:
        return self.inner.prox(v.reshape(-1, *self.row_shape), step).reshape(-1)


@attrs.frozen(eq=False)
class Embedded:
    """A term on some entries of a NumPy array, computed on the whole with the rest held fixed."""

    inner: Any
    entries: Array
    rest: Array

    def _whole(self, part: Array) -> Array:
        whole = self.rest.copy()
        whole.flat[self.entries] = part
        return whole

    def value(self, x: Array) -> Scalar:
        return self.inner.value(self._whole(x))

    def prox(self, v: Array, step: float) -> Array:
        return self.inner.prox(self._whole(v), step).reshape(-1)[self.entries]


class Restrictor:
    """Makes the part of a separable term that covers some entries, in the cheapest right way.

    A term without `restrict` may still hold a parameter for each entry, so it is handed a subset
    only if it is seen to treat every position alike, around the typical argument `v`.
    """

    def __init__(self, term: Any, v: Array, step: float) -> None:
        self._term = term
        self._row_shape = () if is_entrywise(term) else v.shape[1:]
        self._uniform = not supports(term, Restricts) and self._ignores_position(v, step)

    def _ignores_position(self, v: Array, step: float) -> bool:
        term = self._term
        if not getattr(term, "separable", False):
            return False
        part = Reshaped(term, self._row_shape)
        noise = np.random.default_rng(0).standard_normal(v.shape).astype(v.dtype)
        for scale in (1.0, 1e4):
            probe = scale * (float(np.abs(v).max()) or 1.0) * noise
            whole = term.prox(probe.copy(), step).reshape(-1, *self._row_shape)
            try:
                # Without its first row, the rest has another length and other positions.
                rest = part.prox(probe.reshape(whole.shape)[1:].flatten(), step)
                same_value = math.isclose(
                    part.value(whole.ravel()), term.value(whole.reshape(v.shape))
                )
            except Exception:
                return False
            if not (same_value and np.array_equal(rest, whole[1:].ravel())):
                return False
        return True

    def __call__(self, entries: Array, x: Array) -> Any:
        """The term on `x.ravel()[entries]`, up to a constant."""
        if supports(self._term, Restricts):
            return self._term.restrict(entries, x.shape)
        if not self._uniform:
            return Embedded(self._term, entries, x)
        return Reshaped(self._term, self._row_shape) if self._row_shape else self._term
