"""Where a run starts, and a first look at what each term returns there."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from proxkit.arrays import Array, Shape, copy, largest, like, namespace, zeros
from proxkit.errors import InputError, PluginError, ProxkitError
from proxkit.model import Problem
from proxkit.protocols import LMO, Prepares, Prox, describe, supports
from proxkit.state import Start, State
from proxkit.terms.evaluation import Evaluation, evaluate, reuse
from proxkit.validate import as_array


@contextlib.contextmanager
def prepared(problem: Problem) -> Iterator[Problem]:
    """The problem with a stateful stand-in for each term that needs one, for one run."""
    if not isinstance(problem, Problem):
        advice = "Build one from its terms, as in pk.Problem(loss, penalty)."
        raise InputError(f"problem must be a Problem, not a {type(problem).__name__}. {advice}")
    if not any(supports(term, Prepares) for term in problem.terms):
        yield problem
        return
    with contextlib.ExitStack() as held:
        yield problem.with_terms(
            *(
                held.enter_context(t.prepare()) if supports(t, Prepares) else t
                for t in problem.terms
            )
        )


def make_start(problem: Problem, x0: Any, tol: float) -> Start:
    """A validated start at `x0`, or at the problem's own cold start."""
    if x0 is None:
        x = cold_start(problem, zeros(_shape_of(problem), _template_of(problem)))
    else:
        x = _own_copy(problem, as_array("x0", x0))
    evaluation = evaluate(_smooth_part(problem), x)
    _probe(problem, evaluation)
    return Start(x, evaluation, attainable(tol, x), {}, cold=x0 is None)


def warm_start(problem: Problem, start: Start, state: State) -> Start:
    """A start at where a neighbouring problem's run ended."""
    evaluation = reuse(state.evaluation, _smooth_part(problem), state.x)
    return Start(state.x, evaluation, start.tol, start.workspace, state)


def attainable(tol: float, x: Array) -> float:
    """`tol`, raised to the finest that x's dtype can certify. Zero stays zero."""
    return max(tol, 100 * float(namespace(x).finfo(x.dtype).eps)) if tol else 0.0


def cold_start(problem: Problem, origin: Array) -> Array:
    """The problem's declared start; else the origin, moved into each term's domain in turn."""
    if problem.start is not None:
        return _own_copy(problem, problem.start)
    x = origin
    # A barrier has a gradient, but not at the origin. A data fit's prox is too dear to use.
    barriers = (t for t in problem.smooth_terms if supports(t, Prox) and not hasattr(t, "operator"))
    for term in (*problem.nonsmooth_terms, *barriers):
        with _blaming(term, origin):
            if not supports(term, Prox) and supports(term, LMO):
                x = _checked_array(term, "lmo", term.lmo(0 * origin), origin)
            elif supports(term, Prox) and not _is_in_domain(term, x):
                x = _checked_array(term, "prox", term.prox(copy(x), 1.0), origin)
            else:
                continue
        x = copy(like(x, origin))  # a plugin may reuse the array that it returned
    return x


def _is_in_domain(term: Any, x: Array) -> bool:
    return bool(_checked_value(term, term.value(x)) < math.inf)


def _smooth_part(problem: Problem) -> Any:
    return problem.smooth if problem.composite is None else problem.composite.smooth


def _template_of(problem: Problem) -> Array:
    return np.zeros(0) if problem.template is None else problem.template


def _shape_of(problem: Problem) -> Shape:
    hints = (getattr(term, "default_shape", None) for term in problem.terms)
    for shape in (problem.shape, getattr(problem.start, "shape", None), *hints):
        if shape is not None:
            return tuple(shape)
    raise InputError("No term fixes the variable's shape. Pass `x0`, or `shape=` to the Problem.")


def _own_copy(problem: Problem, x0: Array) -> Array:
    if problem.shape is not None and tuple(x0.shape) != problem.shape:
        raise InputError(f"x0 has shape {tuple(x0.shape)}, but the variable has {problem.shape}.")
    x = x0 if problem.template is None else like(x0, problem.template)
    return copy(x)


def _probe(problem: Problem, evaluation: Evaluation) -> None:
    """Name the term that cannot work at the start, before an algorithm trips over it."""
    x = evaluation.x
    for term in problem.terms:
        with _blaming(term, x):
            if hasattr(term, "gradient"):
                at = reuse(evaluation, term, x)
                _checked_value(term, at.value)
                _checked_array(term, "gradient", at.gradient, x)
            elif supports(term, Prox):
                _checked_value(term, term.value(x))
                _checked_array(term, "prox", term.prox(copy(x), 1.0), x)
            elif hasattr(term, "value"):
                _checked_value(term, term.value(x))


@contextlib.contextmanager
def _blaming(term: Any, x: Array) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except ProxkitError:
        raise
    except (ValueError, IndexError) as error:
        shape = tuple(x.shape)
        raise InputError(
            f"{describe(term)} fails on a variable of shape {shape}: {error}"
        ) from error
    except TypeError as error:
        advice = "`pk.check` tests a term's methods."
        raise PluginError(f"{describe(term)} fails at the start: {error}. {advice}") from error


def _checked_value(term: Any, value: Any) -> Any:
    if value is None or getattr(value, "ndim", 0) != 0:
        got = "None" if value is None else f"an array of shape {tuple(value.shape)}"
        raise PluginError(f"{describe(term)}.value must return a number, but returned {got}.")
    if math.isnan(value):
        raise PluginError(f"{describe(term)}.value is NaN at the start. Check it, or pass an x0.")
    return value


def _checked_array(term: Any, method: str, output: Any, x: Array) -> Array:
    name = f"{describe(term)}.{method}"
    if not hasattr(output, "shape"):
        raise PluginError(f"{name} must return an array, but returned {type(output).__name__}.")
    if tuple(output.shape) != tuple(x.shape):
        shapes = f"{tuple(output.shape)} for a variable of shape {tuple(x.shape)}"
        raise PluginError(f"{name} returned shape {shapes}.")
    if not math.isfinite(largest(output)):
        raise PluginError(f"{name} has NaN or infinity at the start. Check it, or pass an x0.")
    return output
