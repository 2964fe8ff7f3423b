"""What the splitting methods share: whom they refuse, which point they report, where they start."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from proxkit.arrays import Array, namespace
from proxkit.certificates.splitting_view import Scales, Splitting
from proxkit.errors import InputError
from proxkit.protocols import HasCurvature, HasLipschitz, Prox, is_convex, is_indicator, supports
from proxkit.state import Start
from proxkit.terms.blocks import Block
from proxkit.terms.separable import is_entrywise, separates
from proxkit.validate import as_positive


def as_relaxation(name: str, value: Any) -> float:
    """`value` as a factor between 0 and 2."""
    factor = as_positive(name, value)
    if factor >= 2:
        raise InputError(f"{name} must be below 2, but it is {value}.")
    return factor


def without_prox(splitting: Splitting) -> str | None:
    """Why no splitting method can work, if that is so."""
    lacking = [block for block in splitting.nonsmooth if not supports(block.term, Prox)]
    return f"{lacking[0].name} has neither a gradient nor a prox" if lacking else None


def behind_a_map(splitting: Splitting) -> str | None:
    """Why a method that needs each nonsmooth term's prox in x cannot work, if that is so."""
    mapped = [block for block in splitting.nonsmooth if not block.direct]
    return f"{mapped[0].name} has no prox in x, because of its linear map" if mapped else None


def has_convex_prox(term: Any) -> bool:
    """Whether a smooth term can be handled by its prox, at any step."""
    return supports(term, Prox) and is_convex(term)


def is_quadratic(block: Block) -> bool:
    """Whether the term under the map has a constant, diagonal Hessian."""
    term = block.term
    return getattr(term, "quadratic", False) and supports(term, HasCurvature) and is_convex(term)


def needs_newton(block: Block) -> bool:
    """Whether ADMM can neither solve for this smooth term nor split it off."""
    return not is_quadratic(block) and not has_convex_prox(block.term)


def listed(blocks: Iterable[Block]) -> str:
    return " and ".join(block.name for block in blocks)


def total(arrays: Iterable[Array]) -> Array:
    """The sum of at least one array, which may be that array itself."""
    first, *others = arrays
    return sum(others, first)


def reported_block(blocks: Sequence[Block]) -> int | None:
    """The block whose split is the best answer: a set's is feasible, a penalty's sparse."""
    direct = [i for i, block in enumerate(blocks) if block.direct]
    sets = [i for i in direct if is_indicator(blocks[i].term)]
    return max(sets or direct, default=None)


class Reporter:
    """Picks the point that a state shows, out of x and its copies."""

    def __init__(self, splitting: Splitting, exact_zeros: bool = False) -> None:
        """With `exact_zeros`, the point also takes the zeros of the other penalties' copies."""
        self._blocks = splitting.nonsmooth
        self._index = reported_block(self._blocks)
        self._sparse = _zeroing(self._blocks, self._index) if exact_zeros else []
        self._barriers = [term for term in splitting.smooth_terms if may_be_infinite(term)]

    def __call__(self, x: Array, splits: Sequence[Array]) -> Array:
        if self._index is None:
            return x
        copy = self._blocks[self._index].backward(splits[self._index])
        for i in self._sparse:
            copy = namespace(copy).where(splits[i] == 0, splits[i], copy)
        return copy if all(math.isfinite(term.value(copy)) for term in self._barriers) else x


def _zeroing(blocks: Sequence[Block], reported: int | None) -> list[int]:
    """The other separable penalties on x, unless their zeros could break the reported set."""
    if reported is None:
        return []
    own = blocks[reported].term
    if is_indicator(own) and not is_entrywise(own):
        return []
    plain = [i for i, block in enumerate(blocks) if block.operator is block.offset is None]
    penalties = [i for i in plain if i != reported and not is_indicator(blocks[i].term)]
    return [i for i in penalties if separates(blocks[i].term)]


def may_be_infinite(smooth: Any) -> bool:
    return not supports(Block.of(smooth).term, HasLipschitz)


def first_rho(scales: Scales) -> float:
    """A penalty in the problem's own units, for a block whose map keeps lengths."""
    return max(scales.curvature / 4, scales.force / scales.length) or 1.0


def warm_duals(start: Start, splits: Sequence[Array]) -> list[Array]:
    """The duals at the previous point of a path, or zeros."""
    duals = () if start.previous is None else start.previous.duals
    if [dual.shape for dual in duals] == [split.shape for split in splits]:
        return list(duals)
    return [namespace(split).zeros_like(split) for split in splits]
