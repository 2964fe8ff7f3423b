"""Convex or not: a search for chords that pass below the graph, and what convexity gives."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Claim, Findings, Lab, Table, experiment, panels
from proxkit_problems.homeworks.common import (
    above_plane,
    around,
    certified,
    differences,
    half_squares,
    iterates,
    symmetric,
    values,
    with_eigenvalues,
)
from proxkit_problems.homeworks.drawing import annotate

Candidate = tuple[str, bool, Callable[[Array], Any], Callable[[], Array]]


def _candidates(rng: Generator) -> list[Candidate]:
    """Each function's name, whether it is convex, its value, and a draw from its domain."""

    def anywhere() -> Array:
        return rng.normal(size=4)

    def positive(size: int = 2) -> Array:
        return np.exp(rng.uniform(-4, 1, size))

    def definite() -> Array:
        return with_eigenvalues(rng, positive(3))[0]

    soft, largest, ball = (
        pk.objective("logsumexp"),
        pk.prox("sum_largest", 1, 2),
        pk.prox("l2_ball"),
    )
    mapped = pk.compose(soft, rng.normal(size=(3, 4)), rng.normal(size=3))
    return [
        ("x² log x, on x > 0", False, lambda x: x[0] ** 2 * np.log(x[0]), lambda: positive(1)),
        ("x₁x₂, on x > 0", False, lambda x: x[0] * x[1], positive),
        ("x₁/x₂, on x > 0", False, lambda x: x[0] / x[1], positive),
        ("x₁^α x₂^(1−α), α = 0.3", False, lambda x: x[0] ** 0.3 * x[1] ** 0.7, positive),
        ("the same, α = 1 (linear)", True, lambda x: x[0] ** 1 * x[1] ** 0, positive),
        ("x₁²/x₂, on x₂ > 0", True, lambda x: x[0] ** 2 / x[1], lambda: positive() - [1, 0]),
        ("log-sum-exp", True, soft.value, anywhere),
        ("the sum of the 2 largest", True, largest.value, anywhere),
        ("a ball's indicator", True, ball.value, lambda: ball.prox(anywhere(), 1)),
        ("negative entropy", True, pk.prox("negative_entropy").value, positive),
        ("the spectral norm", True, pk.prox("spectral", 1).value, lambda: rng.normal(size=(3, 2))),
        (
            "the largest eigenvalue",
            True,
            pk.prox("max_eigenvalue").value,
            lambda: symmetric(rng, 3),
        ),
        ("tr(X⁻¹), on X ≻ 0", True, pk.prox("trace_inverse").value, definite),
        ("log-sum-exp of Ax + b", True, mapped.value, anywhere),
        ("a nonnegative sum", True, pk.Problem(pk.scale(soft, 3), largest).value, anywhere),
        ("a supremum", True, pk.calculus.maximum(mapped, largest).value, anywhere),
    ]


def _chords(lab: Lab) -> Findings:
    count, rows, agreements = lab.size(200, 2000), [], []
    for name, convex, f, draw in _candidates(lab.rng):
        pairs = [(draw(), draw()) for _ in range(count)]
        sides = np.array([(f((x + y) / 2), (f(x) + f(y)) / 2) for x, y in pairs], dtype=float)
        excess = (sides[:, 0] - sides[:, 1]) / (1 + abs(sides[:, 1]))
        worst = np.argmax(excess)
        passes, witness = bool(excess[worst] <= 1e-9), ""
        if not passes:
            x, y = (", ".join(f"{entry:.3g}" for entry in point.flat) for point in pairs[worst])
            witness = f"({x}) and ({y}): {sides[worst, 0]:.4g} > {sides[worst, 1]:.4g}"
        rows.append([name, passes, witness])
        agreements.append((convex, passes == convex))
    columns = ["Function", "Convex", "Counterexample: two points, the midpoint's value, the mean"]
    yield Table(f"{count:,} random chords of each function.", columns, rows)
    for kind, claim in (
        (False, "The first four functions each have a chord that passes below the graph."),
        (True, "No chord of the others does, so compositions, sums and suprema kept convexity."),
    ):
        agreed = [agrees for convex, agrees in agreements if convex == kind]
        yield Claim(claim, all(agreed), f"true of {sum(agreed)} of {len(agreed)} functions")


