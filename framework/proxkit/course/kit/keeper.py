"""The worker's parent, which outlives it to end every process that it started.

It ends them when the worker exits, or when standard input closes, so also if the grader dies.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import sys
from pathlib import Path

from .worker import serve

_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 36, 38


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":  # orphans become our children, whatever session they moved to
        for option in (_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVILEGES):
            ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    worker = os.fork()
    if worker == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            with contextlib.suppress(OSError):  # when memory runs out, the grader must survive
                Path("/proc/self/oom_score_adj").write_text("1000")
            serve(job)
        finally:
            os._exit(0)
    os.close(job["channel"])
    status = _wait(worker)
    _end_descendants()
    os._exit(status if status >= 0 else 128 - status)


def _wait(worker: int) -> int:
    """The worker's exit code, once it has ended or the grader has finished with it."""
    while not select.select([0], [], [], 0.02)[0]:
        ended, status = os.waitpid(worker, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
    os.kill(worker, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])


def _end_descendants() -> None:
    while children := _children():
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)


def _children() -> list[int]:
    found = []
    for entry in os.listdir("/proc") if sys.platform == "linux" else []:
        with contextlib.suppress(OSError, ValueError, IndexError):
            fields = Path("/proc", str(int(entry)), "stat").read_bytes().rpartition(b")")[2]
            if int(fields.split()[1]) == os.getpid():
                found.append(int(entry))
    return found
