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
    from proxkit import calculus, screening
    from proxkit.comparison import Comparison, compare
    from proxkit.conformance import Report, check
    from proxkit.data import Dataset, load
    from proxkit.paths import Path, path

__version__ = "0.1.0"

__all__ = [
    "LMO",
    "Algorithm",
    "Certificate",
    "Comparison",
    "ConvergenceWarning",
    "Dataset",
    "InputError",
    "Interrupted",
    "Kinks",
    "Objective",
    "Path",
    "PluginError",
    "Problem",
    "Prox",
    "ProxkitError",
    "Report",
    "Result",
    "Start",
    "State",
    "Status",
    "Suitability",
    "calculus",
    "check",
    "compare",
    "compose",
    "hookimpl",
    "iterate",
    "lmo",
    "load",
    "names",
    "objective",
    "operator",
    "path",
    "problem",
    "prox",
    "register",
    "scale",
    "screening",
    "solve",
]

# Public names whose modules load on first use, which keeps `import proxkit` cheap.
_LAZY = {
    "Comparison": "comparison",
    "compare": "comparison",
    "Report": "conformance",
    "check": "conformance",
    "Dataset": "data",
    "load": "data",
    "Path": "paths",
    "path": "paths",
}


def __getattr__(name: str) -> Any:
    if name in ("calculus", "estimators", "screening", "torch"):
        return importlib.import_module(f"proxkit.{name}")
    if name not in _LAZY:
        raise AttributeError(f"module 'proxkit' has no attribute {name!r}")
    return getattr(importlib.import_module(f"proxkit.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
