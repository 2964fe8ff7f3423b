"""What a workload declares, and where the declarations and their data are found."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"


def tolerances(loosest: int = 2, tightest: int = 12) -> tuple[float, ...]:
    """Powers of ten from 10^-loosest to 10^-tightest."""
    return tuple(10.0**-k for k in range(loosest, tightest + 1))


def iterations(fewest: int, most: int, ratio: float = 1.5) -> tuple[int, ...]:
    """A geometric ladder of iteration counts."""
    counts = [fewest]
    while counts[-1] < most:
        counts.append(min(most, max(counts[-1] + 1, round(counts[-1] * ratio))))
    return tuple(counts)


def as_given(data: Any) -> Any:
    """The layout in which a workload loads its data."""
    return data


@dataclass(frozen=True)
class Solver:
    """`run(data, setting)` is the public call that is timed, set-up and validation included."""

    name: str
    run: Callable[[Any, Any], Any]
    settings: Sequence[Any] = (None,)  # loosest first
    # "peers" or "adelie"; "product" for ours; "rival" for one that runs in our environment
    environment: str = "peers"
    layouts: Sequence[Callable[[Any], Any]] = (as_given,)  # applied outside the timing
    # For a solver in another process, `run` returns (answer, seconds) as that process timed it.
    times_itself: bool = False
    warm_up: bool = True  # False only where every run starts afresh anyway
    once: bool = False  # a run of minutes is timed once, in its first layout


def ours(run: Callable[[Any, Any], Any], settings: Sequence[Any] = tolerances(), **more: Any):
    """proxkit as a solver. The first one in a workload is the one that the ratio is for."""
    return Solver(more.pop("name", "proxkit"), run, settings, "product", **more)


@dataclass(frozen=True)
class Workload:
    """A problem, the solvers that race on it, and the ratio that ours aims for."""

    name: str
    description: str
    target: float
    load: Callable[[], Any]
    solvers: Sequence[Solver]
    # F at a solver's answer, or one value for each point of a path; infinite if infeasible.
    objective: Callable[[Any, Any], Any]
    # F at the common start.
    start: Callable[[Any], Any]
    # The peer, and its tight setting, whose answer gives F*.
    reference: tuple[str, Any]
    accuracy: float = 1e-8
    patience: float = 20.0  # a solver is given up on once an inaccurate run takes this long
    # Workloads with the same group get a table of their own, and one geometric mean.
    group: str | None = None
    # Within a group, workloads with one description and different sizes share a row.
    size: str | None = None


def load_workloads(modules: Sequence[str] = ()) -> dict[str, Workload]:
    """The workloads of these modules under `benchmarks.workloads`, or of all, by name."""
    folder = [str(ROOT / "benchmarks" / "workloads")]
    found = {}
    for module in modules or [entry.name for entry in pkgutil.iter_modules(folder)]:
        for workload in importlib.import_module(f"benchmarks.workloads.{module}").WORKLOADS:
            found[f"{module}.{workload.name}"] = workload
    return found
