"""Counts of gradient, prox and oracle calls, through stand-ins that hide nothing."""

import collections
import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

from proxkit.terms.compose import Composed

_tally: contextvars.ContextVar[dict[str, float] | None] = contextvars.ContextVar(
    "tally", default=None
)

_KINDS = {"gradient": "gradient", "subgradient": "gradient", "prox": "prox", "lmo": "oracle"}
# Methods that return another term, whose calls count too.
_DERIVED = ("kinks", "restrict", "scaled", "take_rows", "with_lam")


def count(kind: str, calls: float = 1) -> None:
    """Record work that no term sees, such as a compiled loop's, if anybody is counting."""
    tally = _tally.get()
    if tally is not None:
        tally[kind] += calls


@contextlib.contextmanager
def counting_into(tally: "collections.defaultdict[str, float]") -> Iterator[None]:
    """Add the calls made inside this block to `tally`."""
    token = _tally.set(tally)
    try:
        yield
    finally:
        _tally.reset(token)


def counted(term: Any, share: float = 1.0) -> Any:
    """A term that behaves as this one does, and counts each gradient as `share` of a call."""
    if isinstance(term, Composed):
        return _CountedComposed(counted(term.inner, share), term.operator, term.offset)
    return _stand_in_named(type(term).__name__)(term, share)


class _CountedComposed(Composed):
    """The inner term counts its own calls, but takes no part in a prox by factorisation."""

    @property
    def prox(self) -> Any:
        prox = super().prox
        return _counting(prox, "prox", 1.0) if self.quadratic else prox


_CountedComposed.__name__ = Composed.__name__  # messages name a term by its class


class _StandIn:
    """Forwards every member. A term's calls to itself stay inside it, and so count once."""

    def __init__(self, term: Any, share: float) -> None:
        self._counted_term, self._counted_share = term, share

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # `isinstance` asks this
        return type(self._counted_term)

    def __add__(self, other: Any) -> Any:
        return counted(self._counted_term + other)

    def __getattr__(self, name: str) -> Any:
        if name == "_counted_term":
            raise AttributeError(name)
        term, share = self._counted_term, self._counted_share
        member = getattr(term, name)
        if not callable(member):
            return member
        if name in _KINDS:
            return _counting(member, _KINDS[name], share if _KINDS[name] == "gradient" else 1.0)
        if name == "take_rows":
            return lambda rows: counted(part := member(rows), share * part.rows / term.rows)
        if name in _DERIVED:
            return lambda *args: counted(member(*args), share)
        if name == "evaluate":
            return lambda x: _adopted(member(x), self)
        if name == "prepare":
            return lambda: _prepared(member())
        return member


@functools.cache
def _stand_in_named(name: str) -> type:
    return type(name, (_StandIn,), {})


def _counting(method: Callable[..., Any], kind: str, calls: float) -> Callable[..., Any]:
    def call(*args: Any, **options: Any) -> Any:
        count(kind, calls)
        token = _tally.set(None)  # what it calls is part of it
        try:
            return method(*args, **options)
        finally:
            _tally.reset(token)

    return call


def _adopted(evaluation: Any, term: Any) -> Any:
    """An evaluation that reaches its term through the stand-in, as those made from it will."""
    evaluation.term = term
    return evaluation


@contextlib.contextmanager
def _prepared(manager: Any) -> Iterator[Any]:
    with manager as live:
        yield counted(live)
