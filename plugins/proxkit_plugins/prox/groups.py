"""Penalties that switch off whole groups of entries."""

import math
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, like, namespace, to_numpy
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.terms.kinks import times
from proxkit.validate import as_nonnegative, as_weights, checked
from proxkit_plugins.prox.arithmetic import larger, positive_part, soft, sqrt
from proxkit_plugins.prox.bases import Norm
from proxkit_plugins.prox.grouping import Groups, as_groups
from proxkit_plugins.prox.parameters import as_fraction
from proxkit_plugins.prox.rows import (
    as_rows,
    row_squares,
    row_sums,
    scale_rows,
    shrink_rows,
    shrinkage,
)
from proxkit_plugins.prox.vectors import double, floats, shaped_like

# Stands in for a step of zero, at which an infinite slope must still forbid its group.
_LEAST_STEP = math.ulp(0)


class Grouped(Norm):
    """Σ_g slope_g · ‖x_g‖₂ over groups of indices of the first axis, by default one index each.

    With explicit groups, the indices in none of them form a last group whose slope is zero.
    """

    groups: Groups | None
    weights: Array | None

    def __attrs_post_init__(self) -> None:
        if self.weights is not None and self.weights.ndim != 1:
            raise InputError(f"weights must be a vector, but its shape is {self.weights.shape}.")
        if self.groups is not None:
            self._check_weights(self.groups.count, "groups")

    def _check_weights(self, count: int, what: str) -> None:
        if self.weights is not None and self.weights.shape[0] != count:
            given = self.weights.shape[0]
            raise InputError(f"weights has {given} entries, but there are {count} {what}.")

    @property
    def separable(self) -> str | bool:
        return "rows" if self.groups is None else False

    @property
    def default_shape(self) -> Shape | None:
        return None if self.groups is None else (len(self.groups.labels),)

    @property
    def group_lam(self) -> float:
        """The multiplier of the Euclidean norms."""
        return self.lam

    @cached
    def _slopes(self) -> Array:
        """A NumPy vector with the slope of each group, or one slope for all rows."""
        count = 1 if self.groups is None else self.groups.count
        weights = np.ones(count) if self.weights is None else to_numpy(double(self.weights))
        slopes = times(self.group_lam, weights)
        return slopes if self.groups is None else np.append(slopes, 0.0)

    def _rows(self, x: Array) -> Array:
        if self.groups is None:
            self._check_weights(x.shape[0], "rows")
        return as_rows(x)

    def _by_group(self, by_row: Array) -> Array:
        if self.groups is None:
            return by_row
        labels = self.groups.covering(by_row.shape[0])
        return like(np.bincount(labels, to_numpy(by_row), self.groups.count + 1), by_row)

    def _by_row(self, by_group: Array, size: int) -> Array:
        return by_group if self.groups is None else to_numpy(by_group)[self.groups.covering(size)]

    def _lengths(self, rows: Array) -> Array:
        return sqrt(self._by_group(row_squares(rows)))

    def _scaled(self, rows: Array, factors: Array) -> Array:
        return scale_rows(rows, self._by_row(factors, rows.shape[0]))

    def _active_slopes(self, lengths: Array) -> Array:
        """The slopes, with zero for each group that is zero, since its slope may be infinite."""
        xp = namespace(lengths)
        return xp.where(lengths == 0, lengths, like(self._slopes, lengths))

    def value(self, x: Array) -> Scalar:
        lengths = self._lengths(self._rows(floats(x)))
        return float(self._active_slopes(lengths) @ lengths)

    def prox(self, v: Array, step: float) -> Array:
        return self._shrunk(floats(v), float(step), 0.0)

    def _shrunk(self, v: Array, step: float, reach: Array | float) -> Array:
        """The prox of the Euclidean norms, after each entry has moved towards zero by `reach`."""
        rows, step = self._rows(v), step or _LEAST_STEP
        if self.groups is None:
            return shaped_like(shrink_rows(rows, step, self._slopes, reach), v)
        rows = rows if isinstance(reach, float) else soft(rows, reach)
        lengths = self._lengths(rows)
        factors = shrinkage(lengths, like(step * self._slopes, lengths))
        return shaped_like(self._scaled(rows, factors), v)

    def subgradient(self, x: Array) -> Array:
        rows = double(self._rows(x))
        lengths = self._lengths(rows)
        factors = self._active_slopes(lengths) / larger(lengths, 1e-300)
        return shaped_like(self._scaled(rows, factors), x)

    def dual_norm(self, u: Array) -> Scalar:
        lengths = self._lengths(self._rows(u))
        slopes = np.where(self._slopes > 0, self._slopes, math.inf)
        return float(namespace(u).max(lengths / like(slopes, lengths)))

    def _is_free(self) -> Array:
        """Marks the groups that cost nothing."""
        return self._slopes == 0

    def unpenalised(self, shape: Shape) -> Array:
        by_row = self._by_row(self._is_free(), shape[0])
        return np.broadcast_to(by_row.reshape(-1, *[1] * (len(shape) - 1)), shape)

    def group_labels(self, shape: Shape) -> Array:
        if self.groups is None:
            labels = np.arange(shape[0])
        else:
            labels = self.groups.covering(shape[0]).copy()
            ungrouped = np.flatnonzero(labels == self.groups.count)
            labels[ungrouped] += np.arange(len(ungrouped))
        return np.repeat(labels, math.prod(shape[1:]))

    def restrict(self: Any, entries: Array, shape: Shape) -> Any:
        labels, count = np.asarray(entries) // math.prod(shape[1:]), shape[0]
        if self.groups is not None:
            labels, count = self.groups.covering(shape[0])[labels], self.groups.count
        present, labels = np.unique(labels, return_inverse=True)
        present = present[present < count]
        has_weights = self.weights is not None and len(present)
        weights = to_numpy(self.weights)[present] if has_weights else None
        return attrs.evolve(self, groups=Groups(labels, len(present)), weights=weights)


