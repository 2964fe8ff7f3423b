"""Cross-validation of one loss and penalty along a grid of `lam`."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, largest
from proxkit.certificates.reference import Reference
from proxkit.driver import DEFAULT_TOL, solve
from proxkit.errors import InputError
from proxkit.estimators.design import Design, design_of
from proxkit.estimators.losses import Loss, Rows
from proxkit.estimators.moments import Fold, Moments
from proxkit.linear import as_operator
from proxkit.paths import path
from proxkit.paths.default_grid import default_grid
from proxkit.result import Result
from proxkit.starting import make_start
from proxkit.terms.compose import Composed


@attrs.define(eq=False)
class Validation:
    """`settings` are the keyword arguments of each solve."""

    loss: Loss
    rows: Rows
    penalty: Any  # at lam = 1
    intercept: bool
    folds: Sequence[Fold]
    settings: dict[str, Any]
    whole: Design = attrs.field(init=False)
    _moments: Moments | None = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.whole = design_of(self.loss, self.rows, self.intercept)
        self._moments = Moments.of(self.whole, self.rows, self.intercept, self.folds)

    def span(self, ratio: float) -> tuple[float, float]:
        """The largest and smallest `lam` worth trying: from where the solution is zero, if any."""
        problem = self.whole.problem(self.penalty)
        start = make_start(problem, None, DEFAULT_TOL)
        try:
            top = float(default_grid(problem, start)[0]) or 1.0
        except InputError:
            # No lam gives zero, so the grid is wider, around the size at which the penalty bites.
            if getattr(self.penalty, "quadratic", False):
                size = self._variance()
            elif problem.composite is None:
                size = self._variance() ** 0.5 / 30
            else:
                size = largest(Reference.shared(problem, start).null.gradient)
            return 100 * (size or 1.0), (size or 1.0) * ratio / 10
        return top, top * ratio

    def run(self, number: int, lams: Array) -> tuple[Array, Array]:
        """A fold's model at each `lam`, and the mean loss of each on its held-out rows."""
        fold = self.folds[number]
        if self._moments and (reduced := self._moments.fold(number, fold)):
            models = self._trace(reduced[0], lams)
            return models, self._moments.mean_losses(reduced[1], models)
        design = design_of(self.loss, self.rows.take(fold.train), self.intercept)
        models = self._trace(design, lams)
        return models, self._held_out_losses(fold.test, models)

    def first_guess(self, penalty: Any) -> Result | None:
        """A start for the fit to all rows, where one costs next to nothing."""
        if self._moments is None:
            return None
        return solve(self._moments.all_rows().problem(penalty), **self.settings)

    def _variance(self) -> float:
        """The mean square of the entries that the solver sees."""
        X, means = self.rows.X, self.whole.means
        operator = as_operator("X", X - means if means.any() else X)
        return float(np.mean(operator.squared_column_norms(self.rows.shares)))

    def _trace(self, design: Design, lams: Array) -> Array:
        # A fold only ranks the values of lam, which the last digits cannot change.
        settings = dict(self.settings)
        settings["tol"] = settings["tol"] and max(settings["tol"], DEFAULT_TOL)
        return design.models(path(design.problem(self.penalty), lams, **settings).x)

    def _held_out_losses(self, test: Array, models: Array) -> Array:
        whole = self.whole
        if models.ndim > 2 and whole.free == self.intercept and getattr(whole.term, "rows", None):
            # Rows of the whole term know every class, which the held-out rows alone may not.
            term, share = whole.term.take_rows(test), self.rows.shares[test].sum()
            return np.array([float(term.value(whole.variable(m))) for m in models]) / share
        term = self.loss.term(self.rows.take(test), True)
        if (
            isinstance(term, Composed)
            and getattr(term.inner, "batched", False)
            and models.ndim == 2
        ):
            offset = 0 if term.offset is None else term.offset
            return np.asarray(term.inner.value(term.operator.apply(models.T).T + offset))
        return np.array([float(term.value(model)) for model in models])
