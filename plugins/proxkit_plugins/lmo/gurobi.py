"""A polyhedron searched by Gurobi."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.errors import ProxkitError
from proxkit_plugins.lmo.linear_program import TOLERANCE, LinearProgram, Outcome
from proxkit_plugins.lmo.polyhedron import Polyhedron

_PARAMETERS = {
    "OutputFlag": 0,  # first, and before the environment starts, or it prints a banner
    "Method": 0,  # primal simplex: a new cost leaves the last basis feasible
    "Presolve": 0,
    "Threads": 1,
    "FeasibilityTol": TOLERANCE,
    "OptimalityTol": TOLERANCE,
}
_INSTEAD = "Use the 'highs' oracle, which takes the same arguments and has no limit"


def _gurobipy() -> Any:
    try:
        import gurobipy
    except ImportError:
        install = "pip install 'proxkit[gurobi]'"
        raise ProxkitError(f"gurobipy is not installed. {_INSTEAD}, or {install}.") from None
    return gurobipy


class GurobiModel:
    def __init__(self, region: Polyhedron) -> None:
        self._gp = gp = _gurobipy()
        with self._explaining(), contextlib.ExitStack() as held:
            environment = gp.Env(empty=True)
            held.callback(environment.dispose)
            for parameter, value in _PARAMETERS.items():
                environment.setParam(parameter, value)
            environment.start()
            self._model = held.enter_context(gp.Model(env=environment))
            x = self._model.addMVar(region.size, lb=region.lower, ub=region.upper)
            if region.rows.shape[0]:
                senses = np.where(region.row_lower == region.row_upper, "=", "<")
                self._model.addMConstr(region.rows, x, senses, region.row_upper)
            self._variables = x.tolist()
            self._held = held.pop_all()

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except self._gp.GurobiError as error:
            cause = " ".join(str(error).split()).split(";")[0].rstrip(".")
            raise ProxkitError(f"Gurobi cannot run: {cause}. {_INSTEAD}.") from None

    def minimise(self, cost: Array) -> Array | Outcome:
        model, codes = self._model, self._gp.GRB
        with self._explaining():
            model.setAttr("Obj", self._variables, cost.tolist())
            model.optimize()
        status = model.Status
        if status == codes.OPTIMAL:
            return np.array(model.getAttr("X", self._variables))
        if status == codes.INTERRUPTED:  # Gurobi catches Ctrl-C itself
            raise KeyboardInterrupt
        no_optimum = status in (codes.INFEASIBLE, codes.UNBOUNDED, codes.INF_OR_UNBD)
        return Outcome.NO_OPTIMUM if no_optimum else Outcome.TROUBLE

    def forget(self) -> None:
        self._model.reset()

    def close(self) -> None:
        self._held.close()


class Gurobi(LinearProgram):
    """{x : A x ≤ b, E x = d, lb ≤ x ≤ ub}, searched by Gurobi. A missing bound is infinite."""

    __slots__ = ()

    def model(self) -> type[GurobiModel]:
        _gurobipy()
        return GurobiModel
