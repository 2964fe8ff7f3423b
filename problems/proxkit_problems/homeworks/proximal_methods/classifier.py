"""Training a digit classifier with plain, accelerated and stochastic proximal gradient steps."""

from typing import Any

import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Claim, Figure, Findings, Lab, Table, experiment, panels
from proxkit_problems.homeworks.common import iterates
from proxkit_problems.homeworks.drawing import annotate, by_iteration, show_digits
from proxkit_problems.homeworks.proximal_methods.features import STEP, Task


def _convergence(caption: str, curves: dict[str, Array]) -> Figure:
    figure, axes = panels(caption, height=3.6)
    for name, errors in curves.items():
        style = "o" if name == "stochastic" else "-"  # its curve would hide the plain one
        axes.semilogy(*by_iteration(errors), style, label=name, markevery=0.03)
    annotate(axes, "passes over the data", "$F - F^*$")
    return figure


def _accelerated_bound(task: Task) -> Array:
    return 2 * np.sum(task.optimum.x**2) / (STEP * np.arange(2, task.iterations + 2) ** 2)


@experiment("A sparse classifier, with and without acceleration")
def acceleration(lab: Lab) -> Findings:
    from scipy.special import softmax

    task = Task.of(lab)
    X, f, optimum = task.X, task.problem.smooth, task.optimum
    yield (
        rf"$X$ holds {X.shape[1]} random Fourier features $\cos(w^\top a + b)$ of the first "
        rf"{len(X)} training images of {lab.digits().source}, centred, and scaled so that "
        r"$L = \Vert X\Vert_2^2/2 = 10^4$. $F(B)$ is the sum of the negative log-likelihoods plus "
        rf"$\lambda\Vert B\Vert_1$. First $\lambda = 1$, with {task.iterations} "
        rf"steps of $10^{{-4}}$."
    )
    B, Y = optimum.x / 2, task.train.labels[:, None] == np.unique(task.train.labels)
    claim = r"The loss's gradient is $X^\top(\mathrm{softmax}(XB) - Y)$."
    yield Claim.close(claim, f.gradient(B), X.T @ (softmax(X @ B, axis=1) - Y))
    claim = f"$F^* = {optimum.value:.6f}$ is certified by its relative {optimum.certificate.kind}."
    yield Claim.at_most(claim, optimum.certificate.value, 1e-11, 0)
    plain, fast = (task.errors(lab, name, step=STEP) for name in ("ista", "fista"))
    yield Claim.at_most("Without acceleration, $F$ never rises.", plain[1:], plain[:-1])
    bound = np.sum(optimum.x**2) / (2 * STEP * np.arange(1, task.iterations + 1))
    yield Claim.at_most(r"Its error is at most $\Vert B^*\Vert^2/(2tk)$.", plain, bound)
    claim = r"With acceleration it is at most $2\Vert B^*\Vert^2/(t(k + 1)^2)$."
    yield Claim.at_most(claim, fast, _accelerated_bound(task))
    yield Claim.at_most("Acceleration ends at least 100 times closer.", fast[-1], plain[-1] / 100)
    yield _convergence(r"The error at $\lambda = 1$.", {"plain": plain, "accelerated": fast})
    yield from _choosing_lam(lab, task)


def _choosing_lam(lab: Lab, task: Task) -> Findings:
    lams = np.geomspace(10, 0.01, lab.size(7, 19))
    options: dict[str, Any] = {"warm_start": False, "tol": 0, "max_iter": 1000, "step": STEP}
    fits = pk.path(task.problem, lams, "fista", progress=lab.bar.release(), **options).x
    errors = np.array([np.mean(task.predictions(B) != task.test.labels) for B in fits])
    nonzeros, best = np.count_nonzero(fits, axis=(1, 2)), int(np.argmin(errors))
    yield (
        rf"Next, 1000 accelerated steps from zero at each of {len(lams)} values of $\lambda$. The "
        rf"best is $\lambda = {lams[best]:.3g}$, with {nonzeros[best]:,} nonzeros out of "
        f"{fits[best].size:,} and an error of {errors[best]:.1%} on "
        f"{len(task.test):,} test images. "
        "That figure is a little optimistic, since those images also chose it."
    )
    yield Claim.at_most(
        "The best model gets at most one test image in five wrong.", errors[best], 0.2
    )
    claim = r"$\lambda = 10$ keeps under half as many coefficients as $\lambda = 0.01$."
    yield Claim.at_most(claim, nonzeros[0], nonzeros[-1] / 2)
    figure, (left, right) = panels(
        r"The test error and the size of the model, against $\lambda$.", 2
    )
    left.semilogx(lams, 100 * errors, "o-")
    left.axvline(lams[best], color="C1", linestyle="--", label="best")
    annotate(left, r"$\lambda$", "test error (%)")
    right.semilogx(lams, nonzeros, "o-")
    annotate(right, r"$\lambda$", "nonzeros")
    yield figure

    guesses, doubts = task.predictions(fits[best]), task.doubts(fits[best])
    order = np.argsort(doubts)
    caption = (
        "The most confident right (above) and wrong (below) answers, and their probabilities $p$."
    )
    figure, grid = panels(caption, 5, 2, height=2.0)
    for row, right in zip(grid.reshape(2, 5), (True, False), strict=True):
        chosen = order[(guesses == task.test.labels)[order] == right]
        titles = (
            f"{task.test.labels[i]} read as {guesses[i]}\n1 − p = {doubts[i]:.1e}" for i in chosen
        )
        show_digits(row, zip((task.test.pictures[i] for i in chosen), titles, strict=True))
    yield figure


