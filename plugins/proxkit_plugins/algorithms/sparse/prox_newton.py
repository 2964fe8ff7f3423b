"""The proximal Newton method."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.model import Problem
from proxkit.protocols import is_convex
from proxkit.state import Start, State, Suitability
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.separable import Restrictor
from proxkit_plugins.algorithms.forward_backward import composite_of
from proxkit_plugins.algorithms.sparse.block import Block, suits_stored_fit
from proxkit_plugins.algorithms.sparse.model_solver import ModelSolver
from proxkit_plugins.algorithms.sparse.newton import NewtonSteps


@attrs.frozen
class ProxNewton:
    """y ← argmin ⟨∇f(x), y − x⟩ + ½(y − x)ᵀ∇²f(x)(y − x) + g(y), then a line search towards y."""

    max_iter = 500
    host_only = True
    top_score = 58

    def suitability(self, problem: Problem) -> Suitability:
        small = problem.shape is not None and math.prod(problem.shape) <= 150
        score = 58 if small and problem.convex else 30
        return suits_stored_fit(problem, score, "a loss with curvature and one prox")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        here, whole = start.evaluation, composite_of(problem).penalty
        assert isinstance(here, FitEvaluation)
        block = Block(here.term, here.x, np.arange(here.x.size))
        penalty = Restrictor(whole, here.x - here.gradient, 1.0)(block.entries, here.x)
        solver = ModelSolver(whole, start)
        newton = NewtonSteps(is_convex(whole), solver.forget_hessian)

        def minimiser(at: FitEvaluation) -> Array:
            if not block.fit.quadratic:
                solver.forget_hessian()
            return solver.minimiser(block, at, penalty, 1e-3)

        while True:
            here = newton.step(block, here, penalty, minimiser)
            yield State(here.x, here, solver.step, checkpoint=True)
