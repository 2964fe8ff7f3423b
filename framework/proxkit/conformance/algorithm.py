"""The laws of an algorithm."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.conformance.exercises import EXERCISES
from proxkit.conformance.grid import surveys_truly
from proxkit.conformance.laws import Law, Violation
from proxkit.conformance.report import show
from proxkit.driver import solve
from proxkit.model import Problem
from proxkit.protocols import SolvesGrids, supports
from proxkit.result import Result, Status
from proxkit.state import State, Suitability
from proxkit.terms.lam import has_lam

_ITERATIONS = 1000
_TOL = 1e-8
# A method that is not certified in time must be this near, and still close in by this factor as
# its iterations quadruple. A slow method does that, and a biased one does not.
_NEAR, _CLOSING = 0.1, 0.8


class AlgorithmLaws:
    """It solves each small problem that it accepts, and it accepts at least one."""

    def __init__(self, algorithm: Any) -> None:
        self._algorithm = algorithm
        self._best = 0.0  # its highest score so far

    def __iter__(self) -> Iterator[Law]:
        for name, build in EXERCISES.items():
            problem, solution = build()
            try:
                if not self._accepts(problem):
                    continue
            except Exception:
                rule = "suitability answers for any problem"
                yield Law(rule, functools.partial(self._answers, name, problem))
                continue
            test = functools.partial(solves, self._algorithm, name, problem, solution)
            yield Law(f"it solves {name}", test)
            if supports(self._algorithm, SolvesGrids) and any(map(has_lam, problem.terms)):
                test = functools.partial(surveys_truly, self._algorithm, name, problem)
                yield Law("iterate_grid certifies only solutions", test)
        yield Law("it accepts one of the test problems", self._accepted_any)
        if hasattr(self._algorithm, "top_score"):
            yield Law("no score exceeds top_score", self._within_top_score)

    def _accepts(self, problem: Problem) -> bool:
        verdict = self._algorithm.suitability(problem)
        if not isinstance(verdict, Suitability) or not 0 <= verdict.score < math.inf:
            raise TypeError(f"it returned {verdict!r}")
        self._best = max(self._best, verdict.score)
        return verdict.score > 0

    def _answers(self, name: str, problem: Problem) -> None:
        try:
            self._accepts(problem)
        except Exception as error:
            cause = "It must return `Suitability(score, reason)`, with 0 for what it cannot solve."
            observed = f"{type(error).__name__}: {error}"
            raise Violation(observed, cause, case={"problem": name}) from None

    def _within_top_score(self) -> None:
        if self._best > (top := self._algorithm.top_score):
            cause = "`auto` would pass it over unasked. Raise `top_score`, or leave it out."
            raise Violation(f"it scores {self._best:g}, above {top:g}", cause)

    def _accepted_any(self) -> None:
        if self._best == 0:
            cause = "Its `suitability` is too strict, or it needs tests of its own."
            raise Violation(f"it declines each of: {', '.join(EXERCISES)}", cause)


def solves(algorithm: Any, name: str, problem: Problem, solution: Array) -> None:
    """The algorithm reaches the solution of an exercise, or is still closing in on it."""
    case = {"problem": name, "solution": solution}
    seen: list[tuple[Array, Array]] = []

    def watch(state: State) -> None:
        x = (state.best or state).x
        seen.append((x, np.array(x)))

    try:
        result = solve(problem, algorithm, tol=_TOL, max_iter=_ITERATIONS, callback=watch)
    except Exception as error:
        cause = "`iterate` fails on a kind of problem that `suitability` accepts."
        raise Violation(f"{type(error).__name__}: {error}", cause, case=case) from None
    if not all(np.array_equal(x, copy, equal_nan=True) for x, copy in seen):
        cause = "An in-place update such as `x -= ...`. Make a new array for each state."
        rule = "a state stays as it was yielded"
        raise Violation("an earlier x was overwritten", cause, rule, case)
    iterates = [x for _, x in seen] + [result.x] * result.converged
    errors = [float(np.linalg.norm(x - solution) / np.linalg.norm(solution)) for x in iterates]
    if fault := _fault(result, errors):
        last = show(seen[-1][1] if seen else result.x)
        observed = f"{result.status} after {result.iterations} iterations, at {last}"
        raise Violation(observed, fault, case=case)


def _fault(result: Result, errors: list[float]) -> str | None:
    if not errors:
        return "`iterate` yields nothing."
    if result.converged:
        return None if errors[-1] < 0.01 else "A state's `evaluation` is not of its own x."
    if result.status is Status.DIVERGED or not errors[-1] < 10:
        return "It diverges: the step is too long, or a sign is wrong."
    if min(errors) < 1e-6:
        return None
    # Means over whole stretches, since a random or zigzagging method passes close by chance.
    count = len(errors)
    early, late = np.mean(errors[count // 8 : count // 4 + 1]), np.mean(errors[count // 2 :])
    if late < _CLOSING * early and count > _ITERATIONS / 2:
        return None if late < _NEAR else "It is far too slow on an easy problem."
    if count < _ITERATIONS / 2 and (count == 1 or abs(errors[-1] - errors[-2]) > 1e-9):
        return "The generator ends before the solution. It must go on until the driver stops it."
    return "It settles elsewhere: a term is left out, or a step is wrong or fades too fast."
