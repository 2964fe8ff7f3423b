"""The grader's side of a child process: starting it, asking it, and holding it to its limits."""

import contextlib
import json
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import attrs

from proxkit.course.declaration import File
from proxkit.course.kit.wire import as_line
from proxkit.course.portable import spelling
from proxkit.course.suite import GraderFault
from proxkit.validate import as_count, as_positive, checked

_MEGABYTE = 2**20
_SECONDS_TO_START = 120
_PRINTED_BYTES_KEPT = 600
_LAUNCH = "import sys; sys.path.append(sys.argv[1]); from checks.keeper import main; main()"
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "GRB_LICENSE_FILE", "NUMBA_CACHE_DIR")
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@attrs.frozen
class Limits:
    """What a submission may use."""

    seconds: float = checked(as_positive, 10.0)  # for one test
    memory: int = checked(as_count, 1024)  # in megabytes, beyond what the file's `imports` take
    output: int = checked(as_count, 8)  # in megabytes: printed in a call, returned, or in a file
    user: str | None = None  # the account to run as, if the grader is root


class Ended(Exception):
    """The child gave no answer. The message says why, in words for the student."""


def account(user: str | None) -> tuple[int, int] | None:
    """The ids of an unprivileged user."""
    if os.name != "posix":
        raise GraderFault("Grading needs Linux or macOS. On Windows, use WSL.")
    if user is None:
        return None
    import pwd

    if os.geteuid() != 0:
        raise GraderFault(f"Only root can run submissions as {user}.")
    with contextlib.suppress(KeyError):
        if (entry := pwd.getpwnam(user)).pw_uid != 0:
            return entry.pw_uid, entry.pw_gid
    raise GraderFault(f"There is no unprivileged user named {user}.")


class Child:
    """A process that is ready to import one file of a scratch copy, and has not yet done so."""

    def __init__(self, file: File, root: Path, limits: Limits, barred: tuple[str, ...]) -> None:
        self.printed = b""
        self._most = limits.output * _MEGABYTE
        self._channel, theirs = socket.socketpair()
        job = {
            "channel": theirs.fileno(),
            "submission": str(root / "submission"),
            "module": file.module,
            "imports": file.imports,
            "preflight": spelling(file.preflight),
            "observer": spelling(file.observer),
            "path": _search_path(barred),
            "barred": barred,
            "user": account(limits.user),
            "memory": limits.memory * _MEGABYTE,
            "output": self._most,
            "processes": 256,
        }
        # -S leaves out the hooks of editable installs, which lead to the barred packages.
        flags = ["-I", "-B", "-X", "utf8", *["-S"] * bool(barred)]
        with theirs:
            process: Any = subprocess.Popen(
                [_interpreter(limits.user), *flags, "-c", _LAUNCH, str(root)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=root / "submission",
                env=_environment(root / "submission"),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._process = process
        try:
            self._process.stdin.write(as_line(job))
            self._process.stdin.flush()
            cause = self._receive(_SECONDS_TO_START).get("error")
        except (Ended, OSError) as error:
            cause = f"{error} {self.printed.decode(errors='replace')}"
        if cause:
            self.close()
            raise GraderFault(f"The grader cannot run {file.name}: {' '.join(cause.split())}")

    def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        """The reply to a request. After `Ended`, the child is of no more use."""
        self.printed = b""
        self._channel.settimeout(max(seconds, 0.01))
        with contextlib.suppress(OSError):  # a child that is dead or deaf shows as such below
            self._channel.sendall(as_line(request))
        return self._receive(seconds)

    def _receive(self, seconds: float) -> dict[str, Any]:
        deadline, reply, printed = time.monotonic() + seconds, bytearray(), 0
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            selector.register(self._channel, selectors.EVENT_READ)
            while not reply.endswith(b"\n"):
                if (left := deadline - time.monotonic()) <= 0:
                    raise Ended("it ran out of time. Look for a loop that never ends.")
                for key, _ in selector.select(left):
                    chunk = _read(key.fd)
                    if key.fileobj is self._channel:
                        if not chunk:
                            raise Ended(self._obituary())
                        reply += chunk
                    elif chunk:
                        printed += len(chunk)
                        self.printed = (self.printed + chunk)[-_PRINTED_BYTES_KEPT:]
                    else:
                        selector.unregister(key.fileobj)
                if max(printed, len(reply)) > self._most:
                    verb = "printed" if printed > self._most else "returned"
                    raise Ended(f"it {verb} more than {self._most // _MEGABYTE} MB.")
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(reply), dict):
                return message
        raise Ended("its answer could not be read.")

    def _obituary(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            code = self._process.wait(1)
            if code - 128 in set(signal.Signals):
                return f"it crashed ({signal.Signals(code - 128).name})."
        return "it ended the process."

    def close(self) -> None:
        """End the child and everything that it started."""
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        # For a keeper that was itself killed or stopped, or whose system gives it no orphans.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process.stdout.close()
        self._channel.close()


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _MEGABYTE)
    except ConnectionResetError:
        return b""


def _search_path(barred: tuple[str, ...]) -> list[str]:
    """Our own path, without the source folders of the barred packages."""
    entries = [Path(entry).absolute() for entry in sys.path if entry or not barred]
    return [
        str(entry)
        for entry in entries
        if entry.name.endswith("-packages")
        or (entry / "numpy").is_dir()
        or not any((entry / name).exists() for name in barred)
    ]


def _interpreter(user: str | None) -> str:
    """This Python; or the system's of the same version, if `user` cannot read this one."""
    library = Path(os.__file__).resolve()
    if user is None or all(folder.stat().st_mode & 0o001 for folder in library.parents):
        return sys.executable
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    if (system := shutil.which(name, path=os.defpath)) is None:
        raise GraderFault(f"{user} cannot read {library.parent}. Install Python where it can.")
    return system


def _environment(home: Path) -> dict[str, str]:
    """Only what libraries need, since ours may hold the seed."""
    variables = dict.fromkeys(_THREAD_COUNTS, "1") | dict.fromkeys(("HOME", "TMPDIR"), str(home))
    if os.access(licence := Path.home() / "gurobi.lic", os.R_OK):
        variables["GRB_LICENSE_FILE"] = str(licence)
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return variables | inherited | {"MPLBACKEND": "Agg"}
