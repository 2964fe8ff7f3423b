"""From an estimator's `penalty` and `lam` to a term."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from proxkit.errors import InputError
from proxkit.protocols import is_indicator
from proxkit.registry import registry
from proxkit.terms.lam import has_lam, with_lam
from proxkit.terms.scale import Scaled
from proxkit.validate import as_nonnegative

DEFAULT_LAM = 0.01


@functools.cache
def parameters_of(factory: Callable[..., Any]) -> tuple[str, ...]:
    """The names of a function's parameters."""
    return tuple(inspect.signature(factory).parameters)


def as_options(name: str, options: Any, subject: Any) -> dict[str, Any]:
    """The keyword arguments with which a name or a function is to be built."""
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"{name} must be a dict of keyword arguments, but it is {options!r}.")
    if options and (subject is None or hasattr(subject, "value")):
        raise InputError(f"{name} go with a name. An object already has its parameters.")
    return dict(options or {})


def penalty_term(penalty: Any, options: Any, lam: float | None) -> Any:
    """The penalty at `lam`, which replaces a term's own or multiplies a term that has none."""
    options = as_options("penalty_options", options, penalty)
    lam = None if lam is None else as_nonnegative("lam", lam)
    if penalty is None:
        return registry.build("prox", "zero")
    if isinstance(penalty, str):
        if "lam" in options:
            raise InputError("Give lam to the estimator itself, not in penalty_options.")
        lam = DEFAULT_LAM if lam is None else lam
        if "lam" in parameters_of(registry.load("prox", penalty)):
            return registry.build("prox", penalty, lam=lam, **options)
        penalty = registry.build("prox", penalty, **options)
    if isinstance(penalty, type) or not hasattr(penalty, "value"):
        raise InputError(f"penalty must be a name, a term or None, but it is {penalty!r}.")
    if lam is None or is_indicator(penalty):
        return penalty
    return (with_lam if has_lam(penalty) else _multiple)(penalty, lam)


def _multiple(term: Any, lam: float) -> Any:
    return _Multiple(term, lam) if lam > 0 else registry.build("prox", "zero")


@attrs.frozen(eq=False)
class _Multiple(Scaled):
    """lam · inner(x), so that a path can vary a penalty that has no `lam`."""

    @property
    def lam(self) -> float:
        return self.factor

    def with_lam(self, lam: float) -> Any:
        return _multiple(self.inner, lam)
