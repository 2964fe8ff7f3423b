"""Values as JSON. Decoding builds plain data and arrays of numbers, and never runs code."""

import json
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


class Opaque(str):
    """The description of a value that is not data."""

    def __repr__(self) -> str:
        return str(self)


def encode(value: Any) -> Any:
    """`value` in types that JSON holds. A tensor becomes an array."""
    if value is None or isinstance(value, bool | str):
        return value
    if hasattr(value, "detach") and not isinstance(value, type):
        value = value.detach().cpu().numpy()
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return float(value) if value.dtype.kind == "f" else value.item()
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, Mapping):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [encode(item) for item in value]}
    if isinstance(value, complex) or (hasattr(value, "__array__") and not isinstance(value, type)):
        return _encode_array(np.asarray(value))
    if isinstance(value, Iterable) and hasattr(value, "__len__") and not isinstance(value, type):
        return [encode(item) for item in value]
    return {"opaque": f"<{type(value).__name__}>"}


def _encode_array(array: Any) -> Any:
    if array.dtype.kind == "c":
        return {"complex": [_encode_array(array.real), _encode_array(array.imag)]}
    if array.dtype.kind not in "biuf":
        return encode(array.tolist())
    if array.dtype.itemsize > 8:
        array = array.astype(np.float64)
    return {"array": array.ravel().tolist(), "shape": array.shape, "dtype": array.dtype.name}


def decode(data: Any) -> Any:
    """A new copy of the value that `data` encodes."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "array" in data:
        dtype = np.dtype(str(data["dtype"]))
        if dtype.kind not in "biuf":
            raise ValueError(f"an array of {dtype} is not data")
        return np.array(data["array"], dtype).reshape(data["shape"])
    if "complex" in data:
        real, imaginary = (np.asarray(decode(part), float) for part in data["complex"])
        return real + 1j * imaginary.reshape(real.shape)
    if "dict" in data:
        return {decode(key): decode(item) for key, item in data["dict"]}
    if "tuple" in data:
        return tuple(decode(item) for item in data["tuple"])
    return Opaque(data["opaque"])


def as_line(message: Any) -> bytes:
    """A message as one line of JSON."""
    return json.dumps(message).encode() + b"\n"
