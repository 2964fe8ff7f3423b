"""What passes between the driver and an algorithm."""

from typing import TYPE_CHECKING, Any

import attrs

from proxkit.arrays import Array

if TYPE_CHECKING:
    from proxkit.terms.evaluation import Evaluation


@attrs.frozen
class Suitability:
    """How well an algorithm suits a problem, and why.

    `auto` takes the highest score. Zero means that it cannot solve the problem, 10 that it can
    but should be asked for by name, 50 a sound general choice, and 90 a specialist.
    """

    score: float
    reason: str


def unsuited(reason: str) -> Suitability:
    """The answer of an algorithm that cannot solve a problem."""
    return Suitability(0, reason)


@attrs.define
class State:
    """One iterate, with what the algorithm already computed there. Never change it once yielded."""

    x: Array
    evaluation: "Evaluation | None" = None  # of the problem's smooth part, at x
    step: float | None = None
    # For splitting methods, one of each per nonsmooth term, in the space that its prox acts on.
    splits: tuple[Array, ...] = ()
    duals: tuple[Array, ...] = ()
    # The method's own variables. They can be read as attributes, here and on the result.
    details: dict[str, Any] = attrs.Factory(dict)
    # True asks for a check now, False says that one would fail; None leaves it to the schedule.
    checkpoint: bool | None = None
    # For a method that is not monotone: the state that the driver should report instead.
    best: "State | None" = None
    iteration: int = 0  # set by the driver

    def __getattr__(self, name: str) -> Any:
        return detail(self, name)


def detail(holder: Any, name: str) -> Any:
    """An entry of `holder.details`, for use as `__getattr__`."""
    if name == "details" or name not in holder.details:
        raise AttributeError(f"{type(holder).__name__} has no attribute {name!r}")
    return holder.details[name]


@attrs.frozen
class Start:
    """Where a run begins. `x` is a private copy, of the right shape, dtype and device."""

    x: Array
    evaluation: "Evaluation"
    # The accuracy the driver will ask for. It sizes inner solves, and is never a stopping test.
    tol: float
    # Kept from one point of a path to the next: for what does not depend on `lam`.
    workspace: dict[Any, Any]
    # The last state at the previous point of a path, to warm-start more than x.
    previous: State | None = None
    cold: bool = False  # whether x is the problem's own cold start
