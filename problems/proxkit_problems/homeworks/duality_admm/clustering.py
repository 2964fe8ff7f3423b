"""Convex clustering by ADMM."""

import itertools

import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Claim, Findings, Lab, experiment, panels
from proxkit_problems.homeworks.common import certified
from proxkit_problems.homeworks.drawing import annotate, by_iteration
from proxkit_problems.homeworks.duality_admm.model import blobs, until_settled

_GAMMA, _RHO, _TOL = 1.5, 0.1, 1e-3


@experiment("Convex clustering")
def clustering(lab: Lab) -> Findings:
    given = lab.points()
    Y = blobs(lab.rng, 20) if given is None else given
    yield (
        rf"Each of {len(Y)} points $y_i$ gets a centre $x_i$, and the centres minimise "
        r"$\frac{1}{2}\Vert X - Y\Vert^2 + \sum_{i<j} e^{-\gamma\Vert y_i - y_j\Vert^2}"
        r"\Vert x_i - x_j\Vert$. ADMM splits $Z = "
        r"DX$, where $D$ takes the difference of every pair. "
        rf"It runs with $\gamma = {_GAMMA}$ and $\rho = {_RHO}$ until $\Vert DX - Z\Vert$ and "
        r"$\Vert\rho D^\top(Z - Z_{\mathrm{previous}})\Vert$ are both at most $10^{-3}$."
    )
    problem = pk.problem("convex_clustering", Y, _GAMMA)
    last, residuals = until_settled(problem, _RHO, _TOL)
    best, D = certified(problem), problem.terms[1].operator
    before = D.apply(Y)
    for state in itertools.islice(pk.iterate(problem, "admm", rho=_RHO), last.iteration - 1):
        before = state.z
    again = [
        np.linalg.norm(r) for r in (D.apply(last.x) - last.z, _RHO * D.adjoint(last.z - before))
    ]
    claim = f"After {last.iteration} iterations, both residuals, worked out afresh, are that small."
    yield Claim.at_most(claim, again, _TOL, 0)
    claim = (
        r"Those residuals $r$ and $s$ and the weights $w$ bound its distance from the certified "
        r"optimum: $F - F^* \leq 2\Vert w\Vert\,\Vert r\Vert + \Vert s\Vert^2/2$."
    )
    bound = 2 * np.linalg.norm(problem.terms[1].inner.weights) * again[0] + again[1] ** 2 / 2
    yield Claim.at_most(claim, problem.value(last.x) - best.value, bound)
    yield Claim.close("The centres have the same mean as the points.", last.x.mean(0), Y.mean(0))
    caption = (
        f"Each point is joined to its centre (cross). There are {best.labels.max() + 1} clusters."
    )
    figure, (left, right) = panels(caption, 2, height=3.8)
    left.plot(*np.stack([Y, last.x]).transpose(2, 0, 1), color="lightgrey", zorder=1)
    left.scatter(*Y.T, c=[f"C{label}" for label in best.labels])
    left.plot(*last.x.T, "kx", markersize=8)
    left.set_aspect("equal", "datalim")
    right.semilogy(*by_iteration(residuals), label=["primal", "dual"])
    right.axhline(_TOL, color="grey", linestyle=":", label="tolerance")
    annotate(right, "iteration", "residual")
    yield figure
    yield from _path(lab, Y)


def _path(lab: Lab, Y: Array) -> Findings:
    from scipy.spatial.distance import pdist

    squares = pdist(Y, "sqeuclidean")
    if not squares.any():
        raise pk.InputError("The points all coincide, so there is no path to draw.")
    # From weights that are all near 1 to weights that are all near 0.
    gammas = np.geomspace(0.1 / squares.max(), 20 / squares[squares > 0].min(), lab.size(60, 200))
    results = []
    for i, gamma in enumerate(gammas):
        lab.progress(i / len(gammas), "the path")
        results.append(certified(pk.problem("convex_clustering", Y, gamma), 1e-8))
    centres, counts = np.array([r.x for r in results]), [r.labels.max() + 1 for r in results]
    yield r"A larger $\gamma$ weakens every pull, so the centres part and return to their points."
    optima = [result.value for result in results]
    yield Claim.at_most("The optimal value falls as it grows.", optima[1:], optima[:-1], 1e-6)
    yield Claim.close(
        r"At the largest $\gamma$, each centre is its own point.", centres[-1], Y, 1e-5
    )
    evidence = f"from {counts[0]} to {counts[-1]}"
    yield Claim(
        "There are no fewer clusters there than at the least.", counts[0] <= counts[-1], evidence
    )
    caption = r"The centres as $\gamma$ varies, from the least (cross) to the points (dots)."
    figure, (left, right) = panels(caption, 2, height=3.8)
    left.plot(centres[..., 0], centres[..., 1], "C0", linewidth=1)
    left.plot(*Y.T, "C1o", markersize=5)
    left.plot(*centres[0].T, "kx", markersize=8)
    left.set_aspect("equal", "datalim")
    right.semilogx(gammas, counts, drawstyle="steps-mid")
    right.axvline(_GAMMA, color="grey", linestyle=":", label=rf"$\gamma = {_GAMMA}$")
    right.locator_params(axis="y", integer=True)
    annotate(right, r"$\gamma$", "clusters")
    yield figure
