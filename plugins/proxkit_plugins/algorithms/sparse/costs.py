"""What each way of solving a block's model costs.

The figures are rough nanoseconds on one core, and only their ratios matter. No clock is read, so
a run repeats exactly.
"""

import math

import attrs

from proxkit_plugins.algorithms.sparse.block import Block

# The cost in Python of a Newton step, and of one vectorised iteration.
STEP_OVERHEAD = 150_000
ITERATION_OVERHEAD = 20_000
# Vectors longer than this do not stay in the cache between two columns.
_CACHED_ROWS = 30_000


@attrs.frozen
class Costs:
    """The costs on one block."""

    rows: int
    columns: int
    stored: int
    outputs: int
    size: int

    @classmethod
    def of(cls, block: Block) -> "Costs":
        operator = block.fit.operator
        (rows, columns), outputs = operator.shape, math.prod(block.shape[1:])
        return cls(rows, columns, operator.stored, outputs, len(block.entries))

    @property
    def is_dense(self) -> bool:
        return self.stored >= self.rows * self.columns

    @property
    def products(self) -> float:
        """A product with the columns and one with their transpose."""
        each = 0.3 * self.outputs**0.5 if self.is_dense else 1.8 * self.outputs
        return each * self.stored + 2 * self.rows * self.outputs + ITERATION_OVERHEAD

    @property
    def sweep(self) -> float:
        """A compiled sweep through the columns."""
        each = (0.45 if self.is_dense else 1.5) + 0.7 * (self.rows > _CACHED_ROWS)
        return each * self.stored + 15 * self.size + self.rows + 8000

    @property
    def layout(self) -> float:
        """Copying the data into the form that the sweeps take."""
        return (4 if self.is_dense else 2) * self.stored

    @property
    def gram_sweep(self) -> float:
        return 0.2 * self.size**2

    @property
    def newton_step(self) -> float:
        """All of a step but its model."""
        return self.products + 30 * self.rows * self.outputs + STEP_OVERHEAD

    @property
    def factorisation(self) -> float:
        return 0.015 * self.size**3 + 5 * self.size**2

    @property
    def splitting(self) -> float:
        """An inverse, and some dozens of Douglas–Rachford iterations with it."""
        return 6 * self.factorisation + 25 * (self.gram_sweep + ITERATION_OVERHEAD)

    def gram(self, new: int | None = None) -> float:
        """Forming the Gram matrix, or only `new` of its rows."""
        if not self.is_dense:
            pairs = 0.4 * self.stored**2 / self.rows + self.outputs * (
                3 * self.stored + 5 * self.rows
            )
            return pairs + 1.5 * self.size**2 + 200_000 * self.outputs
        width = self.size if new is None else 2 * new
        return self.rows * (0.016 * self.size * width + 0.3 * self.size + 0.5 * width)


@attrs.define
class Pace:
    """How fast an iterative solver has been shrinking the error, as a factor for each pass."""

    rate: float

    def passes(self, reduction: float) -> float:
        """How many passes this reduction is expected to take."""
        return 2 + math.log(reduction) / math.log(self.rate)

    def record(self, reduction: float, passes: int, done: bool) -> None:
        """A solve that ran out of passes is taken to need three times as many."""
        self.rate = reduction ** (1 / (max(passes - 2, 1) * (1 if done else 3)))
