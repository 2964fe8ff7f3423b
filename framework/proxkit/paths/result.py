"""What a path returns."""

import collections
import functools
from collections.abc import Callable

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.result import Result


@attrs.frozen(eq=False, repr=False, slots=False)
class Path:
    """Solutions along a grid: `x[i]` and `results[i]` belong to `lams[i]`."""

    lams: Array
    x: Array
    # A result, or how to make it: building a hundred costs more than solving a small path.
    _sources: tuple[Result | Callable[[Array], Result], ...]

    @functools.cached_property
    def results(self) -> list[Result]:
        return [
            s if isinstance(s, Result) else s(self.x[i, ...]) for i, s in enumerate(self._sources)
        ]

    @property
    def values(self) -> Array:
        return np.array([result.value for result in self.results])

    @property
    def converged(self) -> bool:
        """Whether every point is certified."""
        return all(result.converged for result in self.results)

    def __len__(self) -> int:
        return len(self.lams)

    def __repr__(self) -> str:
        statuses = collections.Counter(result.status for result in self.results)
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        span = f" from {self.lams[0]:.4g} to {self.lams[-1]:.4g}: {counts}" if len(self) else ""
        return f"Path of {len(self)} values of lam{span}"
