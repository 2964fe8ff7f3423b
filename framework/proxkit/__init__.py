"""Composite optimisation: write a sum of terms, solve it by name, get a certificate."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from proxkit import calculus as calculus
    from proxkit import screening as screening
    from proxkit.certificates import Certificate as Certificate
    from proxkit.comparison import Comparison as Comparison
    from proxkit.comparison import compare as compare
    from proxkit.conformance import Report as Report
    from proxkit.conformance import check as check
    from proxkit.data import Dataset as Dataset
    from proxkit.data import load as load
    from proxkit.driver import iterate as iterate
    from proxkit.driver import solve as solve
    from proxkit.errors import ConvergenceWarning as ConvergenceWarning
    from proxkit.errors import InputError as InputError
    from proxkit.errors import Interrupted as Interrupted
    from proxkit.errors import PluginError as PluginError
    from proxkit.errors import ProxkitError as ProxkitError
    from proxkit.model import Problem as Problem
    from proxkit.paths import Path as Path
    from proxkit.paths import path as path
    from proxkit.protocols import LMO as LMO
    from proxkit.protocols import Algorithm as Algorithm
    from proxkit.protocols import Objective as Objective
    from proxkit.protocols import Prox as Prox
    from proxkit.registry import hookimpl as hookimpl
    from proxkit.registry import lmo as lmo
    from proxkit.registry import names as names
    from proxkit.registry import objective as objective
    from proxkit.registry import operator as operator
    from proxkit.registry import problem as problem
    from proxkit.registry import prox as prox
    from proxkit.registry import register as register
    from proxkit.registry import step as step
    from proxkit.result import Result as Result
    from proxkit.result import Status as Status
    from proxkit.state import Start as Start
    from proxkit.state import State as State
    from proxkit.state import Suitability as Suitability
    from proxkit.terms.compose import compose as compose
    from proxkit.terms.kinks import Kinks as Kinks
    from proxkit.terms.scale import scale as scale

__version__ = "0.1.0"

# Every public name loads on first use, so that `import proxkit` does not even import NumPy.
_EXPORTS = {
    "certificates": ("Certificate",),
    "comparison": ("Comparison", "compare"),
    "conformance": ("Report", "check"),
    "data": ("Dataset", "load"),
    "driver": ("iterate", "solve"),
    "errors": ("ConvergenceWarning", "InputError", "Interrupted", "PluginError", "ProxkitError"),
    "model": ("Problem",),
    "paths": ("Path", "path"),
    "protocols": ("LMO", "Algorithm", "Objective", "Prox"),
    "registry": (
        "hookimpl",
        "lmo",
        "names",
        "objective",
        "operator",
        "problem",
        "prox",
        "register",
        "step",
    ),
    "result": ("Result", "Status"),
    "state": ("Start", "State", "Suitability"),
    "terms.compose": ("compose",),
    "terms.kinks": ("Kinks",),
    "terms.scale": ("scale",),
}
_HOMES = {name: module for module, exported in _EXPORTS.items() for name in exported}

__all__ = sorted([*_HOMES, "calculus", "screening"])


def __getattr__(name: str) -> Any:
    if name in ("calculus", "estimators", "screening", "torch"):
        return importlib.import_module(f"proxkit.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'proxkit' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"proxkit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
