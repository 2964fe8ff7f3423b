"""Conversions of the parameters that only proxes have."""

from typing import Any

from proxkit.arrays import Array, is_tracked
from proxkit.errors import InputError
from proxkit.validate import as_array, as_number, refuse_entries


def as_fraction(name: str, value: Any, *, strict: bool = False) -> float:
    """`value` as a float from 0 to 1, or strictly between them."""
    number = as_number(name, value)
    if not (0 < number < 1 if strict else 0 <= number <= 1):
        wanted = "strictly between 0 and 1" if strict else "from 0 to 1"
        raise InputError(f"{name} must be {wanted}, but it is {value}.")
    return number


def as_entries(name: str, value: Any, *, infinite: bool = False) -> Array | float:
    """`value` as one float for all entries, or an array."""
    array = as_array(name, value, infinite=infinite)
    return array if array.ndim or is_tracked(array) else float(array)


def as_signs(name: str, value: Any) -> Array:
    """`value` as an array of −1 and 1."""
    array = as_array(name, value)
    refuse_entries(name, array, abs(array) != 1, "-1 or 1")
    return array
