"""Several algorithms on one problem, side by side."""

import collections
import itertools
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from proxkit.arrays import largest
from proxkit.certificates import certifier_for
from proxkit.counting import counted, counting_into
from proxkit.driver import DEFAULT_TOL, Limits, needs_warning, run
from proxkit.errors import ConvergenceWarning, InputError
from proxkit.model import Problem
from proxkit.result import Record, Result, Status
from proxkit.selection import Choice, choose
from proxkit.starting import make_start, prepared
from proxkit.state import State
from proxkit.tensors.entry import Call, takes_tensors
from proxkit.terms.compose import Composed
from proxkit.terms.evaluation import evaluate

# Histories hold every iteration up to this one, and then iterations this share apart.
_DENSITY = 100


class Row(NamedTuple):
    """One algorithm's line of the table. A batch counts as its share of a gradient call."""

    label: str
    status: Status
    value: float
    time: float
    iterations: int
    gradient_calls: float
    prox_calls: float
    oracle_calls: float


@attrs.frozen(eq=False, repr=False)
class Comparison(Mapping[str, Result]):
    """The `table`, and each label's result, whose history is dense enough to plot."""

    table: tuple[Row, ...]
    results: dict[str, Result]

    def __getitem__(self, label: str) -> Result:
        return self.results[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def plot(
        self,
        ax: Any = None,
        *,
        against: str | None = None,
        error: str = "value",
        optimum: float | None = None,
    ) -> Any:
        """Draw each run's error against iterations and against time, and return the two axes.

        Given one `ax`, or `against="iterations"` or `"time"`, it draws and returns one. The error
        is "value", the distance from `optimum` or the best final value, or else "certificate".
        """
        from proxkit.plots.convergence import plot_comparison

        return plot_comparison(self.results, ax, against, error, optimum)

    def to_frame(self) -> Any:
        """The table as a pandas data frame, with a row to each algorithm."""
        from proxkit.plots.frames import comparison_frame

        return comparison_frame(self.table)

    def _repr_html_(self) -> str:
        from proxkit.plots.html import html_table

        header, *rows = self._cells()
        return html_table("Comparison", header, rows)

    def _cells(self) -> list[list[str]]:
        lines = [["algorithm", "status", "value", "time (s)", "iterations"]]
        lines[0] += ["gradient calls", "prox calls", "oracle calls"]
        for label, status, value, seconds, *counts in self.table:
            figures = [f"{value:.10g}", f"{seconds:.3g}", *(f"{n:.0f}" for n in counts)]
            lines.append([label, str(status), *figures])
        return lines

    def __repr__(self) -> str:
        lines = self._cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        sides = itertools.chain("<<", ">" * len(widths))
        layout = "  ".join(
            f"{{:{side}{width}}}" for width, side in zip(widths, sides, strict=False)
        )
        return "\n".join(layout.format(*line) for line in lines)


@takes_tensors(Call.comparison)
def compare(
    problem: Problem,
    algorithms: Any,
    *,
    x0: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    max_time: float | None = None,
    callback: Callable[[State], object] | None = None,
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Solve the problem with each algorithm, under the same limits.

    An entry is a name, an instance, or a pair of a name and its own options; a mapping gives each
    a label. `options` go to every name. Each runs twice: once for its result and its time, and
    once more, uncertified, for its calls and a dense history.
    """
    limits = Limits(tol, max_iter, max_time, callback, progress)
    with prepared(problem) as live:
        choices = _choices(live, algorithms, options)
    rows, results = [], {}
    for label, choice in choices.items():
        _replay(problem, choice, x0, limits.tol, 2)  # pays for imports and compiling
        result, clock = _timed(problem, choice, x0, limits)
        calls, records = _replay(problem, choice, x0, limits.tol, result.iterations)
        result = results[label] = attrs.evolve(result, history=_merged(result, records, clock))
        outcome = result.status, result.value, result.time, result.iterations
        rows.append(Row(label, *outcome, calls["gradient"], calls["prox"], calls["oracle"]))
        if needs_warning(result):
            message = f"{label} ended unconverged ({result.status}). {result.advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return Comparison(tuple(rows), results)


def _choices(problem: Problem, algorithms: Any, shared: dict[str, Any]) -> dict[str, Choice]:
    """Every entry resolved before any runs, under a label of its own."""
    if isinstance(algorithms, Mapping):
        entries = [(str(label), entry) for label, entry in algorithms.items()]
    elif isinstance(algorithms, str) or not hasattr(algorithms, "__iter__"):
        entries = [("", algorithms)]
    else:
        entries = [("", entry) for entry in algorithms]
    if not entries:
        raise InputError("algorithms is empty. Name at least one.")
    choices: dict[str, Choice] = {}
    for label, entry in entries:
        paired = isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping)
        method, own = (entry[0], dict(entry[1])) if paired else (entry, {})
        try:
            choice = choose(problem, method, {**shared, **own} if isinstance(method, str) else own)
        except InputError as error:
            if shared and type(error) is InputError and isinstance(method, str):
                advice = "Options go to every entry, unless paired with one as (name, options)."
                raise InputError(f"For {method}: {error} {advice}") from None
            raise
        label = label or (method if isinstance(method, str) else choice.name)
        repeats = (f"{label} ({k})" for k in itertools.count(2))
        choices[next(n for n in itertools.chain([label], repeats) if n not in choices)] = choice
    return choices


def _timed(problem: Problem, choice: Choice, x0: Any, limits: Limits) -> tuple[Result, list[float]]:
    """An ordinary run, and the time at which it began and each of its iterations ended."""
    stamps: list[float] = []

    def stamp(state: State) -> object:
        stamps.append(time.perf_counter())
        return limits.callback and limits.callback(state)

    with prepared(problem.with_terms(*map(_unfactored, problem.terms))) as live:
        start = make_start(live, x0, limits.tol)
        began = time.perf_counter()
        result, _ = run(live, choice, start, attrs.evolve(limits, callback=stamp, began=began))
    return result, [moment - began for moment in (began, *stamps[:-1], time.perf_counter())]


def _merged(result: Result, records: list[Record], clock: list[float]) -> tuple[Record, ...]:
    """The run's own records and the others, in order and on one clock."""
    by_iteration = {record.iteration: record for record in (*records, *result.history)}
    return tuple(by_iteration[k]._replace(time=clock[k]) for k in sorted(by_iteration))


def _unfactored(term: Any) -> Any:
    """The term without the factorisations that an earlier entry left in it."""
    return attrs.evolve(term) if isinstance(term, Composed) or hasattr(term, "_workspace") else term


def _replay(
    problem: Problem, choice: Choice, x0: Any, tol: float, iterations: int
) -> tuple[dict[str, float], list[Record]]:
    """The algorithm's calls in that many iterations, and untimed records of them."""
    calls: collections.defaultdict[str, float] = collections.defaultdict(float)
    records, due = [], 1
    watched = problem.with_terms(*map(counted, problem.terms))
    with np.errstate(all="ignore"), prepared(problem) as live, prepared(watched) as watched:
        certify = certifier_for(live, make_start(live, x0, tol))
        start = make_start(watched, x0, tol)
        start = attrs.evolve(start, evaluation=evaluate(start.evaluation.term, start.x))
        with counting_into(calls):
            states = choice.algorithm.iterate(watched, start)
            for k, state in enumerate(itertools.islice(states, iterations), 1):
                if k >= due and np.isfinite(largest(state.x)):
                    # The plain terms assess it, so that no check fills the algorithm's caches.
                    seen = certify(attrs.evolve(state.best or state, evaluation=None))
                    records.append(Record(k, 0.0, seen.value, seen.certificate.value))
                    due = k + 1 + k // _DENSITY
    return calls, records
