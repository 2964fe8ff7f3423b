"""Times every solver of a workload at equal accuracy, each in its own environment.

python -m benchmarks.harness                 everything, then rewrite docs/performance.md
python -m benchmarks.harness lasso.gene*     some workloads (a module, or a glob), printed only
"""

import argparse
import contextlib
import dataclasses
import fnmatch
import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import psutil

from benchmarks import report
from benchmarks.workload import ROOT, Solver, Workload, load_workloads

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
# A peer this many times slower than the best one so far is timed once: it cannot set the ratio.
OUT_OF_THE_RACE = 3
# The seconds for which a process's idle BLAS threads may go on spinning.
SPINNING = 0.2


class Workers(contextlib.ExitStack):
    """One long-lived process for each environment, of which only one may use the cores."""

    def __init__(self, suspends=False):
        super().__init__()
        self.processes, self.last, self.suspends = {}, (None, None, False), suspends

    def _hand_over(self, process, solver: Solver, threads: int):
        """Keep the last solver's idle threads off the cores, which only waiting always does."""
        (before, previous, spinning), self.last = self.last, (process, solver.name, threads > 1)
        if self.suspends and before not in (None, process):  # a cluster would not survive this
            psutil.Process(before.pid).suspend()
            psutil.Process(process.pid).resume()
        elif spinning and previous != solver.name:
            time.sleep(SPINNING)

    def run(self, name: str, solver: Solver, setting, layout=0, threads=CORES):
        environment = "product" if solver.environment == "rival" else solver.environment
        process = self.processes.get(environment) or self._start(environment)
        self._hand_over(process, solver, threads)
        request = {
            "name": name,
            "solver": solver.name,
            "setting": setting,
            "layout": layout,
            "threads": threads,
        }
        print(json.dumps(request), file=process.stdin, flush=True)
        reply = json.loads(process.stdout.readline())
        if "error" in reply:
            raise RuntimeError(f"{solver.name} failed on {name}:\n{reply['error']}")
        return reply["seconds"], *map(np.array, reply["values"])

    def _start(self, environment: str):
        own = environment == "product"
        python = sys.executable if own else ROOT / ".bench" / environment / "bin" / "python"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(
            [python, "-m", "benchmarks.worker", environment], cwd=ROOT, text=True, **pipes
        )
        self.processes[environment] = self.enter_context(process)
        self.callback(lambda: process.poll() is None and psutil.Process(process.pid).resume())
        return process


@dataclasses.dataclass
class Entrant:
    """A solver, the configuration chosen for it, and its runs in that configuration."""

    solver: Solver
    attempt: Callable[..., tuple[float, bool]]  # a configuration's seconds, and if it was accurate
    configuration: tuple = ()
    runs: list[tuple[float, bool]] = dataclasses.field(default_factory=list)
    is_finalist: bool = False

    def timing(self) -> report.Timing:
        times, verdicts = zip(*self.runs, strict=True)
        own, seconds = self.solver.environment == "product", statistics.median(times)
        setting = self.configuration[0]
        return report.Timing(self.solver.name, own, all(verdicts), seconds, setting, len(times))


def race(workers: Workers, name: str, workload: Workload, runs: int) -> list[report.Timing]:
    """Each solver's time at its loosest accurate setting, best layout and best thread count."""
    peer = next(solver for solver in workload.solvers if solver.name == workload.reference[0])
    _, best, start = workers.run(name, peer, workload.reference[1])
    # Where the start is itself optimal, only round-off is allowed.
    allowed = max(workload.accuracy * np.max(start - best), 1e-14 * abs(best[0]))

    def attempt(solver, *configuration):
        seconds, values, _ = workers.run(name, solver, *configuration)
        return seconds, bool(np.all(values - best <= allowed))

    entrants = []
    for solver in workload.solvers:
        timings = [entrant.timing() for entrant in entrants]
        peers = [timing.seconds for timing in timings if timing.accurate and not timing.ours]
        hopeless = OUT_OF_THE_RACE * min(peers, default=np.inf)
        entrants.append(Entrant(solver, functools.partial(attempt, solver)))
        qualify(entrants[-1], workload.patience, hopeless)
    finalists = [entrant for entrant in entrants if entrant.is_finalist]
    for entrant in finalists:
        entrant.runs.clear()
    # They take turns, so that a drift in the machine's speed touches them alike.
    for entrant in finalists * runs:
        entrant.runs.append(entrant.attempt(*entrant.configuration))
    return [entrant.timing() for entrant in entrants]


def qualify(entrant: Entrant, patience: float, hopeless: float) -> None:
    """Find an entrant's configuration, and whether it is worth timing again."""
    solver, attempt = entrant.solver, entrant.attempt
    hopeless = np.inf if solver.environment == "product" else hopeless
    if solver.warm_up:
        attempt(solver.settings[0])
    for setting in solver.settings:
        seconds, accurate = attempt(setting)
        if accurate or seconds > patience:
            break
    entrant.configuration, entrant.runs = (setting,), [(seconds, accurate)]
    if solver.once or not accurate or seconds > OUT_OF_THE_RACE * hopeless:
        return
    trials = {(0, CORES): seconds}
    for choice in itertools.product(range(len(solver.layouts)), {CORES, 1}):
        if choice not in trials or seconds < 1:
            # A quick call is tried thrice, since a new layout may need its own warm-up.
            outcomes = [attempt(setting, *choice) for _ in range(3 if seconds < 0.3 else 1)]
            trials[choice] = min(taken if good else np.inf for taken, good in outcomes)
    choice = min(trials, key=trials.get)
    entrant.configuration, entrant.runs = (setting, *choice), [(trials[choice], True)]
    entrant.is_finalist = trials[choice] <= hopeless


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", help="modules or module.workload globs")
    parser.add_argument("--runs", type=int, default=5, help="timed runs to take the median of")
    parser.add_argument("--write", action="store_true", help="update these rows of the page too")
    arguments = parser.parse_args()
    patterns = [p if "." in p else f"{p}.*" for p in arguments.patterns]
    workloads = load_workloads([pattern.partition(".")[0] for pattern in patterns])
    failed = []
    for name, workload in workloads.items():
        if patterns and not any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
            continue
        print(name, file=sys.stderr)
        try:
            with Workers() if workload.group is None else contextlib.nullcontext(SHARED) as workers:
                timings = race(workers, name, workload, arguments.runs)
        except RuntimeError as error:  # a missing peer must not cost the other workloads
            print(error, file=sys.stderr)
            failed.append(name)
            continue
        print(*(f"  {timing}" for timing in timings), sep="\n", file=sys.stderr)
        print(report.row(workload, timings), flush=True)
        if arguments.write or not patterns:
            report.record(name, timings)
    if not patterns:
        from benchmarks.traffic import traffic_table

        report.fill("traffic", traffic_table())
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


# The many small workloads of a group share processes; any other starts in fresh ones.
SHARED = Workers(suspends=True)

if __name__ == "__main__":
    with SHARED:
        main()
