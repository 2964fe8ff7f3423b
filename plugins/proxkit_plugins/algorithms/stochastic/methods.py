"""Proximal gradient steps on shuffled batches of rows, with three estimates of the gradient."""

import itertools
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.model import Problem
from proxkit.protocols import describe
from proxkit.state import Start, State, Suitability, unsuited
from proxkit.terms.compose import Composed
from proxkit.terms.evaluation import Evaluation
from proxkit.validate import as_count, checked
from proxkit_plugins.algorithms.forward_backward import composite_of, suits_composite
from proxkit_plugins.algorithms.stochastic.estimators import (
    PlainEstimator,
    SnapshotEstimator,
    TableEstimator,
)
from proxkit_plugins.algorithms.stochastic.finite_sum import FiniteSum
from proxkit_plugins.algorithms.stochastic.pacing import CoolingPace, GrowingPace, Pace, TunedPace
from proxkit_plugins.steps.base import Schedule, as_schedule, is_fixed

# SAGA's running sum gathers round-off, so its table is rebuilt after this many epochs.
_TABLE_LIFE = 50
# Past this batch size, matrix products on dense rows beat the compiled loop.
_SMALL_BATCH = 256


def _as_seed(name: str, seed: Any) -> int:
    if seed is None:  # drawn once, so that this instance still repeats itself
        return int(np.random.default_rng().integers(2**50))
    return as_count(name, seed, minimum=0)


@attrs.frozen
class _Shuffled:
    """Each iteration is an epoch: the rows are shuffled by `seed`, and cut into batches."""

    step: Schedule | None = checked(as_schedule, None)
    batch_size: int | None = checked(as_count, None)
    seed: int = checked(_as_seed, 0)

    estimator: ClassVar[type[PlainEstimator]]
    # The default step, as a share of 1/L for one batch.
    boldness: ClassVar[float] = 0.5

    host_only = True
    top_score = 10

    def suitability(self, problem: Problem) -> Suitability:
        if problem.composite is not None:
            data = FiniteSum.of(problem.composite)
            if data is None:
                return unsuited("no smooth term is a sum over rows that can be taken in batches")
            if self.estimator.learns and not isinstance(data.sampled, Composed):
                return unsuited(f"{describe(data.sampled)} is not a loss on a matrix's rows")
        return suits_composite(problem, 10, "a sum over rows and one prox, a batch at a time")

    def iterate(self, problem: Problem, start: Start) -> Iterator[State]:
        data = FiniteSum.of(composite_of(problem))
        assert data is not None
        here, estimator = start.evaluation, self.estimator
        epochs, batch = self._epochs(data, start.x)
        pace = self._pace(data, here, batch)
        shuffler, kept = np.random.default_rng(self.seed), False
        for epoch in itertools.count():
            stale = not (estimator.learns and kept) or (pace.softens and epoch % _TABLE_LIFE == 0)
            if estimator.remembers and stale:
                epochs.anchor(data.sampled_at(here))
            order, batch, step = shuffler.permutation(data.rows), pace.batch, pace.step
            whole = data.rows - data.rows % batch
            x = epochs.run(here.x, order[:whole], batch, step)
            if whole < data.rows:
                share = (data.rows - whole) / batch if pace.softens else 1.0
                x = epochs.run(x, order[whole:], batch, share * step)
            there = here.at(x)
            kept = pace.keeps(there)
            here = there if kept else here
            yield State(here.x, here, step, details={"batch_size": batch})

    def _epochs(self, data: FiniteSum, x: Array) -> tuple[Any, int]:
        """What runs the epochs, and the batch size to begin with."""
        from proxkit_plugins.algorithms.stochastic import epochs

        compiles = epochs.can_compile(data, x)
        by_row = compiles or is_fixed(self.step)
        batch = self.batch_size or (1 if by_row else data.balanced_batch(int(np.prod(x.shape))))
        if compiles and batch > _SMALL_BATCH:
            compiles = data.sampled.operator.stored < data.rows * x.shape[0]
        kind = epochs.CompiledEpochs if compiles else epochs.BatchEpochs
        return kind(data, self.estimator), min(batch, data.rows)

    def _pace(self, data: FiniteSum, first: Evaluation, batch: int) -> Pace:
        def natural(size: int) -> float:
            return (self.boldness if size < data.rows else 1.0) * data.batch_step(first, size)

        if self.step is not None:
            return Pace(batch, self.step.steps(lambda: natural(batch)))
        if self.estimator.remembers:
            return TunedPace(data, first, batch, natural)
        return (CoolingPace if self.batch_size else GrowingPace)(data, first, batch, natural)


@attrs.frozen
class StochasticProx(_Shuffled):
    """x ← prox(x − t·(n/|B|)·∇f_B(x), t) for each batch B of the n rows, shuffled each epoch.

    Without a `step`, the batch doubles whenever progress stops; if `batch_size` is given, t halves.
    """

    estimator = PlainEstimator
    max_iter = 10_000


@attrs.frozen
class Saga(_Shuffled):
    """x ← prox(x − t·((n/|B|)·Σ_B (∇fᵢ(x) − gᵢ) + Σ gᵢ), t), then gᵢ ← ∇fᵢ for each i in B.

    The gᵢ begin as the gradients at the start. One iteration is one shuffled pass over the rows.
    """

    estimator = TableEstimator


@attrs.frozen
class Svrg(_Shuffled):
    """x ← prox(x − t·((n/|B|)·(∇f_B(x) − ∇f_B(z)) + ∇f(z)), t), where z began the epoch."""

    estimator = SnapshotEstimator
