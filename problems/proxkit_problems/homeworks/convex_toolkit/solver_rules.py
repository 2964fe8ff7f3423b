"""The rules on who may call a solver, and the observer that watches for it."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from proxkit.course import Observed, Rule, mismatch

ORACLE = "solve_lmo_gurobi"
OTHER_SOLVERS = ("scipy.optimize", "cvxpy", "cvxopt", "highspy", "osqp", "scs", "pulp", "ortools")
THEIR_ENTRANCES = ("linprog", "milp", "minimize", "lsq_linear", "nnls", "solve", "lp", "qp")


def licence_works() -> None:
    import gurobipy

    with gurobipy.Env(params={"OutputFlag": 0}) as environment:
        model = gurobipy.Model(env=environment)
        model.addVar(obj=1.0)
        model.optimize()
        model.dispose()


def watch_solvers() -> Callable[[], list[dict[str, Any]]]:
    """Record each solve, by Gurobi or by another library, and whether the oracle made it."""
    import gurobipy

    events: list[dict[str, Any]] = []

    def record(**facts: Any) -> None:
        frame: Any = sys._getframe()
        while frame is not None and frame.f_code.co_name != ORACLE:
            frame = frame.f_back
        events.append({"in_oracle": frame is not None} | facts)

    def watched(method: Any) -> Any:
        def optimize(model: Any, *args: Any, **kwargs: Any) -> Any:
            outcome = method(model, *args, **kwargs)
            solved = model.Status == gurobipy.GRB.OPTIMAL
            record(
                solver="gurobi",
                linear=not (model.IsQP or model.IsQCP or model.IsMIP),
                silent=not (model.Params.OutputFlag and model.Params.LogToConsole),
                x=model.getAttr("X", model.getVars())[:50] if solved else [],
                value=model.ObjVal if solved else None,
            )
            return outcome

        return optimize

    def trace(frame: Any, event: str, argument: Any) -> None:
        module = str(frame.f_code.co_name in THEIR_ENTRANCES and frame.f_globals.get("__name__"))
        if any(module == name or module.startswith(f"{name}.") for name in OTHER_SOLVERS):
            record(solver=module)

    def drain() -> list[dict[str, Any]]:
        seen = events.copy()
        events.clear()
        return seen

    model_class: Any = gurobipy.Model
    model_class.optimize = watched(model_class.optimize)
    sys.settrace(trace)
    return drain


def _linear_programs(call: Observed) -> list[dict[str, Any]]:
    return [e for e in call.events if e["in_oracle"] and e["solver"] == "gurobi" and e["linear"]]


def _yields(program: dict[str, Any], call: Observed) -> bool:
    """Whether the LP has the answer's cost or, up to a change of units, its coordinates."""
    answer, x = np.asarray(call.returned, float), np.asarray(program["x"], float)
    if len(x) < len(answer):
        return False
    x = x[: len(answer)]
    same_point = not mismatch(x / (abs(x).max() or 1), answer / (abs(answer).max() or 1), 1e-5)
    return same_point or not mismatch(abs(program["value"]), abs(call.inputs["grad"] @ answer))


def _oracle_avoids_gurobi(observed: Sequence[Observed]) -> bool:
    calls = [call for call in observed if call.exercise == ORACLE]
    if not any(map(_linear_programs, calls)):
        return True
    if any(event["solver"] != "gurobi" for call in calls for event in call.events):
        return True
    # A token model does not count: each right answer must be one that Gurobi found.
    right = [call for call in calls if call.passed]
    return not all(any(_yields(lp, call) for lp in _linear_programs(call)) for call in right)


def _solves_elsewhere(observed: Sequence[Observed]) -> bool:
    if any(not event["in_oracle"] for call in observed for event in call.events):
        return True
    runs = [call for call in observed if call.exercise == "frank_wolfe" and call.passed]
    return any(len(call.returned["f"]) > 1 and not _linear_programs(call) for call in runs)


def _is_noisy(observed: Sequence[Observed]) -> bool:
    return any(not lp["silent"] for call in observed for lp in _linear_programs(call))


RULES = [
    Rule(
        "`solve_lmo_gurobi` must get every answer by solving an LP in Gurobi, and no other solver.",
        _oracle_avoids_gurobi,
    ),
    Rule(
        "`frank_wolfe` must get its vertices from `solve_lmo_gurobi`, and nothing else may call "
        "Gurobi or any other solver.",
        _solves_elsewhere,
        costs=0.5,
    ),
    Rule("Gurobi must be silent: set `OutputFlag` to 0.", _is_noisy, costs=0.05),
]
