"""Capabilities that a wrapper has only when the thing inside it does."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

MethodT = TypeVar("MethodT", bound=Callable[..., Any])


def only_if(condition: Callable[[Any], object]) -> Callable[[MethodT], MethodT]:
    """Make a method absent from the instances for which `condition` is false."""

    def decorate(method: MethodT) -> MethodT:
        def bind(self: Any) -> Any:
            if not condition(self):
                raise AttributeError(f"this {type(self).__name__} has no `{method.__name__}`")
            return method.__get__(self)

        return cast(MethodT, property(bind, doc=method.__doc__))

    return decorate


def if_inner_has(*members: str) -> Callable[[MethodT], MethodT]:
    """Make a method present only when `self.inner` has all these members."""
    return only_if(lambda self: all(getattr(self.inner, m, None) is not None for m in members))


def forwarded(member: str) -> Any:
    """A class attribute that reads `self.inner`'s, and is absent when that is."""
    return property(lambda self: getattr(self.inner, member))
