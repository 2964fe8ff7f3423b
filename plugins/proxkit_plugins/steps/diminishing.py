"""Steps that tend to zero while their sum does not converge."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from proxkit.errors import InputError
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_positive, checked
from proxkit_plugins.steps.base import Search, following
from proxkit_plugins.steps.constant import natural_step


@attrs.frozen
class Diminishing:
    """tₖ = step / k^power for k = 1, 2, …, with 0 < power ≤ 1. By default the method picks t₁."""

    step: float | None = checked(as_positive, None)
    power: float = checked(as_positive, 0.5)

    def __attrs_post_init__(self) -> None:
        if self.power > 1:
            cause = "or the steps have a finite sum and stop short"
            raise InputError(f"power must be at most 1, {cause}, but it is {self.power}.")

    @property
    def fixed(self) -> bool:
        return self.step is not None

    def steps(self, natural: Callable[[], float]) -> Iterator[float]:
        first = self.step or natural()
        return (first / k**self.power for k in itertools.count(1))

    def start(self, first: Evaluation, penalty: Any = None) -> Search:
        return following(self.steps(lambda: natural_step(first)))
