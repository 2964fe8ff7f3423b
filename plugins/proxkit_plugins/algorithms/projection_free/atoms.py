"""The forms in which a vertex is stored: dense, sparse, or as the factors of a rank-one matrix.

Each form is a stack of vertices on the host. `scores` gives their inner products with a flat
vector, and `combine` their weighted sum as one.
"""

import math
from collections.abc import Sequence
from typing import Self, TypeAlias

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon

# Up to this many entries, dense products are quicker than any saving.
_ALWAYS_DENSE = 512


@attrs.frozen(eq=False)
class Dense:
    rows: Array

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.rows for part in parts]))

    @property
    def stored(self) -> int:
        return int(self.rows.size)

    def kept(self, mask: Array) -> "Dense":
        return Dense(self.rows[mask])

    def scores(self, vector: Array) -> Array:
        return self.rows @ vector

    def combine(self, weights: Array) -> Array:
        return weights @ self.rows


@attrs.frozen(eq=False)
class Sparse:
    size: int
    counts: Array  # of each vertex's entries, at least one
    positions: Array
    values: Array

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*((part.counts, part.positions, part.values) for part in parts), strict=True)
        return cls(parts[0].size, *map(np.concatenate, columns))

    @property
    def stored(self) -> int:
        return 2 * len(self.values)

    def kept(self, mask: Array) -> "Sparse":
        entries = mask.repeat(self.counts)
        return Sparse(self.size, self.counts[mask], self.positions[entries], self.values[entries])

    def scores(self, vector: Array) -> Array:
        products = self.values * vector[self.positions]
        if len(products) == len(self.counts):
            return products
        return np.add.reduceat(products, np.cumsum(self.counts) - self.counts)

    def combine(self, weights: Array) -> Array:
        return np.bincount(self.positions, self.values * weights.repeat(self.counts), self.size)


@attrs.frozen(eq=False)
class RankOne:
    left: Array
    right: Array

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*((p.left, p.right) for p in parts), strict=True)))

    @property
    def stored(self) -> int:
        return int(self.left.size + self.right.size)

    def kept(self, mask: Array) -> "RankOne":
        return RankOne(self.left[mask], self.right[mask])

    def scores(self, vector: Array) -> Array:
        return np.vecdot(self.left @ vector.reshape(self.left.shape[1], -1), self.right)

    def combine(self, weights: Array) -> Array:
        used = np.flatnonzero(weights)
        roots = np.sqrt(np.abs(weights[used]))[:, None]  # shared evenly, which keeps symmetry
        left = np.copysign(roots, weights[used, None]) * self.left[used]
        return (left.T @ (roots * self.right[used])).reshape(-1)


Atom: TypeAlias = Dense | Sparse | RankOne


def as_atom(vertex: Array) -> Atom:
    """One NumPy vertex in the smallest form that holds it to round-off."""
    flat = vertex.reshape(-1).astype(np.float64)
    if len(flat) <= _ALWAYS_DENSE:
        return Dense(flat[None])
    nonzero = flat != 0
    if 8 * np.count_nonzero(nonzero) <= len(flat):
        positions = np.flatnonzero(nonzero) if nonzero.any() else np.zeros(1, dtype=np.intp)
        return Sparse(len(flat), np.array([len(positions)]), positions, flat[positions])
    if vertex.ndim == 2 and min(vertex.shape) > 2:
        matrix = flat.reshape(vertex.shape)
        row, column = np.unravel_index(np.argmax(np.abs(flat)), vertex.shape)
        pivot = matrix[row, column]
        root = math.sqrt(abs(pivot))
        left, right = matrix[:, column] / root, matrix[row] / math.copysign(root, pivot)
        if np.abs(np.outer(left, right) - matrix).max() <= 16 * epsilon(vertex) * abs(pivot):
            return RankOne(left[None], right[None])
    return Dense(flat[None])
