"""How fast projected gradient and ISTA with backtracking converge."""

import numpy as np

import proxkit as pk
from proxkit.course import Claim, Findings, Lab, experiment, panels
from proxkit_problems.homeworks.common import certified, iterates, states, values, with_eigenvalues
from proxkit_problems.homeworks.drawing import annotate
from proxkit_problems.homeworks.sparse_digits.model import coding


@experiment("Projected gradient converges linearly")
def projected_gradient(lab: Lab) -> Findings:
    mu, L, box = 1.0, 10.0, pk.prox("box", -1.0, 1.0)
    yield (
        r"If $f$ is $\mu$-strongly convex and $L$-smooth, each projected gradient step multiplies "
        r"the distance to the solution by at most $q = \max(|1 - t\mu|, |1 - tL|)$, which is "
        r"below 1 for $0 < t < 2/L$. Here $f$ is a quadratic over a box, $\mu = 1$ and $L = 10$."
    )
    A, b = with_eigenvalues(lab.rng, np.linspace(mu, L, 12))[0], 3 * lab.rng.normal(size=12)
    problem, x0 = pk.Problem(pk.objective("quadratic", A, b), box), lab.rng.uniform(-1, 1, 12)
    best = pk.solve(problem, "projected_gradient", x0=certified(problem).x, tol=0, max_iter=500).x
    figure, axes = panels("The distance to the solution (solid) and its bound (dashed).")
    for colour, share in enumerate((0.2, 1.0, 1.95)):
        t = share / L
        run = iterates(problem, "projected_gradient", x0, 60, step=t)
        errors, q = np.linalg.norm(run - best, axis=1), max(abs(1 - t * mu), abs(1 - t * L))
        claim = f"With $t = {share:g}/L$, every step multiplies the distance by at most {q:.2f}."
        yield Claim.at_most(claim, errors[1:], q * errors[:-1])
        axes.semilogy(errors, f"C{colour}", label=f"$t = {share:g}/L$")
        axes.semilogy(errors[0] * q ** np.arange(61), f"C{colour}--", linewidth=1)
    annotate(axes, "iteration", r"$\Vert x_k - x^*\Vert$")
    round_bowl = pk.Problem(pk.objective("quadratic", L * np.eye(12), 4 * b), box)
    first = iterates(round_bowl, "projected_gradient", x0, 1, step=1 / L)[1]
    claim = r"With $\mu = L$, one step of $1/L$ reaches the solution."
    yield Claim.close(claim, first, np.clip(-4 * b / L, -1, 1))
    yield figure


@experiment("ISTA with backtracking")
def backtracking(lab: Lab) -> Findings:
    Z, h, eta, count = lab.rng.normal(size=(30, 80)), lab.rng.normal(size=30), 1.5, 300
    problem = coding(Z, h, 0.05)
    (f, _), best = problem.terms, certified(problem)
    L = float(f.lipschitz())
    yield (
        r"Each iteration multiplies the last $L_k$ by the least power of $\eta$ for which $F$ at "
        r"the prox point is at most the quadratic model there (Beck and Teboulle, 2009). This is "
        rf"a 30 × 80 Lasso with $L = {L:.2f}$, from $x_0 = 0$, $L_0 = L/100$ and $\eta = {eta}$."
    )
    run = states(problem, "ista_backtracking", count, step=100 / L, eta=eta)
    xs, ks = np.array([np.zeros(80), *(state.x for state in run)]), np.arange(1, count + 1)
    Ls, F = np.array([L / 100, *(1 / (state.step or np.nan) for state in run)]), values(problem, xs)

    def overshoot(k: int, curvature: float) -> float:
        """How far F lies above the model, after a step of 1/curvature from iterate k."""
        x, y = iterates(problem, "ista", xs[k], 1, step=1 / curvature)
        model = f.value(x) + f.gradient(x) @ (y - x) + curvature / 2 * (y - x) @ (y - x)
        return float(f.value(y) - model)

    accepted = [overshoot(k, Ls[k + 1]) for k in range(count)]
    yield Claim.at_most("Each accepted step lies below its model.", accepted, 0)
    refused = [overshoot(k, Ls[k + 1] / eta) for k in range(count) if Ls[k + 1] > Ls[k]]
    yield Claim.at_most(
        r"Whenever $L_k$ rose, one power of $\eta$ less would not do.", 0, refused, 0
    )
    yield Claim.at_most("$L_k$ never falls.", Ls[:-1], Ls[1:])
    yield Claim.at_most(r"$L_k \leq \eta L$.", Ls, eta * L)
    yield Claim.at_most("$F$ never rises.", F[1:], F[:-1], 1e-12)
    bound = eta * L * (best.x @ best.x) / (2 * ks)
    claim = r"$F(x_k) - F^* \leq \eta L\Vert x_0 - x^*\Vert^2/(2k)$."
    yield Claim.at_most(claim, F[1:] - best.value, bound)
    figure, (left, right) = panels("The error under its bound, and the estimate of $L$.", 2)
    left.loglog(ks, F[1:] - best.value, label="$F(x_k) - F^*$")
    left.loglog(ks, bound, "--", label="bound")
    right.plot(Ls[:21], "o-", drawstyle="steps-post", label="$L_k$")
    right.axhline(eta * L, color="C1", linestyle="--", label=r"$\eta L$")
    right.axhline(L, color="grey", linestyle=":", label="$L$")
    right.set_xticks(range(0, 21, 5))
    annotate(left, "iteration")
    annotate(right, "iteration")
    yield figure
