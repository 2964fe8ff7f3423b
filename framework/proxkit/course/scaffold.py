"""A new homework package, which works as it stands."""

import re
from pathlib import Path

from proxkit.course.starter import write_new
from proxkit.course.templates import filled
from proxkit.errors import InputError
from proxkit.registry import names


def write_package(name: str, folder: Path) -> list[str]:
    """Write an installable package that registers the homework `name`. Returns its files."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        wanted = "lower-case words joined by hyphens, such as newton-method"
        raise InputError(f"A homework's name must be {wanted}, but it is {name!r}.")
    if name in names("homework"):
        raise InputError(f"There is already a homework named {name!r}.")
    stem = name.replace("-", "_")
    package = f"{stem}_homework"
    templates = {
        "pyproject.toml": "package_pyproject.toml",
        "README.md": "package_readme.md",
        f"{package}/__init__.py": "package_init.py",
        f"{package}/homework.py": "package_homework.py",
    }
    gaps = {"name": name, "package": package, "stem": stem}
    gaps["title"] = stem.replace("_", " ").capitalize()
    for path in templates:
        if (folder / path).exists():
            raise InputError(f"{folder / path} exists already. Choose an empty folder.")
    return write_new({path: filled(text, **gaps) for path, text in templates.items()}, folder)[0]
