"""`path`: many points at once where the algorithm can, and the rest one by one."""

import functools
import time
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from proxkit.arrays import Array, copy, to_numpy, zeros
from proxkit.certificates import Assessment
from proxkit.certificates.composite import gap_certificate
from proxkit.certificates.reference import Reference
from proxkit.driver import DEFAULT_TOL, Limits, conclude, needs_warning
from proxkit.errors import ConvergenceWarning, InputError, Interrupted
from proxkit.model import Problem
from proxkit.paths.default_grid import default_grid
from proxkit.paths.result import Path
from proxkit.paths.sequence import follow
from proxkit.progress import progress_bar
from proxkit.protocols import Algorithm, SolvesGrids, supports
from proxkit.result import Record, Result, Status
from proxkit.selection import Choice, choose
from proxkit.starting import make_start, prepared
from proxkit.state import Start, State
from proxkit.tensors.entry import Call, takes_tensors
from proxkit.terms.compose import is_sharded
from proxkit.validate import as_flag, as_weights

if TYPE_CHECKING:
    from proxkit.certificates.survey import Survey


@takes_tensors(Call.path)
def path(
    problem: Problem,
    lams: Any = None,
    algorithm: str | Algorithm = "auto",
    *,
    warm_start: bool = True,
    x0: Any = None,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    max_time: float | None = None,
    callback: Callable[[State], object] | None = None,
    progress: bool = False,
    **options: Any,
) -> Path:
    """Solve a problem at each of `lams`, from the largest down, and report in the order given.

    The other arguments are those of `solve`. `max_time` covers the whole path, and `max_iter` each
    point. With `warm_start=False`, every point starts from `x0`, and they advance as a batch.
    """
    limits = Limits(tol, max_iter, max_time, callback)
    warm, shown = as_flag("warm_start", warm_start), as_flag("progress", progress)
    grid = None if lams is None else _as_grid(lams)
    with prepared(problem) as live, np.errstate(all="ignore"):
        unit = live.with_lam(1.0)
        choice = choose(unit, algorithm, options)
        start = make_start(unit, x0, limits.tol)
        grid = default_grid(unit, start) if grid is None else grid
        if warm and x0 is None and unit.composite is not None and limits.tol > 0:
            null = Reference.shared(unit, start).null
            start = Start(null.x, null, start.tol, start.workspace)
        with progress_bar(shown, f"{choice.name} path") as show:
            tracer = _Tracer(unit, choice, start, limits, grid, show)
            try:
                if warm and limits.tol > 0 and max_iter is None and callback is None:
                    tracer.solve_together()
                tracer.solve_the_rest(warm)
            except KeyboardInterrupt:
                raise Interrupted(tracer.path()) from None
    _warn_of_failures(grid, tracer.sources)
    return tracer.path()


def _as_grid(lams: Any) -> Array:
    grid = np.array(to_numpy(as_weights("lams", lams)), dtype=np.float64, ndmin=1)
    if grid.ndim != 1:
        raise InputError(f"lams must be a list of numbers, but its shape is {grid.shape}.")
    return grid


