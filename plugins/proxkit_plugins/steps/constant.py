"""The same step at every iteration."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from proxkit.errors import InputError
from proxkit.protocols import HasLipschitz, describe, supports
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_positive, checked
from proxkit_plugins.steps.base import Search, following


@attrs.frozen
class Constant:
    """`step` each time; by default 1/L, where L is the gradient's Lipschitz constant."""

    step: float | None = checked(as_positive, None)

    @property
    def fixed(self) -> bool:
        return self.step is not None

    def steps(self, natural: Callable[[], float]) -> Iterator[float]:
        return itertools.repeat(self.step or natural())

    def start(self, first: Evaluation, penalty: Any = None) -> Search:
        if self.step is None and not supports(first.term, HasLipschitz):
            advice = "Give `step` a number, or leave it unset."
            raise InputError(f"{describe(first.term)} has no Lipschitz constant. {advice}")
        return following(self.steps(lambda: natural_step(first)))


def natural_step(first: Evaluation) -> float:
    """1/L where the term knows a positive L, and otherwise a step measured at this point."""
    bound = float(first.term.lipschitz()) if supports(first.term, HasLipschitz) else 0.0
    return 1 / bound if bound else first.trial_step()
