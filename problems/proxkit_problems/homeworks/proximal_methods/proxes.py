"""Three proxes, and the proximal point method."""

import numpy as np

import proxkit as pk
from proxkit.course import Claim, Findings, Lab, experiment, panels
from proxkit_problems.homeworks.common import iterates, with_eigenvalues
from proxkit_problems.homeworks.drawing import annotate
from proxkit_problems.homeworks.proximal_methods.model import elastic, linear_system


@experiment("Three proxes")
def three_proxes(lab: Lab) -> Findings:
    yield (
        r"The prox of $g$ at $v$ minimises $t\,g(z) + \frac{1}{2}\Vert z - v\Vert^2$. "
        r"Here $t = 1$."
    )
    vs, alpha = lab.rng.normal(size=(50, 3)), 0.6
    shrunk = vs * np.maximum(0, 1 - 1 / np.linalg.norm(vs, axis=1, keepdims=True))
    claim = r"For $\Vert z\Vert_2$ it is $\max(0, 1 - t/\Vert v\Vert_2)\,v$."
    yield Claim.close(claim, [pk.prox("l2", 1.0).prox(v, 1) for v in vs], shrunk)
    soft = np.sign(vs) * np.maximum(abs(vs) - alpha, 0)
    claim = (
        r"For $\alpha\Vert z\Vert_1 + (1 - \alpha)\Vert z\Vert_2^2$ it is the soft threshold at "
        r"$t\alpha$, divided by $1 + 2t(1 - \alpha)$."
    )
    yield Claim.close(claim, elastic(alpha).prox(vs, 1), soft / (1 + 2 * (1 - alpha)))
    yield (
        r"$\sum_i |z_i|^q$ with $0 < q < 1$ is not convex. Each entry of its prox is the better of "
        r"0 and the larger root of $z + tq\,z^{q-1} = |v|$, with the sign of $v$. So it jumps from "
        r"0 to $\beta = (2t(1 - q))^{1/(2-q)}$, at $|v| = \beta + tq\,\beta^{q-1}$."
    )
    figure, (left, right) = panels(
        "Convex proxes are continuous, and the others jump.", 2, sharey=True
    )
    grid, rivals = np.linspace(-3, 3, 601), np.linspace(-3, 3, 6001)
    left.plot(grid, [pk.prox("l2", 1.0).prox(v, 1)[0] for v in grid[:, None]], label="$|z|$")
    left.plot(grid, elastic(alpha).prox(grid, 1), label=f"${alpha}|z| + {1 - alpha:g}z^2$")
    for q in (0.1, 0.5, 0.9):
        z = pk.prox("lq", 1.0, q).prox(grid, 1)
        searched = (abs(rivals) ** q + (rivals - grid[:, None]) ** 2 / 2).min(axis=1)
        claim = f"For $q = {q}$, no point of a fine grid does better than the prox."
        yield Claim.at_most(claim, abs(z) ** q + (z - grid) ** 2 / 2, searched)
        beta = (2 * (1 - q)) ** (1 / (2 - q))
        jump = beta + q * beta ** (q - 1)
        sides = pk.prox("lq", 1.0, q).prox(jump + np.array([-1e-8, 1e-8]), 1)
        yield Claim.close(f"It jumps from 0 to {beta:.3f} at {jump:.3f}.", sides, [0, beta], 1e-6)
        right.plot(grid, np.where(np.diff(z == 0, append=False), np.nan, z), label=f"$|z|^{{{q}}}$")
    for axes, ylabel in ((left, "prox"), (right, "")):
        axes.plot(grid, grid, ":", color="grey", linewidth=1)
        annotate(axes, "$v$", ylabel)
    yield figure


@experiment("Proximal point is iterative refinement")
def refinement(lab: Lab) -> Findings:
    yield (
        r"On $\frac{1}{2}x^\top Ax - b^\top x$, the proximal point method with step $t$ is "
        r"$x^+ = x + (A + \epsilon I)^{-1}(b - Ax)$, where $\epsilon = 1/t$. Here $A \succeq 0$ is "
        r"8 × 8 with rank 5, and $b$ is in its range, so there are many solutions."
    )
    A, vectors = with_eigenvalues(lab.rng, [0, 0, 0, 0.1, 0.3, 1, 2, 5])
    b, x0 = A @ lab.rng.normal(size=8), lab.rng.normal(size=8)
    nearest = x0 + np.linalg.pinv(A, rcond=1e-10) @ (b - A @ x0)
    figure, axes = panels("The distance to the solution that is nearest the start.")
    runs = {t: iterates(linear_system(A, b), "proximal_point", x0, 40, step=t) for t in (1, 3, 10)}
    refined = [
        [x + np.linalg.solve(A + np.eye(8) / t, b - A @ x) for x in run[:-1]]
        for t, run in runs.items()
    ]
    yield Claim.close("Every step is that refinement.", [run[1:] for run in runs.values()], refined)
    moves = (np.array(list(runs.values())) - x0) @ vectors[:, :3]
    yield Claim.close("No step moves along the null space of $A$.", moves, 0)
    yield Claim.close("So the run reaches the solution nearest its start.", runs[10][-1], nearest)
    for t, run in runs.items():
        axes.semilogy(np.linalg.norm(run - nearest, axis=1), label=f"$t = {t}$")
    annotate(axes, "iteration", "distance")
    yield figure
