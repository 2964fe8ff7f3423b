"""Conversion and validation of arguments, done once on entry."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import (
    Array,
    Shape,
    detached,
    is_foreign,
    is_sparse,
    is_tensor,
    is_tracked,
    namespace,
    to_numpy,
)
from proxkit.errors import InputError, unknown

# Above this many entries a matrix is scanned by a threaded product, with no temporary.
_SCAN_BY_PRODUCT = 50_000


def as_floats(name: str, value: Any) -> Array:
    """`value` as a dense array of float32 or float64, copied only if it must be."""
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    if is_sparse(value):
        raise InputError(f"{name} must be a dense array, not a sparse one.")
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries. Fill or drop them first.")
    if is_foreign(value):
        xp = namespace(value)
        if is_tensor(value):
            _refuse_unreadable(name, value)
            if value.dtype in (xp.float64, xp.float32):
                return value
        _refuse_complex(name, xp.isdtype(value.dtype, "complex floating"))
        return value if value.dtype in (xp.float32, xp.float64) else xp.astype(value, xp.float64)
    try:
        array = np.asarray(value)
        if array.dtype.kind != "c" and array.dtype != np.float32:
            array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    _refuse_complex(name, array.dtype.kind == "c")
    return array


def _refuse_unreadable(name: str, tensor: Array) -> None:
    if tensor.is_meta:
        raise InputError(f"{name} is on the meta device, which holds no values.")
    if str(tensor.layout) != "torch.strided":
        raise InputError(f"{name} is a sparse tensor. Pass it dense, or as a SciPy sparse matrix.")


def _refuse_complex(name: str, is_complex: bool) -> None:
    if is_complex:
        raise InputError(f"{name} is complex, and proxkit solves real problems only.")


def as_array(
    name: str, value: Any, ndim: tuple[int, ...] | None = None, *, infinite: bool = False
) -> Array:
    """`value` as a nonempty array of floats with no NaN and, unless allowed, no infinity."""
    array = as_floats(name, value)
    shape = tuple(array.shape)
    if ndim is not None and array.ndim not in ndim:
        wanted = " or ".join(map(str, ndim))
        raise InputError(f"{name} must have {wanted} dimensions, but its shape is {shape}.")
    if 0 in shape:
        raise InputError(f"{name} is empty: its shape is {shape}.")
    entries = array if type(array) is np.ndarray else _for_checks(array)
    xp = namespace(entries)
    if infinite:
        refuse_entries(name, entries, xp.isnan(entries), "a number")
    elif not _sums_are_finite(entries):
        refuse_entries(name, entries, ~xp.isfinite(entries), "finite")
    return array


def _for_checks(array: Array) -> Array:
    """The entries without a graph. On the CPU NumPy reads them, so torch's threads stay asleep."""
    array = detached(array)
    return to_numpy(array) if is_tensor(array) and array.is_cpu else array


def _sums_are_finite(array: Array) -> bool:
    """A quick proof that every entry is finite. False also when a sum overflows."""
    xp = namespace(array)
    with np.errstate(all="ignore"):
        if array.ndim == 2 and math.prod(array.shape) > _SCAN_BY_PRODUCT:
            array = array @ xp.ones(array.shape[1], dtype=array.dtype, device=array.device)
        return math.isfinite(xp.sum(array))


def refuse_entries(name: str, array: Array, bad: Array, wanted: str) -> None:
    """Raise, naming the first entry where `bad` holds, if there is one."""
    if namespace(bad).any(bad):
        position = np.unravel_index(np.argmax(to_numpy(bad)), tuple(array.shape))
        where = f"{name}[{', '.join(map(str, position))}]" if position else name
        raise InputError(f"{where} is {to_numpy(detached(array))[position]}, but must be {wanted}.")


def as_weights(name: str, value: Any, *, infinite: bool = False) -> Array:
    """`value` as an array of nonnegative floats."""
    array = as_array(name, value, infinite=infinite)
    refuse_entries(name, array, array < 0, "nonnegative")
    return array


def as_number(name: str, value: Any) -> float:
    """`value` as a finite float. A tensor that requires gradients stays one, to keep them."""
    number = math.nan
    if isinstance(value, float | numbers.Real):
        number = float(value)
    elif getattr(value, "ndim", None) == 0 and not isinstance(value, str):
        value = as_floats(name, value)
        number = float(detached(value))
        if is_tracked(value) and math.isfinite(number):
            return value  # type: ignore[no-any-return]
    if not math.isfinite(number):
        raise InputError(f"{name} must be a finite number, but it is {value!r}.")
    return number


def as_nonnegative(name: str, value: Any) -> float:
    """`value` as a finite float that is at least zero."""
    number = as_number(name, value)
    if number < 0:
        raise InputError(f"{name} must be nonnegative, but it is {value}.")
    return number


def as_positive(name: str, value: Any) -> float:
    """`value` as a finite float above zero."""
    number = as_number(name, value)
    if number <= 0:
        raise InputError(f"{name} must be positive, but it is {value}.")
    return number


def as_count(name: str, value: Any, minimum: int = 1) -> int:
    """`value` as a whole number that is at least `minimum`."""
    number = as_number(name, detached(value))
    if number != int(number) or number < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, but it is {value}.")
    return int(number)


def as_shape(name: str, value: Any) -> Shape:
    """`value`, a length or several, as a shape with at least one axis and no empty one."""
    lengths = np.atleast_1d(np.asarray(value, dtype=object))
    if lengths.ndim != 1 or len(lengths) == 0:
        raise InputError(f"{name} must be a length or a tuple of lengths, but it is {value!r}.")
    return tuple(as_count(name, length) for length in lengths)


def as_flag(name: str, value: Any) -> bool:
    """`value` as a bool. Text is refused, since "False" would count as true."""
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} must be True or False, but it is {value!r}.")
    return bool(value)


def as_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    """`value`, which must be one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
    return value


def checked(convert: Callable[..., Any], default: Any = attrs.NOTHING, **options: Any) -> Any:
    """An attrs field that passes through one of the `as_*` functions under its own name.

    A default of None makes the field optional.
    """

    def converter(value: Any, field: Any) -> Any:
        if value is None and default is None:
            return None
        return convert(field.name, value, **options)

    return attrs.field(default=default, converter=attrs.Converter(converter, takes_field=True))
