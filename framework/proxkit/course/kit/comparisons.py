"""Judging an answer. A comparison returns None if it is right, and otherwise says what is wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Close:
    """The answer equals the reference's to within `atol` + `rtol` · its largest entry."""

    rtol: float = 1e-6
    atol: float = 1e-8

    def __call__(self, got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
        return mismatch(got, expected, self.rtol, self.atol)


def mismatch(
    got: Any, expected: Any, rtol: float = 1e-6, atol: float = 1e-8, name: str = "the result"
) -> str | None:
    """The first difference, through dicts and tuples. Lists and arrays count alike."""
    if isinstance(expected, dict):
        if not isinstance(got, dict):
            return f"{name} should be a dict with the keys {', '.join(expected)}"
        if missing := [key for key in expected if key not in got]:
            return f"{name} lacks the key {missing[0]!r}"
        parts = [(got[key], value, f"{name}[{key!r}]") for key, value in expected.items()]
    elif expected is None or isinstance(expected, str):
        same = type(got) is type(expected) and got == expected
        return None if same else f"{name} should be {expected!r}"
    elif isinstance(expected, tuple) or (wanted := numbers(expected)) is None:
        is_sequence = isinstance(got, list | tuple) or getattr(got, "ndim", 0) > 0
        if not is_sequence or len(got) != len(expected):
            return f"{name} should have {len(expected)} items"
        parts = [(got[i], value, f"{name}[{i}]") for i, value in enumerate(expected)]
    else:
        return _numeric_mismatch(got, wanted, rtol, atol, name)
    return next(filter(None, (mismatch(a, b, rtol, atol, part) for a, b, part in parts)), None)


def numbers(value: Any) -> NDArray[np.float64] | None:
    """`value` as an array of floats, or None if it is anything but real numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    # General eigenvalue routines return real answers in a complex type.
    if array.dtype.kind == "c" and np.all(abs(array.imag) <= 1e-12 * (1 + abs(array.real))):
        array = array.real
    return array.astype(np.float64) if array.dtype.kind in "biuf" else None


def _numeric_mismatch(
    got: Any, wanted: NDArray[np.float64], rtol: float, atol: float, name: str
) -> str | None:
    found = numbers(got)
    if found is None:
        kind = "an array of numbers" if wanted.ndim else "a number or a truth value"
        return f"{name} should be {kind}"
    if wanted.ndim == 0 and found.size == 1:
        found = found.reshape(())
    if found.shape != wanted.shape:
        return f"{name} has shape {found.shape}, but should have shape {wanted.shape}"
    allowed = atol + rtol * np.max(abs(wanted), where=np.isfinite(wanted), initial=0.0)
    with np.errstate(all="ignore"):
        wrong = ~np.isclose(found, wanted, rtol=0, atol=allowed, equal_nan=True)
    if not wrong.any():
        return None
    at = np.unravel_index(np.argmax(wrong), wrong.shape)
    where = f"{name}[{', '.join(map(str, at))}]" if at else name
    return f"{where} is {found[at]:.10g}, but should be {wanted[at]:.10g}"
