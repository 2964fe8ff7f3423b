"""Which entries go into the next working set."""

import math
from typing import Any

import numpy as np

from proxkit.arrays import Array
from proxkit.protocols import HasScalarProx, supports
from proxkit.terms.compose import is_sharded
from proxkit.terms.fit import FitEvaluation
from proxkit.terms.kinks import Kinks
from proxkit.terms.separable import group_labels, is_entrywise, unpenalised_entries
from proxkit_plugins.algorithms.sparse.linear_model import is_square


class Ranking:
    """Chooses working sets, in whole groups where the penalty has them."""

    def __init__(self, penalty: Any, first: FitEvaluation, workspace: dict[Any, Any]) -> None:
        self._penalty, shape = penalty, first.x.shape
        self._labels = None if is_entrywise(penalty) else group_labels(penalty, shape)
        self._free = unpenalised_entries(penalty, shape)
        if Ranking not in workspace:
            steepest = np.argmax(np.abs(first.gradient)).reshape(1)
            workspace[Ranking] = 1 / (float(first.hessian(steepest)[0, 0]) or 1.0)
        self.step: float = workspace[Ranking]
        # Where the penalty alone would leave the entries. Those that have left are always kept.
        self._rest = 0.0 if isinstance(penalty, Kinks) else self._prox(np.zeros_like(first.x))
        self._scored: tuple[FitEvaluation, Array] | None = None
        self._first_error = self._error(first) or 1.0
        self.progress = 1.0  # the error, as a share of the first
        # Whether the error is small and falling fast, so that the last Hessian will do again.
        self.is_racing = False
        self.is_settled = False  # whether the set has nearly stopped growing
        self.took_all = False  # whether it has every entry that wants to move
        compiled = supports(penalty, HasScalarProx)
        self._size = first.x.size if is_square(penalty) else _first_size(first, compiled)

    def _prox(self, v: Array) -> Array:
        return self._penalty.prox(v, self.step).reshape(-1)

    def _scores(self, here: FitEvaluation) -> Array:
        if self._scored is None or self._scored[0] is not here:
            moves = self._prox(here.x - self.step * here.gradient) - here.x.reshape(-1)
            self._scored = here, np.abs(moves, out=moves)
        return self._scored[1]

    def _error(self, here: FitEvaluation) -> float:
        return float(self._scores(here).max())

    def is_close(self, here: FitEvaluation, tol: float) -> bool:
        """Whether a certificate could hold here, and so is worth computing."""
        return self._error(here) <= max(30 * tol, 1e-6) * self._first_error

    def choose(self, here: FitEvaluation) -> Array:
        """The next working set, as sorted indices into the flattened variable."""
        scores, kept = self._scores(here), here.x.reshape(-1) != self._rest
        progress = self._error(here) / self._first_error
        self.is_racing, self.progress = progress < min(1e-3, self.progress / 7), progress
        if self._size >= len(scores):
            self.is_settled = True
            return np.arange(len(scores))
        kept[self._free] = True
        # The set may double, but grows more warily where its Gram matrix is always formed anew.
        growth = 1 if here.coupling is None else 0.4
        labels, room = self._labels, max(self._size, round(growth * np.count_nonzero(kept)))
        if labels is not None:
            scores, kept = np.bincount(labels, scores**2), np.bincount(labels, kept) > 0
            room = max(1, room * len(scores) // len(labels))
        wanting = np.flatnonzero((scores > 0) & ~kept)
        self.took_all = len(wanting) <= room
        if not self.took_all:
            wanting = wanting[np.argpartition(scores[wanting], -room)[-room:]]
        self.is_settled = 20 * len(wanting) <= int(np.count_nonzero(kept))
        kept[wanting if kept.any() or len(wanting) else 0] = True
        return np.flatnonzero(kept if labels is None else kept[labels])


def _first_size(here: FitEvaluation, compiled: bool) -> int:
    """As many entries as can be solved for in about the time of a pass over the data."""
    operator, entries = here.term.operator, here.x.size
    rows, columns = operator.shape
    # A whole Gram matrix pays sooner if it is formed only once, or if passes read whole rows.
    is_tall = rows >= 2 * entries and entries <= (
        300 if here.term.quadratic or is_sharded(here.term) else 128
    )
    swept = compiled and here.x.ndim == 1
    if entries <= 30 or is_tall or (swept and operator.stored * entries <= 3e6):
        return int(entries)
    dense = math.sqrt(min(operator.stored / rows, columns) * (6 if compiled else 1))
    sparse = 0.0
    if operator.stored < rows * columns / 10:
        # Compiled sweeps pass quickly over the sparse columns that stay at zero.
        sparse = max(math.sqrt(operator.stored) / 3, min(rows / 4, 600) if swept else 0)
    return max(30, round(min(max(dense, sparse), rows)))
