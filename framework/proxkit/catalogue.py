"""The catalogue page, from the registry: `python -m proxkit.catalogue > docs/catalogue.md`."""

import inspect
import sys
from typing import Any

import numpy as np

from proxkit import protocols as can
from proxkit.errors import ProxkitError
from proxkit.linear.base import HasNormBound, SolvesNormal
from proxkit.registry import Factory, registry

_INTRODUCTION = """\
# Catalogue

Everything that is registered, by kind. `n` is the number of rows of `X`, and each entry's docstring
says more. [CONTRIBUTING.md](../CONTRIBUTING.md#capabilities) explains the capabilities. They
are those of a plain instance: other arguments may add or remove some. This page is the output of
`python -m proxkit.catalogue`, which lists installed plugins too.
"""

_SECTIONS = {
    "objective": ("Objectives", "`pk.objective(name, ...)`"),
    "prox": ("Prox", "`pk.prox(name, ...)`"),
    "lmo": ("LMO", "`pk.lmo(name, ...)`"),
    "operator": ("Operators", "`pk.operator(name, ...)`, for `pk.compose`"),
    "algorithm": ("Algorithms", "`pk.solve(problem, name, ...)`"),
    "step": ("Step rules", "`pk.solve(problem, algorithm, step=name)`, or `pk.step(name, ...)`"),
    "problem": ("Problems", "`pk.problem(name, ...)`"),
}
_KINDS_WITH_CAPABILITIES = ("objective", "prox", "lmo", "operator")

_CAPABILITIES: dict[str, type] = {
    "gradient": can.Objective,
    "prox": can.Prox,
    "lmo": can.LMO,
    "lipschitz": can.HasLipschitz,
    "curvature": can.HasCurvature,
    "rows": can.HasRows,
    "subgradient": can.HasSubgradient,
    "conjugate": can.HasConjugate,
    "dual_norm": can.HasDualNorm,
    "kinks": can.HasKinks,
    "scalar_prox": can.HasScalarProx,
    "groups": can.HasGroups,
    "restrict": can.Restricts,
    "contains": can.HasMembership,
    "norm_bound": HasNormBound,
    "normal_solver": SolvesNormal,
}
_FLAGS = ("indicator", "separable", "quadratic", "orthogonal")
_IMPLIED = {"objective": "gradient", "prox": "prox", "lmo": "lmo"}


def page() -> str:
    """The whole catalogue in Markdown."""
    return "\n".join([_INTRODUCTION, *map(_section, _SECTIONS)])


def _section(kind: str) -> str:
    title, usage = _SECTIONS[kind]
    columns = ["Name", "Formula", "Parameters"]
    columns += ["Capabilities"] * (kind in _KINDS_WITH_CAPABILITIES)
    rows = [columns, ["---"] * len(columns)]
    rows += [_row(kind, name)[: len(columns)] for name in registry.names(kind)]
    table = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows)
    return f"## {title}\n\n{usage}\n\n" + "".join(f"| {line} |\n" for line in table)


def _row(kind: str, name: str) -> list[str]:
    try:
        factory = registry.load(kind, name)
    except ProxkitError as error:
        return [f"`{name}`", str(error), "", ""]
    parameters = ", ".join(map(spelt, inspect.signature(factory).parameters.values()))
    capabilities = capabilities_of(kind, factory)
    return [
        f"`{name}`",
        formula(factory),
        parameters and f"`{parameters}`",
        ", ".join(capabilities),
    ]


def formula(factory: Factory) -> str:
    """The first paragraph of its docstring, on one line."""
    return " ".join((inspect.getdoc(factory) or "").partition("\n\n")[0].split())


def spelt(parameter: inspect.Parameter) -> str:
    default = parameter.default
    if default is parameter.empty:
        return str(parameter.replace(annotation=parameter.empty))
    is_plain = default is None or default is ... or isinstance(default, int | float | str | tuple)
    return f"{parameter.name}={repr(default) if is_plain else type(default).__name__ + '()'}"


def capabilities_of(kind: str, factory: Factory) -> list[str]:
    if kind not in _KINDS_WITH_CAPABILITIES:
        return []
    thing = usual_instance(factory)
    # Solvers use a data fit's loss directly, so what the loss can do counts too.
    is_fit = kind == "objective" and hasattr(thing, "operator")
    found = ["nonconvex"] * (not can.is_convex(thing))
    found += [flag for flag in _FLAGS if getattr(thing, flag, False) in (True, "rows")]
    for word, protocol in _CAPABILITIES.items():
        by_loss = is_fit and word != "prox" and can.supports(thing.inner, protocol)
        if (by_loss or can.supports(thing, protocol)) and word != _IMPLIED.get(kind):
            found.append(word)
    return found


def usual_instance(factory: Factory) -> Any:
    """An instance from the usual meaning of each required parameter, or else the class itself."""
    matrix, vector = np.eye(2), np.array([1.0, 0.0])
    usual: dict[str, Any] = dict.fromkeys(("X", "A", "points", "kernel"), matrix)
    usual |= dict.fromkeys(("y", "a", "b", "c", "weights"), vector)
    usual |= {"shape": (2, 2), "mask": vector > 0, "edges": [[0, 1]], "p": 3}
    usual |= {"value": np.sum, "gradient": np.ones_like, "fn": sum}
    parameters = inspect.signature(factory).parameters.values()
    try:
        return factory(**{p.name: usual.get(p.name, 1) for p in parameters if p.default is p.empty})
    except Exception:
        return factory


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