def _strong_convexity(lab: Lab) -> Findings:
    X, labels, mu = lab.rng.normal(size=(30, 4)), np.arange(30) % 2, 0.2
    problem = pk.Problem(pk.objective("logistic", X, labels), pk.prox("squared_l2", mu))
    f, best = problem.smooth, certified(problem, 1e-12)
    L, x = float(f.lipschitz()), lab.rng.normal(size=4)
    yield (
        rf"Next, $f$ is a logistic loss plus $\frac{{\mu}}{{2}}\Vert x\Vert^2$, so that it is "
        rf"strongly convex with $\mu = {mu}$ and smooth with $L = {L:.3f}$."
    )
    points = around(lab.rng, x)[150:]
    curvatures = np.array([np.linalg.eigvalsh(differences(f.gradient, y)) for y in points])
    yield Claim.at_most(r"No eigenvalue of the Hessian is below $\mu$.", mu, curvatures, 1e-7)
    yield Claim.at_most("None is above $L$.", curvatures, L, 1e-7)
    floor = mu / 2 * np.sum((points - x) ** 2, axis=1)
    claim = r"$f$ lies at least $\frac{\mu}{2}\Vert\delta\Vert^2$ above its tangent plane."
    yield Claim.at_most(claim, floor, above_plane(f, x, f.gradient(x), points))
    bounds = [np.sum(f.gradient(y) ** 2) / (2 * mu) for y in points]
    claim = r"$f - f^* \leq \Vert\nabla f\Vert^2/(2\mu)$."
    yield Claim.at_most(claim, values(f, points) - best.value, bounds)
    ends = [certified(problem, 1e-12, x0=10 * y).x for y in points[-5:]]
    yield Claim.close("Five distant starts reach one minimiser.", ends, [best.x] * 5, 1e-4)

    growth = pk.Problem(pk.objective("function", lambda x: np.exp(x[0]), np.exp))
    run = iterates(growth, "gradient_descent", [0.0], 1000, step=1.0)
    heights = values(growth, run)
    falls = (np.diff(heights) < 0).all() and 0 < heights[-1] < 1e-2
    claim = "The strictly convex $e^x$ has none: each step improves, and 0 is never reached."
    yield Claim(claim, falls, f"after 1000 steps x = {run[-1, 0]:.3f} and eˣ = {heights[-1]:.2e}")


def _consequences(lab: Lab) -> Findings:
    flat = pk.Problem(half_squares(lab.rng.normal(size=(2, 5)), lab.rng.normal(size=2)))
    # Gradient steps never leave the row space, so each start leads to a minimiser of its own.
    starts = lab.rng.normal(size=(4, 5))
    ends = np.array([certified(flat, algorithm="gradient_descent", x0=x).x for x in starts])
    mixtures = values(flat, lab.rng.dirichlet(np.ones(4), 50) @ ends)
    holds = np.ptp(ends, axis=0).max() > 0.1 and mixtures.max() < 1e-6
    evidence = f"they differ by {np.ptp(ends, axis=0).max():.2f}; f ≤ {mixtures.max():.1e} between"
    claim = "Two equations in five unknowns have many minimisers, and their mixtures minimise too."
    yield Claim(claim, holds, evidence)

    hessian, tests = np.diag([2.0, 1.0, -1.0]), []
    saddle = pk.objective("quadratic", hessian)
    for A in lab.rng.normal(size=(40, 3, 2)):
        restricted = pk.compose(saddle, A, lab.rng.normal(size=3))
        turns = np.linspace(0, np.pi, 360)
        rises = above_plane(
            restricted,
            np.zeros(2),
            restricted.gradient(np.zeros(2)),
            np.stack([np.cos(turns), np.sin(turns)], axis=1),
        )
        tests.append((rises.min() >= 0, np.linalg.eigvalsh(A.T @ hessian @ A)[0] >= 0))
    convex, semidefinite = np.transpose(tests)
    claim = (
        r"For a saddle $f$, $f(Az + x_0)$ is convex exactly when $A^\top\nabla^2 f\,A \succeq 0$."
    )
    evidence = f"of 40 random planes {convex.sum()} are convex, and {semidefinite.sum()} pass"
    yield Claim(claim, (convex == semidefinite).all() and 0 < convex.sum() < 40, evidence)

    softplus = pk.compose(pk.objective("logsumexp"), np.array([[0.0], [1.0]]))
    grid = np.linspace(-4, 4, 161)[:, None]
    heights = values(softplus, grid)
    tangents = np.array(
        [heights - above_plane(softplus, x, softplus.gradient(x), grid) for x in grid]
    )
    claim = r"$\log(1 + e^x)$ is the supremum of its tangents."
    yield Claim.close(claim, tangents.max(axis=0), heights)
    figure, (left, right) = panels(
        "A chord below the graph, and tangents that all lie below it.", 2
    )
    xs = np.linspace(0.002, 0.3, 200)
    left.plot(xs, xs**2 * np.log(xs), label=r"$x^2\log x$")
    chord = np.array([0.002, 0.18])
    left.plot(chord, chord**2 * np.log(chord), "o--", label="a chord")
    left.axvline(np.exp(-1.5), color="grey", linestyle=":", label="$e^{-3/2}$, where $f'' = 0$")
    right.plot(grid, tangents[::16].T, color="C1", linewidth=0.7)
    right.plot(grid, heights, label=r"$\log(1 + e^x)$", linewidth=2)
    right.set_ylim(-0.5, 4)
    annotate(left, "$x$")
    annotate(right, "$x$")
    yield figure


@experiment("Convex or not")
def convexity(lab: Lab) -> Findings:
    yield (
        r"A convex function has $f\left(\frac{x + y}{2}\right) \leq \frac{f(x) + f(y)}{2}$. One "
        r"pair that breaks this disproves convexity; finding none is evidence for it, not a proof."
    )
    yield from _chords(lab)
    yield from _strong_convexity(lab)
    yield from _consequences(lab)
