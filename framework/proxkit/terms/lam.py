"""Changing a term's `lam`, as a path does."""

import copy
import dataclasses
from typing import Any

import attrs


def has_lam(term: Any) -> bool:
    """Whether the term, or one that it wraps, has a `lam`."""
    return hasattr(term, "lam") or (hasattr(term, "inner") and has_lam(term.inner))


def with_lam(term: Any, lam: float) -> Any:
    """A copy of the term with another `lam`. A term that derives state from it has `with_lam`."""
    if hasattr(term, "with_lam"):
        return term.with_lam(lam)
    changes = {"lam": lam} if hasattr(term, "lam") else {"inner": with_lam(term.inner, lam)}
    if attrs.has(type(term)):
        return attrs.evolve(term, **changes)
    if dataclasses.is_dataclass(term) and not isinstance(term, type):
        return dataclasses.replace(term, **changes)
    changed = copy.copy(term)
    for name, value in changes.items():
        setattr(changed, name, value)
    return changed
