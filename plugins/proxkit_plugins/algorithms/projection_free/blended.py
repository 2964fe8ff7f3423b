"""Frank–Wolfe that makes the most of the vertices in hand before it asks for another."""

from collections.abc import Iterator

import attrs

from proxkit.arrays import Array
from proxkit.certificates.oracle import Oracle
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability
from proxkit.validate import as_count, checked
from proxkit_plugins.algorithms.projection_free.corrector import Corrector
from proxkit_plugins.algorithms.projection_free.run import first_active_set, states, suits_oracle
from proxkit_plugins.algorithms.projection_free.smoothing import SmoothedCalls
from proxkit_plugins.algorithms.projection_free.sparse_vertices import (
    suits_batches,
    take_batch,
)
from proxkit_plugins.steps.base import StepRule
from proxkit_plugins.steps.segment.model_based import as_segment_rule


@attrs.frozen
class BlendedFrankWolfe:
    """Take in the oracle's vertex, then minimise over the hull of the vertices in hand.

    That is done by Newton steps on their weights, with curvature from differences of gradients. A
    `step` rule, if given, first moves toward the new vertex. An iteration asks the oracle about the
    gradient once, and up to `extra_calls` times about directions near it. An answer from the set's
    `rough_lmo`, if it has one, counts as a fraction of a call.
    """

    step: StepRule | None = checked(as_segment_rule, None)
    extra_calls: int = checked(as_count, 15, minimum=0)

    max_iter = 5000
    top_score = 60

    def suitability(self, problem: Problem) -> Suitability:
        reason = "a smooth term over a set with an oracle, which it calls sparingly"
        return suits_oracle(problem, self.top_score, reason)

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        active, oracle = first_active_set(problem, start), Oracle.shared(problem, start)
        correct = Corrector(active, self.step)
        smoothed = SmoothedCalls(active, oracle, correct, start.tol, self.extra_calls)

        def update(vertex: Array) -> float:
            if suits_batches(active, vertex):
                return take_batch(active, oracle, correct, self.extra_calls)
            return smoothed(vertex)

        return states(problem, start, active, update, checkpoint=True)
