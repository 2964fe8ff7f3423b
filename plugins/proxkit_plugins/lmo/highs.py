"""A polyhedron searched by HiGHS."""

from typing import Any

import highspy
import numpy as np

from proxkit.arrays import Array
from proxkit.errors import InputError
from proxkit_plugins.lmo.linear_program import TOLERANCE, LinearProgram, Outcome
from proxkit_plugins.lmo.polyhedron import Polyhedron

_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "solver": "simplex",
    "simplex_strategy": 4,  # primal: a new cost leaves the last basis feasible
    "presolve": "off",
    "primal_feasibility_tolerance": TOLERANCE,
    "dual_feasibility_tolerance": TOLERANCE,
    "small_matrix_value": 1e-12,
}
_STATUS = highspy.HighsModelStatus
_NO_OPTIMUM = (_STATUS.kInfeasible, _STATUS.kUnbounded, _STATUS.kUnboundedOrInfeasible)


class HighsModel:
    def __init__(self, region: Polyhedron) -> None:
        self._solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        for option, value in _OPTIONS.items():
            self._solver.setOptionValue(option, value)
        self._columns = np.arange(region.size, dtype=np.int32)
        rows = region.rows
        entries = rows.nnz, rows.indptr[:-1], rows.indices, rows.data
        statuses = (
            self._solver.addVars(region.size, region.lower, region.upper),
            self._solver.addRows(rows.shape[0], region.row_lower, region.row_upper, *entries),
        )
        if highspy.HighsStatus.kError in statuses:
            raise InputError("HiGHS refuses the set: a bound or right-hand side is too large.")

    def minimise(self, cost: Array) -> Array | Outcome:
        solver = self._solver
        solver.changeColsCost(len(cost), self._columns, cost)
        solver.run()
        status = solver.getModelStatus()
        if status == _STATUS.kOptimal:
            return np.array(solver.getSolution().col_value)
        return Outcome.NO_OPTIMUM if status in _NO_OPTIMUM else Outcome.TROUBLE

    def forget(self) -> None:
        self._solver.clearSolver()

    def close(self) -> None:
        self._solver.clear()


class Highs(LinearProgram):
    """{x : A x ≤ b, E x = d, lb ≤ x ≤ ub}, searched by HiGHS. A missing bound is infinite."""

    __slots__ = ()

    def model(self) -> type[HighsModel]:
        return HighsModel
