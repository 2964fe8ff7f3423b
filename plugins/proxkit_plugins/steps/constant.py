"""The same step at every iteration."""

import attrs

from proxkit.errors import InputError
from proxkit.protocols import HasLipschitz, describe, supports
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_positive, checked
from proxkit_plugins.steps.base import Search


@attrs.frozen
class Constant:
    """`step` each time; by default 1/L, where L is the gradient's Lipschitz constant."""

    step: float | None = checked(as_positive, None)

    @property
    def fixed(self) -> bool:
        return self.step is not None

    def start(self, first: Evaluation) -> Search:
        step = self.step or _safe_step(first.term)
        return lambda here, move: (step, move(step))


def _safe_step(term: object) -> float:
    if not supports(term, HasLipschitz):
        advice = "Give `step` a number, or use step='backtracking'."
        raise InputError(f"{describe(term)} has no Lipschitz constant. {advice}")
    return 1 / (term.lipschitz() or 1.0)
