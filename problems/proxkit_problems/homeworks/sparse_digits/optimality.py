"""Subgradients, and the conditions that a minimiser meets."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Claim, Findings, Lab, experiment, panels
from proxkit_problems.homeworks.common import (
    above_plane,
    around,
    certified,
    half_squares,
    iterates,
    values,
)
from proxkit_problems.homeworks.sparse_digits.model import two_blocks


def _exp_l1() -> Any:
    l1 = pk.prox("l1", 1.0)
    return pk.objective(
        "function", lambda x: np.exp(l1.value(x)), lambda x: np.exp(l1.value(x)) * np.sign(x)
    )


@experiment("Subgradients")
def subgradients(lab: Lab) -> Findings:
    yield (
        r"$g$ is a subgradient of $f$ at $x$ if $f(y) \geq f(x) + g^\top(y - x)$ for every $y$. "
        r"Each formula is tried at a point where $f$ has no gradient, against points near and far. "
        r"The evidence compares 0 with the least height of $f$ above that plane."
    )
    a, count = lab.rng.normal(size=4), lab.size(300, 3000)
    plane = pk.prox("hyperplane", a, 1.0)
    x = a / (a @ a)
    inside = np.array([plane.prox(y, 1) for y in around(lab.rng, x, count)])
    claim = r"The indicator of $a^\top x = b$: any multiple of $a$."
    yield Claim.at_most(claim, 0, [above_plane(plane, x, t * a, inside) for t in (-3, 0, 5)])

    tied, lopsided = np.array([2.0, 0.0, 2.0, -2.0]), np.array([3.0, -4.0, 0.0, 0.0])
    left, _, right = np.linalg.svd(lab.rng.normal(size=(3, 3)))
    rank_two = left * [2, 1, 0] @ right
    cases: dict[str, tuple[Any, Array, Any]] = {
        r"$\exp\Vert x\Vert_1$: its value times the signs, with anything in $[-1, 1]$ at a zero.": (
            _exp_l1(), tied / 4, np.exp(1.5) * np.array([1, 0.4, 1, -1])),
        r"$\max(0, x)$ at 0: anything in $[0, 1]$.": (
            pk.prox("pinball", quantile=1.0), np.zeros(1), [0.3]),
        "The sum of the $k$ largest: ones on them, shared out among a tie.": (
            pk.prox("sum_largest", 1.0, 2), np.array([5.0, 1, 1, 0]), [1, 0.3, 0.7, 0]),
        "The maximum: weights that sum to 1, on the largest entries.": (
            pk.prox("maximum", 1.0), tied, [0.25, 0, 0.75, 0]),
        "Two block norms: each block over its norm, or for a zero block any in the unit ball.": (
            two_blocks(4, 2), lopsided, [0.6, -0.8, 0.5, -0.5]),
        r"Nuclear norm: $UV^\top + W$, for $W$ orthogonal to both with $\Vert W\Vert_2 \leq 1$.": (
            pk.prox("nuclear", 1.0), rank_two, left * [1, 1, -0.6] @ right),
        r"$\Vert x\Vert_\infty$: signed weights of total size 1, on the entries of largest size.": (
            pk.prox("linf", 1.0), tied, [0.2, 0, 0.3, -0.5]),
    }  # fmt: skip
    spoiled = []
    for claim, (f, x, g) in cases.items():
        points = around(lab.rng, x, count)
        yield Claim.at_most(claim, 0, above_plane(f, x, np.array(g), points))
        spoiled.append(above_plane(f, x, 4 * np.array(g), points).min())
    yield Claim.at_most("The same test rejects four times each of those seven.", spoiled, -1e-3)

    figure, row = panels("At a kink, many lines through the point stay below the graph.", 2)
    grid = np.linspace(-1, 1, 201)
    drawn = (r"$\max(0, x)$", np.maximum(grid, 0), 0, 0), ("$e^{|x|}$", np.exp(abs(grid)), 1, -1)
    for axes, (name, heights, base, least) in zip(row, drawn, strict=True):
        axes.plot(grid, base + np.outer(grid, np.linspace(least, 1, 5)), "C1", linewidth=0.7)
        axes.plot(grid, heights, linewidth=2.5)
        axes.set(title=f"{name}: slopes from {least} to 1", xlabel="$x$", xticks=[-1, 0, 1])
    yield figure


def _over_a_set(lab: Lab) -> Findings:
    f, simplex = (
        half_squares(lab.rng.normal(size=(8, 5)), lab.rng.normal(size=8)),
        pk.prox("simplex"),
    )
    x = certified(pk.Problem(f, simplex), 1e-12).x
    claim = r"At the minimiser over the simplex, $\nabla f(x)^\top(y - x) \geq 0$ at every vertex."
    yield Claim.at_most(claim, 0, (np.eye(5) - x) @ f.gradient(x), 1e-5)
    centre = np.full(5, 0.2)
    slope = ((np.eye(5) - centre) @ f.gradient(centre)).min()
    yield Claim.at_most("At the simplex's centre, which is not optimal, that fails.", slope, -1e-3)
    slopes, ys = -np.geomspace(1e-3, 1e6, 10), np.geomspace(1e-16, 1, 100)
    dips = (-np.sqrt(ys) - np.outer(slopes, ys)).min(axis=1)
    claim = r"$-\sqrt{x}$ has no subgradient at 0: it dips below every line tried, however steep."
    yield Claim(claim, (dips < 0).all(), f"{(dips < 0).sum()} of 10 slopes down to −10⁶ fail")


def _proxes() -> Findings:
    v, t = np.array([2.0, -1.5, 0.3, -0.2, 0.1]), 0.5
    blocks = [block * max(0, 1 - t / np.linalg.norm(block)) for block in (v[:2], v[2:])]
    for claim, g, formula in (
        ("An indicator's prox is the projection.", pk.prox("box", -1, 1), np.clip(v, -1, 1)),
        (
            r"With $x \geq 0$, the prox of $\Vert x\Vert_1$ is $\max(v - t, 0)$.",
            pk.prox("l1", 1.0, positive=True),
            np.maximum(v - t, 0),
        ),
        (
            r"The prox of two block norms scales each block by $\max(0, 1 - t/\Vert v_B\Vert)$.",
            two_blocks(5, 2),
            np.concatenate(blocks),
        ),
    ):
        yield Claim.close(claim, g.prox(v, t), formula)


@experiment("Optimality and the proximal step")
def conditions(lab: Lab) -> Findings:
    yield (
        r"$x$ is optimal over a convex set if a subgradient has "
        r"$g^\top(y - x) \geq 0$ on all of it."
    )
    yield from _over_a_set(lab)
    X, Y, lam = lab.rng.normal(size=(20, 30)), lab.rng.normal(size=20), 3.0
    f, g = half_squares(X, Y), pk.prox("l1", lam)
    problem = pk.Problem(f, g)
    w = certified(problem, 1e-12).x
    pull, active = X.T @ (Y - X @ w), w != 0
    yield (
        r"For the Lasso $\frac{1}{2}\Vert Y - Xw\Vert^2 + \lambda\Vert w\Vert_1$, "
        r"let $c = X^\top(Y - Xw)$."
    )
    claim = r"$c_j = \lambda\,\mathrm{sign}(w_j)$ wherever $w_j \neq 0$."
    yield Claim.close(claim, pull[active], lam * np.sign(w[active]), 1e-5)
    yield Claim.at_most(r"$|c_j| \leq \lambda$ elsewhere.", abs(pull[~active]), lam)
    figure, axes = panels("A coefficient is nonzero only where its correlation reaches the bound.")
    axes.plot(np.flatnonzero(active), pull[active], "o", label=r"$w_j \neq 0$", markersize=6)
    axes.plot(np.flatnonzero(~active), pull[~active], "x", label="$w_j = 0$", markersize=6)
    axes.hlines([-lam, lam], 0, 29, "grey", "--", label=r"$\pm\lambda$", zorder=1)
    axes.set(xlabel="$j$", ylabel="$c_j$")
    figure.canvas.legend(loc="outside right upper")
    yield figure

    x, t = lab.rng.normal(size=30) / 10, 1 / float(f.lipschitz())
    stepped, ahead = x - t * f.gradient(x), iterates(problem, "ista", x, 1, step=t)[1]
    # The model is this sum, up to a constant.
    model = pk.Problem(pk.scale(pk.objective("squared_distance", stepped), 1 / t), g)
    claim = (
        r"The proximal gradient step $x^+$ minimises the model "
        r"$f(x) + \nabla f(x)^\top(y - x) + \Vert y - x\Vert^2/(2t) + g(y)$."
    )
    yield Claim.at_most(claim, model.value(ahead), values(model, around(lab.rng, ahead)))
    projection = pk.prox("l1_ball", abs(ahead).sum()).prox(stepped, 1)
    claim = r"It is the projection of the gradient step onto $\{y : g(y) \leq g(x^+)\}$."
    yield Claim.close(claim, ahead, projection)
    yield from _proxes()
