"""What `check` found."""

from typing import Any

import attrs
import numpy as np


def show(value: Any) -> str:
    """A number or an array on one line, with enough digits to paste it back."""
    if isinstance(value, np.ndarray):
        text = np.array2string(
            value, separator=", ", threshold=36, formatter={"float_kind": lambda x: f"{x:.10g}"}
        )
        return " ".join(text.split())
    return f"{value:.10g}" if isinstance(value, float) else str(value)


@attrs.frozen(eq=False)
class Failure:
    """A broken rule, the simplest arguments found that break it, and what is likely at fault."""

    rule: str
    observed: str
    counterexample: dict[str, Any]
    cause: str

    def __str__(self) -> str:
        arguments = ", ".join(f"{k} = {show(v)}" for k, v in self.counterexample.items())
        rows = {"counterexample": arguments, "observed": self.observed, "likely cause": self.cause}
        lines = (f"\n    {name + ':':<16}{text}" for name, text in rows.items() if text)
        return f"  broken: {self.rule}" + "".join(lines)


@attrs.frozen(eq=False, repr=False)
class Report:
    """The outcome of `check`. It is true when nothing failed, and prints in full."""

    subject: str
    passed: tuple[str, ...]
    failures: tuple[Failure, ...]
    notes: tuple[str, ...] = ()  # allowed, but worth knowing

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.ok:
            return f"{self.subject} passes {len(self.passed)} checks"
        return f"{self.subject} fails: {'; '.join(failure.rule for failure in self.failures)}"

    def __str__(self) -> str:
        lines = [repr(self), *map(str, self.failures), *(f"  note: {n}" for n in self.notes)]
        if self.ok:
            lines[1:1] = [f"  holds: {rule}" for rule in self.passed]
        return "\n".join(lines)
