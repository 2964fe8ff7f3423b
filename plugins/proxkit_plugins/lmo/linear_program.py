"""What the oracles that solve a linear program share."""

import contextlib
import enum
import math
import threading
import weakref
from collections.abc import Iterator
from typing import Any, Protocol, Self

import attrs
import numpy as np

from proxkit.arrays import Array, Shape, like, to_numpy
from proxkit.errors import InputError, ProxkitError
from proxkit.validate import as_floats
from proxkit_plugins.lmo.direction import checked_direction
from proxkit_plugins.lmo.polyhedron import Polyhedron, polyhedron, power_of_two
from proxkit_plugins.lmo.tableau import LARGEST_TABLEAU, Tableau

# The finest primal and dual tolerance that both solvers accept.
TOLERANCE = 1e-9
# The size of the largest cost entry, which makes the dual tolerance a relative 1e-12. The later
# ones are for a solver that reports numerical trouble.
_COST_SIZES = (1024.0, 32.0, 1.0)
# A tableau that round-off has spoilt is built again, but only this often.
_FAILED_WALKS = 5


class Outcome(enum.Enum):
    """How a solve ended without a vertex."""

    NO_OPTIMUM = enum.auto()  # infeasible or unbounded, which solvers do not always tell apart
    TROUBLE = enum.auto()


class Model(Protocol):
    """One solver's copy of a polyhedron."""

    def minimise(self, cost: Array) -> Array | Outcome:
        """An optimal vertex, found from the last basis."""

    def forget(self) -> None:
        """Discard the basis."""

    def close(self) -> None:
        """Free what the solver holds."""


@attrs.frozen(eq=False, init=False)
class LinearProgram:
    """{x : A x ≤ b, E x = d, lb ≤ x ≤ ub}. A subclass says which solver's `model` searches it."""

    # Two numbers stand for a box of whatever length is asked.
    region: Polyhedron | tuple[float, ...]
    # Serves direct calls to `lmo`. It is no part of the set's value, and no run touches it.
    _session: "Session" = attrs.field(repr=False)

    def __init__(
        self,
        A: Any = None,
        b: Any = None,
        E: Any = None,
        d: Any = None,
        lb: Any = None,
        ub: Any = None,
    ) -> None:
        self._hold(polyhedron(A, b, E, d, lb, ub))

    def _hold(self, region: Polyhedron | tuple[float, ...]) -> Self:
        self.__attrs_init__(region, Session(region, self.model()))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), self.region)

    def model(self) -> Any:
        """The class that builds a `Model` from a `Polyhedron`."""
        raise NotImplementedError

    @property
    def shape(self) -> Shape | None:
        return self._session.shape

    def lmo(self, direction: Array) -> Array:
        return self._session.lmo(direction)

    def contains(self, x: Array, tol: float = 1e-8) -> bool:
        return self._session.contains(x, tol)

    @contextlib.contextmanager
    def prepare(self) -> Iterator["Session"]:
        with contextlib.closing(Session(self.region, self.model())) as session:
            yield session

    def close(self) -> None:
        """Free the model that direct calls have built, without waiting for garbage collection."""
        self._session.close()


def _restored(kind: type[LinearProgram], region: Any) -> LinearProgram:
    return kind.__new__(kind)._hold(region)


class Session:
    """A polyhedron with one live model, which is built at the first call and keeps its basis."""

    def __init__(self, region: Polyhedron | tuple[float, ...], build: Any) -> None:
        self._region, self._build = region, build
        self._lock = threading.Lock()
        self._live: _LiveModel | None = None
        self.shape = (region.size,) if isinstance(region, Polyhedron) else None

    def _sized(self, size: int) -> Polyhedron:
        region = self._region
        if not isinstance(region, Polyhedron):
            region = polyhedron(None, None, None, None, np.full(size, region[0]), region[1])
        assert isinstance(region, Polyhedron)
        return region

    def lmo(self, direction: Array) -> Array:
        direction = checked_direction(direction, self.shape)
        cost = to_numpy(direction).reshape(-1).astype(np.float64, copy=False)
        with self._lock:
            if self._live is None or self._live.size != len(cost):
                self.close()
                self._live = _LiveModel(self._sized(len(cost)), self._build)
            return like(self._live.vertex(cost).reshape(direction.shape), direction)

    def rough_lmo(self, direction: Array) -> Array | None:
        """A vertex that is likely the best, if there is a quicker way to one than `lmo`."""
        found = None if self._live is None else self._live.walk(to_numpy(direction).reshape(-1))
        return None if found is None else like(found.reshape(direction.shape), direction)

    def contains(self, x: Array, tol: float = 1e-8) -> bool:
        point = to_numpy(as_floats("x", x))
        if self.shape not in (None, point.shape):
            raise InputError(f"x has shape {point.shape}, but the set has {self.shape}.")
        return self._sized(point.size).contains(point.reshape(-1).astype(np.float64), tol)

    def close(self) -> None:
        if self._live is not None:
            self._live.close()
            self._live = None


class _LiveModel:
    """Scales what goes into a solver, and reads what comes out."""

    def __init__(self, region: Polyhedron, build: Any) -> None:
        crossed = np.flatnonzero(region.lower > region.upper)
        if len(crossed):
            raise InputError(f"The set is infeasible: lb[{crossed[0]}] is above ub[{crossed[0]}].")
        self.size, self._unit = region.size, region.unit
        self._scaled = region.in_units_of(self._unit)
        self._model: Model = build(self._scaled)
        self._tableau: Tableau | None = None
        self._walks_left = (
            _FAILED_WALKS if 0 < math.prod(region.rows.shape) <= LARGEST_TABLEAU else 0
        )
        self.close = weakref.finalize(self, self._model.close)
        # Solved first and kept: it settles feasibility, and does not depend on earlier calls.
        try:
            self._any_vertex = self._solve(
                np.zeros(self.size), "The set is infeasible: no point meets all its constraints."
            )
        except BaseException:
            self.close()
            raise

    def vertex(self, cost: Array) -> Array:
        size = np.abs(cost).max()
        if size == 0:
            return self._any_vertex.copy()
        advice = "Frank–Wolfe needs a bounded set; a missing lb or ub is infinite."
        unbounded = f"The set is unbounded in the direction asked. {advice}"
        return self._solve(cost / power_of_two(size), unbounded)

    def walk(self, cost: Array) -> Array | None:
        """As `vertex`, without the solver and without its proof."""
        size = np.abs(cost).max()
        if not (self._walks_left and size > 0):
            return None
        self._tableau = self._tableau or Tableau(self._scaled, self._latest)
        found = self._tableau.walk(cost / size)
        if found is None:
            self._tableau, self._walks_left = None, self._walks_left - 1
        return None if found is None else self._unit * found

    def _solve(self, cost: Array, no_optimum: str) -> Array:
        for size in _COST_SIZES:
            answer = self._model.minimise(size * cost)
            if not isinstance(answer, Outcome):
                self._latest = answer.clip(self._scaled.lower, self._scaled.upper)
                return self._unit * self._latest
            self._model.forget()  # a verdict from a stale basis is confirmed from scratch
            if answer is Outcome.NO_OPTIMUM and size != _COST_SIZES[0]:
                raise InputError(no_optimum)
        raise ProxkitError("The LP solver met numerical trouble. Rescale the set's variables.")
