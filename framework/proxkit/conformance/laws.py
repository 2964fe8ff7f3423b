"""A law is a test and the cases to try it on. The first case that breaks it is then simplified."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np

from proxkit.conformance.report import Failure

Case: TypeAlias = dict[str, Any]

_SHRINK_TRIALS = 250
# Entries are simplified one at a time up to this position, and beyond it only in blocks.
_SINGLE_ENTRIES = 16


@attrs.define(eq=False)
class Violation(Exception):
    """Raised by a test. `cause` is a function where it is costly to work out."""

    observed: str
    cause: str | Callable[[], str]
    # Each is given only where it is not that of the law under test.
    rule: str | None = None
    case: Case | None = None
    replay: Callable[..., object] | None = None


class Refusal(Exception):
    """The plugin declined a case with a deliberate error, where its protocol allows that."""


@attrs.frozen
class Law:
    """`test(**case)` must pass for each case. The cases are made as they are needed."""

    rule: str
    test: Callable[..., object]
    cases: Callable[[], Iterable[Case]] = lambda: [{}]
    # Whether the test also makes sense on a single entry of the arrays.
    entrywise: bool = False

    def failure(self) -> Failure | None:
        """The simplest failure found, if there is one."""
        case: Case = {}
        try:
            for case in self.cases():
                with contextlib.suppress(Refusal):
                    self.test(**case)
        except Violation as violation:
            return self._simplified(violation, case)
        except Exception as error:
            cause = "A member does not have the form that its protocol in proxkit.protocols gives."
            return Failure(self.rule, f"{type(error).__name__}: {error}", case, cause)
        return None

    def _simplified(self, violation: Violation, case: Case) -> Failure:
        test = violation.replay or self.test
        if violation.replay is not None:
            case = violation.case or {}
        trials, improved = 0, True
        while improved and trials < _SHRINK_TRIALS:
            improved = False
            for simpler in _simpler(case, self.entrywise):
                trials += 1
                if (again := _broken_alike(test, simpler, violation)) is not None:
                    violation, case, improved = again, simpler, True
                if improved or trials >= _SHRINK_TRIALS:
                    break
        try:
            cause = violation.cause if isinstance(violation.cause, str) else violation.cause()
        except Exception:
            cause = "It fails in several ways at once. Mend the other failures first."
        rule = violation.rule or self.rule
        return Failure(rule, violation.observed, violation.case or case, cause)


def _broken_alike(test: Callable[..., object], case: Case, first: Violation) -> Violation | None:
    try:
        test(**case)
    except Violation as violation:
        return violation if violation.rule == first.rule else None
    except Exception:
        return None
    return None


def _simpler(case: Case, entrywise: bool) -> Iterator[Case]:
    """Variants of a case, boldest first. Each is strictly simpler, so that shrinking ends."""
    arrays = {k: v for k, v in case.items() if isinstance(v, np.ndarray) and v.dtype.kind == "f"}
    size = max((array.size for array in arrays.values()), default=0)
    if entrywise and size > 1:
        for i in range(min(size, _SINGLE_ENTRIES)):
            yield case | {name: array.ravel()[i : i + 1] for name, array in arrays.items()}
    for name, value in case.items():
        if name in arrays:
            options = list(_simpler_arrays(value))
        elif isinstance(value, float):
            options = [1.0, *(float(_rounded(value, digits)) for digits in (1, 2, 3))]
        else:
            continue
        complexity = _complexity(value)
        yield from (case | {name: new} for new in options if _complexity(new) < complexity)


def _simpler_arrays(array: Any) -> Iterator[Any]:
    positions = np.arange(array.size).reshape(array.shape)
    used = np.flatnonzero(array)
    for part in (used, used[len(used) // 2 :], used[: len(used) // 2]):
        yield np.where(np.isin(positions, part), 0, array)
    for target in (np.sign(array), *(_rounded(array, digits) for digits in (1, 2, 3))):
        yield target
    for target in (0 * array, np.sign(array), _rounded(array, 1), _rounded(array, 2)):
        for i in used[:_SINGLE_ENTRIES]:
            yield np.where(positions == i, target + 0.0, array)


def _rounded(value: Any, digits: int) -> Any:
    array = np.asarray(value)
    entries = [float(f"{entry:.{digits}g}") for entry in array.flat]
    return np.array(entries, dtype=array.dtype).reshape(array.shape)


def _complexity(value: Any) -> int:
    """The characters that it takes to write down, with zero the simplest and then one."""
    sizes = np.abs(np.asarray(value, dtype=float)).ravel()
    return sum(1 if size == 1 else 1 + len(f"{size:.10g}") for size in sizes[sizes != 0])
