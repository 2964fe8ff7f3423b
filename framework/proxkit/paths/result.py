"""What a path returns."""

import collections
from collections.abc import Callable, Iterable
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, detached, to_numpy
from proxkit.lazy import cached
from proxkit.result import Result

_MOST_ROWS_SHOWN = 10


@attrs.frozen(eq=False, repr=False, slots=False)
class Path:
    """Solutions along a grid: `x[i]` and `results[i]` belong to `lams[i]`."""

    lams: Array
    x: Array
    # A result, or how to make it: building a hundred costs more than solving a small path.
    _sources: tuple[Result | Callable[[Array], Result], ...]

    @cached
    def results(self) -> list[Result]:
        return [
            s if isinstance(s, Result) else s(self.x[i, ...]) for i, s in enumerate(self._sources)
        ]

    @property
    def values(self) -> Array:
        return np.array([result.value for result in self.results])

    @property
    def nonzeros(self) -> Array:
        """How many entries of each solution are not zero."""
        return np.array([np.count_nonzero(x) for x in to_numpy(detached(self.x))], dtype=int)

    @property
    def converged(self) -> bool:
        """Whether every point is certified."""
        return all(result.converged for result in self.results)

    def plot(self, ax: Any = None, *, names: Iterable[object] | None = None) -> Any:
        """Draw each entry that leaves zero against `lam`, and return the axes.

        The legend has the ten largest, under `names` if given: one to each index of the variable's
        first axis. Only the thousand largest are drawn.
        """
        from proxkit.plots.coefficients import plot_path

        return plot_path(self.lams, detached(self.x), ax, names)

    def to_frame(self, names: Iterable[object] | None = None) -> Any:
        """A pandas data frame with a row to each `lam`: its outcome, then each entry of `x`."""
        from proxkit.plots.frames import path_frame

        return path_frame(self, names)

    def __len__(self) -> int:
        return len(self.lams)

    def __repr__(self) -> str:
        statuses = collections.Counter(result.status for result in self.results)
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        span = f" from {self.lams[0]:.4g} to {self.lams[-1]:.4g}: {counts}" if len(self) else ""
        return f"Path of {len(self)} values of lam{span}"

    def _repr_html_(self) -> str:
        from proxkit.plots.html import html_table

        shown = np.linspace(0, len(self) - 1, min(len(self), _MOST_ROWS_SHOWN)).round().astype(int)
        rows, nonzeros = [], self.nonzeros
        for i in shown:
            result = self.results[i]
            outcome = f"{result.value:.10g}", result.status, f"{result.certificate.value:.1e}"
            rows.append((str(i), f"{self.lams[i]:.4g}", *outcome, str(nonzeros[i])))
        header = "point", "lam", "value", "status", "certificate", "nonzeros"
        return html_table(repr(self), header, rows)
