"""Copying the kit, with the source of a homework's own functions, to where proxkit is absent."""

import ast
import dis
import inspect
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from proxkit.course.kit import comparisons
from proxkit.errors import PluginError

OWN_PACKAGES = ("proxkit", "proxkit_plugins", "proxkit_problems")
_KIT = Path(comparisons.__file__).parent
_HEADER = '''\
"""The homework's own ways of calling and judging."""

from __future__ import annotations

from .comparisons import Close, mismatch, numbers
'''


def kit_files(modules: Iterable[str], functions: Iterable[Any]) -> dict[str, str]:
    """The text of a package: these modules of the kit, and `functions` in one named `custom`."""
    names = ["__init__", "comparisons", "trials", "wire", *modules]
    files = {f"{name}.py": (_KIT / f"{name}.py").read_text("utf-8") for name in names}
    return files | {"custom.py": standalone_source(functions)}


def spelling(function: Any) -> str | None:
    """An expression for `function` within the module `custom`."""
    if function is None:
        return None
    return repr(function) if isinstance(function, comparisons.Close) else str(function.__name__)


def standalone_source(functions: Iterable[Any]) -> str:
    """A module that defines `functions`, and the helpers and constants that they use."""
    found: dict[str, tuple[Any, str]] = {}
    for function in functions:
        if function is not None and not isinstance(function, comparisons.Close):
            _collect(getattr(function, "__name__", repr(function)), function, found)
    pieces = sorted((text for _, text in found.values()), key=lambda text: text.startswith("def "))
    return "\n\n".join([_HEADER, *pieces])


def _collect(name: str, value: Any, found: dict[str, tuple[Any, str]]) -> None:
    if name in ("Close", "mismatch", "numbers") and value is getattr(comparisons, name):
        return
    if name in found:
        if found[name][0] is not value and repr(found[name][0]) != repr(value):
            raise _refusal(name, "two different things have that name")
        return
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    is_function = isinstance(value, FunctionType)
    if home.partition(".")[0] in OWN_PACKAGES[: 2 if is_function else 3] and not _is_plain(value):
        raise _refusal(name, "it is part of proxkit")
    if isinstance(value, ModuleType):
        found[name] = value, f"import {value.__name__} as {name}\n"
    elif is_function:
        if not value.__qualname__.isidentifier() or hasattr(value, "__wrapped__"):
            raise _refusal(name, "it is not a plain module-level `def`")
        source = textwrap.dedent(inspect.getsource(value))
        found[name] = value, source + f"{name} = {value.__name__}\n" * (name != value.__name__)
        # Compiled afresh, as the copy will be, so that names in annotations do not count.
        for used in _loaded_by(compile(f"{_HEADER}\n{source}", name, "exec")):
            if used in value.__globals__:
                _collect(used, value.__globals__[used], found)
    elif _is_plain(value):
        found[name] = value, f"{name} = {value!r}\n"
    else:
        raise _refusal(name, "it is not a module, a function or a literal; reach it by its module")


def _loaded_by(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _loaded_by(instruction.argval)


def _is_plain(value: Any) -> bool:
    try:
        return isinstance(value, comparisons.Close) or bool(ast.literal_eval(repr(value)) == value)
    except (ValueError, SyntaxError):
        return False


def _refusal(name: str, cause: str) -> PluginError:
    return PluginError(f"`{name}` cannot be copied to where students' code runs: {cause}.")
