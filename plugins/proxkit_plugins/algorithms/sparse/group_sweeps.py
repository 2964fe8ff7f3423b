"""Block coordinate descent on a quadratic model plus Σ slope · ‖group‖₂."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.compiled import add_multiple, in_place_kernel, subroutine
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.separable import group_labels
from proxkit_plugins.algorithms.sparse.block import Block
from proxkit_plugins.algorithms.sparse.columns import column_add, column_dot, column_square
from proxkit_plugins.algorithms.sparse.sweeps import AcceleratedSweeps, record

# Proximal gradient steps on one group at each visit. They touch only its own small Hessian.
_INNER_STEPS = 4


class GroupSweeper(AcceleratedSweeps):
    """Sweeps through the block's columns, or through `gram` if that is given.

    The vector that follows x is the model's gradient with a Gram matrix, and otherwise its slopes
    `by_output`.
    """

    def __init__(
        self, block: Block, at: FitEvaluation, penalty: Any, whole: Any, gram: Array | None = None
    ) -> None:
        labels = group_labels(whole, block.shape)[block.entries]
        order = np.argsort(labels, kind="stable")
        bounds = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
        sizes = np.diff(bounds)
        slopes = whole.group_slopes(block.shape)[block.entries[order[bounds[:-1]]]]
        # Each group's Hessian, and a bound on its eigenvalues, are found on its first visit.
        places = np.concatenate([[0], np.cumsum(sizes**2)])
        hessians, tops = np.empty(places[-1]), np.full(len(sizes), -1.0)
        self._groups = order, bounds, slopes.astype(np.float64), places, hessians, tops
        self._penalty, self._steps = penalty, 2000 * len(order)
        rows, outputs = len(at.predictions) if gram is None else 0, math.prod(at.x.shape[1:])
        self._scratch = np.zeros((4, sizes.max())), np.zeros(rows)
        if gram is None:
            columns, self._weights = block.columns, by_output(at.curvature)
            self._matrix = columns.starts, columns.rows, columns.values
            self._where = np.divmod(block.local, outputs)
        else:
            none = np.zeros(0, np.int64)
            self._matrix = none, none.astype(np.int32), gram.reshape(-1)
            self._where = none, none

    def _run(self, *arguments: Any) -> tuple[int, float]:
        weights = np.zeros(0) if self._weights is None else self._weights
        data = *self._matrix, weights, *self._where
        last, target = _cycle(data, self._groups, *self._scratch, *arguments, steps=self._steps)
        return last, target


def by_output(array: Array) -> Array:
    """A flat copy in which each output's rows lie together."""
    return np.array(array.T, np.float64, order="C").reshape(-1)


@in_place_kernel
def _cycle(
    data: Any,
    groups: Any,
    scratch: Array,
    spare: Array,
    x: Array,
    follower: Array,
    visited: Array,
    reduction: float,
    target: float,
) -> tuple[int, float]:
    """Groups at zero are visited only at first and to confirm the end."""
    order, bounds, slopes, places, hessians, tops = groups
    starts, rows, values, weights, columns, outputs = data
    old, gradient, new, trial = scratch[0], scratch[1], scratch[2], scratch[3]
    whole, height, by_gram = True, len(spare), len(starts) == 0
    for count in range(len(visited)):
        largest = 0.0
        for g in range(len(slopes)):
            members, square = order[bounds[g] : bounds[g + 1]], 0.0
            for i, j in enumerate(members):
                old[i], square = x[j], square + x[j] * x[j]
            if square == 0 and not whole:
                continue
            pull = 0.0
            for i, j in enumerate(members):
                if by_gram:
                    gradient[i] = follower[j]
                else:
                    a, b, top = starts[columns[j]], starts[columns[j] + 1], outputs[j] * height
                    gradient[i] = column_dot(rows[a:b], values[a:b], follower[top : top + height])
                pull += gradient[i] * gradient[i]
            if square == 0 and pull <= slopes[g] * slopes[g]:
                continue
            hessian = hessians[places[g] : places[g + 1]]
            if tops[g] < 0:
                tops[g] = _fill_hessian(data, members, len(x), spare, hessian)
            _minimise(hessian, tops[g], slopes[g], len(members), old, gradient, new, trial)
            for i, j in enumerate(members):
                move, x[j] = new[i] - old[i], new[i]
                largest = max(largest, abs(move) * math.sqrt(tops[g]))
                if by_gram:
                    add_multiple(follower, move, values[j * len(x) :], len(x))
                else:
                    a, b, top = starts[columns[j]], starts[columns[j] + 1], outputs[j] * height
                    own = slice(top, top + height)
                    column_add(rows[a:b], values[a:b], move, weights[own], follower[own])
        target = reduction * largest if target < 0 else target
        if whole and largest <= target:
            return count + 1, target
        whole = largest <= target
        record(visited[count], x, follower)
    return 0, target


@subroutine
def _fill_hessian(data: Any, members: Array, width: int, spare: Array, hessian: Array) -> float:
    """Write a group's Hessian, and return a bound on its largest eigenvalue."""
    starts, rows, values, weights, columns, outputs = data
    size, height = len(members), len(spare)
    for i, j in enumerate(members):
        if len(starts) == 0:
            for k in range(size):
                hessian[i * size + k] = values[j * width + members[k]]
            continue
        a, b, top = starts[columns[j]], starts[columns[j] + 1], outputs[j] * height
        own, is_spread = weights[top : top + height], False
        hessian[i * size + i] = column_square(rows[a:b], values[a:b], own)
        for k in range(i):
            product, other = 0.0, columns[members[k]]
            if outputs[members[k]] == outputs[j]:
                if not is_spread:
                    column_add(rows[a:b], values[a:b], 1.0, own, spare)
                c, d, is_spread = starts[other], starts[other + 1], True
                product = column_dot(rows[c:d], values[c:d], spare)
            hessian[i * size + k] = hessian[k * size + i] = product
        if is_spread:
            column_add(rows[a:b], values[a:b], -1.0, own, spare)
    widest = squares = 0.0
    for i in range(size):
        total = 0.0
        for entry in hessian[i * size : (i + 1) * size]:
            total, squares = total + abs(entry), squares + entry * entry
        widest = max(widest, total)
    return min(widest, math.sqrt(squares))


@subroutine
def _minimise(
    hessian: Array,
    top: float,
    slope: float,
    size: int,
    old: Array,
    gradient: Array,
    new: Array,
    trial: Array,
) -> None:
    """Proximal gradient steps on one group's model, from `old` into `new`."""
    for i in range(size):
        new[i] = old[i] if top > 0 or slope == 0 else 0.0
    for inner in range(_INNER_STEPS if top > 0 else 0):
        square = 0.0
        for i in range(size):
            pull = gradient[i]
            for k in range(size if inner else 0):
                pull += hessian[i * size + k] * (new[k] - old[k])
            trial[i] = new[i] - pull / top
            square += trial[i] * trial[i]
        length, change, whole = math.sqrt(square), 0.0, 0.0
        factor = 1 - slope / top / length if length > slope / top else 0.0
        for i in range(size):
            change, new[i] = change + abs(factor * trial[i] - new[i]), factor * trial[i]
            whole += abs(new[i] - old[i])
        if change <= 0.1 * whole:
            return
