"""The quadratic models of many points: solved one by one with kinks, and together with a ridge."""

from typing import Any

import numpy as np

from proxkit.arrays import Array, epsilon, is_sparse
from proxkit.certificates.batches import Curvatures
from proxkit.lazy import cached
from proxkit.linear.dense import DenseMatrix
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks
from proxkit_plugins.algorithms.sparse.active_set import solve_exactly
from proxkit_plugins.algorithms.sparse.grid_newton import Points

# A matrix of up to this many entries, zeros included, is worth a dense copy.
MOST_DENSE_ENTRIES = 1 << 21
# A model that takes more is left to a factorisation at its own lam.
_MOST_PRODUCTS = 300


class _Models:
    def __init__(self, null: FitEvaluation, kinks: Kinks) -> None:
        self._null, self._kinks, self._operator = null, kinks, null.term.operator
        self._below, self._above, self._ridge = kinks.flat(null.x.shape)
        self._free = self._below + self._above + self._ridge == 0
        self._weights = np.full_like(null.curvature, null.mean_curvature or 1.0)
        self._weights = null.curvature if null.curvature.all() else self._weights
        self._diagonal = self._operator.squared_column_norms(self._weights)

    def _with_free(self, costs: Array, power: float) -> Array:
        """What a residual adds to the gap. A free entry's counts as it would in another column."""
        diagonal, free = self._diagonal**power, self._free
        typical = (costs * diagonal)[~free].mean() if not free.all() else 1.0
        return np.where(free, typical / np.where(diagonal > 0, diagonal, np.inf), costs)

    @cached
    def _columns(self) -> Array:
        """The matrix as a dense array, with a row to each of its columns."""
        matrix = self._operator.array()
        return matrix.T.toarray() if is_sparse(matrix) else np.ascontiguousarray(matrix.T)


class KinkedModels(_Models):
    """Each point has a Hessian on its own entries, and the active-set method solves its model."""

    def __init__(self, null: FitEvaluation, kinks: Kinks, largest_support: int) -> None:
        super().__init__(null, kinks)
        self._largest_support = largest_support
        rows, columns = self._operator.shape
        is_dense = 5 * self._operator.stored > rows * columns
        # The most entries whose Hessian comes quicker from a dense copy of the columns.
        self._widest_dense = columns if is_dense else (1e7 / rows) ** 0.5
        self._widest_dense *= rows * columns <= MOST_DENSE_ENTRIES

    @cached
    def _costs(self) -> Array:
        slopes = np.minimum(self._below, self._above)
        return self._with_free(1 / np.where(slopes > 0, slopes, np.inf), 0.5)

    def _residuals(self, at: Points, gradients: Array) -> Array:
        pulls = gradients / -at.lams[:, None]
        return abs(self._kinks.nearest_subgradient(at.x, pulls) - pulls) * self._costs

    def gaps(self, at: Points, gradients: Array) -> Array:
        excess = self._residuals(at, gradients).max(axis=1)
        return excess * (2 * at.penalties + np.minimum(excess, 1) * abs(float(self._null.value)))

    def minimisers(
        self, at: Points, gradients: Array, curvatures: Curvatures, reductions: Array
    ) -> Array:
        lams, x = at.lams, at.x
        residuals, used = self._residuals(at, gradients), (x != 0) | self._free
        goals, eps = x.copy(), epsilon(x)
        for k, size in enumerate(np.count_nonzero(used, axis=1).tolist()):
            if size > self._largest_support:
                goals[k] = np.nan
                continue
            wishes, room = np.where(used[k], np.inf, residuals[k]), size + max(size, 30)
            entries = wishes.nonzero()[0]
            if len(entries) > room:
                entries = np.sort(np.argpartition(wishes, -room)[-room:])
            if len(entries):
                point = x[k, entries][None].astype(np.float64, copy=False)
                solve_exactly(
                    self._hessian(entries, curvatures.take(k)).astype(np.float64, copy=False),
                    Kinks(self._below[entries], self._above[entries], self._ridge[entries]),
                    lams[k : k + 1],
                    point,
                    gradients[k, entries][None].astype(np.float64, copy=False),
                    eps=eps,
                    steps=100 * len(x) * len(entries) ** 2,
                )
                goals[k, entries] = point[0]
        return goals

    def _hessian(self, entries: Array, curvature: Curvatures) -> Array:
        if len(entries) > self._widest_dense:
            return self._operator.take_columns(entries).gram(curvature.diagonal)
        block = self._columns[entries]
        overlaps = None if curvature.coupling is None else curvature.overlaps(block)
        block *= np.sqrt(curvature.diagonal)
        hessian = block @ block.T
        if overlaps is not None:
            # A softmax is flat along a common shift, where round-off must not drive the step.
            hessian.flat[:: len(entries) + 1] *= 1 + 1e3 * epsilon(block)
            hessian -= overlaps @ overlaps.T
        return hessian


