"""Which laws apply to a thing, and the report of running them."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Shape, zeros
from proxkit.conformance.algorithm import AlgorithmLaws
from proxkit.conformance.duality import DualityLaws
from proxkit.conformance.laws import Law, Violation
from proxkit.conformance.lmo import OracleLaws
from proxkit.conformance.objective import ObjectiveLaws
from proxkit.conformance.operator import OperatorLaws
from proxkit.conformance.prox import ProxLaws
from proxkit.conformance.report import Failure, Report
from proxkit.conformance.shapes import infer_shape
from proxkit.conformance.step import step_laws
from proxkit.conformance.structure import StructureLaws
from proxkit.conformance.subject import Subject
from proxkit.errors import InputError, unknown
from proxkit.linear.base import Operator
from proxkit.model import Problem
from proxkit.protocols import LMO, Algorithm, Objective, Prepares, Prox, describe, supports
from proxkit.registry import KINDS, registry
from proxkit.terms.compose import Composed
from proxkit.terms.traversal import without_graphs
from proxkit.validate import as_shape

_PROTOCOLS = {kind: KINDS[kind] for kind in ("prox", "objective", "lmo", "operator", "algorithm")}
_PROTOCOLS |= {"term with a subgradient": ("value", "subgradient"), "step rule": KINDS["step"]}


def check(thing: Any, shape: int | Shape | None = None) -> Report:
    """Test a term, operator, algorithm or step rule, and each capability that it declares.

    `thing` is an instance, or the name of an algorithm or a step rule. `shape` is the variable's,
    where the thing does not fix it. The tests are the same at every call. A report with a failure
    is also printed.
    """
    if shape is not None:
        shape = as_shape("shape", shape)
    name = thing if isinstance(thing, str) else type(thing).__name__
    if isinstance(thing, str):
        thing = _named(thing)
    thing = without_graphs(thing)
    passed, failures, notes = [], dict[str, Failure](), dict[str, str]()
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            for prefix, law in _laws(thing, shape, notes):
                if (failure := law.failure()) is None:
                    passed.append(prefix + law.rule)
                else:
                    rule = prefix + failure.rule
                    failures.setdefault(rule, attrs.evolve(failure, rule=rule))
        except Exception as error:
            rule, cause = "its members can be read", "A property, `prepare` or a shape is broken."
            failures[rule] = Failure(rule, f"{type(error).__name__}: {error}", {}, cause)
    held = tuple(rule for rule in dict.fromkeys(passed) if rule not in failures)
    report = Report(name, held, tuple(failures.values()), tuple(notes.values()))
    if not report.ok:
        print(report)
    return report


def _named(name: str) -> Any:
    """The algorithm or step rule of that name. Other kinds need arguments to be built."""
    kinds = [kind for kind in KINDS if name in registry.names(kind)]
    for kind in ("algorithm", "step"):
        if kind in kinds:
            return registry.build(kind, name)
    if kinds and kinds[0] in _PROTOCOLS:
        raise InputError(f"Build it first: pk.check(pk.{kinds[0]}({name!r}, ...)).")
    choices = [*registry.names("algorithm"), *registry.names("step")]
    raise unknown("algorithm or step rule", name, choices)


def _laws(thing: Any, shape: Shape | None, notes: dict[str, str]) -> Iterator[tuple[str, Law]]:
    """Each law, after the words that say which part of the thing it is about."""
    form = Law("it follows a protocol", lambda: _has_protocol(thing))
    if form.failure() is not None:
        yield "", form
    elif supports(thing, Algorithm):
        yield from (("", law) for law in AlgorithmLaws(thing))
    elif supports(thing, Operator):
        yield from (("", law) for law in OperatorLaws(Subject(thing, tuple(thing.input_shape))))
    elif hasattr(thing, "start") and not hasattr(thing, "value") and not supports(thing, LMO):
        yield from (("", law) for law in step_laws(thing))
    else:
        subject = Subject(thing, infer_shape(thing) if shape is None else shape, notes)
        yield from (("", law) for law in _term_laws(subject))
        if supports(thing, Prepares):
            with contextlib.ExitStack() as held:
                live = subject.about(held.enter_context(thing.prepare()), subject.shape)
                yield from (("once prepared, ", law) for law in _term_laws(live))
        if isinstance(thing, Composed):  # solvers use the capabilities of its two parts directly
            image = tuple(thing.forward(zeros(subject.shape, subject.template)).shape)
            for part, part_shape in ((thing.inner, image), (thing.operator, None)):
                for prefix, law in _laws(part, part_shape, notes):
                    yield f"in {describe(part)}, {prefix}", law


def _term_laws(subject: Subject) -> Iterator[Law]:
    thing = subject.thing
    if supports(thing, Objective):
        yield from ObjectiveLaws(subject)
    if supports(thing, Prox):
        yield from ProxLaws(subject)
        yield from StructureLaws(subject)
    if supports(thing, LMO):
        yield from OracleLaws(subject)
    if hasattr(thing, "value") and any(
        hasattr(thing, m) for m in ("gradient", "prox", "subgradient")
    ):
        yield from DualityLaws(subject)


def _has_protocol(thing: Any) -> None:
    if isinstance(thing, type):
        raise Violation(f"{thing.__name__} is a class", "Pass an instance of it.")
    if isinstance(thing, Problem):
        raise Violation("it is a Problem", "Check each of its `terms`.")
    missing = {
        kind: [member for member in members if getattr(thing, member, None) is None]
        for kind, members in _PROTOCOLS.items()
    }
    if isinstance(thing, Composed) or not all(missing.values()):
        return
    begun = [kind for kind in missing if len(missing[kind]) < len(_PROTOCOLS[kind])] or missing
    lacks = (f"as {kind} it lacks `{'`, `'.join(missing[kind])}`" for kind in begun)
    raise Violation("; ".join(lacks), "A method is missing or misspelt.")
