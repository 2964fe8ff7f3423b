"""hw5_p4_frank_wolfe.py: an LP oracle in Gurobi, and the method that calls it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Case, Exercise, File, mismatch, numbers
from proxkit_problems.homeworks.convex_toolkit import references, solver_rules
from proxkit_problems.homeworks.convex_toolkit.polytopes import Polytope, polytopes
from proxkit_problems.homeworks.convex_toolkit.samples import between, normal


def _directions(rng: Generator) -> Iterator[Case]:
    sets = list(polytopes(rng))
    for label, constraints, inside, hidden in sets:
        # Pointing up in the first coordinate at least, so that the vertex has a negative entry.
        grad = normal(rng, len(inside))
        grad[0] = 2 + abs(grad).max()
        yield Case(grad, *constraints, label=label, hidden=hidden)
    yield Case(rng.permutation([-1.0, -1.0, 0.5, 2.0]), *sets[1].constraints, label="a tie")
    yield Case(np.zeros(4), *sets[2].constraints, label="a zero gradient", hidden=True)


def as_good_a_vertex(got: Any, expected: Any, inputs: dict[str, Any]) -> str | None:
    """Any feasible point of the least cost is right, whichever way a tie is broken."""
    s = numbers(got)
    if s is None or s.shape != expected.shape or not np.isfinite(s).all():
        return f"the result should be a vector of {len(expected)} finite numbers"
    for rows, low, high in (("A", "", "b"), ("E", "d", "d"), ("", "lb", "ub")):
        image = s if inputs.get(rows) is None else inputs[rows] @ s
        if mismatch(image, np.clip(image, inputs.get(low), inputs[high]), atol=1e-5):
            return f"the result breaks a constraint of {rows or 'lb or ub'}"
    return mismatch(inputs["grad"] @ s, inputs["grad"] @ expected, atol=1e-5, name="its cost")


def black_boxes(target: Any) -> tuple[Any, Any]:
    """f(x) = Σ √(1 + (x − target)²), and its gradient."""
    return (
        lambda x: float(np.hypot(1, x - target).sum()),
        lambda x: (x - target) / np.hypot(1, x - target),
    )


def toward_target(
    function: Any,
    target: Any,
    A: Any,
    b: Any,
    E: Any,
    d: Any,
    lb: Any,
    ub: Any,
    x0: Any,
    **options: int,
) -> Any:
    return function(*black_boxes(target), A, b, E, d, lb, ub, x0, **options)


def _runs(rng: Generator) -> Iterator[Case]:
    sets = list(polytopes(rng))
    for polytope, steps in zip(sets, (1, 3, 12, 8, 10, 10, 5), strict=True):
        arguments = _target(rng, polytope, steps), *polytope.constraints, polytope.inside
        yield Case(*arguments, num_iters=steps, label=polytope.label, hidden=polytope.hidden)
    box = *sets[0].constraints, sets[0].inside
    yield Case(normal(rng, 4), *box, num_iters=0, label="no iterations", hidden=True)
    yield Case(_target(rng, sets[0], 100), *box, label="the default length", hidden=True)


def _target(rng: Generator, polytope: Polytope, steps: int) -> Array:
    """A target on the way to which no two vertices nearly tie, so that the run is unique."""
    region = pk.lmo("highs", *polytope.constraints)

    def end(target: Array) -> Array:
        problem = pk.Problem(pk.objective("function", *black_boxes(target)), region)
        return references.textbook_frank_wolfe(problem, polytope.inside, steps)[-1]

    while True:
        target = polytope.inside + rng.choice([-1, 1], 4) * rng.uniform(0.3, 1.5, 4).round(3)
        nudge = 3e-4 * rng.standard_normal(4)
        if np.allclose(end(target + nudge), end(target - nudge), rtol=0, atol=1e-9):
            return target


def on_each_point(
    function: Any, points: Any, A: Any, b: Any, E: Any, d: Any, lb: Any, ub: Any, **options: float
) -> Any:
    """Each case has points on both sides, so that a constant answer earns nothing."""
    return tuple(function(x, A, b, E, d, lb, ub, **options) for x in points)


def _memberships(rng: Generator) -> Iterator[Case]:
    x = normal(rng, 3)
    row = np.array([[1.0, *normal(rng, 2)]])
    rows, sides = np.vstack([row, normal(rng, 1, 3)]), np.array([0.0, 5.0])
    tight = {
        "an inequality": ((rows, rows @ x + sides, None, None, None, None), 1),
        "an equation, from above": ((None, None, row, row @ x, None, None), 1),
        "an equation, from below": ((None, None, row, row @ x, None, None), -1),
        "a lower bound": ((None, None, None, None, x, None), -1),
        "an upper bound": ((None, None, None, None, None, x), 1),
    }
    for label, (constraints, outward) in tight.items():

        def beyond(*distances: float, outward: int = outward) -> list[Array]:
            return [x + np.array([outward * far, 0, 0]) for far in rng.permutation(distances)]

        yield Case(beyond(0, between(rng, 0.1, 1)), *constraints, label=label)
        yield Case(beyond(4e-9, 3e-8), *constraints, label=f"{label}, near tol", hidden=True)
        yield Case(
            beyond(4e-4, 3e-3), *constraints, tol=1e-3, label=f"{label}, given tol", hidden=True
        )
    everything = list(polytopes(rng))[2]
    points = [everything.inside, everything.inside + 20]
    yield Case(points, *everything.constraints, label="all six parts")
    nothing = [None] * 6
    yield Case([x], *nothing, label="no constraints", hidden=True)


FILE = File(
    "hw5_p4_frank_wolfe.py",
    introduction="""The set is {x : Ax ≤ b, Ex = d, lb ≤ x ≤ ub}. Any of the six may be None, which
    means no such constraint. A bound is a vector, and may have infinite entries. The oracle and
    the method are given only bounded sets that are not empty. Results must be deterministic, and
    are checked to about 1e-6.""",
    imports="import gurobipy as gp\nimport numpy as np\nfrom gurobipy import GRB",
    requires=["gurobipy", "scipy"],
    rules=solver_rules.RULES,
    preflight=solver_rules.licence_works,
    observer=solver_rules.watch_solvers,
    exercises=[
        Exercise(
            "solve_lmo_gurobi(grad, A, b, E, d, lb, ub)",
            """Build a new, silent Gurobi model, and return a vector s of the set that minimises
            ⟨grad, s⟩. Any of several tied answers will do. Check what bounds Gurobi gives a
            variable when you give it none.""",
            40,
            references.solve_lmo_gurobi,
            _directions,
            as_good_a_vertex,
        ),
        Exercise(
            "frank_wolfe(f, grad_f, A, b, E, d, lb, ub, x0, num_iters=100)",
            """Start from `x0`, which is feasible. For t = 0, 1, …, `num_iters` − 1, get s from
            `solve_lmo_gurobi` at the gradient, and set x ← (1 − γ)x + γs with γ = 2/(t + 2). Do
            not project, and do not hand the whole problem to a solver. `f` and `grad_f` are black
            boxes; the tests use f(x) = Σ √(1 + (xᵢ − targetᵢ)²). Return a dict:

            - `x`: the last iterate.
            - `f`: the `num_iters + 1` values of f, beginning at `x0`.""",
            40,
            references.frank_wolfe,
            _runs,
            call=toward_target,
            unchanged=["x0"],
        ),
        Exercise(
            "check_feasible(x, A, b, E, d, lb, ub, tol=1e-8)",
            """Return whether `x` misses no constraint by more than `tol`. Each test calls this on
            a few points.""",
            20,
            references.check_feasible,
            _memberships,
            call=on_each_point,
        ),
    ],
)
