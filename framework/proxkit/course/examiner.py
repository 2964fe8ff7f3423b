"""Putting one file of a submission through its tests."""

import threading
import time
from pathlib import Path
from typing import Any

import attrs

from proxkit.course.declaration import File, Observed
from proxkit.course.kit.trials import Trial, show
from proxkit.course.kit.wire import decode
from proxkit.course.portable import spelling
from proxkit.course.results import Mark
from proxkit.course.sandbox import Child, Ended, Limits
from proxkit.course.suite import Test

_FAILURES_EXPLAINED = 2
# In multiples of a test's time limit: the limit on importing the file, the time after which tests
# get a shorter limit, that limit, and the time after which the rest of the file is abandoned.
_IMPORT, _PATIENCE, _HURRIED, _ABANDON = 2.0, 1.5, 0.2, 4.0


@attrs.define
class Examiner:
    """Runs the trials in one child, and in a new one after each that hangs or dies."""

    file: File
    root: Path
    limits: Limits
    barred: tuple[str, ...]
    cancelled: threading.Event
    unusable: str | None = None  # why no trial can run
    _child: Child | None = None
    _spent: float = 0.0
    _stuck: dict[str, str] = attrs.Factory(dict)
    _observed: list[Observed] = attrs.Factory(list)
    _troubled: bool = False

    def marks(self, tests: list[Test]) -> list[Mark]:
        """A mark for each test, less what any broken rule costs."""
        try:
            marks = [self._mark(test) for test in tests]
        finally:
            self._dismiss()
        if self._troubled and self.file.preflight is not None:
            self._spawn().close()  # a licence may have lapsed since the start
        order = [exercise.name for exercise in self.file.exercises]
        marks.sort(key=lambda mark: order.index(mark.exercise))
        for rule in self.file.rules if self._observed else ():
            if _is_broken(rule.broken, self._observed):
                marks = [mark.reduced(rule) for mark in marks]
        return marks

    def _mark(self, test: Test) -> Mark:
        seconds = self.limits.seconds
        deadline = self._spent + seconds * (1 if self._spent < _PATIENCE * seconds else _HURRIED)
        name, passed, faults = test.exercise.name, 0, []
        for trial in test.trials:
            if self.cancelled.is_set():
                break
            deadline += 0.0 if name in self._stuck else self._import()
            if obstacle := self.unusable or self._stuck.get(name):
                faults.append(obstacle)
                break
            if (fault := self._attempt(test, trial, deadline - self._spent)) is None:
                passed += 1
            elif len(faults) < _FAILURES_EXPLAINED or name in self._stuck:
                faults.append(fault)
        feedback = "\n\n".join([f"{passed} of {len(test.trials)} cases passed.", *faults])
        score = test.points * (passed / len(test.trials))
        return Mark(self.file.name, name, test.hidden, score, test.points, feedback)

    def _import(self) -> float:
        """Have a child with the file imported, unless it is unusable. Returns the time taken."""
        if self._spent > _ABANDON * self.limits.seconds:
            self.unusable = self.unusable or f"{self.file.name} used up its time before this test."
        if self._child is not None or self.unusable:
            return 0.0
        self._child, before = self._spawn(), self._spent
        try:
            cause = self._ask({}, _IMPORT * self.limits.seconds).get("error")
        except Ended as ending:
            cause = str(ending)
        if cause is not None:
            self._troubled = True
            self.unusable = f"{self.file.name} could not be imported: {cause}"
        return self._spent - before

    def _attempt(self, test: Test, trial: Trial, seconds: float) -> str | None:
        """The explanation of a failed trial."""
        exercise, got, returned, reply = test.exercise, None, None, {}
        request = {"name": exercise.name, "call": spelling(exercise.call)}
        try:
            reply = self._ask(request | {"arguments": trial.arguments}, seconds)
            if "error" in reply:
                self._troubled = True
                fault: str | None = f"it raised {reply['error']}"
            else:
                got, returned, changed = _contents(reply)
                fault = trial.fault(exercise.compare, got, changed)
        except Ended as ending:
            fault = str(ending)
            self._stuck[exercise.name] = f"The other cases were not run, because {fault}"
        printed = self._child.printed.decode(errors="replace").strip() if self._child else ""
        if reply:
            events = reply.get("events")
            self._observed.append(Observed(exercise.name, trial.inputs, got, not fault, events))
        else:
            self._dismiss()
        if fault is None:
            return None
        return trial.explain(fault[:2500], returned) + f"\nlast printed:\n{printed}" * bool(printed)

    def _ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        assert self._child is not None
        began = time.monotonic()
        try:
            return self._child.ask(request, seconds)
        finally:
            self._spent += time.monotonic() - began

    def _spawn(self) -> Child:
        return Child(self.file, self.root, self.limits, self.barred)

    def _dismiss(self) -> None:
        if self._child is not None:
            self._child.close()
        self._child = None


def _contents(reply: dict[str, Any]) -> tuple[Any, str, list[Any]]:
    try:
        got = decode(reply["returned"])
        return got, show(got), list(reply["changed"])
    except Exception:
        raise Ended("its answer could not be read.") from None


def _is_broken(broken: Any, observed: list[Observed]) -> bool:
    try:
        return bool(broken(observed))
    except (TypeError, KeyError, ValueError, IndexError):  # the events come from the child
        return True
