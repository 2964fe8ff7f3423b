"""What a run returns."""

import enum
from collections.abc import Iterable
from typing import Any, NamedTuple

import attrs

from proxkit.arrays import Array, detached, epsilon
from proxkit.certificates import Certificate
from proxkit.state import detail


class Status(enum.StrEnum):
    """How a run ended. Each equals its text."""

    CONVERGED = "converged"
    ITERATION_LIMIT = "iteration limit"
    TIME_LIMIT = "time limit"
    STALLED = "stalled"
    DIVERGED = "diverged"
    INTERRUPTED = "interrupted"


ADVICE = {
    Status.ITERATION_LIMIT: "Raise max_iter, continue with x0=result.x, or try another algorithm.",
    Status.TIME_LIMIT: "Raise max_time, or continue with x0=result.x.",
    Status.STALLED: (
        "The iterates stopped improving. Loosen tol, rescale the data, try another algorithm, "
        "or check that the problem has a solution and that its terms pass `proxkit.check`."
    ),
    Status.DIVERGED: (
        "The iterates grew without bound or left the domain. Use a shorter step or leave `step` "
        "unset, and check that the problem is bounded below."
    ),
    Status.INTERRUPTED: "Continue with x0=result.x.",
}


class Record(NamedTuple):
    """One check of a run."""

    iteration: int
    time: float
    value: float
    certificate: float


@attrs.frozen(eq=False, repr=False)
class Result:
    """A point, with the evidence for it. An algorithm's own `details` read as attributes too."""

    x: Array
    value: float
    status: Status
    certificate: Certificate
    infeasibility: float
    iterations: int
    history: tuple[Record, ...]
    algorithm: str
    reason: str  # why this algorithm suits the problem
    tol: float  # as applied: never finer than the dtype can certify
    dual: Array | None = None
    details: dict[str, Any] = attrs.Factory(dict)

    def __getattr__(self, name: str) -> Any:
        return detail(self, name)

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    @property
    def time(self) -> float:
        """Seconds from the start of the run to its last check."""
        return self.history[-1].time

    @property
    def advice(self) -> str:
        """What to try next; empty once converged."""
        return ADVICE.get(self.status, "")

    def plot(self, ax: Any = None, *, against: str = "iterations", label: str | None = None) -> Any:
        """Draw each check's certificate against "iterations" or "time", and return the axes."""
        from proxkit.plots.convergence import plot_result

        return plot_result(self, ax, against, label)

    def to_frame(self, names: Iterable[object] | None = None) -> Any:
        """`x` as a pandas data frame, with a row to each index of its first axis."""
        from proxkit.plots.frames import solution_frame

        return solution_frame(detached(self.x), names)

    def __repr__(self) -> str:
        return "\n".join(f"{name:<14}{text}" for name, text in self._summary())

    def _repr_html_(self) -> str:
        from proxkit.plots.html import html_table

        return html_table("Result", (), self._summary())

    def _summary(self) -> list[tuple[str, str]]:
        certificate = self.certificate
        claim = "optimal" if certificate.proves_optimality else "stationary"
        steps = f"{self.iterations} iteration{'s' * (self.iterations != 1)}"
        tol = f"tol {self.tol:.1e}"
        if self.tol == 100 * epsilon(self.x):
            tol += f", the finest that {str(self.x.dtype).rpartition('.')[2]} can certify"
        rows = {
            "status": f"{self.status}{f' ({claim})' * self.converged} after {steps}",
            "algorithm": f"{self.algorithm}: {self.reason}",
            "value": f"{self.value:.10g}",
            "certificate": f"{certificate.kind} {certificate.value:.1e} ({tol})",
            "infeasibility": f"{self.infeasibility:.1e}" if self.infeasibility else "",
            "x": f"shape {tuple(self.x.shape)}, {self.x.dtype}",
            "advice": self.advice,
        }
        return [(name, text) for name, text in rows.items() if text]
