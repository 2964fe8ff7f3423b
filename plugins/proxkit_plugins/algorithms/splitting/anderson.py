"""Anderson acceleration of a fixed-point iteration, with a safeguard."""

import math
from collections.abc import Sequence

import numpy as np

from proxkit.arrays import Array, epsilon, flatten, like, namespace, norm, to_numpy, zeros
from proxkit.certificates.splitting_view import Splitting
from proxkit.terms.separable import separates

_MEMORY = 12
# An extrapolation may reach this many plain steps ahead; further is a fit to round-off.
_REACH = 1e4
# Beyond this many entries, mixing them costs more than it saves in cheap iterations.
_MIXED_ENTRIES = 6000


def is_worth_mixing(splitting: Splitting, parts: Sequence[Array]) -> bool:
    """Whether these arrays are small, or an iteration is much more than a pass over them."""
    entries = sum(math.prod(part.shape) for part in parts)
    if entries <= _MIXED_ENTRIES or not all(separates(b.term) for b in splitting.nonsmooth):
        return True
    blocks = (*splitting.smooth, *splitting.nonsmooth)
    return sum(getattr(block.operator, "stored", 0) for block in blocks) > 10 * entries


class Anderson:
    """Mixes the last few images of w → T(w) so as to cancel their residuals T(w) − w.

    A mixture whose own residual turns out larger is dropped for the plain step that it replaced.
    """

    def __init__(self, weights: Sequence[float]) -> None:
        """w is a list of arrays, and `weights` puts their squares in common units."""
        self._roots = [math.sqrt(weight) for weight in weights]
        self._last: tuple[Array, Array, float] | None = None
        self._plain: Sequence[Array] | None = None
        self._gram = np.zeros((_MEMORY, _MEMORY))
        self._images: Array = None
        self._residuals: Array = None
        self._count = 0

    def __call__(self, point: Sequence[Array], image: Sequence[Array]) -> Sequence[Array]:
        """The next point, given the `image` under T of the `point` last returned."""
        packed = self._packed(image)
        residual = packed - self._packed(point)
        size, last, plain = norm(residual), self._last, self._plain
        self._last, self._plain = (packed, residual, size), None
        if last is None:
            return image
        if plain is not None and not size <= last[2]:
            self._last, self._count = last, 0
            return plain
        used = self._remember(packed - last[0], residual - last[1])
        gram = self._gram[:used, :used]
        ridge = epsilon(packed) ** 0.7 * (np.diagonal(gram) + size**2)
        if not (ridge.min() > 0 and math.isfinite(ridge.sum())):
            return image
        overlaps = to_numpy(self._residuals[:used, :] @ residual)
        weights = np.linalg.solve(gram + np.diag(ridge), overlaps)
        jump = like(weights, packed) @ self._images[:used, :]
        if not norm(jump) <= _REACH * size:
            return image
        self._plain = image
        return self._unpacked(packed - jump, image)

    def _remember(self, image_change: Array, residual_change: Array) -> int:
        if self._images is None:
            shape = (_MEMORY, image_change.shape[0])
            self._images, self._residuals = zeros(shape, image_change), zeros(shape, image_change)
        slot, self._count = self._count % _MEMORY, self._count + 1
        used = min(self._count, _MEMORY)
        self._images[slot, :], self._residuals[slot, :] = image_change, residual_change
        overlaps = to_numpy(self._residuals[:used, :] @ residual_change)
        self._gram[slot, :used] = self._gram[:used, slot] = overlaps
        return used

    def _packed(self, parts: Sequence[Array]) -> Array:
        if len(parts) == 1:
            return flatten(parts[0])
        scaled = [root * flatten(part) for root, part in zip(self._roots, parts, strict=True)]
        return namespace(parts[0]).concat(scaled)

    def _unpacked(self, packed: Array, models: Sequence[Array]) -> list[Array]:
        xp, parts, begin = namespace(packed), [], 0
        if len(models) == 1:
            return [xp.reshape(packed, models[0].shape)]
        for root, model in zip(self._roots, models, strict=True):
            end = begin + math.prod(model.shape)
            parts.append(xp.reshape(packed[begin:end] / root, model.shape))
            begin = end
        return parts
