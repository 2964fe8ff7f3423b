"""The usual case in one short walk: bundled code on NumPy arrays and plain CPU tensors."""

import sys
from typing import Any

import numpy as np

from proxkit.terms.traversal import bundled_fields, copied, holds_only_fields

_AS_IT_IS = {float, int, bool, str, type(None), np.ndarray}


class _Unusual(Exception):
    """Something needs the full walk: a user's code, a graph, a device."""


def viewed(thing: Any) -> Any:
    """`thing` with a NumPy view for each tensor, itself if it has none, or None if unusual."""
    try:
        return _viewed(thing)
    except _Unusual:
        return None


def _viewed(value: Any) -> Any:
    kind: Any = type(value)
    names = () if kind is tuple else bundled_fields(kind)
    if names is None:
        return _view_of(value)
    parts, changed = [], False
    for part in value if kind is tuple else map(value.__getattribute__, names):
        view = part if type(part) in _AS_IT_IS else _viewed(part)
        changed |= view is not part
        parts.append(view)
    if not changed:
        return value
    if not holds_only_fields(value):
        raise _Unusual
    return tuple(parts) if kind is tuple else copied(value, names, parts)


def _view_of(value: Any) -> Any:
    is_plain = type(value) is getattr(sys.modules.get("torch"), "Tensor", None)
    if not is_plain or value.requires_grad or not (value.ndim and value.is_cpu):
        raise _Unusual
    try:
        return value.numpy()
    except (RuntimeError, TypeError):
        raise _Unusual from None
