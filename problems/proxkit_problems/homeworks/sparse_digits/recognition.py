"""Recognising a digit by writing it as a sparse combination of labelled images."""

import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Claim, Findings, Images, Lab, Table, experiment, panels
from proxkit_problems.homeworks.common import certified
from proxkit_problems.homeworks.drawing import show_digits
from proxkit_problems.homeworks.sparse_digits.model import coding, vote


@experiment("Recognising a digit")
def recognition(lab: Lab) -> Findings:
    digits = lab.digits()
    train, test = digits.train.first(lab.size(1200, 60_000)), digits.test.first(1)
    Z, h = train.rows().T, test.rows()[0]
    lams, count = np.linspace(0.002, 0.2, lab.size(25, 100)), lab.size(1000, 2000)
    (n, columns), problem = Z.shape, coding(Z, h, 1.0)
    yield (
        rf"$Z$ is {n} × {columns:,}, with a training image of {digits.source} in each column, and "
        rf"$h$ is the first test image. We minimise $F = f + g$, where $f(u) = \Vert h - Zu\Vert^2"
        rf"/{n}$ and $g(u) = \lambda\Vert u\Vert_1$. ISTA with backtracking runs from zero for "
        rf"{count} iterations at each of {len(lams)} values of $\lambda$."
    )
    lab.progress(0.05, "certified optima")
    claim = rf"The gradient's Lipschitz constant is $2\lambda_{{\max}}(Z^\top Z)/{n}$."
    lipschitz = 2 * np.linalg.eigvalsh(Z @ Z.T)[-1] / n
    yield Claim.close(claim, problem.smooth.lipschitz(), lipschitz, 1e-6)
    top = 2 * abs(Z.T @ h).max() / n
    at, below = (np.count_nonzero(certified(coding(Z, h, s * top)).x) for s in (1 + 1e-9, 0.99))
    claim = rf"The solution is zero from $\lambda = 2\Vert Z^\top h\Vert_\infty/{n} = {top:.4f}$."
    yield Claim(claim, at == 0 < below, f"{at} nonzeros there, and {below} at 0.99 of it")
    optima = pk.path(problem, lams)
    gaps = [result.certificate.value for result in optima.results]
    yield Claim.at_most("The optima are certified by their relative duality gaps.", gaps, 1e-8, 0)

    runs = pk.path(
        problem,
        lams,
        "ista_backtracking",
        warm_start=False,
        tol=0,
        max_iter=count,
        progress=lab.bar.release(),
    )
    found, best = _measures(Z, h, lams, runs.x), _measures(Z, h, lams, optima.x)
    yield Claim.at_most("No run ends below its optimum.", best["$F$"], found["$F$"])
    bounds = 2 * lipschitz * np.sum(optima.x**2, axis=1) / (2 * count)
    claim = r"Each ends within $\eta L\Vert u^*\Vert^2/(2k)$ of it, with $\eta = 2$."
    yield Claim.at_most(claim, found["$F$"] - best["$F$"], bounds)
    claim = r"At the optima, $f$ never falls as $\lambda$ grows."
    yield Claim.at_most(claim, best["$f$"][:-1], best["$f$"][1:], 1e-6)
    caption = f"After {count} iterations (dots), and the certified optima (line)."
    figure, grid = panels(caption, 2, 2, height=2.7, sharex=True)
    for axes, name in zip(grid, found, strict=True):
        axes.plot(lams, found[name], "o", markersize=3, label=f"{count} iterations")
        axes.plot(lams, best[name], label="optimum")
        axes.set_ylabel(name)
    grid[0].legend()
    grid[2].set_xlabel(r"$\lambda$")
    grid[3].set_xlabel(r"$\lambda$")
    grid[3].set_yscale("log", nonpositive="mask")
    yield figure
    yield from _predictions(train, test, lams, runs.x, optima.x, top)


def _measures(Z: Array, h: Array, lams: Array, codes: Array) -> dict[str, Array]:
    f, g = np.mean((codes @ Z.T - h) ** 2, axis=1), lams * abs(codes).sum(axis=1)
    return {"$f$": f, "$g$": g, "$F$": f + g, "share of nonzeros": np.mean(codes != 0, axis=1)}


def _predictions(
    train: Images, test: Images, lams: Array, runs: Array, optima: Array, top: float
) -> Findings:
    truth, live = int(test.labels[0]), np.flatnonzero(lams < top)
    yield (
        r"The prediction is the label whose images have the largest total $|u_j|$. "
        f"The test image is a {truth}."
    )
    votes = np.array([[vote(u, train.labels) for u in codes] for codes in (runs, optima)])
    for name, guesses in zip(("runs", "optima"), votes[:, live], strict=True):
        right = int(np.sum(guesses == truth))
        claim = rf"The {name} predict {truth} at most values of $\lambda$ with a nonzero solution."
        yield Claim(claim, right > len(live) / 2, f"at {right} of {len(live)}")
    shown = np.where(votes < 0, "none", votes.astype(str))
    counts = np.count_nonzero(runs, axis=1), np.count_nonzero(optima, axis=1)
    rows = [
        [lams[i], counts[0][i], shown[0, i], counts[1][i], shown[1, i]]
        for i in np.linspace(0, len(lams) - 1, 6).astype(int)
    ]
    columns = [r"$\lambda$", "Images in the run", "Predicts", "Images in the optimum", "Predicts"]
    yield Table("How many images each code uses, and what it predicts.", columns, rows)

    caption = (
        rf"At $\lambda = {lams[0]:g}$: the test image, $Zu$, and the heaviest images with their "
        "labels and weights. The run is above and the optimum below."
    )
    figure, grid = panels(caption, 8, 2, height=1.5)
    for row, u in zip(grid.reshape(2, 8), (runs[0], optima[0]), strict=True):
        chosen = np.flatnonzero(u)
        chosen = chosen[np.argsort(-abs(u[chosen]))]
        rebuilt = np.tensordot(u[chosen], train.pictures[chosen], 1)
        heaviest = ((train.pictures[j], f"{train.labels[j]}: {u[j]:.2g}") for j in chosen)
        show_digits(row, [(test.pictures[0], "$h$"), (rebuilt, "$Zu$"), *heaviest])
    yield figure
