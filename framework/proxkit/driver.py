"""The one loop that runs every algorithm, and the only code that may say "converged"."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from proxkit.certificates import Assessment, certifier_for
from proxkit.errors import ConvergenceWarning, InputError, Interrupted, PluginError
from proxkit.model import Problem
from proxkit.monitor import Monitor
from proxkit.progress import progress_bar
from proxkit.protocols import Algorithm
from proxkit.result import Record, Result, Status
from proxkit.selection import Choice, choose
from proxkit.starting import make_start, prepared
from proxkit.state import Start, State
from proxkit.tensors.entry import Call, takes_tensors
from proxkit.validate import as_count, as_flag, as_nonnegative, checked

DEFAULT_TOL = 1e-8
# An algorithm whose iterations are heavy sets a lower `max_iter` attribute of its own.
DEFAULT_MAX_ITER = 100_000


@attrs.frozen
class Limits:
    """When a run must end, and who watches it. The clock starts when this is built."""

    tol: float = checked(as_nonnegative, DEFAULT_TOL)
    max_iter: int | None = checked(as_count, None, minimum=0)
    max_time: float | None = checked(as_nonnegative, None)
    callback: Callable[[State], object] | None = attrs.field(default=None)
    progress: bool = checked(as_flag, False)
    began: float = attrs.Factory(time.perf_counter)

    def __attrs_post_init__(self) -> None:
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function of a state, not {self.callback!r}.")

    def out_of_time(self) -> bool:
        return self.max_time is not None and time.perf_counter() - self.began >= self.max_time


@takes_tensors(Call.result)
def solve(
    problem: Problem,
    algorithm: str | Algorithm = "auto",
    *,
    x0: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    max_time: float | None = None,
    callback: Callable[[State], object] | None = None,
    progress: bool = False,
    **options: Any,
) -> Result:
    """Minimise a problem until its certificate is at most `tol`.

    `algorithm` is a name or an instance, and `options` go to it. `callback` sees every state, and
    ends the run by returning True. `tol=0` runs exactly `max_iter` iterations and returns the last.
    """
    limits = Limits(tol, max_iter, max_time, callback, progress)
    with prepared(problem) as live:
        choice = choose(live, algorithm, options)
        result, _ = run(live, choice, make_start(live, x0, limits.tol), limits)
    if needs_warning(result):
        certificate = result.certificate
        ending = f"{result.algorithm} ended unconverged ({result.status})"
        evidence = f"{certificate.kind} {certificate.value:.1e} against tol {result.tol:.1e}"
        warnings.warn(f"{ending}: {evidence}. {result.advice}", ConvergenceWarning, stacklevel=3)
    return result


@takes_tensors(Call.states)
def iterate(
    problem: Problem, algorithm: str | Algorithm = "auto", *, x0: Any = None, **options: Any
) -> Iterator[State]:
    """The state after each iteration, for a caller with a stopping rule of their own."""

    def states() -> Iterator[State]:
        with prepared(problem) as live:
            choice = choose(live, algorithm, options)
            start = make_start(live, x0, DEFAULT_TOL)
            yield State(start.x)
            yield from _numbered(choice, live, start)

    endless = states()
    next(endless)  # bad arguments fail at the call, not at the first iteration
    return endless


def needs_warning(result: Result) -> bool:
    """Whether a run ended otherwise than its caller asked."""
    return not result.converged and (result.tol > 0 or result.status is not Status.ITERATION_LIMIT)


def run(problem: Problem, choice: Choice, start: Start, limits: Limits) -> tuple[Result, State]:
    """Drive one algorithm from one start. Returns the result, and the state that it reports."""
    with np.errstate(all="ignore"), progress_bar(limits.progress, choice.name) as show:
        monitor = Monitor(
            certifier_for(problem, start), start.tol, State(start.x, start.evaluation)
        )
        loop = _Loop(monitor, limits, show, monitor.last[0])
        try:
            status = loop.until_done(choice, problem, start)
        except KeyboardInterrupt:
            raise Interrupted(loop.report(Status.INTERRUPTED, problem, choice, start)[0]) from None
        return loop.report(status, problem, choice, start)


@attrs.define
class _Loop:
    monitor: Monitor
    limits: Limits
    show: Callable[[float, str], None]
    state: State

    def until_done(self, choice: Choice, problem: Problem, start: Start) -> Status:
        monitor, limits = self.monitor, self.limits
        max_iter = limits.max_iter
        if max_iter is None:
            max_iter = getattr(choice.algorithm, "max_iter", DEFAULT_MAX_ITER)
        if monitor.is_certified():
            return Status.CONVERGED
        if max_iter == 0 or limits.out_of_time():
            return Status.ITERATION_LIMIT if max_iter == 0 else Status.TIME_LIMIT
        for latest in _numbered(choice, problem, start):
            state, ending = latest, None
            if latest.best is not None:
                state = attrs.evolve(latest.best, iteration=latest.iteration)
            self.state = state
            if limits.callback is not None and _asks_to_stop(limits.callback(latest)):
                ending = Status.INTERRUPTED
            elif state.iteration >= max_iter:
                ending = Status.ITERATION_LIMIT
            elif limits.out_of_time():
                ending = Status.TIME_LIMIT
            if ending or monitor.is_due(state):
                ending = monitor.check(state) or ending
                self._show(max_iter, start.tol)
                if ending:
                    return ending
        return self._check_latest() or Status.STALLED

    def _check_latest(self) -> Status | None:
        return None if self.state is self.monitor.last[0] else self.monitor.check(self.state)

    def _show(self, max_iter: int, tol: float) -> None:
        if not self.limits.progress:
            return
        certificate = self.monitor.last[1].certificate
        done = self.state.iteration / max_iter
        if 0 < tol < 1:
            done = max(done, math.log(max(certificate.value, tol)) / math.log(tol))
        self.show(done, f"{certificate.kind} {certificate.value:.1e}")

    def report(
        self, status: Status, problem: Problem, choice: Choice, start: Start
    ) -> tuple[Result, State]:
        monitor = self.monitor
        ran_as_asked = status is Status.CONVERGED or (
            start.tol == 0 and status is Status.ITERATION_LIMIT
        )
        state, assessment = monitor.last if ran_as_asked else monitor.best
        if status is Status.ITERATION_LIMIT and not math.isfinite(monitor.last[1].value):
            overflowed = math.isfinite(monitor.best[1].value) and not monitor.last[1].infeasibility
            if overflowed:
                status, (state, assessment) = Status.DIVERGED, monitor.best
        history = tuple(monitor.history)
        iterations = self.state.iteration
        result = conclude(
            problem, choice, state, assessment, status, iterations, history, start.tol
        )
        return result, state


def conclude(
    problem: Problem,
    choice: Choice,
    state: State,
    assessment: Assessment,
    status: Status,
    iterations: int,
    history: tuple[Record, ...],
    tol: float,
) -> Result:
    """The result that reports a state."""
    derived = {} if problem.details is None else problem.details(problem, state)
    return Result(
        state.x,
        assessment.value,
        status,
        assessment.certificate,
        assessment.infeasibility,
        iterations,
        history,
        choice.name,
        choice.reason,
        tol,
        assessment.dual,
        assessment.details | state.details | derived,
    )


def _numbered(choice: Choice, problem: Problem, start: Start) -> Iterator[State]:
    for iteration, state in enumerate(choice.algorithm.iterate(problem, start), 1):
        if iteration == 1 and not (isinstance(state, State) and state.x.shape == start.x.shape):
            wanted = f"`proxkit.State`s whose x has shape {tuple(start.x.shape)}"
            raise PluginError(f"The algorithm {choice.name} must yield {wanted}.")
        state.iteration = iteration
        yield state


def _asks_to_stop(answer: object) -> bool:
    return answer is True or answer is np.True_
