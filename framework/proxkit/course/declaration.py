"""What a homework declares. The handout, the stubs, the tests and the grader all come from it."""

import ast
import pkgutil
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from proxkit.course.experiments import Experiment
from proxkit.course.kit.comparisons import Close
from proxkit.errors import InputError, PluginError, unknown
from proxkit.registry import registry
from proxkit.validate import as_positive, checked

Comparison = Callable[[Any, Any, dict[str, Any]], str | None]


class Case:
    """The arguments of one call: numbers, text, None, arrays, and lists, tuples or dicts of them.

    `label` names the edge that it covers. A `hidden` case is left out of the visible tests.
    """

    def __init__(self, *args: Any, label: str = "", hidden: bool = False, **kwargs: Any) -> None:
        self.args, self.kwargs, self.label, self.hidden = args, kwargs, label, hidden


def _as_points(value: float) -> float:
    return as_positive("points", value)


@attrs.frozen(eq=False)
class Exercise:
    """One function for a student to write.

    `inputs(rng)` yields cases, or plain tuples of arguments. It draws afresh for the starter's
    tests, and from the term's seed for the grader's visible test and its hidden one.

    `compare(got, expected, inputs)` returns None for a right answer, or else what is wrong; its
    `inputs` maps each parameter to its value. `call(function, ...)` stands in for a plain call
    where the arguments or the result are not data: it takes a case's arguments, and returns data.
    The source of both is handed to students, so each must be a module-level function that uses
    nothing of proxkit's but `mismatch`, `numbers` and `Close`.
    """

    signature: str  # such as "soft_threshold(v, threshold=1.0)"
    statement: str  # Markdown
    points: float = attrs.field(converter=_as_points)
    reference: Callable[..., Any] | str  # or "module:name", imported on first use
    inputs: Callable[[np.random.Generator], Iterable[Case | tuple[Any, ...]]]
    compare: Comparison = attrs.Factory(Close)
    call: Callable[..., Any] | None = None
    unchanged: Sequence[str] = ()  # arguments to preserve
    stub: str | None = None  # the starter's source, where a plain function will not do

    def __attrs_post_init__(self) -> None:
        known = self.parameters
        for name in self.unchanged:
            if self.call is None and name not in known:
                raise unknown(f"parameter of {self.name}:", name, known)

    @property
    def name(self) -> str:
        """The name that the student's file must define."""
        return re.split(r"[.(]", self.signature)[0].strip()

    @property
    def parameters(self) -> dict[str, Any]:
        """Each parameter in order, with its default or None."""
        try:
            tree: Any = ast.parse(f"def _{self.signature[self.signature.index('(') :]}: pass")
            spec = tree.body[0].args
            defaults = [None] * (len(spec.args) - len(spec.defaults)) + spec.defaults
            pairs = zip(spec.args + spec.kwonlyargs, defaults + spec.kw_defaults, strict=True)
            if self.name.isidentifier():
                return {p.arg: default and ast.literal_eval(default) for p, default in pairs}
        except (SyntaxError, ValueError):
            pass
        wanted = 'read like "name(x, tol=1e-8)", with literal defaults'
        raise InputError(f"signature must {wanted}, but it is {self.signature!r}.")

    @property
    def solution(self) -> Any:
        """The reference itself."""
        reference = self.reference
        return pkgutil.resolve_name(reference) if isinstance(reference, str) else reference


@attrs.frozen(eq=False)
class Observed:
    """One call of a student's code, with what the file's `observer` saw during it."""

    exercise: str
    inputs: dict[str, Any]
    returned: Any  # None if it raised
    passed: bool
    events: Any


@attrs.frozen(eq=False)
class Rule:
    """A rule on how a file gets its answers. `broken` sees every call that returned or raised."""

    statement: str
    broken: Callable[[Sequence[Observed]], bool]
    costs: float = checked(as_positive, 1.0)  # the share of the file's score that is lost


@attrs.frozen(eq=False)
class File:
    """One file that a student hands in. It is graded in a process of its own.

    `preflight()` runs there before any student code, and an exception from it or from `imports`
    is the grader's fault. `observer()` runs next, and returns a function that gives the events
    since it was last called, for the `rules`. Both must stand alone, as an exercise's `call` does.
    """

    name: str
    exercises: Sequence[Exercise]
    introduction: str = ""
    imports: str = "import numpy as np"  # the first lines of the stub
    requires: Sequence[str] = ()  # for pip, beyond NumPy
    rules: Sequence[Rule] = ()
    preflight: Callable[[], object] | None = None
    observer: Callable[[], Callable[[], Any]] | None = None

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*\.py", self.name):
            raise InputError(
                f"A file's name must be a module's, such as hw1.py, not {self.name!r}."
            )
        _require_distinct(f"{self.name} needs exercises", [e.name for e in self.exercises])

    @property
    def module(self) -> str:
        return self.name.removesuffix(".py")

    @property
    def points(self) -> float:
        return sum(exercise.points for exercise in self.exercises)


@attrs.frozen(eq=False)
class Homework:
    """Graded files, and the experiments that `proxkit homework run` turns into a report."""

    name: str  # as registered
    title: str
    introduction: str  # Markdown
    files: Sequence[File]
    experiments: Sequence[Experiment] = ()
    package: str = attrs.field(default="", kw_only=True)  # that declares it; `load` fills this in

    def __attrs_post_init__(self) -> None:
        _require_distinct(f"{self.name} needs files", [file.name for file in self.files])

    @property
    def points(self) -> float:
        return sum(file.points for file in self.files)


def load(name: str) -> Homework:
    """The homework registered as `name`."""
    homework = registry.build("homework", name)
    if not isinstance(homework, Homework) or homework.name != name:
        raise PluginError(f"The homework {name!r} must build a `Homework` of that name.")
    home = getattr(registry.load("homework", name), "__module__", "")
    return attrs.evolve(homework, package=home.partition(".")[0])


def _require_distinct(demand: str, names: list[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated or not names:
        fault = f"{repeated[0]} is repeated" if repeated else "it has none"
        raise InputError(f"{demand} with distinct names, but {fault}.")
