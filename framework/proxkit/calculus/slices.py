"""Blocks of a variable, named by indices made of integers and slices."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from proxkit.arrays import Array, Shape
from proxkit.errors import InputError


def as_index(name: str, value: Any, shape: Shape) -> tuple[Any, ...]:
    """`value` as an index of a nonempty block, in a form that every array library takes."""
    parts = value if isinstance(value, tuple) else (value,)
    if not all(map(_is_basic, parts)):
        raise InputError(f"{name} must be made of integers and slices, but it is {value!r}.")
    index = tuple(part if isinstance(part, slice) or part is ... else int(part) for part in parts)
    index = index if ... in index else (*index, ...)
    try:
        block = indexed_shape(shape, index)
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"{name} = {value!r} does not fit shape {shape}: {error}.") from None
    if 0 in block:
        raise InputError(f"{name} = {value!r} takes nothing from shape {shape}.")
    return index


def _is_basic(part: object) -> bool:
    whole = isinstance(part, numbers.Integral) and not isinstance(part, bool)
    return whole or isinstance(part, slice) or part is ...


def indexed_shape(shape: Shape, index: Any) -> Shape:
    """The shape of x[index], found without making an x."""
    return tuple(np.broadcast_to(0, shape)[index].shape)


def coverage(shape: Shape, indices: Iterable[Any]) -> Array:
    """How many of the blocks hold each entry."""
    counts = np.zeros(shape, np.int32)
    for index in indices:
        counts[index] += 1
    return counts
