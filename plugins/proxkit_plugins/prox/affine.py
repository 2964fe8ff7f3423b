"""Sets cut out by linear equations, or by one linear inequality."""

import math
from typing import Any

import attrs

from proxkit.arrays import (
    Array,
    Scalar,
    Shape,
    detached,
    dot,
    is_sparse,
    is_tracked,
    like,
    untracked,
)
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.validate import as_array, as_number, checked
from proxkit_plugins.prox.arithmetic import plus_multiple
from proxkit_plugins.prox.bases import ConvexSet
from proxkit_plugins.prox.equations import DenseEquations, SparseEquations, as_matrix
from proxkit_plugins.prox.vectors import copy, double, floats, length, round_off, shaped_like


@attrs.frozen(eq=False, slots=False)
class Hyperplane(ConvexSet):
    """The indicator of ⟨a, x⟩ = b."""

    a: Array = checked(as_array)
    b: float = checked(as_number, 0.0)

    def __attrs_post_init__(self) -> None:
        if length(detached(self.a)) == 0:
            raise InputError("a must have a nonzero entry.")

    @property
    def shape(self) -> Shape:
        return tuple(self.a.shape)

    @cached
    def _unit(self) -> tuple[Array, float]:
        """The same equation with a normal of length one."""
        size = length(self.a)
        return double(self.a) / size, float(untracked(self.b)) / size

    def _height(self, x: Array) -> tuple[Array, float]:
        """The unit normal, and the signed distance of x along it."""
        normal, offset = self._unit
        if x.shape != normal.shape:
            raise InputError(f"a has shape {self.shape}, but the variable has {tuple(x.shape)}.")
        normal = like(normal, x)
        return normal, float(dot(normal, untracked(x))) - offset

    def _outside(self, height: float) -> float:
        """The distance from the set of a point at this height."""
        return abs(height)

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        x = double(v)
        normal, height = self._height(x)
        if self._outside(height) == 0:
            return copy(v)
        for _ in range(64):
            x = plus_multiple(x, -height, normal)
            # A result much shorter than the move is off the plane by the move's round-off.
            if abs(height) <= 1024 * abs(self._unit[1]) or not abs(height) > 1024 * length(x):
                break
            height = self._height(x)[1]
        return shaped_like(x, v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        x = double(floats(x))
        return self._outside(self._height(x)[1]) <= tol * length(x) + 1e-300

    def conjugate(self, u: Array) -> Scalar:
        normal, offset = self._unit
        tol, u = round_off(u), double(u)
        normal = like(normal, u)
        multiple = float(dot(normal, u))
        aligned = length(u - multiple * normal) <= tol * abs(multiple)
        outward = self._outside(multiple) == abs(multiple)
        return multiple * offset if aligned and outward else math.inf


@attrs.frozen(eq=False, slots=False)
class Halfspace(Hyperplane):
    """The indicator of ⟨a, x⟩ ≤ b."""

    def _outside(self, height: float) -> float:
        return max(height, 0.0)


@attrs.frozen(eq=False, slots=False)
class Affine(ConvexSet):
    """The indicator of A x = b, where `A` is dense or sparse and may have dependent rows."""

    A: Any = checked(as_matrix)
    b: Array = checked(as_array, ndim=(1, 2))

    def __attrs_post_init__(self) -> None:
        if self.A.shape[0] != self.b.shape[0]:
            raise InputError(f"A has {self.A.shape[0]} rows, but b has {self.b.shape[0]}.")
        if is_tracked(self.A) or is_tracked(self.b):
            Affine(detached(self.A), detached(self.b))  # validates, and keeps no stale equations
        elif not self._equations.consistent:
            raise InputError("A x = b is inconsistent: b is not in the range of A.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.A, self.b)  # a sparse factorisation does not pickle

    @property
    def shape(self) -> Shape:
        return (self.A.shape[1], *self.b.shape[1:])

    @cached
    def _equations(self) -> DenseEquations | SparseEquations:
        kind = SparseEquations if is_sparse(self.A) else DenseEquations
        return kind(self.A, self.b)

    def prox(self, v: Array, step: float) -> Array:
        v = floats(v)
        return shaped_like(self._equations.project(double(v)), v)

    def contains(self, x: Array, tol: float = 1e-9) -> bool:
        x = double(floats(x))
        return self._equations.violation(x) <= tol * length(x) + 1e-300

    def conjugate(self, u: Array) -> Scalar:
        # Finite only where u is orthogonal to the set, so that moving along u leaves it.
        size, tol, u = length(u), round_off(u), double(u)
        along = self._equations.project(u, homogeneous=True)
        point = like(self._equations.nearest, u)
        return float(dot(u, point)) if length(along) <= tol * size else math.inf