class RidgeModels(_Models):
    """Conjugate gradients on all the models at once.

    Where it is affordable, the eigenvectors of the null model's Hessian precondition every `lam`.
    For a sum of squares they are exact.
    """

    @cached
    def _costs(self) -> Array:
        costs = self._with_free(0.5 / np.where(self._free, np.inf, self._ridge), 1)
        return costs.astype(self._null.x.dtype)

    def gaps(self, at: Points, gradients: Array) -> Array:
        return (gradients + at.lams[:, None] * self._ridge * at.x) ** 2 @ self._costs / at.lams

    def minimisers(
        self, at: Points, gradients: Array, curvatures: Curvatures, reductions: Array
    ) -> Array:
        lams, x = at.lams, at.x
        ridges = (lams[:, None] * self._ridge).astype(x.dtype)
        shares = curvatures.diagonal.sum(axis=1, keepdims=True) / self._weights.sum()
        goals, live, residuals = x.copy(), np.arange(len(x)), -(gradients + ridges * x)
        targets = reductions * (residuals**2 @ self._costs)
        directions, energies = np.zeros_like(x), np.ones(len(x), x.dtype)
        for _ in range(_MOST_PRODUCTS):
            smoothed = self._preconditioned(residuals, lams[live, None], shares[live], ridges)
            energies, before = np.vecdot(residuals, smoothed), energies
            directions = smoothed + (energies / before)[:, None] * directions
            shifts = curvatures.times(self._operator.apply(directions.T).T)
            products = self._operator.adjoint(shifts.T).T + ridges * directions
            bends = np.vecdot(directions, products)
            lengths = np.where(bends > 0, energies / bends, 0)[:, None]
            goals[live] += lengths * directions
            residuals -= lengths * products
            going = (residuals**2 @ self._costs > targets[live]) & (bends > 0)
            if not going.any():
                break
            if not going.all():
                parts, curvatures = (
                    (residuals, directions, energies, ridges),
                    curvatures.take(going),
                )
                residuals, directions, energies, ridges = (part[going] for part in parts)
                live = live[going]
        else:
            goals[live] = np.nan
        return goals

    def _preconditioned(self, residuals: Array, lams: Array, shares: Array, ridges: Array) -> Any:
        """About (share · H + lam · ridge)⁻¹ times each residual, for the null model's H."""
        diagonals = shares * self._diagonal + ridges
        by_diagonal = residuals / np.where(diagonals > 0, diagonals, np.inf)
        if self._spectrum is None:
            return by_diagonal
        values, vectors = self._spectrum
        along = residuals @ vectors
        if vectors.shape[1] == len(vectors):
            smoothed = (along / (shares * values + lams)) @ vectors.T
        else:
            smoothed = 2 * self._costs * residuals
            smoothed -= (along * (shares / (shares * values + lams))) @ vectors.T
            smoothed /= lams
        return np.where(self._free, by_diagonal, smoothed).astype(residuals.dtype, copy=False)

    @cached
    def _spectrum(self) -> tuple[Array, Array] | None:
        """The eigenpairs of the Hessian over the ridge, from the smaller of two Gram matrices."""
        (rows, columns), stored = self._operator.shape, self._operator.stored
        rank = min(rows, columns)
        if rank > 1500 or rank * columns > 20 * stored + 20_000:
            return None
        scales = np.where(self._free, np.inf, self._ridge) ** -0.5
        if columns <= rows:
            gram = self._operator.gram(self._weights) * scales * scales[:, None]
            values, vectors = np.linalg.eigh(gram)
        else:
            factor = DenseMatrix(self._columns * scales[:, None] * np.sqrt(self._weights))
            values, vectors = np.linalg.eigh(factor.gram())
            vectors = factor.apply(vectors)
        return np.maximum(values, 0), vectors * scales[:, None]
