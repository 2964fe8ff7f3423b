"""Which algorithm runs: the one named, or the one that says it suits the problem best."""

import functools
import inspect
import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import detached, is_foreign
from proxkit.errors import InputError, PluginError, unknown
from proxkit.model import Problem
from proxkit.protocols import Algorithm, supports
from proxkit.registry import conforming, registry
from proxkit.state import Suitability

_DRIVER_OPTIONS = {"x0", "tol", "max_iter", "max_time", "callback", "progress"}
# Off the CPU, a method that would copy the data to the host scores no more than this.
_HOST_SCORE = 12


class NeedsHost(InputError):
    """The chosen algorithm runs on NumPy arrays only, and the problem's are on a device."""


@attrs.frozen
class Choice:
    """An algorithm, with its name and its reason for suiting a problem."""

    algorithm: Algorithm
    name: str
    reason: str


def choose(problem: Problem, algorithm: str | Algorithm, options: dict[str, Any]) -> Choice:
    """Resolve `algorithm`, give it its options, and make sure that it can solve the problem."""
    if isinstance(algorithm, str):
        name = _best(problem, options) if algorithm == "auto" else algorithm
        registry.load("algorithm", name)
        options = {option: detached(value) for option, value in options.items()}
        try:
            method = registry.build("algorithm", name, **options)
        except InputError:
            _refuse_mistyped(options, name)
            raise
    elif isinstance(algorithm, type) or not supports(algorithm, Algorithm):
        wanted = "a name, or an object with `suitability` and `iterate`"
        raise InputError(f"algorithm must be {wanted}, but it is {algorithm!r}.")
    elif options:
        raise InputError(f"Give {', '.join(options)} to the algorithm when you build it.")
    else:
        name, method = type(algorithm).__name__, algorithm
    if getattr(method, "host_only", False) and is_foreign(problem.template):
        raise NeedsHost(f"{name} runs on the host only, and this problem's data is not there.")
    verdict = method.suitability(problem)
    if verdict.score <= 0:
        able = [other for other, fit in survey(problem).items() if fit.score > 0]
        others = f"These can: {', '.join(able)}." if able else "No registered algorithm can."
        raise InputError(f"{name} cannot solve this problem: {verdict.reason}. {others}")
    return Choice(method, name, verdict.reason)


def survey(problem: Problem, *, all_of_them: bool = True) -> dict[str, Suitability]:
    """What the registered algorithms say of the problem, best first.

    Unless `all_of_them`, one whose `top_score` is below a score already given is not asked.
    """
    problem.composite  # noqa: B018 (a fault in a term must not be blamed on an algorithm)
    verdicts, best = {}, 0.0
    # A problem with a certificate of its own may need its specialist, wherever that runs.
    stays = is_foreign(problem.template) and problem.certifier is None
    for top_score, name, method in _contenders():
        if top_score < best and not all_of_them:
            break
        try:
            verdict = method.suitability(problem)
            if not isinstance(verdict, Suitability):
                raise PluginError("its `suitability` must return a `proxkit.Suitability`")
            if stays and getattr(method, "host_only", False):
                verdict = attrs.evolve(verdict, score=min(verdict.score, _HOST_SCORE))
            verdicts[name], best = verdict, max(best, verdict.score)
        except Exception as error:
            _leave_out(name, error)
    return dict(sorted(verdicts.items(), key=lambda item: (-item[1].score, item[0])))


def _contenders() -> list[tuple[float, str, Any]]:
    """Each algorithm's top score, name and default instance, from the highest score down."""
    found = []
    for name in registry.names("algorithm"):
        try:
            found.append(_contender(name, registry.load("algorithm", name)))
        except Exception as error:
            _leave_out(name, error)
    return sorted(found, key=operator.itemgetter(0), reverse=True)


def _leave_out(name: str, error: Exception) -> None:
    warnings.warn(f"The algorithm {name!r} is left out: {error}", stacklevel=3)


@functools.cache
def _contender(name: str, factory: Callable[[], Any]) -> tuple[float, str, Any]:
    method = conforming("algorithm", name, factory())
    return float(getattr(method, "top_score", math.inf)), name, method


def _best(problem: Problem, options: dict[str, Any]) -> str:
    verdicts = survey(problem, all_of_them=bool(options))
    able = [name for name, verdict in verdicts.items() if verdict.score > 0]
    if not able:
        reasons = "".join(f"\n  {name}: {verdict.reason}" for name, verdict in verdicts.items())
        raise InputError(f"No registered algorithm can solve this problem.{reasons}")
    if not options:
        return able[0]
    for name in able:
        if options.keys() <= _options_of(name):
            return name
    _refuse_mistyped(options, *able)
    raise InputError(f"No algorithm that suits this problem takes {' and '.join(options)}.")


def _options_of(name: str) -> set[str]:
    return set(inspect.signature(registry.load("algorithm", name)).parameters)


def _refuse_mistyped(options: dict[str, Any], *names: str) -> None:
    """An option may be a slip for one of the driver's own, which its algorithm cannot know."""
    known = _DRIVER_OPTIONS.union(*map(_options_of, names))
    for option in options.keys() - known:
        raise unknown("option", option, known)
