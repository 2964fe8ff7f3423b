"""A walk through the values that a term is made of, which can replace some of them."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, is_foreign, is_tracked

# Gives a value's replacement, or `ENTER`. It also sees the attrs field that holds it, or None.
Visit = Callable[[Any, Any], Any]
ENTER = object()

_PLAIN = {float, int, bool, str, type(None)}
# Code in these packages is known to take NumPy arrays, and the others as far as it can.
_BUNDLED = ("proxkit", "proxkit_plugins", "proxkit_problems")


def rebuilt(thing: Any, visit: Visit, *, entered: bool = False) -> Any:
    """`thing` with the values that `visit` replaces, or itself if there are none.

    Copies are not validated again, and keep no cached work. With `entered`, `thing` itself is not
    offered to `visit`.
    """
    done: dict[int, Any] = {}

    def walk(value: Any, field: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if (known := done.get(id(value))) is not None:
            return known
        replacement = visit(value, field)
        return enter(value) if replacement is ENTER else replacement

    def enter(value: Any) -> Any:
        done[id(value)] = value  # ends a cycle
        members = _members(value)
        parts = [walk(member, field) for _, member, field in members]
        if any(part is not member[1] for part, member in zip(parts, members, strict=True)):
            done[id(value)] = copied(value, [member[0] for member in members], parts)
        return done[id(value)]

    return enter(thing) if entered else walk(thing, None)


def without_graphs(term: Any) -> Any:
    """The term with a plain number or array for each tensor that requires gradients."""

    def visit(value: Any, field: Any) -> Any:
        if not is_tracked(value):
            return ENTER
        return value.detach() if value.ndim or not holds_number(field) else value.item()

    return rebuilt(term, visit)


def holds_number(field: Any) -> bool:
    """Whether a 0-d array in this field stands for a float, and not for an array."""
    return field is None or field.type is None or "float" in str(field.type)


@functools.cache
def bundled_fields(kind: Any) -> tuple[str, ...] | None:
    """The members of a bundled class that is known to take NumPy arrays; None for any other."""
    is_known = _is_bundled(kind) and attrs.has(kind) and not hasattr(kind, "uses_torch")
    return tuple(_layout(kind)[0]) if is_known else None


def holds_only_fields(value: Any) -> bool:
    """Whether an object has no members but its declared ones and its caches."""
    kind: Any = type(value)
    fields, caches = _layout(kind)
    return not getattr(value, "__dict__", {}).keys() - fields.keys() - caches


@attrs.define
class Contents:
    """What a walk through a term finds."""

    arrays: list[Array] = attrs.Factory(list)  # those that are not NumPy's, each once
    has_outside_code: bool = False
    in_torch: bool = False  # whether some part can only be computed by torch

    @classmethod
    def of(cls, thing: Any) -> "Contents":
        contents = cls()
        rebuilt(thing, contents._note)
        return contents

    def _note(self, value: Any, field: Any) -> Any:
        kind: Any = type(value)
        if bundled_fields(kind) is not None:
            return ENTER
        if is_foreign(value):
            if not any(value is array for array in self.arrays):
                self.arrays.append(value)
            return value
        if type(value) is np.ndarray:
            return value
        if speaks_torch(value):
            self.in_torch = self.has_outside_code = True
        elif is_outside_code(value):
            self.has_outside_code = True
        return ENTER


def speaks_torch(value: Any) -> bool:
    """Whether this is a torch module, or a term that is handed either kind and uses torch."""
    torch = sys.modules.get("torch")
    return torch is not None and (isinstance(value, torch.nn.Module) or is_bilingual(value))


def is_bilingual(value: Any) -> bool:
    """Whether this is a term that converts between NumPy arrays and tensors by itself."""
    return getattr(type(value), "uses_torch", False) is True


def is_outside_code(value: Any) -> bool:
    """Whether this is a user's term, operator or function, which may take one library only."""
    kind: Any = type(value)
    if _is_bundled(kind) or isinstance(value, type | tuple | list | dict):
        return False
    if hasattr(value, "matvec"):  # SciPy's operators are callable, but belong to the host
        return False
    methods = ("value", "lmo", "adjoint")
    return callable(value) or any(callable(getattr(value, name, None)) for name in methods)


@functools.cache
def _is_bundled(kind: Any) -> bool:
    return kind.__module__.partition(".")[0] in _BUNDLED


@functools.cache
def _layout(kind: Any) -> tuple[dict[str, Any], frozenset[str]]:
    """The declared members of a class with their attrs fields, and the names of its caches."""
    caches = {
        name
        for base in kind.__mro__
        for name, member in vars(base).items()
        if isinstance(member, functools.cached_property)
    }
    if not attrs.has(kind):
        slots = (name for base in kind.__mro__ for name in vars(base).get("__slots__", ()))
        return {name: None for name in slots if not name.startswith("__")}, frozenset(caches)
    fields = {field.name: field for field in attrs.fields(kind)}
    caches |= {name for name, field in fields.items() if _is_workspace(field)}
    return {name: field for name, field in fields.items() if name not in caches}, frozenset(caches)


def _is_workspace(field: Any) -> bool:
    return not field.init and getattr(field.default, "factory", None) is dict


def _members(value: Any) -> list[tuple[Any, Any, Any]]:
    """The name, value and attrs field of each part."""
    if isinstance(value, tuple | list):
        return [(place, part, None) for place, part in enumerate(value)]
    if type(value) is dict:
        return [(key, part, None) for key, part in value.items()]
    kind: Any = type(value)
    if kind is np.ndarray:
        return []
    if not _is_bundled(kind):
        is_record = attrs.has(kind) or dataclasses.is_dataclass(kind)
        is_term = is_outside_code(value) and not callable(value)
        if not (is_record or is_term):
            return []
    if speaks_torch(value):
        return []
    fields, caches = _layout(kind)
    members = [(n, getattr(value, n), field) for n, field in fields.items() if hasattr(value, n)]
    for name, part in getattr(value, "__dict__", {}).items():
        if name not in fields and name not in caches:
            members.append((name, part, None))
    return members


def copied(original: Any, names: Sequence[Any], parts: list[Any]) -> Any:
    """An object like `original` that has these members, made without validation."""
    kind = type(original)
    if isinstance(original, tuple | list):
        return kind(*parts) if hasattr(original, "_fields") else kind(parts)
    if kind is dict:
        return dict(zip(names, parts, strict=True))
    copy: Any = object.__new__(kind)
    for field in getattr(kind, "__attrs_attrs__", ()):
        if _is_workspace(field):
            object.__setattr__(copy, field.name, {})
    for name, part in zip(names, parts, strict=True):
        object.__setattr__(copy, name, part)
    return copy
