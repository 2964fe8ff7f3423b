"""What the rules share: the checks on their terms, and what any wrapper passes on."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from proxkit.arrays import Array, Shape, to_numpy
from proxkit.errors import InputError
from proxkit.protocols import describe, is_convex
from proxkit.terms.forwarding import forwarded


class Wrapper:
    """A term made from `inner`, of the same variable."""

    inner: Any

    convex = forwarded("convex")
    shape = forwarded("shape")
    default_shape = forwarded("default_shape")
    template = forwarded("template")


def with_methods(term: Any, *methods: str, name: str = "term") -> Any:
    """`term`, which must have these methods."""
    if isinstance(term, type):
        raise InputError(f"{name} is the class {term.__name__}. Pass an instance of it.")
    for method in methods:
        if not callable(getattr(term, method, None)):
            raise InputError(f"{name} must have `{method}`, and {describe(term)} has none.")
    return term


def convex_only(term: Any, rule: str) -> Any:
    """`term`, which the rule is true of only if it is convex."""
    if not is_convex(term):
        raise InputError(f"{rule} needs a convex term, and {describe(term)} is not convex.")
    return term


def has_slope(term: object) -> bool:
    """Whether `slope` works on the term."""
    return hasattr(term, "subgradient") or hasattr(term, "gradient")


def slope(term: Any, x: Array) -> Array:
    """A subgradient, which is the gradient of a smooth term."""
    return term.subgradient(x) if hasattr(term, "subgradient") else term.gradient(x)


def first_known(member: str, terms: Iterable[Any]) -> Any:
    """The member of the first term that has it, or None."""
    found = (getattr(term, member, None) for term in terms)
    return next((value for value in found if value is not None), None)


def shape_with(term: Any, name: str, coefficients: Array) -> Shape | None:
    """The variable's shape, given a term and either a number or one coefficient to each entry."""
    own, given = getattr(term, "shape", None), tuple(coefficients.shape)
    if given and own is not None and tuple(own) != given:
        raise InputError(f"{name} has shape {given}, but {describe(term)} has shape {own}.")
    return given or own


def template_with(term: Any, coefficients: Array) -> Array | None:
    """The data that sets the variable's dtype: the term's, or else an array of coefficients."""
    own = getattr(term, "template", None)
    return coefficients if own is None and coefficients.ndim else own


def entries_of(coefficients: Array, entries: Array, shape: Shape) -> Array:
    """The coefficients of some flattened entries."""
    return np.broadcast_to(to_numpy(coefficients), shape).reshape(-1)[entries]
