"""The laws of a step rule, which is watched at work inside the methods that take it."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.conformance.algorithm import solves
from proxkit.conformance.exercises import EXERCISES
from proxkit.conformance.laws import Law, Violation
from proxkit.conformance.report import show
from proxkit.driver import iterate
from proxkit.registry import registry
from proxkit.terms.evaluation import Evaluation

_STEPS = 30
_GRADIENT_HOSTS = {"least squares": "gradient_descent", "a Lasso": "ista"}
_SEGMENT_HOSTS = {"least squares over an oracle": "frank_wolfe"}


def step_laws(rule: Any) -> Iterator[Law]:
    """Its searches keep their contract, start afresh in each run, and lead to the solution."""
    hosts = _SEGMENT_HOSTS if getattr(rule, "on_segment", False) else _GRADIENT_HOSTS
    for name, host in hosts.items():
        run = functools.partial(_iterates, name, host)
        searching = Law(
            "a search returns a step and where it leads", functools.partial(run, _Watched(rule))
        )
        yield searching
        if searching.failure() is not None:
            return  # the runs below would only fail for the same cause
        yield Law("each run starts afresh", functools.partial(_repeats, run, rule))
        algorithm = registry.build("algorithm", host, step=rule)
        test = functools.partial(solves, algorithm, name, *EXERCISES[name]())
        yield Law(f"{host} solves {name} with it", test)
    if hasattr(rule, "steps"):
        yield Law("steps is an endless positive schedule", functools.partial(_schedules, rule))


def _iterates(name: str, host: str, rule: Any) -> Array:
    states = iterate(EXERCISES[name]()[0], host, step=rule)
    return np.array([state.x for state in itertools.islice(states, _STEPS)])


@attrs.frozen
class _Watched:
    """The rule, with each answer of its searches tested."""

    rule: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rule, name)

    def start(self, *arguments: Any) -> Callable[..., Any]:
        search = self.rule.start(*arguments)
        if not callable(search):
            cause = "`start` must return a function `search(here, move)`."
            raise Violation(f"start returned {search!r}", cause)
        return functools.partial(_searched, search)


def _searched(search: Callable[..., Any], here: Evaluation, move: Callable[[float], Any]) -> Any:
    case = {"x": np.array(here.x)}
    answer = search(here, move)
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Evaluation)):
        cause = "Return the pair `step, move(step)`."
        raise Violation(f"it returned a {type(answer).__name__}", cause, case=case)
    step, there = answer
    if not 0 <= step <= getattr(move, "limit", np.finfo(float).max):
        cause = "A step is finite, not negative, and on a segment at most its `limit`."
        raise Violation(f"the step is {show(step)}", cause, case=case)
    if there is not here and not np.allclose(there.x, move(step).x, 1e-9, 0, equal_nan=True):
        observed = f"the step {show(step)} leads to {show(move(step).x)}, not {show(there.x)}"
        raise Violation(observed, "The step was changed after the last trial.", case=case)
    return answer


def _repeats(run: Callable[[Any], Array], rule: Any) -> None:
    if not np.array_equal(run(rule), run(rule), equal_nan=True):
        cause = "What a search remembers is kept on the rule. Keep it inside `start`."
        raise Violation("two runs from one point take different steps", cause)


def _schedules(rule: Any) -> None:
    first, again = (list(itertools.islice(rule.steps(lambda: 0.5), _STEPS)) for _ in range(2))
    if len(first) < _STEPS or not all(0 < step < math.inf for step in first):
        raise Violation(f"it gives {show(np.array(first))}", "Yield positive steps for ever.")
    if first != again:
        cause = "One iterator is shared between calls. Make a new one in each."
        raise Violation(f"a second call gives {show(np.array(again))}", cause)
