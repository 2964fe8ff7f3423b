"""The shape on which to test a term, when the caller gives none."""

import contextlib
from typing import Any

import numpy as np

from proxkit.arrays import Shape
from proxkit.conformance.inputs import noise, parameters
from proxkit.conformance.subject import Subject

_USUAL: list[Shape] = [(5,), (4, 4), (4, 3)]


def infer_shape(thing: Any) -> Shape:
    """The shape that the thing declares; else the first that it works on; else a short vector."""
    for name in ("shape", "default_shape"):
        if (declared := getattr(thing, name, None)) is not None:
            return tuple(int(length) for length in np.atleast_1d(declared))
    held = [tuple(p.shape) for p in parameters(thing) if getattr(p, "ndim", 0)]
    held += [shape[-1:] for shape in held]
    usual = _USUAL[::-1] if getattr(thing, "separable", False) == "rows" else _USUAL
    others = [shape for n in range(2, 33) for shape in ((n,), (n, n))]
    return next((shape for shape in usual + held + others if _works(thing, shape)), usual[0])


def _works(thing: Any, shape: Shape) -> bool:
    subject = Subject(thing, shape)
    x = abs(noise(shape, 1)[0]) + (len(shape) == 2 and 9 * np.eye(*shape))
    with contextlib.suppress(Exception):
        if hasattr(thing, "value"):
            subject.value(x)
        for method, rest in (("prox", {"step": 1e-3}), ("gradient", {}), ("lmo", {})):
            if hasattr(thing, method):
                subject.array(method, None, False, x=x, **rest)
                break
        return True
    return False