class _Tracer:
    """Fills in the points of one path."""

    def __init__(
        self,
        unit: Problem,
        choice: Choice,
        start: Start,
        limits: Limits,
        lams: Array,
        show: Callable[[float, str], None],
    ) -> None:
        self._unit, self._choice, self._start, self._limits = unit, choice, start, limits
        self._lams, self._show = lams, show
        self._iterations = 0
        self._order = np.argsort(-lams, kind="stable")
        self._x = zeros((len(lams), *start.x.shape), start.x)
        self.sources: dict[int, Result | Callable[[Array], Result]] = {}

    def solve_together(self) -> None:
        """Accept each point that a survey from the algorithm certifies."""
        algorithm = self._choice.algorithm
        places = self._order[self._lams[self._order] > 0]
        if len(places) < 2 or not supports(algorithm, SolvesGrids) or self._limits.out_of_time():
            return
        surveys = algorithm.iterate_grid(self._unit, self._lams[places], self._start)
        for iteration, survey in enumerate(surveys, 1):
            rows = np.flatnonzero(survey.certificates <= self._start.tol)
            certified = places[survey.points[rows]]
            if len(survey.entries) == self._start.x.size:
                self._x[certified] = survey.x[rows].reshape(-1, *self._x.shape[1:])
            else:
                point, entry = np.nonzero(survey.x[rows])  # untouched pages of x cost nothing
                self._x[certified[point], survey.entries[entry]] = survey.x[rows[point], entry]
            elapsed = time.perf_counter() - self._limits.began
            context = self._unit, self._choice, self._start.tol, survey, iteration, elapsed
            for row, place in zip(rows.tolist(), certified.tolist(), strict=True):
                self.sources[place] = functools.partial(_surveyed, *context, row)
            self._show_progress()
            if self._limits.out_of_time():
                return

    def solve_the_rest(self, warm: bool) -> None:
        places = [place for place in self._order.tolist() if place not in self.sources]
        problems = (self._unit.with_lam(float(self._lams[place])) for place in places)
        results: Iterable[tuple[int, Result]]
        if warm and any(map(is_sharded, self._unit.terms)):
            from proxkit.paths.batch import follow_in_lanes

            results = follow_in_lanes(list(problems), self._choice, self._start, self._limits)
        elif warm:
            start = self._start_before(places[0]) if places else self._start
            results = enumerate(follow(problems, self._choice, start, self._limits))
        else:
            from proxkit.paths.batch import advance_together

            limits = attrs.evolve(self._limits, callback=self._watch)
            results = advance_together(list(problems), self._choice, self._start, limits)
        for position, result in results:
            place = places[position]
            self._x[place, ...] = result.x
            self.sources[place] = attrs.evolve(result, x=self._x[place, ...])
            self._show_progress()

    def _start_before(self, place: int) -> Start:
        """A start at the solution for the next larger lam, if that is done."""
        rank = int(np.argmax(self._order == place))
        if rank == 0:
            return self._start
        x = copy(self._x[self._order[rank - 1], ...])
        return Start(x, self._start.evaluation.at(x), self._start.tol, self._start.workspace)

    def _watch(self, state: State) -> object:
        """The points of a batch end together, so its progress is counted in iterations."""
        limits, self._iterations = self._limits, self._iterations + 1
        if limits.tol == 0 and limits.max_iter:
            done = self._iterations / (limits.max_iter * len(self._lams))
            self._show(done, f"iteration {state.iteration}")
        return limits.callback is not None and limits.callback(state)

    def _show_progress(self) -> None:
        self._show(len(self.sources) / len(self._lams), f"{len(self.sources)}/{len(self._lams)}")

    def path(self) -> Path:
        """The points that are done, which is all of them unless the run was interrupted."""
        done = sorted(self.sources)
        x = self._x if len(done) == len(self._lams) else self._x[done, ...]
        return Path(self._lams[done], x, tuple(self.sources[place] for place in done))


def _surveyed(
    problem: Problem,
    choice: Choice,
    tol: float,
    survey: "Survey",
    iteration: int,
    elapsed: float,
    row: int,
    x: Array,
) -> Result:
    value, gap = float(survey.values[row]), float(survey.certificates[row])
    assessment = Assessment(value, gap_certificate(gap), dual=survey.duals[row])
    history = (Record(iteration, elapsed, value, gap),)
    return conclude(
        problem, choice, State(x), assessment, Status.CONVERGED, iteration, history, tol
    )


def _warn_of_failures(lams: Array, sources: dict[int, Any]) -> None:
    failed = {i: s for i, s in sources.items() if isinstance(s, Result) and needs_warning(s)}
    if failed:
        place, first = next(iter(failed.items()))
        count = f"{len(failed)} of {len(lams)} points ended unconverged"
        message = f"{count}, the first at lam = {lams[place]:.4g} ({first.status}). {first.advice}"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
