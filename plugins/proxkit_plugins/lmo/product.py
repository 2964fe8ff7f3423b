"""The Cartesian product of sets."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, flatten, like, namespace
from proxkit.errors import InputError
from proxkit.protocols import LMO, HasMembership, Prepares, describe, supports
from proxkit.terms.forwarding import only_if
from proxkit.validate import as_count, as_floats
from proxkit_plugins.lmo.direction import checked_direction


@attrs.frozen(eq=False)
class Product:
    """{(x₁, x₂, …) : xᵢ ∈ sets[i]}, as one vector that holds the flattened blocks in turn."""

    sets: tuple[Any, ...]
    shapes: tuple[Shape, ...]

    @property
    def shape(self) -> Shape:
        return (sum(map(math.prod, self.shapes)),)

    def split(self, x: Array) -> list[Array]:
        """The blocks of x, each in its own shape."""
        if tuple(x.shape) != self.shape:
            raise InputError(f"x has shape {tuple(x.shape)}, but the set has {self.shape}.")
        blocks, end = [], 0
        for shape in self.shapes:
            begin, end = end, end + math.prod(shape)
            blocks.append(namespace(x).reshape(x[begin:end], shape))
        return blocks

    def lmo(self, direction: Array) -> Array:
        direction = checked_direction(direction, self.shape)
        pairs = zip(self.sets, self.split(direction), strict=True)
        return namespace(direction).concat([flatten(like(s.lmo(u), u)) for s, u in pairs])

    @only_if(lambda self: all(supports(part, HasMembership) for part in self.sets))
    def contains(self, x: Array, tol: float = 1e-8) -> bool:
        pairs = zip(self.sets, self.split(as_floats("x", x)), strict=True)
        return all(part.contains(block, tol) for part, block in pairs)

    @only_if(lambda self: any(supports(part, Prepares) for part in self.sets))
    @contextlib.contextmanager
    def prepare(self) -> Iterator["Product"]:
        with contextlib.ExitStack() as held:
            live = [
                held.enter_context(s.prepare()) if supports(s, Prepares) else s for s in self.sets
            ]
            yield Product(tuple(live), self.shapes)


def product(sets: Any, shapes: Any = None) -> Product:
    """{(x₁, x₂, …) : xᵢ ∈ sets[i]}, as one vector that holds the flattened blocks in turn.

    `shapes` gives each block's length or shape, and is needed unless every set has its own.
    """
    if not isinstance(sets, list | tuple) or not sets:
        raise InputError(f"sets must be a nonempty list of sets, but it is {sets!r}.")
    shapes = [None] * len(sets) if shapes is None else shapes
    if not hasattr(shapes, "__len__") or len(shapes) != len(sets):
        raise InputError(f"shapes must have an entry for each of the {len(sets)} sets.")
    pairs = enumerate(zip(sets, shapes, strict=True))
    return Product(tuple(sets), tuple(_block_shape(i, part, shape) for i, (part, shape) in pairs))


def _block_shape(position: int, part: Any, given: Any) -> Shape:
    name, own = f"sets[{position}] ({describe(part)})", getattr(part, "shape", None)
    if not supports(part, LMO):
        raise InputError(f"{name} has no `lmo`.")
    if given is None:
        own = own or getattr(part, "default_shape", None)
        if own is None:
            raise InputError(f"{name} has no shape of its own. Give it one in `shapes`.")
        return tuple(own)
    shape = tuple(as_count(f"shapes[{position}]", n) for n in np.atleast_1d(given))
    if own is not None and tuple(own) != shape:
        raise InputError(f"{name} has shape {tuple(own)}, but shapes[{position}] is {shape}.")
    return shape
