"""Runs solvers on request inside one environment, speaking JSON lines with the harness."""

import functools
import json
import os
import sys
import time
import traceback
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.workload import load_workloads

# A quicker call is repeated for this long, and its mean counts as one run.
SHORTEST_RUN = 0.02


@functools.lru_cache(maxsize=1)
def loaded(name):
    workload = load_workloads([name.partition(".")[0]])[name]
    return workload, workload.load(), {}


def timed(solver, data, setting):
    if solver.times_itself:
        return solver.run(data, setting)
    calls, began = 0, time.perf_counter()
    while True:
        answer = solver.run(data, setting)
        calls, elapsed = calls + 1, time.perf_counter() - began
        if elapsed >= SHORTEST_RUN:
            return answer, elapsed / calls


def serve(name, solver, setting, layout, threads):
    workload, data, arranged = loaded(name)
    chosen = next(candidate for candidate in workload.solvers if candidate.name == solver)
    arrange = chosen.layouts[layout]
    if arrange not in arranged:
        arranged[arrange] = arrange(data)
    with threadpool_limits(threads), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # peers warn at the loose settings that are tried first
        answer, seconds = timed(chosen, arranged[arrange], setting)
    with threadpool_limits(1):  # leaves no BLAS thread spinning through the next run
        values = workload.objective(data, answer), workload.start(data)
    return {"seconds": seconds, "values": [np.ravel(v).astype(float).tolist() for v in values]}


def compile_in_warm_up():
    """A long process ends up with compiled kernels, so ours start so, as the peers' do."""
    from proxkit import compiled

    compiled.INTERPRETED_SECONDS = -1.0


def main():
    if sys.argv[1] == "product":
        compile_in_warm_up()
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a solver prints must stay out of the replies
    for line in sys.stdin:
        try:
            reply = serve(**json.loads(line))
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
