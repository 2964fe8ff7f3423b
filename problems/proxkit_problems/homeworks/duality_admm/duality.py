"""Two uses of duality: a certificate for a nonconvex problem, and discarding features."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Claim, Findings, Lab, Table, experiment, panels
from proxkit_problems.homeworks.common import certified
from proxkit_problems.homeworks.drawing import annotate
from proxkit_problems.homeworks.duality_admm.model import ball_problems, lasso


def _dual(A: Array, b: Array, lam: float) -> float:
    return float(-b @ np.linalg.pinv(A + lam * np.eye(len(b)), rcond=1e-10) @ b - lam)


def _draw_disc(axes: Any, A: Array, b: Array, x: Array) -> None:
    grid = np.stack(np.meshgrid(*[np.linspace(-1.3, 1.3, 80)] * 2), axis=-1)
    heights = np.sum(grid @ A * grid, axis=-1) + 2 * grid @ b
    axes.contour(grid[..., 0], grid[..., 1], heights, 14, linewidths=0.8)
    turns = np.linspace(0, 2 * np.pi, 200)
    axes.plot(np.cos(turns), np.sin(turns), "k")
    axes.plot(*x, "C1*", markersize=14)
    axes.set_aspect("equal")
    axes.grid(False)


@experiment("The trust-region problem has no duality gap")
def trust_region(lab: Lab) -> Findings:
    yield (
        r"Minimise $x^\top Ax + 2b^\top x$ over $\Vert x\Vert \leq 1$, for any symmetric $A$. A "
        r"feasible $x$ is a global minimiser exactly when some $\lambda \geq 0$ meets the three "
        r"conditions below. The dual function is $-b^\top(A + \lambda I)^{+}b - \lambda$. In the "
        r"hard case $b$ is orthogonal to the lowest eigenvector, which must be added to reach the "
        r"sphere. Each kind of problem is solved through the eigendecomposition of $A$."
    )
    order, found, rows = lab.size(6, 50), [], []
    for name, (A, b) in ball_problems(lab.rng, order).items():
        result = certified(pk.problem("trust_region", A, b))
        x, lam = result.x, result.multiplier
        shifted, primal, dual = A + lam * np.eye(order), x @ A @ x + 2 * b @ x, _dual(A, b, lam)
        lowest, length = np.linalg.eigvalsh(shifted)[0], np.linalg.norm(x)
        found.append((lam, length, lowest, np.linalg.norm(shifted @ x + b), primal, dual))
        rows.append([name, lam, length, round(lowest, 10) + 0.0, primal, dual])
    lams, lengths, lowests, misses, primals, duals = np.array(found).T
    yield Claim.at_most(r"$\Vert x\Vert \leq 1$.", lengths, 1)
    yield Claim.at_most(r"$\lambda \geq 0$ and $A + \lambda I \succeq 0$.", 0, [lams, lowests])
    yield Claim.close(r"$(A + \lambda I)x = -b$.", misses, 0)
    yield Claim.close(r"$\lambda(1 - \Vert x\Vert^2) = 0$.", lams * (1 - lengths**2), 0)
    yield Claim.close("The dual value equals the primal value.", duals, primals)
    columns = ["Problem", r"$\lambda$", r"$\Vert x\Vert$", r"$\lambda_{\min}(A + \lambda I)$"]
    yield Table(f"Five problems in {order} dimensions.", [*columns, "Primal", "Dual"], rows)

    A, b = np.diag([-2.0, 1.0]), np.array([0.4, 0.6])
    best = certified(pk.problem("trust_region", A, b))
    ball = pk.Problem(pk.objective("quadratic", 2 * A, 2 * b), pk.prox("l2_ball"))
    local = pk.solve(ball, "projected_gradient", x0=np.array([1.0, 0.0]), step=0.05)
    lowest = -local.x @ (A @ local.x + b) + A[0, 0]
    evidence = f"value {local.value:.4f} against {best.value:.4f}; least eigenvalue {lowest:.3f}"
    claim = (
        r"A merely local minimiser, found by projected gradient, breaks $A + \lambda I \succeq 0$."
    )
    yield Claim(claim, local.converged and local.value > best.value + 1e-6 and lowest < 0, evidence)
    caption = "Global minimisers (stars) and a local one (dot). The dual touches the optimal value."
    figure, (easy, hard, gap) = panels(caption, 3)
    _draw_disc(easy, A, b, best.x)
    easy.plot(*local.x, "C0o", markersize=8)
    _draw_disc(hard, A, b * [0, 2], certified(pk.problem("trust_region", A, b * [0, 2])).x)
    grid = np.linspace(2.1, 3.5, 100)
    gap.plot(grid, [_dual(A, b, lam) for lam in grid], label="dual")
    gap.axhline(best.value, color="C1", linestyle="--", label="primal optimum")
    annotate(gap, r"$\lambda$", title="the indefinite problem's dual")
    easy.set_title("indefinite")
    hard.set_title("the hard case")
    yield figure


@experiment("Safe screening")
def screening(lab: Lab) -> Findings:
    digits = lab.digits()
    X, Y = digits.train.first(lab.size(1200, 10_000)).rows().T, digits.test.first(1).rows()[0]
    yield (
        r"For $\frac{1}{2}\Vert Y - X\beta\Vert^2 + \lambda\Vert\beta\Vert_1$, let "
        r"$f(z) = \frac{1}{2}\Vert z - Y\Vert^2$. The dual maximises $-f^*(-u) = u^\top Y - "
        r"\frac{1}{2}\Vert u\Vert^2$ over $\Vert X^\top u\Vert_\infty \leq \lambda$. Here $Y$ is "
        rf"a test image of {digits.source}, and the columns of $X$ are "
        rf"{X.shape[1]:,} training images."
    )
    top = abs(X.T @ Y).max()
    lams = top * np.geomspace(1, 0.02, lab.size(50, 100))
    path = pk.path(lasso(X, Y, 1.0), lams, tol=1e-11)
    duals, active = Y - path.x @ X.T, path.x != 0
    pulls = duals @ X / lams[:, None]
    yield Claim.at_most(r"Along the path, $u = Y - X\beta$ is feasible.", abs(pulls), 1, 1e-6)
    claim = r"$X_k^\top u = \lambda\,\mathrm{sign}(\beta_k)$ wherever $\beta_k \neq 0$."
    yield Claim.close(claim, pulls[active], np.sign(path.x[active]), 1e-6)
    values = duals @ Y - np.sum(duals**2, axis=1) / 2
    yield Claim.close("Its dual value equals the primal value.", values, path.values, 1e-7)
    claim = r"Above $\lambda_{\max} = \Vert X^\top Y\Vert_\infty$, every coefficient is zero."
    yield Claim.close(claim, certified(lasso(X, Y, 1.001 * top)).x, 0, 0)

    masks = []
    for i, lam in enumerate(lams):
        lab.progress(i / len(lams), "screening")
        problem, previous = lasso(X, Y, lam), path.x[max(i - 1, 0)]
        masks.append((pk.screening.safe(problem), pk.screening.gap_safe(problem, previous)))
    safe, gap_safe = np.swapaxes(masks, 0, 1)
    reach = np.outer(1 - lams / top, np.linalg.norm(X, axis=0) * np.linalg.norm(Y))
    margins = 1 - (abs(X.T @ Y) + reach) / lams[:, None]
    differing = int(np.sum((safe != (margins > 0)) & (abs(margins) > 1e-5)))
    claim = (
        r"SAFE discards feature $k$ when $|X_k^\top Y| + \Vert X_k\Vert\,\Vert Y\Vert\,"
        r"(1 - \lambda/\lambda_{\max}) < \lambda$."
    )
    yield Claim(claim, differing == 0, f"{differing} of {safe.size:,} decisions differ from that")
    rules = {"SAFE": safe, r"gap-safe, from the previous $\lambda$": gap_safe}
    figure, axes = panels("The share of the features that each rule discards.", height=3.6)
    for name, mask in rules.items():
        wrong = int(np.sum(mask & active))
        evidence = f"{wrong} active among {mask.sum():,} discarded"
        yield Claim(f"No active feature is dropped by {name}.", wrong == 0 < mask.sum(), evidence)
        axes.semilogx(lams / top, mask.mean(axis=1), label=name)
    axes.semilogx(lams / top, 1 - active.mean(axis=1), ":", color="grey", label="truly zero")
    axes.set(xlabel=r"$\lambda/\lambda_{\max}$", ylabel="share discarded")
    axes.legend(loc="center left")
    yield Claim.at_most("The gap-safe rule discards more in all.", safe.mean(), gap_safe.mean())
    yield figure
