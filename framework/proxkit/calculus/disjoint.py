"""A sum of terms over disjoint blocks of the variable."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, Scalar, Shape, like, namespace
from proxkit.calculus.conjugation import conjugate_value, knows_conjugate
from proxkit.calculus.slices import as_index, coverage, indexed_shape
from proxkit.calculus.wrapper import first_known, has_slope, slope, with_methods
from proxkit.errors import InputError
from proxkit.protocols import HasConjugate, describe, is_convex, is_indicator, supports
from proxkit.terms.forwarding import MethodT, only_if
from proxkit.terms.kinks import Kinks
from proxkit.terms.lam import has_lam, with_lam
from proxkit.terms.separable import group_labels, is_entrywise, separates, unpenalised_entries
from proxkit.validate import as_shape, refuse_entries


def _if_all(condition: Callable[[Any], object]) -> Callable[[MethodT], MethodT]:
    return only_if(lambda self: all(map(condition, self.terms)))


def _if_all_have(member: str) -> Callable[[MethodT], MethodT]:
    return _if_all(lambda term: getattr(term, member, None) is not None)


@attrs.frozen(eq=False)
class Blocks:
    """x → Σ terms[k](x[indices[k]]). Entries outside every block cost nothing."""

    shape: Shape
    indices: tuple[Any, ...]
    terms: tuple[Any, ...]

    @property
    def convex(self) -> bool:
        return all(map(is_convex, self.terms))

    @property
    def indicator(self) -> bool:
        return all(map(is_indicator, self.terms))

    @property
    def separable(self) -> bool:
        return all(map(is_entrywise, self.terms))

    @property
    def template(self) -> Array | None:
        return first_known("template", self.terms)

    @property
    def inner(self) -> Any:
        """The term whose `lam` a path varies: the last that has one."""
        return next(filter(has_lam, reversed(self.terms)), None)

    def with_lam(self, lam: float) -> "Blocks":
        terms = (with_lam(term, lam) if term is self.inner else term for term in self.terms)
        return attrs.evolve(self, terms=tuple(terms))

    def _parts(self, x: Array) -> Iterator[tuple[Any, Array]]:
        if tuple(x.shape) != self.shape:
            raise InputError(f"x has shape {tuple(x.shape)}, but the blocks make {self.shape}.")
        return zip(self.terms, (x[index] for index in self.indices), strict=True)

    def _assembled(self, rule: Callable[[Any, Array], Array], x: Array, rest: Array) -> Array:
        """`rest`, overwritten in each block by the rule's result on that term and block of x."""
        for index, (term, part) in zip(self.indices, self._parts(x), strict=True):
            rest[index] = rule(term, part)
        return rest

    def value(self, x: Array) -> Scalar:
        return sum(term.value(part) for term, part in self._parts(x))

    @_if_all_have("prox")
    def prox(self, v: Array, step: float) -> Array:
        rest = namespace(v).asarray(v, copy=True)
        return self._assembled(lambda term, part: term.prox(part, step), v, rest)

    @_if_all_have("gradient")
    def gradient(self, x: Array) -> Array:
        rest = namespace(x).zeros_like(x)
        return self._assembled(lambda term, part: term.gradient(part), x, rest)

    @_if_all(has_slope)
    def subgradient(self, x: Array) -> Array:
        return self._assembled(slope, x, namespace(x).zeros_like(x))

    @_if_all_have("lipschitz")
    def lipschitz(self) -> float:
        return max(float(term.lipschitz()) for term in self.terms)

    @_if_all(knows_conjugate)
    def conjugate(self, u: Array) -> Scalar:
        return sum(
            term.conjugate(part) if supports(term, HasConjugate) else conjugate_value(term, part)
            for term, part in self._parts(u)
        )

    @_if_all(lambda term: hasattr(term, "dual_norm") or hasattr(term, "lmo"))
    def dual_norm(self, u: Array) -> Scalar:
        """A set with an oracle is bounded, so its conjugate is finite everywhere."""
        norms = (t.dual_norm(part) for t, part in self._parts(u) if hasattr(t, "dual_norm"))
        return float(np.max([0.0, *map(float, norms)]))

    @_if_all_have("contains")
    def contains(self, x: Array, tol: float) -> bool:
        return all(term.contains(part, tol) for term, part in self._parts(x))

    def _table(self, rule: Callable[[Any, Shape], Array], rest: Array) -> Array:
        """As `_assembled`, for a rule that gives a flat NumPy array from a term and its shape."""
        return self._assembled(lambda t, part: rule(t, part.shape).reshape(part.shape), rest, rest)

    def unpenalised(self, shape: Shape) -> Array:
        def mask(term: Any, own: Shape) -> Array:
            return np.isin(np.arange(math.prod(own)), unpenalised_entries(term, own))

        return self._table(mask, np.ones(shape, bool))

    @_if_all(separates)
    def group_labels(self, shape: Shape) -> Array:
        positions = np.arange(math.prod(shape)).reshape(shape)
        names = positions.copy()  # each group is named by the position of its first entry
        for index, (term, part) in zip(self.indices, self._parts(positions), strict=True):
            _, firsts, groups = np.unique(group_labels(term, part.shape), True, True)
            names[index] = part.ravel()[firsts][groups].reshape(part.shape)
        return np.unique(names.ravel(), return_inverse=True)[1]

    @_if_all_have("kinks")
    def kinks(self) -> Kinks:
        def parameter(k: int) -> Array:
            table = self._table(lambda term, own: term.kinks().flat(own)[k], np.zeros(self.shape))
            return table if self.template is None else like(table, self.template)

        return Kinks(*map(parameter, range(3)))


def blocks(shape: Any, parts: Iterable[tuple[Any, Any]]) -> Blocks:
    """x → Σ term(x[index]) over the pairs (index, term), for x of this shape.

    An index is made of integers and slices, and no two may share an entry.
    """
    shape = as_shape("shape", shape)
    pairs = list(parts) if isinstance(parts, Iterable) else []
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("parts must be a nonempty list of pairs (index, term).")
    indices = tuple(as_index(f"parts[{k}][0]", pair[0], shape) for k, pair in enumerate(pairs))
    terms = tuple(with_methods(p[1], "value", name=f"parts[{k}][1]") for k, p in enumerate(pairs))
    for index, term in zip(indices, terms, strict=True):
        own, block = getattr(term, "shape", None), indexed_shape(shape, index)
        if own is not None and tuple(own) != block:
            raise InputError(f"{describe(term)} has shape {own}, but its block has {block}.")
    counts = coverage(shape, indices)
    refuse_entries("The number of blocks that hold x", counts, counts > 1, "at most 1")
    return Blocks(shape, indices, terms)
