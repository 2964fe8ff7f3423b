"""The four protocols, and the optional capabilities that make a term faster or better certified."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, TypeVar

from proxkit.arrays import Array, Scalar, Shape

if TYPE_CHECKING:
    from proxkit.certificates.survey import Survey
    from proxkit.model import Problem
    from proxkit.state import Start, State, Suitability
    from proxkit.terms.kinks import Kinks
    from proxkit.terms.separable import ScalarProx

T = TypeVar("T")


class Objective(Protocol):
    """A differentiable function. Set `convex = False` if it is not convex."""

    def value(self, x: Array) -> Scalar: ...
    def gradient(self, x: Array) -> Array: ...


class Prox(Protocol):
    """A function g with `prox(v, step)` = argmin step·g(z) + ½‖z − v‖².

    Optional flags: `convex = False`; `indicator = True` for a set; `separable = True` for a sum
    over entries, or `"rows"` for a sum over the rows of a matrix.
    """

    def value(self, x: Array) -> Scalar: ...
    def prox(self, v: Array, step: float) -> Array: ...


class LMO(Protocol):
    """A convex set with `lmo(direction)` = argmin ⟨direction, s⟩ over its points s."""

    def lmo(self, direction: Array) -> Array: ...


class Algorithm(Protocol):
    """A method: how well it suits a problem, and an endless generator of states."""

    def suitability(self, problem: "Problem") -> "Suitability": ...
    def iterate(self, problem: "Problem", start: "Start") -> Iterator["State"]: ...


class SolvesGrids(Protocol):
    """An algorithm that works on many values of `lam` at once, for `path` to certify."""

    def iterate_grid(self, problem: "Problem", lams: Array, start: "Start") -> Iterator["Survey"]:
        """Surveys of the problem, whose `lam` is 1, at the decreasing `lams`; none to decline."""


class HasLipschitz(Protocol):
    def lipschitz(self) -> float:
        """A Lipschitz constant of the gradient."""


class HasCurvature(Protocol):
    """Set `quadratic = True` as well if the curvature never changes."""

    def curvature(self, x: Array) -> Array:
        """The Hessian's diagonal part, shaped like x; all of it unless there is a `coupling`."""


class HasCoupling(Protocol):
    def coupling(self, x: Array) -> Array:
        """V such that the Hessian of row i is diag(curvature[i]) − V[i] V[i]ᵀ."""


class HasRows(Protocol):
    """A sum over rows of data."""

    @property
    def rows(self) -> int: ...

    def take_rows(self, rows: Array) -> Any:
        """The part of the sum that these rows contribute."""


class HasConjugate(Protocol):
    def conjugate(self, u: Array) -> Scalar:
        """sup ⟨u, x⟩ − f(x), which may be infinite."""


class HasFenchelGap(Protocol):
    def fenchel_gap(self, x: Array, u: Array) -> Scalar:
        """f(x) + f*(u) − ⟨u, x⟩, without the cancellation of summing the three."""


class HasDualNorm(Protocol):
    """Without a `conjugate` beside it, the conjugate is taken to be zero on its domain."""

    def dual_norm(self, u: Array) -> Scalar:
        """The smallest t ≥ 0 for which the conjugate is finite at u / t."""


class HasGroupSlopes(Protocol):
    def group_slopes(self, shape: Shape) -> Array:
        """The term is Σ slope · ‖group‖₂. This is the slope of each flattened entry's group."""


class HasRowSlopes(Protocol):
    """The term Σ slopeᵢ · ‖rowᵢ‖₂."""

    @property
    def row_slopes(self) -> Array:
        """A NumPy vector with a slope for each row, or one for all."""


class ScalesRows(Protocol):
    def scaled_rows(self, factors: Array) -> Any:
        """The operator diag(factors) · A."""


class HasUnpenalised(Protocol):
    def unpenalised(self, shape: Shape) -> Array:
        """A NumPy mask of the entries that the term ignores, as its duals then do too."""


class HasSubgradient(Protocol):
    def subgradient(self, x: Array) -> Array:
        """Any one subgradient at x."""


class HasKinks(Protocol):
    def kinks(self) -> "Kinks":
        """The term as a slope on each side of zero plus a square, which allows exact solves."""


class HasCorners(Protocol):
    def corners(self) -> tuple["Kinks", Array | float]:
        """The term as kinks about a centre: x → kinks(x − centre)."""


class HasScalarProx(Protocol):
    def scalar_prox(self) -> "ScalarProx":
        """The prox of one entry, in a form that can be compiled."""


class HasScalarSlope(Protocol):
    def scalar_slope(self) -> tuple[Callable[[float, float, float], float], float]:
        """A row loss's slope as `function(z, y, a)` on floats, which can be compiled, and its a."""


class HasConstantFit(Protocol):
    def constant_fit(self) -> Array | float:
        """About the best prediction for all of a row loss's rows at once, from NumPy targets."""


class HasGroups(Protocol):
    def group_labels(self, shape: Shape) -> Array:
        """NumPy labels 0, 1, … for the flattened entries; the term is a sum over these groups."""


class Restricts(Protocol):
    def restrict(self, entries: Array, shape: Shape) -> Prox:
        """The term on the vector `x.ravel()[entries]`. Groups and rows come whole."""


class HasMembership(Protocol):
    def contains(self, x: Array, tol: float) -> bool:
        """Whether x is in the set, to a relative tolerance."""


class Prepares(Protocol):
    def prepare(self) -> Any:
        """A context manager giving the stateful stand-in for this term during one run."""


def supports(thing: object, capability: type[T]) -> TypeGuard[T]:
    """Whether `thing` has every member of a protocol.

    Unlike `isinstance`, this honours members that a wrapper offers only when its inner term does.
    """
    members = _members(capability)  # type: ignore[arg-type]
    for member in members:  # noqa: SIM110 (a generator would triple the cost)
        if getattr(thing, member, None) is None:
            return False
    return True


@functools.cache
def _members(capability: type) -> tuple[str, ...]:
    return tuple(name for name in vars(capability) if not name.startswith("_"))


def is_convex(term: object) -> bool:
    """Terms are convex unless they say otherwise."""
    return bool(getattr(term, "convex", True))


def is_indicator(term: object) -> bool:
    """Whether the term is zero on a set and infinite outside it."""
    return bool(getattr(term, "indicator", False)) or supports(term, LMO)


def describe(term: object) -> str:
    """A term's short name, for messages."""
    inner = getattr(term, "inner", None)
    return type(term).__name__ + ("" if inner is None else f"({describe(inner)})")
