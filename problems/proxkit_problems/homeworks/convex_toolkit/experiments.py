"""What the finished toolkit can do, checked against certified solutions."""

import numpy as np

import proxkit as pk
from proxkit.course import Claim, Findings, Lab, Table, experiment, panels
from proxkit_problems.homeworks.convex_toolkit import references
from proxkit_problems.homeworks.convex_toolkit.frank_wolfe import black_boxes
from proxkit_problems.homeworks.convex_toolkit.lasso import sanity_case
from proxkit_problems.homeworks.convex_toolkit.polytopes import polytopes
from proxkit_problems.homeworks.drawing import annotate


@experiment("Gradient descent on ridge regression")
def ridge(lab: Lab) -> Findings:
    rows, columns = lab.size((60, 40), (600, 400))
    X, y = lab.rng.standard_normal((rows, columns)), lab.rng.standard_normal(rows)
    L = references.lipschitz_constant_least_squares(X)
    yield (
        rf"The objective $F(w) = \|Xw - y\|^2/(2n) + (\lambda/2)\|w\|^2$ is $\lambda$-strongly "
        rf"convex and $(L + \lambda)$-smooth. Here $X$ is {rows} × {columns}, and $L$ = {L:.3f}."
    )
    figure, axes = panels("The error at step $1/(L + \\lambda)$. Dashed lines are the bounds.")
    for lam in (0.03, 0.1, 0.5):
        exact = references.solve_ridge_closed_form(X, y, lam)
        run = references.solve_ridge_gd(X, y, lam, num_iters=10_000)
        optimum = pk.problem("ridge", X, y, lam).value(exact)
        errors = np.array([np.mean(y**2) / 2, *run["objectives"]]) - optimum
        bounds = errors[0] * (L / (L + lam)) ** np.arange(len(errors))
        at = rf"At $\lambda$ = {lam}"
        yield Claim.close(f"{at}, descent ends at the closed form.", run["w"], exact, 1e-6)
        rate = rf"{at}, $F(w_k) - F^* \leq (L/(L + \lambda))^k (F(0) - F^*)$."
        yield Claim.at_most(rate, errors, bounds, 1e-12)
        shown = errors > 1e-13
        (line,) = axes.semilogy(np.flatnonzero(shown), errors[shown], label=rf"$\lambda$ = {lam}")
        axes.semilogy(np.flatnonzero(shown), bounds[shown], "--", color=line.get_color())
    annotate(axes, "iteration $k$", "$F(w_k) - F^*$")
    yield figure


@experiment("Smoothing an image")
def smoothing(lab: Lab) -> Findings:
    side, lam = lab.size(48, 256), 2.0
    down, across = np.mgrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    clean = np.sin(2 * np.pi * down) * np.cos(3 * np.pi * across)
    noisy = clean + 0.5 * lab.rng.standard_normal(clean.shape)
    smooth = pk.solve(pk.problem("smooth_denoise", noisy, lam)).x
    yield rf"We minimise $\|x - y\|^2/2 + \lambda \sum (x_i - x_j)^2$ at $\lambda$ = {lam:g}."
    gradient = references.gradient_smooth_2d(smooth, noisy, lam)
    yield Claim.close("The gradient vanishes at the smoothed image.", gradient, 0, 1e-6)
    before, after = np.std(noisy - clean), np.std(smooth - clean)
    yield Claim.at_most("Smoothing at least halves the error in the pixels.", after, before / 2)
    figure, axes = panels("An image, a noisy copy, and the minimiser for that copy.", 3)
    for panel, title, image in zip(
        axes, ("clean", "noisy", "smoothed"), (clean, noisy, smooth), strict=True
    ):
        panel.imshow(image, cmap="gray", vmin=-1.5, vmax=1.5)
        panel.set_title(title)
        panel.set_axis_off()
    yield figure


