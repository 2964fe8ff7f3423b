"""The autograder zip for Gradescope."""

import importlib.metadata
import importlib.util
import re
import shlex
import zipfile
from collections.abc import Iterator
from pathlib import Path

from proxkit.course.declaration import Homework
from proxkit.course.grading import Grader, homes
from proxkit.course.sandbox import Limits
from proxkit.course.templates import filled
from proxkit.errors import PluginError
from proxkit.registry import ENTRY_POINT_GROUP

_SCRIPTS = ("setup.sh", "run_autograder")


def write_bundle(homework: Homework, path: Path, seed: str, limits: Limits | None = None) -> None:
    """Write the zip, with proxkit, the homework's package and the seed inside it."""
    limits = limits or Limits()
    Grader.of(homework, seed)  # a seed on which a reference fails must not reach the students
    gaps = {"seconds": f"{limits.seconds:g}", "memory": str(limits.memory)}
    files = {name: filled(name, name=shlex.quote(homework.name), **gaps) for name in _SCRIPTS}
    requirements = {need for file in homework.files for need in file.requires}
    packages = homes(homework)
    for distribution, entries in _distributions(homework, packages).items():
        found = importlib.metadata.distribution(distribution)
        requirements.update(found.requires or [])
        # What makes the copied packages discoverable as plugins without installing them.
        record = f"packages/{re.sub(r'[-.]', '_', distribution)}-{found.version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {found.version}\n"
        files[f"{record}/METADATA"] = metadata
        files[f"{record}/entry_points.txt"] = "\n".join([f"[{ENTRY_POINT_GROUP}]", *entries, ""])
    # proxkit is on no index, so asking pip for it could only fetch a stranger's package.
    wanted = (r for r in requirements if not re.search(r"(?i)^proxkit(?![\w.-])|extra *==", r))
    files |= {"requirements.txt": "\n".join([*sorted(wanted), ""]), "seed": seed}
    contents = {name: text.encode() for name, text in files.items()}
    contents |= {name: source.read_bytes() for p in packages for name, source in _files_of(p)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the mode counts
            entry.external_attr = (0o100755 if name in _SCRIPTS else 0o100600) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def _distributions(homework: Homework, packages: tuple[str, ...]) -> dict[str, list[str]]:
    """The entry points that lead into `packages`, by the distribution that declares them."""
    found: dict[str, list[str]] = {}
    reached = set()
    for entry in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        if entry.dist is not None and (package := entry.module.partition(".")[0]) in packages:
            found.setdefault(entry.dist.name, []).append(f"{entry.name} = {entry.value}")
            reached.add(package)
    if homework.package not in reached:
        raise PluginError(f"{homework.name} must come from an installed package to be bundled.")
    return found


def _files_of(package: str) -> Iterator[tuple[str, Path]]:
    spec = importlib.util.find_spec(package)
    if spec is None:
        raise PluginError(f"The package {package} cannot be found.")
    if spec.submodule_search_locations is None:
        yield f"packages/{package}.py", Path(str(spec.origin))
    for folder in map(Path, spec.submodule_search_locations or []):
        for path in sorted(folder.rglob("*")):
            parts = path.relative_to(folder).parts
            if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in parts):
                yield "/".join(["packages", package, *parts]), path
