"""Scaled-form ADMM on three problems whose every step has a closed form."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Claim, Findings, Lab, experiment, panels
from proxkit_problems.homeworks.common import certified, states
from proxkit_problems.homeworks.drawing import by_iteration
from proxkit_problems.homeworks.duality_admm.model import until_settled


class _Derivation(NamedTuple):
    """A problem, and its steps as worked out on paper."""

    problem: pk.Problem
    rho: float
    text: str
    x_step: Callable[[Sequence[Array]], Array]  # from each split's z − u
    z_steps: Sequence[Callable[[Array], Array]]  # each from its image of x, plus u
    offsets: Sequence[Any]  # a split is a copy of x + offset


def _graphical_lasso(rng: Generator, size: int) -> _Derivation:
    walks = rng.normal(size=(5 * size, size + 1))
    S, lam, rho = np.corrcoef((walks[:, 1:] + walks[:, :-1]).T), 0.15, 0.5

    def x_step(targets: Sequence[Array]) -> Array:
        d, Q = np.linalg.eigh(rho * targets[0] - S)
        return (Q * (d + np.sqrt(d**2 + 4 * rho)) / (2 * rho)) @ Q.T

    def z_step(V: Array) -> Array:
        return np.sign(V) * np.maximum(abs(V) - lam / rho * (1 - np.eye(size)), 0)

    text = (
        r"`graphical_lasso` minimises "
        r"$\mathrm{tr}(S\Theta) - \log\det\Theta + \lambda\sum_{i \neq j}"
        r"|\Theta_{ij}|$. If $\rho(Z - U) - S$ has eigenvalues $d$, then $\Theta$ has the same "
        r"eigenvectors and the eigenvalues $(d + \sqrt{d^2 + 4\rho})/(2\rho)$. "
        r"$Z$ is $\Theta + U$, "
        r"soft-thresholded at $\lambda/\rho$ off the diagonal."
    )
    return _Derivation(pk.problem("graphical_lasso", S, lam), rho, text, x_step, [z_step], [0])


def _simplex_linf(rng: Generator, size: int) -> _Derivation:
    (a, b), lam, rho = rng.normal(size=(2, size)) / 4, 1.0, 2.0
    text = (
        r"`simplex_linf` minimises $\Vert x - a\Vert^2 + \lambda\Vert x - b\Vert_\infty$ over the "
        r"simplex, with $z_1 = x - b$ and $z_2 = x$. The step in $x$ is "
        r"$(2a + \rho(b + z_1 - u_1) + \rho(z_2 - u_2))/(2 + 2\rho)$. $z_1$ is what is left after "
        r"projecting onto the $\ell_1$ ball of radius $\lambda/\rho$, and $z_2$ is a projection."
    )
    return _Derivation(
        pk.problem("simplex_linf", a, b, lam),
        rho,
        text,
        lambda targets: (2 * a + rho * (b + sum(targets))) / (2 + 2 * rho),
        [
            lambda v: v - pk.prox("l1_ball", lam / rho).prox(v, 1),
            lambda v: pk.prox("simplex").prox(v, 1),
        ],
        [-b, 0],
    )


def _fused_projection(rng: Generator, size: int) -> _Derivation:
    X, k, lam, rho = rng.normal(size=(size, 2 * size)) / np.sqrt(size), 3, 0.2, 3.0
    gram = X @ X.T

    def onto_set(V: Array) -> Array:
        d, Q = np.linalg.eigh((V + V.T) / 2)
        return (Q * pk.prox("simplex", k).prox(d, 1)) @ Q.T

    text = (
        r"`fused_projection` minimises "
        r"$\Vert X - PX\Vert^2 + \lambda\sum|P_{ij} - P_{i,j+1}|$ over "
        r"$P \succeq 0$ with trace $k$, with two copies of $P$. As $P$ "
        r"is symmetric, its step solves "
        r"$(XX^\top + \rho I)P = XX^\top + \frac{\rho}{2}\sum_i (Z_i - U_i)$. "
        r"$Z_1$ takes the prox of "
        r"total variation on each row, and $Z_2$ projects the eigenvalues onto a simplex."
    )
    return _Derivation(
        pk.problem("fused_projection", X, k, lam),
        rho,
        text,
        lambda targets: np.linalg.solve(gram + rho * np.eye(size), gram + rho / 2 * sum(targets)),
        [lambda V: np.array([pk.prox("tv1d", lam).prox(v, 1 / rho) for v in V]), onto_set],
        [0, 0],
    )


def _splits(state: pk.State) -> Array:
    """Each split's z and u, along the first two axes."""
    pairs = (state.z, state.u) if isinstance(state.z, tuple) else ([state.z], [state.u])
    return np.array(pairs)


def _by_hand(derivation: _Derivation, before: pk.State) -> Array:
    """The next x, then each z, then each u."""
    zs, us = _splits(before)
    x = derivation.x_step(zs - us)
    vs = [x + offset + u for offset, u in zip(derivation.offsets, us, strict=True)]
    zs = np.array([step(v) for step, v in zip(derivation.z_steps, vs, strict=True)])
    return np.array([x, *zs, *(vs - zs)])


@experiment("ADMM in closed form")
def closed_forms(lab: Lab) -> Findings:
    yield (
        r"For $f(x) + \sum_i g_i(z_i)$ with $z_i = A_ix + b_i$, scaled ADMM minimises "
        r"$f(x) + \frac{\rho}{2}\sum_i\Vert A_ix + b_i - z_i + u_i\Vert^2$ over $x$. Then $z_i$ is "
        r"the prox of $g_i/\rho$ at $A_ix + b_i + u_i$, and $u_i$ gains $A_ix + b_i - z_i$."
    )
    figure, row = panels(r"The two residuals, at a fixed $\rho$.", 3, sharey=True)
    builders = _graphical_lasso, _simplex_linf, _fused_projection
    for axes, build in zip(row, builders, strict=True):
        derivation = build(lab.rng, lab.size(8, 30))
        problem, rho = derivation.problem, derivation.rho
        yield derivation.text
        run = states(problem, "admm", 30, rho=rho)
        taken = [[now.x_update, *itertools.chain(*_splits(now))] for now in run[1:]]
        derived = [_by_hand(derivation, before) for before in run[:-1]]
        yield Claim.close("The solver's iterates follow those formulas.", taken, derived, 1e-7)
        last, residuals = until_settled(problem, rho, 1e-8)
        yield Claim.close("They reach the certified solution.", last.x, certified(problem).x, 1e-4)
        axes.semilogy(*by_iteration(residuals), label=["primal", "dual"])
        axes.set(
            title=rf"{build.__name__[1:]}, $\rho = {rho:g}$", xlabel="iteration", ylim=(1e-9, 30)
        )
    row[0].set_ylabel("residual")
    row[0].legend()
    yield figure
