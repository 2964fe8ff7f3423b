"""ADMM for denoising and clustering: a fit to a point, plus lengths of differences."""

import itertools
from collections.abc import Iterator

import attrs
import numpy as np

from proxkit.arrays import Array, to_numpy, zeros
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.linear.base import SolvesNormal
from proxkit.model import Problem
from proxkit.protocols import HasRowSlopes, Prox, supports
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.blocks import Block
from proxkit_plugins.algorithms.splitting.balance import Balance
from proxkit_plugins.algorithms.splitting.common import first_rho, is_quadratic, warm_duals
from proxkit_plugins.algorithms.splitting.row_copies import RowCopies

_RELAXATION = 1.8
_SWEEPS = 8


@attrs.frozen
class FusionAdmm:
    """`admm` for f(x) + Σ slopeᵢ‖(A x)ᵢ‖₂, with each row's ρ in proportion to its slope.

    f is (c/2)‖x − y‖², or a convex term with a prox, which gets a copy of x. An iteration is eight
    over-relaxed ADMM steps, each a solve and one pass over the rows.
    """

    top_score = 80
    max_iter = 5000
    host_only = True

    def suitability(self, problem: Problem) -> Suitability:
        blocks = _blocks(problem)
        if blocks is None:
            return unsuited("it takes a term on x itself and one norm of differences")
        fit, norms = blocks
        solvable = supports(norms.operator, SolvesNormal) and norms.offset is None
        if not (solvable and supports(norms.term, HasRowSlopes)):
            return unsuited(f"{norms.name} is not a sum of row lengths under a map with a solver")
        if problem.smooth_terms and not _curvature(fit, problem):
            return unsuited(f"{fit.name} is not a squared distance to a point")
        if not (problem.smooth_terms or (supports(fit.term, Prox) and problem.convex)):
            return unsuited(f"{fit.name} is not a convex term with a prox")
        reason = f"a linear solve with {fit.name} for x, and a compiled prox for {norms.name}"
        return Suitability(80, reason)

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        blocks, x = _blocks(problem), start.x
        assert blocks is not None
        (fit, norms), rows = blocks, RowCopies(blocks[1], x)
        # States list the copies in the order of the terms, and this method lists the rows first.
        order = slice(None, None, -1 if Splitting.of(problem).nonsmooth[0].direct else 1)
        if c := _curvature(fit, problem):
            copy, centre = None, x - fit.term.gradient(fit.forward(x)) / c
            rhos, splits = [c * rows.first_rho()], [rows.point]
        else:
            copy, scales = _Copy(fit), Scales.shared(problem, start)
            rhos, splits = [rows.first_rho(), first_rho(scales)], [rows.point, fit.forward(x)]
        rhos = getattr(start.previous, "fusion_rhos", rhos)
        duals = warm_duals(start, [norms.forward(x), *splits[1:]][order])[order]
        duals[0], balance = rows.scaled_dual(duals[0]), Balance(rhos, 1, lean=1.5 if c else 0.5)
        while True:
            rows.restart(splits[0], duals[0], rhos[0])
            if copy:
                copy.restart(splits[1], duals[1], rhos[1])
            weight = rhos[0] / (c or rhos[1])
            # Each solve is for the change in x, and so corrects the error of the last.
            solver = getattr(rows.weighted, "rough_normal_solver", rows.weighted.normal_solver)
            solve = solver(1.0, weight)
            for sweep in itertools.count():
                alpha = _RELAXATION if sweep else 0.0
                pull = weight * rows.pull(x, alpha) + (copy.pull(x, alpha) if copy else centre - x)
                if sweep and sweep % _SWEEPS == 0:
                    pairs = [rows.pair(), copy.pair()] if copy else [rows.pair()]
                    splits, duals = map(list, zip(*pairs, strict=True))
                    shown = zip(*[rows.unscaled(*pairs[0]), *pairs[1:]][order], strict=True)
                    point = fit.backward(splits[1]) if copy else x
                    yield State(point, None, None, next(shown), next(shown), {"fusion_rhos": rhos})
                    if balance.is_due() and (revised := balance.revised(rhos, splits, duals)):
                        rhos = revised
                        break
                x = x + solve(pull)


class _Copy:
    """ADMM's copy z of x + offset for a term with a prox. `point` is z + u."""

    def __init__(self, block: Block) -> None:
        self._block = block

    def restart(self, split: Array, dual: Array, rho: float) -> None:
        self.point, self._split, self._rho = split + dual / rho, split, rho

    def pull(self, x: Array, alpha: float) -> Array:
        """Move `point` by α(x + offset − z), and return z − u − x − offset for the new z and u."""
        image = self._block.forward(x)
        self.point = self.point + alpha * (image - self._split)
        self._split = self._block.term.prox(self.point, 1 / self._rho)
        return 2 * self._split - self.point - image

    def pair(self) -> tuple[Array, Array]:
        return self._split, self._rho * (self.point - self._split)


def _blocks(problem: Problem) -> tuple[Block, Block] | None:
    """The term on x itself and the nonsmooth one behind a map, if the problem is those two."""
    if len(problem.terms) != 2 or problem.composite is not None:
        return None
    splitting = Splitting.of(problem)
    fit, norms = sorted(
        (*splitting.smooth, *splitting.nonsmooth), key=lambda b: b.operator is not None
    )
    return (fit, norms) if fit.operator is None and norms in splitting.nonsmooth else None


def _curvature(fit: Block, problem: Problem) -> float:
    """The c of a term (c/2)‖x − y‖², and zero for any other."""
    if not (problem.smooth_terms and problem.shape and is_quadratic(fit)):
        return 0.0
    template = np.zeros(0) if problem.template is None else problem.template
    curvature = to_numpy(fit.term.curvature(zeros(problem.shape, template)))
    return float(curvature.min()) if curvature.min() == curvature.max() else 0.0
