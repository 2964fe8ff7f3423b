"""Changing a term's `lam`, as a path does."""

import copy
import dataclasses
import inspect
from typing import Any

import attrs
import numpy as np

from proxkit.errors import InputError
from proxkit.protocols import describe


def has_lam(term: Any) -> bool:
    """Whether the term, or one that it wraps, has a `lam`."""
    return hasattr(term, "lam") or (hasattr(term, "inner") and has_lam(term.inner))


def with_lam(term: Any, lam: float) -> Any:
    """A copy of the term with another `lam`. A term may make it itself, in `with_lam`."""
    if hasattr(term, "with_lam"):
        return term.with_lam(lam)
    changes = {"lam": lam} if hasattr(term, "lam") else {"inner": with_lam(term.inner, lam)}
    if attrs.has(type(term)):
        return attrs.evolve(term, **changes)
    if dataclasses.is_dataclass(term) and not isinstance(term, type):
        return dataclasses.replace(term, **changes)
    return _plain_with(term, changes)


def _plain_with(term: Any, changes: dict[str, Any]) -> Any:
    """Its constructor may have derived other attributes from `lam`, so it must run again."""
    kind = type(term)
    state = {*getattr(term, "__dict__", ()), *getattr(kind, "__slots__", ())}
    if state <= changes.keys() or isinstance(getattr(kind, "lam", None), property):
        changed, settings = copy.copy(term), changes
    elif (arguments := _arguments(term)) is not None and changes.keys() <= arguments.keys():
        changed = kind(**arguments | changes)
        # Those that the constructor does not set came later.
        added = (name for name in state if not hasattr(changed, name))
        settings = {name: getattr(term, name) for name in added}
    else:
        cause = "other attributes may depend on it, and its constructor cannot be called again"
        advice = "Keep each argument as an attribute of that name, or define `with_lam(self, lam)`."
        raise InputError(f"The lam of {describe(term)} cannot be varied: {cause}. {advice}")
    for name, value in settings.items():
        setattr(changed, name, value)
    return changed


def _arguments(term: Any) -> dict[str, Any] | None:
    """What the term was built from, if it keeps each argument unchanged under its name."""
    try:
        names = inspect.signature(type(term)).parameters
        arguments = {name: getattr(term, name) for name in names}
        twin = type(term)(**arguments)
        pairs = [(getattr(twin, name), given) for name, given in arguments.items()]
        return arguments if all(a is b or np.array_equal(a, b) for a, b in pairs) else None
    except (AttributeError, TypeError, ValueError):
        return None
