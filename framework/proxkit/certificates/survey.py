"""Duality gaps at many values of `lam`, from one blocked product with the data."""

import math

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, epsilon
from proxkit.certificates.batches import Curvatures, on_vectors, predictions_of
from proxkit.certificates.gap import has_gap
from proxkit.certificates.reference import Reference
from proxkit.linear.dense import DenseMatrix
from proxkit.model import Problem
from proxkit.state import Start
from proxkit.terms.compose import Composed, is_sharded, is_stored_fit
from proxkit.terms.fit import FitEvaluation, beyond_round_off, loss_gap
from proxkit.terms.kinks import Kinks

# Products are made and reduced this many entries at a time, which stay in the cache.
_BLOCK_ENTRIES = 1 << 18
_MOST_FREE_ENTRIES = 20


@attrs.frozen(eq=False)
class Survey:
    """Some points of a grid, each zero outside `entries`. Arrays have a row to each point."""

    points: Array  # indices into the grid
    entries: Array
    x: Array
    values: Array
    certificates: Array  # relative duality gaps
    duals: Array
    scan: "Scan"


@attrs.frozen(eq=False)
class Scan:
    """Gradients at some points, as shares of the slopes that they face."""

    predictions: Array
    duals: Array
    feasible: Array | bool  # whether the duals vanish on the unpenalised entries
    inside: Array  # the gradients over lam, at the entries
    outside: Array  # each point's largest share at any other entry
    violators: int  # how many of the candidates have a share above one
    candidates: Array  # entries outside that want to move, or nearly do


