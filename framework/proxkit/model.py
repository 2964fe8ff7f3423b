"""A sum of terms, and the views of it that algorithms and certificates work from."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, Shape, like
from proxkit.errors import InputError
from proxkit.lazy import cached
from proxkit.protocols import LMO, HasKinks, Objective, Prox, describe, is_convex, supports
from proxkit.terms.compose import Composed, is_fit
from proxkit.terms.kinks import Kinks
from proxkit.terms.lam import has_lam, with_lam
from proxkit.terms.total import smooth_sum
from proxkit.validate import as_array, as_shape


@attrs.frozen(eq=False)
class Composite:
    """A problem as one smooth term plus one term with a prox, which may be zero."""

    smooth: Any
    penalty: Any


@attrs.frozen(eq=False, slots=False, init=False)
class Problem:
    """Minimise the sum of `terms` over an array.

    A named problem may also declare where to `start`, a default `grid` of `lam` (or a function
    of the problem that gives one), a stronger `certifier` (called with the problem and the start),
    and `details` to derive from a solution (called with the problem and the state).
    """

    terms: tuple[Any, ...]
    shape: Shape | None
    start: Array | None = attrs.field(repr=False)
    grid: Array | None = attrs.field(repr=False)
    certifier: Callable[..., Any] | None = attrs.field(repr=False)
    details: Callable[..., dict[str, Any]] | None = attrs.field(repr=False)

    def __init__(
        self,
        *terms: Any,
        shape: int | Shape | None = None,
        start: Array | None = None,
        grid: Array | None = None,
        certifier: Callable[..., Any] | None = None,
        details: Callable[..., dict[str, Any]] | None = None,
    ) -> None:
        if not terms:
            raise InputError("A Problem needs at least one term.")
        for position, term in enumerate(terms, 1):
            _check_is_term(position, term)
        self.__attrs_init__(terms, _agreed_shape(terms, shape), start, grid, certifier, details)

    def value(self, x: Array) -> Scalar:
        """The sum at x. A set that has only an oracle counts as zero."""
        if isinstance(x, list | tuple):
            x = as_array("x", x)
            x = x if self.template is None else like(x, self.template)
        if self.shape is not None and (shape := getattr(x, "shape", ())) != self.shape:
            raise InputError(f"x has shape {tuple(shape)}, but the variable has {self.shape}.")
        return sum((term.value(x) for term in self.terms if hasattr(term, "value")), 0.0)

    @property
    def convex(self) -> bool:
        return all(map(is_convex, self.terms))

    @property
    def template(self) -> Array | None:
        """An array of the data's library, dtype and device, if any term holds data."""
        templates = (getattr(term, "template", None) for term in self.terms)
        return next((template for template in templates if template is not None), None)

    @cached
    def smooth_terms(self) -> tuple[Any, ...]:
        return tuple(term for term in self.terms if supports(term, Objective))

    @cached
    def nonsmooth_terms(self) -> tuple[Any, ...]:
        return tuple(term for term in self.terms if not supports(term, Objective))

    @cached
    def smooth(self) -> Any:
        """All the smooth terms as one."""
        return smooth_sum(self.smooth_terms)

    @cached
    def composite(self) -> Composite | None:
        """The problem as smooth + prox, if it can be written so.

        Terms with kinks merge into one penalty. A smooth regulariser beside a data-fit term is
        the penalty if nothing else is, since the pair then has a duality gap.
        """
        penalties = self.nonsmooth_terms
        if all(supports(term, HasKinks) for term in penalties):
            penalties = tuple(term for term in self.terms if supports(term, HasKinks))
        if not penalties and len(self.terms) == 2 and _serves_as_penalty(*self.terms):
            penalties = self.terms[1:]
        rest = tuple(term for term in self.terms if not any(term is p for p in penalties))
        smooth = self.smooth if len(rest) == len(self.smooth_terms) else smooth_sum(rest)
        if all(supports(term, HasKinks) for term in penalties):
            kinks = [term.kinks() for term in penalties] or [Kinks(0.0, 0.0)]
            return Composite(smooth, functools.reduce(operator.add, kinks))
        if len(penalties) == 1 and supports(penalties[0], Prox):
            return Composite(smooth, penalties[0])
        return None

    def with_terms(self, *terms: Any) -> "Problem":
        """The same declaration over other terms."""
        kept = ("shape", "start", "grid", "certifier", "details")
        return Problem(*terms, **{name: getattr(self, name) for name in kept})

    def with_lam(self, lam: float) -> "Problem":
        """The problem with another `lam` in its penalty: the last term that has one."""
        varying = [i for i, term in enumerate(self.terms) if has_lam(term)]
        if not varying:
            raise InputError("No term of this problem has a `lam` to vary.")
        if len(varying) > 1 and isinstance(self.terms[0], Composed):
            varying = [i for i in varying if i > 0]  # the data-fit term's is only a factor
        nonsmooth = [i for i in varying if not supports(self.terms[i], Objective)]
        chosen = (nonsmooth or varying)[-1]
        terms = (with_lam(term, lam) if i == chosen else term for i, term in enumerate(self.terms))
        return self.with_terms(*terms)

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)  # the views are rebuilt on demand


def _serves_as_penalty(first: Any, last: Any) -> bool:
    """Whether the second of two smooth terms is better used through its prox."""
    if not supports(last, Prox) or not is_convex(last) or isinstance(last, Composed):
        return False
    return is_fit(first) or not hasattr(last, "lipschitz")  # the prox keeps a barrier's domain


def _check_is_term(position: int, term: Any) -> None:
    if isinstance(term, type):
        raise InputError(f"Term {position} is the class {term.__name__}. Pass an instance of it.")
    if type(term) in (list, tuple, Problem):
        call = "*problem.terms, ..." if isinstance(term, Problem) else "*terms"
        advice = f"Pass the terms one by one: Problem({call})."
        raise InputError(f"Term {position} is a {type(term).__name__}. {advice}")
    if supports(term, LMO):
        return
    inner = term
    while isinstance(inner, Composed):
        inner = inner.inner
    name = f"Term {position} ({describe(term)})"
    if not callable(getattr(inner, "value", None)):
        raise InputError(f"{name} lacks `value`. A term has it and `gradient` or `prox`.")
    if not any(hasattr(inner, method) for method in ("gradient", "prox", "subgradient")):
        raise InputError(f"{name} has `value`, but lacks a `gradient`, `prox` or `subgradient`.")


def _agreed_shape(terms: tuple[Any, ...], shape: int | Shape | None) -> Shape | None:
    claims = [(describe(term), getattr(term, "shape", None)) for term in terms]
    if shape is not None:
        claims.insert(0, ("shape", as_shape("shape", shape)))
    known = [(name, tuple(claim)) for name, claim in claims if claim is not None]
    for name, claim in known[1:]:
        if claim != known[0][1]:
            first, agreed = known[0]
            raise InputError(f"{first} makes the variable {agreed}, but {name} makes it {claim}.")
    if not known:
        return None
    for term in terms:
        if supports(term, HasKinks):
            term.kinks().flat(known[0][1])  # refuses weights of another shape
    return known[0][1]
