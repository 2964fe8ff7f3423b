"""What a step rule is."""

import numbers
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from proxkit.errors import InputError
from proxkit.registry import registry
from proxkit.terms.evaluation import Evaluation

# The smooth term at the point to which a step of a given length leads.
Move: TypeAlias = Callable[[float], Evaluation]
# Picks a step from here, and returns it with where it leads.
Search: TypeAlias = Callable[[Evaluation, Move], tuple[float, Evaluation]]


class StepRule(Protocol):
    def start(self, first: Evaluation) -> Search:
        """The search for one run, which may remember its earlier steps."""


def as_step_rule(name: str, step: Any) -> StepRule:
    """A rule from a number, a rule's name or a rule."""
    rule: StepRule
    if isinstance(step, str):
        rule = registry.build("step", step)
    elif hasattr(step, "start") and not isinstance(step, type):
        rule = step
    elif isinstance(step, numbers.Real) or getattr(step, "ndim", None) == 0:
        rule = registry.build("step", "constant", step)
    else:
        raise InputError(f"{name} must be a number, a step rule or its name, but it is {step!r}.")
    return rule


def is_fixed(rule: StepRule | None) -> bool:
    """Whether the caller gave a number, and so expects the textbook iterates."""
    return bool(getattr(rule, "fixed", False))
