"""The condition x = prox(x − t·∇f(x)) that a solution meets, and its linearisation.

With H the Hessian of f and D the Jacobian of the prox, a gradient g on x becomes u on the prox's
output and −t·Du on ∇f, where u = g + (I − tH)Du.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from proxkit.arrays import epsilon, largest, noise_like, norm
from proxkit.errors import InputError
from proxkit.linear.solve import conjugate_gradients, pseudo_inverse
from proxkit.model import Problem
from proxkit.protocols import HasKinks, Prox, describe, is_convex, supports
from proxkit.terms.compose import is_stored_fit
from proxkit.terms.evaluation import evaluate
from proxkit.terms.separable import is_entrywise
from proxkit.torch.response import Response, gradient_of

# The Hessian's block on the moving entries is factored up to these sizes: if a data matrix gives
# it at once, and if it takes a product for each column.
_LARGEST_BLOCK = 3000
_MOST_PRODUCTS = 200


def require_one_prox(problem: Problem) -> None:
    """Refuse a problem that is not smooth terms plus at most one prox."""
    terms = problem.nonsmooth_terms
    is_single = len(terms) == 1 and supports(terms[0], Prox)
    if not (is_single or all(supports(term, HasKinks) for term in terms)):
        names = " and ".join(map(describe, terms))
        raise InputError(
            "A tensor in this problem requires gradients, but a solution has them only for smooth "
            f"terms plus one prox, and there is no single prox for {names}. Detach the tensor, or "
            "solve under torch.no_grad()."
        )


class FixedPoint:
    """A problem at its solution x."""

    def __init__(self, problem: Problem, x: Tensor) -> None:
        self.x, self.terms = x, problem.terms
        self.smooth = [Response(gradient_of, (term,), x) for term in problem.smooth_terms]
        self._fits = list(map(_as_fit, self.smooth))
        gradient = sum((part.output for part in self.smooth), torch.zeros_like(x))
        self.step = self._natural_step(gradient)
        terms = problem.nonsmooth_terms
        for _ in range(12):  # a nonconvex prox leaves x in place only at a short enough step
            self.penalty = Response(self.prox_of, terms, x - self.step * gradient)
            if all(map(is_convex, terms)) or self._is_settled():
                break
            self.step /= 4

    def prox_of(self, terms: tuple[Any, ...], v: Any) -> Any:
        """The prox of the nonsmooth terms' sum."""
        if not terms:
            return v
        if len(terms) == 1 and supports(terms[0], Prox):
            return terms[0].prox(v, self.step)
        merged = Problem(*terms)
        require_one_prox(merged)
        assert merged.composite is not None
        return merged.composite.penalty.prox(v, self.step)

    def _natural_step(self, gradient: Tensor) -> float:
        """The reciprocal of a typical curvature, which balances the two halves of the step."""
        curvature = 0.0
        if len(self._fits) == 1 and self._fits[0] is not None:  # a few columns spare two passes
            steepest = gradient.abs().reshape(-1).topk(min(8, gradient.numel())).indices
            curvature = float(self._block(0, np.sort(steepest.cpu().numpy())).diagonal().mean())
        if not curvature > 0:
            probe = noise_like(tuple(self.x.shape), self.x)
            curvature = norm(self._hessian_times(probe)) / norm(probe)
        if 0 < curvature < math.inf:
            return 1 / curvature
        return (largest(self.x) or 1.0) / (largest(gradient) or 1.0)

    def _is_settled(self) -> bool:
        """Whether the prox returns x, and does so without a jump nearby."""
        shift, v = self.penalty.point - self.x, self.penalty.point
        near = norm(self.penalty.output - self.x) <= 1e-3 * norm(self.x)
        return near and largest(self.penalty.at(v + 1e-3 * shift) - self.x) <= 1e-2 * largest(v)

    def _hessian_times(self, direction: Tensor) -> Tensor:
        products = (self._term_times(place, direction) for place in range(len(self.smooth)))
        return sum(products, torch.zeros_like(direction))

    def _term_times(self, place: int, direction: Tensor) -> Any:
        part, fit = self.smooth[place], self._fits[place]
        if fit is None:
            return part.times(direction)
        return part.site.raised(fit.hessian_times(part.site.working(direction)))

    def adjoint(self, upstream: Tensor) -> tuple[Tensor, Tensor]:
        """What a gradient on x puts on ∇f, and on the prox's output."""
        upstream = self._within_domain(upstream)
        if all(map(is_entrywise, self.penalty.lowered)):
            diagonal = self.penalty.diagonal()
            prox_times = diagonal.mul
            moved = self._factored(diagonal, upstream)
        else:
            prox_times, moved = self.penalty.times, None  # type: ignore[assignment]
        if moved is None:
            moved = self._iterated(prox_times, upstream)
        pulled = upstream + moved - self.step * self._hessian_times(moved)
        error = norm(prox_times(pulled) - moved)
        if not error <= epsilon(self.x) ** 0.35 * norm(upstream):
            raise InputError(
                "The solution has no gradient here: its optimality conditions are singular, as "
                "they are when it is not unique, or too ill-conditioned to solve. A small ridge "
                "term would make them regular."
            )
        return -self.step * moved, pulled

    def _within_domain(self, upstream: Tensor) -> Tensor:
        """The symmetric part, if a smooth term is defined on symmetric matrices alone."""
        x = self.x
        if x.ndim != 2 or x.shape[0] != x.shape[1] or norm(x - x.T) > 1e-4 * norm(x):
            return upstream
        noise = noise_like(tuple(x.shape), x)
        lopsided = x + 1e-3 * largest(x) * (noise - noise.T)
        for part in self.smooth:
            if part.lowered[0].value(part.site.working(lopsided)) == math.inf:
                return (upstream + upstream.T) / 2
        return upstream

    def _factored(self, diagonal: Tensor, upstream: Tensor) -> Tensor | None:
        """Du from (1/D − 1 + tH)·Du = g on the entries that move; None if they are too many."""
        gains = diagonal.reshape(-1).cpu().numpy()
        entries = np.flatnonzero(gains)
        by_products = any(fit is None for fit in self._fits)
        if len(entries) > (_MOST_PRODUCTS if by_products else _LARGEST_BLOCK):
            return None
        moved = np.zeros(len(gains))
        if len(entries):
            system = np.diag(1 / gains[entries] - 1)
            for place in range(len(self.smooth)):
                system = system + self.step * self._block(place, entries)
            moved[entries] = _solved(system, upstream.reshape(-1).cpu().numpy()[entries])
        return torch.from_numpy(moved).to(upstream).reshape(upstream.shape)

    def _block(self, place: int, entries: Any) -> Any:
        if (fit := self._fits[place]) is not None:
            return fit.hessian(entries)
        units = torch.zeros(len(entries), self.x.numel(), dtype=self.x.dtype, device=self.x.device)
        units[np.arange(len(entries)), entries] = 1
        columns = [self._term_times(place, unit.reshape(self.x.shape)) for unit in units]
        block = torch.stack(columns).reshape(len(entries), -1)[:, entries].cpu().numpy()
        return (block + block.T) / 2

    def _iterated(self, prox_times: Any, upstream: Tensor) -> Any:
        """Du from (D − D² + t·DHD)u = Dg, which is symmetric, and semidefinite at a minimum."""

        def multiply(u: Tensor) -> Any:
            moved = prox_times(u)
            return prox_times(u - moved + self.step * self._hessian_times(moved))

        target = prox_times(upstream)
        enough = epsilon(upstream) ** 0.55 * norm(upstream)
        if norm(target) <= enough:
            return torch.zeros_like(upstream)
        steps = min(100 + 10 * upstream.numel(), 20_000)
        return prox_times(conjugate_gradients(multiply, target, enough / norm(target), steps))


def _as_fit(part: Response) -> Any:
    """The evaluation of a loss on a stored matrix, which knows its Hessian; else None."""
    if not is_stored_fit(part.lowered[0]):
        return None
    fit = evaluate(part.lowered[0], part.site.working(part.point))
    part.output = part.site.raised(fit.gradient).to(part.point.dtype)
    return fit


def _solved(system: Any, target: Any) -> Any:
    """The solution, or one of them if the system is singular."""
    try:
        pivots = np.diagonal(np.linalg.cholesky(system)) ** 2
        if np.all(pivots > 1e-10 * np.diagonal(system)):
            return np.linalg.solve(system, target)
    except np.linalg.LinAlgError:
        pass
    return pseudo_inverse(system) @ target
