"""The process that runs a student's file. It is sent arguments, and never an expected value."""

import contextlib
import importlib
import json
import os
import resource
import site
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any


class _Barrier:
    """An import hook that refuses some packages."""

    def __init__(self, barred: list[str]) -> None:
        self.barred = barred

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name.partition(".")[0] in self.barred:
            raise ModuleNotFoundError(f"A submission may not import {name}.", name=name)


def serve(job: dict[str, Any]) -> None:
    """Report readiness, import the file, then answer each request on the channel in turn."""
    requests, replies = open(job["channel"], "rb"), open(os.dup(job["channel"]), "wb")  # noqa: SIM115
    os.set_inheritable(job["channel"], False)
    identity = os.getpid()

    def answer(action: Callable[[], dict[str, Any]]) -> bool:
        try:
            message = action()
        except BaseException as error:
            message = {"error": _describe(error, job["submission"])}
        if os.getpid() != identity:  # the student's code forked, and this is the copy
            os._exit(0)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        replies.write(json.dumps(message | {"events": session.events()}).encode() + b"\n")
        replies.flush()
        return "error" not in message

    session = _Session(job)
    if answer(session.prepare) and requests.readline() and answer(session.load):
        for line in requests:
            answer(lambda: session.call(**json.loads(line)))  # noqa: B023


class _Session:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.events: Callable[[], Any] = list

    def prepare(self) -> dict[str, Any]:
        """Everything before the student's code, so a failure here is never theirs."""
        job = self.job
        if job["user"] is not None:
            uid, gid = job["user"]
            os.setgroups([])
            os.setgid(gid)
            os.setuid(uid)
            _limit(resource.RLIMIT_NPROC, job["processes"])
        sys.path += [entry for entry in job["path"] if entry not in sys.path]
        sys.meta_path.insert(0, _Barrier(job["barred"]))
        for define_builtin in (site.setquit, site.sethelper, site.setcopyright):
            define_builtin()  # Python started without `site`, and gurobipy wants `help`
        exec(job["imports"], {})
        self.custom = importlib.import_module(f"{__package__}.custom")
        self.perform = importlib.import_module(f"{__package__}.trials").perform
        if job["preflight"]:
            getattr(self.custom, job["preflight"])()
        if job["observer"]:
            self.events = getattr(self.custom, job["observer"])()
        _limit(resource.RLIMIT_CORE, 0)
        _limit(resource.RLIMIT_FSIZE, job["output"])
        _limit(resource.RLIMIT_DATA, _data_size() + job["memory"])
        # Last, so that a stray random.py or numpy.py shadows nothing.
        sys.path.append(job["submission"])
        return {}

    def load(self) -> dict[str, Any]:
        from importlib.util import module_from_spec, spec_from_file_location

        name = self.job["module"]
        spec: Any = spec_from_file_location(name, Path(self.job["submission"], f"{name}.py"))
        self.module = sys.modules[name] = module_from_spec(spec)
        sys.argv = [spec.origin]
        spec.loader.exec_module(self.module)
        return {}

    def call(self, name: str, call: str | None, arguments: Any) -> dict[str, Any]:
        function = getattr(self.module, name)
        outcome: dict[str, Any] = self.perform(
            function, call and getattr(self.custom, call), arguments
        )
        return outcome


def _limit(kind: int, most: int) -> None:
    # Not every system enforces every limit, and one that is already lower stays.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(kind, (most, most))


def _data_size() -> int:
    """The bytes that the libraries have mapped already, which are not the student's doing."""
    try:
        return int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    except OSError:
        return 0


def _describe(error: BaseException, folder: str) -> str:
    """The exception, with the last lines of the student's own code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.startswith(folder)][-3:]
    *place, last = traceback.format_exception_only(error)
    text = "".join([last, *place, *traceback.format_list(own)])
    return text.replace(folder + os.sep, "").rstrip()[:2000]
