"""The global minimiser of a quadratic over a ball."""

from collections.abc import Iterator

import attrs

from proxkit.arrays import like
from proxkit.model import Problem
from proxkit.state import Start, State, Suitability, unsuited
from proxkit_plugins.algorithms.special.ball_quadratic import (
    LARGEST_ORDER,
    BallQuadratic,
    is_ball_quadratic,
)


@attrs.frozen
class EigenTrustRegion:
    """Solves (A + λI)x = −b with A + λI ⪰ 0 and λ(radius² − ‖x‖²) = 0, by diagonalising A.

    That minimises xᵀA x + 2bᵀx over the ball, convex or not. λ is reported as `multiplier`.
    A large A is first tried in a small Krylov space, whose answer a Cholesky factor can prove.
    """

    host_only = True
    top_score = 95

    def suitability(self, problem: Problem) -> Suitability:
        if not is_ball_quadratic(problem):
            return unsuited("it takes one stored quadratic of a vector and one Euclidean ball")
        assert problem.shape is not None
        if problem.shape[0] > LARGEST_ORDER:
            return unsuited(f"it diagonalises matrices of at most {LARGEST_ORDER} rows")
        return Suitability(95, "a quadratic over a ball, solved globally through its eigenvectors")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        exact = BallQuadratic.shared(problem, start)
        x = problem.nonsmooth_terms[0].prox(like(exact.minimiser, start.x), 1.0)
        while True:
            yield State(x, step=1.0, details={"multiplier": exact.multiplier}, checkpoint=True)
