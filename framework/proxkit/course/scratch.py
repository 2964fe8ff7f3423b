"""Finding a student's file, and copying it into a scratch folder."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from proxkit.course.declaration import File
from proxkit.course.portable import kit_files

LARGEST_FILE = 2**20
_MOST_FILES = 200
_DEEPEST = 3


def sources(folder: Path, depth: int = _DEEPEST) -> Iterator[Path]:
    """The Python files under a folder, shallowest first. A link could lead to the solutions."""
    level = [folder]
    for _ in range(depth + 1):
        entries = [entry for parent in level for entry in listing(parent)]
        yield from (entry for entry in entries if entry.suffix == ".py" and entry.is_file())
        level = [entry for entry in entries if entry.is_dir()]


def listing(folder: Path) -> list[Path]:
    """A folder's entries, without links, caches and the leavings of archivers."""
    try:
        entries = sorted(folder.iterdir())
    except PermissionError:
        return []
    ignored = (".", "__pycache__", "__MACOSX")
    return [e for e in entries if not e.name.startswith(ignored) and not e.is_symlink()]


def locate(folder: Path, name: str) -> Path | None:
    """A file of the submission, which may have been handed in inside a folder."""
    return next((path for path in sources(folder) if path.name == name), None)


@contextlib.contextmanager
def scratch_copy(file: File, source: Path | None, owner: tuple[int, int] | None) -> Iterator[Path]:
    """A folder with the kit in `checks`, and `source` with its neighbours in `submission`."""
    with tempfile.TemporaryDirectory(prefix="proxkit-", ignore_cleanup_errors=True) as name:
        root = Path(name).resolve()
        for folder in ("checks", "submission"):
            (root / folder).mkdir()
        functions = [file.preflight, file.observer, *(e.call for e in file.exercises)]
        for module, text in kit_files(["keeper", "worker"], functions).items():
            (root / "checks" / module).write_text(text, "utf-8")
        if source is not None:
            small = [p for p in sources(source.parent) if p.stat().st_size <= LARGEST_FILE]
            for path in {source, *small[:_MOST_FILES]}:
                copy = root / "submission" / path.relative_to(source.parent)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        if owner is not None:
            _share(root, owner)
        yield root


def _share(root: Path, owner: tuple[int, int]) -> None:
    """Give `owner` the submission. The kit stays ours, since a restart runs it with our rights."""
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
        if path.is_relative_to(root / "submission"):
            os.chown(path, *owner)
