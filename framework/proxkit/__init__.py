"""Composite optimisation: write a sum of terms, solve it by name, get a certificate."""

import importlib
from typing import TYPE_CHECKING, Any

from proxkit.certificates import Certificate
from proxkit.driver import iterate, solve
from proxkit.errors import ConvergenceWarning, InputError, Interrupted, PluginError, ProxkitError
from proxkit.model import Problem
from proxkit.protocols import LMO, Algorithm, Objective, Prox
from proxkit.registry import hookimpl, lmo, names, objective, operator, problem, prox, register
from proxkit.result import Result, Status
from proxkit.state import Start, State, Suitability
from proxkit.terms.compose import compose
from proxkit.terms.kinks import Kinks
from proxkit.terms.scale import scale

if TYPE_CHECKING:
    from proxkit.paths import Path, path

__version__ = "0.1.0"

__all__ = [
    "LMO",
    "Algorithm",
    "Certificate",
    "ConvergenceWarning",
    "InputError",
    "Interrupted",
    "Kinks",
    "Objective",
    "Path",
    "PluginError",
    "Problem",
    "Prox",
    "ProxkitError",
    "Result",
    "Start",
    "State",
    "Status",
    "Suitability",
    "compose",
    "hookimpl",
    "iterate",
    "lmo",
    "names",
    "objective",
    "operator",
    "path",
    "problem",
    "prox",
    "register",
    "scale",
    "solve",
]

# Public names whose modules load on first use, which keeps `import proxkit` cheap.
_LAZY = {
    "Path": "paths",
    "path": "paths",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'proxkit' has no attribute {name!r}")
    return getattr(importlib.import_module(f"proxkit.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
