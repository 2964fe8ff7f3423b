"""A quadratic model of the objective as a function of the vertices' weights."""

import math

import numpy as np

from proxkit.arrays import Array, epsilon, norm
from proxkit_plugins.algorithms.projection_free.active_set import ActiveSet


class WeightModel:
    """Holds V·∇²f·Vᵀ for the vertices V, as it acts on changes of weight that sum to zero.

    It is measured by differences of gradients inside the set, and kept up to date by BFGS.
    """

    def __init__(self, active: ActiveSet) -> None:
        self._active = active
        self._atoms, self._matrix = active.vertices.atoms, np.zeros((1, 1))
        self.age = 0  # the steps taken since all of it was measured

    def _bend_toward(self, index: int) -> Array:
        """The change of the scores for each unit of the way from x to a vertex."""
        here, vertices = self._active.here, self._active.vertices
        chord = vertices[index] - here.x
        length = norm(chord)
        if length == 0:
            return np.zeros(len(vertices))
        share = min(math.sqrt(epsilon(chord) * max(1.0, norm(here.x) / length)), 0.5)
        near = here.term.gradient(here.x + share * chord)
        bend = vertices.scores(near - here.gradient) / share
        return np.where(np.isfinite(bend), bend - self._active.weights @ bend, 0.0)

    def measure(self) -> None:
        """Start over at x, for a gradient to each vertex."""
        matrix = np.array([self._bend_toward(i) for i in range(len(self._active.weights))])
        self._matrix, self.age = (matrix + matrix.T) / 2, 0

    def follow(self) -> None:
        """Drop the vertices that the active set has dropped, and take in its new ones."""
        atoms, known = self._active.vertices.atoms, self._atoms
        if atoms[: len(known)] != known:
            held = set(atoms)
            kept = np.array([atom in held for atom in known])
            self._matrix = self._matrix[kept][:, kept]
        count, weights, self._atoms = len(self._matrix), self._active.weights, atoms
        if weights[count:].any():
            self.measure()
        elif len(weights) > count:
            bends = np.array([self._bend_toward(new) for new in range(count, len(weights))])
            old, matrix = weights[:count], np.empty((len(weights),) * 2)
            matrix[:count, :count] = self._matrix
            matrix[count:, :count] = across = bends[:, :count] + self._matrix @ old
            matrix[:count, count:] = across.T
            corner = bends[:, count:] + across @ old
            matrix[count:, count:] = (corner + corner.T) / 2
            self._matrix = matrix

    def learn(self, change: Array, response: Array) -> None:
        """Fit a step just taken, in which the weights and then the scores changed by these."""
        if self._atoms is not self._active.vertices.atoms:
            return
        self.age += 1
        response = response - self._active.weights @ response
        expected = self._matrix @ change
        seen, modelled = float(change @ response), float(change @ expected)
        if seen > 1e-3 * modelled > 0:
            self._matrix += response[:, None] * (response / seen)
            self._matrix -= expected[:, None] * (expected / modelled)

    def minimise(self, scores: Array) -> Array | None:
        """The change of weights to the model's minimum on a face; None if it is not convex there.

        The face is that of the vertices in use and those downhill, less any that run out of weight.
        """
        weights = self._active.weights
        change, slopes = np.zeros(len(weights)), scores
        free = (weights > 0) | (scores < weights @ scores)
        while True:
            face = free.nonzero()[0]
            if len(face) < 2:
                return change
            held = np.maximum((weights + change)[face], 0)
            step = self._newton_step(face, int(held.argmax()), slopes[face])
            if step is None:
                return None
            room = np.where(step < 0, held, np.inf) / np.maximum(-step, 1e-300)
            first = int(room.argmin())
            if room[first] >= 1:
                change[face] += step
                return change
            if room[first] == 0:
                free[face[room == 0]] = False
                continue
            change[face] += room[first] * step
            change[face[first]], free[face[first]] = -weights[face[first]], False
            slopes = scores + self._matrix @ change

    def _newton_step(self, face: Array, pivot: int, slopes: Array) -> Array | None:
        """Solve with the pivot's weight eliminated, since it follows from the others'."""
        from scipy.linalg.lapack import dposv

        matrix = self._matrix
        block = matrix if len(face) == len(matrix) else matrix[face][:, face]
        block = block - block[pivot]
        block -= block[:, pivot, None].copy()
        wanted = slopes[pivot] - slopes
        diagonal = block.diagonal()
        # A flat direction gets a long step, which then ends where some weight runs out.
        floor = np.abs(diagonal) + 1e-3 * np.abs(wanted).max() + 1e-300
        for damping in (1e-10, 1e-7, 1e-4, 1e-2, 2.0):
            damped = block.copy()
            damped.flat[:: len(face) + 1] += damping * floor
            _, step, failed = dposv(damped.T, wanted, overwrite_a=True)
            if not failed:
                step[pivot] = -step.sum()
                return step
            if self.age and damping >= 1e-4:  # more likely out of date than not convex
                break
        return None