@attrs.frozen(eq=False, slots=False)
class GroupL2(Grouped):
    """lam · Σ w_g‖x_g‖₂.

    `groups` lists disjoint lists of indices of the first axis; by default each row is a group.
    Indices in no group are not penalised. Weights may be zero or infinite.
    """

    lam: float = checked(as_nonnegative)
    groups: Groups | None = checked(as_groups, None)
    weights: Array | None = checked(as_weights, None, infinite=True)

    @property
    def row_slopes(self) -> Array | None:
        """If the term is Σ slopeᵢ‖rowᵢ‖₂, a NumPy vector with a slope for each row or for all."""
        return self._slopes if self.groups is None else None

    def group_slopes(self, shape: Shape) -> Array:
        """The term is Σ slope·‖group‖₂. This is the slope of each flattened entry's group."""
        by_row = np.broadcast_to(self._by_row(self._slopes, shape[0]), shape[0])
        return np.repeat(by_row, math.prod(shape[1:]))


@attrs.frozen(eq=False, slots=False)
class SparseGroup(Grouped):
    """lam · Σ_g (r‖x_g‖₁ + (1 − r) · w_g‖x_g‖₂), where r is `l1_ratio`.

    `groups` and `weights` are as for `group_l2`.
    """

    lam: float = checked(as_nonnegative, 1.0)
    l1_ratio: float = checked(as_fraction, 0.5)
    groups: Groups | None = checked(as_groups, None)
    weights: Array | None = checked(as_weights, None, infinite=True)

    @property
    def group_lam(self) -> float:
        return self.lam * (1 - self.l1_ratio)

    @cached
    def _l1_slopes(self) -> Array:
        """The slope of the entries of each group, or one slope for all rows."""
        slope = self.lam * self.l1_ratio
        if self.groups is None:
            return np.full(1, slope)
        return np.append(np.full(self.groups.count, slope), 0.0)

    def _entry_slopes(self, rows: Array) -> Array | float:
        if self.groups is None:
            return self.lam * self.l1_ratio
        return like(self._by_row(self._l1_slopes, rows.shape[0])[:, None], rows)

    def value(self, x: Array) -> Scalar:
        rows = as_rows(floats(x))
        return super().value(rows) + float(
            namespace(rows).sum(self._entry_slopes(rows) * abs(rows))
        )

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        return self._shrunk(v, float(step), float(step) * self._entry_slopes(as_rows(v)))

    def subgradient(self, x: Array) -> Array:
        rows = as_rows(x)
        signs = namespace(x).sign(rows)
        return shaped_like(super().subgradient(rows) + self._entry_slopes(rows) * signs, x)

    def _is_free(self) -> Array:
        return self._slopes + self._l1_slopes == 0

    def dual_norm(self, u: Array) -> Scalar:
        """The least t with ‖soft(u_g, t · l1 slope)‖₂ ≤ t · slope in every group.

        The difference of the sides is convex in t, so Newton's method rises to it from zero.
        """
        sizes = abs(double(self._rows(u)))
        slopes = like(np.where(self._is_free(), math.inf, self._slopes), sizes)
        xp, l1_slope, t = namespace(u), self.lam * self.l1_ratio, 0.0
        for _ in range(100):
            excess = positive_part(sizes - t * l1_slope)
            lengths = self._lengths(excess)
            fall = l1_slope * self._by_group(row_sums(excess)) / larger(lengths, 1e-300)
            roots = (lengths + t * fall) / larger(fall + slopes, 1e-300)
            t, previous = float(xp.max(roots)), t
            if not t > previous * (1 + 1e-15):
                return max(t, previous)
        return t
