"""The subgradient method against its error bound."""

import numpy as np

import proxkit as pk
from proxkit.course import Claim, Findings, Lab, experiment, panels
from proxkit_problems.homeworks.common import (
    above_plane,
    around,
    iterates,
    states,
    symmetric,
    values,
)
from proxkit_problems.homeworks.proximal_methods.model import absolute_residuals


def _formulas(lab: Lab) -> Findings:
    yield (
        r"The method needs one subgradient at each point. Each formula is tested by "
        r"$f(y) \geq f(x) + g^\top(y - x)$, comparing 0 with the least height above that plane."
    )
    A, x = lab.rng.normal(size=(6, 3)), lab.rng.normal(size=3)
    highest = pk.compose(pk.prox("maximum", 1.0), A, [1, 1, 0, -1, 0, -2] - A @ x)
    heights = [above_plane(highest, x, A[i], around(lab.rng, x)) for i in (0, 1)]
    yield Claim.at_most(
        "A pointwise maximum: the gradient of any piece that attains it.", 0, heights
    )
    x = np.array([1.5, 0, -2, 0])
    heights = [above_plane(pk.prox("l1", 1.0), x, np.sign(x), around(lab.rng, x))]
    yield Claim.at_most(r"$\Vert x\Vert_1$: the signs of $x$.", 0, heights)
    X = symmetric(lab.rng, 4)
    top, Ys = np.linalg.eigh(X)[1][:, -1], around(lab.rng, X)
    heights = [above_plane(pk.prox("max_eigenvalue"), X, np.outer(top, top), (Ys + Ys.mT) / 2)]
    yield Claim.at_most(
        r"The largest eigenvalue: $vv^\top$, for a unit eigenvector $v$.", 0, heights
    )


@experiment("The subgradient method")
def method(lab: Lab) -> Findings:
    A, solution = lab.rng.normal(size=(20, 5)), lab.rng.normal(size=5)
    problem, x0, count = absolute_residuals(A, A @ solution), np.zeros(5), lab.size(3000, 30_000)
    R, G = np.linalg.norm(solution), np.sqrt(len(A)) * np.linalg.norm(A, 2)
    yield (
        r"With $\Vert x_0 - x^*\Vert \leq R$ and subgradients no longer than $G$, the best of $k$ "
        r"iterates has an error of at most $\dfrac{R^2 + G^2\sum t_i^2}{2\sum t_i}$. Here "
        rf"$f(x) = \Vert Ax - b\Vert_1$, $f^* = 0$, $R = {R:.2f}$, $G = {G:.1f}$ and $k = {count}$."
    )
    fixed, tuned, ks = 0.01, R / (G * np.sqrt(count)), np.arange(1, count + 1)
    rules = {
        "$t = 0.01$": fixed,
        r"$t_i = 0.1/\sqrt{i}$": pk.step("diminishing", 0.1),
        r"$t = R/(G\sqrt{k})$": tuned,
    }
    caption = "The best error so far (dark), each iterate's error (pale), and the bound (dashed)."
    figure, row = panels(caption, 3, sharey=True)
    bests = []
    for axes, (name, rule) in zip(row, rules.items(), strict=True):
        run = states(problem, "subgradient", count, x0=x0, step=rule)
        steps = np.array([state.step for state in run])
        errors = values(problem, [x0, *(state.x for state in run[:-1])])
        best = np.minimum.accumulate(errors)
        bound = (R**2 + G**2 * np.cumsum(steps**2)) / (2 * np.cumsum(steps))
        yield Claim.at_most(
            f"With {name}, the best error is under the bound throughout.", best, bound
        )
        axes.loglog(ks, errors, "C5", alpha=0.5, linewidth=0.6, rasterized=True)
        axes.loglog(ks, best, "C0")
        axes.loglog(ks, bound, "C1--")
        axes.set(title=name, xlabel="iteration")
        bests.append(best)
    row[0].set_ylabel("$f - f^*$")
    yield Claim.at_most("The fixed step ends within $G^2t/2$.", bests[0][-1], G**2 * fixed / 2)
    claim = (
        "Steps that fade, with an infinite sum, keep closing in: ten times as many halve the error."
    )
    yield Claim.at_most(claim, bests[1][-1], bests[1][count // 10] / 2)
    claim = r"The step $R/(G\sqrt{k})$ gives an error of at most $RG/\sqrt{k}$."
    yield Claim.at_most(claim, bests[2][-1], R * G / np.sqrt(count))
    errors = values(problem, iterates(problem, "subgradient", x0, 200, step=fixed))
    kept = pk.solve(problem, "subgradient", x0=x0, step=fixed, tol=0, max_iter=200).value
    rises = int(np.sum(np.diff(errors) > 0))
    evidence = f"{rises} of 200 steps rose; kept {kept:.4g}, best {errors.min():.4g}"
    holds = rises > 0 and np.isclose(kept, errors.min())
    yield Claim("The value can rise, so the method keeps its best iterate.", holds, evidence)
    yield figure
    yield from _formulas(lab)
