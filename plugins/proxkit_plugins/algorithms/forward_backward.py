"""What the methods for smooth + prox share."""

from collections.abc import Iterator
from typing import Any

from proxkit.model import Composite, Problem
from proxkit.protocols import Prox, describe, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.evaluation import Evaluation, reuse
from proxkit_plugins.steps.base import Move, StepRule


def suits_composite(problem: Problem, score: float, reason: str) -> Suitability:
    """This score and reason if the problem is smooth + prox, and otherwise why it is not."""
    if problem.composite is not None:
        return Suitability(score, reason)
    for term in problem.nonsmooth_terms:
        if not supports(term, Prox):
            return unsuited(f"{describe(term)} has neither a gradient nor a prox")
    return unsuited(f"it takes one nonsmooth term, and there are {len(problem.nonsmooth_terms)}")


def composite_of(problem: Problem) -> Composite:
    """The problem as smooth + prox, once `suits_composite` has accepted it."""
    assert problem.composite is not None
    return problem.composite


def prox_gradient_move(here: Evaluation, penalty: Any) -> Move:
    """step → prox(x − step · gradient)."""
    return lambda step: here.at(penalty.prox(here.x - step * here.gradient, step))


def suits_smooth(problem: Problem, score: float, reason: str) -> Suitability:
    """This score and reason if every term has a gradient, and otherwise which one has none."""
    if problem.nonsmooth_terms:
        return unsuited(f"{describe(problem.nonsmooth_terms[0])} has no gradient")
    return Suitability(score, reason)


def whole_smooth(problem: Problem, start: Start) -> Evaluation:
    """All the smooth terms at the start, with any that `composite` would take by its prox."""
    return reuse(start.evaluation, problem.smooth, start.x)


def gradient_move(here: Evaluation) -> Move:
    """step → x − step · gradient."""
    return lambda step: here.at(here.x - step * here.gradient)


def descend(rule: StepRule, here: Evaluation, penalty: Any = None) -> Iterator[State]:
    """Gradient steps chosen by the rule, each followed by the penalty's prox if there is one."""
    search = rule.start(here, penalty)
    while True:
        move = gradient_move(here) if penalty is None else prox_gradient_move(here, penalty)
        step, here = search(here, move)
        yield State(here.x, here, step)
