"""The tables of docs/performance.md."""

import dataclasses
import json
import re
import statistics
from typing import Any

from benchmarks.breadth import SIZES
from benchmarks.workload import ROOT, Workload, load_workloads

PAGE = ROOT / "docs" / "performance.md"
# The latest timings, so that some workloads can be run again without the rest.
LATEST = ROOT / ".bench" / "timings.json"
HEADER = "| Workload | proxkit | Peers | Ratio | Target |\n|---|---|---|---|---|"
SIZES_HEADER = (
    "| Size | Workloads | Geometric mean | Slower than the best peer | Median time lost in those |"
    "\n|---|---|---|---|---|"
)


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


def contenders(timings: list[Timing]) -> tuple[Timing, Timing]:
    """Ours, and the fastest peer: an accurate one if there is any."""
    peers = [timing for timing in timings if not timing.ours]
    fastest = min([t for t in peers if t.accurate] or peers, key=lambda timing: timing.seconds)
    return next(timing for timing in timings if timing.ours), fastest


def ratio(timings: list[Timing]) -> tuple[float, bool]:
    """The fastest peer's time over ours, and whether that is only a lower bound."""
    own, peer = contenders(timings)
    return own.accurate * peer.seconds / own.seconds, not peer.accurate


def ratio_text(timings: list[Timing]) -> str:
    times, bound = ratio(timings)
    return f"{'≥ ' * bound}{times:.{0 if times >= 20 else 1 if times >= 1.5 else 2}f}×"


def row(workload: Workload, timings: list[Timing]) -> str:
    first, *others = (timing for timing in timings if timing.ours)
    also = (f"{t.solver} {t.text()} (× {first.seconds / t.seconds:.2f})" for t in others)
    own = "; ".join([first.text(), *also])
    by_speed = sorted(timings, key=lambda timing: (not timing.accurate, timing.seconds))
    peers = "; ".join(f"{t.solver} {t.text()}" for t in by_speed if not t.ours)
    target = f"{workload.target:g}×{', not met' * (ratio(timings)[0] < workload.target)}"
    label = ", ".join(filter(None, [workload.description, workload.size]))
    return f"| {label} | {own} | {peers} | **{ratio_text(timings)}** | {target} |"


def cell(timings: list[Timing]) -> str:
    """The ratio, with the two times behind it. A loss is in italics."""
    own, peer = contenders(timings)
    mark = "**" if ratio(timings)[0] >= 1 else "*"
    return f"{mark}{ratio_text(timings)}{mark} {own.text()}; {peer.solver} {peer.text()}"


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
    fill("tables", "\n\n".join(table(group, members) for group, members in groups.items()))
    fill("sizes", by_size([member for members in groups.values() for member in members]))


def by_size(members: list[tuple[Workload, list[Timing]]]) -> str:
    """How each size fares, over the workloads whose fastest peer is not proxkit itself."""
    lines = [SIZES_HEADER]
    for size in SIZES:
        races = [t for w, t in members if w.size == size and not _is_against_ourselves(w)]
        if races:
            ratios = [ratio(timings)[0] for timings in races]
            lost = [contenders(timings) for timings in races if ratio(timings)[0] < 1]
            typical = statistics.median([own.seconds - peer.seconds for own, peer in lost] or [0])
            cells = size.capitalize(), len(races), mean_text(ratios), len(lost)
            lines.append(f"| {' | '.join(map(str, cells))} | {1e3 * typical:.1f} ms |")
    return "\n".join(lines)


def _is_against_ourselves(workload: Workload) -> bool:
    return workload.group == "CPU tensors against arrays"


def mean_text(ratios: list[float]) -> str:
    return f"{statistics.geometric_mean(ratios) if min(ratios) > 0 else 0.0:.1f}×"


def fill(part: str, text: str) -> None:
    """Replace one marked part of the page."""
    pattern, marked = f"<!-- {part} -->.*?<!-- end -->", f"<!-- {part} -->\n{text}\n<!-- end -->"
    PAGE.write_text(re.sub(pattern, lambda _: marked, PAGE.read_text(), flags=re.S))


def table(group: str | None, members: list[tuple[Workload, list[Timing]]]) -> str:
    sized = all(workload.size for workload, _ in members)
    rows = grid(members) if sized else "\n".join([HEADER, *(row(*member) for member in members)])
    if group is None:
        return rows
    ratios = [ratio(timings)[0] for _, timings in members]
    losses = f"{sum(times < 1 for times in ratios)} of {len(ratios)} are below 1×"
    summary = f"Geometric mean of the ratios: **{mean_text(ratios)}**; {losses}."
    return f"### {group}\n\n{summary}\n\n{rows}"


def grid(members: list[tuple[Workload, list[Timing]]]) -> str:
    """A row for each description and a column for each size."""
    cells: dict[str, dict[str | None, str]] = {}
    for workload, timings in members:
        cells.setdefault(workload.description, {})[workload.size] = cell(timings)
    lines = [["Workload", *(size.capitalize() for size in SIZES)], ["---"] * (1 + len(SIZES))]
    lines += [[label, *(found.get(size, "") for size in SIZES)] for label, found in cells.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
