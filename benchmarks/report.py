"""The tables of docs/performance.md."""

import dataclasses
import json
import re
import statistics
from typing import Any

from benchmarks.workload import ROOT, Workload, load_workloads

PAGE = ROOT / "docs" / "performance.md"
# The latest timings, so that some workloads can be run again without the rest.
LATEST = ROOT / ".bench" / "timings.json"
HEADER = "| Workload | proxkit | Peers | Ratio | Target |\n|---|---|---|---|---|"


@dataclasses.dataclass(frozen=True)
class Timing:
    solver: str
    ours: bool
    accurate: bool
    seconds: float
    setting: Any
    runs: int

    def text(self) -> str:
        unit, scale = next((u, s) for u, s in UNITS if self.seconds >= s or u == "µs")
        time = f"{float(f'{self.seconds / scale:.3g}'):g} {unit}"
        return time + "†" * (self.runs == 1) if self.accurate else f"not accurate after {time}"


UNITS = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))


def ratio(timings: list[Timing]) -> tuple[float, bool]:
    """The fastest peer's time over ours, and whether that is only a lower bound."""
    own = next(timing for timing in timings if timing.ours)
    peers = [timing for timing in timings if not timing.ours]
    fastest = min([t for t in peers if t.accurate] or peers, key=lambda timing: timing.seconds)
    return own.accurate * fastest.seconds / own.seconds, not fastest.accurate


def row(workload: Workload, timings: list[Timing]) -> str:
    first, *others = (timing for timing in timings if timing.ours)
    own = "; ".join([first.text(), *(f"{t.solver} {t.text()}" for t in others)])
    by_speed = sorted(timings, key=lambda timing: (not timing.accurate, timing.seconds))
    peers = "; ".join(f"{t.solver} {t.text()}" for t in by_speed if not t.ours)
    times, bound = ratio(timings)
    shown = f"{'≥ ' * bound}{times:.{0 if times >= 20 else 1 if times >= 1.5 else 2}f}×"
    target = f"{workload.target:g}×{', not met' * (times < workload.target)}"
    return f"| {workload.description} | {own} | {peers} | **{shown}** | {target} |"


def record(name: str, timings: list[Timing]) -> None:
    """Keep one workload's timings, and rewrite its row of the page."""
    latest = json.loads(LATEST.read_text()) if LATEST.exists() else {}
    latest[name] = [dataclasses.asdict(timing) for timing in timings]
    LATEST.write_text(json.dumps(latest))
    groups: dict[str | None, list[tuple[Workload, list[Timing]]]] = {None: []}
    for known, workload in load_workloads().items():
        if known in latest:
            kept = [Timing(**fields) for fields in latest[known]]
            groups.setdefault(workload.group, []).append((workload, kept))
    tables = "\n\n".join(table(group, members) for group, members in groups.items())
    marked = f"<!-- tables -->\n{tables}\n<!-- end -->"
    page = re.sub("<!-- tables -->.*<!-- end -->", lambda _: marked, PAGE.read_text(), flags=re.S)
    PAGE.write_text(page)


def table(group: str | None, members: list[tuple[Workload, list[Timing]]]) -> str:
    rows = "\n".join([HEADER, *(row(*member) for member in members)])
    if group is None:
        return rows
    ratios = [ratio(timings)[0] for _, timings in members]
    mean = statistics.geometric_mean(ratios) if min(ratios) > 0 else 0.0
    return f"### {group}\n\nGeometric mean of the ratios: **{mean:.1f}×**.\n\n{rows}"
