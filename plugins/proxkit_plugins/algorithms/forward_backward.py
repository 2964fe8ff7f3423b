"""What the methods for smooth + prox share."""

from typing import Any

from proxkit.model import Composite, Problem
from proxkit.protocols import Prox, describe, supports
from proxkit.state import Suitability, unsuited
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.steps.base import Move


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
