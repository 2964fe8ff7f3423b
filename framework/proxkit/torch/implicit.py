"""Gradients of a solution, by implicit differentiation: no iteration is recorded."""

import warnings
from collections.abc import Callable
from typing import Any

import attrs
import torch
from torch import Tensor

from proxkit.arrays import epsilon, is_tensor
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.model import Problem
from proxkit.result import Result
from proxkit.state import State
from proxkit.terms.traversal import ENTER, Contents, rebuilt
from proxkit.torch.fixed_point import FixedPoint, require_one_prox
from proxkit.torch.refusal import refused
from proxkit.torch.response import gradient_of, in_tensors, tracked_in


def differentiable(problem: Problem, result: Result) -> Result:
    """The result with an `x` that carries gradients to each tensor that requires them."""
    parameters = tracked_in(problem.terms)
    if not parameters and not any(uses_hidden(term, result.x) for term in problem.terms):
        return result
    require_one_prox(problem)
    solution = _Solution(problem, result)
    x = _Implicit.apply(solution, *solution.hidden_outputs(), *parameters)  # type: ignore[no-untyped-call]
    message = "Only a result's `x` has gradients. Compute this from `x`, or detach it."
    dual, details = refused(message, [x], (result.dual, result.details))
    return attrs.evolve(result, x=x, dual=dual, details=details)


def refusing(problem: Problem, state: State) -> State:
    """The state with arrays that raise an error if a gradient reaches them."""
    sources = tracked_in(problem.terms)
    if not sources and any(uses_hidden(term, state.x) for term in problem.terms):
        sources = [torch.zeros((), requires_grad=True)]
    message = "An iterate has no gradient. Use `solve`, whose `x` has, or detach the iterate."
    arrays = {name: getattr(state, name) for name in ("x", "splits", "duals", "details")}
    return attrs.evolve(state, **refused(message, sources, arrays)) if sources else state


def _recorded(function: Callable[[Any], Any], terms: Any, x: Tensor) -> Tensor | None:
    """`function(terms)`, if it depends on tensors that require gradients but are out of sight.

    Those are the ones that a closure or a module holds. Only autograd can reach them.
    """
    if not Contents.of(terms).has_outside_code:
        return None
    with warnings.catch_warnings(action="ignore"):
        try:
            output = function(in_tensors(terms, x))
        except Exception:
            return None  # it is not written in torch
    return output if is_tensor(output) and output.requires_grad else None


def uses_hidden(term: Any, x: Tensor) -> bool:
    """Whether a closure or a module in the term holds a tensor that requires gradients."""
    calls = [lambda t: t.value(x.clone()), lambda t: t.prox(x.clone(), 1.0)]
    calls += [lambda t: t.gradient(x.clone()), lambda t: t.lmo(x.clone())]
    return any(_recorded(call, term, x) is not None for call in calls)


class _Solution:
    """What the backward pass needs. Its work is put off until then."""

    def __init__(self, problem: Problem, result: Result) -> None:
        self.problem, self.result, self.x = problem, result, result.x.clone()
        self._hidden_gradients = self._hidden_proxes = 0

    @cached
    def _fixed_point(self) -> FixedPoint:
        with torch.no_grad():
            if self.x.dtype != torch.float64:
                try:
                    return FixedPoint(_in_double(self.problem), self.x.double())
                except (RuntimeError, TypeError):
                    pass  # a closure or a module holds single precision
            return FixedPoint(self.problem, self.x)

    def hidden_outputs(self) -> list[Tensor]:
        """The gradients and the prox at x, as far as they depend on tensors out of sight."""
        x, problem = self.x, self.problem
        outputs = [
            _recorded(lambda terms: gradient_of(terms, x.clone()), (term,), x)
            for term in problem.smooth_terms
        ]
        self._hidden_gradients = sum(output is not None for output in outputs)
        if any(uses_hidden(term, x) for term in problem.nonsmooth_terms):
            point = self._fixed_point
            v = point.penalty.point.to(x.dtype, copy=True)
            outputs.append(_recorded(lambda ts: point.prox_of(ts, v), problem.nonsmooth_terms, x))
            self._hidden_proxes = 1
            if outputs[-1] is None:
                raise _cut_off("prox")
        if sum(uses_hidden(term, x) for term in problem.smooth_terms) > self._hidden_gradients:
            raise _cut_off("gradient")
        return [output for output in outputs if output is not None]

    def gradients(self, upstream: Tensor) -> list[Tensor]:
        """For the hidden outputs, and then for the parameters."""
        self._require_accuracy()
        if not torch.isfinite(upstream).all():
            raise InputError("The gradient that reached the solution has NaN or infinity.")
        point = self._fixed_point
        on_gradient, on_prox = point.adjoint(upstream.to(point.x.dtype))
        parts = [*((part, on_gradient) for part in point.smooth), (point.penalty, on_prox)]
        totals: dict[int, Tensor] = {}
        for part, weights in parts:
            for parameter, found in zip(part.parameters, part.pulled_back(weights), strict=True):
                key = id(parameter)
                totals[key] = totals[key] + found if key in totals else found
        if not all(torch.isfinite(total.sum()) for total in totals.values()):
            raise InputError("The solution's gradient has NaN or infinity: a term has no slope.")
        hidden = [on_gradient] * self._hidden_gradients + [on_prox] * self._hidden_proxes
        return [*hidden, *(totals[id(p)] for p in tracked_in(point.terms))]

    def _require_accuracy(self) -> None:
        result = self.result
        if not result.converged and result.certificate.value > max(1e-8, 1e3 * epsilon(self.x)):
            raise InputError(
                f"The run ended unconverged ({result.status}, {result.certificate.kind} "
                f"{result.certificate.value:.1e}), and only a solution has gradients. "
                f"{result.advice}"
            )


def _cut_off(method: str) -> InputError:
    return InputError(
        f"A term uses a tensor that requires gradients, but autograd cannot follow it through the "
        f"term's `{method}`. Make the tensor an attribute of the term, or detach it."
    )


def _in_double(problem: Problem) -> Problem:
    """The problem with its tensors in double precision, where differences are accurate."""
    copies: dict[int, Tensor] = {}

    def visit(value: Any, field: Any) -> Any:
        if not (is_tensor(value) and value.is_floating_point()):
            return ENTER
        if id(value) not in copies:
            copies[id(value)] = value.detach().double().requires_grad_(value.requires_grad)
        return copies[id(value)]

    return problem.with_terms(*rebuilt(problem.terms, visit))


class _Implicit(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, solution: _Solution, *inputs: Tensor) -> Any:
        ctx.solution = solution
        ctx.save_for_backward(*inputs)  # so that a change in place is noticed
        return solution.x.clone()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Any:
        inputs = ctx.saved_tensors
        with torch.no_grad():
            found = ctx.solution.gradients(upstream)
            gradients = [g.to(given) for g, given in zip(found, inputs, strict=True)]
        message = "A solution has first derivatives only."
        return None, *refused(message, [upstream, *inputs], gradients)
