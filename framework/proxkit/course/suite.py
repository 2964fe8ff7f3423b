"""The tests of a file: its cases for one seed, with the references' answers."""

import hashlib
import inspect
from typing import Any

import attrs
import numpy as np

from proxkit.course.declaration import Case, Exercise, File
from proxkit.course.kit.trials import Trial, perform
from proxkit.course.kit.wire import decode, encode
from proxkit.errors import ProxkitError

DEFAULT_SEED = "0"


class GraderFault(ProxkitError):
    """Grading failed for a reason that is not the student's, so there is no score."""


@attrs.frozen(eq=False)
class Test:
    """Half of an exercise's points, shared equally among its trials."""

    exercise: Exercise
    hidden: bool
    trials: tuple[Trial, ...]

    @property
    def points(self) -> float:
        return self.exercise.points / 2


def tests_of(file: File, seed: str) -> list[Test]:
    """Every visible test, then every hidden one, so that no feedback can quote a hidden input."""
    return [
        Test(exercise, hidden, trials_of(exercise, f"{seed}/{hidden}/{file.name}", hidden))
        for hidden in (False, True)
        for exercise in file.exercises
    ]


def trials_of(exercise: Exercise, stream: str, hidden: bool) -> tuple[Trial, ...]:
    """The cases drawn from the named random stream, without the hidden ones unless `hidden`."""
    # Hashed, so that the inputs which students see say nothing of any other stream.
    digest = hashlib.sha256(f"{stream}/{exercise.name}".encode()).digest()
    rng = np.random.default_rng(list(digest))
    try:
        cases = (case if isinstance(case, Case) else Case(*case) for case in exercise.inputs(rng))
        trials = tuple(_trial(exercise, case) for case in cases if hidden or not case.hidden)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise GraderFault(
            f"The reference or the inputs of {exercise.name} failed: {cause}"
        ) from error
    if not trials:
        raise GraderFault(f"{exercise.name} needs at least one case that is not hidden.")
    return trials


def _trial(exercise: Exercise, case: Case) -> Trial:
    arguments = encode((case.args, case.kwargs))
    outcome = perform(exercise.solution, exercise.call, arguments)
    if "{'opaque':" in repr([arguments, outcome]):
        raise TypeError("arguments and results must be data; convert others in a `call`")
    parameters = {name: encode(default) for name, default in _parameters(exercise).items()}
    trial = Trial(case.label, arguments, parameters, list(exercise.unchanged), outcome["returned"])
    if (fault := trial.fault(exercise.compare, decode(trial.expected), outcome["changed"])) is None:
        return trial
    raise ValueError(f"the comparison rejects the reference's own answer: {fault}")


def _parameters(exercise: Exercise) -> dict[str, Any]:
    if exercise.call is None:
        return exercise.parameters
    _, *rest = inspect.signature(exercise.call).parameters.values()
    named = [p for p in rest if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return {p.name: None if p.default is p.empty else p.default for p in named}