@attrs.frozen(eq=False)
class Surveyor:
    """Certifies loss(A x) + lam · kinks(x), on the flattened variable."""

    first: FitEvaluation  # the start
    kinks: Kinks
    lams: Array
    free: Array
    null_value: float
    _dual_shape: Shape
    # The reciprocal slopes that a positive and a negative gradient face; one array if equal.
    _reach: tuple[Array | float, Array | float]

    @classmethod
    def of(cls, problem: Problem, lams: Array, start: Start) -> "Surveyor | None":
        """The surveyor of a problem whose `lam` is 1, or None if it has another form."""
        composite, x = problem.composite, start.x
        if composite is None or not has_gap(composite) or not is_stored_fit(composite.smooth):
            return None
        fit, kinks = composite.smooth, composite.penalty
        if is_sharded(fit):
            return None
        if not (isinstance(kinks, Kinks) and getattr(fit.inner, "batched", False)):
            return None
        reference = Reference.shared(problem, start)
        if len(reference.free) > _MOST_FREE_ENTRIES or not _grows_with_lam(problem, kinks):
            return None
        below, above, _ = kinks.flat(x.shape)
        reach: tuple[Array | float, ...]
        if isinstance(kinks.above, float) and kinks.above == kinks.below > 0:
            reach = (1 / kinks.above,) * 2
        elif not (below.any() or above.any()):
            reach = (0.0, 0.0)  # a ridge admits any dual
        elif np.count_nonzero(np.minimum(below, above) == 0) > len(reference.free):
            return None  # nothing holds those entries at zero
        else:
            reach = tuple(1 / np.where(side > 0, side, np.inf) for side in (below, above))
            reach = (reach[0],) * 2 if np.array_equal(below, above) else reach
        first, flat_fit = start.evaluation, on_vectors(fit, x.shape)
        assert isinstance(first, FitEvaluation)
        if flat_fit is None:
            return None
        null_value, dual_shape = float(reference.null.value), first.predictions.shape
        if flat_fit is not fit:
            first, kinks = (
                FitEvaluation(flat_fit, x.ravel()),
                kinks.restrict(np.arange(x.size), x.shape),
            )
        return cls(first, kinks, lams, reference.free, null_value, dual_shape, (reach[0], reach[1]))

    @property
    def fit(self) -> Composed:
        fit: Composed = self.first.term
        return fit

    @property
    def is_smooth(self) -> bool:
        """Whether the penalty is a ridge, which holds no entry at zero."""
        return isinstance(self._reach[0], float) and self._reach[0] == 0

    def ratios(self, gradients: Array, columns: Array | slice) -> Array:
        """Each gradient over the slope that it faces at lam = 1. Overwrites `gradients`."""
        up, down = (r if isinstance(r, float) else r[columns] for r in self._reach)
        if self._reach[0] is not self._reach[1]:
            return np.maximum(gradients * up, gradients * -down)
        np.abs(gradients, out=gradients)
        return gradients if isinstance(up, float) and up == 1 else gradients * up

    def scan(
        self, points: Array, entries: Array, part: Composed, x: Array, wanted: int, margin: float
    ) -> Scan:
        """One product for all the rows of x, given the fit on `entries`: all, if `is_smooth`.

        Each point names up to `wanted` candidates, among those whose share exceeds `margin`.
        """
        predictions = predictions_of(part, x)
        free = np.searchsorted(entries, self.free)
        duals, feasible = _projected(part, free, predictions)
        per_lam = (duals / self.lams[points, None]).astype(x.dtype, copy=False)
        inside, outside, found, strength = self._products(per_lam, entries, wanted, margin)
        inside[:, free] = 0
        violators = len(set(found[strength > 1].tolist()))
        return Scan(predictions, duals, feasible, inside, outside, violators, np.unique(found))

    def survey(
        self,
        points: Array,
        entries: Array,
        part: Composed,
        x: Array,
        wanted: int = 0,
        margin: float = 1.0,
    ) -> Survey:
        """A scan, and the duality gaps that follow from it."""
        assert not self.is_smooth or len(entries) == self.fit.operator.shape[1]
        scan = self.scan(points, entries, part, x, wanted, margin)
        lams, loss, eps = self.lams[points], self.fit.inner, epsilon(x)
        predictions, duals, inside = scan.predictions, scan.duals, scan.inside
        kinks = self.kinks.restrict(entries, self.fit.operator.input_shape)
        excess = np.maximum(kinks.dual_norms(-inside).max(axis=1), scan.outside)
        shrink = (1 / np.maximum(excess, 1))[:, None].astype(x.dtype)
        targets, duals = -shrink * inside, shrink * duals
        penalty, conjugate = kinks.values(x).sum(axis=1), kinks.conjugates(targets).sum(axis=1)
        losses = loss.value(predictions)
        gaps = loss_gap(loss, predictions, losses, duals)
        gaps += lams * beyond_round_off([penalty, conjugate, -np.vecdot(x, targets)], eps)
        values = losses + lams * penalty
        relative = gaps / (np.maximum(self.null_value - values, 0) + gaps)
        relative = np.where(gaps == 0, 0.0, np.nan_to_num(relative, nan=1.0))
        certificates = np.where(scan.feasible & np.isfinite(values), relative, 1.0)
        return Survey(
            points, entries, x, values, certificates, duals.reshape(-1, *self._dual_shape), scan
        )

    def _products(
        self, duals: Array, entries: Array, wanted: int, margin: float
    ) -> tuple[Array, Array, Array, Array]:
        """Aᵀ·duals at `entries`; and of the rest, the largest ratios and each row's strongest."""
        operator, count = self.fit.operator, len(duals)
        columns, none = operator.shape[1], np.zeros(0, int)
        if len(entries) == columns:
            return operator.adjoint(duals.T).T, np.zeros(count), none, np.zeros(0)
        width = max(_BLOCK_ENTRIES // count, 256)
        inside, outside = np.empty((count, len(entries)), duals.dtype), np.zeros(count)
        owners, found, strength = [none], [none], [np.zeros(0)]
        for left in range(0, columns, width):
            band = slice(left, min(left + width, columns))
            block = (
                (operator if width >= columns else operator.take_columns(band)).adjoint(duals.T).T
            )
            own = slice(*np.searchsorted(entries, (band.start, band.stop)))
            inside[:, own] = block[:, entries[own] - left]
            ratios = self.ratios(block, band)
            ratios[:, entries[own] - left] = 0
            peaks = ratios.max(axis=1)
            np.maximum(outside, peaks, out=outside)
            rows = np.flatnonzero(peaks > margin)
            if len(rows):
                row, column = _strongest(
                    ratios if len(rows) == count else ratios[rows], wanted, margin
                )
                owners.append(rows[row])
                found.append(column + left)
                strength.append(ratios[rows[row], column])
        owner, entry, ratio = map(np.concatenate, (owners, found, strength))
        order = np.lexsort((-ratio, owner))
        rank = np.arange(len(order)) - np.searchsorted(owner[order], owner[order])
        chosen = order[rank < wanted]
        return inside, outside, entry[chosen], ratio[chosen]


def _strongest(ratios: Array, wanted: int, margin: float) -> tuple[Array, Array]:
    """The rows and columns of at least each row's `wanted` largest ratios above the margin."""
    rows, width = ratios.shape
    floors = np.full(rows, margin)
    if width >= 8 * wanted:
        # The maxima of disjoint runs give a floor that few ratios pass, without sorting them all.
        runs = 4 * wanted
        peaks = ratios[:, : width // runs * runs].reshape(rows, -1, runs).max(axis=1)
        floors = np.maximum(floors, np.partition(peaks, -wanted, axis=1)[:, -wanted])
    row, column = np.divmod(np.flatnonzero(ratios >= floors[:, None]), width)
    return row, column


def _projected(part: Composed, free: Array, predictions: Array) -> tuple[Array, Array | bool]:
    """The loss's slopes made orthogonal to the free columns, and whether that worked."""
    slopes = part.inner.gradient(predictions)
    if len(free) == 0:
        return slopes, True
    basis = part.operator.take_columns(free).apply(np.eye(len(free), dtype=slopes.dtype))
    lengths = np.sqrt(DenseMatrix(basis).squared_column_norms())
    basis = basis / np.where(lengths > 0, lengths, 1)
    curvatures = Curvatures.of(part.inner, predictions)
    hessians = np.stack([curvatures.times(column) @ basis for column in basis.T], axis=1)
    if len(free) == 1:
        inverses = 1 / np.where(hessians > 0, hessians, np.inf)
    else:
        inverses = np.linalg.pinv(hessians, 100 * epsilon(basis), hermitian=True)
    steps = (inverses @ (slopes @ basis)[..., None])[..., 0]
    duals = slopes - curvatures.times(steps @ basis.T)
    noise = 8 * epsilon(duals) * math.sqrt(len(basis)) * np.linalg.norm(slopes, axis=1)
    return duals, np.abs(duals @ basis).max(axis=1) <= noise


def _grows_with_lam(problem: Problem, unit: Kinks) -> bool:
    """Whether the penalty is proportional to lam and the loss does not depend on it."""
    other = problem.with_lam(4.0).composite
    assert problem.composite is not None
    if other is None or other.smooth is not problem.composite.smooth:
        return False
    pairs = zip(
        attrs.astuple(unit, recurse=False), attrs.astuple(other.penalty, recurse=False), strict=True
    )
    return all(np.all(4 * one == four) for one, four in pairs)
