"""The check that every oracle makes of its argument."""

from typing import Any

from proxkit.arrays import Array, Shape
from proxkit.errors import InputError
from proxkit_plugins.prox.vectors import as_direction


def checked_direction(direction: Any, shape: Shape | None = None) -> Array:
    """`direction` as finite floats, which must have the set's shape if it has one."""
    array = as_direction(direction)
    if shape is not None and tuple(array.shape) != shape:
        raise InputError(f"direction has shape {tuple(array.shape)}, but the set has {shape}.")
    return array