@experiment("The Lasso by proximal gradient steps")
def lasso(lab: Lab) -> Findings:
    X, y = sanity_case()
    yield "The data is the handout's sanity case, whose true coefficients are 3, −2, 0, 0 and 1.5."
    runs = {lam: references.lasso_proximal_gd(X, y, lam) for lam in (0.0, 0.05, 10.0)}
    least_squares = np.linalg.lstsq(X, y)[0]
    yield Claim.close(r"$\lambda = 0$ gives least squares.", runs[0.0]["w"], least_squares, 1e-5)
    yield Claim.close(r"$\lambda = 10$ gives zero.", runs[10.0]["w"], 0, 0)
    zeros = np.flatnonzero(runs[0.05]["w"] == 0).tolist()
    yield Claim(r"$\lambda = 0.05$ zeroes entries 2 and 3.", zeros == [2, 3], f"zeros at {zeros}")
    yield Claim.at_most("The objective never rises.", np.diff(runs[0.05]["objective"]), 0, 1e-12)
    rows = [[lam, run["num_iters"], *run["w"]] for lam, run in runs.items()]
    yield Table("The three runs.", [r"$\lambda$", "updates", *(f"$w_{j}$" for j in range(5))], rows)
    path = pk.path(pk.problem("lasso", X, y, 1.0), np.geomspace(5, 0.005, 40))
    ends = np.array([references.lasso_proximal_gd(X, y, lam)["w"] for lam in path.lams])
    yield Claim.close("Along the path, ISTA ends at the certified solutions.", ends, path.x, 1e-4)
    figure, axes = panels("The coefficients: lines are certified, and dots are where ISTA ends.")
    for j, coefficients in enumerate(ends.T):
        (line,) = axes.semilogx(path.lams, path.x[:, j], label=f"$w_{j}$")
        axes.semilogx(path.lams, coefficients, ".", color=line.get_color())
    axes.set(xlabel=r"$\lambda$", ylabel="coefficient")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    yield figure


@experiment("Frank–Wolfe over a polytope")
def frank_wolfe(lab: Lab) -> Findings:
    _, constraints, x0, _ = list(polytopes(lab.rng))[2]
    f, gradient = black_boxes(x0 + np.array([1.0, -1.0, 2.0, 0.5]))
    # HiGHS in place of Gurobi, so that the report needs no licence.
    region = pk.lmo("highs", *constraints)
    problem = pk.Problem(pk.objective("function", f, gradient), region)
    yield (
        r"The function $f(x) = \sum \sqrt{1 + (x_i - c_i)^2}$ is 1-smooth. The set has four "
        r"variables, three inequalities, an equation and a box with a diagonal of $D$."
    )
    points = references.textbook_frank_wolfe(problem, x0, lab.size(300, 3000))[1:]
    steps, optimum = np.arange(1, len(points) + 1), pk.solve(problem, tol=1e-10).value
    errors = np.array([f(x) for x in points]) - optimum
    gaps = [gradient(x) @ (x - region.lmo(gradient(x))) for x in points]
    bounds = 2 * np.sum((constraints[5] - constraints[4]) ** 2) / (steps + 2)
    misses = [references.violation(x, *constraints) for x in points]
    yield Claim.at_most("Every iterate is feasible, with no projection.", misses, 0, 1e-8)
    yield Claim.at_most(r"$f(x_t) - f^* \leq 2D^2/(t + 2)$.", errors, bounds)
    yield Claim.at_most(r"The gap $\nabla f(x)^T (x - s)$ bounds the error.", errors, gaps)
    figure, axes = panels(r"Frank–Wolfe with $\gamma = 2/(t + 2)$, against its two bounds.")
    axes.loglog(steps, bounds, "--", label="$2D^2/(t + 2)$")
    axes.loglog(steps, gaps, linewidth=0.8, label="Frank–Wolfe gap")
    axes.loglog(steps, np.maximum(errors, 1e-12), linewidth=0.8, label="$f(x_t) - f^*$")
    annotate(axes, "iteration $t$", "error")
    yield figure


ALL = [ridge, smoothing, lasso, frank_wolfe]
