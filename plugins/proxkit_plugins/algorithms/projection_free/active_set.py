"""The iterate as a convex combination of vertices, and the moves that keep it one."""

import itertools
import math

import attrs
import numpy as np

from proxkit.arrays import Array, epsilon, largest, like, to_numpy
from proxkit.terms.evaluation import Evaluation
from proxkit_plugins.algorithms.projection_free.atoms import as_atom
from proxkit_plugins.algorithms.projection_free.vertices import Vertices
from proxkit_plugins.steps.segment.base import Segment

# A curved set has no end of vertices. Past this many stored numbers, the lighter half merge.
_STORED = 1 << 22


@attrs.frozen(eq=False)
class Move:
    """A segment, with the weights at its far end."""

    segment: Segment
    weights: Array


class ActiveSet:
    """x = Σ weights[i] · vertices[i], with the objective at x in `here`.

    Members are replaced and never changed, so that a state may keep them.
    """

    def __init__(self, first: Evaluation) -> None:
        self.here = first
        self.vertices = Vertices((), first.x)
        self.weights = np.zeros(0)
        self._probe = np.cos(np.arange(math.prod(first.x.shape)) ** 2.0)
        # For each vertex: its product with the probe, to find it again, and the numbers it stores.
        self._marks, self._stored = np.zeros(0), np.zeros(0)
        self.include(first.x)
        self.weights = np.ones(1)

    def include(self, vertex: Array) -> int:
        """The vertex's position, where it is added with no weight unless it is already held."""
        on_host = to_numpy(vertex)
        mark = float(self._probe @ on_host.reshape(-1))
        noise = 100 * epsilon(vertex) * largest(vertex)
        for index in np.flatnonzero(np.abs(self._marks - mark) <= noise * len(self._probe)):
            if largest(self.vertices[index] - vertex) <= noise:
                return int(index)
        atom = as_atom(on_host)
        self.vertices = self.vertices.including(atom)
        self.weights = np.concatenate((self.weights, (0.0,)))
        self._marks = np.concatenate((self._marks, (mark,)))
        self._stored = np.concatenate((self._stored, (atom.stored,)))
        return len(self.weights) - 1

    def scores(self) -> Array:
        """⟨∇f(x), vertex⟩ for each vertex: the gradient with respect to the weights."""
        return self.vertices.scores(self.here.gradient)

    def toward(self, index: int, vertex: Array) -> Move:
        """From x to the vertex at this position."""
        weights = np.zeros(len(self.weights))
        weights[index] = 1
        return Move(Segment(self.here, vertex - self.here.x, 1.0, vertex), weights)

    def away_from(self, index: int) -> Move:
        """Directly away from a vertex that does not hold all the weight, until it holds none."""
        weights = self.weights.copy()
        weights[index] = 0
        rest = float(weights.sum())
        weights /= rest
        end = self.vertices.combine(weights)
        direction = rest * (end - self.vertices[index])
        return Move(Segment(self.here, direction, float(self.weights[index]) / rest, end), weights)

    def transfer(self, source: int, target: int) -> Move:
        """Weight from one vertex to another, until the first holds none."""
        weights, limit = self.weights.copy(), float(self.weights[source])
        weights[source] = 0
        weights[target] += limit
        direction = self.vertices[target] - self.vertices[source]
        return Move(Segment(self.here, direction, limit, self.vertices.combine(weights)), weights)

    def reweigh(self, change: Array) -> Move:
        """To other weights, given by their difference, which is the more accurately known."""
        weights = np.maximum(self.weights + change, 0)
        weights /= weights.sum()
        direction, end = self.vertices.combine(change), self.vertices.combine(weights)
        return Move(Segment(self.here, direction, 1.0, end), weights)

    def advance(self, move: Move, step: float, there: Evaluation) -> None:
        """Go `step` along a move, to the point `there`."""
        share = min(step / move.segment.limit, 1.0)
        self.here, self.weights = there, (1 - share) * self.weights + share * move.weights

    def keep(self, kept: Array) -> None:
        """Hold only the vertices of this mask."""
        if not kept.all():
            self.vertices, self.weights = self.vertices.kept(kept), self.weights[kept]
            self._marks, self._stored = self._marks[kept], self._stored[kept]

    def is_crowded(self) -> bool:
        """Whether there are far more vertices than any point needs, or than memory allows."""
        count, size = len(self.weights), len(self._probe)
        return count > 4 * size + 100 or self._stored.sum() > max(_STORED, 16 * size)

    def merge_lighter_half(self) -> None:
        """Replace those vertices by their mean, a point of the set that leaves x as it is."""
        light = np.zeros(len(self.weights), dtype=bool)
        light[np.argsort(self.weights, kind="stable")[: len(light) // 2 + 1]] = True
        weight = self.weights[light].sum()
        mean = self.vertices.combine(np.where(light, self.weights / weight, 0))
        self.keep(~light)
        index = self.include(mean)
        self.weights = self.weights + weight * (np.arange(len(self.weights)) == index)

    def details(self) -> dict[str, object]:
        """The vertices that have weight, and their weights, for a state."""
        atoms, weights, x = self.vertices.atoms, self.weights, self.here.x
        if not weights.all():
            atoms, weights = (
                tuple(itertools.compress(atoms, weights.tolist())),
                weights[weights > 0],
            )
        # A fresh object, so that a kept state does not keep the stacked copy too.
        return {"vertices": Vertices(atoms, self.vertices.template), "weights": like(weights, x)}
