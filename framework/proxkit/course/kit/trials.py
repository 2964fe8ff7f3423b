"""One call of an exercise: making it, judging it, and explaining a failure."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .wire import as_line, decode, encode

_LONGEST_VALUE = 1500


def perform(function: Any, call: Callable[..., Any] | None, arguments: Any) -> dict[str, Any]:
    """Call on a fresh copy of the encoded arguments, and note which of them were written to."""
    args, kwargs = decode(arguments)
    watched = dict(enumerate(args)) | kwargs
    before = {key: as_line(encode(value)) for key, value in watched.items()}
    returned = function(*args, **kwargs) if call is None else call(function, *args, **kwargs)
    changed = [key for key, value in watched.items() if as_line(encode(value)) != before[key]]
    return {"returned": encode(returned), "changed": changed}


@dataclass(frozen=True)
class Trial:
    """A case with its expected value. Every field is JSON, with values encoded."""

    label: str
    arguments: Any  # (args, kwargs)
    parameters: dict[str, Any]  # each name in order, with its default
    unchanged: list[str]
    expected: Any

    @property
    def given(self) -> dict[str, Any]:
        """The arguments that are passed, by name."""
        args, kwargs = decode(self.arguments)
        return dict(zip(self.parameters, args, strict=False)) | dict(kwargs)

    @property
    def inputs(self) -> dict[str, Any]:
        return {name: decode(default) for name, default in self.parameters.items()} | self.given

    def fault(self, compare: Callable[..., str | None], got: Any, changed: list[Any]) -> str | None:
        """What is wrong with an answer, if anything."""
        for position, name in enumerate(self.parameters):
            if name in self.unchanged and (position in changed or name in changed):
                return f"the argument {name} was modified, and must be left unchanged"
        try:
            with np.errstate(all="ignore"):
                return compare(got, decode(self.expected), self.inputs)
        except Exception as error:  # a comparison need not foresee every malformed answer
            return f"the result has the wrong form ({type(error).__name__}: {error})"

    def explain(self, fault: str, returned: str | None = None) -> str:
        """The fault, the input, what was expected and what came back."""
        lines = [f"{self.label}: {fault}" if self.label else fault, "input:"]
        for name, value in self.given.items():
            lines.append(textwrap.indent(f"{name} = {show(value)}", "    "))
        lines += ["expected:", textwrap.indent(show(decode(self.expected)), "    ")]
        lines += ["got:", textwrap.indent(returned or "nothing", "    ")]
        return "\n".join(lines)


def show(value: Any) -> str:
    """A value as text of bounded length."""
    if isinstance(value, dict):
        text = "\n".join(f"{key!r}: {show(item)}" for key, item in list(value.items())[:12]) or "{}"
    elif isinstance(value, list) and len(value) > 8:
        text = f"[{', '.join(map(show, value[:4]))}, ..., {show(value[-1])}] ({len(value)} items)"
    else:
        with np.printoptions(precision=10, threshold=80, edgeitems=3, linewidth=110):
            text = repr(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]} ..."