@experiment("Stochastic proximal gradient")
def minibatches(lab: Lab) -> Findings:
    task = Task.of(lab)
    yield (
        rf"The same problem at $\lambda = 1$, for {task.iterations} epochs. Each shuffles the $m$ "
        r"rows and takes a step of $10^{-5}$ on each batch of 100, with the batch's gradient "
        r"scaled by $m/100$. Ten such steps add up to about one full step of $10^{-4}$."
    )
    X, B = task.X, task.optimum.x / 2
    batches = np.array_split(lab.rng.permutation(len(X)), range(100, len(X), 100))
    slopes = task.problem.terms[0].inner.gradient(X @ B)
    estimates = [len(X) / len(rows) * X[rows].T @ slopes[rows] for rows in batches]
    mean = np.average(estimates, axis=0, weights=[len(rows) for rows in batches])
    claim = "The scaled batch gradients average to the full gradient."
    yield Claim.close(claim, mean, task.problem.smooth.gradient(B))
    plain, fast = (task.errors(lab, name, step=STEP) for name in ("ista", "fista"))
    noisy = task.errors(lab, "stochastic_prox", step=1e-5, batch_size=100)
    claim = "From the tenth epoch on, its error is within 10% of the plain method's."
    yield Claim.at_most(claim, abs(noisy[9:] / plain[9:] - 1), 0.1)
    yield Claim.at_most("Acceleration ends ahead of it.", fast[-1], noisy[-1], 0)
    curves = {"plain": plain, "accelerated": fast, "stochastic": noisy}
    yield _convergence("An epoch of minibatches does about as well as one plain step.", curves)


def _weights_used(momentum: str, count: int) -> Array:
    """Read off a run on f(x) = −x with step 1, where a move is 1 + weight · the last move."""
    slope = pk.Problem(pk.prox("linear", -1.0))
    moves = np.diff(iterates(slope, "fista", [0.0], count + 1, step=1.0, momentum=momentum)[:, 0])
    return (moves[1:] - 1) / moves[:-1]


@experiment("Two kinds of momentum")
def momenta(lab: Lab) -> Findings:
    yield (
        r"Beck and Teboulle weigh the last move by $(a_k - 1)/a_{k+1}$, where $a_1 = 1$ and "
        r"$a_{k+1} = \left(1 + \sqrt{1 + 4a_k^2}\right)/2$. The simpler "
        r"weight is $(k - 1)/(k + 2)$."
    )
    ks, a = np.arange(1, 201), [1.0]
    for _ in ks:
        a.append((1 + np.sqrt(1 + 4 * a[-1] ** 2)) / 2)
    classic, simple = (_weights_used(name, len(ks)) for name in ("beck_teboulle", "simple"))
    stated = (np.array(a[:-1]) - 1) / a[1:], (ks - 1) / (ks + 2)
    yield Claim.close("The weights read off two runs are those.", [classic, simple], stated)
    yield Claim.at_most("Beck and Teboulle's is never the smaller.", simple, classic)
    yield Claim.at_most("They differ by less than $1/(4k)$.", classic - simple, 1 / (4 * ks))
    task = Task.of(lab)
    curves = {
        label: task.errors(lab, "fista", step=STEP, momentum=name)
        for label, name in (("Beck and Teboulle", "beck_teboulle"), ("$(k - 1)/(k + 2)$", "simple"))
    }
    claim = r"On the classifier, both keep the error under $2\Vert B^*\Vert^2/(t(k + 1)^2)$."
    yield Claim.at_most(claim, np.maximum(*curves.values()), _accelerated_bound(task))
    rows = [[k, classic[k - 1], simple[k - 1]] for k in (1, 2, 5, 20, 200)]
    yield Table("The weights.", ["$k$", *curves], rows)
    figure, (left, right) = panels(
        "The weights, and the classifier's error: they nearly coincide.", 2
    )
    for (label, errors), weights, style in zip(
        curves.items(), (classic, simple), ("-", "--"), strict=True
    ):
        left.plot(ks[:30], weights[:30], style, label=label)
        right.loglog(*by_iteration(errors), style)
    annotate(left, "$k$", "weight")
    annotate(right, "iteration", "$F - F^*$")
    yield figure
