"""Neighbouring problems solved one after another."""

from collections.abc import Iterable, Iterator

from proxkit.driver import Limits, run
from proxkit.model import Problem
from proxkit.result import Result
from proxkit.selection import Choice
from proxkit.starting import warm_start
from proxkit.state import Start, State


def follow(
    problems: Iterable[Problem], choice: Choice, start: Start, limits: Limits
) -> Iterator[Result]:
    """Each problem's result, starting from where the last one ended."""
    state = State(start.x, start.evaluation)
    for problem in problems:
        result, state = run(problem, choice, warm_start(problem, start, state), limits)
        yield result
