"""The law of `iterate_grid`, whose surveys `path` takes at their word."""

import itertools
from typing import Any

import numpy as np

from proxkit.conformance.laws import Violation
from proxkit.conformance.report import show
from proxkit.driver import solve
from proxkit.model import Problem
from proxkit.starting import make_start

_LAMS = 5.0, 0.9, 0.3, 0.1, 0.01
_TOL = 1e-8
_MOST_SURVEYS = 1000


def surveys_truly(algorithm: Any, name: str, problem: Problem) -> None:
    """The surveys end, and each point that one certifies is the solution at its `lam`."""
    unit = problem.with_lam(1.0)
    solutions = [solve(unit.with_lam(lam), "fista", tol=1e-13) for lam in _LAMS]
    surveys = iter(algorithm.iterate_grid(unit, np.array(_LAMS), make_start(unit, None, _TOL)))
    for survey in itertools.islice(surveys, _MOST_SURVEYS):
        for row in np.flatnonzero(survey.certificates <= _TOL):
            lam, best = _LAMS[survey.points[row]], solutions[survey.points[row]]
            x, case = np.zeros_like(best.x), {"problem": name, "lam": lam}
            x.flat[survey.entries] = survey.x[row]
            if not np.allclose(x, best.x, 0, 1e-3):
                cause = "A certificate is not of its own point. Take surveys from a `Surveyor`."
                raise Violation(f"it certifies {show(x)}, not {show(best.x)}", cause, case=case)
            if not np.isclose(survey.values[row], best.value, 1e-6, 0):
                observed = f"its value is {show(float(survey.values[row]))}, not {show(best.value)}"
                raise Violation(observed, "A term or the factor `lam` is left out.", case=case)
    if next(surveys, None) is not None:
        cause = "Unlike `iterate`, it must end once it has no more to add."
        raise Violation(f"it goes on after {_MOST_SURVEYS} surveys", cause, case={"problem": name})
