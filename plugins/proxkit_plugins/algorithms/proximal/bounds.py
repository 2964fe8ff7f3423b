"""Bounds on each entry, as a quasi-Newton method sees them."""

import attrs

from proxkit.arrays import Array, clip, like, namespace
from proxkit.model import Problem
from proxkit.protocols import Prox, is_convex, is_indicator, supports
from proxkit.terms.evaluation import Evaluation
from proxkit.terms.separable import is_entrywise
from proxkit_plugins.algorithms.proximal.inverse_hessian import InverseHessian


@attrs.frozen(eq=False)
class Bounds:
    lower: Array
    upper: Array

    @classmethod
    def of(cls, box: Prox, x: Array) -> "Bounds":
        """Read from the projections of two far corners."""
        xp = namespace(x)
        far = xp.full_like(x, float(xp.finfo(x.dtype).max) ** 0.9)
        return cls(like(box.prox(-far, 1.0), x), like(box.prox(far, 1.0), x))

    def clip(self, x: Array) -> Array:
        return clip(x, self.lower, self.upper)

    def direction(self, here: Evaluation, inverse: InverseHessian) -> tuple[Array, Array]:
        """Bertsekas's: an entry that a plain step would take to a bound takes that step.

        Returns it with the mask of the other entries.
        """
        plain = inverse.initial_times(here.gradient)
        reached = here.x - plain
        free = (reached > self.lower) & (reached < self.upper)
        return -namespace(free).where(free, inverse.times(free * here.gradient), plain), free


def has_only_bounds(problem: Problem) -> bool:
    """Whether the one nonsmooth term is a convex set that separates by entries, and so a box."""
    if len(problem.nonsmooth_terms) != 1 or problem.composite is None:
        return False
    (term,) = problem.nonsmooth_terms
    return is_indicator(term) and is_entrywise(term) and is_convex(term) and supports(term, Prox)
