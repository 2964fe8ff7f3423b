"""What lets `solve`, `iterate`, `path` and `compare` take and return the caller's kind of array."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import attrs
import numpy as np

from proxkit.arrays import Array, is_foreign, is_host, is_tensor, is_tracked, namespace, same_device
from proxkit.errors import Interrupted
from proxkit.model import Problem
from proxkit.result import Result
from proxkit.selection import NeedsHost
from proxkit.state import State
from proxkit.tensors.site import Site, on_host
from proxkit.tensors.views import viewed
from proxkit.terms.traversal import Contents, is_bilingual
from proxkit.validate import as_floats

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def takes_tensors(finish: Callable[["Call", Any], Any]) -> Callable[[FunctionT], FunctionT]:
    """Let a function of a problem run on any library's arrays. `finish` converts its answer."""

    def decorate(function: FunctionT) -> FunctionT:
        @functools.wraps(function)
        def wrapper(problem: Any, *args: Any, **options: Any) -> Any:
            x0 = options.get("x0")
            # No other library's array gets into a term without one of these imports.
            possible = "torch" in sys.modules or "array_api_compat" in sys.modules
            call = None
            if (possible or x0 is not None) and isinstance(problem, Problem):
                call = Call.of(problem, x0, _lams(function, args, options))
            if call is None:
                return function(problem, *args, **options)
            while True:
                try:
                    answer = function(call.lowered(), *on_host(args), **call.options(options))
                except NeedsHost:
                    call = attrs.evolve(call, site=Site(call.site.kind, on_host=True))
                except Interrupted as stop:
                    stop.result = _partial(attrs.evolve(call, tracks=False), stop.result, finish)
                    raise
                else:
                    return finish(call, answer)

        return cast(FunctionT, wrapper)

    return decorate


