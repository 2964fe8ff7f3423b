"""The experiments of gradient-descent."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.course import Claim, Findings, Lab, Table, experiment, panels
from proxkit_problems.homeworks.common import (
    above_plane,
    around,
    differences,
    half_squares,
    iterates,
    values,
)
from proxkit_problems.homeworks.drawing import annotate
from proxkit_problems.homeworks.gradient_descent import functions


@experiment("The gradient of least squares")
def gradient(lab: Lab) -> Findings:
    X, Y, theta = (lab.rng.normal(size=size) for size in ((30, 8), 30, 8))
    f, formula = half_squares(X, Y), X.T @ (X @ theta - Y)
    yield (
        r"Let $f(\theta) = \frac{1}{2}\Vert X\theta - Y\Vert^2$, with a random 30 × 8 matrix $X$. "
        r"A right gradient $g$ leaves a remainder $f(\theta + hd) - f(\theta) - h\,g^\top d$ of "
        r"order $h^2$. A wrong one leaves a remainder of order $h$."
    )
    claim = r"Central differences of $f$ give $X^\top(X\theta - Y)$."
    yield Claim.close(claim, differences(f.value, theta), formula, 1e-7)
    yield Claim.close("The solvers use that gradient.", f.gradient(theta), formula)
    lengths = np.geomspace(1e-5, 1, 16)
    points = theta + np.outer(lengths, lab.rng.normal(size=8))
    right, wrong = (abs(above_plane(f, theta, g, points)) for g in (formula, X.T @ X @ theta))
    order = np.polyfit(np.log(lengths), np.log(right), 1)[0]
    yield Claim.close("The remainder is of order 2.", order, 2, 0.01)
    figure, axes = panels("The remainder of the linear model, along one direction.")
    axes.loglog(lengths, right, "o-", label=r"$g = X^\top(X\theta - Y)$")
    axes.loglog(lengths, wrong, "s-", label=r"$g = X^\top X\theta$ (wrong)")
    annotate(axes, "$h$", "remainder")
    yield figure


@experiment("When the step is too long")
def stability(lab: Lab) -> Findings:
    yield (
        r"On $x^2/2$ a step $t$ multiplies $x$ by $1 - t$, so the run diverges for $t > 2$. Least "
        r"squares does the same along each eigenvector of $X^\top X$, so its limit is "
        r"$2/\lambda_{\max}$, unless the start has no error along the top eigenvector."
    )
    figure, (left, right) = panels("The distance to the minimiser, on each side of the limit.", 2)
    parabola = pk.Problem(pk.objective("squared_distance", np.zeros(1)))
    ends = {}
    for step in (0.5, 1.9, 2.0, 2.1):
        run = iterates(parabola, "gradient_descent", [1.0], 40, step=step)[:, 0]
        left.semilogy(abs(run), label=f"$t = {step}$")
        ends[step] = abs(run[-1])
    evidence = ", ".join(f"step {step}: |x| = {end:.3g}" for step, end in ends.items())
    shrinks = max(ends[0.5], ends[1.9]) < 0.1 and np.isclose(ends[2.0], 1) and ends[2.1] > 10
    yield Claim(
        r"On $x^2/2$, $|x|$ shrinks for $t < 2$, stays put at 2 and grows above.", shrinks, evidence
    )

    X, Y = lab.rng.normal(size=(40, 5)), lab.rng.normal(size=40)
    problem, best = pk.Problem(half_squares(X, Y)), np.linalg.lstsq(X, Y)[0]
    curvatures, directions = np.linalg.eigh(X.T @ X)
    starts, growth = lab.rng.normal(size=(lab.size(20, 200), 5)), {}
    for share in (0.5, 0.98, 1.02, 1.1):
        step = share * 2 / curvatures[-1]
        runs = np.array([iterates(problem, "gradient_descent", x, 400, step=step) for x in starts])
        errors = np.linalg.norm(runs - best, axis=2)
        growth[share] = errors[:, -1] / errors[:, 0]
        right.semilogy(errors[0, :101], label=rf"$t = {share} \cdot 2/\lambda_{{\max}}$")
    yield Claim.at_most("At 0.98 of the limit, every start's error shrinks.", growth[0.98], 1e-4)
    yield Claim.at_most("At 1.02 of the limit, every start's error grows.", 100, growth[1.02])
    step, special = 1.02 * 2 / curvatures[-1], best + directions[:, 0]
    error = np.linalg.norm(
        iterates(problem, "gradient_descent", special, 100, step=step)[-1] - best
    )
    claim = "At that step, a start with no error along the top eigenvector still closes in."
    yield Claim.at_most(claim, error, 1e-6)
    annotate(left, "iteration", "distance", title="$x^2/2$")
    annotate(right, "iteration", title="least squares")
    yield figure


@experiment("The step chooses the minimum")
def two_wells(lab: Lab) -> Findings:
    yield (
        r"$f(x) = \dfrac{10x^2 + e^{3(x-3)}\left((x-10)^2/2 + 50\right)}{1 + e^{3(x-3)}}$ has a "
        r"sharp minimum near 0, of curvature about 20, and a wide one near 10, of curvature about "
        r"1. A minimum holds a run only if the step is below 2 over its curvature. As a blend of "
        r"two parabolas with logistic weights, $f$ is evaluated without overflow."
    )
    far = functions.two_wells([-1e3, 1e3])
    yield Claim.close("At ±1000, $f$ equals its nearer parabola.", far, [1e7, 990**2 / 2 + 50])
    problem, starts = functions.two_wells_problem(), lab.rng.uniform(-5, 20, lab.size(200, 2000))
    minima = [pk.solve(problem, "gradient_descent", x0=[x]).x[0] for x in (0.0, 10.0)]
    yield Claim.close("The minima are near 0 and 10.", minima, [0, 10], 1e-2)
    caption = "The first 80 starts, drawn on $f$ and marked by where 3000 iterations leave them."
    figure, row = panels(caption, 3, sharey=True)
    grid, counts = np.linspace(-5, 20, 500), {}
    for axes, step in zip(row, (0.01, 0.3, 4.0), strict=True):
        ends = iterates(problem, "gradient_descent", starts, 3000, step=step)[-1]
        sharp, wide = (abs(ends - minimum) < 1e-4 for minimum in minima)
        fates = {"sharp minimum": sharp, "wide minimum": wide, "neither": ~(sharp | wide)}
        axes.plot(grid, functions.two_wells(grid), color="grey", linewidth=1)
        for marker, (fate, mask) in zip("o^x", fates.items(), strict=True):
            shown = starts[:80][mask[:80]]
            axes.plot(shown, functions.two_wells(shown), marker, label=fate)
        axes.set(title=f"step {step:g}", xlabel="start")
        counts[step] = [int(mask.sum()) for mask in fates.values()]
    row[0].set_ylabel("$f$")
    row[0].legend()
    told = {step: "{} sharp, {} wide, {} neither".format(*found) for step, found in counts.items()}
    both = min(counts[0.01][:2]) > 0 and counts[0.01][2] == 0
    yield Claim("Step 0.01 finds either minimum, depending on the start.", both, told[0.01])
    yield Claim("Step 0.3 always finds the wide one.", counts[0.3][1] == len(starts), told[0.3])
    yield Claim("Step 4 mostly does not converge.", counts[4.0][2] > len(starts) / 2, told[4.0])
    yield figure


@experiment("Smoothness")
def smoothness(lab: Lab) -> Findings:
    yield (
        r"If the gradient of $f$ is $L$-Lipschitz, then $|f(x + \delta) - f(x) - \nabla f(x)^\top"
        r"\delta| \leq \frac{L}{2}\Vert\delta\Vert^2$. The Huber function with threshold 1 has "
        r"$L = 1$, and so $\sum_i \mathrm{huber}(a_i^\top x - b_i)$ has "
        r"$L = \sum_i \Vert a_i\Vert^2$, although a smaller constant may do."
    )
    huber, grid = pk.prox("huber"), np.linspace(-4, 4, 401)
    steepest = np.max(abs(np.diff(huber.gradient(grid)) / np.diff(grid)))
    yield Claim.close("The Huber function's derivative changes at a rate of up to 1.", steepest, 1)
    A, b = lab.rng.normal(size=(6, 3)), lab.rng.normal(size=6)
    f, L, x = functions.huber_sum(A, b), np.sum(A**2), lab.rng.normal(size=3) / 4
    points = around(lab.rng, x, lab.size(300, 3000))
    lengths, rises = np.linalg.norm(points - x, axis=1), above_plane(f, x, f.gradient(x), points)
    changes = np.linalg.norm([f.gradient(y) - f.gradient(x) for y in points], axis=1)
    claim = r"The sum's gradient changes at a rate of at most $\sum_i \Vert a_i\Vert^2$."
    yield Claim.at_most(claim, changes / lengths, L)
    claim = (
        r"The sum's distance from its tangent plane, over $\Vert\delta\Vert^2/2$, is at most $L$."
    )
    yield Claim.at_most(claim, 2 * abs(rises) / lengths**2, L)

    figure, (left, right) = panels("A smooth function stays inside a band around its tangent.", 2)
    at = np.array([0.6])
    tangent, band = huber.value(at) + huber.gradient(at) * (grid - at), (grid - at) ** 2 / 2
    left.fill_between(grid, tangent - band, tangent + band, alpha=0.15, label=r"$\pm\delta^2/2$")
    left.plot(grid, values(huber, grid[:, None]), label="huber")
    left.plot(grid, tangent, "--", label="tangent at 0.6")
    annotate(left, "$r$", ylim=(-3, 6))
    right.loglog(lengths, rises, ".", label="sum of Huber terms", rasterized=True)
    right.loglog(np.sort(lengths), L * np.sort(lengths) ** 2 / 2, label=r"$L\Vert\delta\Vert^2/2$")
    annotate(right, r"$\Vert\delta\Vert$", "height above the tangent plane")
    yield figure


@experiment("Three runs that reach no minimiser")
def no_minimiser(lab: Lab) -> Findings:
    yield (
        r"Gradient descent runs from 0 with step 1/2, and $\Vert c\Vert = 1$, on (a) $c^\top x$; "
        r"(b) $g(c^\top x)$, where $g(r)$ is $1 - r$ up to 0 and $1/(r + 1)$ above; and (c) "
        r"$h(c^\top x + 1)$, where $h(r)$ is $2 - r$ up to 1 and $1 - \log r$ above. A finite run "
        r"cannot show a limit, so each answer compares the last tenfold stretch of iterations with "
        r"the one before: a quantity settles if its change has shrunk by a third or more."
    )
    c, count = np.array([0.6, -0.8]), lab.size(10_000, 100_000)
    cases = {
        "(a)": (pk.prox("linear", c), -np.inf, [False, False, True]),
        "(b)": (functions.levelling(c), 0.0, [False, True, True]),
        "(c)": (functions.sinking(c), -np.inf, [False, True, True]),
    }
    figure, (far, steep, low) = panels("The iterates leave, whatever the gradient does.", 3)
    marks, rows = np.geomspace(1, count, 61).round().astype(int), []
    stretches = [count // 100, count // 10, count]
    for name, (f, infimum, expected) in cases.items():
        run = iterates(pk.Problem(f), "gradient_descent", np.zeros(2), count, step=0.5)
        slopes, heights = [np.linalg.norm(f.gradient(x)) for x in run[stretches]], values(f, run)
        converges = _limit(np.linalg.norm(run[stretches], axis=1)) < np.inf
        vanishes = abs(_limit(slopes)) < 1e-3
        found = [converges, vanishes, np.isclose(_limit(heights[stretches]), infimum, atol=1e-3)]
        rows.append([name, "0" if infimum == 0 else "−∞", *found, slopes[-1], heights[-1]])
        fate = "vanishes" if expected[1] else "does not vanish"
        claim = f"{name} The iterates diverge, the gradient {fate}, and $f$ tends to its infimum."
        evidence = f"at the end ‖x‖ = {np.linalg.norm(run[-1]):.4g}, ‖∇f‖ = {slopes[-1]:.2g}"
        yield Claim(claim, found == expected, f"{evidence}, f = {heights[-1]:.4g}")
        far.loglog(marks, np.linalg.norm(run[marks], axis=1), label=name)
        steep.loglog(marks, [np.linalg.norm(f.gradient(x)) for x in run[marks]])
        low.semilogx(marks, heights[marks])
    columns = ["", "Infimum", "Iterates converge", "Gradient vanishes", "$f$ tends to the infimum"]
    yield Table(f"After {count:,} iterations.", [*columns, r"$\Vert\nabla f\Vert$", "$f$"], rows)
    annotate(far, "iteration", title=r"$\Vert x\Vert$")
    annotate(steep, "iteration", title=r"$\Vert\nabla f\Vert$")
    annotate(low, "iteration", title="$f$", ylim=(-8, 1.5))
    yield figure


def _limit(three: Any) -> float:
    """Where a sequence ends if its changes go on shrinking as these did; ±∞ if they barely do."""
    earlier, later = np.diff(three)
    if later == 0:
        return float(three[-1])
    ratio = later / earlier
    return float(three[-1] + later * ratio / (1 - ratio) if ratio < 2 / 3 else later * np.inf)


ALL = gradient, stability, two_wells, smoothness, no_minimiser
