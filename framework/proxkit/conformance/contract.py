"""What any method from arrays to arrays owes its callers, whatever it computes."""

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from proxkit.arrays import Array, to_numpy
from proxkit.conformance.inputs import parameters
from proxkit.conformance.laws import Case, Law, Violation
from proxkit.conformance.report import show
from proxkit.conformance.subject import Subject


def repeatable(subject: Subject, method: str, cases: Callable[[], list[Case]]) -> Law:
    """A result must not depend on, or be changed by, the calls around it."""

    def test(first: Case, then: Case) -> None:
        held = subject.call(method, **first)
        kept = to_numpy(held).astype(float)
        subject.call(method, **then)
        if not np.array_equal(to_numpy(held), kept, equal_nan=True):
            cause = "It returns one buffer that it keeps and fills again. Return a new array."
            raise Violation("the next call overwrote this result", cause, case=first)
        again = subject.array(method, kept.shape, **first)
        if method != "lmo" and subject.differ(kept, again):  # a warm start may break a tie anew
            cause = "It keeps state between calls, or draws random numbers without a seed."
            raise Violation(f"{show(kept)}, and later {show(again)}", cause, case=first)

    def pairs() -> Iterator[Case]:
        for first, then in itertools.pairwise(cases()[:12]):
            yield {"first": first, "then": then}

    return Law(f"{method} is unaffected by other calls", test, pairs)


def keeps_dtype(subject: Subject, method: str, cases: Callable[[], list[Case]]) -> Law:
    """The dtype of the thing's data; and for a prox without data, float32 too."""
    dtypes = [to_numpy(subject.template).dtype]
    if method == "prox" and not _has_data(subject.thing):
        dtypes.append(np.dtype(np.float32))

    def test(dtype: str, **case: Array) -> None:
        name, x = next(iter(case.items()))
        result = to_numpy(subject.call(method, **case | {name: x.astype(dtype)}))
        if result.dtype != dtype:
            cause = (
                "An array is made without `dtype=`, or a NumPy float64 number such as "
                "`np.sqrt(2)` promotes the result. Use `zeros_like` and `float(...)`."
            )
            raise Violation(f"the result is {result.dtype}", cause)

    def typed() -> Iterator[Case]:
        return (case | {"dtype": dtype.name} for dtype in dtypes for case in cases()[:30])

    return Law(f"{method} keeps the dtype", test, typed)


def _has_data(thing: Any) -> bool:
    """Whether the prox can reach arrays or NumPy numbers, which then set the dtype by right."""
    held = [getattr(thing, "template", None), *parameters(thing)]
    with contextlib.suppress(TypeError, ValueError):  # not a Python function
        reached = inspect.getclosurevars(thing.prox)
        held += [*reached.nonlocals.values(), *reached.globals.values()]
    return any(isinstance(getattr(value, "ndim", None), int) for value in held)
