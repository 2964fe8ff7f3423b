"""What a step rule is."""

import numbers
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias

from proxkit.errors import InputError
from proxkit.protocols import describe, supports
from proxkit.registry import registry
from proxkit.terms.evaluation import Evaluation

# The smooth term at the point to which a step of a given length leads.
Move: TypeAlias = Callable[[float], Evaluation]
# Picks a step from here, and returns it with where it leads.
Search: TypeAlias = Callable[[Evaluation, Move], tuple[float, Evaluation]]


class StepRule(Protocol):
    """Optional flags: `fixed` if the caller chose the steps; `overshoots` if they pass 1/L."""

    def start(self, first: Evaluation, penalty: Any = None) -> Search:
        """The search for one run, which may remember its earlier steps.

        `penalty` is the term whose prox the moves apply, if its value counts.
        """


class Schedule(Protocol):
    """A rule that needs no look at the function, and so suits any method."""

    def steps(self, natural: Callable[[], float]) -> Iterator[float]:
        """Every step in turn. `natural` gives the method's own choice of a first one."""


def as_step_rule(name: str, step: Any) -> StepRule:
    """A rule from a number, a rule's name or a rule."""
    rule: StepRule
    if isinstance(step, str):
        rule = registry.build("step", step)
    elif supports(step, StepRule) and not isinstance(step, type):
        rule = step
    elif isinstance(step, numbers.Real) or getattr(step, "ndim", None) == 0:
        rule = registry.build("step", "constant", step)
    else:
        raise InputError(f"{name} must be a number, a step rule or its name, but it is {step!r}.")
    return rule


def as_schedule(name: str, step: Any) -> Schedule:
    """As `as_step_rule`, for a method that cannot try a step and take it back."""
    rule: object = as_step_rule(name, step)
    if not supports(rule, Schedule):
        wanted = "a number or a schedule such as 'constant' or 'diminishing'"
        raise InputError(f"{name} must be {wanted} for this method, not {describe(rule)}.")
    return rule


def following(steps: Iterator[float]) -> Search:
    """The search that takes these steps as they come."""

    def search(here: Evaluation, move: Move) -> tuple[float, Evaluation]:
        step = next(steps)
        return step, move(step)

    return search


def is_fixed(rule: object) -> bool:
    """Whether the caller gave a number, and so expects the textbook iterates."""
    return bool(getattr(rule, "fixed", False))


def total_value(at: Evaluation, penalty: Any) -> float:
    """The smooth term plus the penalty, if there is one."""
    return float(at.value) + (0.0 if penalty is None else float(penalty.value(at.x)))