def _lams(function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The grid of a path, if it requires gradients."""
    lams = args[0] if args else options.get("lams")
    return lams if is_tracked(lams) and "lams" in inspect.signature(function).parameters else None


def _partial(call: "Call", answer: Any, finish: Callable[["Call", Any], Any]) -> Any:
    return call.result(answer) if isinstance(answer, Result) else finish(call, answer)


@attrs.frozen(eq=False)
class Call:
    """One call's problem as it was given, and where it runs."""

    problem: Problem
    site: Site
    lams: Array | None
    tracks: bool  # whether anything may need a gradient
    _viewed: Problem | None = None  # the problem that runs, if views are all that it takes

    @classmethod
    def of(cls, problem: Problem, x0: Any, lams: Array | None) -> "Call | None":
        """None if there is nothing to convert, as when every array is NumPy's."""
        parts = problem.terms, problem.start, x0
        if lams is None and (views := viewed(parts)) is not None:
            if views is parts:
                return None
            plain = _with_views(problem, *views[:2])
            if (template := plain.template) is not None:
                return cls(problem, _host_site(template.dtype), None, False, plain)
        contents = Contents.of((problem.terms, problem.start))
        if not (contents.arrays or contents.in_torch or is_foreign(x0) or lams is not None):
            return None
        x0 = None if x0 is None else as_floats("x0", x0)
        kind = _kind(problem, x0, [*contents.arrays, *([] if lams is None else [lams])])
        if kind is None:
            return None
        tracks = is_tensor(kind) and sys.modules["torch"].is_grad_enabled()
        tracks &= contents.has_outside_code or any(map(is_tracked, (*contents.arrays, lams)))
        return cls(problem, Site(kind, is_tensor(kind) and kind.is_cpu), lams, tracks)

    def lowered(self) -> Problem:
        """The problem that runs."""
        if self._viewed is not None:
            return self._viewed
        problem, site = self.problem, self.site
        terms = site.lowered(problem.terms, recheck=True)
        lowered = _Placed(
            *terms,
            shape=problem.shape,
            start=site.working(problem.start),
            grid=on_host(problem.grid),
            certifier=problem.certifier,
            details=problem.details,
        )
        vars(lowered)["_fallback"] = site.working(site.kind)
        return lowered

    def options(self, options: dict[str, Any]) -> dict[str, Any]:
        """The keyword arguments for the problem that runs."""
        converted = {n: on_host(option) for n, option in options.items() if n != "x0"}
        if options.get("x0") is not None:
            converted["x0"] = self.site.lowered(as_floats("x0", options["x0"]))
        if callable(callback := options.get("callback")):
            converted["callback"] = lambda state: callback(self.state(state))
        return converted

    def state(self, state: State) -> State:
        """A state in the caller's kind of array."""
        if not self.site.on_host:
            return state
        arrays = {name: getattr(state, name) for name in ("x", "splits", "duals", "details")}
        best = state.best and self.state(state.best)
        return attrs.evolve(state, **self.site.raised(arrays), evaluation=None, best=best)

    def states(self, states: Iterator[State]) -> Iterator[State]:
        """Iterates in the caller's kind of array. They have no gradient, and say so if asked."""
        for state in states:
            if self.tracks:
                from proxkit.torch.implicit import refusing

                yield refusing(self.problem, self.state(state))
            else:
                yield self.state(state)

    def result(self, result: Result, lam: Any = None) -> Result:
        """A result in the caller's kind of array, whose `x` carries any gradients."""
        x, dual, details = map(self.site.raised, (result.x, result.dual, result.details))
        result = attrs.evolve(result, x=x, dual=dual, details=details)
        if not self.tracks:
            return result
        from proxkit.torch.implicit import differentiable

        return differentiable(self.problem if lam is None else self.problem.with_lam(lam), result)

    def path(self, path: Any) -> Any:
        """A `Path` in the caller's kind of array."""
        if not self.tracks or len(path) == 0:
            sources = (functools.partial(self._point, path, i) for i in range(len(path)))
            return attrs.evolve(path, x=self.site.raised(path.x), sources=tuple(sources))
        lams = path.lams.tolist() if self.lams is None else self.lams.reshape(-1)
        results = tuple(map(self.result, path.results, lams))
        x = namespace(self.site.kind).stack([result.x for result in results])
        return attrs.evolve(path, x=x, sources=results)

    def _point(self, path: Any, place: int, x: Array) -> Result:
        return attrs.evolve(self.result(path.results[place]), x=x)

    def comparison(self, comparison: Any) -> Any:
        """A `Comparison` in the caller's kind of array."""
        results = {label: self.result(result) for label, result in comparison.items()}
        return attrs.evolve(comparison, results=results)


def _with_views(problem: Problem, terms: tuple[Any, ...], start: Array | None) -> Problem:
    """Views change no shape, so the problem is not validated again."""
    twin = object.__new__(Problem)
    vars(twin).update(problem.__getstate__(), terms=terms, start=start, grid=on_host(problem.grid))
    return twin


@functools.cache
def _host_site(dtype: Any) -> Site:
    return Site(sys.modules["torch"].from_numpy(np.zeros(0, dtype)), on_host=True)


class _Placed(Problem):
    """A problem that knows its dtype and device even if no term holds data."""

    @property
    def template(self) -> Array:
        own = super().template
        return vars(self)["_fallback"] if own is None else own

    def with_terms(self, *terms: Any) -> Problem:
        problem = super().with_terms(*terms)
        object.__setattr__(problem, "__class__", _Placed)
        vars(problem)["_fallback"] = vars(self)["_fallback"]
        return problem


def _kind(problem: Problem, x0: Array | None, held: list[Array]) -> Array | None:
    """An empty array like the answer; None if that is NumPy's and nothing needs converting."""
    template = problem.template
    given = [("the problem's data", template), ("x0", x0), *(("a parameter", a) for a in held)]
    named: list[tuple[str, Array]] = [(name, array) for name, array in given if array is not None]
    foreign = [array for _, array in named if is_foreign(array)]
    if not foreign:
        return _preferred(problem) if not named else None
    # A NumPy start follows the data, as does a single number on the CPU.
    placed = [(n, a) for n, a in named if a is template or (is_foreign(a) and a.ndim)]
    for name, array in placed[1:]:
        same_device(name, array, *placed[0])
    home = next((array for _, array in placed if is_foreign(array)), foreign[0])
    xp, precise = namespace(home), next((a for _, a in named if a.ndim), home)
    single = precise.dtype == (np.float32 if is_host(precise) else xp.float32)
    return xp.zeros(0, dtype=xp.float32 if single else xp.float64, device=home.device)


def _preferred(problem: Problem) -> Array:
    """The kind for a problem that holds no array, but has a part that is written in torch."""
    for term in problem.terms:
        while term is not None and not is_bilingual(term):
            term = getattr(term, "inner", None)
        if term is not None and problem.shape is not None:
            return term.preferred_kind(problem.shape)
    torch = sys.modules["torch"]
    return torch.zeros(0, dtype=torch.float64)
